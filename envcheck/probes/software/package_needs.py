"""What packages need besides a framework's libraries: the CUDA libraries that they link or open, and compilers."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from typing import Any, Iterable, Iterator, Sequence

from ...facts import Binary, Framework, Library, Need
from ...knowledge import libraries, loading
from ...knowledge.frameworks import description
from ...knowledge.versions import major, short
from .distributions import Distribution
from .inventory import Inventory, library_folders
from .process import Process


class OtherPackages:
    def __init__(
        self,
        inventory: Inventory,
        distributions: Sequence[Distribution],
        frameworks: Sequence[Framework],
        framework_folders: list[str],
    ) -> None:
        """A package may rely on the libraries in `framework_folders`, which the frameworks load."""
        self.inventory, self.distributions = inventory, distributions
        self.frameworks = {framework.name: framework for framework in frameworks}
        apart = [os.path.join(site, name) for site in inventory.interpreter.path for name in loading.library_folders()]
        self.preloadable = [*inventory.pip_folders(), *framework_folders, *filter(inventory.files.is_dir, apart)]
        rows = ((one, row) for one in distributions for row in loading.rows("variants", one.name, one.version))
        self.variants = [need for distribution, row in rows for need in self._variant(distribution, row)]

    def _variant(self, distribution: Distribution, row: dict[str, Any]) -> Iterator[Need]:
        """The one library that a package with one for each CUDA will load."""
        torch = self.frameworks.get("torch")
        if not torch or not torch.cuda:
            return
        ending = ".dll" if self.inventory.loader.windows else ".so"
        pattern = re.compile(rf"{row['file']}([0-9]{{2}})([0-9]){re.escape(ending)}$")
        matches = ((pattern.search(path), path) for path in filter(self.inventory.files.is_file, distribution.files))
        offered = {f"{match[1]}.{match[2]}": path for match, path in matches if match}
        override = self.inventory.loader.environment.get(row["override"], "")
        cuda = f"{override[:-1]}.{override[-1]}" if override.isdigit() else torch.cuda
        chosen = cuda if override else loading.chosen_variant(row, distribution.version, offered, cuda)
        yield Need(
            distribution.name,
            loading.VARIANT,
            (row["file"] + (chosen or cuda).replace(".", "") + ending,),
            required=False,
            found=Library(loading.VARIANT, offered[chosen], origin="bundled") if chosen in offered else None,
            via=row["override"] if override else "",
        )

    def without_unused_variants(self, binaries: Sequence[Binary]) -> list[Binary]:
        used = {need.package: need.found.path if need.found else "" for need in self.variants}
        return [binary for binary in binaries if used.get(binary.package, binary.path) == binary.path]

    def needs(self, binaries: Sequence[Binary]) -> list[Need]:
        by_package: dict[str, list[Binary]] = {}
        for binary in binaries:
            if binary.package not in self.frameworks and not binary.package.startswith("nvidia-"):
                by_package.setdefault(binary.package, []).append(binary)
        rows = ((one, row) for one in self.distributions for row in loading.rows("opens", one.name, one.version))
        opened = [need for distribution, row in rows for need in self._opened(distribution, row)]
        followed = {need.package for need in opened}
        linked = [need for name, own in by_package.items() if name not in followed for need in self._linked(name, own)]
        return [*self.variants, *opened, *linked]

    def _linked(self, package: str, own: Sequence[Binary]) -> Iterator[Need]:
        """Only its CUDA libraries: each package has its own ways of finding the rest, and most preload pip's."""
        wanted = {
            name: binary
            for binary in sorted(own, key=lambda binary: bool(binary.groups))
            for name in binary.linked
            if libraries.is_nvidia(libraries.family_of(name))
        }
        beside = list(dict.fromkeys(os.path.dirname(binary.path) for binary in own)) if wanted else []
        is_binding = bool(wanted and loading.rows("libraries_apart", package))
        for name, binary in wanted.items():
            process, required = Process(self.inventory, package), bool(binary.groups) or is_binding
            yield replace(process.open([name], binary.path, required, last=beside + self.preloadable), linked=True)

    def _opened(self, distribution: Distribution, row: dict[str, Any]) -> list[Need]:
        """Such a package preloads nothing. It imports PyTorch if that is there, and shares what PyTorch has loaded,
        but cuDNN's parts are not among that until PyTorch convolves."""
        module = next((path for path in distribution.files if os.path.basename(path).startswith(row["module"])), "")
        if not module:
            return []
        windows, torch = self.inventory.loader.windows, self.frameworks.get("torch")
        process = Process(self.inventory, distribution.name, [os.path.dirname(module)] if windows else [])
        process.load(module)
        shared = self.preloadable if torch and torch.cuda.startswith(row["cuda"]) else []
        for family in row["families"]:
            name = libraries.file_for(family, libraries.soname_suffix(family, row["cuda"]), windows)
            process.open([name], module, True, first=shared)
        process.open_cudnn_parts()
        return [need for need in process.needs if libraries.is_nvidia(need.family)]


def compiler_needs(
    inventory: Inventory,
    distributions: Sequence[Distribution],
    frameworks: Sequence[Framework],
    toolkits: Sequence[str],
) -> list[Need]:
    """None is `required`: many programs never compile."""
    needs = [
        _need(framework.name, family, file, _in_toolkits(inventory, toolkits, file))
        for framework in frameworks
        if framework.gpu_build and framework.folder
        for family in description(framework.name).table.get("compiles_with", ())
        for file in [loading.compiler_file(family)["file"]]
    ]
    for distribution in distributions:
        for row in loading.rows("toolkit_users", distribution.name):
            needs += _for_toolkit_user(inventory, distribution.name, row, frameworks, toolkits)
    if not inventory.loader.windows:
        names = (one.name for one in distributions if loading.rows("compilers", one.name))
        needs += [need for name in names for need in _for_c_module(inventory, name)]
    return needs


def _for_toolkit_user(
    inventory: Inventory, package: str, row: dict[str, Any], frameworks: Sequence[Framework], toolkits: Sequence[str]
) -> Iterator[Need]:
    """The last of NVRTC's names is for the CUDA to advise: that of a framework beside it, if there is one."""
    cudas = sorted(row["cudas"], key=lambda cuda: any(str(major(one.cuda)) == cuda for one in frameworks))
    names = [
        libraries.file_for("nvrtc", libraries.soname_suffix("nvrtc", cuda), inventory.loader.windows) for cuda in cudas
    ]
    process = Process(inventory, package)
    process.open(names, "", False, inventory.pip_folders(), library_folders(toolkits))
    yield replace(process.needs[0], wheel_via="search")
    for family in row["files"]:
        file = loading.compiler_file(family)["file"]
        yield _need(package, family, file, _in_toolkits(inventory, toolkits, file))


def _need(package: str, family: str, name: str, paths: Iterable[str]) -> Need:
    path = next(filter(None, paths), "")
    return Need(
        package, family, (os.path.basename(name),), required=False, found=Library(family, path) if path else None
    )


def _in_toolkits(inventory: Inventory, toolkits: Sequence[str], file: str) -> Iterator[str]:
    """Anywhere that some release looks, since their searches differ and a false alarm would be the worse error."""
    files, environment, interpreter = inventory.files, inventory.loader.environment, inventory.interpreter
    roots = [folder for site in interpreter.path for folder in files.paths_in(os.path.join(site, "nvidia"))]
    roots += re.findall(r"--xla_gpu_cuda_data_dir=(\S+)", environment.get("XLA_FLAGS", ""))
    roots += [*filter(None, map(environment.get, ("CUDA_ROOT", "CUDA_DIR"))), *toolkits]
    roots += files.paths_in(os.path.join(interpreter.facts.prefix, "targets"))  # conda's
    roots += ["/usr", "/usr/lib/cuda"]  # Debian's
    return filter(files.is_file, (os.path.join(root, *file.split("/")) for root in roots))


def _for_c_module(inventory: Inventory, package: str) -> Iterator[Need]:
    files, environment, interpreter = inventory.files, inventory.loader.environment, inventory.interpreter
    compilers = environment.get("CC", "").split()[:1] or ["gcc", "clang"]
    yield _need(
        package, loading.C_COMPILER, compilers[0], (files.which(one, environment.get("PATH")) for one in compilers)
    )
    folders = files.paths_in(
        os.path.join(interpreter.base_prefix, "include"), f"python{short(interpreter.facts.version)}"
    )
    headers = (os.path.join(folder, "Python.h") for folder in folders)
    yield _need(package, loading.PYTHON_HEADERS, "Python.h", filter(files.is_file, headers))

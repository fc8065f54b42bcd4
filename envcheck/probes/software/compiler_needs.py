"""The files and programs that packages need in order to compile kernels while a program runs."""

from __future__ import annotations

import os
import re
from typing import Iterable, Iterator, Sequence

from ...facts import Framework, Library, Need
from ...tables import loading
from ...tables.frameworks import description
from ...tables.versions import short
from .distributions import Distribution
from .library_files import Catalogue


def compiler_needs(
    catalogue: Catalogue,
    distributions: Sequence[Distribution],
    frameworks: Sequence[Framework],
    toolkits: Sequence[str],
) -> list[Need]:
    """None is `required`: many programs never compile."""
    needs = [
        _need(framework.name, family, file, _in_toolkits(catalogue, toolkits, file))
        for framework in frameworks
        if framework.gpu_build and framework.folder
        for family in description(framework.name).table.get("compiles_with", ())
        for file in [loading.compiler_file(family)["file"]]
    ]
    if not catalogue.loader.windows:
        names = (one.name for one in distributions if loading.rows("compilers", one.name))
        needs += [need for name in names for need in _for_c_module(catalogue, name)]
    return needs


def _need(package: str, family: str, name: str, paths: Iterable[str]) -> Need:
    path = next(filter(None, paths), "")
    return Need(
        package, family, (os.path.basename(name),), required=False, found=Library(family, path) if path else None
    )


def _in_toolkits(catalogue: Catalogue, toolkits: Sequence[str], file: str) -> Iterator[str]:
    """Anywhere that some release looks, since their searches differ and a false alarm would be the worse error."""
    files, environment, interpreter = catalogue.files, catalogue.loader.environment, catalogue.interpreter
    roots = [folder for site in interpreter.path for folder in files.paths_in(os.path.join(site, "nvidia"))]
    roots += re.findall(r"--xla_gpu_cuda_data_dir=(\S+)", environment.get("XLA_FLAGS", ""))
    roots += [*filter(None, map(environment.get, ("CUDA_ROOT", "CUDA_DIR"))), *toolkits]
    roots += files.paths_in(os.path.join(interpreter.facts.prefix, "targets"))  # conda's
    roots += ["/usr", "/usr/lib/cuda"]  # Debian's
    return filter(files.is_file, (os.path.join(root, *file.split("/")) for root in roots))


def _for_c_module(catalogue: Catalogue, package: str) -> Iterator[Need]:
    files, environment, interpreter = catalogue.files, catalogue.loader.environment, catalogue.interpreter
    compilers = environment.get("CC", "").split()[:1] or ["gcc", "clang"]
    yield _need(
        package, loading.C_COMPILER, compilers[0], (files.which(one, environment.get("PATH")) for one in compilers)
    )
    folders = files.paths_in(
        os.path.join(interpreter.base_prefix, "include"), f"python{short(interpreter.facts.version)}"
    )
    headers = (os.path.join(folder, "Python.h") for folder in folders)
    yield _need(package, loading.PYTHON_HEADERS, "Python.h", filter(files.is_file, headers))

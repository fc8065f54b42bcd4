"""Say what a library file is, and list every copy of the main ones, whether or not anything loads it."""

from __future__ import annotations

import os
import re
from typing import Collection, Iterable, Mapping, Sequence

from ...binaries import Links
from ...facts import Library
from ...knowledge import libraries
from ...knowledge.versions import major, parts, short
from ..files import Files
from .distributions import Distribution, installed
from .interpreter import Interpreter
from .loader import Loader

LISTED = ("cuda", "cudart", "cudnn", "cublas", "nccl")
LIBRARY_NAME = re.compile(r"lib(cu|nv|nccl).*\.so[.0-9]*|(cu|nv).*\.dll", re.IGNORECASE)
PIP_LAYOUT = re.compile(r"(.*)[/\\]nvidia[/\\]\w+[/\\](?:lib|bin)[/\\]")
LARGEST_STUB = 1 << 20


class Inventory:
    def __init__(self, loader: Loader, interpreter: Interpreter, distributions: Sequence[Distribution]) -> None:
        self.loader, self.interpreter, self.files = loader, interpreter, interpreter.files
        self._owners: dict[str, Distribution] = {}
        self._sites = set(interpreter.path)
        self._learn(distributions)

    def _learn(self, distributions: Iterable[Distribution]) -> None:
        for distribution in distributions:
            for path, size in distribution.files.items():
                # Where two installed one file, the size tells whose copy is left.
                if path not in self._owners or size == self.files.size_of(path):
                    self._owners[path] = distribution

    def owner(self, path: str) -> Distribution | None:
        real = self.files.resolve(path)
        for spelling in (path, os.path.join(os.path.dirname(path), os.path.basename(real)), real):
            site = PIP_LAYOUT.match(spelling)
            if site and spelling not in self._owners and site[1] not in self._sites:  # another environment's
                self._sites.add(site[1])
                self._learn(installed(self.files, [site[1]]))
            if spelling in self._owners:
                return self._owners[spelling]
        return None

    def is_listed(self, name: str) -> bool:
        return any(os.path.basename(path) == name for path in self._owners)

    def pip_folders(self) -> list[str]:
        """Where NVIDIA's wheels keep their libraries in the checked environment."""
        places = ("bin", os.path.join("bin", "x86_64")) if self.loader.windows else ("lib",)
        components = [
            folder for site in self.interpreter.path for folder in self.files.paths_in(os.path.join(site, "nvidia"))
        ]
        return list(
            filter(self.files.is_dir, (os.path.join(folder, place) for folder in components for place in places))
        )

    def describe(self, path: str) -> Library:
        family, real = libraries.family_of(path), self.files.resolve(path)
        links, owner = self.loader.links(path), self.owner(path)
        soname = (links.soname if links and not self.loader.windows else "") or os.path.basename(real)
        from_nvidia = owner is not None and owner.name.startswith("nvidia-")
        suffix = re.search(r"-cu([0-9]+)$", owner.name) if owner else None
        origin = "pip" if from_nvidia else "bundled" if owner else _origin(self.files, real)
        return Library(
            family=family,
            path=path,
            version=_wheel_version(family, owner.version)
            if owner and from_nvidia
            else _version(self.files, family, real, soname),
            soname=soname,
            origin=_driver_origin(self.files, family, real, links) or origin,
            package=owner.name if owner else "",
            cuda=suffix[1] if suffix else libraries.cuda_of(soname),
            folder_writable=self.files.can_write(os.path.dirname(path)),
            has_bare_name=self.files.resolve(re.sub(r"(?<=\.so)[.0-9]+$", "", path)) == real,
        )

    def copies(self, families: Collection[str], folders: Iterable[str]) -> tuple[Library, ...]:
        """One record for each file, under the name that the loader knows it by."""
        cached = [os.path.dirname(path) for name, paths in self.loader.cache.items() if "cu" in name for path in paths]
        places = [*self.loader.path, *folders, *self.pip_folders(), *cached, *self.loader.defaults]
        found: dict[str, Library] = {}
        for folder in {self.files.resolve(place): place for place in reversed(places)}.values():
            for name in filter(LIBRARY_NAME.fullmatch, self.files.names_in(folder)):
                path = self.files.absolute(os.path.join(folder, name))
                if libraries.family_of(name) in families and not libraries.is_part(name):
                    links, real = self.loader.links(path), self.files.resolve(path)
                    if links and links.machine == self.loader.machine and (real not in found or name == links.soname):
                        found[real] = self.describe(path)
        return tuple(sorted(found.values(), key=lambda library: (library.family, library.path)))


def toolkit_roots(environment: Mapping[str, str], interpreter: Interpreter) -> list[str]:
    """Where a CUDA toolkit may be installed, the one that a build would take first."""
    named = [environment[name] for name in ("CUDA_HOME", "CUDA_PATH") if environment.get(name)]
    files, prefix = interpreter.files, interpreter.facts.prefix
    conda = [prefix, os.path.join(prefix, "Library")] if interpreter.facts.kind == "conda" else []
    windows = os.path.join(environment.get("PROGRAMFILES", "/"), "NVIDIA GPU Computing Toolkit", "CUDA")
    usual = [*files.paths_in("/usr/local", "cuda"), "/opt/cuda", *files.paths_in(windows)]
    usual.append("/usr/local/nvidia")  # where Google's Kubernetes mounts the driver
    return list(filter(files.is_dir, dict.fromkeys(named + conda + usual)))


def library_folders(toolkits: Iterable[str]) -> list[str]:
    places = ("lib64", "lib", "compat", *(("bin", "bin\\x64") if os.name == "nt" else ()))
    return [os.path.join(toolkit, place) for toolkit in toolkits for place in places]


def _wheel_version(family: str, version: str) -> str:
    return short(version, 3) if family == "cudnn" else version  # cuDNN itself tells no build number


def _version(files: Files, family: str, real: str, soname: str) -> str:
    version = max(libraries.suffix_of(real), libraries.suffix_of(soname), key=len)
    if family in libraries.DRIVER_FAMILIES:
        return version if major(version) >= 300 else ""  # WSL's and Jetson's are libcuda.so.1.1
    if family == "cudnn" and len(parts(version)) < 3:
        in_header = _cudnn_header(files, os.path.join(os.path.dirname(os.path.dirname(real)), "include"))
        return in_header if major(in_header) == major(version) else version
    # In cudart64_110.dll the dot is left out.
    return f"{version[:-1]}.{version[-1]}" if version.isdigit() and int(version) >= 80 else version


def _cudnn_header(files: Files, folder: str) -> str:
    header = files.read_text(os.path.join(folder, "cudnn_version.h")) or files.read_text(
        os.path.join(folder, "cudnn.h"), 1 << 14
    )
    return ".".join(re.findall(r"#define CUDNN_(?:MAJOR|MINOR|PATCHLEVEL) +([0-9]+)", header))


def _driver_origin(files: Files, family: str, real: str, links: Links | None) -> str:
    if family not in libraries.DRIVER_FAMILIES:
        return ""
    if "/stubs/" in real or (links and not _version(files, family, real, "") and _is_stub(files, real, links)):
        return "stub"
    return "wsl" if "/wsl/" in real else "compat" if re.search(r"/(cuda-)?compat/", real) else ""


def _is_stub(files: Files, real: str, links: Links) -> bool:
    """One that was copied out of its folder. It needs nothing, not even libc; NVML's says what it is."""
    data = files.read_bytes(real) if (files.size_of(real) or 0) < LARGEST_STUB else b""
    return (b"cuInit" in data and not links.needed) or b"stub library" in data.lower()


def _origin(files: Files, real: str) -> str:
    above = [real.rsplit(os.sep, depth)[0] for depth in range(2, 5)]
    return "conda" if any(files.is_dir(os.path.join(folder, "conda-meta")) for folder in above) else "system"

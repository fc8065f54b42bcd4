"""A model of the system's dynamic loader: which file a name leads to. Nothing is loaded."""

from __future__ import annotations

import os
import re
import struct
from typing import Iterator, Mapping, NamedTuple, Sequence

from ...binaries import Links
from ...facts import Host
from ...knowledge.versions import parts
from ..files import Files
from . import startup
from .interpreter import Interpreter

CACHE_MAGIC = b"glibc-ld.so.cache1.1"
CACHE_ENTRY = struct.Struct("<4xII12x")


class Lookup(NamedTuple):
    path: str = ""
    via: str = ""
    searched: tuple[str, ...] = ()
    broken: str = ""


class Loader:
    def __init__(self, host: Host, environment: Mapping[str, str], interpreter: Interpreter) -> None:
        self.windows, self.files = host.system == "windows", interpreter.files
        self.program = self.files.resolve(interpreter.facts.executable)
        self._links: dict[str, Links | None] = {}
        program = self.links(self.program)
        self.machine = program.machine if program else host.machine
        if self.windows:
            system = environment.get("SYSTEMROOT", "C:\\Windows")
            self.defaults = [interpreter.base_prefix, os.path.join(system, "System32"), system]
            self.path = [entry.strip('"') for entry in environment.get("PATH", "").split(";") if entry]
            self.cache: dict[str, list[str]] = {}
        else:
            names = (f"lib/{host.machine}-linux-gnu", "lib64", "lib")
            self.defaults = [f"{prefix}/{name}" for name in names for prefix in ("", "/usr")]
            entries = re.split("[:;]", interpreter.library_path) if interpreter.library_path else []
            self.path = [entry or "." for entry in entries]
            self.cache = _read_cache(self.files, "/etc/ld.so.cache")
        self.environment = environment
        self.preloaded_before = startup.preloaded(interpreter)
        self.preloaded = [name for name in re.split("[: ]", environment.get("LD_PRELOAD", "")) if "/" in name]

    def links(self, path: str) -> Links | None:
        if path not in self._links:
            self._links[path] = self.files.read_links(path)
        return self._links[path]

    def newest_glibcxx(self) -> str:
        path = self.find("libstdc++.so.6").path
        links = self.links(path) if path else None
        versions = [name[8:] for name in (links.defined_versions if links else ()) if name.startswith("GLIBCXX_")]
        return max(versions, key=parts, default="")

    def own_folders(self, path: str, tag: str) -> list[str]:
        """A file's rpath or runpath. The loader ignores the first where there is the second."""
        links = self.links(path)
        if not links or (tag == "rpath" and links.runpath):
            return []
        origin = os.path.dirname(path)
        return [re.sub(r"\$ORIGIN|\$\{ORIGIN\}", lambda _: origin, folder) for folder in getattr(links, tag)]

    def find(self, name: str, chain: Sequence[str] = (), first: Sequence[str] = (), last: Sequence[str] = ()) -> Lookup:
        """`chain` is the file that asks, then the one that loaded it, and so on. `first` and `last` are the package's
        own additions to the search."""
        searched: dict[str, None] = {}
        for path, via in self._candidates(name, chain, first, last):
            searched[os.path.normpath(os.path.dirname(path))] = None
            if not (self.files.is_file(path) and self.files.can_read(path)):
                continue
            links = self.links(path)
            if links is None:  # the real loader gives up here too
                return Lookup(searched=tuple(searched), broken=_tidy(self.files, path))
            if links.machine == self.machine:
                return Lookup(_tidy(self.files, path), via)
        return Lookup(searched=tuple(searched))

    def _candidates(
        self, name: str, chain: Sequence[str], first: Sequence[str], last: Sequence[str]
    ) -> Iterator[tuple[str, str]]:
        def within(folders: Sequence[str], via: str) -> list[tuple[str, str]]:
            return [(os.path.join(folder, name), via) for folder in folders]

        yield from within(first, "package")
        if self.windows:
            yield from within(self.defaults, "default") + within(self.path, "PATH")
        else:
            runpath = self.own_folders(chain[0], "runpath") if chain else []
            for asker in [*chain, self.program] if chain and not runpath else []:
                yield from within(self.own_folders(asker, "rpath"), "rpath")
            yield from within(self.path, "LD_LIBRARY_PATH") + within(runpath, "runpath")
            yield from ((path, "cache") for path in self.cache.get(name, ()))
            yield from within(self.defaults, "default")
        yield from within(last, "package")


def _tidy(files: Files, path: str) -> str:
    """Without "..", unless a link makes that mean another file."""
    short = files.absolute(path)
    if ".." not in path or files.resolve(short) == files.resolve(path):
        return short
    return os.path.join(files.resolve(os.path.dirname(path)), os.path.basename(path))


def _read_cache(files: Files, path: str) -> dict[str, list[str]]:
    """ldconfig's table. Older systems put one in a previous format before it."""
    data = files.read_bytes(path)
    data = data[max(data.find(CACHE_MAGIC), 0) :]
    if not data.startswith(CACHE_MAGIC) or len(data) < 48:
        return {}
    count = min(struct.unpack_from("<I", data, 20)[0], (len(data) - 48) // CACHE_ENTRY.size)
    cache: dict[str, list[str]] = {}
    for offsets in CACHE_ENTRY.iter_unpack(data[48 : 48 + count * CACHE_ENTRY.size]):
        name, file = (os.fsdecode(data[offset : data.find(b"\0", offset)]) for offset in offsets)
        cache.setdefault(name, []).append(file)
    return cache

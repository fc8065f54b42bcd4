"""Follow what one package loads, as its process would: each name once, dependencies included."""

from __future__ import annotations

import os
import re
from collections import deque
from typing import Sequence

from ...facts import Need
from ...facts.software import STARTUP
from ...knowledge import imports, libraries
from ...knowledge.versions import major
from .installer import is_inside
from .inventory import Inventory
from .loader import Lookup

# The interpreter has these loaded already, or Windows resolves them by itself.
PROVIDED = re.compile(r"ld-linux|libpython|(api|ext)-ms-|python[0-9]*\.dll", re.IGNORECASE)
MOST_SEARCHED = 12


class Process:
    def __init__(self, inventory: Inventory, package: str, first: Sequence[str] = (), last: Sequence[str] = ()) -> None:
        """The package itself looks for its linked libraries in `first` before the loader does, and in `last` after."""
        self.inventory, self.loader, self.package = inventory, inventory.loader, package
        self.first, self.last = list(first), list(last)
        self.needs: list[Need] = []
        self._loaded: dict[str, Lookup] = {}
        self._chains: dict[str, list[str]] = {}  # for each loaded file: itself, the file that loaded it, and so on
        self._link_folders: dict[str, str] = {}
        at_import = self.loader.preloaded_before.get(imports.module_of(package), ())
        self._at_import = {os.path.basename(path).lower(): Lookup(path, STARTUP) for path in at_import}
        for path in self.loader.preloaded:
            self._remember(Lookup(path, "LD_PRELOAD"), os.path.basename(path))

    def load(self, path: str, at_import: bool = True) -> None:
        """One of the package's own files."""
        self._follow([path], linked=at_import, required=True)

    def open(
        self, names: Sequence[str], asker: str, required: bool, first: Sequence[str] = (), last: Sequence[str] = ()
    ) -> Need:
        """A library that is opened at first use. Each name goes through the whole search before the next."""
        chain = self._chains.get(asker, [asker])
        lookups = [self._loaded.get(name) or self._search(name, chain, first, last) for name in names]
        lookup = next((lookup for lookup in lookups if lookup.path), lookups[0])
        need = self._record(names, asker, lookup, linked=False, required=required)
        if lookup.path and need.family not in libraries.DRIVER_FAMILIES:
            self._remember(lookup, os.path.basename(lookup.path))
            self._follow([lookup.path, *chain], linked=False, required=required)
        return need

    def has_asked_for(self, name: str) -> bool:
        return any(need.names[0] == name and need.required for need in self.needs)

    def open_cudnn_parts(self) -> None:
        """From cuDNN 8 on, libcudnn only opens other libraries, which do the work."""
        main = next((need.found for need in self.needs if need.family == "cudnn" and need.found), None)
        if main is None:
            return
        generation = str(major(libraries.suffix_of(main.soname)))
        beside = [os.path.dirname(main.path)] if self.loader.windows else []
        for part in libraries.cudnn_parts(generation):
            name = f"cudnn_{part}64_{generation}.dll" if self.loader.windows else f"libcudnn_{part}.so.{generation}"
            if name not in self._loaded:
                self.open([name], main.path, True, self.first, [*beside, *self.last])
        if self.loader.windows and libraries.may_need_zlibwapi(main.version):
            self.open(["zlibwapi.dll"], main.path, False, self.first, beside)

    def _remember(self, lookup: Lookup, name: str) -> None:
        links = self.loader.links(lookup.path) if lookup.path else None
        for key in {name, links.soname if links else name}:
            self._loaded.setdefault(key, lookup)

    def _follow(self, chain: list[str], linked: bool, required: bool) -> None:
        waiting = deque([chain])  # breadth first, as the loader goes
        while waiting:
            chain = waiting.popleft()
            self._chains.setdefault(chain[0], chain)
            links = self.loader.links(chain[0])
            for name in links.needed if links else ():
                if PROVIDED.match(name):
                    continue
                is_new = name not in self._loaded
                lookup = self._find(name, chain) if is_new else self._loaded[name]
                self._remember(lookup, name)
                family = libraries.family_of(name)
                lacking = self._lacking(links.needed_versions.get(name, ()) if links else (), lookup.path)
                symbol = self._lacking_symbol(links.imported if links else (), family, lookup.path)
                if lacking or symbol or (is_new and (not lookup.path or libraries.is_nvidia(family))):
                    self._record([name], chain[0], lookup, linked, required, lacking, symbol)
                system_dll = self.loader.windows and lookup.via == "default"
                if is_new and lookup.path and family not in libraries.DRIVER_FAMILIES and not system_dll:
                    waiting.append([lookup.path, *chain])

    def _find(self, name: str, chain: list[str]) -> Lookup:
        first, last = self.first, self.last
        if self.loader.windows:
            first = [os.path.dirname(chain[0]), *first]
        elif not libraries.is_nvidia(libraries.family_of(name)):
            # A conda Python and its modules have loaded their own libstdc++, zlib and OpenSSL by now.
            own = self.loader.own_folders(self.loader.program, "rpath")
            first, last = (own, []) if name.startswith("libstdc++") else ([], own)
        return self._search(name, chain, first, last)

    def _search(self, name: str, chain: list[str], first: Sequence[str], last: Sequence[str]) -> Lookup:
        return self._at_import.get(name.lower()) or self.loader.find(name, chain, first, last)

    def _lacking(self, wanted: Sequence[str], path: str) -> tuple[str, ...]:
        links = self.loader.links(path) if path else None
        defined = links.defined_versions if links else ()
        return tuple(version for version in wanted if version not in defined) if defined else ()

    def _lacking_symbol(self, imported: Sequence[str], family: str, path: str) -> str:
        links = self.loader.links(path) if path and imported else None
        exported = set(links.exported if links else ())
        wanted = (symbol for symbol in imported if symbol.lstrip("_").lower().startswith(family))
        return next((symbol for symbol in wanted if symbol not in exported), "") if exported else ""

    def _record(
        self,
        names: Sequence[str],
        asker: str,
        lookup: Lookup,
        linked: bool,
        required: bool,
        lacking: tuple[str, ...] = (),
        symbol: str = "",
    ) -> Need:
        need = Need(
            package=self.package,
            family=libraries.family_of(names[0]),
            names=tuple(names),
            needed_by=asker,
            linked=linked,
            required=required,
            found=self.inventory.describe(lookup.path) if lookup.path else None,
            searched=lookup.searched[:MOST_SEARCHED] if required else (),
            bundled=required and not lookup.path and self.inventory.is_listed(names[0]),
            broken=lookup.broken,
            via=lookup.via,
            missing_versions=lacking,
            missing_symbol=symbol,
            link_folder=self._link_folder(asker, libraries.family_of(names[0])),
        )
        self.needs.append(need)
        return need

    def _link_folder(self, asker: str, family: str) -> str:
        """One of NVIDIA's wheels is best: from there, a linked library's own RUNPATH still leads to the others."""
        if asker not in self._link_folders:
            interpreter = self.inventory.interpreter
            own = self.loader.own_folders(asker, "runpath") or [
                folder for file in self._chains.get(asker, [asker]) for folder in self.loader.own_folders(file, "rpath")
            ]
            folders = dict.fromkeys(map(os.path.normpath, self.first[:1] if self.loader.windows else own))
            inside = [folder for folder in folders if folder.startswith(tuple(interpreter.path))]
            inside = [folder for folder in inside if is_inside(interpreter, folder)]
            inside.sort(key=lambda folder: not re.search(r"/nvidia/\w+/lib$", folder))
            self._link_folders[asker] = next(filter(interpreter.files.can_write, inside), "")
        folder = self._link_folders[asker]
        return "" if folder and self._holds_users_file(folder, family) else folder

    def _holds_users_file(self, folder: str, family: str) -> bool:
        """A copy that someone put there by hand stands where the link would go."""
        files = self.loader.files
        alike = (os.path.join(folder, name) for name in files.names_in(folder) if libraries.family_of(name) == family)
        return any(not files.is_link(path) and not self.inventory.is_listed(os.path.basename(path)) for path in alike)

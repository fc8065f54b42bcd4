"""pip's requirements format, which `pip freeze` and the compilers write too, and the table of `pip list`."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from typing import Iterator

from ..errors import EmptyInput, InputError
from ..facts import Index, Listed, Listing
from ..facts.software import normalised
from ..specifiers import checked
from .entries import VENDORS, Target, flavour_of_index, vendor_of, wheel_at
from .source import STANDARD_INPUT, Source, read_source

MOST_FILES = 200
OPTION = re.compile(r"(--[a-z-]+|-[a-zA-Z])[ \t=]*(.*)")
OWN_OPTIONS = re.compile(r"\s+(?=--[a-z]|-[ifC] )")  # after a requirement or another option: --hash=...
ADDRESS = re.compile(
    r"[A-Za-z][A-Za-z0-9+.-]*://|file:|git\+|[./\\~$]|[A-Za-z]:[/\\]|[^\s@;]*(\.whl|\.zip|\.gz|/[^\s@]*)(\s*;|$)"
)
TABLE_HEAD = re.compile(r"^Package +Version\b.*\n[- ]+$", re.MULTILINE)
TABLE_ROW = re.compile(r"^([A-Za-z0-9][\w.-]*) +([0-9]\S*).*", re.MULTILINE)
CHATTER = re.compile(r"WARNING: |DEPRECATION: |\[notice\] |Using Python [0-9]|Resolved [0-9]+ package|warning: ")
LONG_NAMES = {
    "-r": "--requirement",
    "-c": "--constraint",
    "-e": "--editable",
    "-i": "--index-url",
    "-f": "--find-links",
}


def read_pip(source: Source, target: Target) -> Listing:
    reader = Reader(target)
    reader.read(source)
    if not reader.lines:
        raise EmptyInput(f"{source.name} lists no packages")
    return Listing(source.name, "pip", reader.entries(), tuple(reader.indexes), hashed=reader.hashed)


class Reader:
    """Index options hold for all the lines, wherever they stand, so entries are finished at the end."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.lines = 0  # that name a package, whether or not it applies
        self.hashed = False
        self.indexes: list[Index] = []
        self._required: list[Listed] = []
        self._constraints: list[Listed] = []
        self._opened: set[tuple[str, bool]] = set()

    def entries(self) -> tuple[Listed, ...]:
        names = {entry.name for entry in self._required}
        listed = self._required + [entry for entry in self._constraints if entry.name in names]
        return tuple(map(self._with_index, listed))

    def _with_index(self, entry: Listed) -> Listed:
        for index in self.indexes if entry.origin == "index" and not entry.flavour else ():
            if index.framework == vendor_of(entry.name):
                only_there = index.option in ("--index-url", "--default-index")
                return replace(entry, flavour=index.flavour, only_there=only_there)
        return entry

    def read(self, source: Source, constrains: bool = False) -> None:
        text = source.text
        if TABLE_HEAD.search(text):
            text = TABLE_ROW.sub(r"\1==\2", TABLE_HEAD.sub("\n", text))
        for number, line in logical_lines(text):
            self.add(line, source.name, number, constrains)

    def add(self, line: str, file: str, number: int, constrains: bool = False) -> None:
        if CHATTER.match(line):  # pip's and uv's own words, from 2>&1
            return
        for part in OWN_OPTIONS.split(line):
            option = OPTION.fullmatch(part)
            if option:
                self._option(LONG_NAMES.get(option[1], option[1]), option[2].strip("'\""), file, number, constrains)
                continue
            self.lines += 1
            entry = _entry(part, file, number)
            if entry and self._applies(entry):
                (self._constraints if constrains else self._required).append(entry)

    def _applies(self, entry: Listed) -> bool:
        try:
            return self.target.meets(entry.marker)
        except ValueError:
            raise InputError(f"{entry.place}: the marker {entry.marker!r} cannot be evaluated") from None

    def _option(self, name: str, value: str, file: str, number: int, constrains: bool) -> None:
        if name in ("--requirement", "--constraint"):
            self._include(value, file, number, constrains or name == "--constraint")
        elif name == "--editable":
            self.add(value if ADDRESS.match(value) or "@" in value else f"./{value}", file, number, constrains)
        elif name in ("--index-url", "--default-index", "--extra-index-url", "--index", "--find-links"):
            flavours = {vendor: flavour_of_index(value, vendor) for vendor in VENDORS}
            self.indexes += [Index(name, *found, f"{file}:{number}") for found in flavours.items() if found[1]]
        self.hashed = self.hashed or name == "--hash"

    def _include(self, name: str, file: str, number: int, constrains: bool) -> None:
        if "://" in name:
            raise InputError(f"{file}:{number}: it includes an address, and envcheck stays offline; download that file")
        folder = os.curdir if file == STANDARD_INPUT else os.path.dirname(file) or os.curdir
        path = os.path.normpath(os.path.join(folder, name.replace("\\", "/")))
        try:
            key = (os.path.realpath(path), constrains)
            if len(self._opened) >= MOST_FILES:
                raise InputError(f"over the limit of {MOST_FILES} included files")
            source = (
                None if key in self._opened else read_source(os.path.join(os.curdir, path) if path == "-" else path)
            )
        except (InputError, ValueError) as error:
            raise InputError(f"{file}:{number}: {error}") from None
        self._opened.add(key)
        if source:
            self.read(source, constrains)


def logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """Without comments, and joined at a backslash. Each has the number of its first line."""
    pieces: list[str] = []
    for number, line in enumerate([*text.split("\n"), ""], 1):
        line = re.split(r"(?:^|\s)#", line, maxsplit=1)[0].strip()
        pieces.append(line[:-1] if line.endswith("\\") else line)
        if not line.endswith("\\"):
            if any(pieces):
                yield number - len(pieces) + 1, " ".join(pieces).strip()
            pieces = []


def _entry(text: str, file: str, number: int) -> Listed | None:
    """None for a folder or an archive that does not say which package it is."""
    if ADDRESS.match(text):
        address, _, marker = text.partition(";")
        egg = re.search(r"#egg=([\w.-]+)", address)
        name = wheel_at(address.strip())[0] or (normalised(egg[1]) if egg else "")
        return (
            at_address(Listed(name, marker=marker.strip(), file=file, line=number), address.strip()) if name else None
        )
    try:
        parsed = checked(text)
    except ValueError:
        shown = re.sub(r"://\S*", "://...", text)[:80]
        raise InputError(f"{file}:{number}: {shown!r} is no requirement, such as torch==2.5.1") from None
    extras = tuple(normalised(extra) for extra in parsed.extras.split(",") if extra)
    entry = Listed(normalised(parsed.name), parsed.specifier, extras, parsed.marker, file, number)
    return at_address(entry, parsed.address) if parsed.address else entry


def at_address(entry: Listed, address: str) -> Listed:
    """A wheel in a vendor's index is that vendor's build. Any other file may be anyone's."""
    version = wheel_at(address)[1]
    flavour = flavour_of_index(address.rpartition("/")[0], vendor_of(entry.name)) if address.startswith("http") else ""
    origin = "index" if flavour and version else "file"
    return replace(entry, specifier=f"=={version}" if version else "", origin=origin, flavour=flavour, only_there=True)

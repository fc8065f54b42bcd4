"""The installed distributions and their native files, read from their metadata."""

from __future__ import annotations

import os
import re
from collections import Counter
from typing import Iterator, NamedTuple, Sequence

from ...facts.software import normalised
from ..files import Files

NATIVE = r"\.(?:so(?:\.[0-9]+)*|dll|pyd)"
RECORD_ROW = re.compile(NATIVE.encode() + rb'"?,[^,\n]*,([0-9]{0,15})\r?$', re.MULTILINE)
PYTHON_ROW = re.compile(r"^([^,\n]+\.py),[^,\n]*,([0-9]{1,15})\r?$", re.MULTILINE)
COMPARED_FILES = 500


class Distribution(NamedTuple):
    name: str
    version: str
    info: str  # its .dist-info or .egg-info
    files: dict[str, int | None]  # each native file, with the size that it was installed with
    root: Files  # where all of these lie

    def metadata(self, name: str) -> str:
        return self.root.read_text(os.path.join(self.info, name))

    @property
    def site(self) -> str:
        """The folder that holds its modules."""
        return self.info if self.info.endswith(".egg") else os.path.dirname(self.info)

    @property
    def is_editable(self) -> bool:
        return re.search(r'"editable": ?true', self.metadata("direct_url.json")) is not None

    @property
    def by_conda(self) -> bool:
        return self.metadata("INSTALLER").startswith("conda")

    @property
    def from_index(self) -> bool:
        return self.info.endswith(".dist-info") and not self.by_conda and not self.metadata("direct_url.json")

    def page(self) -> str:
        """Its headers, and then its README."""
        return self.metadata("METADATA") or self.metadata("PKG-INFO")

    def requirements(self) -> list[str]:
        headers = self.page().partition("\n\n")[0]
        return re.findall(r"^Requires-Dist: *(.*\S)", headers, re.MULTILINE)


def installed(files: Files, path: Sequence[str]) -> list[Distribution]:
    """Of two with one name, the one that an import finds."""
    found = {one.name: one for folder in reversed(path) for one in reversed(listed_in(files, folder))}
    return [_with_sources(_with_files(found[name]), path) for name in sorted(found)]


def listed_in(files: Files, folder: str) -> list[Distribution]:
    """Without their files. Of two with one name, the one that was written over the other comes first."""
    found = list(_in_folder(files, folder))
    counts = Counter(one.name for one in found)
    return sorted(found, key=lambda one: -_share_intact(one) if counts[one.name] > 1 else 0)


def _share_intact(distribution: Distribution) -> float:
    rows = PYTHON_ROW.findall(distribution.metadata("RECORD"))[:COMPARED_FILES]
    intact = sum(distribution.root.size_of(os.path.join(distribution.site, name)) == int(size) for name, size in rows)
    return intact / len(rows) if rows else 0


def _with_files(distribution: Distribution) -> Distribution:
    files, info = distribution.root, distribution.info
    if info.endswith(".egg"):
        return distribution._replace(files=_native_files(files, info))
    read = _recorded if info.endswith(".dist-info") else _of_egg
    return distribution._replace(files=read(files, os.path.dirname(info), info))


def _with_sources(distribution: Distribution, path: Sequence[str]) -> Distribution:
    """An editable install lists none of its files, which lie in its source folder."""
    if distribution.files or not distribution.is_editable:
        return distribution
    listings = (_of_egg(distribution.root, folder, distribution.info) for folder in path)
    return distribution._replace(files={file: size for listing in listings for file, size in listing.items()})


def _in_folder(files: Files, folder: str) -> Iterator[Distribution]:
    if folder.endswith(".egg") and files.is_dir(folder):  # how `setup.py install` leaves a custom op
        yield Distribution(*_name_and_version(os.path.basename(folder)), folder, {}, files)
    for entry in files.names_in(folder):
        if entry.endswith((".dist-info", ".egg-info")) and not entry.startswith("~"):  # pip's name for its debris
            info = os.path.join(folder, entry)
            name, version = _name_and_version(entry)
            if not version:
                stated = re.search(r"^Version: *(\S+)", files.read_text(f"{info}/PKG-INFO"), re.MULTILINE)
                version = stated[1] if stated else ""
            yield Distribution(name, version, info, {}, files)


def _name_and_version(entry: str) -> tuple[str, str]:
    name, _, rest = entry.rpartition(".")[0].partition("-")
    return normalised(name), rest.partition("-")[0]


def _recorded(files: Files, folder: str, info: str) -> dict[str, int | None]:
    record = files.read_bytes(os.path.join(info, "RECORD"))
    sizes = {}
    for row in RECORD_ROW.finditer(record):
        name = record[record.rfind(b"\n", 0, row.start()) + 1 : record.find(b",", row.start())].strip(b'"')
        sizes[os.path.normpath(os.path.join(folder, name.decode(errors="replace")))] = int(row[1]) if row[1] else None
    return sizes


def _of_egg(files: Files, folder: str, info: str) -> dict[str, int | None]:
    sizes: dict[str, int | None] = {}
    for top in files.read_text(os.path.join(info, "top_level.txt")).split():
        sizes.update(_native_files(files, os.path.join(folder, top)))
        modules = [name for name in files.names_in(folder) if re.fullmatch(rf"{re.escape(top)}(\..*)?{NATIVE}", name)]
        sizes.update(dict.fromkeys(os.path.join(folder, name) for name in modules))
    return sizes


def is_native(path: str) -> bool:
    return re.search(NATIVE + r"\Z", path) is not None


def _native_files(files: Files, folder: str) -> dict[str, int | None]:
    """For what was installed without a list of its files."""
    return dict.fromkeys(filter(is_native, files.walk(folder)))

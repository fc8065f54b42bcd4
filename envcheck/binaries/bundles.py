"""Reads the native files in a wheel, zip file, tarball, conda or Debian package, or folder."""

from __future__ import annotations

import os
import re
from contextlib import closing
from dataclasses import dataclass, field
from typing import Callable

from ..facts import Binary
from . import archives, formats, static_library
from .archives import SourceFile, Spool, Tarball
from .source import Damaged, Source, Unsupported, file_source, limit, open_regular, why_unreadable

MAX_DEPTH = 4  # a tarball of zips of wheels has three
MAX_FILES = 2_000_000
MAX_TEXT_SIZE = 8 << 20  # a larger member is left out of `texts`
MAX_TEXTS_SIZE = 64 << 20

_CONDA_PART = re.compile(r"(?:pkg|info)-[^/]*\.tar(?:\.\w+)?")
_INSTALLED = re.compile(r"(?:^|/)(?:site|dist)-packages/")
_COMPRESSED_NAME = re.compile(r"\.(?:gz|zst|xz|bz2)\Z")


@dataclass
class Bundle:
    """One that cannot be read has a single `Binary`, with the bundle's own path and the reason."""

    path: str
    binaries: list[Binary] = field(default_factory=list)
    texts: dict[str, str] = field(default_factory=dict)
    names: list[str] = field(default_factory=list)
    inner: list[Bundle] = field(default_factory=list)  # such as the wheels in a zip file


def read_bundle(path: str, keep: Callable[[str], bool], thorough: bool = False) -> Bundle:
    """Never raises. `keep` picks the members whose text is wanted."""
    reader = _Reader(keep, thorough)
    return _guarded(path, reader.folder if os.path.isdir(path) else reader.file)


def _guarded(path: str, read: Callable[[Bundle], None]) -> Bundle:
    bundle = Bundle(path)
    try:
        read(bundle)
        return bundle
    except Damaged as error:
        failure = Binary(path, "damaged", str(error))
    except Unsupported as error:
        failure = Binary(path, "unsupported", str(error))
    except (OSError, ValueError) as error:
        failure = Binary(path, "unreadable", why_unreadable(error))
    return Bundle(path, [failure])


class _Reader:
    def __init__(self, keep: Callable[[str], bool], thorough: bool) -> None:
        self._keep, self._thorough = keep, thorough
        self._text_size = self._unpacked = self._most_unpacked = 0

    def file(self, bundle: Bundle) -> None:
        with open_regular(bundle.path) as file:
            source = file_source(file)
            self._most_unpacked = archives.most_unpacked(source.size)
            self._open(bundle, source, depth=1)

    def folder(self, bundle: Bundle) -> None:
        """Each file once, whatever links lead to it. Links to folders are not followed."""

        def unreadable(path: str, error: Exception) -> None:
            bundle.inner.append(Bundle(path, [Binary(path, "unreadable", why_unreadable(error))]))

        paths: list[str] = []
        for parent, _, names in os.walk(bundle.path, onerror=lambda error: unreadable(error.filename, error)):
            paths += (os.path.join(parent, name) for name in names)
            limit(len(paths), MAX_FILES, "files")
        seen = set()
        for path in sorted(filter(os.path.isfile, paths), key=lambda path: (os.path.islink(path), path)):
            try:
                with open_regular(path) as file:
                    status, source = os.fstat(file.fileno()), file_source(file)
                    name = os.path.relpath(path, bundle.path).replace(os.sep, "/")
                    if (status.st_dev, status.st_ino) not in seen or not os.path.islink(path):
                        self._unpacked, self._most_unpacked = 0, archives.most_unpacked(source.size)
                        self._add(bundle, name, source, depth=0)
                    seen.add((status.st_dev, status.st_ino))
            except OSError as error:
                unreadable(path, error)

    def _open(self, bundle: Bundle, source: Source, depth: int) -> None:
        limit(depth, MAX_DEPTH, "archives within one another")
        start = source.peek(0, formats.SNIFFED)
        if start.startswith(formats.ZIP_MAGICS) or bundle.path.lower().endswith(formats.ZIP_ENDINGS):
            self._zip(bundle, source, depth)
        elif start.startswith(formats.DEBIAN_MAGIC):
            for part in list(static_library.members(source))[1:]:
                self._tarball(bundle, Tarball(part), depth)
        elif start.startswith(formats.FOREIGN_ARCHIVES):
            raise formats.why_foreign(bundle.path, source)
        elif (tarball := Tarball(source)).is_tar or re.search(formats.TAR_NAME, bundle.path):
            self._tarball(bundle, tarball, depth)
        elif tarball.is_compressed:
            self._compressed_file(bundle, tarball.data, depth)

    def _zip(self, bundle: Bundle, source: Source, depth: int) -> None:
        file, listed = archives.zip_directory(source)
        is_wheel = any(re.fullmatch(r"[^/]+\.dist-info/METADATA", info.filename) for info in listed)
        for info in listed:
            try:
                member = archives.zip_member(file, info)
                if _CONDA_PART.fullmatch(info.filename) and not is_wheel:
                    self._tarball(bundle, Tarball(member), depth)
                else:
                    self._add(bundle, info.filename, member, None if is_wheel else depth)
            except Damaged as error:
                raise Damaged(f"{info.filename} cannot be unpacked: {error}") from error

    def _tarball(self, bundle: Bundle, tarball: Tarball, depth: int) -> None:
        for member in tarball.members():
            if member.isfile():
                self._add(bundle, re.sub(r"^(\.?/)+", "", member.name), tarball.content(member), depth)

    def _compressed_file(self, bundle: Bundle, data: Source, depth: int) -> None:
        """Such as libop.so.gz."""
        name = _COMPRESSED_NAME.sub("", os.path.basename(bundle.path))
        start = data.fetch(0, formats.SNIFFED)
        if formats.may_be_native(name, start) or formats.is_bundle(name, start):
            with closing(Spool()) as spool:
                self._add(bundle, name, spool.add(SourceFile(data), self._most_unpacked - self._unpacked), depth)

    def _add(self, bundle: Bundle, name: str, member: Source, depth: int | None) -> None:
        """With no depth, an archive is only the bundle's data."""
        bundle.names.append(name)
        self._unpacked += member.size
        limit(self._unpacked, self._most_unpacked, "bytes unpacked")
        path, start = f"{bundle.path.rstrip('/')}/{name}", member.peek(0, formats.SNIFFED)
        is_text = member.size <= MAX_TEXT_SIZE and self._keep(name)
        is_inner = depth is not None and _is_inner_bundle(path if depth == 0 else name, start)
        if not (is_text or is_inner or formats.may_be_native(name, start)):
            return
        with archives.seekable(member) as source:
            if is_text:
                self._text_size += source.size
                limit(self._text_size, MAX_TEXTS_SIZE, "bytes of text")
                bundle.texts[name] = source.peek(0, source.size).decode("utf-8", "replace")
            if is_inner:
                bundle.inner.append(_guarded(path, lambda inner: self._open(inner, source, (depth or 0) + 1)))
            elif formats.is_native(name, source):
                bundle.binaries.append(formats.read_binary(path, source, self._thorough))


def _is_inner_bundle(name: str, start: bytes) -> bool:
    """An installed package's archives are its data, and some are damaged on purpose, for its tests."""
    return not _INSTALLED.search(name) and formats.is_bundle(name, start)

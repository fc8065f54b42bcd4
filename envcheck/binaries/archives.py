"""The members of zip and tar files, plain or compressed, within limits that stop a hostile one.

Compressed data is read once, from start to end. A reader that jumps about, as that of ELF does, gets a copy of its
one member.
"""

from __future__ import annotations

import contextlib
import io
import struct
import tarfile
import tempfile
import zipfile
from importlib import import_module
from typing import IO, Any, Callable, Iterator

from .formats import BZIP2, GZIP, XZ, ZSTD
from .source import Damaged, Source, Unsupported, file_source, limit, why_unreadable

ZSTD_MODULES = ("compression.zstd", "backports.zstd", "zstandard")  # the first is Python 3.14's own
BLOCK_SIZE = 1 << 18
LARGEST_COPY_IN_MEMORY = 4 << 20
MAX_RATIO = 100

# torch has 13,000 members, and Paddle unpacks to 3 GB, four times its size.
MAX_ZIP_MEMBERS = 100_000
MAX_ZIP_DIRECTORY = 16 << 20
MAX_ZIP_SIZE = 32 << 30
ZIP_RATIO_FROM = 128 << 20  # a small library is mostly padding, and packs very well

MAX_TAR_MEMBERS = 2_000_000  # an image with conda has 300,000
MAX_TAR_HEADER = 1 << 16  # all that precedes a member: its long names and pax records
MAX_TAR_SIZE = 256 << 30
TAR_RATIO_FROM = 2 << 30


class NoZstd(Unsupported):
    def __init__(self) -> None:
        super().__init__("it is compressed with zstd, which needs `pip install zstandard` beside envcheck")


class SourceFile(io.RawIOBase):
    """A source as a file. zipfile and tarfile take in a header of any size, so `budget` limits what is read."""

    def __init__(self, source: Source, budget: int | None = None, what: str = "") -> None:
        self._source, self._position = source, 0
        self.budget, self.spent, self._what = budget, 0, what

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._source.size)[whence]
        if position < 0:
            raise OSError("before the start")  # how zipfile learns that a file is short
        self._position = position
        return position

    def read(self, size: int = -1) -> bytes:
        left = max(self._source.size - self._position, 0)
        size = left if size < 0 else min(size, left)
        if self.budget is not None:
            self.spent += size
            limit(self.spent, self.budget, f"bytes in {self._what}")
        data = self._source.fetch(self._source.start + self._position, size) if size else b""
        self._position += len(data)
        return data


def forwards(file: IO[bytes], size: int) -> Source:
    """A file that can only be read in order. It may end before `size`."""
    start, block = -BLOCK_SIZE, b""

    def fetch(offset: int, wanted: int) -> bytes:
        nonlocal start, block
        if offset < start:  # only a wrong size in a header leads back
            raise Damaged("a header is invalid")
        pieces = []
        while wanted > 0:
            while offset >= start + BLOCK_SIZE and (start < 0 or len(block) == BLOCK_SIZE):
                start, block = start + BLOCK_SIZE, _next_block(file)
            piece = block[offset - start : offset - start + wanted]
            if not piece:
                break
            pieces.append(piece)
            offset, wanted = offset + len(piece), wanted - len(piece)
        return b"".join(pieces)

    return Source(fetch, size, streamed=True)


def _next_block(file: IO[bytes]) -> bytes:
    block = b""
    try:
        while len(block) < BLOCK_SIZE and (piece := file.read(BLOCK_SIZE - len(block))):
            block += piece
    except Exception as error:  # each library has errors of its own
        if isinstance(error, (Damaged, Unsupported, MemoryError)) or getattr(error, "errno", None):
            raise
        raise Damaged(f"its compressed data is invalid ({error or 'it is cut short'})") from error
    return block


def decompressed(packed: Source) -> Source | None:
    """None if it is not compressed. Its true size shows only at its end."""
    start = packed.peek(0, 10)
    for magic, name in ((GZIP, "gzip"), (XZ, "lzma"), (BZIP2, "bz2"), (ZSTD, "zstd")):
        if start.startswith(magic):
            return forwards(_opener(name)(SourceFile(packed)), MAX_TAR_SIZE + BLOCK_SIZE)
    return None


def _opener(name: str) -> Callable[[Any], Any]:
    for module_name in ZSTD_MODULES if name == "zstd" else [name]:
        with contextlib.suppress(ImportError):
            module = import_module(module_name)
            if module_name == "zstandard":
                return lambda file: module.ZstdDecompressor().stream_reader(file, read_across_frames=True)
            return module.open  # type: ignore[no-any-return]
    raise NoZstd if name == "zstd" else Unsupported(f"this Python was built without its {name} module")


class Spool:
    """A temporary file that holds copies. The system removes it when it is closed."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None

    def add(self, file: IO[bytes] | io.RawIOBase, most: int = MAX_TAR_SIZE) -> Source:
        self._file = spool = self._file or tempfile.TemporaryFile()  # noqa: SIM115
        start = spool.seek(0, io.SEEK_END)
        while block := file.read(BLOCK_SIZE):
            limit(spool.tell() - start + len(block), most, "bytes unpacked")
            try:
                spool.write(block)
                spool.flush()
            except OSError as error:
                why = f"{tempfile.gettempdir()} cannot hold a copy ({why_unreadable(error)})"
                raise Unsupported(f"{why}; set TMPDIR to a folder with more room") from error
        whole = file_source(io.FileIO(spool.fileno(), closefd=False))
        return whole.part(start, whole.size - start, "a copy").as_file()

    def close(self) -> None:
        if self._file:
            with contextlib.suppress(OSError):  # on a full disk, it tries to write again
                self._file.close()


@contextlib.contextmanager
def seekable(source: Source) -> Iterator[Source]:
    """The same bytes, to be read in any order."""
    if not source.streamed:
        yield source
    elif source.size <= LARGEST_COPY_IN_MEMORY:
        data = source.peek(0, source.size)
        yield Source(lambda offset, size: data[offset : offset + size], len(data))
    else:
        with contextlib.closing(Spool()) as spool:
            yield spool.add(SourceFile(source)).part(0, source.size, "a member")


def zip_directory(whole: Source) -> tuple[zipfile.ZipFile, list[zipfile.ZipInfo]]:
    file = SourceFile(whole, MAX_ZIP_DIRECTORY, "the zip directory")
    try:
        archive = zipfile.ZipFile(file)
    except (zipfile.BadZipFile, OSError, ValueError, struct.error) as error:
        if getattr(error, "errno", None):
            raise
        raise Damaged("not a whole zip file: its directory is missing or invalid") from error
    except NotImplementedError as error:
        raise Unsupported(str(error)) from error
    file.budget, members = None, archive.infolist()
    if not members and whole.peek(0, 4) != b"PK\5\6":
        raise Damaged("its directory lists none of its members")
    unpacked = sum(info.file_size for info in members)
    limit(len(members), MAX_ZIP_MEMBERS, "members")
    limit(unpacked, MAX_ZIP_SIZE, "bytes unpacked")
    if unpacked > ZIP_RATIO_FROM:
        limit(unpacked // whole.size, MAX_RATIO, "times its size when unpacked")
    if sum(info.compress_size for info in members) > whole.size or any(info.header_offset < 0 for info in members):
        raise Damaged("its members overlap")
    return archive, [info for info in members if info.file_size or not info.filename.endswith("/")]


def zip_member(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> Source:
    """zipfile compares the checksum when the last byte is read."""
    # It would unpack the other methods without any bound on memory.
    if info.flag_bits & 1 or info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Unsupported(f"{info.filename} is encrypted, or packed with another method than deflate")
    try:
        return forwards(archive.open(info), info.file_size)
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise Damaged("its header is invalid") from error


def most_unpacked(packed_size: int) -> int:
    return min(max(TAR_RATIO_FROM, MAX_RATIO * packed_size), MAX_TAR_SIZE)


def _is_tar(source: Source) -> bool:
    try:
        tarfile.TarInfo.frombuf(SourceFile(source).read(tarfile.BLOCKSIZE), "utf-8", "surrogateescape")
    except tarfile.HeaderError:
        return False
    return True


class Tarball:
    """`data` is its content, decompressed."""

    def __init__(self, packed: Source) -> None:
        limit(packed.size, MAX_TAR_SIZE, "bytes in a tar file")
        self.packed, self._is_gzip = packed, packed.peek(0, len(GZIP)) == GZIP  # it has a checksum
        self.data = packed if _is_tar(packed) else decompressed(packed) or packed
        self.is_compressed = self.data is not packed
        self.position = 0  # how far `members` has come

    @property
    def is_tar(self) -> bool:
        return _is_tar(self.data)

    def content(self, member: tarfile.TarInfo) -> Source:
        return self.data.part(member.offset_data, member.size, "a member")

    def members(self, most: int | None = None, has_checksum: bool = False) -> Iterator[tarfile.TarInfo]:
        """`most` limits the unpacked size. Only a tar file that some checksum covers may lack the mark of its end."""
        most = most_unpacked(self.packed.size) if most is None else most
        most = most if self.is_compressed else max(most, self.packed.size)
        file = SourceFile(self.data, MAX_TAR_HEADER, "a tar header")
        try:
            # tarfile takes no file that is empty, or that begins with a damaged header.
            archive = tarfile.TarFile(fileobj=file) if self.is_tar else None
            for count, member in enumerate(iter(archive.next, None) if archive else (), 1):
                assert archive
                limit(count, MAX_TAR_MEMBERS, "members")
                limit(archive.offset, most, "bytes unpacked")
                if member.issparse():
                    raise Unsupported("a tar file with sparse members")
                if member.size < 0 or archive.offset <= self.position:
                    raise Damaged("a tar header is invalid")
                self.position, file.spent = archive.offset, 0
                archive.members, archive.pax_headers = [], {}  # type: ignore[attr-defined]  # else both grow and grow
                yield member
        except (tarfile.TarError, ValueError, IndexError, RecursionError) as error:
            raise Damaged("it is cut short" if "end of data" in str(error) else "a tar header is invalid") from error
        self._check_end(most, has_checksum)

    def _check_end(self, most: int, has_checksum: bool) -> None:
        """tarfile stops in silence at a header that is invalid or cut."""
        file = SourceFile(self.data)
        file.seek(self.position)
        mark = file.read(tarfile.BLOCKSIZE)
        if len(mark) < tarfile.BLOCKSIZE and (any(mark) or not (has_checksum or self._is_gzip)):
            raise Damaged("it is cut short")
        if any(mark):
            raise Damaged("a tar header is invalid")
        while rest := file.read(BLOCK_SIZE):  # at the end, the decompressor compares its checksum
            self.position += len(rest)
            limit(self.position, most, "bytes unpacked")
            if rest.strip(b"\0") and not has_checksum:
                raise Damaged("data follows the mark of its end")

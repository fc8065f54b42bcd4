"""Bounds-checked access to the bytes of a file, and the two ways in which reading one is given up."""

import io
import os
import stat
import struct
from typing import Any, Callable, Tuple

MAX_NAME = 4096


class Damaged(Exception):
    """The file contradicts its own format."""


class Unsupported(Exception):
    """The file may be healthy, but is of a kind or a size that we do not read."""


def limit(count: int, most: int, what: str) -> None:
    if count > most:
        raise Unsupported(f"over the limit of {most:,} {what}")


class Source:
    """A range of bytes. `fetch(offset, size)` reads from the whole file, in which the range begins at `start`.

    A `streamed` one is decompressed as it is read, so it can only be read in order.
    """

    def __init__(self, fetch: Callable[[int, int], bytes], size: int, start: int = 0, streamed: bool = False) -> None:
        self.streamed = streamed
        self.fetch = fetch
        self.size = size
        self.start = start
        self.end = start + size

    def require(self, offset: int, size: int, what: str) -> None:
        if offset < 0 or size < 0 or offset + size > self.size:
            raise Damaged(f"{what} is cut short or out of range")

    def part(self, offset: int, size: int, what: str) -> "Source":
        self.require(offset, size, what)
        return Source(self.fetch, size, self.start + offset, self.streamed)

    def as_file(self) -> "Source":
        """The same bytes, with offsets that count from their own start, as those of a file's headers do."""
        fetch, start = self.fetch, self.start
        return Source(lambda offset, size: fetch(start + offset, size), self.size, 0, self.streamed) if start else self

    def read(self, offset: int, size: int, what: str) -> bytes:
        self.require(offset, size, what)
        data = self.fetch(self.start + offset, size)
        if len(data) != size:
            raise Damaged("it is cut short" if self.streamed else "the file shrank while it was read")
        return data

    def peek(self, offset: int, most: int) -> bytes:
        """As `read`, but stops at the end of the range."""
        return self.read(offset, min(most, self.size - offset), "an offset")

    def unpack(self, record: struct.Struct, offset: int, what: str) -> Tuple[Any, ...]:
        return record.unpack(self.read(offset, record.size, what))

    def string(self, offset: int, longest: int = MAX_NAME) -> str:
        for size in (128, longest + 1):
            text, ended, _ = self.peek(offset, size).partition(b"\0")
            if ended:
                return text.decode("utf-8", "replace")
        limit(len(text), longest, "bytes in a name")
        raise Damaged("a name has no end")


def open_regular(path: str) -> io.FileIO:
    """Opens a file unbuffered. Anything else is refused unopened: a FIFO would block, and a device might act."""
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise OSError("not a regular file")
    return io.FileIO(path)


def file_source(file: io.FileIO) -> Source:
    # Not mmap, which kills the process if the file shrinks.
    def seek_and_read(offset: int, size: int) -> bytes:
        file.seek(offset)
        return file.read(size)

    def read_at(offset: int, size: int) -> bytes:
        return os.pread(descriptor, size, offset)

    descriptor = file.fileno()
    return Source(read_at if hasattr(os, "pread") else seek_and_read, file.seek(0, os.SEEK_END))


def why_unreadable(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)

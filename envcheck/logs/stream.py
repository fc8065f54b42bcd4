"""A stream as numbered rows of text: unpacked, checked to be text, and thinned if it is long."""

from __future__ import annotations

import codecs
import gzip
import io
import os
import stat
import zlib
from functools import partial
from typing import BinaryIO, Iterable, Iterator, NamedTuple

from ..errors import InputError, NotText
from ..text import encoding_of
from . import structured
from .thin import BLOCK, Thinner

LIMIT = 1 << 30
HEAD = 1 << 20  # bytes that tell a file's format and encoding
GZIP = b"\x1f\x8b"
IMAGE = "an image. Copy the text from the terminal instead of taking a screenshot"
ARCHIVE = "an archive or an office document. Unpack it, or save the log as plain text or gzip"
NOT_TEXT = (
    ((b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"RIFF", b"II*\0", b"MM\0*"), IMAGE),
    ((b"%PDF-",), "a PDF. Copy the log out of it as text"),
    ((b"PK\x03\x04", b"\xfd7zXZ", b"BZh9", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf", b"Rar!\x1a", GZIP), ARCHIVE),
    ((b"\x7fELF", b"MZ\x90"), "a program or a library. To see its GPU code, use `envcheck inspect`"),
)
# Terminals use the others: bell, backspace, tab, line and page breaks, shift in and out, escape.
CONTROLS = bytes([*range(1, 7), *range(16, 27), *range(28, 32)])


class Row(NamedTuple):
    line: int  # a progress bar redraws many rows on one line
    text: str


def read_rows(stream: BinaryIO, name: str) -> list[Row]:
    _check_size(_size_left(stream), name)
    thinner = Thinner()
    try:
        for chunk in _text(stream, name):
            thinner.add(chunk)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{name} is a damaged gzip file") from None
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror or error}") from None
    # Zeros are what is left of UTF-16 that PowerShell appended to a file in another encoding.
    kept = [(line, text.replace(b"\0", b"").decode(errors="replace")) for _, line, text in thinner.kept()]
    line_end = "\n" if any("\n" in text for _, text in kept) else "\r"
    return [row for first, text in kept for row in _rows(text, first, line_end)]


def _rows(text: str, first: int, line_end: str) -> Iterator[Row]:
    lines = text.replace("\r\n", "\n").split(line_end)
    for number, line in enumerate(lines if lines[-1] else lines[:-1], first):
        yield from (Row(number, row) for row in line.split("\r"))


def _text(stream: BinaryIO, name: str) -> Iterable[bytes]:
    """In UTF-8."""
    head = _head(stream)
    if head.startswith(GZIP):
        stream = gzip.open(_Resumed(head, stream))  # type: ignore[assignment]  # noqa: SIM115
        head = _head(stream)
    _refuse_known_format(head, name)
    encoding = encoding_of(head if len(head) < HEAD else head.rpartition(b"\n")[0])
    start = head.decode(encoding, errors="replace")
    _refuse_binary(start.encode(), name)
    blocks = iter(partial(_Resumed(head, stream).read, BLOCK), b"")
    text = codecs.iterdecode(_limited(blocks, name), encoding, "replace")
    chunks = structured.notebook(text, name) if structured.is_notebook(start) else text
    return (chunk.encode(errors="replace") for chunk in chunks)


def _head(stream: BinaryIO) -> bytes:
    head = bytearray(stream.read(HEAD))
    while len(head) < HEAD and (more := stream.read(HEAD - len(head))):  # a pipe may give less than is asked for
        head += more
    return bytes(head)


class _Resumed(io.BytesIO):
    """A stream from its start again, which a pipe cannot seek to."""

    def __init__(self, head: bytes, rest: BinaryIO) -> None:
        super().__init__(head)
        self._rest = rest

    def read(self, size: int | None = -1) -> bytes:
        return super().read(size) or self._rest.read(size or 0)


def _limited(chunks: Iterator[bytes], name: str) -> Iterator[bytes]:
    total = 0
    for chunk in chunks:
        total += len(chunk)
        _check_size(total, name)
        yield chunk


def _size_left(stream: BinaryIO) -> int:
    """0 where it is not known, as for a pipe."""
    try:
        status = os.fstat(stream.fileno())
        return status.st_size - stream.tell() if stat.S_ISREG(status.st_mode) else 0
    except (OSError, AttributeError):
        return 0


def _check_size(size: int, name: str) -> None:
    if size > LIMIT:
        raise InputError(f"{name} holds more than 1 GiB. Pass its end: tail -c 100M FILE | envcheck explain")


def _refuse_known_format(head: bytes, name: str) -> None:
    kind = next((kind for magic, kind in NOT_TEXT if head.startswith(magic)), "")
    if kind or head[257:263] in (b"ustar\0", b"ustar "):
        raise NotText(f"{name} is not a text log but {kind or ARCHIVE}")


def _refuse_binary(head: bytes, name: str) -> None:
    # A crash or a rotation leaves runs of zeros in a real log, so zeros alone prove nothing.
    filled = head.replace(b"\0", b"")
    controls = len(filled) - len(filled.translate(None, CONTROLS))
    if controls * 50 > len(filled) or len(filled) * 100 < len(head):
        raise NotText(f"{name} is not a text log but a binary file")

"""GPU code outside a fat binary: a cubin, which is an ELF file for one architecture, or PTX text."""

import re
from typing import Optional, Tuple

from . import elf
from .fatbin import LZ4, ZSTD, Container, Contents, Payload
from .source import Damaged, Source, Unsupported

_OLD_ABI, _NEW_ABI = 7, 8  # the new one is CUDA 13's, and that of sm_100 and later before it
_OLD_SUFFIX_FLAG = 0x800  # the "a" of sm_90a; CUDA 9 set it for another purpose
_CODE, _TOOL_NOTE = b".text.", b".note.nv.tkinfo\0"
_NOTE_SIZE = 4096
_VERSION_AT = 20


def read_cubin(source: Source, header: elf.Header) -> Container:
    has_code, note = _scan(source, header)
    if header.abi_version == _OLD_ABI:
        arch = header.flags & 0xFF
        suffix = "a" if arch >= 90 and header.flags & _OLD_SUFFIX_FLAG else ""
    elif header.abi_version == _NEW_ABI:
        arch = header.flags >> 8 & 0xFF
        option = re.search(rb"-arch sm_\d+([af])", note)
        suffix = option[1].decode() if option else ""
    else:
        raise Unsupported(f"a cubin of ABI version {header.abi_version}")
    if arch < 10:
        raise Damaged("the cubin has no valid target")
    whole = Payload(source.size, source.start, source.size, flags=0)
    return Container(Contents(sass=((arch, suffix),)), source.size if has_code else 0, whole)


def toolkit(file: Source, cubin: Payload) -> str:
    """The CUDA version that compiled a cubin, or "" where that would take a decompressor."""
    if cubin.flags & ZSTD:
        return ""
    source = file.part(cubin.offset, cubin.stored_size, "a cubin")
    start = source.peek(0, 64)
    if cubin.flags & LZ4:
        start = _lz4_start(start)
    if not start.startswith(elf.MAGIC) or len(start) < _VERSION_AT + 4:
        return ""
    if start[8] == _OLD_ABI:
        version = int.from_bytes(start[_VERSION_AT : _VERSION_AT + 4], "little")
        return f"{version // 10}.{version % 10}" if 10 <= version < 1000 else ""
    if cubin.flags & LZ4:
        return ""
    try:
        _, note = _scan(source, elf.read_header(source))
    except (Damaged, Unsupported):  # a payload is not ours to judge: some vendors scramble theirs
        return ""
    release = re.search(rb"release (\d{1,3}\.\d{1,2})", note)
    return release[1].decode() if release else ""


def _scan(source: Source, header: elf.Header) -> Tuple[bool, bytes]:
    """Whether the cubin has code, and the note in which the compiler names its version and options."""
    found = dict(elf.sections(source, header, (_CODE, _TOOL_NOTE)))
    return _CODE in found, found[_TOOL_NOTE].peek(0, _NOTE_SIZE) if _TOOL_NOTE in found else b""


def _lz4_start(block: bytes) -> bytes:
    """Decodes the first bytes of an LZ4 block: as many as hold the version, if the block is valid."""
    output = bytearray()
    stream = iter(block)

    def length(short: int) -> int:
        # A length that needs a second extra byte reaches far past the bytes wanted.
        return short + next(stream, 0) if short == 15 else short

    for token in stream:
        output.extend(byte for _, byte in zip(range(length(token >> 4)), stream))
        distance = next(stream, 0) | next(stream, 0) << 8
        if len(output) >= _VERSION_AT + 4 or not 0 < distance <= len(output):
            break
        for _ in range(length(token & 15) + 4):
            output.append(output[-distance])
    return bytes(output)


_OPENING_SIZE = 1 << 16  # room for a licence before the first directive
_COMMENT = rb"(?s)//[^\n]*|/\*.*?(?:\*/|\Z)"
_OPENING = rb"\s*\.version\s+(\d{1,3})\.(\d{1,3})\s+\.target\s[\w, \t]{0,80}?(?:sm|compute)_([1-9]\d\d?)([af]?)\b"


def read_ptx(source: Source) -> Optional[Container]:
    """None if the file is not PTX."""
    text = re.sub(_COMMENT, b" ", source.peek(0, _OPENING_SIZE))
    opening = re.match(_OPENING, text)
    if opening is None:
        return None
    is_whole = source.size <= _OPENING_SIZE
    if is_whole and text.count(b"{") > text.count(b"}"):
        raise Damaged("the PTX ends inside a function")
    major, minor, arch, suffix = opening.groups()
    contents = Contents(ptx=((int(arch), suffix.decode()),), ptx_isa=(int(major), int(minor)))
    has_code = not is_whole or b".entry" in text or b".func" in text
    return Container(contents, source.size if has_code else 0)

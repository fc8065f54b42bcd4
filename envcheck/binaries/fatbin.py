"""The containers of a CUDA fat binary, from their headers alone.

A container holds the code of one source file, with an entry for each target. The driver chooses per container.
"""

import struct
from typing import Dict, Iterator, List, NamedTuple, Optional, Tuple

from .source import Damaged, Source, limit

MAGIC = b"\x50\xed\x55\xba"

# For one file. cuFFT has 24,000 containers, and libphi 3,400 entries.
MAX_CONTAINERS = 250_000
MAX_ENTRIES = 1_000_000
MAX_TARGETS = 256  # in one container; real ones have up to 20
MAX_PADDING = 4096  # the most seen is 240 bytes; more means that a container was wiped
ROOM_TO_GROW = 5  # Microsoft's incremental linker leaves a fifth of a container's size blank after it

_START = MAGIC + b"\x01\x00\x10\x00"  # with the version and the header's size
_CONTAINER = struct.Struct("<8sQ")
_ENTRY = struct.Struct("<H2xIQ8xHHI8xQ8xQ")
_PTX, _CUBIN, _LTO = 1, 2, 8
_SUFFIXES = {0: "", 0x100000: "a", 0x200000: "f"}
_SUFFIX_FLAGS = 0x300000
_SEARCH_STEP = 1 << 16

LZ4, ZSTD = 0x2000, 0x8000
COMPRESSED = LZ4 | ZSTD

_SURELY_CODE = 16 << 10
# With nvcc 13, an empty cubin has at most 2,248 bytes, and one with an empty kernel at least 2,856.
_SMALLEST_CUBIN = 2700
# Likewise PTX: its three opening lines take under 60 bytes, and 94 with an empty kernel.
_SMALLEST_PTX = 80


class Payload(NamedTuple):
    size: int  # uncompressed
    offset: int
    stored_size: int
    flags: int


Target = Tuple[int, str]  # (90, "a")


class Contents(NamedTuple):
    """What the entries of a container are. A target stands once for each of its entries."""

    sass: Tuple[Target, ...] = ()
    ptx: Tuple[Target, ...] = ()
    ptx_isa: Tuple[int, ...] = ()
    zstd: bool = False
    unknown_entries: bool = False


class Container(NamedTuple):
    contents: Contents
    weight: int  # its largest entry, uncompressed; 0 if it holds no code
    cubin: Optional[Payload] = None  # the one to ask for the toolkit
    end: int = 0
    padding: int = 0  # the zero bytes that follow
    has_lto: bool = False


class Reader:
    """Reads the containers of one file, and counts them against the limits."""

    def __init__(self, file: Source) -> None:
        self._file = file
        self._shared: Dict[Contents, Contents] = {}  # thousands of containers have the same
        self._containers = 0
        self._entries = 0

    def walk(self, section: Source, is_windows: bool = False) -> Iterator[Container]:
        """The containers of a section that holds nothing else."""
        offset = section.start
        while offset < section.end:
            container = self._container(offset, section.end)
            most = MAX_PADDING
            if is_windows and container.padding > most:
                most += (container.end - offset) // ROOM_TO_GROW
                container = container._replace(padding=self._padding(container.end, most))
            offset = min(container.end + container.padding, section.end)
            if offset - container.end > most:
                raise Damaged("part of the GPU code is blank")
            yield container

    def search(self, section: Source) -> List[Container]:
        """The containers that lie among other data."""
        found = []
        offset = section.start
        while offset + _CONTAINER.size <= section.end:
            start = offset
            chunk = section.peek(start - section.start, _SEARCH_STEP)
            while (hit := chunk.find(_START, offset - start)) >= 0:
                try:
                    found.append(self._container(start + hit, section.end))
                    offset = found[-1].end
                except Damaged:  # the same bytes by chance
                    offset = start + hit + len(_START)
            offset = max(offset, start + len(chunk) - len(_START) + 1)
        return found

    def _container(self, offset: int, section_end: int) -> Container:
        self._containers += 1
        limit(self._containers, MAX_CONTAINERS, "containers of GPU code")
        start, size = self._file.unpack(_CONTAINER, offset, "a container of GPU code")
        if start != _START:
            raise Damaged("a container of GPU code has no valid header")
        end = offset + _CONTAINER.size + size
        if end > section_end:
            raise Damaged("a container of GPU code is cut short")
        return self._read_entries(offset + _CONTAINER.size, end)

    def _read_entries(self, offset: int, end: int) -> Container:
        fetch, unpack = self._file.fetch, _ENTRY.unpack  # the hot loop, so it checks its own bounds
        sass: List[Target] = []
        ptx: List[Target] = []
        cubins: List[Tuple[int, int, int, int]] = []
        texts: List[Tuple[int, int, int, int]] = []
        isa: Tuple[int, ...] = ()
        zstd, has_lto, unknown_size = False, False, 0
        while offset < end:
            self._entries += 1
            if self._entries > MAX_ENTRIES or len(sass) + len(ptx) > MAX_TARGETS:
                limit(self._entries, MAX_ENTRIES, "entries of GPU code")
                limit(len(sass) + len(ptx), MAX_TARGETS, "targets in a container")
            header = fetch(offset, _ENTRY.size)
            if len(header) != _ENTRY.size:
                raise Damaged("an entry of GPU code is cut short")
            kind, header_size, stored, minor, major, arch, flags, unpacked = unpack(header)
            payload_at = offset + header_size
            offset = payload_at + stored
            if header_size < _ENTRY.size or offset > end or not kind:
                raise Damaged("an entry of GPU code has no valid header")
            size = unpacked if flags & COMPRESSED and unpacked else stored
            if kind in (_CUBIN, _PTX):
                suffix = _SUFFIXES.get(flags & _SUFFIX_FLAGS)
                if suffix is None or not 10 <= arch < 1000:
                    raise Damaged("an entry of GPU code has no valid target")
                if kind == _CUBIN:
                    sass.append((arch, suffix))
                    cubins.append((size, payload_at, stored, flags))
                    zstd = zstd or bool(flags & ZSTD)
                else:
                    ptx.append((arch, suffix))
                    texts.append((size, payload_at, stored, flags))
                    isa = max(isa, (major, minor))
            elif kind == _LTO:  # it runs nowhere until it is linked
                has_lto = True
            else:
                unknown_size = max(unknown_size, size, 1)
        contents = Contents(tuple(sorted(sass)), tuple(sorted(ptx)), isa, zstd, bool(unknown_size))
        cubin = Payload(*max(cubins)) if cubins else None
        text = Payload(*max(texts)) if texts else None
        weight = max(cubin.size if cubin else 0, text.size if text else 0, unknown_size)
        if not unknown_size and not holds_code(self._file, cubin, text):
            weight = 0
        return Container(self._shared.setdefault(contents, contents), weight, cubin, end, self._padding(end), has_lto)

    def _padding(self, offset: int, most: int = MAX_PADDING) -> int:
        """Counts zero bytes, and stops soon after `most`."""
        count = 0
        while count <= most and self._file.peek(offset + count, 1) == b"\0":
            following = self._file.peek(offset + count, MAX_PADDING + 1)
            count += len(following) - len(following.lstrip(b"\0"))
        return count


def holds_code(file: Source, cubin: Optional[Payload], ptx: Optional[Payload]) -> bool:
    """Judged by its largest cubin and PTX, without a decompressor: nvcc also writes containers with no kernel."""
    if cubin is None:
        return ptx is not None and _has_code(file, ptx, b".entry", _SMALLEST_PTX)
    if _has_code(file, cubin, b".text.", _SMALLEST_CUBIN):
        return True
    # Beside an empty cubin, PTX is mostly declarations, but may hold kernels for newer GPUs only.
    return ptx is not None and _has_code(file, ptx, b".entry", _SURELY_CODE)


def _has_code(file: Source, payload: Payload, marker: bytes, smallest: int) -> bool:
    if payload.size > _SURELY_CODE or (payload.flags & COMPRESSED and payload.size >= smallest):
        return True
    # LZ4 leaves the first use of a word as it is, and so does zstd in a very short text.
    return marker in file.peek(payload.offset, min(payload.stored_size, _SURELY_CODE))

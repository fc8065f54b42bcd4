"""The members of a static library."""

from typing import Iterator

from .source import Damaged, Source, limit

MAGIC = b"!<arch>\n"
THIN_MAGIC = b"!<thin>\n"
MAX_MEMBERS = 500_000  # a Windows import library has one for each symbol

_HEADER_SIZE = 60


def members(source: Source) -> Iterator[Source]:
    """Each file in the archive, without the archive's own tables of symbols and names."""
    offset, count = len(MAGIC), 0
    while offset < source.size:
        count += 1
        limit(count, MAX_MEMBERS, "archive members")
        header = source.read(offset, _HEADER_SIZE, "an archive member's header")
        name, size = header[:16].rstrip(), header[48:58].strip()
        if not header.endswith(b"`\n") or not size.isdigit():
            raise Damaged("an archive member's header is invalid")
        member = source.part(offset + _HEADER_SIZE, int(size), "an archive member")
        if name == b"/" and count == 1:  # Windows adds a second index, of another format
            _check_index(source, member)
        elif not name.startswith(b"/") or name[1:2].isdigit():
            yield member
        offset += _HEADER_SIZE + member.size + member.size % 2


def _check_index(source: Source, index: Source) -> None:
    """An archive cut between two members looks whole, but its index still names the lost ones."""
    symbols = int.from_bytes(index.peek(0, 4), "big")
    if symbols:
        last_member_at = int.from_bytes(index.read(4 * symbols, 4, "the archive's index"), "big")
        source.require(last_member_at, _HEADER_SIZE, "an archive member")

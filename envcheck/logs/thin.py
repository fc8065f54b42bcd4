"""What is kept of a long output, in bounded memory: its start, its end, and the alarming stretches between."""

from __future__ import annotations

import re
from typing import Iterator, NamedTuple

START = 250_000  # bytes
END = 500_000
BLOCK = 1 << 17  # is searched at a time
AROUND = 1500  # bytes on each side of an alarm
STRETCHES = 40  # are kept for each word: the first half, and the last
NEW_IN_BLOCK = 8
REMEMBERED = 10_000
WORDS = (
    "error", "fail", "fatal", "exception", "traceback", "abort", "assert", "kill", "dumped", "signal", "timeout",
    "unable", "cannot", "mismatch", "support", "not found", "of memory", "nan", "cud", "cpu", "nccl", "xid", "nvidia",
    "错", "败",
)  # fmt: skip
# An alarm is a word with what follows it, up to the first number. That may be a status, so each number is new.
AFTER_WORD = rb"(?: \(pci:[\w:.]{1,20}\))?[^0-9\r\n]{0,40}[0-9]{0,4}"
ALARMS = {word: re.compile(word + AFTER_WORD) for word in map(str.encode, WORDS)}


class Stretch(NamedTuple):
    offset: int
    line: int  # the number of its first one
    text: bytes


class Thinner:
    def __init__(self) -> None:
        self._start = b""
        self._end = bytearray()
        self._offset, self._line = 0, 1  # of the end's first byte
        self._seen: set[bytes] = set()
        self._between: dict[bytes, list[Stretch]] = {word: [] for word in ALARMS}

    def add(self, chunk: bytes, search: bool = True) -> None:
        self._end += chunk
        if not self._start and len(self._end) > START + END:
            self._start = bytes(self._end[: _line_end(self._end, START)])
        while self._start and len(self._end) > END + BLOCK:
            if search:
                self._search(bytes(self._end[: BLOCK + 3 * AROUND]))
            size = _line_end(self._end, BLOCK - AROUND)
            self._offset, self._line = self._offset + size, self._line + self._end.count(b"\n", 0, size)
            del self._end[:size]

    def kept(self) -> Iterator[Stretch]:
        """In their order, and without overlap."""
        between = sorted(stretch for stretches in self._between.values() for stretch in stretches)
        done = 0
        for offset, line, text in [(0, 1, self._start), *between, (self._offset, self._line, bytes(self._end))]:
            repeated = max(done - offset, 0)
            if repeated < len(text):
                yield Stretch(offset + repeated, line + text.count(b"\n", 0, repeated), text[repeated:])
                done = offset + len(text)

    def _search(self, block: bytes) -> None:
        lower = block[: BLOCK + AROUND].lower()
        if len(self._seen) > REMEMBERED:
            self._seen.clear()
        # Without their numbers most lines are the same, which leaves little to search for the words.
        wording = b"\n".join(set(lower.translate(None, b"0123456789").split(b"\n")))
        for word, alarm in ALARMS.items():
            if word in wording:
                new = [found for found in dict.fromkeys(alarm.findall(lower)) if found not in self._seen]
                self._seen.update(new)
                for found in new[-NEW_IN_BLOCK:]:
                    self._keep(self._between[word], block, lower.find(found))

    def _keep(self, stretches: list[Stretch], block: bytes, place: int) -> None:
        start, end = _line_end(block, max(place - AROUND, 0)), _line_end(block, place + 2 * AROUND)
        stretches.append(Stretch(self._offset + start, self._line + block.count(b"\n", 0, start), block[start:end]))
        if len(stretches) > STRETCHES:
            del stretches[STRETCHES // 2]


def _line_end(text: bytes | bytearray, before: int) -> int:
    """The last one before this place. A line that is too long for that is cut at the place."""
    return text.rfind(b"\n", max(before - AROUND, 0), before) + 1 or before

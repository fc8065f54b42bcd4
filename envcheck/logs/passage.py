"""The text of a log, ready to be searched and quoted."""

from __future__ import annotations

import re
from bisect import bisect_right
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Iterable

from ..facts import Quote

# Pasting adds and drops these freely. Without them, a message reads the same wrapped in mid-word or on one line.
FILLER = b" \n'\"`*\\"
LOWER_CASE = bytes(range(256)).lower()
BLOCK = 32  # characters. One offset is kept for each block, where one for each word would double the memory
WHOLE_ROW = 320  # a row up to this length is quoted whole, so that every finding quotes it alike
QUOTE_LENGTH = 240
QUOTE_LEAD = 90  # of which before the match
WORD_BREAK = re.compile("[ ，。；]")


def squeeze(text: str) -> bytes:
    return text.encode().translate(LOWER_CASE, FILLER)


@dataclass(frozen=True)
class Placed(Quote):
    """While a log is read, a quote knows its place in the text. That orders the events of one line."""

    place: int = field(default=0, compare=False)


class Passage:
    """`text` is searched and `shown` is quoted, at the same offsets. `numbers` has the line number of each row."""

    def __init__(self, numbers: list[int], shown: str, text: str) -> None:
        self.numbers, self.shown, self.text = numbers, shown, text
        self._row_ends = list(accumulate(len(row) + 1 for row in shown.split("\n")))
        self.squeezed = squeeze(text)

    def without(self, spans: Iterable[tuple[int, int]]) -> Passage:
        """A copy in which these spans are blank to every search. Each character keeps its place."""
        pieces, done = [], 0
        for start, end in sorted(spans):
            start, end = max(start, done), max(end, done)
            pieces += [self.text[done:start], "\n".join(" " * len(row) for row in self.text[start:end].split("\n"))]
            done = end
        return Passage(self.numbers, self.shown, "".join(pieces) + self.text[done:])

    def span(self, start: int, end: int) -> tuple[int, int]:
        """Where a non-empty slice of `squeezed` stands in `text`."""
        return self._place(start), self._place(end - 1) + 1

    def row(self, start: int, end: int, reach: int) -> tuple[int, int]:
        """The span widened to whole rows, but by no more than `reach` each way."""
        low, high = max(start - reach, 0), min(end + reach, len(self.shown))
        row_end = self.shown.find("\n", end, high)
        return self.shown.rfind("\n", low, start) + 1 or low, high if row_end < 0 else row_end

    def quote(self, start: int, end: int) -> Quote:
        """Cut only between words: half of a path or a token would slip past redaction."""
        left, right = self.row(start, end, WHOLE_ROW + 1)
        head = tail = ""
        too_long = right - left > WHOLE_ROW
        if too_long and start - left > QUOTE_LEAD:
            left, head = self._next_break(max(left, min(start - QUOTE_LEAD, right - QUOTE_LENGTH)), right), "... "
        if too_long and right - left > QUOTE_LENGTH:
            breaks = [found.start() for found in WORD_BREAK.finditer(self.shown, left, left + QUOTE_LENGTH)]
            right, tail = max(breaks, default=left), " ..."
        words = self.shown[left:right].replace("\n", " ").strip()
        match = self.shown[start : min(end, right)].replace("\n", " ").strip()
        line = self.numbers[bisect_right(self._row_ends, start)]
        return Placed(line, (head + words + tail).strip(), match, place=start)

    def _next_break(self, start: int, end: int) -> int:
        found = WORD_BREAK.search(self.shown, start, end)
        return found.end() if found else end

    def _place(self, offset: int) -> int:
        block = bisect_right(self._block_starts, offset) - 1
        sizes = (len(squeeze(character)) for character in self.text[block * BLOCK : (block + 1) * BLOCK])
        return block * BLOCK + bisect_right(list(accumulate(sizes)), offset - self._block_starts[block])

    @cached_property
    def _block_starts(self) -> list[int]:
        """Where each block of `text` starts in `squeezed`."""
        blocks = (self.text[start : start + BLOCK] for start in range(0, len(self.text), BLOCK))
        return list(accumulate(map(len, map(squeeze, blocks)), initial=0))

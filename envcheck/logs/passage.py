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
AS_BLANKS = bytes.maketrans(FILLER, b" " * len(FILLER))
LOWER_CASE = bytes(range(256)).lower()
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
        word = bisect_right(self._word_ends, offset)
        # Each word is followed by exactly one filler character: several in a row part empty words.
        if self.text.isascii():
            return offset + word
        start = self._word_ends[word - 1] if word else 0
        within = len(self.squeezed[start : offset + 1].decode("utf-8", "replace")) - 1
        return self._characters_before[word] + word + within

    @cached_property
    def _words(self) -> list[bytes]:
        return self.text.encode().translate(AS_BLANKS).split(b" ")

    @cached_property
    def _word_ends(self) -> list[int]:
        return list(accumulate(map(len, self._words)))

    @cached_property
    def _characters_before(self) -> list[int]:
        return list(accumulate(map(len, map(bytes.decode, self._words)), initial=0))

"""A job's two output streams as one text, thinned as a long log is."""

from __future__ import annotations

import re
import threading
import time

from ...logs.thin import Thinner
from ...tables import load

# A flood is searched only in part, so that it is not slowed.
SEARCHED_AT_FIRST = 16_000_000  # bytes
SEARCHED_PER_SECOND = 4_000_000
LONGEST_LINE = 1 << 16


def says_fell_back(output: bytes) -> bool:
    """This only decides whether a job that ended well gets a check. The log rules say what the words mean."""
    lower = output.lower()
    return any(re.search(phrase.encode(), lower) for phrase in load("messages/statements")["fell_back"])


class Recording:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._unfinished: dict[int, bytes] = {}
        self._thinner = Thinner()
        self._began, self._searched = time.monotonic(), 0

    def add(self, stream: int, chunk: bytes) -> None:
        """A stream's unfinished line waits, so that the other stream never lands in the middle of it."""
        with self._lock:
            held = self._unfinished.get(stream, b"")
            cut = chunk.rfind(b"\n") + 1 or (len(chunk) if len(held) + len(chunk) > LONGEST_LINE else 0)
            if cut:
                search = self._searched < SEARCHED_AT_FIRST + SEARCHED_PER_SECOND * (time.monotonic() - self._began)
                self._searched += search * cut
                self._thinner.add(held + chunk[:cut], search)
            self._unfinished[stream] = chunk[cut:] if cut else held + chunk

    def text(self) -> bytes:
        with self._lock:
            kept = [stretch.text for stretch in self._thinner.kept()]
            return b"".join([*kept, *(line + b"\n" for line in self._unfinished.values() if line)])

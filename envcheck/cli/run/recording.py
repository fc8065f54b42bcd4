"""A job's two output streams as one text, thinned as a long log is."""

from __future__ import annotations

import contextlib
import os
import re
import stat
import threading
import time

from ...knowledge import load
from ...logs.thin import BLOCK, END, Thinner

# A flood is searched only in part, so that it is not slowed.
SEARCHED_AT_FIRST = 16_000_000  # bytes
SEARCHED_PER_SECOND = 4_000_000
SEARCHED_ERRORS = 40  # lines with `Error` that are searched even in a flood
LONGEST_LINE = 1 << 16
FILE_CHUNK = 1 << 20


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
        self._errors = self._after_error = 0  # the thinner searches a line only once that many bytes have followed it

    def add(self, stream: int, chunk: bytes) -> None:
        """A stream's unfinished line waits, so that the other stream never lands in the middle of it."""
        with self._lock:
            held = self._unfinished.get(stream, b"")
            cut = chunk.rfind(b"\n") + 1 or (len(chunk) if len(held) + len(chunk) > LONGEST_LINE else 0)
            if cut:
                self._keep(held + chunk[:cut])
            self._unfinished[stream] = chunk[cut:] if cut else held + chunk

    def _keep(self, lines: bytes) -> None:
        if self._errors < SEARCHED_ERRORS and b"E" in lines and b"Error" in lines:  # one letter is found much faster
            self._errors, self._after_error = self._errors + 1, len(lines) + END + 2 * BLOCK
        allowed = SEARCHED_AT_FIRST + SEARCHED_PER_SECOND * (time.monotonic() - self._began)
        search = self._after_error > 0 or self._searched < allowed
        self._searched, self._after_error = self._searched + search * len(lines), self._after_error - len(lines)
        self._thinner.add(lines, search)

    def text(self) -> bytes:
        with self._lock:
            kept = [stretch.text for stretch in self._thinner.kept()]
            return b"".join([*kept, *(line + b"\n" for line in self._unfinished.values() if line)])


class RedirectedFile:
    """A stream that is no pipe and no terminal stays the job's own, so that it can seek, sync, and see a full disk."""

    def __init__(self, stream: int) -> None:
        self._stream = stream
        self._start = os.lseek(stream, 0, os.SEEK_CUR)
        self._size = os.fstat(stream).st_size

    def text(self) -> bytes:
        """What the job wrote, on Linux. Of a large file, only the start and the end are read."""
        recording, now = Recording(), os.fstat(self._stream)
        # A file that is opened to append reads as being at its start.
        start = self._start or self._size
        places = range(start, now.st_size if stat.S_ISREG(now.st_mode) else 0, FILE_CHUNK)
        half = SEARCHED_AT_FIRST // FILE_CHUNK // 2
        with contextlib.suppress(OSError), open(f"/proc/self/fd/{self._stream}", "rb") as file:
            for place in sorted({*places[:half], *places[-half:]}):
                file.seek(place)
                recording.add(self._stream, file.read(FILE_CHUNK))
        return recording.text()

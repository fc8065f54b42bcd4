"""What is kept of a job's output, in bounded memory: its start, its end, and the alarming stretches between."""

from __future__ import annotations

import re
import threading
import time
from collections import deque

START = 1 << 18  # bytes
END = 1 << 20
AROUND = 1500  # bytes on each side of an alarm
STRETCHES = 40  # kept for each alarm: the first half, and the last
# Each with its rarest letter, since looking for one letter is many times faster than for a word.
ALARMS = {b"Error": b"E", b"CUD": b"U", b"CPU": b"U", b"GPU": b"U", b"NCCL": b"L"}
# A flood is searched only in part, so that it is not slowed.
SEARCHED_AT_FIRST = 16_000_000  # bytes
SEARCHED_PER_SECOND = 4_000_000
LONGEST_LINE = 1 << 16
# These only decide whether a job that ended well gets a check. The reader of logs says what they mean.
FELL_BACK = (
    rb"f[ae]ll(?:s|ing)?[ -]?back[^\n]{0,40}\bcpu",
    rb"cpu (?:device )?(?:will be used|instead)",
    rb"switch(?:ed|ing)? to cpu",
    rb"gpu will not be used",
    rb"skipping registering gpu",
    rb"failed to create \w{1,20}executionprovider",
    rb"executionprovider' is not in available",
    rb"userwarning: cuda initialization",
    rb"cuda (?:is )?(?:not |un)available",
    "(?:退回|回退|降级|改用|切换|改为)(?:到|至|为|使用)? ?cpu".encode(),
)


def says_fell_back(output: bytes) -> bool:
    lower = output.lower()
    return any(re.search(phrase, lower) for phrase in FELL_BACK)


class Recording:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._unfinished: dict[int, bytes] = {}
        self._start = bytearray()
        self._end: deque[bytes] = deque()
        self._end_size = self._dropped = 0
        self._stretches: dict[bytes, list[tuple[int, bytes]]] = {alarm: [] for alarm in ALARMS}
        self._began, self._searched = time.monotonic(), 0

    def add(self, stream: int, chunk: bytes) -> None:
        """A stream's unfinished line waits, so that the other stream never lands in the middle of it."""
        with self._lock:
            held = self._unfinished.get(stream, b"")
            cut = chunk.rfind(b"\n") + 1 or (len(chunk) if len(held) + len(chunk) > LONGEST_LINE else 0)
            if cut:
                self._keep(held)
                self._keep(chunk[:cut])
            self._unfinished[stream] = chunk[cut:] if cut else held + chunk

    def text(self) -> bytes:
        with self._lock:
            between = dict(sorted(stretch for stretches in self._stretches.values() for stretch in stretches))
            gap = [b"", *between.values(), b""] if self._dropped else []
            unfinished = (line + b"\n" for line in self._unfinished.values() if line)
            return b"".join([self._start, b"\n".join(gap), *self._end, *unfinished])

    def _keep(self, lines: bytes) -> None:
        if len(self._start) < START:
            self._start += lines
        elif lines:
            self._end.append(lines)
            self._end_size += len(lines)
            while self._end_size - len(self._end[0]) >= END:
                oldest = self._end.popleft()
                self._search(oldest)
                self._end_size -= len(oldest)
                self._dropped += len(oldest)

    def _search(self, lines: bytes) -> None:
        alarms = [alarm for alarm, letter in ALARMS.items() if letter in lines]
        if not alarms or self._searched > SEARCHED_AT_FIRST + SEARCHED_PER_SECOND * (time.monotonic() - self._began):
            return
        self._searched += len(lines)
        for alarm in alarms:
            place = lines.find(alarm)
            if place >= 0:
                start = lines.rfind(b"\n", max(place - 2 * AROUND, 0), max(place - AROUND, 0)) + 1
                start = start or max(place - AROUND, 0)
                stretches = self._stretches[alarm]
                stretches.append((self._dropped + start, lines[start : place + AROUND]))
                if len(stretches) > STRETCHES:
                    del stretches[STRETCHES // 2]

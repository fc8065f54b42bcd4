"""Pass one of a job's output streams on, byte for byte, and show it to a listener on the way."""

from __future__ import annotations

import contextlib
import io
import os
import select
import sys
import threading
import time
from typing import Callable

from .standby import Standby

if sys.platform != "win32":
    import fcntl
    import termios

CHUNK = 1 << 20  # the largest pipe that Linux gives without root
# A job that writes a line at a time would otherwise wake us for each, and lose a core to it.
GATHER_SECONDS = 0.001
SMALLEST_PIPE = 8192
SET_PIPE_SIZE = 1031  # Linux's F_SETPIPE_SZ, which Python names from 3.10 on
LAST_WORDS_SECONDS = 2  # on Windows, where a read cannot be given up


class Relay:
    """The job writes to `inlet`, which is a terminal if the destination is one."""

    def __init__(self, destination: int, listen: Callable[[int, bytes], None]) -> None:
        self._destination, self._listen = destination, listen
        self._is_terminal = os.isatty(destination)
        self._outlet, self.inlet = _terminal_like(destination) if self._is_terminal else os.pipe()
        self._capacity = 0 if self._is_terminal else _enlarge(self.inlet)
        self._job_ended, self._end_job = os.pipe()
        self._thread = threading.Thread(target=self._relay, daemon=True)
        self._open = True
        self.error: OSError | None = None  # of the destination
        self.resize()
        self.standby = Standby(self._outlet, destination)

    def start(self) -> None:
        self._thread.start()

    def close_inlet(self) -> None:
        os.close(self.inlet)

    def finish(self) -> None:
        """What a process that the job left behind writes from now on is the standby's to pass on."""
        os.write(self._end_job, b"!")
        self._thread.join(LAST_WORDS_SECONDS if sys.platform == "win32" else None)
        self.standby.take_over()

    def resize(self) -> None:
        if self._is_terminal and self._open:
            with contextlib.suppress(OSError):
                size = fcntl.ioctl(self._destination, termios.TIOCGWINSZ, bytes(8))
                fcntl.ioctl(self._outlet, termios.TIOCSWINSZ, size)

    def _relay(self) -> None:
        left = 4 * CHUNK  # after the job's end: more than a pipe holds, so that a daemon's flood is not waited for
        # One buffer for all reads: a new one of this size costs more in page faults than the copy does.
        outlet, buffer = io.FileIO(self._outlet, closefd=False), memoryview(bytearray(CHUNK))
        while left > 0:
            waited_for = [self._outlet, self._job_ended]
            ready = waited_for[:1] if sys.platform == "win32" else select.select(waited_for, [], [])[0]
            if self._outlet not in ready:
                return
            try:
                chunk = bytes(buffer[: outlet.readinto(buffer) or 0])
            except OSError:  # how a terminal says that its last writer has gone
                chunk = b""
            if not (chunk and self._pass_on(chunk)):
                self._close()
                return
            left -= len(chunk) if self._job_ended in ready else 0
            with contextlib.suppress(Exception):  # the job matters more than its diagnosis
                self._listen(self._destination, chunk)
            if len(chunk) < self._capacity // 2:
                time.sleep(GATHER_SECONDS)

    def _pass_on(self, chunk: bytes) -> bool:
        rest = memoryview(chunk)
        while rest:
            try:
                rest = rest[os.write(self._destination, rest) :]
            except BlockingIOError:
                select.select([], [self._destination], [])
            except OSError as error:
                self.error = error
                return False
        return True

    def _close(self) -> None:
        """With no reader left, the job's next write fails, as it would have at the destination."""
        self._open = False
        self.standby.stop_relaying()
        os.close(self._outlet)


def _enlarge(pipe: int) -> int:
    """The bytes that it holds at least."""
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            return fcntl.fcntl(pipe, SET_PIPE_SIZE, CHUNK)
    return SMALLEST_PIPE


def _terminal_like(terminal: int) -> tuple[int, int]:
    outlet, inlet = os.openpty()
    settings = termios.tcgetattr(terminal)
    settings[1] &= ~termios.OPOST  # the real terminal adds its own carriage returns
    termios.tcsetattr(inlet, termios.TCSANOW, settings)
    return outlet, inlet

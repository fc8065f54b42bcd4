"""Start child processes that can always be ended, with all that they started."""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from typing import Mapping, Sequence

GRACE_SECONDS = 2.0


class Children:
    """The children of one check. Leaving the `with` block, by Ctrl-C too, ends those that still run."""

    def __init__(self) -> None:
        self._running: set[subprocess.Popen[bytes]] = set()
        self._lock = threading.Lock()
        self._closed = False
        self._folders: list[str] = []

    def __enter__(self) -> Children:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._closed = True
            running = list(self._running)
        for process in running:
            _kill(process)
        deadline = time.monotonic() + GRACE_SECONDS
        for process in running:
            if not _ended(process, deadline - time.monotonic()):
                print(f"envcheck: process {process.pid} is stuck in the driver and was left", file=sys.stderr)
        for folder in self._folders:
            shutil.rmtree(folder, ignore_errors=True)

    def folder(self) -> str:
        """A new temporary folder. It is removed here, since Ctrl-C abandons the thread that asked for it."""
        with self._lock:
            if self._closed:
                raise InterruptedError("the check was interrupted")
            import tempfile  # a static check needs none

            self._folders.append(tempfile.mkdtemp(prefix="envcheck-"))
            return self._folders[-1]

    def start(self, command: Sequence[str], environment: Mapping[str, str]) -> subprocess.Popen[bytes]:
        with self._lock:
            if self._closed:
                raise InterruptedError("the check was interrupted")
            pipe = subprocess.PIPE
            process = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0, env=environment, start_new_session=True
            )
            self._running.add(process)
        return process

    def end(self, process: subprocess.Popen[bytes], patience: float = GRACE_SECONDS) -> bool:
        """Kill the process and its group. False if it is stuck in the kernel and has to be abandoned."""
        _kill(process)
        ended = _ended(process, max(patience, GRACE_SECONDS))
        with self._lock:
            self._running.discard(process)
        return ended

    def output(self, command: Sequence[str], environment: Mapping[str, str], timeout: float) -> tuple[int | None, str]:
        """Run a tool. Its exit status is None if it could not start or ran out of time."""
        try:
            process = self.start(command, environment)
        except OSError as error:
            return None, str(error)
        try:
            printed = b"".join(process.communicate(timeout=timeout))
            return process.returncode, printed.decode(errors="replace")
        except subprocess.TimeoutExpired:
            return None, f"no answer in {timeout:g} s"
        finally:
            self.end(process)


def _kill(process: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(OSError):
        if sys.platform != "win32":
            os.killpg(process.pid, signal.SIGKILL)
        elif process.poll() is None:
            # A virtual environment's python.exe is a launcher, so the whole tree has to go.
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True, check=False)
    with contextlib.suppress(OSError):
        process.kill()


def _ended(process: subprocess.Popen[bytes], seconds: float) -> bool:
    try:
        process.wait(max(seconds, 0))
    except subprocess.TimeoutExpired:
        return False
    return True

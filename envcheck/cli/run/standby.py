"""A small shell process beside the job, in its process group."""

from __future__ import annotations

import os
import subprocess
import threading

# It waits until envcheck lets go of its standard input, or dies, and then relays in envcheck's place.
SCRIPT = "ulimit -c 0; read _; exec cat <&2 2>&-"


class Standby:
    """It takes over a stream when envcheck ends. If a signal kills it, that signal went to the whole group."""

    def __init__(self, source: int = subprocess.DEVNULL, destination: int = subprocess.DEVNULL) -> None:
        self._source, self._destination = source, destination
        self._lock = threading.RLock()
        self._process = self._start()

    def died_of(self, number: int, seconds: float) -> bool:
        """If it has died, another is started."""
        with self._lock:
            if self._process is None:
                return False
            try:
                status = self._process.wait(seconds)
            except subprocess.TimeoutExpired:
                return False
            self._process = self._start()
            return status == -number

    def take_over(self) -> None:
        with self._lock:
            if self._process and self._process.stdin:
                self._process.stdin.close()

    def stop_relaying(self) -> None:
        """It stays, to tell where signals went."""
        with self._lock:
            if self._process:
                self._process.kill()
                self._process.communicate()
            self._source = self._destination = subprocess.DEVNULL
            self._process = self._start()

    def _start(self) -> subprocess.Popen[bytes] | None:
        try:
            return subprocess.Popen(
                ["/bin/sh", "-c", SCRIPT],
                stdin=subprocess.PIPE,
                stdout=self._destination,
                stderr=self._source,
                env={"PATH": os.environ.get("PATH", "") + os.pathsep + os.defpath},
            )
        except OSError:  # Windows, or an image without a shell
            return None

"""Start the job, hand it the signals that were meant for it, and wait for its end."""

from __future__ import annotations

import contextlib
import errno
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from typing import Any, NamedTuple, Sequence

from .pythons import SETTING, Seen, original_variables, read_start, running_python
from .recording import Recording, RedirectedFile
from .relay import Relay
from .standby import Standby

STOPPING = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT") if hasattr(signal, name)]
OTHERS = [getattr(signal, name) for name in ("SIGUSR1", "SIGUSR2", "SIGALRM", "SIGBREAK") if hasattr(signal, name)]
GROUP_SIGNAL_SECONDS = 0.2  # within which a signal to the whole process group has ended a standby
CLEAN_UP_SECONDS = 60  # a job that ends this soon after it was told to stop did not fail


class Outcome(NamedTuple):
    status: int  # the negative number of the signal, if one killed it
    stopped: bool  # by the user, a scheduler or the reader of its output
    output: bytes
    python: Seen | None
    write_error: OSError | None


def run(command: Sequence[str]) -> Outcome:
    """Raises OSError only if the command could not be started. The job shares our process group and our input."""
    recording = Recording()
    relays, files = _streams(recording)
    distinct = list(dict.fromkeys(relays.values()))
    with _Signals(distinct) as signals:
        try:
            job = _start(command, {stream: relay.inlet for stream, relay in relays.items()})
        finally:
            for relay in distinct:
                relay.close_inlet()
        signals.hand_to(job)
        python = _wait(job)
    for relay in distinct:
        relay.finish()
    error = next((relay.error for relay in distinct if relay.error), None)
    stopped = bool(error) or time.monotonic() - signals.told_to_stop < CLEAN_UP_SECONDS
    status = job.returncode
    if error and not status:  # it would have met the error itself
        status = -signal.SIGPIPE if isinstance(error, BrokenPipeError) and sys.platform != "win32" else 1
    stdout, stderr = (files[stream].text() if stream in files else b"" for stream in (1, 2))
    return Outcome(status, stopped, stdout + recording.text() + stderr, python, error)


def _start(command: Sequence[str], inlets: dict[int, int]) -> subprocess.Popen[bytes]:
    """As a shell does: NAME=VALUE may stand first, and a script needs no #! line."""
    variables, words = original_variables(), list(command)
    while len(words) > 1 and (setting := SETTING.fullmatch(words[0])):
        variables[setting[1]], words = setting[2], words[1:]
    program = shutil.which(words[0], path=variables.get("PATH")) or words[0]
    options: dict[str, Any] = {"stdout": inlets.get(1), "stderr": inlets.get(2), "env": variables, "close_fds": False}
    if sys.platform == "win32":
        return subprocess.Popen([program, *words[1:]], **options)  # `which` also finds a .bat or .cmd file
    # While SIGCHLD is ignored, the kernel throws a child's status away. The job inherits what we did.
    if signal.signal(signal.SIGCHLD, signal.SIG_DFL) == signal.SIG_IGN:
        options["preexec_fn"] = lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        return subprocess.Popen(words, **options)
    except OSError as error:
        if error.errno != errno.ENOEXEC or b"\0" in read_start(program, 80):
            raise
        return subprocess.Popen(["/bin/sh", program, *words[1:]], **options)


def end_like(status: int) -> int:
    """Die of the job's signal, since a shell's loop stops for that and not for a status of 130."""
    if status < 0:
        with contextlib.suppress(OSError, ValueError, ImportError):
            import resource

            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # our core would replace the job's
            if -status != signal.SIGKILL:
                signal.signal(-status, signal.SIG_DFL)
            os.kill(os.getpid(), -status)
        return 128 - status  # a container's first process cannot signal itself
    return status - (1 << 32) if status >= 1 << 31 else status  # Windows' crash codes do not fit a C int


def _streams(recording: Recording) -> tuple[dict[int, Relay], dict[int, RedirectedFile]]:
    """By descriptor. A stream that is in neither stays the job's own, unread."""
    relays: dict[int, Relay] = {}
    files: dict[int, RedirectedFile] = {}
    for stream, opened in ((1, sys.__stdout__), (2, sys.__stderr__)):
        with contextlib.suppress(Exception):
            if not opened or (sys.platform == "win32" and os.isatty(stream)):
                continue
            if stream == 2 and sys.__stdout__ and os.fstat(1).st_ino and os.path.sameopenfile(1, 2):
                relays.update({2: relays[1]} if 1 in relays else {})  # as one stream, they keep their order
            elif opened.seekable() and not os.isatty(stream):
                files[stream] = RedirectedFile(stream)
            else:
                relay = Relay(stream, recording.add)
                relay.start()
                relays[stream] = relay
    return relays, files


def _wait(job: subprocess.Popen[bytes]) -> Seen | None:
    """Meanwhile look for its Python: often at first, as an import fails early, and then once a second."""
    seen: list[Seen | None] = [None]
    began, ended = time.monotonic(), threading.Event()

    def watch() -> None:
        while not ended.wait(min(0.01 + (time.monotonic() - began) / 200, 1)):
            with contextlib.suppress(Exception):
                seen[0] = running_python(job.pid) or seen[0]

    with contextlib.suppress(RuntimeError):  # no thread is to be had
        threading.Thread(target=watch, daemon=True).start()
    job.wait()
    ended.set()
    return seen[0]


class _Signals(contextlib.ExitStack):
    """A signal reaches the job once: a second Ctrl-C would cut short the checkpoint that the first one began."""

    def __init__(self, relays: list[Relay]) -> None:
        super().__init__()
        self.told_to_stop = float("-inf")
        self._relays = relays
        self._standbys = [relay.standby for relay in relays] or [Standby()]
        self._job: subprocess.Popen[bytes] | None = None
        self._waiting: list[int] = []
        self._busy = False

    def __enter__(self) -> _Signals:
        with contextlib.suppress(ValueError):  # only the main thread may set a handler
            for number in (*STOPPING, *OTHERS):
                if signal.getsignal(number) != signal.SIG_IGN:  # what nohup ignores, the job ignores too
                    self.callback(signal.signal, number, signal.signal(number, self._receive))
            if hasattr(signal, "SIGWINCH"):
                self.callback(signal.signal, signal.SIGWINCH, signal.signal(signal.SIGWINCH, self._resize))
        return self

    def hand_to(self, job: subprocess.Popen[bytes]) -> None:
        self._job = job
        while self._waiting:  # these came before there was a job to have them
            self._send(self._waiting.pop(0))

    def _receive(self, number: int, frame: object) -> None:
        if number in STOPPING:
            self.told_to_stop = time.monotonic()
        self._waiting.append(number)
        if self._job and not self._busy:  # a handler can be interrupted by the next signal
            self._busy = True
            while self._waiting:
                waiting = self._waiting.pop(0)
                to_group = [standby.died_of(waiting, GROUP_SIGNAL_SECONDS) for standby in self._standbys]
                if not any(to_group) and sys.platform != "win32":  # a console tells all its processes
                    self._send(waiting)
            self._busy = False

    def _resize(self, number: int, frame: object) -> None:
        for relay in self._relays:
            relay.resize()
        self._send(number)  # it may have asked for the size before its own terminal had changed

    def _send(self, number: int) -> None:
        if self._job and self._job.returncode is None:
            with contextlib.suppress(OSError):
                os.kill(self._job.pid, number)

"""Run a worker under a deadline for each step. A crash or a hang becomes a step like any other."""

from __future__ import annotations

import contextlib
import json
import os
import queue
import sys
import threading
import time
from subprocess import Popen
from typing import IO, Any, Callable, Mapping, NamedTuple

from ...facts import Run, Step
from ...resources import PACKAGE
from .processes import Children

WORKERS = os.path.join(PACKAGE, "workers")
MARK = b"@envcheck "
LONGEST_MESSAGE = 1 << 22
KEPT_OUTPUT = 1500
POLL_SECONDS = 0.25
LAST_WORDS_SECONDS = 3


class Answer(NamedTuple):
    run: Run
    data: dict[str, dict[str, Any]]  # what each step that went well returned


class Runner:
    def __init__(
        self,
        children: Children,
        environment: Mapping[str, str],
        timeout: float,
        progress: Callable[[str], None] | None = None,
    ) -> None:
        self.children, self.environment, self.timeout, self.progress = children, environment, timeout, progress

    def run(
        self,
        script: str,
        kind: str,
        gpus: tuple[str, ...] = (),
        request: Mapping[str, Any] | None = None,
        variables: Mapping[str, str | None] | None = None,
        python: str = "",
    ) -> Answer:
        """Run workers/<script>.py, by default in envcheck's own Python. A variable set to None is removed."""
        # The checked Python is left as it is. Ours may cache: uv installs no bytecode, and pynvml is slow to compile.
        own: dict[str, str | None] = {"PYTHONDONTWRITEBYTECODE": "1"} if python else {"PYTHONPATH": None}
        wanted = {**self.environment, **own, "PYTHONSAFEPATH": None, **(variables or {})}
        environment = {name: value for name, value in wanted.items() if value is not None}
        path = os.path.join(WORKERS, f"{script}.py")
        # Our own workers need no site-packages, and are quicker and safer without its .pth files.
        command = [python] if python else [sys.executable, "-S"]
        command += [path] if os.path.isfile(path) else [WORKERS, script]
        try:
            process = self.children.start(command, environment)
        except OSError as error:
            return Answer(Run(kind, gpus, (Step("start", "error", detail=str(error)),)), {})

        label = f"GPU {','.join(gpus)} {kind}" if gpus else kind
        output = bytearray()
        messages: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        try:
            listener = _in_background(_keep_tail, process.stderr, output)
            reader = _in_background(_receive, process.stdout, messages)
            _in_background(_send, process.stdin, json.dumps(request or {}).encode() + b"\n")
        except RuntimeError as error:  # the system allows no more threads
            self.children.end(process)
            return Answer(Run(kind, gpus, (Step("start", "error", detail=str(error)),)), {})
        patience = 0.0
        try:
            steps, data = self._follow(process, label, reader, messages)
            # A healthy driver can take many seconds to tear a context down, and until then the card is still ours.
            patience = 0 if any(step.status == "hung" for step in steps) else self.timeout
        finally:
            ended = self.children.end(process, patience)
        failed = any(step.failed for step in steps)
        if failed:
            listener.join(POLL_SECONDS)
        printed = output.decode(errors="replace").strip() if failed else ""
        return Answer(Run(kind, gpus, tuple(steps), output=printed, abandoned_pid=None if ended else process.pid), data)

    def _follow(
        self, process: Popen[bytes], label: str, reader: threading.Thread, messages: queue.SimpleQueue[dict[str, Any]]
    ) -> tuple[list[Step], dict[str, dict[str, Any]]]:
        steps: list[Step] = []
        data: dict[str, dict[str, Any]] = {}
        current, deadline = "start", time.monotonic() + self.timeout
        while True:
            # The pipe alone cannot tell of a death: a grandchild may keep it open.
            was_dead = process.poll() is not None
            try:
                message = messages.get(timeout=POLL_SECONDS)
            except queue.Empty:
                if was_dead:
                    reader.join(LAST_WORDS_SECONDS)  # another thread may have kept it from reading them
                    if not messages.empty():
                        continue
                    return [*steps, Step(current, "crashed", process.returncode)], data
                if time.monotonic() > deadline:
                    return [*steps, Step(current, "hung", detail=f"no answer in {self.timeout:g} s")], data
                continue
            deadline = time.monotonic() + self.timeout
            if "done" in message:
                return steps, data
            if "begin" in message:
                current = message["begin"]
                if self.progress:
                    self.progress(f"{label}: {current}")
            elif "end" in message:
                steps.append(Step(current, message["status"], message.get("code"), _shorten(message.get("detail", ""))))
                if "data" in message:
                    data[current] = message["data"]


def _shorten(detail: str) -> str:
    """Paddle 1.x puts its message after pages of call stack, others put theirs first."""
    detail = detail.strip()
    return detail if len(detail) <= KEPT_OUTPUT else f"{detail[:400]}\n...\n{detail[400 - KEPT_OUTPUT :]}"


def _in_background(action: Callable[..., None], *arguments: Any) -> threading.Thread:
    thread = threading.Thread(target=action, args=arguments, daemon=True)
    thread.start()
    return thread


def _send(pipe: IO[bytes], request: bytes) -> None:
    with contextlib.suppress(OSError), pipe:
        while request:
            request = request[pipe.write(request) :]


def _receive(pipe: IO[bytes], messages: queue.SimpleQueue[dict[str, Any]]) -> None:
    pending = b""
    with pipe:
        for chunk in iter(lambda: pipe.read(1 << 16), b""):
            *lines, pending = (pending[-LONGEST_MESSAGE:] + chunk).split(b"\n")
            for line in lines:
                if line.startswith(MARK):
                    with contextlib.suppress(ValueError):
                        messages.put(json.loads(line[len(MARK) :]))


def _keep_tail(pipe: IO[bytes], tail: bytearray) -> None:
    with pipe:
        for chunk in iter(lambda: pipe.read(1 << 16), b""):
            tail[:] = (tail + chunk)[-KEPT_OUTPUT:]

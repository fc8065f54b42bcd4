"""Start ranks through a framework's own launcher, as a training job does, and pass on how far they all get.

The request has "framework", "package" (its folder), "ranks", "gpu" (false for the CPU back end), "timeout", and
"folder", an empty one. For several nodes, "job" has "nodes", "node_rank", "master", "port", and this node's "own"
address. This file also runs on Python 2.7.
"""

import json
import os
import socket
import subprocess
import sys
import time
from functools import partial

import channel
import run_rank

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List

# What shows that a release has today's launcher: Paddle from 2.3, torch from 1.9.
LAUNCHER_FILES = {"paddle": "distributed/launch/controllers", "torch": "distributed/run.py"}
POLL_SECONDS = 0.05
STOP_SECONDS = 10


def free_port():
    # type: () -> int
    probe = socket.socket()
    probe.bind(("127.0.0.1", 0))
    port = int(probe.getsockname()[1])
    probe.close()
    return port


def arguments(request):
    # type: (Dict[str, Any]) -> List[str]
    job = request["job"] or {"nodes": 1, "node_rank": 0, "master": "127.0.0.1", "port": free_port(), "own": "127.0.0.1"}
    if request["framework"] == "torch":
        words = ["torch.distributed.run", "--node_rank={node_rank}", "--master_addr={master}", "--master_port={port}"]
    else:
        words = ["paddle.distributed.launch", "--host={own}"]
        words += ["--rank={node_rank}", "--master={master}:{port}"] if request["job"] else []
    return [
        word.format(ranks=request["ranks"], **job) for word in words + ["--nnodes={nodes}", "--nproc_per_node={ranks}"]
    ]


class Job(object):
    def __init__(self, request):
        # type: (Dict[str, Any]) -> None
        self.request, self.folder = request, request["folder"]
        self.launcher = None  # type: Any

    def start(self):
        # type: () -> None
        if not os.path.exists(os.path.join(self.request["package"], LAUNCHER_FILES[self.request["framework"]])):
            raise channel.Outcome("skipped", "this release has no such launcher")
        # A launcher wants a script file, and inside envcheck.pyz the workers have none.
        script, workers = os.path.join(self.folder, "rank.py"), os.path.dirname(os.path.abspath(run_rank.__file__))
        with open(script, "w") as file:
            code = "import sys\nsys.path.insert(0, {!r})\nimport run_rank\nrun_rank.main({!r})\n"
            file.write(code.format(workers, self.request).encode("ascii", "backslashreplace").decode("ascii"))
        command = [sys.executable, "-m"] + arguments(self.request) + [script]
        self.launcher = subprocess.Popen(command, cwd=self.folder, preexec_fn=channel.leave_no_trace)

    def wait_for(self, step):
        # type: (str) -> None
        """Until every rank has passed this step. envcheck keeps the deadline."""
        while True:
            status = self.launcher.poll()
            endings = [message for message in self._messages() if message.get("end") == step]
            for ending in endings:
                if ending["status"] != "ok":
                    raise channel.Outcome(ending["status"], ending["detail"])
            if len(endings) == self.request["ranks"]:
                return
            if status is not None:
                raise channel.Outcome("crashed", "", status)
            time.sleep(POLL_SECONDS)

    def _messages(self):
        # type: () -> List[Dict[str, Any]]
        lines = []  # type: List[str]
        for name in os.listdir(self.folder):
            if name.endswith(run_rank.SUFFIX):
                with open(os.path.join(self.folder, name)) as file:
                    lines += file.read().split("\n")[:-1]  # the last may be half written
        return [json.loads(line[len(channel.MARK) :]) for line in lines if line]

    def stop(self):
        # type: () -> None
        """The launcher ends its ranks and waits for them, so that the cards are free for the next test."""
        if self.launcher.poll() is None:
            self.launcher.terminate()
        deadline = time.time() + min(STOP_SECONDS, self.request["timeout"] / 2.0)
        while self.launcher.poll() is None and time.time() < deadline:
            time.sleep(POLL_SECONDS)


def work(results, request):
    # type: (channel.Channel, Dict[str, Any]) -> None
    job = Job(request)
    if results.step("load", job.start):
        for name in run_rank.STEPS:
            if not results.step(name, partial(job.wait_for, name)):
                break
        job.stop()


if __name__ == "__main__":
    channel.serve(work)

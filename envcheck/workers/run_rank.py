"""One rank of the job that launch_ranks.py starts. It writes its steps to a file, as the launcher has its output.

This file also runs on Python 2.7.
"""

import os
import signal
import time

import channel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List

STEPS = ("launch", "import", "context", "rendezvous", "all-reduce")
SUFFIX = ".steps"
PERIOD = 1021  # a prime, so that a slice in the wrong place shows
REPEATS = (1, 256)  # 4 KiB and 1 MiB: NCCL has different protocols for small and large messages


class Paddle(object):
    def __init__(self, on_gpu):
        # type: (bool) -> None
        self.rank, self.size = int(os.environ["PADDLE_TRAINER_ID"]), int(os.environ["PADDLE_TRAINERS_NUM"])
        self.device = "gpu:" + os.environ.get("FLAGS_selected_gpus", "0") if on_gpu else "cpu"  # noqa: SIM112
        os.environ["PADDLE_DISTRI_BACKEND"] = "nccl" if on_gpu else "gloo"

    def load(self):
        # type: () -> None
        __import__("zlib")  # loaded after Paddle 2.6, it binds to Paddle's own copy, and crashes
        self.paddle = __import__("paddle.distributed")  # type: Any

    def open_context(self):
        # type: () -> None
        self.paddle.set_device(self.device)
        self.paddle.to_tensor([1.0]).numpy()

    def connect(self):
        # type: () -> None
        self.paddle.distributed.init_parallel_env()

    def sum(self, values):
        # type: (List[float]) -> Any
        tensor = self.paddle.to_tensor(values)
        self.paddle.distributed.all_reduce(tensor)
        return tensor.numpy().tolist()


class Torch(object):
    def __init__(self, on_gpu):
        # type: (bool) -> None
        self.rank, self.size, self.on_gpu = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"]), on_gpu
        self.device = "cuda:" + os.environ["LOCAL_RANK"] if on_gpu else "cpu"

    def load(self):
        # type: () -> None
        self.torch = __import__("torch.distributed")  # type: Any

    def open_context(self):
        # type: () -> None
        if self.on_gpu:
            self.torch.cuda.set_device(self.device)
        self.torch.tensor([1.0], device=self.device).tolist()

    def connect(self):
        # type: () -> None
        self.torch.distributed.init_process_group("nccl" if self.on_gpu else "gloo")

    def sum(self, values):
        # type: (List[float]) -> Any
        tensor = self.torch.tensor(values, device=self.device)
        self.torch.distributed.all_reduce(tensor)
        return tensor.tolist()


def share(rank):
    # type: (int) -> List[float]
    """Small whole numbers, so that the sum is exact in any order."""
    return [float(index * (rank + 1) % PERIOD + 1) for index in range(PERIOD)]


def all_reduce(framework):
    # type: (Any) -> None
    total = [sum(values) for values in zip(*map(share, range(framework.size)))]
    for repeats in REPEATS:
        if framework.sum(share(framework.rank) * repeats) != total * repeats:
            raise channel.Outcome("wrong", "the sum on rank {} is wrong".format(framework.rank))


def main(request):
    # type: (Dict[str, Any]) -> None
    # Launchers give each rank a session of its own, so ending our process group does not reach it.
    channel.leave_no_trace()
    signal.alarm(int(request["timeout"] * (len(STEPS) + 1)) + 1)  # in case the launcher had already gone
    framework = {"paddle": Paddle, "torch": Torch}[request["framework"]](request["gpu"])  # type: Any
    path = os.path.join(request["folder"], str(os.getpid()) + SUFFIX)
    results = channel.Channel(os.open(path, os.O_WRONLY | os.O_CREAT))
    actions = [dict, framework.load, framework.open_context, framework.connect]  # type: List[Any]
    for name, action in zip(STEPS, actions + [lambda: all_reduce(framework)]):
        if not results.step(name, action):
            break
    while True:  # a rank that left would give the others errors of their own
        time.sleep(60)

"""Sum a buffer over all visible GPUs with the given NCCL, in this one process, and check the result on each."""

from __future__ import annotations

import ctypes
from array import array
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_void_p
from functools import partial

import channel
from channel import Outcome
from cuda_driver import Context, Driver, Handle
from steps import expect_same, run_steps

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from steps import Action

# Each call's result type, then its argument types.
REQUIRED: dict[str, list[Any]] = {
    "ncclGetErrorString": [c_char_p, c_int],
    "ncclCommInitAll": [c_int, POINTER(Handle), c_int, POINTER(c_int)],
    "ncclGroupStart": [c_int],
    "ncclGroupEnd": [c_int],
    "ncclAllReduce": [c_int, c_void_p, c_void_p, c_size_t, c_int, c_int, Handle, Handle],
}
OPTIONAL: dict[str, list[Any]] = {
    "ncclGetUniqueId": [c_int, c_void_p],  # only for ask_nccl.py
    "ncclGetVersion": [c_int, POINTER(c_int)],  # NCCL 2.3
    "ncclGetLastError": [c_char_p, Handle],  # NCCL 2.13
}
FLOAT32, SUM = 7, 0
PERIOD = 1021  # a prime, so that a slice in the wrong place shows
REPEATS = (1, 1024)  # 4 KiB and 4 MiB: NCCL has different protocols for small and large messages


def version_text(number: int) -> str:
    major, rest = divmod(number, 10000 if number >= 20900 else 1000)  # the scheme changed with 2.9
    return f"{major}.{rest // 100}.{rest % 100}"


class Nccl:
    def __init__(self) -> None:
        self.functions: dict[str, Any] = {}

    def load(self, path: str) -> None:
        try:
            library = ctypes.CDLL(path)
        except OSError as error:
            raise Outcome("error", str(error)) from None
        for name, (restype, *argtypes) in {**REQUIRED, **OPTIONAL}.items():
            function = getattr(library, name, None)
            if function is not None:
                function.restype, function.argtypes = restype, argtypes
                self.functions[name] = function
            elif name in REQUIRED:
                raise Outcome("error", f"{path} has no {name}")

    def call(self, name: str, *arguments: Any) -> None:
        code = self.functions[name](*arguments)
        if code:
            texts = [self.functions["ncclGetErrorString"](code)]
            if "ncclGetLastError" in self.functions:
                texts.append(self.functions["ncclGetLastError"](None))  # the cause, such as a full /dev/shm
            detail = "\n".join(text.decode(errors="replace") for text in texts if text)
            raise Outcome("error", f"{name}: {detail}", code)

    def version(self) -> dict[str, Any]:
        if "ncclGetVersion" not in self.functions:
            return {"version": ""}
        number = c_int()
        self.call("ncclGetVersion", byref(number))
        return {"version": version_text(number.value)}


class Ranks:
    def __init__(self, driver: Driver, nccl: Nccl) -> None:
        self.driver, self.nccl = driver, nccl
        self.contexts: list[Context] = []
        self.streams: list[int] = []
        self.communicators: list[int] = []

    def init(self) -> None:
        self.driver.load()
        self.driver.init()

    def open_contexts(self) -> None:
        self.contexts = [Context(self.driver, ordinal) for ordinal in range(self.driver.count())]
        self.streams = [context.get("cuStreamCreate", Handle, 0) for context in self.contexts]

    def connect(self) -> None:
        count = len(self.contexts)
        communicators = (Handle * count)()
        self.nccl.call("ncclCommInitAll", communicators, count, (c_int * count)(*range(count)))
        self.communicators = list(communicators)

    def all_reduce(self) -> None:
        # Small whole numbers, so the sum is exact in whatever order NCCL adds them.
        shares = [[index * (rank + 1) % PERIOD + 1 for index in range(PERIOD)] for rank in range(len(self.contexts))]
        total = array("f", map(sum, zip(*shares))).tobytes()
        for repeats in REPEATS:
            expected = total * repeats
            sent = [gpu.upload(array("f", share).tobytes() * repeats) for gpu, share in zip(self.contexts, shares)]
            received = [gpu.upload(bytes(len(expected))) for gpu in self.contexts]
            self._reduce(sent, received, PERIOD * repeats)
            for rank, (gpu, address) in enumerate(zip(self.contexts, received)):
                expect_same(gpu.download(address, len(expected)), expected, f"all-reduce on rank {rank}")

    def _reduce(self, sent: list[int], received: list[int], count: int) -> None:
        self.nccl.call("ncclGroupStart")  # outside a group, the first rank would wait for ever for the others
        for source, target, communicator, stream in zip(sent, received, self.communicators, self.streams):
            self.nccl.call("ncclAllReduce", source, target, count, FLOAT32, SUM, communicator, stream)
        self.nccl.call("ncclGroupEnd")
        for context in self.contexts:
            context.synchronize()


def work(results: channel.Channel, request: dict[str, Any]) -> None:
    nccl = Nccl()
    ranks = Ranks(Driver(), nccl)
    steps: dict[str, Action] = {
        "load": partial(nccl.load, request["library"]),
        "version": nccl.version,
        "init": ranks.init,
        "context": ranks.open_contexts,
        "communicator": ranks.connect,
        "all-reduce": ranks.all_reduce,
    }
    run_steps(results, steps)


if __name__ == "__main__":
    channel.serve(work)

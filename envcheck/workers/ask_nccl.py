"""Ask the job's NCCL for its version and for the address that it would listen on. That needs no GPU."""

from __future__ import annotations

import ctypes

import channel
from run_all_reduce import Nccl

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

UNIQUE_ID_BYTES = 128


def load_verbs() -> None:
    ctypes.CDLL("libibverbs.so.1")


def unique_id(nccl: Nccl) -> dict[str, Any]:
    buffer = ctypes.create_string_buffer(UNIQUE_ID_BYTES)
    nccl.call("ncclGetUniqueId", buffer)
    return {"bytes": buffer.raw.hex()}


def work(results: channel.Channel, request: dict[str, Any]) -> None:
    results.step("verbs", load_verbs)
    nccl = Nccl()
    if request["library"] and results.step("load", lambda: nccl.load(request["library"])):
        results.step("version", nccl.version)
        results.step("id", lambda: unique_id(nccl))


if __name__ == "__main__":
    channel.serve(work)

"""The statuses of NVIDIA's libraries, by number, name and message."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from . import load
from .versions import older

RENUMBERED_IN = "10.1"
PROFILER_STATUSES = range(5, 9)  # nothing returns these since the renumbering, so such a number is an old one


class Status(NamedTuple):
    library: str  # cuda (the runtime), driver, cublas, cudnn, nccl, nvml ...
    number: int
    name: str
    old_number: int | None = None
    message: str = ""
    means: str = "gpu-call-failed"  # the signature that it stands for


@lru_cache(maxsize=None)
def all_statuses() -> list[Status]:
    return [Status(group["library"], **row) for group in load("statuses")["groups"] for row in group["statuses"]]


def by_number(library: str, number: int, cuda: str = "") -> Status | None:
    """`cuda` is the runtime's version, if known: it tells the two numberings apart."""
    own = [status for status in all_statuses() if status.library == library]
    new = next((status for status in own if status.number == number), None)
    old = next((status for status in own if status.old_number == number), None)
    if library == "cuda" and cuda:
        return old if older(cuda, RENUMBERED_IN) else new
    return old if new is None or (old and number in PROFILER_STATUSES) else new

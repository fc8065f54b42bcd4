"""Everything that a log is searched for: the known messages and breaks, and each status by name and by message."""

from __future__ import annotations

from functools import lru_cache
from typing import Iterator

from ..knowledge import breaks, messages, statuses
from .patterns import Index, Pattern

# "out of memory" or "Unknown Error" could be anyone's words. They count only after those of the library.
INTRODUCTIONS = {
    "cuda": "{CUDA error|CUDA failure|CUDA runtime|cudaSuccess|cudaMalloc|cudaGet|cudaSet|cudaError|CUDA:|Status:}",
    "nccl": "{NCCL error|NCCL failure}",
    "nvml": "{initialize NVML|NVML error|NVMLError|NVML:}",
}
DISTINCTIVE = frozenset({
    "cudaErrorIllegalAddress", "cudaErrorIllegalInstruction", "cudaErrorInvalidConfiguration", "cudaErrorInvalidDevice",
    "cudaErrorLaunchFailure", "cudaErrorMisalignedAddress", "cudaErrorInvalidPtx",
})  # fmt: skip
LONG_MESSAGE = 28


@lru_cache(maxsize=None)
def index() -> Index:
    known = (Pattern(signature, text, printer) for signature, printer, text in messages.patterns())
    return Index([*known, *_status_patterns(), *_break_patterns()])


def _break_patterns() -> Iterator[Pattern]:
    first_with_symptom = {row.symptom: row.id for row in reversed(breaks.all_breaks())}
    return (Pattern("known-break", symptom, "", **{"break": name}) for symptom, name in first_with_symptom.items())


def _status_patterns() -> Iterator[Pattern]:
    for status in statuses.all_statuses():
        yield Pattern(status.means, status.name, status=status.name)
        if not status.message:
            continue
        alone = status.library == "cuda" and (len(status.message) >= LONG_MESSAGE or status.name in DISTINCTIVE)
        introduction = "" if alone else INTRODUCTIONS[status.library] + ".."
        yield Pattern(status.means, introduction + status.message, status=status.name)

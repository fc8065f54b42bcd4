"""Give a meaning to the statuses that a log shows by number alone."""

from __future__ import annotations

from typing import Iterator

from ..facts import Event, Log
from ..knowledge import statuses

NUMBERED = ("cuda", "cublas", "cudnn", "cufft", "curand", "cusolver", "cusparse", "nccl", "nvml")
LIBRARIES = {f"{library}-number": library for library in NUMBERED}


def resolve(log: Log, cuda: str) -> Iterator[Event]:
    """The log's events, each number replaced by its status. `cuda` is the runtime's version, if known."""
    named = {event.quote.line for event in log.events if "status" in event.values}
    for event in log.events:
        if event.signature not in LIBRARIES:
            yield event
        # A name or a message beside the number says more, as the numbers changed at CUDA 10.1.
        elif not named & {event.quote.line, event.quote.line + 1}:
            status = statuses.by_number(LIBRARIES[event.signature], int(event.values["number"]), cuda)
            if status:
                yield Event(status.means, event.quote, {"status": status.name}, event.source)

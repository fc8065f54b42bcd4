"""Several logs of one job as one set of facts. The rank that failed first is the cause; the others only follow it."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from typing import NamedTuple, Sequence

from ..errors import InputError
from ..facts import Event, Facts, Log
from .reader import MOST_STATEMENTS
from .stream import read_rows
from .to_facts import facts_of

# ISO, glog (`E0312 09:00:01.5`), torch (`[E312 09:00:01.5`) and vLLM (`03-12 09:00:01`), from the month on.
TIME = re.compile(
    r"(?:\b[IWEF]([01]?[0-9])|(?<![0-9])([01][0-9])[-/])([0-3][0-9])"
    r"[T ]([0-9]{2}):([0-9]{2}):([0-9]{2}(?:[.,][0-9]+)?)"
)
# A time further above a failure tells when the rank last had something to say, not when it failed.
TIME_WITHIN = 2  # lines before the failure, or after it
BANNERS = ("paddle-banner", "paddle-cudnn")


class Failure(NamedTuple):
    """What one log shows when it is judged alone."""

    code: str  # empty where it names no cause
    line: int
    follows: bool  # it was stopped, or lost the other ranks


class Rank(NamedTuple):
    log: Log
    failure: Failure | None


def combined(ranks: Sequence[Rank]) -> Facts:
    failed = _first_to_last([(rank.log, rank.failure) for rank in ranks if rank.failure])
    kept, later = failed[:1], []
    for log, failure in failed[1:]:
        # A file of another kind, such as the kernel's log, may show a fault of its own.
        known = any(failure.code == other.code or _kind(log) == _kind(first) for first, other in kept)
        if failure.code and not failure.follows and not known:
            kept.append((log, failure))
        else:
            later.append(log.name)
    first, *others = [log for log, _ in kept] or [max((rank.log for rank in ranks), key=lambda log: len(log.events))]
    stated = _statements([rank.log for rank in ranks if _kind(rank.log) != _kind(first)], first)
    first = replace(first, events=(*stated, *first.events), failed_later=tuple(later), files=len(ranks))
    return replace(facts_of(first), logs=(first, *others))


def _kind(log: Log) -> str:
    """The ranks of a job have one name but for its numbers."""
    return re.sub("[0-9]+", "0", log.name)


def _statements(logs: list[Log], failed: Log) -> list[Event]:
    """The versions and cards that only the other files name, as when nvidia-smi's output was saved beside the log."""
    own = {event.signature for event in failed.events} - {"says-package"}
    stated = {
        (event.signature, *event.values.values()): replace(event, quote=replace(event.quote, file=log.name))
        for log in logs
        for event in log.events
        if event.signature not in own and event.values and event.signature.startswith(("says-", *BANNERS))
    }
    return list(stated.values())[:MOST_STATEMENTS]


def _first_to_last(failed: list[tuple[Log, Failure]]) -> list[tuple[Log, Failure]]:
    """By the logs' own times where each has one. Otherwise, a file was last written when its rank ended."""
    leading = [(log, failure) for log, failure in failed if not failure.follows] or failed
    times = {log.name: _time_at(log.name, failure.line) for log, failure in leading} if len(leading) > 1 else {}
    times = times if all(times.values()) else {}
    return sorted(
        failed,
        key=lambda one: (one[1].follows, times.get(one[0].name, ()), not one[1].code, _last_written(one[0].name)),
    )


def _time_at(path: str, line: int) -> tuple[float, ...]:
    """The time on this line of the file, or on one next to it."""
    if not os.path.isfile(path):  # a pipe cannot be read again
        return ()
    try:
        with open(path, "rb") as file:
            near = [row for row in read_rows(file, path) if abs(row.line - line) <= TIME_WITHIN]
    except (OSError, InputError):
        return ()
    times = (TIME.search(row.text) for row in sorted(near, key=lambda row: abs(row.line - line)))
    found = next(filter(None, times), None)
    return tuple(float(part.replace(",", ".")) for part in found.groups() if part) if found else ()


def _last_written(path: str) -> float:
    try:
        return os.stat(path).st_mtime
    except OSError:
        return 0

"""Facts from a log, from the logs of one job, or from a command's output."""

from __future__ import annotations

import contextlib
import io
import os
from dataclasses import replace
from pathlib import Path
from typing import Iterable, Sequence

from .. import logs
from ..errors import InputError, NotText
from ..facts import Facts
from ..logs import reader
from ..logs.folder import logs_in, matching
from ..logs.ranks import Rank, combined
from ..logs.stream import CONTROLS
from ..rules.logs.ranks import failure_in
from . import Source
from .judging import Judging


def read_log(log: Source, name: str = "log") -> Facts:
    name = os.fspath(log) if isinstance(log, os.PathLike) else name
    try:
        if isinstance(log, os.PathLike):
            with open(log, "rb") as file:
                facts = reader.read_log(file, name)
        else:
            data = log.encode(errors="replace") if isinstance(log, str) else log
            facts = reader.read_log(
                io.BytesIO(data) if isinstance(data, bytes) else getattr(data, "buffer", data), name
            )
    except OSError as error:
        raise InputError(f"cannot read {name!r}: {error.strerror or error}") from None
    return _stamped(facts)


def expanded(names: Iterable[str]) -> list[str]:
    """Each path once, with patterns expanded."""
    return list(dict.fromkeys(path for name in names for path in matching(name)))


def log_files(names: Iterable[str]) -> list[str]:
    return [file for path in expanded(names) for file in (logs_in(path) if os.path.isdir(path) else [path])]


def read_job(sources: Sequence[Source]) -> Facts:
    """One log, or those of one job: each is judged alone, to find the rank that failed first."""
    each = [facts for number, source in enumerate(sources, 1) for facts in _read_each(source, number, len(sources))]
    if not each:
        raise InputError("name a log")
    if len(each) == 1:
        return each[0]
    return _stamped(combined([Rank(facts.logs[0], failure_in(facts, Judging()(facts).findings)) for facts in each]))


def _read_each(source: Source, number: int, count: int) -> list[Facts]:
    if not (isinstance(source, os.PathLike) and os.path.isdir(source)):
        return [read_log(source, f"log {number}" if count > 1 else "log")]
    found = []
    for path in logs_in(os.fspath(source)):
        with contextlib.suppress(NotText):  # VisualDL names its records like logs
            found.append(read_log(Path(path)))
    if not found:
        raise InputError(f"the folder {os.fspath(source)!r} holds no file that is named like a log. Name the files")
    return found


def _stamped(facts: Facts) -> Facts:
    stamp = Facts.new("log")
    return replace(facts, envcheck=stamp.envcheck, created=stamp.created)


def read_output(output: bytes, last_line: str) -> Facts:
    """A command's output is read even where it is no text, as a crash may print raw memory."""
    # The blank keeps it from being taken for the file format that it starts like.
    return read_log(b" " + output.translate(None, CONTROLS + b"\0") + last_line.encode(), "output")


def with_logs(facts: Facts, others: Iterable[Facts]) -> Facts:
    for other in others:
        facts = logs.join(facts, other)
    return facts

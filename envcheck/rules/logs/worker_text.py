"""Read a failed worker's text as a log."""

from __future__ import annotations

import io
from dataclasses import replace
from functools import lru_cache

from ...errors import InputError
from ...facts import Facts
from ...findings import ERROR, Draft
from ...logs.reader import read_log
from ..weigh import weigh
from . import engine
from .confidence import firmest
from .log_view import LogView


def finding_in(text: str, facts: Facts | None) -> Draft | None:
    read = _read(text)
    facts = replace(facts, logs=read.logs) if facts else read
    drafts = weigh(firmest([draft for log in facts.logs for draft in engine.findings(LogView(facts, log))]))
    return next((draft for draft in drafts if draft.severity == ERROR), None)


@lru_cache(maxsize=64)
def _read(text: str) -> Facts:
    try:
        return read_log(io.BytesIO(text.encode(errors="replace")), "output")
    except InputError:  # a crash may print raw memory
        return Facts("log")

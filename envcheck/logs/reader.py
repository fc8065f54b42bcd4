"""A log's text as events, and those as facts."""

from __future__ import annotations

from dataclasses import replace
from itertools import zip_longest
from typing import BinaryIO, Iterable, cast

from ..facts import Event, Facts, Log, Quote
from . import structured
from .clean import clean, plain, unwrapped
from .exceptions import last_exceptions
from .families import failing_lines
from .harmless import own_output
from .messages import known_messages
from .passage import Passage, Placed
from .statements import marked, statements
from .status_codes import resolve
from .stream import Row, read_rows
from .to_facts import facts_of

# A report holds these events, and has to fit a ticket.
MOST_MESSAGES = 48
MOST_STATEMENTS = 44


def read_log(stream: BinaryIO, name: str) -> Facts:
    """Raises InputError for a binary file, a damaged gzip file, or more than 1 GiB."""
    rows = read_rows(stream, name)
    passage = _passage(rows)
    spans = own_output(passage.text)
    own = [Event("own-output", passage.quote(start, start + 1)) for start, _ in spans]
    known, passage = known_messages(passage.without(spans))
    events = _some(known + failing_lines(passage), MOST_MESSAGES) + _some(statements(passage), MOST_STATEMENTS)
    log = Log(name, rows[-1].line if rows else 0, _in_order([*own, *last_exceptions(passage), *events]))
    facts = facts_of(log)
    runtimes = {framework.cuda for framework in facts.frameworks if framework.cuda}
    resolved = resolve(log, runtimes.pop() if len(runtimes) == 1 else "")
    log = replace(
        log, events=tuple(event if event.signature.startswith("says-") else marked(event) for event in resolved)
    )
    return replace(facts, logs=(log,))


def _passage(rows: list[Row]) -> Passage:
    lines = list(structured.unpacked(rows))
    text = "\n".join(text for _, text in lines).encode(errors="replace").decode()  # JSON may spell half a character
    numbers, text = unwrapped([line for line, _ in lines], text)
    shown = clean(text)
    return Passage(numbers, shown, plain(shown))


def _in_order(events: list[Event]) -> tuple[Event, ...]:
    ordered = sorted(events, key=lambda event: cast(Placed, event.quote).place)
    return tuple(
        replace(event, quote=Quote(event.quote.line, event.quote.text, event.quote.match)) for event in ordered
    )


def _some(groups: Iterable[list[Event]], most: int) -> list[Event]:
    """One event of each signature, then one of each group, then the groups' second ones, and so on."""
    ranked = [event for rank in zip_longest(*groups) for event in rank if event]
    first = {event.signature: event for event in reversed(ranked)}
    return sorted(ranked, key=lambda event: first[event.signature] is not event)[:most]

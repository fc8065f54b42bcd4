"""Cut a log's lines down to the stretches that were recognised. The rest of a line can hold anything."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Callable

from ...facts import Event, Log, Quote

# A message's sentence runs on around its recognised words, up to a flag, a setting, a bracket or a logger's prefix.
LEAD = re.compile(r"(?:(?<!\S)[A-Za-z][A-Za-z']*[:,]? )*\S*?\Z")
TAIL = re.compile(r"[\w./\\+-]*(?:[:;,.]? (?!-)[^\s=\"\[{]+(?!\S))*")
# A statement is only its own words, and the pins beside it.
PIN = r"[\w.-]{1,60}==[0-9][\w.+]{0,30}"
WORD_START, WORD_END = re.compile(rf"(?:{PIN} )*[\w./\\+-]*\Z"), re.compile(rf"[\w./\\+-]*(?: {PIN})*")
GAP = " ... "


def only_stretches(log: Log, hide_values: Callable[[str], str]) -> Log:
    """Values are hidden first, as a cut could part one from its label. The events of one line share their quote."""
    lines = {event.quote: hide_values(event.quote.text) for event in log.events}
    spans: dict[Quote, list[tuple[int, int]]] = {quote: [] for quote in lines}
    for event in log.events:
        line, match = lines[event.quote], event.quote.match
        spans[event.quote].append(_span(event, line, match if match in line else hide_values(match)))
    cut = {quote: Quote(quote.line, _joined(lines[quote], spans[quote]), file=quote.file) for quote in lines}
    return replace(log, events=tuple(replace(event, quote=cut[event.quote]) for event in log.events))


def _span(event: Event, text: str, match: str) -> tuple[int, int]:
    start = text.find(match)
    if start < 0 and event.signature.startswith("says-"):  # it stood in a value that is now hidden
        return 0, 0
    if not match or start < 0 or event.signature.startswith("like-"):  # a family rests on all the words of its line
        return 0, len(text)
    lead, tail = (WORD_START, WORD_END) if event.signature.startswith("says-") else (LEAD, TAIL)
    before, after = lead.search(text, 0, start), tail.match(text, start + len(match))
    assert before and after  # both match an empty string
    return before.start(), len(text) if event.signature == "exception" else after.end()


def _joined(text: str, spans: list[tuple[int, int]]) -> str:
    pieces, done = [], 0
    for start, end in sorted(spans):
        if end > done:
            left_out = text[done:start]
            pieces += [GAP if re.search(r"\w", left_out) else left_out, text[max(start, done) : end]]
            done = end
    return ("".join(pieces) + (GAP if re.search(r"\w", text[done:]) else text[done:])).strip()

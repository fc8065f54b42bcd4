"""Find the text that says nothing of a failure: harmless notices with their tracebacks, and envcheck's own output."""

from __future__ import annotations

import re

from .passage import Passage

BEFORE, AFTER = 260, 500  # how far a notice's own row reaches from the words that were matched
TRACEBACK_REACH = 6000
TRACEBACK = "Traceback (most recent call last)"
# Where line breaks were lost, these still show that another record starts.
RECORD = re.compile(
    r"Traceback \(most|\b[A-Z]\w{1,40}(?:Error|Exception|Warning):|\b[IWEF][0-9]{4} [0-9]{2}:|(?i:\berror\b)[:(]"
    r"|\b20[0-9]{2}-[0-9]{2}-[0-9]{2} [0-9]{2}:|\bNCCL (?:INFO|WARN)|\b(?:INFO|WARNING|ERROR)\b"
)
RAISED = re.compile(r"[a-z](?:Error|Exception):|(?i:\berror\b)[:(]")
LAST_LINE = re.compile(r"^[ ]?[\w.]{0,80}(?:Error|Exception)\b|(?<= )[\w.]{1,80}(?:Error|Exception): ", re.MULTILINE)

OWN_FINDING = re.compile(
    r"(?<![\w\[])(?:error|warning|note|错误|警告|提示)\[[a-z][a-z0-9]{1,20}(?:-[a-z0-9]{1,20}){1,6}\]"
)
OWN_VERDICT = re.compile(
    r"^(?:FAIL: \d+ (?:error|warning)|(?:未通过|通过|无法确定):"
    r"|(?:PASS|UNKNOWN): .*(?:GPU|log|error|environment|files)).*",
    re.MULTILINE,
)
OWN_REPORT = re.compile(r"<!-- envcheck report -->|## envcheck (?:report|报告)|\"schema_version\": ?\d+,\s*\"verdict\"")


def notice(passage: Passage, start: int, end: int, with_traceback: bool) -> tuple[int, int]:
    """A harmless message's whole text, from the span of its known words."""
    text = passage.text
    left, right = passage.row(start, end, AFTER)
    if start - left > BEFORE or RAISED.search(text, left, start):
        left = max([found.start() for found in RECORD.finditer(text, max(start - 120, left), start)], default=start)
        left = start if RAISED.search(text, left, start) else left
    traceback = _traceback(text, start, end, right) if with_traceback else None
    if traceback:
        left, end = min(left, traceback[0]), max(end, traceback[1])
        right = passage.row(start, end, AFTER)[1]
    following = RECORD.search(text, end, right)
    return left, following.start() if following else right if right - end < AFTER else end


def _traceback(text: str, start: int, end: int, row_end: int) -> tuple[int, int] | None:
    """The one that a notice stands in, or that starts right below it, up to its exception's name."""
    above = text.rfind(TRACEBACK, max(start - TRACEBACK_REACH, 0), start)
    own_row = max(start - 60, above)
    is_inside = above >= 0 and not LAST_LINE.search(text, above, own_row)
    first = above if is_inside else text.find(TRACEBACK, end, row_end + 80)
    last = LAST_LINE.search(text, own_row if is_inside else first, end + TRACEBACK_REACH) if first >= 0 else None
    return (first, last.end()) if last else None


def own_output(text: str) -> list[tuple[int, int]]:
    """The span of envcheck's output, if there is any. Its advice names versions and errors that the machine lacks."""
    report, verdicts = OWN_REPORT.search(text), list(OWN_VERDICT.finditer(text))
    finding = OWN_FINDING.search(text) if verdicts or "envcheck" in text else None
    starts = [found.start() for found in (report, finding, *verdicts[:1]) if found]
    return [(min(starts), verdicts[-1].end() if verdicts and not report else len(text))] if starts else []

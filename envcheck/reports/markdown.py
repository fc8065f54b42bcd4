"""Markdown in which text from a machine or a log stays text."""

from __future__ import annotations

import json
import re
from typing import Any, Iterable, Sequence

from tabulate import tabulate

from ..output.sanitize import UNPRINTABLE, one_line, printable

ACTIVE = (
    r"[\\*\[\]<>&|~$`]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])"  # inside a word, as in sm_90, an underscore means nothing
    r"|(?P<mention>(?<![A-Za-z0-9])[@#][A-Za-z0-9][\w-]*)"  # GitHub would notify @name and link #123
    # A bare link runs on through whatever follows it, an escape included. So we say where it ends, or break it.
    r"|(?P<link>https?://[A-Za-z0-9./_%+=?#:-]*[A-Za-z0-9/])|:(?=//)|(?<=[wW]{3})\."
)
# Editors and web pages change the no-break space and curly quotes. On a terminal without them, Python would spell
# Latin-1 and emoji in a way that JSON has not.
FRAGILE = re.compile(f"{UNPRINTABLE.pattern}|[\xa0-\xff\u2018-\u201f\U00010000-\U0010ffff]")
IN_CELL = re.compile(ACTIVE)
IN_SENTENCE = re.compile(rf"(?P<code>`[^`]{{1,200}}`)(?![`@#])|{ACTIVE}")


def inline(text: str) -> str:
    """For the rest of a line that we began. `Code` stays code, in which nothing is markup."""
    return IN_SENTENCE.sub(_escaped, one_line(text))


def table(rows: Iterable[Sequence[str]]) -> str:
    """The first row is its head."""
    cells = [[IN_CELL.sub(_escaped, one_line(cell)) for cell in row] for row in rows]
    return tabulate(cells, "firstrow", "github", disable_numparse=True)


def code(text: str) -> str:
    """Unlike a fenced block, it wraps."""
    text = one_line(text)
    fence = _longer_fence(text, 1)
    return f"{fence} {text} {fence}" if "`" in text or not text else f"`{text}`"


def fenced(text: str, language: str = "text") -> str:
    text = printable(text)
    fence = _longer_fence(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"


def json_block(value: dict[str, Any]) -> str:
    """Dense, with a line for each record, since a ticket's size is limited."""
    return fenced(FRAGILE.sub(lambda character: _as_escape(character[0]), _lines(value, depth=3)), "json")


def _as_escape(character: str) -> str:
    return "\\u007f" if character == "\x7f" else json.dumps(character)[1:-1]


def _longer_fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _escaped(match: re.Match[str]) -> str:
    if match.lastgroup == "code":
        return match[0]
    if match.lastgroup == "mention":
        return f"`{match[0]}`"
    if match.lastgroup == "link":
        return f"<{match[0]}>"
    return f"&#{ord(match[0])};" if match[0] in "`:." else "\\" + match[0]


def _lines(value: Any, depth: int) -> str:
    if depth > 1 and isinstance(value, dict):
        return "{" + ",\n".join(f"{_dense(key)}:{_lines(item, depth - 1)}" for key, item in value.items()) + "}"
    if depth and isinstance(value, list) and any(isinstance(item, dict) for item in value):
        return "[\n" + ",\n".join(map(_dense, value)) + "]"
    return _dense(value)


def _dense(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))

"""Take a program's own lines out of JSON: the records of a structured log, and a notebook's outputs."""

from __future__ import annotations

import json
import re
from typing import Any, Iterable, Iterator, Mapping, Sequence

from ..errors import InputError

# Collectors put any output under these names, and guess its level from the stream that it came by.
RELAYED = ("log", "textpayload", "_raw", "data", "line", "stdout", "stderr", "output")
MESSAGES = ("message", "msg", "@message", "text", "body", "content", "event", *RELAYED)
LEVELS = ("level", "levelname", "severity", "lvl", "log.level", "loglevel", "status")
ABOUT_FAILURE = re.compile("err|exc|trace|stack|reason|detail|cause")
LEVEL = re.compile(r"DEBUG|INFO|WARN(?:ING)?|ERROR|CRITICAL|FATAL")
ERROR = "ERROR: "
DEPTH = 4  # of objects within a record, and of records within a record's message
JSON = json.JSONDecoder(strict=False)
OBJECT = re.compile(r'\{\s*"')

# At the top of the file, or after the fence with which it was pasted into a ticket.
NOTEBOOK = re.compile(
    r'(?:\A\ufeff?|(?:```|~~~)[`~\w ]{0,40})\s{0,99}(?=\{\s*"(?:cells|metadata|nbformat\w{0,6})"\s*:)'
)
NOTEBOOK_KEY = re.compile(r'"(?:cell_type|nbformat)"\s*:')
LARGEST_NOTEBOOK = 100_000_000  # characters


def unpacked(rows: Sequence[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Each line of a message keeps the number of the file's line on which it stands."""
    if rows and rows[0][1].strip() in ("{", "["):  # perhaps one document, indented
        whole = " ".join(text for _, text in rows)
        rows = rows if _messages(whole) == [whole] else [(1, whole)]
    before = ""
    for number, row in rows:
        first, *others = _messages(row)
        # Errors in a row are one report, whose sentences may span records.
        goes_on = first != row and first.startswith(ERROR) and before.startswith(ERROR)
        yield from ((number, line) for line in (first[len(ERROR) :] if goes_on else first, *others))
        before = first


def _messages(row: str, depth: int = 0) -> list[str]:
    """The lines that a row of JSON records holds. Any other row stays as it is."""
    start = OBJECT.search(row) if depth < DEPTH and row.rstrip(" ,]").endswith("}") else None
    try:
        records = JSON.decode(f"[{row[start.start() :].rstrip(' ,]')}]") if start else []
    except (ValueError, RecursionError):
        return [row]
    lines = [line for record in records if isinstance(record, dict) for line in _lines(record, depth)]
    if not (start and lines):
        return [row]
    before = row[: start.start()]
    return [(before if before.strip(" [,") else "") + lines[0], *lines[1:]]


def _lines(record: Mapping[str, Any], depth: int) -> list[str]:
    fields = list(_fields(record))
    named = dict(reversed(fields))
    key = next((key for key in MESSAGES if key in named), "")
    if not key:
        return []
    details = [value for name, value in fields if name != key and ("\n" in value or ABOUT_FAILURE.search(name))]
    rows = (row for value in (named[key], *details) for row in value.splitlines() or [""])
    first, *others = (line for row in rows for line in _messages(row, depth + 1))
    level = next(filter(LEVEL.fullmatch, (named.get(name, "").upper() for name in LEVELS)), "")
    return [f"{level}: {first}" if level and key not in RELAYED else first, *others]


def _fields(record: Mapping[str, Any], depth: int = 0) -> Iterator[tuple[str, str]]:
    """Every text in the record by its own name in lower case, the outer ones first."""
    yield from ((name.lower(), value) for name, value in record.items() if isinstance(value, str))
    for name, value in record.items() if depth < DEPTH else ():
        if isinstance(value, dict):
            yield from _fields(value, depth + 1)
        elif isinstance(value, list) and value and ABOUT_FAILURE.search(name.lower()):
            yield name.lower(), "\n".join(line.rstrip("\n") for line in value if isinstance(line, str))


def is_notebook(head: str) -> bool:
    return bool(NOTEBOOK_KEY.search(head) and NOTEBOOK.search(head))


def notebook(chunks: Iterable[str], name: str) -> list[str]:
    """What its cells printed, between the words around it. Their sources never ran as output."""
    text = ""
    for chunk in chunks:
        text += chunk
        if len(text) > LARGEST_NOTEBOOK:
            raise InputError(f"{name} is a notebook of over 100 MB. Send the failing cell's output as text")
    start = next(NOTEBOOK.finditer(text))
    try:
        document, end = JSON.raw_decode(text, start.end())
        printed = [_printed(output) for cell in document["cells"] for output in cell.get("outputs", ())]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError(f"{name} is a damaged notebook. Send the failing cell's output as text") from None
    return [text[: start.start()], *filter(str.strip, printed), text[end:]]


def _printed(output: Mapping[str, Any]) -> str:
    if "ename" in output:  # a traceback ends with its exception
        text = "\n".join(output.get("traceback", ())) or f"{output['ename']}: {output.get('evalue', '')}"
    else:
        text = "".join(output.get("text") or output.get("data", {}).get("text/plain", ""))
    return text.rstrip("\n") + "\n"

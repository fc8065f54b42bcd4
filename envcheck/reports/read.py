"""Read a saved report. Its facts are data: nothing that they name is opened or run."""

from __future__ import annotations

import gzip
import json
import re
import sys
import zlib
from itertools import islice
from typing import Any, NamedTuple

from ..errors import InputError
from ..facts import SEEN, Facts
from ..facts.codec import ShapeError, from_json
from ..facts.runs import STEP_STATUSES
from ..facts.software import BINARY_STATUSES
from ..findings import EXIT_STATUS, SEVERITIES, Finding
from ..output.sanitize import one_line
from ..result import SCHEMA_VERSION
from ..text import ESCAPES, decode

MARK = "<!-- envcheck report -->"  # a ticket's first line
# A real report is under 200 kB and 8 levels deep, and has no list of more than a few hundred items.
MOST_BYTES = 16 << 20
MOST_DEPTH = 32
MOST_ITEMS = 4096
MOST_GPUS = 256  # MIG instances included; the rules' work grows with its square
MOST_DIGITS = 40
MOST_COPIES = 50  # a thread quotes a report again with each reply

# The JSON's brace and first key, which is "facts" if a tool sorted them. A line's prefix may stand between the two.
OPENING = r'\{(?:\s{0,80}|[ ]*\n[^\n{"]{1,300})"(?:schema_version|facts)"'
START = re.compile(f"{MARK}|{OPENING}")
STRING = re.compile(r'"(?:[^"\\]|\\.)*"?')
SEND_THE_FILE = "ask for the file that `envcheck report` wrote, as an attachment"
CUT_SHORT = f"holds a report that is cut short; {SEND_THE_FILE}"
SEVERAL = "holds several reports that differ, or are not all whole; save each in a file of its own"
TOO_DEEP = f"is nested more than {MOST_DEPTH} levels deep, which no report is"
# What a file is, if no report could be read from it.
OTHER_FORMS = {
    r"\APK\x03\x04": "is a zip archive; unpack it, and name the report inside",
    r"(?im)^Content-Transfer-Encoding: (?:base64|quoted)": f"is an encoded mail; {SEND_THE_FILE}",
    r'(?:&quot;|&#34;|&#x22;|>")schema_version': f"is a web page; {SEND_THE_FILE}",
    r"[“”„]schema_version": f"holds a report whose quotes an editor has curled; {SEND_THE_FILE}",
    r'\\(?:"|u0022)schema_version': "holds a report inside other JSON; take its text out first, as `jq -r .body` does",
}


class Saved(NamedTuple):
    facts: Facts
    verdict: str  # these two as they were written, if the facts are incomplete
    findings: tuple[Finding, ...]


def read_saved(path: str) -> Saved:
    """From a ticket, `--json` output, or any text that holds one of them. "-" is standard input."""
    name = "standard input" if path == "-" else one_line(path)
    try:
        return parse_saved(_read(path))
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{name} is a gzip file that is damaged or cut short") from None
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{name} {error}") from None


def _read(path: str) -> bytes:
    if path != "-":
        with (gzip.open if path.endswith(".gz") else open)(path, "rb") as file:
            return file.read(MOST_BYTES + 1)
    if sys.stdin is None:
        raise InputError("is closed")
    return sys.stdin.buffer.read(MOST_BYTES + 1)


def parse_saved(data: bytes) -> Saved:
    """The message of its InputError goes on from the name of the file."""
    if len(data) > MOST_BYTES:
        raise InputError(
            f"is larger than {MOST_BYTES >> 20} MiB, which no report is; for a log, use `envcheck explain`"
        )
    # Web pages turn spaces into no-break ones. A ticket writes its own as escapes.
    text = re.sub(r"\r{1,2}\n|\r", "\n", re.sub(ESCAPES, "", decode(data))).replace("\xa0", " ")
    if not text.strip():
        raise InputError("is empty")
    try:
        reports = _objects(text)
    except InputError as error:
        raise InputError(next((form for sign, form in OTHER_FORMS.items() if re.search(sign, text)), error)) from None
    first, *others = map(_saved, reports)
    if any(other.facts != first.facts for other in others):
        raise InputError(SEVERAL)
    return first


def _objects(text: str) -> list[Any]:
    """The JSON of each report in the text."""
    starts = list(islice(START.finditer(text), 2 * MOST_COPIES + 2))
    # A ticket's mark and the JSON after it are one report.
    starts = [one for one, after in zip(starts, [*starts[1:], None]) if one[0] != MARK or not after or after[0] == MARK]
    if not starts:
        raise InputError("holds no envcheck report, or lacks its folded JSON; for an error log, use `envcheck explain`")
    if len(starts) > MOST_COPIES:
        raise InputError(f"holds more than {MOST_COPIES} reports; save each in a file of its own")
    ends = [*(start.start() for start in starts[1:]), len(text)]
    try:
        return [_object(text, start, end) for start, end in zip(starts, ends)]
    except InputError as error:
        raise InputError(SEVERAL if len(starts) > 1 else error) from None


def _object(text: str, start: re.Match[str], end: int) -> Any:
    if start[0] == MARK:
        raise InputError(CUT_SHORT)
    # What stands before the brace, such as "> " or a time, stands before each line, with other numbers.
    prefix = text[text.rfind("\n", 0, start.start()) + 1 : start.start()][:300].rstrip()
    shape = re.sub(r"(?:\\ )*[0-9]+", " *[0-9]+", re.escape(prefix))
    block = re.sub(f"\n{shape}", "\n", text[start.start() : end]).partition("\n```")[0]
    try:
        return json.JSONDecoder(parse_int=_integer).raw_decode(block)[0]
    except RecursionError:
        raise InputError(TOO_DEEP) from None
    except json.JSONDecodeError as error:
        bare = STRING.sub("", block.replace("\n", ""))
        if bare.count("{") > bare.count("}"):
            raise InputError(CUT_SHORT) from None
        line = text.count("\n", 0, start.start()) + error.lineno
        raise InputError(f"holds a report whose JSON is wrapped or damaged at line {line}; {SEND_THE_FILE}") from None


def _integer(digits: str) -> int:
    if len(digits) > MOST_DIGITS:  # converting them takes quadratic time
        raise InputError(f"holds a number of more than {MOST_DIGITS} digits, which no report does")
    return int(digits)


def _saved(report: dict[str, Any]) -> Saved:
    version = report.get("schema_version")
    if type(version) is not int or version < 1:
        raise InputError("holds JSON with no valid schema_version, so it is no envcheck report")
    if version > SCHEMA_VERSION:
        raise InputError(
            f"has report format {version}, and this envcheck reads up to {SCHEMA_VERSION}; upgrade envcheck"
        )
    if "facts" not in report:
        raise InputError("holds no facts; it takes the output of `envcheck report` or `envcheck check --json`")
    _check_limits(report)
    try:
        facts = from_json(Facts, report["facts"])
    except ShapeError as error:
        raise InputError(f"holds a damaged report: facts: {error}") from None
    if len(facts.gpus) > MOST_GPUS:
        raise InputError(f"lists more than {MOST_GPUS} GPUs, which no machine has")
    _check_words(facts)
    if not facts.incomplete:
        return Saved(facts, "", ())
    try:
        findings = tuple(map(_finding, report["findings"]))
        return Saved(facts, next(name for name in EXIT_STATUS if name == report["verdict"]), findings)
    except (KeyError, TypeError, ValueError, StopIteration):
        raise InputError("holds a damaged report: its verdict or findings cannot be read") from None


def _check_words(facts: Facts) -> None:
    """The verdict turns on these words, so one that we do not know must not be guessed at."""
    words = [
        ("mode", facts.mode, tuple(SEEN)),
        *(("step status", step.status, STEP_STATUSES) for run in facts.runs for step in run.steps),
        *(("file status", binary.status, BINARY_STATUSES) for binary in facts.binaries),
    ]
    for what, word, known in words:
        if word not in known:
            raise InputError(f"holds the unknown {what} {word[:40]!r}: it is damaged, or from a newer envcheck")


def _finding(saved: dict[str, Any]) -> Finding:
    if saved["severity"] not in SEVERITIES:
        raise ValueError
    fields: dict[str, Any] = {
        **{name: str(saved[name]) for name in ("code", "cause", "severity", "subject", "message", "fix", "confidence")},
        **{name: tuple(map(str, saved[name])) for name in ("commands", "evidence")},
        **{name: str(saved.get(name, "")) for name in ("place", "package")},  # older reports lack them
    }
    return Finding(**fields, minor=bool(saved.get("minor")))


def _check_limits(report: dict[str, Any]) -> None:
    level: list[Any] = [report]
    for _ in range(MOST_DEPTH):
        if any(len(container) > MOST_ITEMS for container in level):
            raise InputError(f"has a list of more than {MOST_ITEMS} items, which no report does")
        members = (container.values() if isinstance(container, dict) else container for container in level)
        level = [item for items in members for item in items if isinstance(item, (dict, list))]
    if level:
        raise InputError(TOO_DEEP)

"""Findings as GitHub's workflow commands, which it shows on the lines of a pull request."""

from __future__ import annotations

import re

from ..findings import NOTE
from ..result import Result

IN_MESSAGE = {ord(sign): f"%{ord(sign):02X}" for sign in "%\r\n"}
IN_PROPERTY = {**IN_MESSAGE, ord(":"): "%3A", ord(","): "%2C"}


def inert(text: str) -> str:
    """The runner obeys `::` at the start of a line, and `##[` anywhere. A file's text must not give it orders."""
    return re.sub(r"(?m)^([^\S\n]*:)(?=:)|(#)(?=#\w*\[)", r"\1\2 ", text)


def annotated(result: Result) -> str:
    file = result.facts.listing.file if result.facts.listing else ""
    return "".join(
        annotation(
            one.severity, one.place or file, one.code, "\n".join((one.message, *one.evidence, one.fix, *one.commands))
        )
        for one in result.findings
        if one.severity != NOTE
    )


def annotation(severity: str, place: str, title: str, message: str) -> str:
    """`place` is a file, or file:line."""
    file, _, line = place.rpartition(":")
    where = {"file": file, "line": line} if file and line.isdigit() else {"file": place}
    properties = ",".join(f"{key}={value.translate(IN_PROPERTY)}" for key, value in {**where, "title": title}.items())
    return f"::{severity} " + inert(f"{properties}::{message.translate(IN_MESSAGE)}\n")

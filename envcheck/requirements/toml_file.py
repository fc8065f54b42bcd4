"""A TOML file's tables, and the lines that its keys and strings stand on."""

from __future__ import annotations

import re
import sys
from bisect import bisect_left
from typing import Any, Dict

from ..errors import InputError
from .source import Source

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

Table = Dict[str, Any]
MOST_KEY_PARTS = 100  # the parser's time and memory grow with their square
WORD = re.compile(r"\"([^\"]*)\"|'([^']*)'|([\w-]+)|#.*")


def tables(source: Source) -> Table:
    if re.search(rf"(?:\.[^.,/=\n]{{1,200}}){{{MOST_KEY_PARTS}}}", source.text):
        raise InputError(f"{source.name} has a key that is over the limit of {MOST_KEY_PARTS} parts")
    try:
        return tomllib.loads(source.text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source.name} is not valid TOML: {error}") from None


class Lines:
    """The parser keeps no positions, so they are found again in the text."""

    def __init__(self, text: str) -> None:
        self._numbers: dict[str, list[int]] = {}
        for number, line in enumerate(text.split("\n"), 1):
            for word in WORD.findall(line.replace('\\"', "'")):
                self._numbers.setdefault("".join(word).replace('"', "'"), []).append(number)

    def of(self, *path: str) -> int:
        """The line of the last of these keys and strings, each looked for from the one before it."""
        line = 1
        for word in path:
            numbers = self._numbers.get(word.replace('"', "'"), [])
            at = bisect_left(numbers, line)
            line = numbers[at] if at < len(numbers) else line
        return line

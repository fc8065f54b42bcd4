"""Align text in a terminal, where a Chinese character takes two columns.

tabulate counts it as one unless wcwidth is installed, and importing it would slow every check.
"""

from __future__ import annotations

import unicodedata
from itertools import zip_longest
from typing import Sequence


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(width, column)) for column in zip_longest(*rows, fillvalue="")]
    return ["  ".join(cell + " " * (wide - width(cell)) for cell, wide in zip(row, widths)).rstrip() for row in rows]


def width(text: str) -> int:
    """In terminal columns."""
    return len(text) if text.isascii() else sum(map(_width, text))


def _width(character: str) -> int:
    return 0 if unicodedata.combining(character) else 2 if unicodedata.east_asian_width(character) in "WF" else 1

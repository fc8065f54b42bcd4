"""Align text in a terminal, where a Chinese character takes two columns.

tabulate counts it as one unless wcwidth is installed, and importing it would slow every check.
"""

from __future__ import annotations

from itertools import zip_longest
from typing import Sequence

from .plain import width


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(width, column)) for column in zip_longest(*rows, fillvalue="")]
    return ["  ".join(cell + " " * (wide - width(cell)) for cell, wide in zip(row, widths)).rstrip() for row in rows]

"""`envcheck explain`: the cause in a log."""

from __future__ import annotations

import sys
from argparse import Namespace
from pathlib import Path
from typing import BinaryIO

from ..api.logs import expanded, read_job
from ..errors import InputError
from ..facts import Facts
from . import console
from .results import judging_of, show


def main(options: Namespace) -> int:
    return show(judging_of(options)(read_logs(options.logs or ["-"])), options)


def read_logs(names: list[str]) -> Facts:
    return read_job([_standard_input() if path == "-" else Path(path) for path in expanded(names)])


def _standard_input() -> BinaryIO:
    if sys.stdin is None:
        raise InputError("name a log, or pipe one in")
    console.ask_to_paste("log")
    return sys.stdin.buffer

"""Tab completion. shtab turns the arguments into a plain script, so a press of Tab starts no Python."""

from __future__ import annotations

import argparse
import re

import shtab

from ..findings import CAUSES
from ..rules import all_rules
from . import console
from .arguments import parsers

FILE_NAMES = re.compile(r"EXE|PATH|FILE|FOLDER|LOG|REPORT")  # the metavars that stand for one


def main(options: argparse.Namespace) -> int:
    parser, commands = parsers()
    for action in (action for one in (parser, *commands.values()) for action in one._actions):
        if str(action.metavar).startswith("CODE"):
            action.choices, action.metavar = sorted({*all_rules(), *CAUSES}), "CODE"  # a colon would end zsh's field
        elif FILE_NAMES.match(str(action.metavar)):
            action.complete = shtab.FILE  # type: ignore[attr-defined]
    # With shtab's "(*)", zsh completes only the first of several files.
    console.show(re.sub(r'"\(\*\):+', '"*:', shtab.complete(parser, options.shell)) + "\n")
    return 0

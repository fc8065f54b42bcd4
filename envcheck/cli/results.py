"""What the commands that give a verdict share: how to judge, and how to show the result."""

from __future__ import annotations

from argparse import Namespace

from ..api.judging import Judging
from ..output.terminal import render
from ..result import Result
from . import console


def judging_of(options: Namespace) -> Judging:
    return Judging(console.language(options), options.strict, options.ignore or ())


def show(result: Result, options: Namespace) -> int:
    """Returns the exit status."""
    if options.json:
        console.show_json(result.to_json())
    else:
        console.show(render(result, options.verbose, console.has_colour()))
    return result.exit_status

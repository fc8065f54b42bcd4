"""`envcheck diff`: saved reports, side by side."""

from __future__ import annotations

import os
from argparse import Namespace

from ..errors import InputError
from ..output.sanitize import one_line
from ..reports.diff import compare
from . import console
from .replay import replayed
from .results import judging_of


def main(options: Namespace) -> int:
    judging, results, unread = judging_of(options), [], {}
    for given in options.reports:
        for path in _reports_in(given):
            try:
                if path != given and not os.path.isfile(path):  # a pipe would never end
                    raise InputError(f"{one_line(path)} is not a file")
                results.append((path, replayed(path, judging)))
            except InputError as error:
                unread[path] = str(error)
    if len(results) < 2:
        raise InputError("; ".join([*unread.values(), "diff needs two or more reports"]))
    comparison = compare(results, unread)
    if options.json:
        console.show_json(comparison.to_json())
    else:
        console.show(comparison.text(judging.lang).rstrip("\n") + "\n")
    if unread:  # any of them may be the failing machine
        raise InputError(f"{len(unread)} of {len(unread) + len(results)} files could not be read: {', '.join(unread)}")
    return 0


def _reports_in(path: str) -> list[str]:
    """A folder stands for all the files in and below it, but for hidden ones such as a report still being written."""
    try:
        entries = sorted(os.scandir(path), key=lambda entry: entry.name)
    except (OSError, ValueError):
        return [path]
    shown = (entry for entry in entries if not entry.name.startswith("."))
    return [name for entry in shown for name in ([entry.path] if entry.is_symlink() else _reports_in(entry.path))]

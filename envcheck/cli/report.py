"""`envcheck report`: a check, saved as a redacted ticket."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from contextlib import contextmanager
from typing import Any, Iterator

from ..api.judging import Judging, rule_named
from ..api.logs import log_files, with_logs
from ..errors import InputError
from ..output.sanitize import one_line
from ..reports.redact.findings import redacted_result
from ..reports.ticket import privacy_notice, ticket
from ..reports.write import check_destination, save
from ..text import Text
from . import console
from .check import facts_of
from .explain import read_logs
from .results import judging_of, show


def main(options: Namespace) -> int:
    judging, to_stdout = judging_of(options), options.output == "-"
    if to_stdout and options.json:
        raise InputError("--json and `-o -` would both write to standard output")
    if not to_stdout:
        logs = [path for names in options.log for path in log_files(names)]
        check_destination(options.output, filter(None, [*logs, options.image, options.requirements, options.python]))
    with _files_opened() as opened:
        from_logs = [read_logs(names) for names in options.log]
        result = judging(with_logs(facts_of(options), from_logs))
    # A file takes any language, whatever the terminal can show.
    for_ticket = judging if to_stdout else Judging(options.lang, judging.strict, judging.ignore)
    shared = for_ticket(result.facts) if options.no_redact else redacted_result(result, for_ticket, rule_named)
    if to_stdout:
        console.show(ticket(shared))
        return result.exit_status
    check_destination(options.output, opened)
    wrote = Text("Wrote {path}", "已写入 {path}")(path=one_line(save(ticket(shared), options.output)))
    status = show(shared if options.json else result, options)
    lang = console.readable_language(options.lang)
    (console.tell if options.json else console.show)(f"\n{wrote.say(lang)}\n{privacy_notice(shared.facts).say(lang)}\n")
    return status


@contextmanager
def _files_opened() -> Iterator[set[str]]:
    """An input leads to more of them: the files that a list includes, a lock's manifest, the layers of an image."""
    opened: set[str] = set()
    is_watching = True

    def watch(event: str, arguments: tuple[Any, ...]) -> None:
        if is_watching and event == "open" and not isinstance(arguments[0], int):
            opened.add(os.fsdecode(arguments[0]))

    sys.addaudithook(watch)
    try:
        yield opened
    finally:
        is_watching = False  # Python cannot remove a hook

"""`envcheck replay`: a saved report, judged again."""

from __future__ import annotations

from argparse import Namespace
from dataclasses import replace

from ..api.judging import Judging
from ..findings import verdict
from ..reports.read import Saved, read_saved
from ..result import Result
from ..text import Text
from . import console
from .results import judging_of, show


def main(options: Namespace) -> int:
    result = replayed(options.report, judging_of(options))
    if result.facts.incomplete:
        kept = Text(
            "Redaction hid something that a finding rests on, so these are the findings as they were saved.\n",
            "脱敏隐去了某项检查结果的依据，因此这里显示的是保存时的检查结果。\n",
        )
        console.tell(kept.say(console.readable_language(options.lang)))
    return show(result, options)


def replayed(path: str, judging: Judging) -> Result:
    return judged_again(read_saved(path), judging)


def judged_again(saved: Saved, judging: Judging) -> Result:
    if not saved.facts.incomplete:
        return judging(saved.facts)
    # The saved commands are a stranger's text.
    findings = tuple(replace(finding, commands=()) for finding in saved.findings if not judging.ignores(finding))
    return Result(
        verdict(findings, saved.verdict != "unknown", judging.strict), findings, (), saved.facts, judging.lang
    )

"""`envcheck replay`: a saved report, judged again."""

from __future__ import annotations

import re
from argparse import Namespace
from dataclasses import replace

from ..api.judging import Judging
from ..facts import Facts
from ..facts.software import file_name
from ..findings import verdict
from ..reports.read import Saved, read_saved
from ..result import Result
from ..text import Text
from . import console
from .results import judging_of, show

# On another machine, relative to the reader's folder, or climbing out of its own.
UNUSUAL_PATH = re.compile(r"[/\\]{2}|[\w.-]+[/\\]|.*[/\\]\.\.[/\\]", re.DOTALL)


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
        return judging(_with_ordinary_programs(saved.facts))
    # The saved commands are a stranger's text.
    findings = tuple(replace(finding, commands=()) for finding in saved.findings if not judging.ignores(finding))
    return Result(
        verdict(findings, saved.verdict != "unknown", judging.strict), findings, (), saved.facts, judging.lang
    )


def _with_ordinary_programs(facts: Facts) -> Facts:
    """A program at an unusual path gets its bare name, so that no command starts a file of the sender's choice."""

    def ordinary(path: str) -> str:
        return file_name(path) if UNUSUAL_PATH.match(path) else path

    python = replace(facts.python, executable=ordinary(facts.python.executable), conda=ordinary(facts.python.conda))
    project = replace(facts.project, program=ordinary(facts.project.program)) if facts.project else None
    return replace(facts, python=python, project=project)

"""Read a failed step: the lines worth quoting, and the cause that its words point to."""

from __future__ import annotations

import re
import signal

from ..facts import Facts, Run, Step
from ..findings import Draft, Fix, Manual
from ..text import Text, Words, say

LONGEST_QUOTE = 300
ERROR_WORDS = re.compile(r"error|fail|cannot|could not|fatal|abort", re.IGNORECASE)
DECORATION = re.compile(
    r"(Python |C\+\+ )?(Call Stacks|Traceback)|Error Message Summary|\[(Time|Signal)Info|\d+\.? +\w"
)

HOW_IT_FAILED = {
    "error": Text("failed", "失败"),
    "wrong": Text("gave a wrong result", "得到错误结果"),
    "crashed": Text("crashed", "崩溃"),
    "hung": Text("hung", "卡死"),
}
ABANDONED = Text("process {pid} is stuck in the driver, and could not be ended", "进程 {pid} 卡在驱动中，无法结束")


def failure_text(run: Run, step: Step) -> str:
    return f"{step.detail}\n{_ending(step)}\n{run.output}"


def cause_in(text: str) -> str:
    finding = finding_in(text)
    return finding.cause if finding else ""


def fix_in(text: str, facts: Facts) -> Fix | None:
    """Left to a person: what a message says is too little for a plan to predict the outcome."""
    finding = finding_in(text, facts)
    return Fix(finding.fix, *finding.actions, Manual()) if finding else None


def finding_in(text: str, facts: Facts | None = None) -> Draft | None:
    """The fault of the environment that `envcheck explain` finds in this text. Its fix suits `facts`, if given."""
    from .logs import worker_text  # a healthy check never loads the messages

    return worker_text.finding_in(text, facts)


def quoted(run: Run | None, step: Step | None = None) -> list[Words]:
    step = step or (run.failure if run else None)
    if not run or not step:
        return []
    code = f" ({step.code})" if step.status == "error" and step.code is not None else ""
    first, *rest = _gist(step.detail) or [_ending(step)]
    if step.status == "crashed":
        rest = _gist(run.output)
    lines: list[Words] = [f"{step.name}: {first}{code}", *rest]
    return lines + ([ABANDONED(pid=run.abandoned_pid)] if run.abandoned_pid else [])


def _gist(text: str) -> list[str]:
    """Frameworks wrap their message in pages of call stack."""
    lines = [
        line.strip() for line in text.splitlines() if re.search(r"\w", line) and not DECORATION.match(line.strip())
    ]
    finding = finding_in(text) if len(lines) > 1 else None
    quotes = [say(line, "en") for line in finding.evidence] if finding else []
    telling = [line for line in lines if any(line[:LONGEST_QUOTE] in quote for quote in quotes)]
    telling = telling or [line for line in lines if ERROR_WORDS.search(line)]
    return [_shortened(line) for line in dict.fromkeys(telling or lines[-1:])][:2]


def _shortened(line: str) -> str:
    """At the end of a sentence if there is one, else with a mark."""
    if len(line) <= LONGEST_QUOTE:
        return line
    sentences, stop, _ = line[:LONGEST_QUOTE].rpartition(". ")
    return f"{sentences}." if stop and len(sentences) > LONGEST_QUOTE // 3 else f"{line[:LONGEST_QUOTE]}..."


def _ending(step: Step) -> str:
    if step.status != "crashed" or step.code is None:
        return ""
    if step.code >= 0:
        return f"exit status {step.code:#x}" if step.code > 255 else f"exit status {step.code}"
    return next((known.name for known in signal.Signals if known == -step.code), f"signal {-step.code}")

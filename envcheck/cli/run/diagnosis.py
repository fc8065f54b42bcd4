"""After a failed job: read its output, check its environment, and print the cause and the plan on stderr."""

from __future__ import annotations

import contextlib
import json
import os
import re
import signal
import sys
from argparse import Namespace

from ...api.environments import project_environment
from ...api.judging import Judging
from ...api.logs import read_output, with_logs
from ...errors import InputError
from ...facts import Facts
from ...findings import NOTE
from ...output.sanitize import one_line
from ...output.terminal import render
from ...result import Result
from ...text import Text
from .. import console
from ..check import observe_environment
from . import process, pythons

FAILED = Text("the command ended with status {status}", "命令以状态码 {status} 结束")
KILLED = Text("the command was killed by {signal}", "命令被信号 {signal} 终止")
FELL_BACK = Text("the command says that it fell back to the CPU", "命令的输出表明它已退回 CPU 运行")
CHECKING = Text("envcheck: {why}. Checking its environment.", "envcheck：{why}。正在检查它的运行环境。")
ELSEWHERE = Text(
    "envcheck: {why}. It ran in a container or on another machine, so only its output is read.",
    "envcheck：{why}。它在容器或其他机器上运行，因此只分析它的输出。",
)
NO_CAUSE = Text(
    "envcheck: the output itself shows no cause, so the above is about the environment alone.",
    "envcheck：输出本身没有显示原因，以上结论只涉及运行环境。",
)
NOT_CHECKED = Text("envcheck: only the output is read, since {why}", "envcheck：只分析输出，原因：{why}")
NOT_SEEN = Text(
    "the command ended before its Python was seen; name that with --python",
    "命令结束前未能确定它使用的 Python；请用 --python 指定",
)
RUNS_PROJECT = re.compile(r"(uv|poetry|pixi) run [^-]")  # an option may choose another environment


def diagnose(outcome: process.Outcome, options: Namespace, judging: Judging) -> None:
    def tell(sentence: Text) -> None:
        if not options.json:
            console.tell(f"\n{sentence.say(judging.lang)}\n\n")

    with contextlib.suppress(OSError):
        os.lseek(2, 0, os.SEEK_END)  # the job may have gone back in its file
    elsewhere = pythons.runs_elsewhere(options.job) and not options.python
    tell((ELSEWHERE if elsewhere else CHECKING)(why=_why(outcome.status)))
    facts = log = read_output(outcome.output, _as_a_shell_says(outcome.status))
    if not elsewhere:
        python = outcome.python or pythons.named_python(options.job)
        try:
            facts = with_logs(_environment(options, python, log, judging.lang), [log])
        except InputError as error:
            tell(NOT_CHECKED(why=one_line(str(error))))
    result = judging(facts)
    _show(result, options)
    if not result.facts.saw("log-only") and not any(one.confidence for one in result.findings if one.severity != NOTE):
        tell(NO_CAUSE)


def _environment(options: Namespace, python: pythons.Seen, log: Facts, lang: str) -> Facts:
    """The output is a stranger's text. It can show that a guess at the Python is wrong, but never chooses one."""
    is_guess = not options.python and not python.executable
    options.python = options.python or python.executable
    if is_guess and python.manager:
        options.python = project_environment(python.variables) if RUNS_PROJECT.match(" ".join(python.manager)) else ""
        if not options.python:
            raise InputError(NOT_SEEN.say(lang))
    facts = observe_environment(options, python.variables)
    in_traceback, checked = (os.path.dirname(one.python.executable) for one in (log, facts))
    if is_guess and in_traceback and os.path.realpath(in_traceback) != os.path.realpath(checked):
        raise InputError(NOT_SEEN.say(lang))
    return facts


def _why(status: int) -> Text:
    if status >= 0:
        return FAILED(status=status) if status else FELL_BACK
    return KILLED(signal={one.value: one.name for one in signal.Signals}.get(-status, -status))


def _as_a_shell_says(status: int) -> str:
    """A crash often prints nothing itself: the line that people paste is their shell's."""
    if status < 0:
        return signal.strsignal(-status) or ""
    return f"Process finished with exit code {status - (1 << 32)} (0x{status:08X})" if status >= 1 << 31 else ""


def _show(result: Result, options: Namespace) -> None:
    if options.json:
        console.tell("\n" + json.dumps(result.to_json()) + "\n")  # the last line, after whatever the command wrote
    else:
        console.tell(render(result, options.verbose, console.has_colour(sys.stderr)))

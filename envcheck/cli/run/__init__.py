"""`envcheck run`: run a command as if envcheck were not there, and diagnose it if it fails."""

from __future__ import annotations

from argparse import Namespace

from ...api.environments import refuse_bad_options
from ...errors import InputError
from ...output.sanitize import one_line
from ...text import Text
from .. import console
from ..results import judging_of
from . import process
from .recording import says_fell_back

NOT_EXECUTABLE, NOT_FOUND = 126, 127  # as in a shell
NO_DIAGNOSIS = Text(
    "envcheck: no diagnosis, since envcheck itself failed: {why}", "envcheck：自身出错，无法诊断：{why}"
)


def main(options: Namespace) -> int:
    options.job = options.job[options.job[:1] == ["--"] :]
    if not options.job:
        raise InputError("name a command, as in `envcheck run -- python train.py`")
    judging = judging_of(options)
    refuse_bad_options(not options.no_run, options.deep, options.timeout, options.expect_gpus, options.imports)
    try:
        outcome = process.run(options.job)
    except OSError as error:
        console.tell(f"envcheck: cannot run {one_line(options.job[0])!r}: {error.strerror}\n")
        return NOT_FOUND if isinstance(error, FileNotFoundError) else NOT_EXECUTABLE
    if outcome.write_error and not isinstance(outcome.write_error, BrokenPipeError):
        console.tell(f"envcheck: cannot pass the command's output on: {outcome.write_error.strerror}\n")
    try:
        if not outcome.stopped and (outcome.status or says_fell_back(outcome.output)):
            from .diagnosis import diagnose  # a job that works does not wait for this

            diagnose(outcome, options, judging)
    except KeyboardInterrupt:
        console.tell("envcheck: interrupted\n")
    except Exception as error:  # the exit status stays the command's
        console.tell(NO_DIAGNOSIS(why=one_line(repr(error))).say(judging.lang) + "\n")
    return process.end_like(outcome.status)

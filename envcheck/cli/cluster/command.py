"""One process of a job on several nodes, and then, on a pass, the job's own command."""

from __future__ import annotations

import asyncio
import contextlib
import math
import os
import resource
import shutil
import signal
import time
from argparse import Namespace
from functools import partial
from typing import Callable, NoReturn

from ...api.environments import LONGEST_TIMEOUT, observe, refuse_bad_options
from ...api.judging import Judging, rule_named
from ...cluster.launchers import checks_its_node, find_launch
from ...cluster.node import ThisNode
from ...cluster.session import Session
from ...errors import InputError
from ...facts import Facts
from ...output.sanitize import one_line
from ...reports.redact.findings import redacted_result
from ...result import Result
from .. import console
from ..results import judging_of
from ..run.pythons import named_python, original_variables, runs_elsewhere
from .verdict import conclude

DEADLINES = {"network": 120, "check": 300, "deep": 900}
MOST_FILES, SPARE_FILES = 1 << 18, 100


def take_part(options: Namespace, started: float) -> int:
    command, judging = options.job[options.job[:1] == ["--"] :], judging_of(options)
    seconds = DEADLINES["deep" if options.deep else "network" if options.network_only else "check"]
    seconds = seconds if options.deadline is None else options.deadline
    _refuse_bad_options(options, seconds, command)
    variables, seen = original_variables(), named_python(command)
    os.environ.update(seen.variables)  # those that `env` would give the command
    launch = find_launch(os.environ, command, options.master, options.nodes, options.rank)
    options.python = options.python or seen.executable
    token = os.environ.get("ENVCHECK_TOKEN", "")
    has_check = not options.network_only and checks_its_node(launch, os.environ)
    check = partial(_own_check, options, seconds, judging, bool(token)) if has_check else None
    node = ThisNode(launch, options.python, options.deep, options.timeout, check)

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(OSError, ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, MOST_FILES)), hard))
    if launch.rank == 0 and 0 <= hard < launch.size + SPARE_FILES:
        raise InputError(f"rank 0 needs an open file for each of {launch.size} ranks, and `ulimit -Hn` allows {hard}")
    left = max(started + seconds - time.monotonic(), 1)
    session = Session(launch, token, node, left, partial(conclude, options, judging), partial(_warn, judging))
    status = asyncio.run(session.run())
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
    return _become(command, variables) if command and status == 0 else status


def _refuse_bad_options(options: Namespace, seconds: float, command: list[str]) -> None:
    refuse_bad_options(not options.no_run, options.deep, options.timeout, options.expect_gpus, options.imports)
    if not 1 <= seconds <= LONGEST_TIMEOUT:
        raise InputError(f"--deadline must be from 1 to {LONGEST_TIMEOUT} seconds")
    if options.network_only and (options.imports or options.expect_gpus is not None):
        raise InputError("--network-only leaves out the check that --import and --expect-gpus belong to")
    if command and (runs_elsewhere(command) or os.path.basename(command[0]) in ("srun", "mpirun", "mpiexec")):
        raise InputError(f"the check has to run on each node: have {command[0]!r} start `envcheck cluster`")
    if command and not shutil.which(command[0]):
        raise InputError(f"{command[0]!r} is no program that can be run")


def _own_check(
    options: Namespace, seconds: float, judging: Judging, has_token: bool, progress: Callable[[str], None]
) -> Result:
    """Without a token, no more of it leaves the node than a ticket would show."""
    facts = observe(
        options.python,
        run=not options.no_run,
        deep=options.deep,
        timeout=min(options.timeout, math.ceil(seconds / 2)),  # so that a GPU that hangs is named in time
        expect_gpus=options.expect_gpus,
        imports=options.imports,
        progress=progress,
    )
    return judging(facts) if has_token else redacted_result(judging(facts), judging, rule_named)


def _warn(judging: Judging, facts: Facts) -> None:
    for finding in judging(facts).findings:
        console.tell(f"envcheck: {one_line(finding.message)} ...\n")


def _become(command: list[str], variables: dict[str, str]) -> NoReturn:
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, which the command would inherit
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvpe(command[0], command, variables)
    except OSError as error:
        raise InputError(f"cannot run {command[0]!r}: {error.strerror}") from None

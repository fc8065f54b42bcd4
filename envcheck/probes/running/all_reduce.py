"""With --deep: run an all-reduce over the idle GPUs, and if it fails, look for the setting that cures it."""

from __future__ import annotations

import re
import shutil
from dataclasses import replace
from functools import partial
from typing import Callable, Mapping

from ...analysis import peers
from ...facts import Facts, Framework, Gpu, Run, Step
from ...knowledge import load
from ...knowledge.versions import older
from ..machine.devices import selector
from .execution import ops_variables
from .runner import Answer, Runner

RANK_BYTES = 1 << 30  # of host memory; the ranks share their libraries
# Nothing may leave this host. These are set rather than removed, as /etc/nccl.conf fills in those that are unset.
# NCCL refuses to start if NCCL_NET names a network that the others switch off.
LOCAL_ONLY = {
    "NCCL_NET": "Socket",
    "NCCL_SOCKET_IFNAME": "lo",
    "NCCL_SOCKET_FAMILY": "AF_INET",
    "NCCL_IB_DISABLE": "1",
    "NCCL_NET_PLUGIN": "none",
    "NCCL_COMM_ID": None,
    "GLOO_SOCKET_IFNAME": "lo",
}
# A cluster sets these for its job, and with them a launcher would join that job's other nodes.
ANOTHER_JOB = re.compile(
    r"(PET|TORCHELASTIC|MASTER|DISTRIBUTED_TRAINER|POD)_\w+|((LOCAL|GROUP|ROLE|NODE)_)?(RANK|WORLD_SIZE)|TRAINING_ROLE"
    r"|PADDLE_\w*(MASTER|NODE|RANK|TRAINER|SERVER|ENDPOINT|PORT|IPS|ELASTIC|JOB|DEVICES|MODE|LOG|GLOO|BACKEND|SIZE)\w*"
)


def all_reduce(runner: Runner, facts: Facts) -> list[Run]:
    """With NCCL alone, in one process. Unless that fails, also through each framework's launcher, as a job starts."""
    gpus, library = peers.free_to_link(facts), peers.nccl(facts)
    if len(gpus) < 2:
        return []
    runs: list[Run] = []
    version = ""
    if library:
        first = _reduce(runner, facts, gpus, library.path, {})
        version = first.data.get("version", {}).get("version", "")
        runs = _with_cures(facts, first.run, version, lambda cure: _reduce(runner, facts, gpus, library.path, cure).run)
        if runs[0].failure:
            return runs
    for framework in peers.launchable(facts, gpus):
        runs += _through_launcher(runner, facts, framework, gpus, version)
    return runs


def _reduce(runner: Runner, facts: Facts, gpus: list[Gpu], library: str, cure: dict[str, str]) -> Answer:
    variables = {**selector(facts, *gpus), **LOCAL_ONLY, **cure}
    return runner.run("run_all_reduce", "nccl", tuple(gpu.id for gpu in gpus), {"library": library}, variables)


def launch(
    runner: Runner,
    facts: Facts,
    framework: Framework,
    gpus: list[Gpu],
    ranks: int,
    cure: dict[str, str],
    job: Mapping[str, object] | None = None,
) -> Run:
    """With no GPUs, on the framework's CPU back end. With a `job`, as one of its nodes (see launch_ranks.py)."""
    kind, ids = peers.LAUNCHERS[framework.name], tuple(gpu.id for gpu in gpus)
    if facts.host.memory_available is not None and facts.host.memory_available < ranks * RANK_BYTES:
        return Run(kind, ids, (Step("start", "skipped", detail=f"too little host memory for {ranks} ranks"),))
    request = {"framework": framework.name, "package": framework.folder, "ranks": ranks, "gpu": bool(gpus)}
    variables = {
        **dict.fromkeys(filter(ANOTHER_JOB.fullmatch, runner.environment)),
        **ops_variables(facts, framework, gpus),
        **({} if job else LOCAL_ONLY),
        **cure,
    }
    if not gpus:
        variables["CUDA_VISIBLE_DEVICES"] = ",".join(["-1"] * ranks)  # Paddle's launcher wants an entry for each rank
    try:
        folder = runner.children.folder()
    except OSError as error:
        return Run(kind, ids, (Step("start", "skipped", detail=str(error)),))
    try:
        request.update(job=job, folder=folder, timeout=runner.timeout)
        python = facts.python.executable
        return runner.run("launch_ranks", kind, ids, request, {**variables, "TMPDIR": folder}, python).run
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _through_launcher(runner: Runner, facts: Facts, framework: Framework, gpus: list[Gpu], version: str) -> list[Run]:
    again = partial(launch, runner, facts, framework, gpus, len(gpus))
    first = again({})
    if peers.outcome(first) != "failed" or first.abandoned_pid:
        return [first]
    on_cpu = launch(runner, facts, framework, [], len(gpus), {})
    if peers.fails_without_gpus(first, on_cpu):
        return [first, on_cpu]
    return [*_with_cures(facts, first, version, again), on_cpu]


def _with_cures(facts: Facts, first: Run, version: str, again: Callable[[dict[str, str]], Run]) -> list[Run]:
    """The first run, then one for each cure that the user has not set already, until one works."""
    runs = [first]
    for row in load("nccl")["cures"]:
        last = runs[-1]
        if not last.did("context") or peers.outcome(last) != "failed" or last.abandoned_pid:
            break
        cure = {name: value for name, value in row["set"].items() if facts.environment.get(name) != value}
        if cure and not older(version, row["since"]):
            runs.append(replace(again(cure), setting=" ".join(map("=".join, cure.items()))))
    return runs

"""Which GPUs may be tested together, and with which NCCL."""

from __future__ import annotations

from typing import Sequence

from ..facts import Facts, Framework, Gpu, Library, Run
from . import gpu_state

# Out of memory, busy, no peer access after all, too many peers, not supported: none of these is a broken link.
DECLINED = (2, 46, 217, 711, 801)
LAUNCHERS = {"paddle": "paddle.distributed.launch", "torch": "torchrun"}  # each is also the kind of its runs


def free_to_link(facts: Facts) -> list[Gpu]:
    """A broken peer copy can wedge a card, so those that others are using are left out."""
    works = [gpu for gpu in facts.visible_gpus if _copies(facts, gpu)]
    return [gpu for gpu in works if not gpu.mig and not gpu_state.in_use(facts, gpu)]


def _copies(facts: Facts, gpu: Gpu) -> bool:
    run = facts.run("kernels", gpu.id)
    return run is not None and run.did("copy") and not run.failure


def nccl(facts: Facts) -> Library | None:
    """The one that a framework would load. With no GPU framework, the first that was found."""
    wanted = [need for need in facts.needs if need.family == "nccl" and facts.framework(need.package)]
    if wanted:
        return next((need.found for need in wanted if need.found), None)
    return next((library for library in facts.libraries if library.family == "nccl"), None)


def launchable(facts: Facts, gpus: Sequence[Gpu]) -> list[Framework]:
    """The frameworks that have a launcher, ran on each of these GPUs, and lack no NCCL. Windows has none."""
    lacking = {need.package for need in facts.needs if need.family == "nccl" and not need.found}
    names = LAUNCHERS.keys() - lacking if facts.host.system == "linux" else set()
    ran = (one for one in facts.frameworks if all(gpu_state.ops_passed(facts, one.name, gpu) for gpu in gpus))
    return [framework for framework in ran if framework.name in names]


def all_reduces(facts: Facts) -> list[Run]:
    return [run for run in facts.runs if run.kind in ("nccl", *LAUNCHERS.values()) and run.gpus]


def outcome(run: Run) -> str:
    """Of a peer copy or an all-reduce: ok, failed, none (the driver offers no peer access) or untested."""
    failure = run.failure
    if not failure:
        return "none" if any(step.status == "skipped" for step in run.steps) else "ok"
    is_start = failure.name == "context"  # after that, the codes and the words are NCCL's, and mean other things
    by_code = (is_start or run.kind == "peer") and failure.status == "error" and failure.code in DECLINED
    by_words = is_start and (gpu_state.NO_ROOM.search(failure.detail) or gpu_state.TAKEN.search(failure.detail))
    return "untested" if by_code or by_words or gpu_state.proves_nothing(failure) else "failed"


def fails_without_gpus(on_gpus: Run, on_cpu: Run | None) -> bool:
    """Whether a launcher's job stops at the same step on the CPU back end, so that NCCL is not at fault."""
    return bool(on_cpu and on_cpu.failure and on_gpus.failure and on_cpu.failure.name == on_gpus.failure.name)

"""Run the kernels, each framework's ops and the peer copies on the GPUs: side by side, but never two on one GPU."""

from __future__ import annotations

import binascii
import threading
from dataclasses import replace
from functools import partial
from itertools import combinations

from ... import frameworks, resources
from ...analysis import editions, gpu_state, imports, peers
from ...facts import Facts, Framework, Gpu, Run, Step
from ..background import side_by_side
from ..machine.devices import selector
from .runner import Answer, Runner

# The host memory that a worker may take. A framework maps all of cuDNN and cuBLAS.
KERNEL_WORKER_BYTES = 400 << 20
FRAMEWORK_WORKER_BYTES = 3 << 30


def execute(runner: Runner, facts: Facts) -> list[Answer]:
    gpus = _testable(facts)
    kernel_slots, framework_slots = (slots(facts, size) for size in (KERNEL_WORKER_BYTES, FRAMEWORK_WORKER_BYTES))

    def on_one(gpu: Gpu) -> list[Answer]:
        with kernel_slots:
            answers = [run_kernels(runner, facts, gpu, resources.read("kernels/checks.ptx"))]
        gpu = with_memory(gpu, answers)
        for framework in facts.frameworks:
            if framework.gpu_build and _may_go_on(answers, gpu):
                with framework_slots:
                    answers.append(_run_ops(runner, facts, framework, gpu))
        return answers

    answers = [answer for some in side_by_side([partial(on_one, gpu) for gpu in gpus]) for answer in some]
    # On the CPU, an import and the ops still expose the faults of the host and of the packages.
    started = {answer.run.kind for answer in answers if not answer.run.step("start") or answer.run.failure}
    return answers + [
        _run_ops(runner, facts, one, None)
        for one in facts.frameworks
        if one.name not in started and not one.accelerator
    ]


def with_memory(gpu: Gpu, answers: list[Answer]) -> Gpu:
    """Without NVML, only a context can tell the free memory. Jetson's figure leaves out what Linux would give up."""
    seen = (one.data["memory"] for one in answers if one.run.gpus == (gpu.id,) and "memory" in one.data)
    memory = next(seen, None) if gpu.memory_free is None and not gpu.integrated else None
    return replace(gpu, memory_free=memory["free"]) if memory else gpu


def _testable(facts: Facts) -> list[Gpu]:
    """If CUDA could not list the GPUs, each is tried alone, unless there is but one, or no library to try with."""
    gpus, listing = list(facts.visible_gpus), facts.run("devices")
    if not facts.saw("runs") or not listing or not listing.did("load"):
        return []
    return gpus if not listing.failure or len(facts.gpus) > 1 else []


def slots(facts: Facts, size: int) -> threading.Semaphore:
    available = facts.host.memory_available
    return threading.Semaphore(2 if available is None else max(available // size, 1))


def _may_go_on(answers: list[Answer], gpu: Gpu) -> bool:
    """Not on a card that is busy or has failed. A PTX that does not load says nothing about a framework's own code."""
    kernels = answers[0].run
    if gpu_state.busy_reason(kernels, gpu) or any(
        answer.run.abandoned_pid and answer.run.failure for answer in answers
    ):
        return False
    return not kernels.failure or (kernels.failure.name, kernels.failure.status) == ("module", "error")


def _not_started(kind: str, gpu: Gpu, why: str) -> Answer:
    return Answer(Run(kind, (gpu.id,), (Step("start", "skipped", detail=why),)), {})


def run_kernels(runner: Runner, facts: Facts, gpu: Gpu, image: bytes, kind: str = "kernels") -> Answer:
    if gpu_state.occupied(facts, gpu):
        return _not_started(kind, gpu, gpu_state.occupied(facts, gpu))
    pattern = facts.deep and kind == "kernels" and not gpu_state.in_use(facts, gpu)
    request = {"image": binascii.b2a_base64(image).decode(), "memory_pattern": pattern}
    return runner.run("run_kernels", kind, (gpu.id,), request, {**selector(facts, gpu), "CUDA_CACHE_DISABLE": "1"})


def _run_ops(runner: Runner, facts: Facts, framework: Framework, gpu: Gpu | None, first: str = "") -> Answer:
    """`first` is a line of Python to run before the import."""
    if gpu and gpu_state.occupied(facts, gpu, gpu_state.ROOM_FOR_FRAMEWORK):
        return _not_started(framework.name, gpu, "full")
    own = frameworks.reader(framework, facts.host.system)
    request = {
        "gpu": bool(gpu),
        "version": framework.version,
        "ops": own.ops(gpu),
        "first": first,
        "preload": editions.preload_line(facts, framework) if gpu else "",
    }
    variables = ops_variables(facts, framework, [gpu] if gpu else [])
    ids = (gpu.id,) if gpu else ()
    return runner.run(f"ops_{framework.name}", framework.name, ids, request, variables, facts.python.executable)


def run_together(runner: Runner, facts: Facts) -> list[Run]:
    """Paddle and PyTorch in one process, as under PaddleOCR 3. Each repeats its ops after the other's import."""
    passed = {run.kind: run for run in facts.runs if gpu_state.did_all_ops(run) and not run.failure}

    def after(first: str, name: str) -> Run:
        gpu = next((gpu for gpu in facts.gpus if passed[name].gpus == (gpu.id,)), None)
        (framework,) = (one for one in facts.frameworks if one.name == name)
        run = _run_ops(runner, facts, framework, gpu, f"import {first}").run
        return replace(run, kind=imports.TOGETHER, setting=f"import {first}")

    orders = [partial(after, "torch", "paddle"), partial(after, "paddle", "torch")]
    if not {"paddle", "torch"} <= passed.keys():
        return []
    return [order() for order in orders] if any(run.gpus for run in passed.values()) else side_by_side(orders)


def ops_variables(facts: Facts, framework: Framework, gpus: list[Gpu]) -> dict[str, str | None]:
    """With no GPUs, for a run on the CPU."""
    # Only with an empty value does Paddle 1.x leave the driver alone, but Windows takes that for no value.
    none = "-1" if facts.host.system == "windows" else ""
    return {
        "CUDA_MODULE_LOADING": facts.environment.get("CUDA_MODULE_LOADING", "LAZY"),
        "OMP_NUM_THREADS": "1",
        **frameworks.reader(framework, facts.host.system).worker_variables(),
        **(selector(facts, *gpus) if gpus else {"CUDA_VISIBLE_DEVICES": none}),
    }


def copy_between_peers(runner: Runner, facts: Facts) -> list[Run]:
    """Each card with its neighbour, or with --deep with every other. Pairs that share no card run side by side."""
    gpus = peers.free_to_link(facts)
    waiting = list(combinations(gpus, 2) if facts.deep else zip(gpus, gpus[1:]))
    runs: list[Run] = []
    while waiting:
        now: list[tuple[Gpu, Gpu]] = []
        for pair in waiting:
            if not any(gpu in taken for gpu in pair for taken in now):
                now.append(pair)
        runs += side_by_side([partial(_copy, runner, facts, pair) for pair in now])
        # Each hang costs a whole deadline, and may wedge its cards: one for a card is enough.
        hung = {name for run in runs if run.failure and run.failure.status == "hung" for name in run.gpus}
        waiting = [pair for pair in waiting if pair not in now and not any(gpu.id in hung for gpu in pair)]
    return runs


def _copy(runner: Runner, facts: Facts, pair: tuple[Gpu, Gpu]) -> Run:
    return runner.run("run_peer_copy", "peer", (pair[0].id, pair[1].id), variables=selector(facts, *pair)).run

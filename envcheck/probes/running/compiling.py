"""With --deep: compile the test kernels with the user's own nvcc, and run what comes out."""

from __future__ import annotations

import os
import tempfile
from dataclasses import replace

from ... import resources
from ...analysis import gpu_state
from ...facts import Facts, Run, Step
from ...knowledge import gpus
from ..files import LOCAL
from .execution import run_kernels
from .runner import KEPT_OUTPUT, Runner


def compile_and_run(runner: Runner, facts: Facts) -> list[Run]:
    """Once for each kind of card. With no card to run on, it only compiles."""
    nvcc = next((tool.path for tool in facts.tools if tool.name == "nvcc" and tool.active), "")
    if not nvcc:
        return []
    cards = {gpu.capability: gpu for gpu in reversed(facts.visible_gpus) if gpu_state.kernels_passed(facts, gpu)}
    if not cards:
        return [Run("nvcc", steps=(_compile(runner, nvcc, [])[0],))]
    runs = []
    for capability, gpu in cards.items():
        step, image = _compile(runner, nvcc, [f"-arch={gpus.sm(capability)}"])
        run = run_kernels(runner, facts, gpu, image, "nvcc").run if image else Run("nvcc", (gpu.id,))
        runs.append(replace(run, steps=(step, *run.steps)))
    return runs


def _compile(runner: Runner, nvcc: str, options: list[str]) -> tuple[Step, bytes]:
    try:
        with tempfile.TemporaryDirectory() as folder:
            source, cubin = os.path.join(folder, "checks.cu"), os.path.join(folder, "checks.cubin")
            with open(source, "wb") as file:
                file.write(resources.read("kernels/checks.cu"))
            command = [nvcc, "-cubin", *options, source, "-o", cubin]
            status, printed = runner.children.output(command, {**runner.environment, "TMPDIR": folder}, runner.timeout)
            image = LOCAL.read_bytes(cubin) if status == 0 else b""
    except OSError as error:
        return Step("compile", "skipped", detail=str(error)), b""
    return Step("compile") if image else Step("compile", "error", status, printed[:KEPT_OUTPUT].strip()), image

"""Faults of NVML alone. CUDA does not need it, so what CUDA did outranks what NVML said."""

from __future__ import annotations

from typing import Iterator

from ...facts import Facts
from ...findings import WARNING, Draft, Rule
from ...queries import states
from ...text import Text, Words
from ..steps import quoted
from .wrong_library import NVML_MISMATCH, VERSIONS_DIFFER, named
from .wsl import UPDATE_WINDOWS_DRIVER

NVML_FAILED = Rule(
    "nvml-failed",
    "driver-bad-state",
    WARNING,
    Text("CUDA starts, but NVML fails", "CUDA 可以启动，但 NVML 出错"),
    Text(
        "Run nvidia-smi, which should fail the same way. A reboot usually cures it.",
        "运行 nvidia-smi，它应当以同样的方式出错。通常重启即可解决。",
    ),
    Text(
        "nvidia-smi and NCCL need NVML. Without it, nothing is known of the cards' health or of their other users. "
        "Where CUDA works on every card, this is also what a crash or a hang of NVML comes to.",
        "nvidia-smi 和 NCCL 都需要 NVML。没有它就无法得知显卡的健康状况和其他使用者。"
        "只要 CUDA 在每张卡上都正常，NVML 崩溃或卡死也只算这项警告。",
    ),
)
CALLS_IT_LOST = Text("NVML cannot reach {gpu}, but CUDA can", "NVML 无法访问 {gpu}，但 CUDA 可以")


def check_nvml(facts: Facts) -> Iterator[Draft]:
    run = facts.run("nvml")
    if not run or not facts.visible_gpus or facts.driver.cuda_error != 0:
        return
    evidence: list[Words] = [
        CALLS_IT_LOST(gpu=gpu.label) for gpu in facts.gpus if gpu.lost and not states.is_lost(facts, gpu)
    ]
    # An NVML that is not installed is no fault, and a crash or a hang that matters is a finding of its own.
    if run.failure and (run.did("load") if run.failure.status == "error" else states.works_without_nvml(facts)):
        evidence += quoted(run)
    if evidence and facts.driver.nvml_error == NVML_MISMATCH:
        works = any(states.kernels_passed(facts, gpu) for gpu in facts.gpus)
        evidence.append(named(facts.driver.nvml))
        yield VERSIONS_DIFFER.found("driver", severity=WARNING if works else "", evidence=evidence)
    # Integrated GPUs support only a part of NVML.
    elif evidence and not facts.host.jetson and not any(gpu.integrated for gpu in facts.gpus):
        yield NVML_FAILED.found("driver", fix=UPDATE_WINDOWS_DRIVER if facts.host.wsl else None, evidence=evidence)

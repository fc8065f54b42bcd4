"""Half precision."""

from __future__ import annotations

from typing import Iterator

from ...analysis import gpu_state
from ...facts import Facts
from ...findings import ERROR, NOTE, WARNING, Draft, Rule
from ...knowledge import builds, gpus
from ...text import Text
from ..steps import HOW_IT_FAILED, quoted

SLOW_FP16 = Rule(
    "fp16-slow",
    "precision-unsupported",
    NOTE,
    Text("fp16 is much slower than fp32 on {gpus}, and there is no bf16", "{gpus} 的 fp16 远慢于 fp32，且不支持 bf16"),
    Text("Train and infer in fp32, without AMP.", "请使用 fp32 训练和推理，不要开启 AMP。"),
    Text(
        "Pascal cards of compute capability 6.1 do fp16 at 1/64 of their fp32 rate.",
        "计算能力 6.1 的 Pascal 显卡，其 fp16 速度只有 fp32 的 1/64。",
    ),
)

NO_BF16 = Rule(
    "no-bf16",
    "precision-unsupported",
    NOTE,
    Text("no bf16 on {gpus}", "{gpus} 不支持 bf16"),
    Text(
        "Use fp16 with loss scaling, or fp32. A model trained in bf16 can overflow to NaN in fp16.",
        "请使用带 loss scaling 的 fp16，或使用 fp32。以 bf16 训练的模型在 fp16 下可能溢出为 NaN。",
    ),
    Text(
        "bf16 and TF32 need compute capability 8.0, which Volta and Turing cards do not have.",
        "bf16 和 TF32 需要计算能力 8.0，Volta 和 Turing 显卡达不到。",
    ),
    minor=True,
)

HALF_FAILED = Rule(
    "half-precision-failed",
    "precision-unsupported",
    WARNING,
    Text(
        "{title}'s {step} test {failed} on {gpus}, although the card has that format",
        "{gpus} 支持 {step}，但 {title} 的该项测试{failed}",
    ),
    Text("Stay with fp32, or install a newer build.", "请继续使用 fp32，或安装较新的版本。"),
    Text(
        "A matrix product in fp16 or bf16 failed after the one in fp32 had passed. A wrong result, a crash or a "
        "hang is an error.",
        "fp32 的矩阵乘法通过之后，fp16 或 bf16 的矩阵乘法失败。结果有误、崩溃或卡死则为错误。",
    ),
)


def check_formats(facts: Facts) -> Iterator[Draft]:
    for gpu in facts.visible_gpus if facts.saw("environment") else ():
        card = gpus.architecture(gpu.capability)
        if card.slow_fp16:
            yield SLOW_FP16.found(gpu=gpu.id)
        elif "fp16" in card.formats and "bf16" not in card.formats:
            yield NO_BF16.found(gpu=gpu.id)


def check_half_ops(facts: Facts) -> Iterator[Draft]:
    for gpu in facts.visible_gpus:
        for run in gpu_state.own_runs(facts, gpu):
            # After a failure in fp32 these tell nothing new.
            first = run.failure
            only_halves = first and first.name in gpu_state.HALF_OPS and not gpu_state.busy_reason(run, gpu)
            for step in [step for step in run.steps if step.failed and only_halves and step.name in gpu_state.HALF_OPS]:
                yield HALF_FAILED.found(
                    gpu=gpu.id,
                    package=run.kind,
                    severity=WARNING if step.status == "error" else ERROR,
                    evidence=quoted(run, step),
                    title=builds.title(run.kind),
                    step=step.name,
                    failed=HOW_IT_FAILED[step.status],
                )

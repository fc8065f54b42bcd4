"""Cards that others are using."""

from __future__ import annotations

from typing import Iterator

from ...analysis import gpu_state
from ...facts import Facts, Gpu
from ...findings import WARNING, Draft, Fix, Rule
from ...text import Text, Words, size
from ..driver.visibility import keep_visible
from ..steps import quoted

BUSY = Rule(
    "gpu-busy",
    "oom-occupied",
    WARNING,
    Text("{gpus} was not tested: busy ({why})", "{gpus} 未测试：被占用（{why}）"),
    Text("Wait until it is free: nvidia-smi shows who is using it.", "请等待它空闲：nvidia-smi 可以查看是谁在使用。"),
    Text(
        "A card that is full, in exclusive use or prohibited takes no work. It is neither broken nor passed. If "
        "every card is busy, the verdict is unknown.",
        "显存已满、被独占或被禁止计算的显卡无法接受任务。它既不算故障，也不算通过。所有显卡都被占用时，结论为未知。",
    ),
)
WHY = {
    "full": Text("its memory is full", "显存已满"),
    "exclusive": Text("another process has it exclusively", "被其他进程独占"),
    "refused": Text("the driver says so, although it looked free", "驱动如此报告，但它看起来是空闲的"),
    "prohibited": Text("its compute mode is prohibited", "计算模式为 prohibited"),
}
USE_OTHERS = Text("Use the other GPUs:", "请使用其他 GPU：")
RESET_IF_IDLE = Text(
    "If nvidia-smi shows nobody on it, the card needs a reset or a reboot.",
    "如果 nvidia-smi 显示无人使用，则需要复位显卡或重启。",
)
NOBODY_LISTED = Text(
    "No other CUDA program is known to hold its memory. Close programs that draw on it, such as games and browsers. "
    "A container or WSL does not show programs outside it.",
    "没有发现其他 CUDA 程序占用显存。请关闭游戏、浏览器等使用该显卡的程序。容器和 WSL 内看不到外部的程序。",
)
ALLOW = Text(
    "Have its owner allow computing, with `nvidia-smi -c DEFAULT`.", "请管理员用 `nvidia-smi -c DEFAULT` 允许计算。"
)
MEMORY = Text("{gpu}: {free} of {total} free", "{gpu}：共 {total}，空闲 {free}")
OTHERS = Text("{memory}; other processes hold {held}", "{memory}；其他进程占用 {held}")


def memory_line(gpu: Gpu) -> Words:
    if gpu.memory_free is None or not gpu.memory_total:
        return ""
    memory = MEMORY(gpu=gpu.label, free=size(gpu.memory_free), total=size(gpu.memory_total))
    return OTHERS(memory=memory, held=size(gpu.others_memory)) if gpu.others_memory else memory


def check_busy(facts: Facts) -> Iterator[Draft]:
    reasons = {gpu: gpu_state.busy(facts, gpu) for gpu in facts.visible_gpus}
    free = [gpu for gpu, why in reasons.items() if not why]
    for gpu, why in reasons.items():
        if why:
            advice = {"prohibited": ALLOW, "refused": RESET_IF_IDLE}.get(why, BUSY.fix)
            if why == "full" and gpu_state.has_neighbours(facts, gpu) is False:
                advice = NOBODY_LISTED
            fix = Fix(advice, USE_OTHERS, keep_visible(facts, free)) if free else advice
            refusals = [line for run in gpu_state.own_runs(facts, gpu) for line in quoted(run)]
            yield BUSY.found(gpu=gpu.id, fix=fix, evidence=[memory_line(gpu), *refusals], why=WHY.get(why, why))

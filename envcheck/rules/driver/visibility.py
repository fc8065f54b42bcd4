"""Settings that hide GPUs."""

from __future__ import annotations

import re
from typing import Iterator, Sequence

from ...analysis import gpu_code, gpu_state, visible
from ...analysis.visible import VARIABLE
from ...facts import Facts, Gpu
from ...findings import ERROR, NOTE, WARNING, Draft, Fix, Manual, Rule
from ...fixes import shell
from ...fixes.actions import SetInShell
from ...text import Text

NO_DEVICE, INVALID_DEVICE = 100, 101  # the second is what cuInit gives for a repeated item

HIDES_ALL = Rule(
    "visible-devices-hide-all",
    "no-visible-device",
    ERROR,
    Text("CUDA_VISIBLE_DEVICES={value} hides every GPU", "CUDA_VISIBLE_DEVICES={value} 隐藏了所有 GPU"),
    Text(
        "Unset it, or list GPUs that exist. If a scheduler set it, ask the scheduler for a GPU.",
        "取消该变量，或改为实际存在的 GPU。若它由调度系统设置，请向调度系统申请 GPU。",
    ),
    Text(
        "The value lists indices or UUIDs, and ends at the first item that is neither. An empty value, -1, `all` "
        "and a repeated item all leave no GPU. In a container the indices start at 0.",
        "该变量列出 GPU 的序号或 UUID，遇到第一个无效项即结束。空值、-1、`all` 或重复项都会导致没有可用的 GPU。"
        "容器内的序号从 0 开始。",
    ),
    explains=("mig-without-instances", "no-gpu-found", "cuda-init-failed"),
)
ENDS_AT = Text(
    "the list ends at {item}, which names no GPU or repeats one", "列表在 {item} 处结束：它不是有效的 GPU，或与前面重复"
)
GPU_COUNT = Text("GPUs on this machine: {count}", "本机的 GPU 数量：{count}")
ASK_SCHEDULER = Text(
    "This {scheduler} job has no GPU. Ask for one when you submit it{option}, and leave CUDA_VISIBLE_DEVICES to the "
    "scheduler.",
    "此 {scheduler} 作业没有分配到 GPU。请在提交作业时申请{option}，CUDA_VISIBLE_DEVICES 应由调度系统设置。",
)
SLURM_OPTION = Text(", with --gres=gpu:1", "（使用 --gres=gpu:1）")
RETYPE = Text(
    "Write the numbers with ASCII commas between them, and nothing else.", "请只写序号，并用英文半角逗号分隔。"
)

CUT_SHORT = Rule(
    "visible-devices-cut-short",
    "no-visible-device",
    WARNING,
    Text(
        "CUDA_VISIBLE_DEVICES={value} is read only up to {item}, which names no GPU",
        "CUDA_VISIBLE_DEVICES={value} 只读到 {item} 为止：它不是有效的 GPU",
    ),
    Text("List only GPUs that exist.", "只列出实际存在的 GPU。"),
    Text(
        "CUDA silently drops an invalid item and all that follows it. It knows no ranges, and no separator but the "
        "ASCII comma.",
        "CUDA 会静默丢弃无效项及其后的所有内容。它不支持范围写法，分隔符只能是英文半角逗号。",
    ),
)
MISTYPED = Text(
    "CUDA_VISIBLE_DEVICES={value} is mistyped: CUDA sees {seen} of the {meant} GPUs that it names",
    "CUDA_VISIBLE_DEVICES={value} 写法有误：它指定了 {meant} 个 GPU，CUDA 只看到 {seen} 个",
)

MIG_HIDES = Rule(
    "mig-hides-gpus",
    "no-visible-device",
    WARNING,
    Text("because of MIG, a program started here sees only {seen}", "由于启用了 MIG，从这里启动的程序只能看到 {seen}"),
    Text(
        "Give each program one GPU: set CUDA_VISIBLE_DEVICES to its UUID, which this lists:",
        "请给每个程序指定一个 GPU：把 CUDA_VISIBLE_DEVICES 设为它的 UUID。查看 UUID：",
    ),
    Text(
        "Once CUDA lists a MIG instance, it lists no whole card, and older drivers list no second instance. With only "
        "instances on the machine and no list of your own, this is a note.",
        "CUDA 一旦列出 MIG 实例，就不再列出整卡；较旧的驱动也不会列出第二个实例。"
        "若机器上只有 MIG 实例且未自行指定列表，则仅作提示。",
    ),
)
EACH_ALONE = Text("tested, each in a process of its own: {gpus}", "已在各自的进程中单独测试：{gpus}")

HIDES_SOME = Rule(
    "visible-devices-hide-some",
    "no-visible-device",
    NOTE,
    Text(
        "CUDA_VISIBLE_DEVICES={value} hides {hidden}, which went untested",
        "CUDA_VISIBLE_DEVICES={value} 隐藏了 {hidden}，它们未被测试",
    ),
    Text(
        "Unset it to test them too. Its indices are nvidia-smi's only with CUDA_DEVICE_ORDER=PCI_BUS_ID.",
        "取消该变量即可一并测试。只有设置 CUDA_DEVICE_ORDER=PCI_BUS_ID 时，其序号才与 nvidia-smi 一致。",
    ),
    Text(
        "envcheck tests the GPUs that a program started from this shell would see.",
        "envcheck 只测试从当前 shell 启动的程序所能看到的 GPU。",
    ),
)
OTHER_JOBS = Text(
    "They may belong to other jobs: ask {scheduler} for more, rather than unset it.",
    "它们可能属于其他作业：如需更多 GPU，请向 {scheduler} 申请，不要取消该变量。",
)


TOO_FEW = Rule(
    "fewer-gpus-than-expected",
    "no-visible-device",
    ERROR,
    Text("usable GPUs: {usable}; expected: {expected}", "可用的 GPU 有 {usable} 个，预期为 {expected} 个"),
    Text(
        "See the other findings, and compare with `nvidia-smi -L` and `lspci`.",
        "请查看其他结果，并与 `nvidia-smi -L` 和 `lspci` 的输出对照。",
    ),
    Text(
        "--expect-gpus counts the GPUs that one program would see, are not busy, and passed their tests.",
        "--expect-gpus 统计的是单个程序可见、空闲且通过测试的 GPU。",
    ),
)
COUNTS = Text(
    "{present} present, {visible} visible, {busy} busy", "共 {present} 个，可见 {visible} 个，被占用 {busy} 个"
)


def keep_visible(facts: Facts, gpus: Sequence[Gpu]) -> Fix:
    """The variables that hide every other GPU."""
    return Fix(*(SetInShell(name, value) for name, value in visible.variables_to_keep(facts, gpus).items()))


def ask_the_scheduler(facts: Facts) -> Text:
    return ASK_SCHEDULER(scheduler=facts.host.scheduler, option=SLURM_OPTION if facts.host.scheduler == "Slurm" else "")


def seen_by_one_program(facts: Facts) -> list[Gpu]:
    """The GPUs that CUDA listed. If it could list none, those that it should have listed."""
    return [gpu for gpu in facts.visible_gpus if gpu.cuda_index is not None] or list(facts.visible_gpus)


def check_visible_devices(facts: Facts) -> Iterator[Draft]:
    value, listing = facts.environment.get(VARIABLE), facts.run("devices")
    if value is None or not listing or not listing.did("load"):
        return
    cards = [gpu for gpu in facts.gpus if gpu.mig != "parent" and not gpu_state.is_lost(facts, gpu)]
    # Without NVML only the visible GPUs are known, so the value's indices cannot be checked.
    listed = any(gpu.source == "nvml" for gpu in cards)
    selection, shown, seen = visible.select(value, facts.gpus), shell.quote(value[:200]), len(facts.visible_gpus)
    meant = visible.meant(value)
    meant = visible.select(",".join(meant), facts.gpus).items if listed else meant
    retyped = Fix(RETYPE, SetInShell(VARIABLE, ",".join(meant)))
    is_void = facts.driver.cuda_error == INVALID_DEVICE or not re.match(r"\s*(\+?[0-9]|GPU-|MIG-)", value)
    names_none = not selection.items if listed else is_void
    if (names_none and not seen) or (meant and listed and facts.driver.cuda_error == NO_DEVICE):
        unset = SetInShell(VARIABLE, None)
        yield HIDES_ALL.found(
            VARIABLE,
            fix=retyped if meant else ask_the_scheduler(facts) if facts.host.scheduler else unset,
            evidence=[
                ENDS_AT(item=shell.quote(selection.rejected)) if selection.rejected else "",
                GPU_COUNT(count=len(cards)) if listed else "",
            ],
            value=shown,
        )
    elif 0 < seen < len(meant):
        yield CUT_SHORT.found(VARIABLE, message=MISTYPED, fix=retyped, value=shown, seen=seen, meant=len(meant))
    elif listed and selection.rejected and 0 < seen <= len(selection.items):
        shortened = SetInShell(VARIABLE, ",".join(selection.items))
        yield CUT_SHORT.found(VARIABLE, fix=shortened, value=shown, item=shell.quote(selection.rejected))
    elif 0 < seen < len(cards):
        fix = OTHER_JOBS(scheduler=facts.host.scheduler) if facts.host.scheduler else None
        hidden = ", ".join(gpu.label for gpu in cards if not gpu.visible)
        yield HIDES_SOME.found(VARIABLE, fix=fix, value=shown, hidden=hidden)


def check_mig(facts: Facts) -> Iterator[Draft]:
    seen, value = seen_by_one_program(facts), facts.environment.get(VARIABLE)
    others = [gpu for gpu in facts.visible_gpus if gpu not in seen]
    asked = 0 if value is None else len(visible.select(value, facts.gpus).items)
    if any(gpu.mig for gpu in seen) and (others or asked > len(seen)):
        yield MIG_HIDES.found(
            "MIG",
            severity=WARNING if asked or not all(gpu.mig for gpu in others) else NOTE,
            fix=Manual("nvidia-smi -L"),
            evidence=[EACH_ALONE(gpus=", ".join(gpu.label for gpu in others)) if others and facts.saw("runs") else ""],
            seen=", ".join(gpu.label for gpu in seen),
        )


def check_expected_gpus(facts: Facts) -> Iterator[Draft]:
    if facts.expect_gpus is None:
        return
    seen = seen_by_one_program(facts)
    free = [gpu for gpu in seen if not gpu_state.busy(facts, gpu)]
    usable = [gpu for gpu in free if _usable(facts, gpu)]
    if len(usable) < facts.expect_gpus:
        present = sum(gpu.mig != "parent" for gpu in facts.gpus)
        counts = COUNTS(present=present, visible=len(seen), busy=len(seen) - len(free))
        yield TOO_FEW.found("GPUs", evidence=[counts], rank=1, usable=len(usable), expected=facts.expect_gpus)


def _usable(facts: Facts, gpu: Gpu) -> bool:
    if facts.saw("runs"):
        return gpu_state.proven(facts, gpu)
    unserved = (gpu_code.service(facts, framework.name, gpu).kind == "none" for framework in facts.frameworks)
    return facts.driver.cuda_error == 0 and not any(unserved)

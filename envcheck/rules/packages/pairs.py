"""Two frameworks in one environment. PaddleOCR 3 brings PyTorch to Paddle 3, and each wants its own libraries."""

from __future__ import annotations

from typing import Iterator

from ...analysis import gpu_state, imports, pins
from ...facts import Facts
from ...findings import ERROR, NOTE, WARNING, Draft, Fix, Rule
from ...fixes.builds import torch_for_cpu
from ...knowledge import builds
from ...knowledge.versions import major
from ...specifiers import parse, pin
from ...text import Text, Words, listed
from ..steps import quoted

TWO_ENVIRONMENTS = Text("Give each an environment of its own.", "请为它们各建一个环境。")

CLASH = Rule(
    "frameworks-share-environment",
    "library-conflict",
    ERROR,
    Text(
        "{titles} need different versions of the same NVIDIA libraries",
        "{titles} 需要同一批 NVIDIA 库的不同版本",
    ),
    TWO_ENVIRONMENTS,
    Text(
        "Each pins NVIDIA's wheels exactly, and only one version can be installed. Wheels for two CUDA majors have "
        "different names, but overwrite each other's files. The loser may fail to import, with `undefined symbol`. "
        "If both ran on the GPU in one process, this is a warning.",
        "两者都精确锁定 NVIDIA 的 wheel，而同一个 wheel 只能安装一个版本；不同 CUDA 主版本的 wheel 虽然名称不同，"
        "却会互相覆盖文件。被覆盖的一方导入时可能报 `undefined symbol`。"
        "若两者已在同一进程中在 GPU 上运行成功，则为警告。",
    ),
    explains=("nvidia-pin-unmet", "nvidia-packages-overlap", "frameworks-need-two-cudas", "frameworks-fail-together"),
)
ASKS = Text("{one} asks for {first}, and {other} for {second}", "{one} 要求 {first}，而 {other} 要求 {second}")

UNTRIED = Rule(
    "frameworks-not-tried-together",
    "library-conflict",
    WARNING,
    Text("whether {titles} can share a process is not known", "尚不清楚 {titles} 能否在同一进程中使用"),
    TWO_ENVIRONMENTS,
    Text(
        "The libraries that one loads are then used by the other. On Windows each brings its own copies of the same "
        "DLLs, and the second import often fails with WinError 127. On Linux, the versions that a build from a "
        "vendor's index pins are not always known. The verdict is unknown until both have run in one process.",
        "一方已加载的库会被另一方沿用。在 Windows 上，两者各自带有同名 DLL，后导入的一方常报 WinError 127；"
        "在 Linux 上，厂商索引中的构建锁定了哪些版本并不总是已知。两者在同一进程中运行过之前，结论为无法确定。",
    ),
)
OR_TRY = Text(
    "In the installed environment, envcheck without --no-run tries them together.",
    "在装好的环境中运行 envcheck（不加 --no-run），它会把两者放在一起测试。",
)
SAME_DLLS = Text("each loads its own copies of the same DLLs", "两者各自加载同名 DLL 的不同副本")
PINS_UNKNOWN = Text("which NVIDIA libraries {title} needs is not known", "不清楚 {title} 需要哪些版本的 NVIDIA 库")

TOGETHER = Rule(
    "frameworks-fail-together",
    "library-conflict",
    ERROR,
    Text(
        "Paddle and PyTorch each work alone, but fail in one process",
        "Paddle 和 PyTorch 单独使用都正常，但在同一个进程中会出错",
    ),
    TWO_ENVIRONMENTS,
    Text(
        "The framework that is imported first decides which cuDNN, NCCL and C++ libraries both get. PaddleOCR 3 "
        "imports both. If one order of imports works, this is a warning.",
        "先导入的框架决定了两者使用哪一份 cuDNN、NCCL 和 C++ 库，而 PaddleOCR 3 会同时导入两者。"
        "若有一种导入顺序可用，则为警告。",
    ),
)
ONE_ORDER = Text(
    "Paddle and PyTorch work in one process only if the program starts with `{line}`",
    "只有程序先执行 `{line}`，Paddle 和 PyTorch 才能在同一个进程中使用",
)
AFTER = Text("after `{line}`:", "执行 `{line}` 之后：")
USE_ORDER = Text("Make `{line}` the program's first import.", "请把 `{line}` 作为程序的第一条导入语句。")

SIDE_BY_SIDE = Rule(
    "frameworks-side-by-side",
    "library-conflict",
    NOTE,
    Text("{titles} share this environment", "{titles} 共用此环境"),
    Text("If they fail in one process, import torch first.", "若在同一进程中出错，请先导入 torch。"),
    Text(
        "Their pins do not clash. The libraries that one loads are then used by the other, so the order of the "
        "imports can still matter.",
        "两者锁定的版本不冲突。但一方已加载的库会被另一方沿用，因此导入顺序仍可能有影响。",
    ),
    minor=True,
)
OR_APART = Text(
    "PyTorch then runs on the CPU, which is enough for PaddleOCR. To use both on the GPU, give each an environment "
    "of its own instead.",
    "此后 PyTorch 在 CPU 上运行，这对 PaddleOCR 已经足够。若两者都要使用 GPU，请改为各建一个环境。",
)


def check_pins_together(facts: Facts) -> Iterator[Draft]:
    names = [framework.name for framework in facts.gpu_frameworks]
    if len(names) < 2 or not (facts.saw("environment") or facts.listing):
        return
    disputes, doubts, against_extra = list(pins.disputes(facts)), list(_doubts(facts)), _unknown_beside_extra(facts)
    if disputes:
        disputing = dict.fromkeys(name for dispute in disputes for name in (dispute.one, dispute.other))
        yield CLASH.found(
            "frameworks",
            severity=WARNING if imports.ran_together(facts) == "gpu" else ERROR,
            fix=keeping_apart(facts),
            evidence=[
                ASKS(one=builds.title(one), first=first, other=builds.title(other), second=second)
                for one, first, other, second in disputes[:4]
            ],
            rank=-1,  # if PyTorch moves to the CPU, what else is wrong with its build no longer matters
            titles=listed(map(builds.title, disputing)),
        )
    elif doubts:
        titles = listed(map(builds.title, ("paddle", "torch")))
        yield UNTRIED.found("frameworks", fix=Fix(keeping_apart(facts), OR_TRY), evidence=doubts, titles=titles)
    elif against_extra:
        evidence = [PINS_UNKNOWN(title=builds.title(name)) for name in against_extra]
        yield UNTRIED.found("frameworks", evidence=evidence, titles=listed(map(builds.title, names)))
    else:
        yield SIDE_BY_SIDE.found("frameworks", titles=listed(map(builds.title, names)))


def _doubts(facts: Facts) -> Iterator[Words]:
    pair = {one.name: one for one in facts.gpu_frameworks if one.name in ("paddle", "torch")}
    was_tried = any(run.kind == imports.TOGETHER for run in facts.runs)
    if len(pair) < 2 or not pair["paddle"].pip_libraries or was_tried:
        return
    if facts.host.system == "windows":
        yield SAME_DLLS
    else:
        unknown = (name for name in pair if not pins.has_main_pins(pins.pinned(facts, name)))
        yield from (PINS_UNKNOWN(title=builds.title(name)) for name in unknown)


def _unknown_beside_extra(facts: Facts) -> list[str]:
    """In a list: the builds whose pins are not known, beside an extra that pins wheels for the same CUDA exactly."""
    extras = (one for one in facts.gpu_frameworks if facts.listing and facts.host.system != "windows")
    cudas = {
        major(one.cuda)
        for one in extras
        if any(pin(wish.specifier) and facts.package(wish.name) for wish in map(parse, one.extra_pins))
    }
    bringing = (one.name for one in facts.gpu_frameworks if one.pip_libraries and major(one.cuda) in cudas)
    return [name for name in bringing if not pins.pinned(facts, name)]


def check_runs_together(facts: Facts) -> Iterator[Draft]:
    runs = [run for run in facts.runs if run.kind == imports.TOGETHER and not gpu_state.proves_nothing(run.failure)]
    runs = [
        run for run in runs if not any(run.gpus == (gpu.id,) and gpu_state.busy_reason(run, gpu) for gpu in facts.gpus)
    ]
    failed, working = [run for run in runs if run.failure], [run.setting for run in runs if not run.failure]
    if failed:
        yield TOGETHER.found(
            "paddle",
            severity=WARNING if working else ERROR,
            message=ONE_ORDER if working else None,
            fix=Fix(USE_ORDER(line=working[0])) if working else keeping_apart(facts),
            evidence=[line for run in failed for line in (AFTER(line=run.setting), *quoted(run))],
            line="".join(working),
        )._replace(runs=tuple(failed))


def keeping_apart(facts: Facts) -> Fix:
    install = torch_for_cpu(facts) if facts.framework("paddle") else None
    return Fix(install.text(facts), OR_APART, install) if install else Fix(TWO_ENVIRONMENTS)

"""The rules that are Paddle's alone."""

from __future__ import annotations

import re
from typing import Iterator

from ..analysis import gpu_state
from ..facts import Facts
from ..facts.software import file_name
from ..findings import ERROR, NOTE, WARNING, Draft, Fix, Manual, Rule
from ..fixes import shell
from ..fixes.actions import SetInShell
from ..fixes.steps import fix_of
from ..fixes.supply import expose
from ..frameworks import allocator
from ..knowledge.versions import major
from ..text import Text, size
from .driver.visibility import seen_by_one_program
from .libraries.loading import OTHER_NAME, described
from .runs.sharing import memory_line

INITIAL, FRACTION = "FLAGS_initial_gpu_memory_in_mb", "FLAGS_fraction_of_gpu_memory_to_use"

AVX = Rule(
    "cpu-lacks-avx",
    "host-abi",
    ERROR,
    Text("Paddle needs AVX, which this CPU does not offer", "Paddle 需要 AVX 指令集，而此 CPU 不支持"),
    Text(
        "In a virtual machine, pass the host's CPU type through. Otherwise use a `noavx` build, which exists up to "
        "Paddle 2.4.",
        "如果是虚拟机，请直通宿主机的 CPU 类型。否则请使用 `noavx` 构建（Paddle 2.4 及更早版本提供）。",
    ),
    Text(
        "Without AVX, Paddle dies of an illegal instruction. Virtual machines often hide it.",
        "没有 AVX 时 Paddle 会因非法指令而崩溃。虚拟机经常会隐藏该指令集。",
    ),
)

HOME = Rule(
    "paddle-needs-home",
    "python-package",
    WARNING,
    Text(
        "Paddle's import writes to the home folder, and {home} is not writable",
        "导入 Paddle 时需要写入主目录，而 {home} 不可写",
    ),
    Text("Give it a home that it can write to.", "为它指定一个可写的主目录。"),
    Text(
        "`import paddle` creates ~/.cache/paddle. That fails for a container's user without a home, and on a "
        "read-only file system.",
        "`import paddle` 会创建 ~/.cache/paddle。容器用户没有主目录或文件系统只读时就会失败。",
    ),
)

SELECTED_INVALID = Rule(
    "selected-gpus-invalid",
    "no-visible-device",
    ERROR,
    Text(
        "FLAGS_selected_gpus={value} names a GPU that Paddle does not have; it sees {count}, counted from 0",
        "FLAGS_selected_gpus={value} 指定了 Paddle 看不到的 GPU；它能看到 {count} 个，序号从 0 开始",
    ),
    Text("Unset it, and choose GPUs with CUDA_VISIBLE_DEVICES.", "取消该变量，改用 CUDA_VISIBLE_DEVICES 选择 GPU。"),
    Text(
        "Paddle's own list counts within CUDA_VISIBLE_DEVICES, not within the machine.",
        "Paddle 的这个列表是在 CUDA_VISIBLE_DEVICES 的范围内编号的，而不是整机范围。",
    ),
    variables=("FLAGS_selected_gpus",),
)

SELECTED_SOME = Rule(
    "selected-gpus-hide-some",
    "no-visible-device",
    NOTE,
    Text(
        "FLAGS_selected_gpus={value} keeps Paddle to {used} of the {count} visible GPUs",
        "FLAGS_selected_gpus={value} 使 Paddle 只使用 {count} 个可见 GPU 中的 {used} 个",
    ),
    Text("Unset it to use them all.", "取消该变量即可使用全部 GPU。"),
    Text(
        "Paddle uses only the GPUs in this list. envcheck tests all the visible ones.",
        "Paddle 只使用该列表中的 GPU，而 envcheck 会测试所有可见的 GPU。",
    ),
)

ALLOCATOR = Rule(
    "allocator-asks-too-much",
    "oom-occupied",
    WARNING,
    Text(
        "at start-up this Paddle reserves {asked} on {gpus}, more than is free",
        "此 Paddle 启动时会在 {gpus} 上预留 {asked}，超过了空闲显存",
    ),
    Text("Let it take memory as it needs it.", "让它按需分配显存。"),
    Text(
        "Before 1.7, and with FLAGS_allocator_strategy=naive_best_fit, Paddle reserves one large block at once: "
        "FLAGS_initial_gpu_memory_in_mb, or else FLAGS_fraction_of_gpu_memory_to_use of the card.",
        "1.7 之前的版本，或设置了 FLAGS_allocator_strategy=naive_best_fit 时，Paddle 会一次预留一大块显存："
        "大小为 FLAGS_initial_gpu_memory_in_mb，否则按 FLAGS_fraction_of_gpu_memory_to_use 的比例。",
    ),
    variables=("FLAGS_allocator_strategy", INITIAL, FRACTION),
)

TENSORRT = Rule(
    "paddle-tensorrt-unusable",
    "library-missing",
    NOTE,
    Text(
        "Paddle Inference cannot use TensorRT: it was built with {built}, and {found}",
        "Paddle Inference 无法使用 TensorRT：它基于 {built} 编译，但{found}",
    ),
    Text(
        "Only if you enable TensorRT: install TensorRT {built}, and put its lib folder on the loader's path.",
        "仅在启用 TensorRT 时才需处理：请安装 TensorRT {built}，并把其 lib 目录加入库搜索路径。",
    ),
    Text(
        "A predictor works without TensorRT, until a program calls `enable_tensorrt_engine`, as PaddleOCR does for "
        "`use_tensorrt`. Paddle then opens libnvinfer.so, which must be of the major that it was built with.",
        "不使用 TensorRT 时预测器可以正常工作。程序调用 `enable_tensorrt_engine`（如 PaddleOCR 的 `use_tensorrt`）后，"
        "Paddle 会打开 libnvinfer.so，其主版本必须与编译时一致。",
    ),
)
NO_TENSORRT = Text("finds none", "找不到 TensorRT 的库")
OTHER_TENSORRT = Text("loads {version}", "加载的是 {version}")


def check_paddle_host(facts: Facts) -> Iterator[Draft]:
    framework, host = facts.framework("paddle"), facts.host
    if not framework or not facts.saw("environment"):
        return
    imported = gpu_state.ran_anywhere(facts, "paddle", "import")
    has_fallback = major(framework.version) == 1 or any("noavx" in binary.name for binary in facts.binaries)
    if host.avx is False and not has_fallback and not imported and not facts.saw("image"):
        yield AVX.found("CPU", package="paddle")
    if host.home_usable is False and not imported:
        command = 'export HOME="$(mktemp -d)"' if host.system != "windows" else "set USERPROFILE=%TEMP%"
        command = {"powershell": "$env:USERPROFILE = $env:TEMP", "dockerfile": "ENV HOME=/tmp"}.get(host.shell, command)
        yield HOME.found("paddle", package="paddle", fix=Manual(command), home=host.home)


def check_selected_gpus(facts: Facts) -> Iterator[Draft]:
    value, paddle, count = (
        facts.environment.get("FLAGS_selected_gpus"),
        facts.framework("paddle"),
        len(seen_by_one_program(facts)),
    )
    if not value or not paddle or not paddle.gpu_build or not count or not facts.saw("machine"):
        return
    items = {item.strip() for item in value.split(",") if item.strip()}
    fix = SetInShell("FLAGS_selected_gpus", None)
    shown = shell.quote(value[:200])
    if not items <= set(map(str, range(count))):
        yield SELECTED_INVALID.found("paddle", fix=fix, value=shown, count=count)
    elif len(items) < count:
        yield SELECTED_SOME.found("paddle", fix=fix, value=shown, count=count, used=len(items))


def _number(facts: Facts, name: str, default: float) -> float:
    value = facts.environment.get(name, "").strip()
    return float(value) if re.fullmatch(r"[0-9]{0,9}\.?[0-9]{1,9}", value) else default


def check_allocator(facts: Facts) -> Iterator[Draft]:
    framework = facts.framework("paddle")
    if not framework or not framework.gpu_build or not facts.saw("machine"):
        return
    default = allocator(framework.version)
    if facts.environment.get("FLAGS_allocator_strategy", default.strategy) == "auto_growth":
        return
    initial = _number(facts, INITIAL, 0) * gpu_state.MIB
    fraction = _number(facts, FRACTION, 0.5 if facts.host.system == "windows" else 0.92)
    setting = ("FLAGS_allocator_strategy", "auto_growth") if default.strategy == "auto_growth" else (FRACTION, "0")
    fix = Fix(SetInShell(INITIAL, None) if initial else None, SetInShell(*setting))
    for gpu in facts.visible_gpus:
        if gpu.memory_free is not None and gpu.memory_total and not gpu_state.busy(facts, gpu):
            asked = initial or fraction * (gpu.memory_total if default.share_of == "total" else gpu.memory_free)
            if asked > gpu.memory_free:
                yield ALLOCATOR.found(gpu=gpu.id, fix=fix, evidence=[memory_line(gpu)], asked=size(asked))


def check_tensorrt(facts: Facts) -> Iterator[Draft]:
    steps = (run.step("tensorrt") for run in facts.runs if run.kind == "paddle")
    said = re.match(r"built with ([0-9.]+); (?:loads ([0-9.]+))?", next((step.detail for step in steps if step), ""))
    if said and major(said[1]) != major(said[2] or ""):
        found = OTHER_TENSORRT(version=said[2]) if said[2] else NO_TENSORRT
        yield TENSORRT.found("TensorRT", package="paddle", built=said[1], found=found)


def check_bare_libcuda(facts: Facts) -> Iterator[Draft]:
    libcuda = facts.driver.libcuda
    unmet = [one for one in facts.needs if (one.package, one.names, one.found) == ("paddle", ("libcuda.so",), None)]
    said = [step.detail + run.output for run in facts.runs if run.kind == "paddle" for step in run.steps if step.failed]
    # Few operators open libcuda.so, so its absence is reported only once a log or a run shows it.
    if (
        unmet
        and libcuda
        and libcuda.origin != "stub"
        and any(re.search(r"\(libcuda\.so\)|: libcuda\.so\s", text) for text in said)
    ):
        yield OTHER_NAME.found(
            "driver",
            package="paddle",
            fix=fix_of(facts, expose(facts, unmet[0], libcuda)),
            evidence=[described(libcuda)],
            title="Paddle",
            name="libcuda.so",
            present=file_name(libcuda.path),
        )

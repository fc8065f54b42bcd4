"""A framework's failed import or op. These are symptoms, which a rule that knows the cause takes over."""

from __future__ import annotations

import re
from typing import Iterator

from ...analysis import gpu_state, imports
from ...facts import Facts, Gpu, Run, Step
from ...findings import ERROR, WARNING, Draft, Manual, Rule
from ...fixes import shell
from ...fixes.packages import reinstall
from ...knowledge import builds
from ...specifiers import name_of
from ...text import Text, Words
from ..packages.import_causes import cause_of
from ..steps import HOW_IT_FAILED, cause_in, failure_text, fix_in, quoted
from .kernels import DRIVER_CAUSES

USUAL_CAUSES = {"cuDNN": "cudnn-mismatch", "cuBLAS": "library-conflict"}
# What can make an op fail without naming itself.
VAGUE_CAUSES = ("driver-too-old", "arch-not-built", "ptx-too-new", "library-missing", "library-conflict")
IMPORT_CAUSES = {
    "host-abi": ("host-abi",),
    "library-conflict": ("library-conflict",),
    "library-missing": ("linked-library-missing", "system-library-missing", "package-damaged"),
}
IMPORT_WORDS = {
    r"numpy|protobuf": "python-package-too-new",
    r"\.cache|Permission denied|Read-only file|nonexistent": "paddle-needs-home",
    r"libcuda\.so|nvcuda\.dll": "driver-missing",
}

KERNELS_RAN = Text(
    "The GPU and the driver are fine: the test kernels ran.", "GPU 和驱动没有问题：测试核函数已正常运行。"
)

IMPORT_FAILED = Rule(
    "framework-import-failed",
    "python-package",
    ERROR,
    Text("{title} cannot be imported", "无法导入 {title}"),
    Text(
        "Look for a missing or unfit dependency, and see the whole error:",
        "请检查是否有缺失或不兼容的依赖，并查看完整的报错：",
    ),
    Text(
        "The import failed in the checked interpreter, and no other rule says why.",
        "在被检查的解释器中导入失败，且其他规则都无法说明原因。",
    ),
)

OP_FAILED = Rule(
    "framework-op-failed",
    "library-conflict",
    ERROR,
    Text(
        "{title}'s {step} test {failed} on {gpus}; the layer at fault is {layer}",
        "{title} 的 {step} 测试在 {gpus} 上{failed}；出问题的是 {layer}",
    ),
    Text(
        "Check that no other copy of {layer} is on the loader's path (`envcheck -v` lists them), and install it "
        "again. If that does not help, attach the file from `envcheck report` to a ticket.",
        "请确认库搜索路径上没有其他版本的 {layer}（`envcheck -v` 会列出），并重新安装它。"
        "若仍未解决，请在工单中附上 `envcheck report` 生成的文件。",
    ),
    Text(
        "An op failed, gave a wrong result, or ran on the CPU instead, and no other rule says why. Elementwise ops, "
        "reductions and random numbers are the framework's own kernels; matmul is cuBLAS; convolution is cuDNN.",
        "某个算子失败、结果有误或退回到了 CPU，且其他规则都无法说明原因。逐元素运算、归约和随机数使用框架自己的核函数；"
        "矩阵乘法使用 cuBLAS；卷积使用 cuDNN。",
    ),
)

COMPILER_FAILED = Rule(
    "xla-failed",
    "toolchain",
    WARNING,
    Text(
        "{title}'s ops work, but XLA cannot compile a function",
        "{title} 的算子正常，但 XLA 无法编译函数",
    ),
    Text(
        "Install the toolkit's ptxas and libdevice, or train with `jit_compile=False`.",
        "请安装 CUDA Toolkit 的 ptxas 和 libdevice，或在训练时使用 `jit_compile=False`。",
    ),
    Text(
        "XLA compiles the functions marked `jit_compile`, and by default Keras's training step. Other programs run.",
        "XLA 用于编译标记了 `jit_compile` 的函数，默认也编译 Keras 的训练步骤。其他程序不受影响。",
    ),
)

CPU_OP_FAILED = Rule(
    "framework-cpu-op-failed",
    "python-package",
    ERROR,
    Text("{title}'s {step} test {failed} even on the CPU", "{title} 的 {step} 测试即使在 CPU 上也{failed}"),
    Text("Install the package again.", "重新安装该软件包。"),
    Text(
        "With no usable GPU the ops run on the CPU. A failure there is in the package, its dependencies or the host.",
        "没有可用的 GPU 时，算子改在 CPU 上运行。此时出错说明问题在软件包、其依赖或主机上。",
    ),
)


def check_imports(facts: Facts) -> Iterator[Draft]:
    for framework in facts.frameworks:
        failed = [run for run in facts.runs if run.kind == framework.name and not run.did("import") and run.failure]
        run, step = (failed[0], failed[0].failure) if failed else (None, None)
        if not run or not step or gpu_state.proves_nothing(step) or gpu_state.lacks_only_the_driver(facts, run):
            continue
        if imports.breaks_shown(facts, run):
            continue
        text = failure_text(run, step)
        cause = cause_in(text)
        known = [*IMPORT_CAUSES.get(cause, ()), "editions-overlap", "module-shadowed", "package-damaged"]
        known += [code for pattern, code in IMPORT_WORDS.items() if re.search(pattern, text, re.IGNORECASE)]
        found = cause_of(facts, run)
        by_hand = Manual(shell.pip(facts, "check"), f'{shell.python(facts)} -c "import {name_of(framework.name)}"')
        yield IMPORT_FAILED.found(
            framework.name,
            package=framework.name,
            cause=cause,
            fix=found.fix if found else fix_in(text, facts) or by_hand,
            evidence=[*quoted(run), *(found.evidence if found else ())],
            run=run,
            explained_by=() if found and imports.missing_module(run) else known,
            title=builds.title(framework.name),
        )


def check_ops(facts: Facts) -> Iterator[Draft]:
    for run in facts.runs:
        if not facts.framework(run.kind) or not run.did("import"):
            continue
        gpu = next((gpu for gpu in facts.gpus if run.gpus == (gpu.id,)), None)
        if gpu_state.proves_nothing(run.failure) or (gpu and gpu_state.busy_reason(run, gpu)):
            continue
        # The first failure of each layer: after it, the others of that layer tell nothing new.
        failures = {gpu_state.LAYERS.get(step.name, ""): step for step in reversed(run.steps) if step.failed}
        for layer, step in reversed(list(failures.items())):
            if step.name == "compiled" and step.status == "error" and gpu_state.did_all_ops(run):
                yield _compiler_failed(facts, run, step)
            elif step.name not in gpu_state.HALF_OPS:
                yield _on_gpu(facts, run, step, gpu, layer) if gpu else _on_cpu(facts, run, step)
            if not gpu or (not layer and step.status != "wrong"):  # an error of the device spoils all that follows
                break


def _compiler_failed(facts: Facts, run: Run, step: Step) -> Draft:
    text = failure_text(run, step)
    return COMPILER_FAILED.found(
        run.kind,
        package=run.kind,
        fix=fix_in(text, facts),
        evidence=quoted(run, step),
        run=run,
        explained_by=["compiler-file-missing"],
        title=builds.title(run.kind),
    )


def _on_cpu(facts: Facts, run: Run, step: Step) -> Draft:
    cause = cause_in(failure_text(run, step))  # on Windows, a GPU build asks for cuDNN and the driver even here
    known = [cause, "host-abi", "python-package-too-new", "editions-overlap", "module-shadowed"]
    return CPU_OP_FAILED.found(
        run.kind,
        package=run.kind,
        cause=cause,
        fix=reinstall(facts, run.kind),
        evidence=quoted(run, step),
        run=run,
        explained_by=[*known, *DRIVER_CAUSES] if cause == "no-visible-device" else known,
        title=builds.title(run.kind),
        step=step.name,
        failed=HOW_IT_FAILED[step.status],
    )


def _on_gpu(facts: Facts, run: Run, step: Step, gpu: Gpu, layer: str) -> Draft:
    title, text = builds.title(run.kind), failure_text(run, step)
    cause = cause_in(text)
    known = [cause, "cudnn-unfit-for-card", "package-damaged"] if cause else [*VAGUE_CAUSES, "package-damaged"]
    if layer != "cuBLAS":
        known.append("cudnn-mismatch" if cause in ("", "library-missing", "library-conflict") else "")
    if step.status == "wrong":  # a library that is missing or unfit to load gives an error, not wrong numbers
        known = ["arch-not-built", "library-wrong-major", *(["cudnn-mismatch"] if layer == "cuDNN" else [])]
    if step.name == "devices":  # Paddle reports any fault of the driver as "no GPU"
        known = [cause, "driver-too-old", "driver-mismatch", "editions-overlap", "stub-on-path"]
    if re.search(r"numpy", text, re.IGNORECASE):
        known.append("python-package-too-new")
    evidence: list[Words] = [KERNELS_RAN if gpu_state.kernels_passed(facts, gpu) else "", *quoted(run, step)]
    return OP_FAILED.found(
        gpu=gpu.id,
        package=run.kind,
        cause=cause or USUAL_CAUSES.get(layer, ""),
        fix=fix_in(text, facts),
        evidence=evidence,
        run=run,
        explained_by=filter(None, known),
        title=title,
        step=step.name,
        failed=HOW_IT_FAILED[step.status],
        layer=layer or title,
    )

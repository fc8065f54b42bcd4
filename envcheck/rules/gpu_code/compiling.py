"""For people who compile CUDA code. Ready-made wheels need no nvcc."""

from __future__ import annotations

from typing import Iterator

from ...analysis import gpu_state
from ...facts import Facts, Tool
from ...findings import NOTE, WARNING, Draft, Rule
from ...fixes.actions import SetInShell
from ...knowledge import builds, cuda, gpus
from ...knowledge.versions import major, older
from ...text import Text
from ..steps import HOW_IT_FAILED, quoted

GCC = Rule(
    "nvcc-rejects-gcc",
    "toolchain",
    NOTE,
    Text(
        "to compile extensions: nvcc {nvcc} takes gcc up to {newest}, and this is gcc {gcc}",
        "编译扩展时：nvcc {nvcc} 最高支持 gcc {newest}，而这里是 gcc {gcc}",
    ),
    Text("Install g++ {newest}, and point nvcc at it.", "请安装 g++ {newest}，并让 nvcc 使用它。"),
    Text(
        "nvcc stops with `unsupported GNU version` on a newer compiler.",
        "遇到更新的编译器时，nvcc 会报 `unsupported GNU version` 并停止。",
    ),
)

CARD = Rule(
    "nvcc-lacks-card",
    "toolchain",
    NOTE,
    Text(
        "to compile extensions: nvcc {nvcc} cannot compile for {gpus}", "编译扩展时：nvcc {nvcc} 无法为 {gpus} 生成代码"
    ),
    Text(
        "Install CUDA toolkit {wanted}, and set CUDA_HOME to it.",
        "请安装 CUDA Toolkit {wanted}，并把 CUDA_HOME 指向它。",
    ),
    Text(
        "Each toolkit knows a range of cards. Outside it nvcc says `Unsupported gpu architecture`.",
        "每个 CUDA Toolkit 只支持一定范围的显卡，超出范围时 nvcc 会报 `Unsupported gpu architecture`。",
    ),
    minor=True,
)
OR_LATER = Text("{version} or later", "{version} 或更新版本")
OR_EARLIER = Text("{version} or earlier", "{version} 或更早版本")

FRAMEWORK = Rule(
    "nvcc-differs-from-framework",
    "toolchain",
    NOTE,
    Text(
        "to compile extensions: nvcc is {nvcc}, but {title} was built with CUDA {cuda}",
        "编译扩展时：nvcc 是 {nvcc}，而 {title} 基于 CUDA {cuda} 编译",
    ),
    Text(
        "Install CUDA toolkit {cuda}, and set CUDA_HOME to it. Ready-made wheels do not use nvcc.",
        "请安装 CUDA Toolkit {cuda}，并把 CUDA_HOME 指向它。现成的 wheel 不使用 nvcc。",
    ),
    Text(
        "An extension should be compiled with the CUDA major of its framework.",
        "扩展应当使用与框架相同的 CUDA 主版本编译。",
    ),
    minor=True,
)

FAILED = Rule(
    "nvcc-test-failed",
    "toolchain",
    WARNING,
    Text(
        "a test kernel compiled with {nvcc} {failed}, at step {step}",
        "用 {nvcc} 编译的测试核函数在 {step} 步骤{failed}",
    ),
    Text(
        "Check that a C++ compiler is installed, and that the driver is as new as this toolkit. Ready-made wheels "
        "are not affected.",
        "请确认已安装 C++ 编译器，且驱动不比该 CUDA Toolkit 旧。现成的 wheel 不受影响。",
    ),
    Text(
        "--deep compiles the test kernels with the nvcc that a build would pick, and runs them.",
        "--deep 会用构建时实际选用的 nvcc 编译测试核函数并运行。",
    ),
)


def _active(facts: Facts, name: str) -> Tool | None:
    return next((tool for tool in facts.tools if tool.name == name and tool.active), None)


def check_nvcc(facts: Facts) -> Iterator[Draft]:
    nvcc, gcc = _active(facts, "nvcc"), _active(facts, "gcc")
    if not nvcc or not nvcc.version or facts.saw("log-only"):
        return
    newest = nvcc.newest_gcc or cuda.newest_gcc(nvcc.version)
    compiled = any(run.kind == "nvcc" and run.did("compile") for run in facts.runs)
    if gcc and newest and major(gcc.version) > newest and not compiled:
        fix = SetInShell("NVCC_PREPEND_FLAGS", f"-ccbin g++-{newest}")
        yield GCC.found("nvcc", fix=fix, nvcc=nvcc.version, newest=newest, gcc=gcc.version)
    for gpu in facts.visible_gpus:
        card = gpus.architecture(gpu.capability)
        if older(nvcc.version, card.first_toolkit):
            yield CARD.found(gpu=gpu.id, nvcc=nvcc.version, wanted=OR_LATER(version=card.first_toolkit))
        elif older(card.last_toolkit, nvcc.version):
            yield CARD.found(gpu=gpu.id, nvcc=nvcc.version, wanted=OR_EARLIER(version=card.last_toolkit))
    for framework in facts.frameworks:
        if framework.cuda and major(framework.cuda) != major(nvcc.version):
            yield FRAMEWORK.found("nvcc", nvcc=nvcc.version, title=builds.title(framework.name), cuda=framework.cuda)


def check_compiled_kernel(facts: Facts) -> Iterator[Draft]:
    nvcc = _active(facts, "nvcc")
    for run in facts.runs:
        gpu = next((gpu for gpu in facts.gpus if (gpu.id,) == run.gpus), None)
        if run.kind == "nvcc" and run.failure and nvcc and not (gpu and gpu_state.busy_reason(run, gpu)):
            yield FAILED.found(
                "nvcc",
                gpu=gpu.id if gpu else "",
                evidence=quoted(run),
                explained_by=["nvcc-rejects-gcc", "nvcc-lacks-card"] if run.failure.name == "compile" else [],
                nvcc=nvcc.path,
                failed=HOW_IT_FAILED[run.failure.status],
                step=run.failure.name,
            )

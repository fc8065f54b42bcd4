"""What was not checked, and why."""

from __future__ import annotations

from typing import Iterator

from ..analysis import gpu_code, gpu_state, imports, peers
from ..facts import Facts, Framework
from ..knowledge import cuda
from ..text import Text, Words

NO_RUN = Text("--no-run was given", "指定了 --no-run")
NOT_HERE = Text("the GPUs are not here", "目标 GPU 不在本机")
NO_TARGET = Text("no --target-gpu was given", "未指定 --target-gpu")
BARE_ROOT = Text("a bare root does not keep it", "单独的根目录不包含这些设置")
READ_NOT_RUN = Text("{script} was read for its variables, not run", "只读取了 {script} 中的变量，没有运行它")
PICK_ONE = Text("{pythons}; pick one with --python", "{pythons}；可用 --python 指定")
NO_ENVIRONMENT = Text(
    "it has no environment yet; `envcheck --requirements {folder}` judges its files",
    "它还没有环境；可用 `envcheck --requirements {folder}` 检查它的依赖文件",
)
ONLY_LISTED = Text("only names and versions were read", "只读取了名称和版本")
NO_GPU = Text("no GPU could be used", "没有可用的 GPU")
ON_CPU = Text("{why}; they ran on the CPU instead", "{why}；已改在 CPU 上运行")
NO_FRAMEWORK = Text("no framework is installed", "没有安装任何框架")
CPU_BUILD = Text("it is a CPU build", "它是 CPU 版本")
NOT_CUDA = Text("it is not a CUDA build", "它不是 CUDA 版本")
NEEDS_DRIVER = Text("it needs the driver, which the host will provide", "它需要驱动，而驱动将由宿主机提供")
AFTER = Text("{framework} could not be imported", "无法导入 {framework}")
LEFT_OUT = {
    "editable": Text(
        "it is your own project; name its module with --import", "它是你自己的项目，请用 --import 指定其模块"
    ),
    "too-many": Text("there are too many; name its module with --import", "应用太多，请用 --import 指定其模块"),
    "offline": Text("it needs the network", "它需要联网"),
}
ABSENT = Text("it imports, but lacks its requirement {names}", "它可以导入，但缺少其依赖 {names}")
NOTHING_IMPORTED = Text("nothing was imported", "没有执行任何导入")
BUSY = Text("{gpu} is busy", "{gpu} 被占用")
BECAUSE = Text("{gpu}: {why}", "{gpu}：{why}")
KERNELS_FAILED = Text("the test kernels failed on {gpu}", "测试核函数在 {gpu} 上失败")
NO_NVML = Text("NVML is not available", "NVML 不可用")
NO_KERNEL_LOG = Text("this user is not allowed to read the kernel log", "无权读取内核日志")
IN_USE = Text("others are using {gpus}", "{gpus} 正被他人使用")
NO_PEER_ACCESS = Text("the driver offers no peer access", "驱动不提供点对点访问")
NEEDS_DEEP = Text("it needs --deep", "需要 --deep")
NO_NCCL = Text("no NCCL was found", "没有找到 NCCL")
TOO_FEW = Text("fewer than two GPUs are idle and working", "空闲且正常的 GPU 不足两个")
NO_NVCC = Text("no nvcc was found", "没有找到 nvcc")
BEYOND_MATRIX = Text("CUDA {cuda} is newer than this envcheck's tables", "CUDA {cuda} 比此版本 envcheck 的数据表更新")
ONLY_READ = Text(
    "{packages}: none of their own GPU code was run",
    "{packages}：没有运行它们自己的 GPU 代码",
)


def skipped(facts: Facts, is_answered: bool) -> Iterator[tuple[str, Words]]:
    if facts.cluster:
        from .cluster import coverage

        yield from coverage.skipped(facts)
        return
    if facts.logs:
        from .logs import ranks

        yield from (("other logs", why) for why in ranks.left_out(facts))
    if facts.saw("log-only"):
        from .logs import confidence

        yield from (("cause", why) for why in confidence.open_question(facts) if not is_answered)
        return
    for framework in facts.frameworks:
        if framework.cuda and not cuda.driver_floor(framework.cuda, "linux"):
            yield "driver version", BEYOND_MATRIX(cuda=framework.cuda)
    if not facts.gpus and not facts.saw("machine"):
        yield "architectures", NO_TARGET
    if facts.listing:
        yield "files", ONLY_LISTED
    if facts.saw("named-files") or facts.listing:
        return
    if facts.image and not facts.image.has_settings:
        yield "the image's ENV", BARE_ROOT
    if facts.image and facts.image.entry_scripts:
        yield "the entry point", READ_NOT_RUN(script=facts.image.entry_scripts[0])
    if facts.image and facts.image.other_pythons:
        yield "other environments", PICK_ONE(pythons=", ".join(facts.image.other_pythons))
    if facts.python.unbuilt_project:
        yield "the project", NO_ENVIRONMENT(folder=facts.python.unbuilt_project)
    yield from _kernels(facts)
    for framework in facts.frameworks:
        yield from _ops(facts, framework)
    if not facts.frameworks:
        yield "framework ops", NO_FRAMEWORK
    others = [
        name for name in gpu_code.gpu_packages(facts) if not facts.framework(name) and not name.startswith("nvidia-")
    ]
    if others:
        yield "other packages", ONLY_READ(packages=", ".join(others))
    yield from _imports(facts)
    if facts.saw("machine") and facts.visible_gpus:
        yield from _health(facts)
    if facts.saw("runs") and sum(not gpu.mig for gpu in facts.visible_gpus) > 1:
        yield from _links(facts)
    if facts.deep and not any(run.kind == "nvcc" for run in facts.runs):
        yield "nvcc", NO_NVCC


def _imports(facts: Facts) -> Iterator[tuple[str, Words]]:
    for run in imports.unfinished(facts):
        step = run.steps[-1]
        if run.package and imports.needs_gpu(run):
            yield f"{run.package} import", NEEDS_DRIVER if facts.for_targets else NO_GPU
        elif run.package and step.status == "skipped":
            why = AFTER(framework=step.detail) if facts.framework(step.detail) else LEFT_OUT.get(step.detail)
            yield f"{run.package} import", why or step.detail
    for run in facts.runs:
        absent = run.step("requirements")
        if absent:
            yield f"all of {run.package}", ABSENT(names=absent.detail)
    if facts.frameworks and not facts.saw("runs") and not any(run.step("import") for run in facts.runs):
        yield "applications", NOTHING_IMPORTED


def _why_no_gpu(facts: Facts) -> Words:
    return NOT_HERE if facts.for_targets else NO_GPU if facts.saw("runs") else NO_RUN


def _kernels(facts: Facts) -> Iterator[tuple[str, Words]]:
    runs = [(gpu, run) for gpu in facts.gpus if (run := facts.run("kernels", gpu.id))]
    if not runs:
        yield "test kernels", _why_no_gpu(facts)
    for gpu, run in runs:
        if gpu_state.busy_reason(run, gpu):
            yield "test kernels", BUSY(gpu=gpu.label)
            continue
        for step in run.steps:
            if step.status == "skipped":
                check = "memory pattern" if step.name == "pattern" else "test kernels"
                yield check, BECAUSE(gpu=gpu.label, why=step.detail)
        if facts.deep and gpu_state.in_use(facts, gpu):
            yield "memory pattern", IN_USE(gpus=gpu.label)


def _ops(facts: Facts, framework: Framework) -> Iterator[tuple[str, Words]]:
    check, on_cpu = f"{framework.name} ops on a GPU", facts.run(framework.name)
    if not any(run.kind == framework.name and run.gpus for run in facts.runs):
        why = NOT_CUDA if framework.accelerator else CPU_BUILD if framework.gpu_build is False else _why_no_gpu(facts)
        yield check, ON_CPU(why=why) if on_cpu and gpu_state.did_all_ops(on_cpu) else why
        if on_cpu and gpu_state.lacks_only_the_driver(facts, on_cpu):
            yield f"{framework.name} import", NEEDS_DRIVER
        return
    for gpu in facts.visible_gpus:
        run = facts.run(framework.name, gpu.id)
        if gpu_state.busy(facts, gpu) and not gpu_state.ops_passed(facts, framework.name, gpu):
            yield check, BUSY(gpu=gpu.label)
        elif not run:
            yield check, KERNELS_FAILED(gpu=gpu.label)


def _health(facts: Facts) -> Iterator[tuple[str, Words]]:
    nvml = facts.run("nvml")
    if facts.driver.nvml_error != 0 or (nvml and nvml.failure):
        yield "health and free memory", NO_NVML
    if facts.hardware.xids is None and facts.hardware.modules:
        yield "Xids", NO_KERNEL_LOG


def _links(facts: Facts) -> Iterator[tuple[str, Words]]:
    used = ", ".join(gpu.label for gpu in facts.visible_gpus if gpu_state.in_use(facts, gpu))
    outcomes = {peers.outcome(run) for run in facts.runs if run.kind == "peer"}
    if used:
        yield "peer copies", IN_USE(gpus=used)
    elif outcomes <= {"none", "untested"}:
        yield "peer copies", NO_PEER_ACCESS if outcomes else TOO_FEW
    if not any(run.step("all-reduce") or peers.outcome(run) == "failed" for run in peers.all_reduces(facts)):
        yield (
            "all-reduce",
            NEEDS_DEEP if not facts.deep else TOO_FEW if peers.nccl(facts) else NO_NCCL,
        )
    for run in peers.all_reduces(facts):
        if run.kind != "nccl" and peers.outcome(run) in ("none", "untested"):
            yield run.kind, run.steps[-1].detail.partition("\n")[0]

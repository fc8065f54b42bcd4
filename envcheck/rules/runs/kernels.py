"""Workers that were slow to start, and failures of the driver's own calls and of the test kernels."""

from __future__ import annotations

from typing import Iterator

from ...analysis import gpu_state
from ...facts import Facts, Run
from ...findings import ERROR, GPUS, WARNING, Draft, Fix, Manual, Rule
from ...fixes import shell
from ...fixes.actions import Install
from ...knowledge import builds
from ...specifiers import name_of
from ...text import Text
from ..driver.access import service_fault
from ..driver.health import UPDATE_WINDOWS_DRIVER
from ..driver.visibility import keep_visible
from ..steps import quoted

PATIENT_SECONDS, DAY_SECONDS = 600, 86_400
HARDWARE_ERRORS = (214, 220, 714, 715)  # ECC, NVLink, a broken stack, an illegal instruction
DRIVER_CAUSES = ("driver-missing", "driver-mismatch", "driver-bad-state", "no-visible-device", "driver-stub-loaded")
AVOID = Text("Meanwhile, leave it out:", "在此之前可先避开它：")
CHECK_CARD = Text(
    "Look for Xid lines in the kernel log, then reset the card or reboot. If the fault persists, have the card tested: "
    "`dcgmi diag -r 3` does a full burn-in.",
    "请在内核日志中查找 Xid 信息，然后复位显卡或重启。若问题依旧，请检测显卡：`dcgmi diag -r 3` 可做完整的压力测试。",
)

WRONG_RESULT = Rule(
    "kernel-wrong-result",
    "hardware-fault",
    ERROR,
    Text("{gpus} computes wrong results", "{gpus} 的计算结果有误"),
    CHECK_CARD,
    Text(
        "A test kernel's result differs from the host's. The kernels are exact and use no library, so the fault is "
        "in the card, its memory or the driver.",
        "测试核函数的结果与主机算出的不一致。这些核函数的计算是精确的且不依赖任何库，因此问题出在显卡、显存或驱动上。",
    ),
)

KERNEL_FAILED = Rule(
    "kernel-failed",
    "driver-bad-state",
    ERROR,
    Text("the driver cannot run the test kernels on {gpus}", "驱动无法在 {gpus} 上运行测试核函数"),
    CHECK_CARD,
    Text(
        "A driver call failed while making a context, copying, or launching. No framework or CUDA toolkit takes "
        "part in this test.",
        "在创建上下文、拷贝或启动核函数时，驱动调用失败。该测试不涉及任何框架或 CUDA Toolkit。",
    ),
)

HUNG = Rule(
    "gpu-hung",
    "driver-bad-state",
    ERROR,
    Text("{layer} hung on {gpus}", "{layer}在 {gpus} 上卡死"),
    CHECK_CARD,
    Text(
        "A copy or a launch that takes milliseconds did not end within --timeout.",
        "本应在几毫秒内完成的拷贝或核函数启动，在 --timeout 时限内没有结束。",
    ),
)
KERNELS = Text("the test kernels", "测试核函数")

CRASHED = Rule(
    "driver-crashed",
    "driver-bad-state",
    ERROR,
    Text("the driver crashed the process that {doing}", "驱动导致{doing}的进程崩溃"),
    Text("Reboot. If the fault persists, install the driver again.", "请重启。若问题依旧，请重新安装驱动。"),
    Text(
        "A process that calls nothing but the driver's own libraries died.", "一个只调用驱动自身动态库的进程异常退出。"
    ),
)
DOING = {
    "nvml": Text("asked NVML", "查询 NVML "),
    "devices": Text("listed the GPUs", "枚举 GPU "),
    "kernels": Text("ran the test kernels on {gpus}", "在 {gpus} 上运行测试核函数"),
}

SLOW_START = Rule(
    "slow-start",
    "driver-bad-state",
    WARNING,
    Text("{what} did not start in time, so the verdict is open", "{what}未能在时限内启动，因此无法给出结论"),
    Text(
        "Allow more time. If it still does not start, see whether nvidia-smi hangs too: then the driver is stuck.",
        "请放宽时限。若仍无法启动，看看 nvidia-smi 是否也会卡死：如果是，说明驱动卡住了。",
    ),
    Text(
        "A cold import, cuInit without persistence mode, JIT compilation and the first use of cuBLAS or cuDNN can each "
        "take minutes, so a time-out at that stage proves nothing.",
        "冷启动导入、未开启持久模式时的 cuInit、JIT 编译以及首次使用 cuBLAS 或 cuDNN 都可能耗时数分钟，"
        "因此这一阶段超时不能说明问题。",
    ),
)
SLOW_FIRST_USE = Text(
    "{what}'s first {step} on {gpus} did not end in time, so the verdict is open",
    "{what} 在 {gpus} 上首次执行 {step} 时超时，因此无法给出结论",
)
STARTING = {"nvml": Text("NVML", "NVML "), "devices": Text("CUDA", "CUDA "), "kernels": Text("CUDA", "CUDA ")}

NOTHING_RAN = Rule(
    "nothing-ran",
    "driver-bad-state",
    WARNING,
    Text("nothing could be run on {gpus}: {why}", "无法在 {gpus} 上运行任何测试：{why}"),
    Text(
        "Unset CUDA_DISABLE_PTX_JIT, or install the driver's PTX compiler (libnvidia-ptxjitcompiler).",
        "取消 CUDA_DISABLE_PTX_JIT，或安装驱动的 PTX 编译器（libnvidia-ptxjitcompiler）。",
    ),
    Text(
        "The test kernels are PTX, which the driver compiles. Without its compiler a framework's ops decide, and "
        "they need NumPy for their reference values.",
        "测试核函数是 PTX，需要由驱动编译。没有该编译器时由框架的算子决定结论，而算子测试需要 NumPy 来计算参考值。",
    ),
)
INSTALL_NUMPY = Text("Install NumPy, which the ops are compared with.", "安装 NumPy，算子的结果需要与它比对。")


def check_slow_starts(facts: Facts) -> Iterator[Draft]:
    for run in facts.runs:
        if run.failure and gpu_state.slow_start(run.failure) and run.kind != "nvcc" and not _is_nvml_alone(facts, run):
            yield SLOW_START.found(
                run.kind,
                gpu=run.gpus[0] if len(run.gpus) == 1 else "",
                message=SLOW_FIRST_USE if run.failure.name in gpu_state.FIRST_USES else None,
                fix=Manual(_with_more_time(facts)),
                evidence=quoted(run),
                what=STARTING.get(run.kind) or run.package or builds.title(run.kind),
                step=run.failure.name,
            )


def _with_more_time(facts: Facts) -> str:
    """The command that repeats this check with a longer --timeout."""
    words = ["--python", shell.interpreter(facts)] if facts.python.executable else []
    named = dict.fromkeys(run.package for run in facts.runs if run.package and not facts.package(run.package))
    words += [word for module in named for word in ("--import", name_of(module))]
    words += ["--deep"] * facts.deep
    words += ["--expect-gpus", str(facts.expect_gpus)] if facts.expect_gpus is not None else []
    if facts.for_targets:
        words += ["--target-gpu", ",".join(gpu.id for gpu in facts.gpus)] if facts.gpus else []
        words += ["--target-driver", facts.driver.version] if facts.driver.source == "target" else []
    elif not facts.saw("runs"):
        words.append("--no-run")
    seconds = min(max(5 * (facts.timeout or 0), PATIENT_SECONDS), DAY_SECONDS)
    return " ".join(["envcheck", *(shell.quote(word, facts.host) for word in words), f"--timeout {seconds}"])


def _is_nvml_alone(facts: Facts, run: Run) -> bool:
    return run.kind == "nvml" and gpu_state.works_without_nvml(facts)


def _after_a_crash(facts: Facts) -> Text | None:
    return UPDATE_WINDOWS_DRIVER if facts.host.wsl else None


def check_listings(facts: Facts) -> Iterator[Draft]:
    for run in filter(None, (facts.run("nvml"), facts.run("devices"))):
        if run.failure and run.failure.status == "crashed" and not _is_nvml_alone(facts, run):
            yield CRASHED.found("driver", fix=_after_a_crash(facts), evidence=quoted(run), doing=DOING[run.kind])


def check_kernels(facts: Facts) -> Iterator[Draft]:
    runs = {gpu: run for gpu in facts.visible_gpus if (run := facts.run("kernels", gpu.id))}
    sound = [gpu for gpu, run in runs.items() if not run.failure]
    avoid = Fix(CHECK_CARD, AVOID, keep_visible(facts, sound)) if sound else None
    # If no card starts, the fault is the driver's, and the listing has shown it.
    shared = () if any(run.did("context") for run in runs.values()) else DRIVER_CAUSES
    for gpu, run in runs.items():
        step = run.failure
        if not step or gpu_state.proves_nothing(step) or gpu_state.busy_reason(run, gpu):
            continue
        evidence, known = quoted(run), ("hardware-fault", "driver-dropped-card", *shared)
        service = service_fault(facts, step.code) if step.status == "error" else None
        if service:
            yield service._replace(evidence=(*evidence, *service.evidence))
        elif step.status == "wrong":
            yield WRONG_RESULT.found(gpu=gpu.id, fix=avoid, evidence=evidence)
        elif step.status == "hung":
            yield HUNG.found(gpu=gpu.id, fix=avoid, evidence=evidence, run=run, explained_by=known, layer=KERNELS)
        elif step.status == "crashed":
            doing = DOING["kernels"](gpus=GPUS)
            yield CRASHED.found(
                gpu=gpu.id, fix=_after_a_crash(facts), evidence=evidence, run=run, explained_by=shared, doing=doing
            )
        else:
            yield KERNEL_FAILED.found(
                gpu=gpu.id,
                severity=WARNING if gpu_state.proven(facts, gpu) else "",
                cause="hardware-fault" if step.code in HARDWARE_ERRORS else "",
                fix=avoid,
                evidence=evidence,
                run=run,
                explained_by=known,
            )


def check_something_ran(facts: Facts) -> Iterator[Draft]:
    for gpu in facts.visible_gpus:
        runs = gpu_state.own_runs(facts, gpu)
        if not runs or gpu_state.proven(facts, gpu) or gpu_state.busy(facts, gpu) or any(run.failure for run in runs):
            continue
        step = next((step for run in reversed(runs) for step in run.steps if step.status == "skipped"), None)
        fix = Fix(INSTALL_NUMPY, Install(("numpy",))) if step and step.name == "numpy" else None
        yield NOTHING_RAN.found(gpu=gpu.id, fix=fix, why=step.detail if step else "")

"""What NVML and the kernel log report of the cards' health and licences, and the faults of NVML itself."""

from __future__ import annotations

from typing import Iterator

from ...analysis import gpu_state
from ...facts import Facts
from ...findings import ERROR, GPUS, NOTE, WARNING, Draft, Manual, Rule
from ...knowledge import xids
from ...text import Text, Words
from ..steps import quoted
from .wrong_library import NVML_MISMATCH, VERSIONS_DIFFER, named

RESET = Text(
    "Reset the card when it is idle (`nvidia-smi -r -i INDEX`), or reboot. If it comes back, have it tested: "
    "`dcgmi diag -r 3`.",
    "请在显卡空闲时复位（`nvidia-smi -r -i 序号`）或重启。若再次出现，请用 `dcgmi diag -r 3` 检测。",
)

LOST = Rule(
    "gpu-lost",
    "hardware-fault",
    ERROR,
    Text("{gpus} has stopped answering the driver", "{gpus} 已不再响应驱动"),
    Text("Reboot, and check the card's power, cooling and seating.", "请重启，并检查显卡的供电、散热以及是否插好。"),
    Text(
        "NVML counts the card but cannot reach it. The kernel log usually has Xid 79, `fallen off the bus`.",
        "NVML 能枚举到该显卡，但无法访问它。内核日志中通常会有 Xid 79（`fallen off the bus`）。",
    ),
    explains=("mig-without-instances", "no-gpu-found", "cuda-init-failed"),
)

ECC = Rule(
    "ecc-errors",
    "hardware-fault",
    WARNING,
    Text("{gpus} has had memory errors that ECC could not correct", "{gpus} 出现过 ECC 无法纠正的显存错误"),
    RESET,
    Text(
        "Such an error ends the job that meets it. Only those since the driver was loaded are counted.",
        "遇到这类错误的任务会被终止。这里只统计驱动加载以来的次数。",
    ),
)
ECC_COUNT = Text("{gpu}: {count} since the driver was loaded", "{gpu}：驱动加载以来 {count} 次")

REMAP_PENDING = Rule(
    "row-remap-pending",
    "hardware-fault",
    WARNING,
    Text("{gpus} has bad memory that is waiting to be retired", "{gpus} 有损坏的显存正等待屏蔽"),
    RESET,
    Text("The card replaces bad rows or pages only at a reset.", "显卡只有在复位时才会替换损坏的行或页。"),
)

REMAP_FAILED = Rule(
    "row-remap-failed",
    "hardware-fault",
    ERROR,
    Text("{gpus} has bad memory that it cannot retire", "{gpus} 有无法屏蔽的损坏显存"),
    Text("Take the card out of service, and ask its vendor for a replacement.", "请停用该显卡，并联系厂商更换。"),
    Text(
        "The card has run out of spare rows. A short test can pass while a long job fails.",
        "显卡的备用行已耗尽。短时间的测试可能通过，而长时间的任务会失败。",
    ),
    explains=("ecc-errors",),
)

SLOWDOWN = Rule(
    "hardware-slowdown",
    "hardware-fault",
    WARNING,
    Text("{gpus} is slowing itself down to stay safe ({reasons})", "{gpus} 正在为自我保护而降频（{reasons}）"),
    Text("Check its cooling and its power supply.", "请检查散热和电源。"),
    Text(
        "A hardware slow-down halves the clock or worse. The usual power and temperature limits are not counted.",
        "硬件降频会使频率减半甚至更低。正常的功耗和温度限制不计在内。",
    ),
)

XID = Rule(
    "hardware-xid",
    "hardware-fault",
    WARNING,
    Text(
        "the kernel log has a hardware fault of {card}: Xid {number}, {meaning}",
        "内核日志记录了 {card} 的硬件故障：Xid {number}（{meaning}）",
    ),
    RESET,
    Text(
        "The driver logs faults as Xids. Only those that point to the hardware are reported, not those that a "
        "program caused. The log goes back to the last boot. One that the driver says needs no reset is a note.",
        "驱动以 Xid 的形式记录故障。这里只报告指向硬件的，不报告由程序引起的。日志范围为本次开机以来。"
        "驱动表明无需复位的，仅作提示。",
    ),
)
NO_RESET = Text(
    "It ended only the program that met it, and the driver asks for no reset. If it comes back, have the card tested.",
    "它只终止了遇到该错误的程序，驱动未要求复位。若再次出现，请检测显卡。",
)
NOT_LICENSED = 102

UNLICENSED = Rule(
    "vgpu-unlicensed",
    "driver-bad-state",
    ERROR,
    Text("{gpus} is a virtual GPU without a licence", "{gpus} 是没有许可证的虚拟 GPU（vGPU）"),
    Text(
        "Have the administrator license this virtual machine: it needs a token or a licence server, and the right "
        "time. On Linux the service nvidia-gridd fetches the licence. This shows its state:",
        "请管理员为此虚拟机配置许可证：需要令牌或许可证服务器，且系统时间正确。"
        "在 Linux 上由 nvidia-gridd 服务获取许可证。查看状态：",
    ),
    Text(
        "A vGPU starts at full speed. After 20 minutes without a licence it slows down, or CUDA refuses it with error "
        "102. While CUDA still runs, this is a warning.",
        "vGPU 启动时为全速；20 分钟内没有获得许可证就会降速，或被 CUDA 以错误 102 拒绝。CUDA 仍能运行时为警告。",
    ),
    explains=("kernel-failed", "cuda-init-failed", "gpu-busy"),
)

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
UPDATE_WINDOWS_DRIVER = Text(
    "In Windows, update the NVIDIA driver, then run `wsl --update` and `wsl --shutdown`. Install no driver inside WSL.",
    "请在 Windows 中更新 NVIDIA 驱动，再运行 `wsl --update` 和 `wsl --shutdown`。不要在 WSL 内安装驱动。",
)


def _our_cards(facts: Facts) -> set[str]:
    """A MIG card reports for its instances."""
    return {gpu.id.partition(":")[0] for gpu in facts.visible_gpus}


def check_health(facts: Facts) -> Iterator[Draft]:
    ours = _our_cards(facts)
    for gpu in facts.gpus:
        if gpu_state.is_lost(facts, gpu):
            avoided = bool(ours) and "CUDA_VISIBLE_DEVICES" in facts.environment
            yield LOST.found(gpu=gpu.id, severity=WARNING if avoided else "")
        if gpu.lost or gpu.id not in ours:
            continue
        if gpu.remap_failed:
            yield REMAP_FAILED.found(gpu=gpu.id)
        elif gpu.remap_pending:
            yield REMAP_PENDING.found(gpu=gpu.id)
        if gpu.ecc_uncorrected:
            evidence = [ECC_COUNT(gpu=gpu.label, count=gpu.ecc_uncorrected)]
            yield ECC.found(gpu=gpu.id, evidence=evidence)
        if gpu.slowdown:
            yield SLOWDOWN.found(gpu=gpu.id, reasons=", ".join(gpu.slowdown))


def check_xids(facts: Facts) -> Iterator[Draft]:
    for xid in facts.hardware.xids or () if facts.saw("machine") else ():
        gpu = next((gpu for gpu in facts.gpus if gpu.pci.startswith(xid.pci)), None)
        # In a container or a job, the log also speaks of cards that are not ours.
        confined = facts.host.container or any(node.access != "ok" for node in facts.hardware.card_nodes)
        is_ours = gpu.id in _our_cards(facts) or gpu.lost if gpu else not confined or not facts.visible_gpus
        if xids.is_hardware(xid.number) and is_ours:
            contained = "RST: No, D-RST: No" in xid.line  # neither a reset, nor one after draining the card
            yield XID.found(
                xid.pci,
                gpu=gpu.id if gpu else "",
                severity=NOTE if contained else "",
                fix=NO_RESET if contained else None,
                evidence=[xid.line],
                explained_by=["gpu-lost", "row-remap-failed", "ecc-errors"] if gpu else ["gpu-lost"],
                card=GPUS if gpu else f"PCI {xid.pci}",
                number=xid.number,
                meaning=xids.meaning(xid.number),
            )


def check_licences(facts: Facts) -> Iterator[Draft]:
    for gpu in facts.visible_gpus:
        runs = filter(None, (facts.run("devices"), facts.run("kernels", gpu.id)))
        refused = next((run for run in runs if run.failure and run.failure.code == NOT_LICENSED), None)
        if refused or gpu.licensed is False:
            severity = ERROR if refused else WARNING
            yield UNLICENSED.found(gpu=gpu.id, severity=severity, fix=Manual("nvidia-smi -q"), evidence=quoted(refused))


def check_nvml(facts: Facts) -> Iterator[Draft]:
    """CUDA does not need NVML, so what CUDA did outranks what NVML said."""
    run = facts.run("nvml")
    if not run or not facts.visible_gpus or facts.driver.cuda_error != 0:
        return
    evidence: list[Words] = [
        CALLS_IT_LOST(gpu=gpu.label) for gpu in facts.gpus if gpu.lost and not gpu_state.is_lost(facts, gpu)
    ]
    # An NVML that is not installed is no fault, and a crash or a hang that matters is a finding of its own.
    if run.failure and (run.did("load") if run.failure.status == "error" else gpu_state.works_without_nvml(facts)):
        evidence += quoted(run)
    if evidence and facts.driver.nvml_error == NVML_MISMATCH:
        works = any(gpu_state.kernels_passed(facts, gpu) for gpu in facts.gpus)
        evidence.append(named(facts.driver.nvml))
        yield VERSIONS_DIFFER.found("driver", severity=WARNING if works else "", evidence=evidence)
    # Integrated GPUs support only a part of NVML.
    elif evidence and not facts.host.jetson and not any(gpu.integrated for gpu in facts.gpus):
        yield NVML_FAILED.found("driver", fix=UPDATE_WINDOWS_DRIVER if facts.host.wsl else None, evidence=evidence)

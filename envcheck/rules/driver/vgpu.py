"""A virtual GPU without its licence."""

from __future__ import annotations

from typing import Iterator

from ...facts import Facts
from ...findings import ERROR, WARNING, Draft, Manual, Rule
from ...text import Text
from ..steps import quoted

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


def check_licences(facts: Facts) -> Iterator[Draft]:
    for gpu in facts.visible_gpus:
        runs = filter(None, (facts.run("devices"), facts.run("kernels", gpu.id)))
        refused = next((run for run in runs if run.failure and run.failure.code == NOT_LICENSED), None)
        if refused or gpu.licensed is False:
            severity = ERROR if refused else WARNING
            yield UNLICENSED.found(gpu=gpu.id, severity=severity, fix=Manual("nvidia-smi -q"), evidence=quoted(refused))

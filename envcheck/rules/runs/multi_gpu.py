"""GPUs that work alone, but not together."""

from __future__ import annotations

import re
from typing import Iterator

from ...analysis import gpu_state, peers
from ...facts import Facts, Run, Step
from ...findings import ERROR, NOTE, WARNING, Draft, Fix, Rule
from ...fixes.actions import SetInShell, SetVariable
from ...text import Text, Words, size
from ..driver.access import FABRIC_NOT_RUNNING
from ..steps import HOW_IT_FAILED, failure_text, quoted

SETTING = re.compile(r"\b((?:NCCL|GLOO)_[A-Z0-9_]+)=([\w,.:-]*)(?!\S)")  # a ticket may name no other
DOCKER_SHM = 64 * gpu_state.MIB

PEER_COPY = Rule(
    "peer-copy-failed",
    "multi-gpu-comm",
    ERROR,
    Text(
        "a direct copy between GPUs {failed}, although the driver offers it: {pairs}",
        "驱动声称支持 GPU 间直接拷贝，但拷贝{failed}：{pairs}",
    ),
    Text("{cure} Meanwhile, make NCCL go through the host:", "{cure}在此之前，可让 NCCL 改经主机内存通信："),
    Text(
        "PCI ACS and the IOMMU can divert the traffic between two cards, which then hangs or is silently corrupted. "
        "One card works, and training on two hangs. With NCCL_P2P_DISABLE=1 already set, this is a warning.",
        "PCI ACS 和 IOMMU 可能改写两张显卡之间的传输路径，导致卡死或数据被悄悄破坏：单卡正常，双卡训练却卡住。"
        "若已设置 NCCL_P2P_DISABLE=1，则为警告。",
    ),
)
ON_BARE_METAL = Text(
    "Switch off ACS and the IOMMU (VT-d, AMD-Vi) in the BIOS, or boot with iommu=pt.",
    "请在 BIOS 中关闭 ACS 和 IOMMU（VT-d、AMD-Vi），或以 iommu=pt 参数启动。",
)
IN_VIRTUAL_MACHINE = Text(
    "A virtual machine needs ACS: ask its provider about peer-to-peer.",
    "虚拟机必须启用 ACS：请向服务商咨询点对点通信的支持情况。",
)
IOMMU = Text("IOMMU: {mode}", "IOMMU：{mode}")
ACS = Text("ACS redirects peer traffic at {bridges}", "以下桥接器的 ACS 会重定向点对点传输：{bridges}")
SHM = Text("/dev/shm: {size}", "/dev/shm 大小：{size}")
MEMLOCK = Text("locked memory is limited to {kib} KiB", "锁定内存上限为 {kib} KiB")
MODELS = Text("mixed models: {names}", "型号不一：{names}")

ALL_REDUCE = Rule(
    "all-reduce-failed",
    "multi-gpu-comm",
    ERROR,
    Text("an NCCL all-reduce over {count} GPUs {failed}{cure}", "{count} 个 GPU 间的 NCCL all-reduce {failed}{cure}"),
    Text(
        "Run your job with NCCL_DEBUG=INFO to see where it stops.",
        "请设置 NCCL_DEBUG=INFO 运行任务，查看它停在哪一步。",
    ),
    Text(
        "--deep sums a buffer over all the idle GPUs with the NCCL that the framework loads. On failure it tries "
        "again with NCCL_CUMEM_HOST_ENABLE=0, with NCCL_NVLS_ENABLE=0, without peer-to-peer, and without shared memory "
        "as well.",
        "--deep 会用框架所加载的 NCCL 在所有空闲 GPU 间做一次求和。"
        "失败时依次重试：NCCL_CUMEM_HOST_ENABLE=0、NCCL_NVLS_ENABLE=0、关闭点对点通信、再同时关闭共享内存。",
    ),
)
CURED = Text("; it works with {setting}", "；设置 {setting} 后正常")
NOT_CURED = Text(", also with {setting}", "，设置 {setting} 后依旧")
SET_IT = Text("Set that for your jobs. It may cost some speed.", "请为任务加上该设置，速度可能有所下降。")

LAUNCHER = Rule(
    "launcher-failed",
    "multi-gpu-comm",
    ERROR,
    Text(
        "a job that {launcher} started on {count} GPUs {failed} at its {step} step{cure}",
        "由 {launcher} 在 {count} 个 GPU 上启动的任务在 {step} 阶段{failed}{cure}",
    ),
    ALL_REDUCE.fix,
    Text(
        "--deep starts one process for each idle GPU through the framework's own launcher, and sums a tensor. Unlike "
        "NCCL in one process, that needs loopback sockets, shared memory and CUDA IPC. On failure it tries the CPU "
        "back end, and then NCCL's settings.",
        "--deep 会通过框架自带的启动器为每个空闲 GPU 启动一个进程，并对张量求和。与单进程的 NCCL 不同，"
        "这还需要回环套接字、共享内存和 CUDA IPC。失败时先改用 CPU 后端重试，再尝试 NCCL 的各项设置。",
    ),
)
NOT_NCCL = Text(
    "It fails on the CPU back end too, so neither the GPUs nor NCCL are at fault. Check that this host's name is in "
    "/etc/hosts, that no firewall or proxy takes connections to 127.0.0.1, and that there is memory for each rank.",
    "改用 CPU 后端同样失败，因此问题不在 GPU 或 NCCL。请确认 /etc/hosts 中有本机的主机名，"
    "防火墙或代理没有拦截到 127.0.0.1 的连接，且内存足够每个进程使用。",
)

SMALL_SHM = Rule(
    "small-shared-memory",
    "shm-too-small",
    WARNING,
    Text(
        "/dev/shm has only {size}, too little for NCCL and for data loaders",
        "/dev/shm 只有 {size}，不够 NCCL 和数据加载器使用",
    ),
    Text(
        "Start the container with `--shm-size=8g --ulimit memlock=-1`. In Kubernetes, mount an emptyDir with "
        "`medium: Memory` there.",
        "启动容器时加上 `--shm-size=8g --ulimit memlock=-1`。"
        "在 Kubernetes 中，请在该路径挂载 `medium: Memory` 的 emptyDir。",
    ),
    Text(
        "Docker's default is 64 MB. Processes that exchange tensors through it die of a bus error. With one GPU "
        "this is a note.",
        "Docker 的默认值是 64 MB。通过它交换张量的进程会因总线错误而退出。只有一个 GPU 时仅作提示。",
    ),
)

MIXED = Rule(
    "mixed-gpu-models",
    "multi-gpu-comm",
    NOTE,
    Text(
        "the GPUs are of different models, so CUDA may number them otherwise than nvidia-smi",
        "GPU 型号不一，CUDA 的编号可能与 nvidia-smi 不同",
    ),
    Text(
        "Make the two agree. A job over all of them runs at the pace of the slowest.",
        "可让两者保持一致。跨这些 GPU 的任务会被最慢的一张拖慢。",
    ),
    Text(
        "CUDA puts the fastest card first, and nvidia-smi goes by the PCI bus. envcheck shows nvidia-smi's numbers.",
        "CUDA 把最快的显卡排在最前，而 nvidia-smi 按 PCI 总线排序。envcheck 显示的是 nvidia-smi 的编号。",
    ),
)


def _models(facts: Facts) -> list[str]:
    return sorted({gpu.name for gpu in facts.visible_gpus if not gpu.mig})


def _surroundings(facts: Facts) -> list[Words]:
    host, hardware, models = facts.host, facts.hardware, _models(facts)
    return [
        IOMMU(mode=hardware.iommu) if hardware.iommu else "",
        ACS(bridges=", ".join(hardware.acs_bridges[:6])) if hardware.acs_bridges else "",
        FABRIC_NOT_RUNNING if hardware.fabric_manager is False else "",
        MODELS(names=", ".join(models)) if len(models) > 1 else "",
        SHM(size=size(host.shm_size)) if host.shm_size else "",
        MEMLOCK(kib=host.memlock >> 10) if host.memlock is not None and host.memlock >= 0 else "",
    ]


def check_peer_copies(facts: Facts) -> Iterator[Draft]:
    failed = [run for run in facts.runs if run.kind == "peer" and peers.outcome(run) == "failed"]
    if failed and failed[0].failure:
        yield PEER_COPY.found(
            ", ".join(f"GPU {name}" for name in sorted({name for run in failed for name in run.gpus})),
            severity=WARNING if facts.environment.get("NCCL_P2P_DISABLE") == "1" else "",
            fix=SetInShell("NCCL_P2P_DISABLE", "1"),
            evidence=[*quoted(failed[0]), *_surroundings(facts)[:4]],
            failed=HOW_IT_FAILED[failed[0].failure.status],
            pairs=", ".join("GPU " + " <-> ".join(run.gpus) for run in failed),
            cure=IN_VIRTUAL_MACHINE if facts.host.virtual else ON_BARE_METAL,
        )


def check_all_reduce(facts: Facts) -> Iterator[Draft]:
    for kind in ("nccl", *peers.LAUNCHERS.values()):
        runs = [run for run in facts.runs if run.kind == kind and run.gpus]
        if runs and runs[0].failure and not runs[0].setting and peers.outcome(runs[0]) == "failed":
            yield _failed(facts, runs, runs[0].failure)


def _failed(facts: Facts, runs: list[Run], step: Step) -> Draft:
    """The runs after the first are those with a cure."""
    first, last, on_cpu = runs[0], runs[-1], facts.run(runs[0].kind)
    cure = dict(SETTING.findall(last.setting)) if peers.outcome(last) == "ok" else {}
    lacks_shm = "/dev/shm" in failure_text(first, step) or ("NCCL_SHM_DISABLE" in cure and _small_shm(facts))
    fix: Fix | None = None
    if cure:
        actions = (SetVariable(name, value) for name, value in cure.items())
        fix = Fix(SET_IT, SMALL_SHM.fix if lacks_shm else "", *actions)
    elif lacks_shm or peers.fails_without_gpus(first, on_cpu):
        fix = Fix(SMALL_SHM.fix if lacks_shm else NOT_NCCL)
    tried = " ".join(dict.fromkeys(setting for run in runs for setting in run.setting.split()))
    return (ALL_REDUCE if first.kind == "nccl" else LAUNCHER).found(
        "NCCL" if first.kind == "nccl" else first.kind,
        cause="shm-too-small" if lacks_shm else "",
        fix=fix,
        evidence=[*quoted(first), *_surroundings(facts)],
        run=first,
        count=len(first.gpus),
        failed=HOW_IT_FAILED[step.status],
        cure=CURED(setting=last.setting) if cure else NOT_CURED(setting=tried) if tried else "",
        launcher=first.kind,
        step=step.name,
    )


def _small_shm(facts: Facts) -> bool:
    return facts.host.shm_size is not None and facts.host.shm_size <= DOCKER_SHM


def check_shared_memory(facts: Facts) -> Iterator[Draft]:
    if _small_shm(facts) and facts.saw("machine") and facts.visible_gpus:
        several = sum(not gpu.mig for gpu in facts.visible_gpus) > 1
        reduced = any(not run.setting and run.did("all-reduce") for run in peers.all_reduces(facts))
        yield SMALL_SHM.found(
            "/dev/shm",
            severity=WARNING if several and not reduced else NOTE,
            explained_by=["shm-too-small"],
            size=size(facts.host.shm_size or 0),
        )


def check_mixed_models(facts: Facts) -> Iterator[Draft]:
    models = _models(facts)
    if len(models) > 1 and facts.saw("machine") and facts.environment.get("CUDA_DEVICE_ORDER") != "PCI_BUS_ID":
        yield MIXED.found("GPUs", fix=SetInShell("CUDA_DEVICE_ORDER", "PCI_BUS_ID"))

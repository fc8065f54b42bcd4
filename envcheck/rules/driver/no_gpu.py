"""Why CUDA does not start, or finds no GPU. Many faults look alike, so the first that fits is the one finding."""

from __future__ import annotations

from typing import Iterator

from ...analysis import editions, gpu_state
from ...facts import Facts
from ...findings import ERROR, Draft, Fix, Manual, Rule
from ...fixes import shell
from ...fixes.actions import Expose
from ...fixes.driver import newer_driver
from ...text import Text, Words
from ..steps import quoted
from .access import UNKNOWN, no_access, service_fault
from .kernel_module import why_not_driven
from .wrong_library import wrong_library

NO_DEVICE = 100
TARGET_MODE = "envcheck --target-gpu T4"
GIVE_GPUS = {
    "apptainer": "`apptainer run --nv`",
    "podman": "`podman run --device nvidia.com/gpu=all`",
    "kubernetes": "`resources.limits: {nvidia.com/gpu: 1}`",
}

NO_DRIVER = Rule(
    "driver-not-installed",
    "driver-missing",
    ERROR,
    Text("no NVIDIA driver: {library} cannot be loaded", "没有 NVIDIA 驱动：无法加载 {library}"),
    Text("Install the NVIDIA driver.", "安装 NVIDIA 驱动。"),
    Text(
        "Every CUDA program needs the driver's library. No pip or conda package and no CUDA toolkit provides it.",
        "所有 CUDA 程序都需要驱动的动态库。pip、conda 软件包和 CUDA Toolkit 都不提供它。",
    ),
)
LIBRARY_ALONE = Text(
    "The kernel module {version} is loaded. Install its user-space libraries, in that same version "
    "(libnvidia-compute on Ubuntu, libcuda1 on Debian, nvidia-driver-cuda on Red Hat).",
    "内核模块 {version} 已加载。请安装同一版本的用户态库"
    "（Ubuntu 上是 libnvidia-compute，Debian 上是 libcuda1，Red Hat 上是 nvidia-driver-cuda）。",
)
FROM_JETPACK = Text(
    "On a Jetson the driver comes with JetPack: install nvidia-l4t-cuda, and no desktop driver.",
    "Jetson 的驱动随 JetPack 提供：请安装 nvidia-l4t-cuda，不要安装桌面版驱动。",
)
OFF_PATH = Text(
    "The driver's library is in {folder}, where the loader does not look.",
    "驱动的动态库位于 {folder}，但它不在库搜索路径中。",
)
WSL_1 = Text(
    "This is WSL 1, which has no GPU. In Windows, convert it with `wsl --set-version NAME 2`.",
    "这是 WSL 1，不支持 GPU。请在 Windows 中用 `wsl --set-version 名称 2` 转换。",
)
NONE_IN_WSL = Text(
    "Windows gives WSL no GPU. If nvidia-smi in Windows shows the card as TCC, WSL cannot use it: it needs WDDM. "
    "Otherwise update the NVIDIA driver in Windows, then run `wsl --update` and `wsl --shutdown`.",
    "Windows 没有把 GPU 提供给 WSL。若 Windows 中的 nvidia-smi 显示显卡为 TCC 模式，WSL 无法使用它，需要 WDDM 模式。"
    "否则请在 Windows 中更新 NVIDIA 驱动，再运行 `wsl --update` 和 `wsl --shutdown`。",
)

NO_CARD = Rule(
    "no-nvidia-card",
    "no-visible-device",
    ERROR,
    Text("this machine has no NVIDIA GPU on its PCI bus{driver}", "本机的 PCI 总线上没有 NVIDIA GPU{driver}"),
    Text(
        "On a cluster, ask for a GPU node; in a cloud, for a GPU instance. Otherwise check the card's seating, its "
        "power and the BIOS. To judge this environment for another machine's GPU, name it.",
        "在集群上请申请 GPU 节点，在云上请选择 GPU 实例；否则请检查显卡是否插好、供电和 BIOS 设置。"
        "若要判断此环境能否用于别处的 GPU，请指定其型号。",
    ),
    Text(
        "The PCI bus lists a card whether or not a driver is installed. With none there, no driver will help.",
        "无论是否安装驱动，显卡都会出现在 PCI 总线上。总线上没有显卡时，安装驱动也无济于事。",
    ),
)
AND_NO_DRIVER = Text(", and no NVIDIA driver", "，也没有 NVIDIA 驱动")

CONTAINER_WITHOUT_GPUS = Rule(
    "container-without-gpus",
    "no-visible-device",
    ERROR,
    Text("{driver}this container was started without GPUs", "{driver}此容器启动时没有分配 GPU"),
    Text(
        "Start it with {how}. The driver belongs on the host: never install one in the image. "
        "In an image build, name the GPUs that it is meant for with --target-gpu.",
        "请使用 {how} 启动容器。驱动应装在宿主机上，不要装进镜像。在构建镜像时，请用 --target-gpu 指定目标 GPU。",
    ),
    Text(
        "A container gets the driver's libraries and the devices from its runtime, and only when asked. Docker "
        "needs the NVIDIA Container Toolkit on the host. `docker build` has no GPUs.",
        "容器的驱动库和设备由容器运行时按需注入。Docker 需要在宿主机上安装 NVIDIA Container Toolkit。"
        "`docker build` 期间没有 GPU。",
    ),
    explains=("log-container-without-gpu",),  # without a driver, the two have different causes
)
SO_NO_DRIVER = Text("no NVIDIA driver: ", "没有 NVIDIA 驱动：")
NO_CARD_ON_HOST = Text("the host shows no NVIDIA card on its PCI bus either", "宿主机的 PCI 总线上也没有 NVIDIA 显卡")

NO_COMPUTE = Rule(
    "container-lacks-compute",
    "driver-missing",
    ERROR,
    Text(
        "this container has the driver's tools, but not its CUDA library", "此容器中有驱动的工具，但没有驱动的 CUDA 库"
    ),
    Text(
        "Start it with -e NVIDIA_DRIVER_CAPABILITIES=compute,utility.",
        "启动容器时加上 -e NVIDIA_DRIVER_CAPABILITIES=compute,utility。",
    ),
    Text(
        "The `utility` capability brings nvidia-smi and NVML; only `compute` brings libcuda. With the first alone, "
        "nvidia-smi works and CUDA does not.",
        "`utility` 能力只提供 nvidia-smi 和 NVML，`compute` 才提供 libcuda。"
        "只有前者时，nvidia-smi 正常而 CUDA 不可用。",
    ),
)

EMPTY_MIG = Rule(
    "mig-without-instances",
    "no-visible-device",
    ERROR,
    Text("{gpus} is in MIG mode, but has no instance", "{gpus} 处于 MIG 模式，但没有任何实例"),
    Text(
        "Create an instance with `nvidia-smi mig -cgi PROFILE -C`, or switch MIG off.",
        "用 `nvidia-smi mig -cgi PROFILE -C` 创建实例，或关闭 MIG。",
    ),
    Text(
        "In MIG mode CUDA uses only the card's instances, and they do not survive a reboot.",
        "MIG 模式下 CUDA 只能使用显卡的实例，而实例在重启后不会保留。",
    ),
)

NO_DEVICE_FOUND = Rule(
    "no-gpu-found",
    "no-visible-device",
    ERROR,
    Text("the driver finds no GPU", "驱动没有找到 GPU"),
    Text(
        "Check that nvidia-smi lists the card, and read the kernel log. To judge this environment for another "
        "machine's GPU, use --target-gpu.",
        "请确认 nvidia-smi 能列出显卡，并查看内核日志。若要判断此环境能否用于别处的 GPU，请使用 --target-gpu。",
    ),
    Text(
        "The driver's library loads but reports no device, and none of the known reasons was seen.",
        "驱动库可以加载，但报告没有设备，且没有发现任何已知原因。",
    ),
)

INIT_FAILED = Rule(
    "cuda-init-failed",
    "driver-bad-state",
    ERROR,
    Text("the driver is installed, but CUDA does not start", "驱动已安装，但 CUDA 无法启动"),
    Text(
        "Look for NVRM lines in the kernel log, and reboot. If the fault persists, install the driver again.",
        "请在内核日志中查找 NVRM 信息并重启。若问题依旧，请重新安装驱动。",
    ),
    Text(
        "cuInit or the listing of the devices failed, and none of the known reasons was seen.",
        "cuInit 或设备枚举失败，且没有发现任何已知原因。",
    ),
)


def check_cuda_starts(facts: Facts) -> Iterator[Draft]:
    listing = facts.run("devices")
    if not listing or (listing.failure and listing.failure.status != "error"):
        return  # a crash or a hang is a finding of its own
    if gpu_state.not_started(listing.failure) or gpu_state.hit_a_limit(facts, listing):
        return
    if not listing.failure and facts.visible_gpus:
        return
    if editions.is_for_other_hardware(facts) and not facts.hardware.cards and not facts.gpus:
        return  # nothing here wants NVIDIA's driver
    started = [run.did("context") for run in facts.runs if run.kind == "kernels" and not run.step("start")]
    if any(started) and not all(started):
        return  # one card is to blame, and its own run says so
    reasons = (wrong_library, _no_library, _by_error_code, no_access, _no_device)
    draft = next(filter(None, (reason(facts) for reason in reasons)))
    yield draft._replace(evidence=(*quoted(listing), *draft.evidence), runs=(listing,))


def _no_library(facts: Facts) -> Draft | None:
    listing, driver, host = facts.run("devices"), facts.driver, facts.host
    if not listing or listing.did("load"):
        return None
    name = "nvcuda.dll" if host.system == "windows" else "libcuda.so.1"
    aside = [one for one in facts.libraries if one.family == "cuda" and one.origin not in ("stub", "compat")]
    if aside and not driver.libcuda and aside[0].path.endswith(name):
        folder = shell.folder_of(aside[0].path)
        fix = Fix(OFF_PATH(folder=folder), Expose(aside[0], put_first=True))
        return NO_DRIVER.found("driver", fix=fix, library=name)
    if host.container and driver.nvml_error == 0:
        value = facts.environment.get("NVIDIA_DRIVER_CAPABILITIES")
        return NO_COMPUTE.found("driver", evidence=[f"NVIDIA_DRIVER_CAPABILITIES={value}" if value else ""])
    if host.container:
        return _container_without_gpus(facts, "driver-missing", SO_NO_DRIVER)
    if driver.kernel_module and not host.jetson:
        return NO_DRIVER.found("driver", fix=LIBRARY_ALONE(version=driver.kernel_module), library=name)
    if _has_no_card(facts):
        return NO_CARD.found("driver", cause="driver-missing", fix=Manual(TARGET_MODE), driver=AND_NO_DRIVER)
    fix = Fix(WSL_1) if _is_wsl_1(facts) else Fix(FROM_JETPACK) if host.jetson else newer_driver(facts)
    return why_not_driven(facts) or NO_DRIVER.found("driver", fix=fix, library=name)


def _is_wsl_1(facts: Facts) -> bool:
    return bool(facts.host.wsl) and facts.host.kernel.endswith("-Microsoft")


def _has_no_card(facts: Facts) -> bool:
    return facts.hardware.cards == () and not (facts.host.wsl or facts.host.jetson or facts.gpus)


def _container_without_gpus(facts: Facts, cause: str, driver: Words) -> Draft:
    option = "--runtime nvidia" if facts.host.jetson else "--gpus all"
    return CONTAINER_WITHOUT_GPUS.found(
        "driver",
        cause=cause,
        fix=Manual(TARGET_MODE),
        evidence=[NO_CARD_ON_HOST if _has_no_card(facts) else ""],
        how=GIVE_GPUS.get(facts.host.container, f"`docker run {option}`"),
        driver=driver,
    )


def _by_error_code(facts: Facts) -> Draft | None:
    return service_fault(facts, facts.driver.cuda_error)


def _no_device(facts: Facts) -> Draft:
    driver, hardware = facts.driver, facts.hardware
    if facts.gpus and all(gpu.mig == "parent" for gpu in facts.gpus):
        switch_off = shell.as_root(facts.host, "nvidia-smi -mig 0")
        draft = EMPTY_MIG.found(fix=Manual(switch_off))
        return draft._replace(gpus=tuple(gpu.id for gpu in facts.gpus))
    if not facts.gpus and driver.cuda_error in (0, NO_DEVICE, UNKNOWN):
        if facts.host.container and not hardware.card_nodes and driver.nvml_error != 0 and not _masked(facts):
            return _container_without_gpus(facts, "no-visible-device", "")
        if _has_no_card(facts) and not facts.host.container:
            return NO_CARD.found("driver", fix=Manual(TARGET_MODE), driver="")
        module = why_not_driven(facts)
        if module:
            return module
    rule = NO_DEVICE_FOUND if driver.cuda_error in (0, NO_DEVICE) else INIT_FAILED
    read_log = Manual(shell.as_root(facts.host, "dmesg | grep NVRM")) if hardware.modules else None
    in_wsl = WSL_1 if _is_wsl_1(facts) else NONE_IN_WSL if facts.host.wsl else None
    return rule.found("driver", fix=Fix(in_wsl, read_log), evidence=hardware.kernel_messages[-2:])


def _masked(facts: Facts) -> bool:
    """Without NVML, an empty CUDA_VISIBLE_DEVICES looks the same as no GPU."""
    return facts.driver.nvml is None and facts.environment.get("CUDA_VISIBLE_DEVICES") in ("", "-1")

"""The driver is there, but its device files or one of its services keep CUDA out."""

from __future__ import annotations

from ...facts import Facts
from ...findings import ERROR, Draft, Manual, Rule
from ...fixes import shell
from ...fixes.actions import ON_THE_HOST, SetInShell
from ...text import Text
from ..steps import quoted
from .visibility import ask_the_scheduler

NOT_READY, UNKNOWN = 802, 999
MPS_ERRORS = range(805, 811)
NVML_NO_PERMISSION = 4

LOST_GPUS = Rule(
    "container-lost-gpus",
    "no-visible-device",
    ERROR,
    Text("this container has lost access to its GPUs", "此容器已失去对 GPU 的访问权"),
    Text(
        "Restart the container. To keep it from happening again, use CDI or pass each /dev/nvidia* with --device.",
        "重启容器。为避免再次发生，请使用 CDI，或用 --device 显式传入每个 /dev/nvidia* 设备。",
    ),
    Text(
        "A cgroup update on the host, such as `systemctl daemon-reload`, takes back devices that the NVIDIA hook "
        "added. The nodes stay, and NVML says `Unknown Error`.",
        "宿主机上的 cgroup 更新（如 `systemctl daemon-reload`）会收回 NVIDIA 钩子添加的设备。"
        "设备节点仍在，但 NVML 报 `Unknown Error`。",
    ),
)

PERMISSION = Rule(
    "device-permission-denied",
    "no-visible-device",
    ERROR,
    Text("this user may not open the GPU's device files", "当前用户无权打开 GPU 的设备文件"),
    Text(
        "Join the group that owns them, often `video`, and log in again. Under a scheduler, ask it for a GPU.",
        "加入拥有这些文件的用户组（通常是 `video`）后重新登录。若使用作业调度系统，请向它申请 GPU。",
    ),
    Text(
        "CUDA opens /dev/nvidiactl, /dev/nvidia-uvm and one /dev/nvidiaN for each card, to read and to write.",
        "CUDA 需要以读写方式打开 /dev/nvidiactl、/dev/nvidia-uvm 以及每张显卡的 /dev/nvidiaN。",
    ),
)

FABRIC_MANAGER = Rule(
    "fabric-manager-down",
    "driver-bad-state",
    ERROR,
    Text("CUDA is waiting for the fabric manager (error 802)", "CUDA 正在等待 fabric manager（错误 802）"),
    Text(
        "On the host, install nvidia-fabricmanager in exactly the driver's version, and start it.",
        "在宿主机上安装与驱动版本完全一致的 nvidia-fabricmanager 并启动它。",
    ),
    Text(
        "On machines with NVSwitch, such as HGX and DGX, CUDA does not start until this service has set up the links.",
        "在 HGX、DGX 等带 NVSwitch 的机器上，该服务配置好链路之后 CUDA 才能启动。",
    ),
)
ON_THE_HYPERVISOR = Text(
    "This virtual machine shows no NVSwitch. If it has the whole board, install nvidia-fabricmanager in exactly the "
    "driver's version, and start it. If it has only some of the GPUs, its provider must run that on the hypervisor.",
    "此虚拟机中看不到 NVSwitch。若它独占整块 GPU 基板，请安装与驱动版本完全一致的 nvidia-fabricmanager 并启动；"
    "若只分到部分 GPU，则需由服务商在虚拟化宿主机上运行该服务。",
)
FABRIC_NOT_RUNNING = Text("no nv-fabricmanager process is running", "没有正在运行的 nv-fabricmanager 进程")

MPS = Rule(
    "mps-failed",
    "driver-bad-state",
    ERROR,
    Text("the MPS server does not take this process (error {code})", "MPS 服务器无法接受此进程（错误 {code}）"),
    Text(
        "Have its owner restart it, or wait until it has fewer clients. To go without MPS, point the client at an "
        "empty folder:",
        "请其所有者重启 MPS，或等待其客户端减少。若想绕过 MPS，可让客户端指向一个空目录：",
    ),
    Text(
        "With the Multi-Process Service, programs reach the GPU through one server. Errors 805 to 810 mean that it "
        "is unreachable, not ready, full, or has ended the client.",
        "使用多进程服务（MPS）时，程序经由同一个服务器访问 GPU。"
        "错误 805 至 810 表示它无法连接、未就绪、已满或终止了客户端。",
    ),
)

UVM = Rule(
    "uvm-unavailable",
    "driver-bad-state",
    ERROR,
    Text(
        "nvidia-smi sees the GPU, but CUDA cannot start (error 999): the nvidia_uvm module is {state}",
        "nvidia-smi 能看到 GPU，但 CUDA 无法启动（错误 999）：nvidia_uvm 模块{state}",
    ),
    Text(
        "End the programs that use the GPU and load the module afresh{where}, or reboot.",
        "结束正在使用 GPU 的程序，{where}重新加载该模块；或者重启。",
    ),
    Text(
        "CUDA needs the unified-memory module and /dev/nvidia-uvm; nvidia-smi does not. The module often stops "
        "working after a suspend.",
        "CUDA 需要统一内存模块和 /dev/nvidia-uvm，而 nvidia-smi 不需要。系统休眠后该模块经常失效。",
    ),
)
UVM_ABSENT = Text("not available", "不可用")
UVM_STUCK = Text("probably stuck, as happens after a suspend", "可能已卡住（休眠后常见）")


def service_fault(facts: Facts, code: int | None) -> Draft | None:
    """For the error codes of Fabric Manager and MPS, which cuInit or the making of a context returns."""
    if code == NOT_READY:
        start = shell.as_root(facts.host, "systemctl enable --now nvidia-fabricmanager")
        absent = FABRIC_NOT_RUNNING if facts.hardware.fabric_manager is False else ""
        if facts.host.virtual and facts.hardware.cards and not facts.hardware.nvswitch:
            return FABRIC_MANAGER.found("driver", fix=ON_THE_HYPERVISOR)
        return FABRIC_MANAGER.found("driver", fix=None if facts.host.container else Manual(start), evidence=[absent])
    if code is not None and code in MPS_ERRORS:
        return MPS.found("driver", fix=SetInShell("CUDA_MPS_PIPE_DIRECTORY", "/var/empty"), code=code)
    return None


def no_access(facts: Facts) -> Draft | None:
    host, driver = facts.host, facts.driver
    nodes = {node.path: node.access for node in facts.hardware.nodes}
    cards = [node.path for node in facts.hardware.card_nodes]
    if host.container and not cards and not facts.gpus and driver.nvml_error != UNKNOWN:
        return None  # a container that was given no GPU has a rule of its own
    # If one card can be opened, the others may be kept for other users.
    spare = [path for path in cards if path[-1].isdigit()] if "ok" in map(nodes.get, cards) else []
    shut = [path for path in nodes if nodes[path] != "ok" and path not in spare]
    if host.container and (nodes.get("/dev/nvidiactl") == "blocked" or driver.nvml_error == UNKNOWN):
        return LOST_GPUS.found("driver", evidence=quoted(facts.run("nvml")))
    if host.scheduler and shut and all(nodes[path] == "blocked" for path in shut):
        return PERMISSION.found("driver", fix=ask_the_scheduler(facts), evidence=[", ".join(shut)])
    if shut or driver.nvml_error == NVML_NO_PERMISSION:
        listing = "ls -l /dev/nvmap" if host.jetson else "ls -l /dev/nvidia*"
        return PERMISSION.found("driver", fix=Manual(listing), evidence=[", ".join(shut)])
    has_uvm = host.system == "linux" and not host.wsl and not host.jetson
    if driver.cuda_error == UNKNOWN and has_uvm and _all_answer(facts):
        absent = bool(cards) and "/dev/nvidia-uvm" not in nodes
        steps = ["nvidia-modprobe -u -c 0"] if absent else ["rmmod nvidia_uvm", "modprobe nvidia_uvm"]
        return UVM.found(
            "driver",
            fix=Manual(*(shell.as_root(host, step) for step in steps)),
            state=UVM_ABSENT if absent else UVM_STUCK,
            where=ON_THE_HOST if host.container else "",
        )
    return None


def _all_answer(facts: Facts) -> bool:
    return bool(facts.gpus) and not any(gpu.lost for gpu in facts.gpus)

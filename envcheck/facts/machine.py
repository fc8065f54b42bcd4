"""The host, its driver and its GPUs. Sizes are in bytes."""

from dataclasses import dataclass, field
from typing import Dict, Optional, Tuple

from .software import Library


@dataclass(frozen=True)
class Host:
    """The operating system, the CPU, and the limits of the process that checked."""

    system: str = ""  # linux, windows or darwin
    os: str = ""
    os_family: str = ""  # debian, ubuntu, rhel, suse or arch: it decides the package manager in a fix
    kernel: str = ""
    machine: str = ""  # x86_64, aarch64
    libc: str = ""  # glibc's version
    libstdcxx: str = ""  # the highest GLIBCXX version of the system's libstdc++
    avx: Optional[bool] = None
    container: str = ""  # docker, podman, kubernetes, apptainer or other
    wsl: bool = False
    jetson: str = ""  # the L4T release
    virtual: bool = False
    shell: str = ""  # cmd or powershell on Windows; else empty, unless `fix --format` chose one
    hostname: str = ""
    user: str = ""
    root: bool = False
    home: str = ""
    home_usable: Optional[bool] = None
    memory_available: Optional[int] = None
    shm_size: Optional[int] = None
    memlock: Optional[int] = None  # -1 is unlimited
    scheduler: str = ""  # Slurm, PBS, LSF or Grid Engine, inside one of its jobs
    limits: Dict[str, int] = field(default_factory=dict)  # ulimit's -v (in KiB), -u and -n, where they are low


@dataclass(frozen=True)
class Card:
    """An NVIDIA display or 3D controller on the PCI bus."""

    pci: str
    device_id: int
    driver: str = ""  # the kernel driver bound to it


@dataclass(frozen=True)
class DeviceNode:
    """A file under /dev that CUDA opens."""

    path: str
    access: str  # ok, denied (by its mode) or blocked (by a cgroup, although its mode allows)


@dataclass(frozen=True)
class Xid:
    """A fault that the driver wrote to the kernel log."""

    number: int
    pci: str
    line: str


@dataclass(frozen=True)
class Hardware:
    """What /proc, /sys, /dev and the kernel log show. None where that part cannot be read."""

    cards: Optional[Tuple[Card, ...]] = None
    nvswitch: bool = False
    modules: Tuple[str, ...] = ()  # the loaded nvidia* and nouveau modules
    module_kernels: Tuple[str, ...] = ()  # the kernel releases for which an NVIDIA module is on disk
    secure_boot: Optional[bool] = None
    nodes: Tuple[DeviceNode, ...] = ()
    iommu: str = ""  # off, passthrough or translated
    acs_bridges: Optional[Tuple[str, ...]] = None  # bridges above a GPU that redirect peer traffic
    fabric_manager: Optional[bool] = None
    xids: Optional[Tuple[Xid, ...]] = None
    kernel_messages: Tuple[str, ...] = ()  # the driver's other complaints

    @property
    def card_nodes(self) -> Tuple[DeviceNode, ...]:
        """Only these show that a card was given to us: run as root, libcuda makes /dev/nvidiactl by itself."""
        return tuple(node for node in self.nodes if node.path[-1:].isdigit() or node.path in ("/dev/dxg", "/dev/nvmap"))


@dataclass(frozen=True)
class Driver:
    """The driver's three parts, each with its version: the kernel module, libcuda and NVML."""

    version: str = ""  # as NVIDIA writes it; a bare branch such as "580" means its newest release
    source: str = ""  # kernel module, nvml, libcuda, target, log or plan
    api: str = ""  # the newest CUDA that libcuda knows
    kernel_module: str = ""
    open_module: Optional[bool] = None
    libcuda: Optional[Library] = None
    libcuda_via: str = ""  # what led the loader to it: LD_LIBRARY_PATH, cache or default
    nvml: Optional[Library] = None
    cuda_error: Optional[int] = None  # what cuInit returned: 0 is success, None is no answer
    nvml_error: Optional[int] = None  # the same for nvmlInit
    nvml_count: Optional[int] = None  # the cards that NVML counts, whether or not it could describe them


@dataclass(frozen=True)
class Gpu:
    """A card, a MIG instance, or a target."""

    id: str  # nvidia-smi's index; "0:1" for a MIG instance; the name, for a target
    name: str = ""
    capability: str = ""  # "7.5"
    source: str = ""  # nvml, cuda, target or log
    visible: bool = True  # to CUDA programs started from here
    cuda_index: Optional[int] = None
    uuid: str = ""
    pci: str = ""
    memory_total: Optional[int] = None
    memory_free: Optional[int] = None
    other_processes: Optional[int] = None
    others_memory: Optional[int] = None
    compute_mode: str = ""  # default, exclusive or prohibited
    behind_mps: bool = False  # the MPS server may be the process that holds it
    mig: str = ""  # parent or instance
    integrated: bool = False
    lost: bool = False  # to NVML; CUDA may still reach it
    ecc_uncorrected: Optional[int] = None  # since the driver was loaded
    remap_pending: Optional[bool] = None  # rows to remap, or pages to retire
    remap_failed: Optional[bool] = None
    slowdown: Tuple[str, ...] = ()  # hardware, thermal, power-brake
    memory_reserved: Optional[int] = None  # the driver's own part of the total, which is never free
    licensed: Optional[bool] = None  # of a vGPU

    @property
    def label(self) -> str:
        return self.id if self.source == "target" else f"GPU {self.id}"

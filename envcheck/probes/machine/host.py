"""The operating system, the CPU, and the limits that this process lives under."""

from __future__ import annotations

import contextlib
import os
import re
import sys
from typing import Callable, Iterable, Mapping

from ...facts import Host
from ...knowledge.frameworks import descriptions
from ..background import low_limits
from ..files import Files

FAMILIES = ("ubuntu", "debian", "rhel", "suse", "arch")
RHEL_KIN = ("fedora", "centos", "amzn", "openeuler", "kylin", "anolis", "alinux", "tencentos")
SCHEDULERS = {"SLURM_JOB_ID": "Slurm", "PBS_JOBID": "PBS", "LSB_JOBID": "LSF", "SGE_TASK_ID": "Grid Engine"}
# Those that probes, plans and reports use. One that only a rule reads is declared by that rule.
VARIABLES = """
    CUDA_VISIBLE_DEVICES CUDA_DEVICE_ORDER CUDA_HOME CUDA_PATH CUDA_MODULE_LOADING CUDA_LAUNCH_BLOCKING
    CUDA_MPS_PIPE_DIRECTORY NVIDIA_VISIBLE_DEVICES NVIDIA_DRIVER_CAPABILITIES
    NCCL_P2P_DISABLE NCCL_P2P_LEVEL NCCL_SHM_DISABLE NCCL_IB_DISABLE NCCL_CUMEM_HOST_ENABLE NCCL_NVLS_ENABLE NCCL_NET
    LD_LIBRARY_PATH LD_PRELOAD PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION
    FLAGS_gpu_memory_limit_mb FLAGS_cuda_dir FLAGS_cudnn_dir FLAGS_nccl_dir
""".split()  # noqa: SIM905


def named_variables(environment: Mapping[str, str], of_rules: Iterable[str]) -> dict[str, str]:
    """The only ones that reach a report."""
    of_frameworks = (name for one in descriptions().values() for name in one.table.get("cpu_variables", ()))
    return {name: environment[name] for name in (*VARIABLES, *of_rules, *of_frameworks) if name in environment}


def probe_host(environment: Mapping[str, str], files: Files) -> Host:
    return _windows(environment, files) if sys.platform == "win32" else _unix(environment, files)


def _windows(environment: Mapping[str, str], files: Files) -> Host:
    import platform

    home = os.path.expanduser("~")
    return Host(
        system="windows",
        os=f"Windows {platform.release()}",
        kernel=platform.version(),
        machine={"AMD64": "x86_64", "ARM64": "aarch64"}.get(platform.machine(), platform.machine()),
        shell="cmd" if "PROMPT" in environment else "powershell",  # only cmd sets it
        hostname=platform.node(),
        user=environment.get("USERNAME", ""),
        home=home,
        home_usable=can_hold_cache(files, home, files.can_write),
        memory_available=_windows_memory(),
    )


def _windows_memory() -> int | None:
    if sys.platform != "win32":
        return None
    import ctypes

    status = (ctypes.c_uint64 * 8)(64)  # MEMORYSTATUSEX, which begins with its own size
    # What can still be committed: Windows reserves a DLL's whole GPU code at once.
    return min(status[2], status[4]) if ctypes.windll.kernel32.GlobalMemoryStatusEx(status) else None


def _unix(environment: Mapping[str, str], files: Files) -> Host:
    import resource

    system, home = os.uname(), environment.get("HOME") or os.path.expanduser("~")
    kernel = files.read_text("/proc/sys/kernel/osrelease").strip() or system.release
    listed = re.search(r"^flags\s*:(.*)", files.read_text("/proc/cpuinfo", 1 << 14), re.MULTILINE)
    flags = listed[1].split() if listed else []
    tegra = re.match(r"# R(\d+).*?REVISION: ([\d.]+)", files.read_text("/etc/nv_tegra_release"))
    name, family = _distribution(files)
    return Host(
        system=system.sysname.lower(),
        os=name,
        os_family=family,
        kernel=kernel,
        machine=system.machine,
        libc=_glibc(),
        avx="avx" in flags if flags else None,
        container=_container(environment, files),
        wsl="microsoft" in kernel.lower(),
        jetson=f"{tegra[1]}.{tegra[2]}" if tegra else "unknown" * ("tegra" in kernel),
        virtual="hypervisor" in flags,
        hostname=system.nodename,
        user=_user(environment),
        root=os.geteuid() == 0,
        home=home,
        home_usable=can_hold_cache(files, home, files.can_write),
        memory_available=_memory_available(files),
        shm_size=_size_of_file_system(files.resolve("/dev/shm")),
        memlock=resource.getrlimit(resource.RLIMIT_MEMLOCK)[0],
        scheduler=next((name for variable, name in SCHEDULERS.items() if variable in environment), ""),
        limits=low_limits(),
    )


def os_release(files: Files) -> tuple[str, str]:
    """The distribution's name and family."""
    text = files.read_text("/etc/os-release") or files.read_text("/usr/lib/os-release")
    said = dict(re.findall(r"""^(\w+)=["']?(.*?)["']?\s*$""", text, re.MULTILINE))
    return said.get("PRETTY_NAME") or said.get("NAME", ""), _family(f"{said.get('ID', '')} {said.get('ID_LIKE', '')}")


def _distribution(files: Files) -> tuple[str, str]:
    if any(stated := os_release(files)):
        return stated
    import distro  # it knows the older systems' files, but is slow to import

    # Without the fall-backs, which start other programs.
    release = distro.LinuxDistribution(include_lsb=False, include_uname=False)
    try:
        return release.name(pretty=True), _family(f"{release.id()} {release.like()}")
    except (OSError, ValueError):
        return "", ""


def _family(names: str) -> str:
    """From a distribution's own name, and the names of those that it is like."""
    kin = ["rhel" if member in RHEL_KIN else member for member in names.lower().split()]
    return next((family for family in FAMILIES if family in kin), "")


def _glibc() -> str:
    with contextlib.suppress(OSError, ValueError):
        return (os.confstr("CS_GNU_LIBC_VERSION") or "").rpartition(" ")[2]
    return ""


def _user(environment: Mapping[str, str]) -> str:
    import pwd

    with contextlib.suppress(KeyError):
        return pwd.getpwuid(os.geteuid()).pw_name
    return environment.get("USER", "")


def _container(environment: Mapping[str, str], files: Files) -> str:
    if "APPTAINER_CONTAINER" in environment or "SINGULARITY_CONTAINER" in environment:
        return "apptainer"
    if "KUBERNETES_SERVICE_HOST" in environment:
        return "kubernetes"
    if files.exists("/run/.containerenv"):
        return "podman"
    if files.exists("/.dockerenv"):
        return "docker"
    # BuildKit leaves no marker file, but its root is an overlay.
    overlay = re.search(r"^\S+ / overlay ", files.read_text("/proc/mounts"), re.MULTILINE)
    return "other" if overlay or re.search("docker|kubepods|containerd", files.read_text("/proc/1/cgroup")) else ""


def can_hold_cache(files: Files, home: str, can_write: Callable[[str], bool]) -> bool:
    """Paddle's import makes this folder unless it is there."""
    wanted = folder = os.path.join(files.absolute(home), ".cache", "paddle", "dataset")
    while not files.exists(folder) and folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
    return files.is_dir(folder) and (folder == wanted or can_write(folder))


def _memory_available(files: Files) -> int | None:
    amounts = [int(kib) << 10 for kib in re.findall(r"MemAvailable:\s*(\d+)", files.read_text("/proc/meminfo"))]
    # A container's limit, and a batch job's, which is set on a group above the process's own.
    for controller, group in re.findall(r"^\d+:(memory|):(/.*)", files.read_text("/proc/self/cgroup"), re.MULTILINE):
        steps = group.split("/")
        for depth in range(1, len(steps) + 1):
            folder = f"/sys/fs/cgroup/{controller}{'/'.join(steps[:depth])}"
            limit = files.read_text(f"{folder}/{'memory.limit_in_bytes' if controller else 'memory.max'}").strip()
            if limit.isdigit():
                own = re.findall(r"^(?:anon|total_rss) (\d+)", files.read_text(f"{folder}/memory.stat"), re.MULTILINE)
                amounts.append(max(int(limit) - sum(map(int, own)), 0))
    return min(amounts, default=None)


def _size_of_file_system(path: str) -> int | None:
    try:
        usage = os.statvfs(path)
    except OSError:
        return None
    return usage.f_blocks * usage.f_frsize or None  # a tmpfs without a limit says 0

"""What /proc, /sys and /dev look like, in the kernel's own formats. They are written for the tests, not recorded."""

import os
import struct
from functools import partial
from pathlib import Path

from envcheck.probes.files import Files
from tests.simulator import pci

KERNEL = "6.8.0-45-generic"
BRIDGE = "0000:00:01.0"
SECURE_BOOT = {"sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c": b"\6\0\0\0\1"}
DOCKER = {".dockerenv": ""}
WSL = {"proc/sys/kernel/osrelease": "5.15.153.1-microsoft-standard-WSL2\n", "dev/dxg": ""}
JETSON = {"etc/nv_tegra_release": "# R36 (release), REVISION: 4.3, GCID: 1, BOARD: generic, EABI: aarch64\n"}
# JetPack 6 has a display module with a desktop's banner, and no nvidia-uvm: its GPU is reached through /dev/nvmap.
JETSON.update({"dev/nvmap": "", "dev/nvidiactl": "", "dev/nvidia0": ""})
JETSON["proc/driver/nvidia/version"] = (
    "NVRM version: NVIDIA UNIX Open Kernel Module for aarch64  540.4.0  Release Build\n"
)
WSL_1 = {"proc/sys/kernel/osrelease": "4.4.0-19041-Microsoft\n"}
VIRTUAL = {"proc/cpuinfo": "processor\t: 0\nflags\t\t: fpu sse2 avx avx2 hypervisor\n"}


class Recorded(Files):
    """The system's folders come from `root`. The environment under test, and the simulator, lie on this machine."""

    SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/", "/lib/", "/lib64/", "/opt/cuda/", "/run/", "/.dockerenv/")

    def __init__(self, root):
        self.root = str(root)
        on_this_machine = "resolve is_file is_dir is_link can_read can_write size_of names_in"
        for name in [*on_this_machine.split(), "read_bytes", "read_binary", "read_links"]:
            setattr(self, name, partial(self._ask, getattr(self, name)))

    def _ask(self, method, path, *more, **options):
        is_recorded = f"{path}/".startswith((*self.SYSTEM, "/tmp/nvidia-mps/")) and path != os.devnull
        return method(self.root + path if is_recorded else path, *more, **options)


def _device(address, vendor, kind, device, driver=""):
    folder = f"sys/devices/pci0000:00/{BRIDGE}" + ("" if address == BRIDGE else f"/{address}")
    files = {
        f"{folder}/{name}": f"{value}\n" for name, value in (("vendor", vendor), ("class", kind), ("device", device))
    }
    files[f"sys/bus/pci/devices/{address}"] = Path("../../..") / folder[4:]
    return {**files, f"{folder}/driver": Path(f"/sys/bus/pci/drivers/{driver}")} if driver else files


def bare():
    return {
        "proc/sys/kernel/osrelease": KERNEL + "\n",
        "proc/cpuinfo": "processor\t: 0\nflags\t\t: fpu sse2 avx avx2\n",
        "proc/meminfo": "MemTotal: 65000000 kB\nMemAvailable:   60000000 kB\n",
        "proc/1/comm": "systemd\n",
        **_device(BRIDGE, "0x8086", "0x060400", "0x1901"),
    }


def cards(count=1, device="0x1eb8", driver="nvidia"):
    return {
        key: value for n in range(count) for key, value in _device(pci(n), "0x10de", "0x030200", device, driver).items()
    }


def nvswitch(manager=True):
    return {**_device("0000:c0:00.0", "0x10de", "0x068000", "0x1af1"), "proc/77/comm": "nv-fabricmanage\n" * manager}


def module(version="535.104.05", is_open=False):
    kind = "Open Kernel Module for x86_64" if is_open else "x86_64 Kernel Module"
    return {
        "proc/modules": "nvidia_uvm 1 0 - Live 0x0\nnvidia 5 1 nvidia_uvm, Live 0x0\n",
        "proc/driver/nvidia/version": f"NVRM version: NVIDIA UNIX {kind}  {version}  Sat Aug 19 01:15:15 UTC 2023\n",
    }


def module_on_disk(kernel=KERNEL):
    return {f"lib/modules/{kernel}/modules.dep": "updates/dkms/nvidia.ko.zst: kernel/drivers/gpu/drm/drm.ko\n"}


def nodes(count=1, uvm=True):
    return {f"dev/nvidia{name}": "" for name in ["ctl", *["-uvm"] * uvm, *range(count)]}


def kernel_log(*lines):
    return {"dev/kmsg": "".join(f"4,{number},1000,-;{line}\n" for number, line in enumerate(lines))}


def acs_and_iommu(control=0x1D):
    """An error-reporting capability, then the ACS one."""
    extended = struct.pack("<HH12x", 1, 0x110 << 4 | 1) + struct.pack("<4H", 0xD, 1, 0x1F, control)
    folder = f"sys/devices/pci0000:00/{BRIDGE}"
    return {
        f"{folder}/config": (bytes(256) + extended).ljust(4096, b"\0"),
        f"{folder}/{pci(0)}/iommu_group/type": "DMA\n",
    }


def healthy(count, version):
    return {**cards(count), **module(version), **nodes(count)}

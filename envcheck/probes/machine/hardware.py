"""What /proc, /sys and /dev say of the cards and their kernel module, whether or not a driver works."""

from __future__ import annotations

import os
import re
import struct

from ...facts import Card, DeviceNode, Hardware, Host, Xid
from ..files import Files

NVIDIA = "0x10de"
GPU_CLASSES, SWITCH_CLASS = ("0x0300", "0x0302"), "0x0680"
SECURE_BOOT = "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
ACS_CAPABILITY, ACS_REDIRECTS = 0x000D, 0b1100
COMPLAINT = re.compile(
    r"NVRM: (API mismatch|.*(RmInitAdapter failed|requires use of|fallen off the bus|Legacy drivers))"
)
XID = re.compile(r"NVRM: Xid \((?:PCI:)?([0-9a-fA-F:.]+)[^)]*\): (\d{1,4})")
NODE = re.compile(r"nvidia(ctl|-uvm|\d+)|dxg|nvmap")  # dxg is WSL2's, nvmap is Jetson's
MOST_MESSAGES = 12


def probe_hardware(host: Host, files: Files) -> Hardware:
    if host.system != "linux":
        return Hardware()
    devices = files.paths_in("/sys/bus/pci/devices")
    nvidias = [path for path in devices if files.read_text(f"{path}/vendor").strip() == NVIDIA]
    ours = {path: files.read_text(f"{path}/class")[:6] for path in nvidias}
    cards = [path for path, kind in ours.items() if kind in GPU_CLASSES]
    nvswitch = SWITCH_CLASS in ours.values() and len(cards) > 1
    modules = re.findall(r"^(nvidia\w*|nouveau|nova_core) ", files.read_text("/proc/modules"), re.MULTILINE)
    log = _kernel_log(files) if cards or modules else None
    complaints = dict.fromkeys(line for line in log or () if COMPLAINT.search(line))
    return Hardware(
        cards=tuple(_card(card, files) for card in cards) if devices else None,
        nvswitch=nvswitch,
        modules=tuple(modules),
        module_kernels=_module_kernels(files) if cards and "nvidia" not in modules else (),
        secure_boot={b"\0": False, b"\1": True}.get(files.read_bytes(SECURE_BOOT)[4:5]),
        nodes=_nodes(files),
        iommu=_iommu(cards[0], files) if cards else "",
        acs_bridges=_acs_bridges(cards, files) if len(cards) > 1 else None,
        # A container does not see the host's processes.
        fabric_manager=_is_running("nv-fabricmanage", files) if nvswitch and not host.container else None,
        xids=None if log is None else _xids(log),
        kernel_messages=tuple(complaints)[-MOST_MESSAGES:],
    )


def kernel_module(files: Files) -> tuple[str, bool | None]:
    """The version of the loaded module, and whether it is the open one."""
    banner = files.read_text("/proc/driver/nvidia/version").partition("\n")[0]
    version = re.search(r"\s(\d{3}\.\d+(?:\.\d+)?)\s", banner)
    if version:
        return version[1], "Open Kernel Module" in banner
    return files.read_text("/sys/module/nvidia/version").strip(), None


def _card(path: str, files: Files) -> Card:
    device = re.fullmatch(r"0x([0-9a-f]{4})\s*", files.read_text(f"{path}/device"))
    driver = os.path.basename(files.resolve(f"{path}/driver")) if files.is_link(f"{path}/driver") else ""
    return Card(os.path.basename(path), int(device[1], 16) if device else 0, driver)


def _module_kernels(files: Files) -> tuple[str, ...]:
    built = re.compile(r"/nvidia(-current|-open|-current-open|-tesla[-\d]*)?\.ko")
    folder = "/lib/modules"
    kernels = files.names_in(folder)
    return tuple(name for name in kernels if built.search(files.read_text(f"{folder}/{name}/modules.dep")))


def _nodes(files: Files) -> tuple[DeviceNode, ...]:
    names = filter(NODE.fullmatch, files.names_in("/dev"))
    return tuple(DeviceNode(f"/dev/{name}", _access(files.resolve(f"/dev/{name}"))) for name in names)


def _access(path: str) -> str:
    """Without opening it: that can hang on a sick driver. A cgroup's refusal shows here too."""
    if os.access(path, os.R_OK | os.W_OK):
        return "ok"
    return "denied" if _mode_forbids(path) else "blocked"


def _mode_forbids(path: str) -> bool:
    try:
        status = os.stat(path)
    except OSError:
        return True
    shift = 6 if status.st_uid == os.geteuid() else 3 if status.st_gid in (os.getegid(), *os.getgroups()) else 0
    return os.geteuid() != 0 and status.st_mode >> shift & 6 != 6


def _iommu(card: str, files: Files) -> str:
    if not files.exists(f"{card}/iommu_group"):
        return "off"
    kind = files.read_text(f"{card}/iommu_group/type").strip()  # from Linux 5.11
    passes = kind == "identity" if kind else "iommu=pt" in files.read_text("/proc/cmdline")
    return "passthrough" if passes else "translated"


def _acs_bridges(cards: list[str], files: Files) -> tuple[str, ...] | None:
    """None unless we are root: others may read only the first 64 bytes of a device's configuration."""
    configurations = {}
    for card in cards:
        bridge = os.path.dirname(files.resolve(card))
        while files.is_file(f"{bridge}/config"):
            configurations[os.path.basename(bridge)] = files.read_bytes(f"{bridge}/config", 4096)
            bridge = os.path.dirname(bridge)
    if not any(len(configuration) > 256 for configuration in configurations.values()):
        return None
    return tuple(sorted(name for name, configuration in configurations.items() if _redirects(configuration)))


def _redirects(configuration: bytes) -> bool:
    offset, seen = 0x100, set()
    while 0x100 <= offset <= len(configuration) - 8 and offset not in seen:
        seen.add(offset)
        kind, link, _, control = struct.unpack_from("<4H", configuration, offset)
        if kind == ACS_CAPABILITY:
            return bool(control & ACS_REDIRECTS)
        offset = link >> 4
    return False


def _is_running(program: str, files: Files) -> bool | None:
    if not files.read_text("/proc/1/comm"):  # others' processes are hidden from us
        return None
    numbers = filter(str.isdigit, files.names_in("/proc"))
    return any(files.read_text(f"/proc/{number}/comm").startswith(program) for number in numbers)


def _kernel_log(files: Files) -> list[str] | None:
    """The driver's lines, or None if we may not read the log."""
    try:
        log = os.open(files.resolve("/dev/kmsg"), os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        return None
    records = bytearray()
    while len(records) < 64 << 20:
        try:
            record = os.read(log, 1 << 16)
        except BrokenPipeError:  # the oldest records were overwritten meanwhile
            continue
        except OSError:
            break
        if not record:
            break
        records += record
    os.close(log)
    lines = re.findall(r"NVRM: .{0,200}", records.decode(errors="replace"))
    return [re.sub(r"(pid|name)=[^,]*, ?", "", line) for line in lines]  # someone's program is not ours to report


def _xids(log: list[str]) -> tuple[Xid, ...]:
    matches = filter(None, map(XID.search, log))
    latest = {(match[1], match[2]): Xid(int(match[2]), match[1].lower(), match.string) for match in matches}
    return tuple(latest.values())[-4 * MOST_MESSAGES :]

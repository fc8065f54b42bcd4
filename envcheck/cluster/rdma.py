"""The RDMA ports that NCCL would use, from /sys. Nothing is sent through them."""

from __future__ import annotations

import os
import re
import resource
from typing import Iterator, Mapping

from ..analysis.cluster import is_rdma_off
from ..facts.cluster import RdmaPort
from ..probes.files import LOCAL, Files
from .addresses import admits, mtu_of

DEVICES = "/sys/class/infiniband"
CAP_IPC_LOCK = 14


def rdma_ports(variables: Mapping[str, str], has_verbs: bool, files: Files = LOCAL) -> Iterator[RdmaPort]:
    if is_rdma_off(variables):
        return
    for device in sorted(files.names_in(DEVICES)):
        folder = f"{DEVICES}/{device}"
        for number in sorted(files.names_in(f"{folder}/ports")):
            if admits(variables.get("NCCL_IB_HCA", ""), device, number):
                closed = _closed(folder, files) or ("" if has_verbs else "libibverbs.so.1")
                yield _port(f"{device}:{number}", folder, f"{folder}/ports/{number}", closed, files)


def _port(name: str, device: str, port: str, closed: str, files: Files) -> RdmaPort:
    gids, interfaces = {}, sorted(files.names_in(f"{device}/device/net"))
    link = files.read_text(f"{port}/link_layer").strip()
    for index in sorted(files.names_in(f"{port}/gids") if link == "Ethernet" else (), key=lambda index: index.zfill(9)):
        gid = files.read_text(f"{port}/gids/{index}").strip()
        if gid[4:].strip("0:"):  # an unused entry is all zeros, or a bare fe80::
            family = "IPv4" if gid.startswith("0000:" * 5 + "ffff") else "link-local" if gid[:4] == "fe80" else "IPv6"
            version = "v2" if "v2" in files.read_text(f"{port}/gid_attrs/types/{index}") else "v1"
            gids[index] = f"RoCE {version}, {family}"
            interfaces = files.read_text(f"{port}/gid_attrs/ndevs/{index}").split() or interfaces
    state = files.read_text(f"{port}/state").rpartition(":")[2].strip()
    interface = interfaces[0] if interfaces else ""
    return RdmaPort(name, state, link, closed, interface, mtu_of(interface, files), gids)


def _closed(device: str, files: Files) -> str:
    """A container often sees the device in /sys but lacks its node, or has a cgroup that refuses it."""
    names = files.names_in(f"{device}/device/infiniband_verbs")
    names = names or [name for name in files.names_in("/dev/infiniband") if name.startswith("uverbs")] or ["uverbs0"]
    for name in names:
        try:
            os.close(os.open(files.resolve(f"/dev/infiniband/{name}"), os.O_RDWR))
        except OSError:
            continue
        return ""
    return f"/dev/infiniband/{names[0]}"


def memlock(files: Files = LOCAL) -> int | None:
    """None if there is no limit, or if the process may exceed it."""
    capabilities = re.search(r"^CapEff:\s*(\w+)", files.read_text("/proc/self/status"), re.MULTILINE)
    limit = resource.getrlimit(resource.RLIMIT_MEMLOCK)[0]
    return None if limit < 0 or (capabilities and int(capabilities[1], 16) >> CAP_IPC_LOCK & 1) else limit

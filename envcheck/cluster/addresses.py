"""This node's addresses, and those that NCCL, Gloo and the launcher will offer to its peers."""

from __future__ import annotations

import contextlib
import ctypes
import ipaddress
import os
import re
import socket
import sys
from typing import Any, Iterator, Mapping, Sequence

from ..facts.cluster import Address, Launch, Offer
from ..knowledge.versions import older
from ..probes.files import LOCAL, Files
from .wire import addresses_of

# The only variables that leave the node.
VARIABLES = (
    "NCCL_SOCKET_IFNAME", "NCCL_SOCKET_FAMILY", "NCCL_COMM_ID", "NCCL_NET", "NCCL_IB_DISABLE", "NCCL_IB_HCA",
    "NCCL_IB_GID_INDEX", "GLOO_SOCKET_IFNAME",
)  # fmt: skip
MOST_NCCL_INTERFACES = 16
IFF_UP, IFF_RUNNING = 0x1, 0x40


class IfAddrs(ctypes.Structure):
    _fields_ = (
        ("next", ctypes.c_void_p),
        ("name", ctypes.c_char_p),
        ("flags", ctypes.c_uint),
        ("address", ctypes.c_void_p),
        ("netmask", ctypes.c_void_p),
    )


def own_addresses() -> list[Address]:
    """In the order of getifaddrs(3), which decides for NCCL and for Gloo."""
    libc, first, found = ctypes.CDLL(None), ctypes.c_void_p(), []
    if libc.getifaddrs(ctypes.byref(first)):
        return []
    indexes, pointer = {name: index for index, name in socket.if_nameindex()}, first.value
    while pointer:
        entry = IfAddrs.from_address(pointer)
        pointer, name = entry.next, os.fsdecode(entry.name)
        address, mask = (
            ip_in(ctypes.string_at(place, 24)) if place else None for place in (entry.address, entry.netmask)
        )
        if address and entry.flags & IFF_UP:
            device, prefix = name.partition(":")[0], bin(int(mask or 0)).count("1")
            running = bool(entry.flags & IFF_RUNNING)
            found.append(Address(name, str(address), prefix, indexes.get(device, 0), mtu_of(device), running))
    libc.freeifaddrs(first)
    return found


def ip_in(sockaddr: bytes) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    family = int.from_bytes(sockaddr[:2], sys.byteorder)
    packed = sockaddr[4:8] if family == socket.AF_INET else sockaddr[8:24] if family == socket.AF_INET6 else b""
    return ipaddress.ip_address(packed) if packed else None


def mtu_of(interface: str, files: Files = LOCAL) -> int:
    text = files.read_text(f"/sys/class/net/{interface}/mtu").strip()
    return int(text) if text.isdigit() else 0


def network_variables(environment: Mapping[str, str], files: Files = LOCAL) -> tuple[dict[str, str], dict[str, str]]:
    """Their values as NCCL sees them, and for each that comes from one of its files, which."""
    import pwd

    sources = {"/etc/nccl.conf": "/etc/nccl.conf"}
    if environment.get("NCCL_CONF_FILE"):
        sources = {"NCCL_CONF_FILE": environment["NCCL_CONF_FILE"], **sources}
    else:
        with contextlib.suppress(KeyError):  # NCCL asks the user database, and never $HOME
            sources = {"~/.nccl.conf": f"{pwd.getpwuid(os.getuid()).pw_dir}/.nccl.conf", **sources}
    values, origins = {name: environment[name] for name in VARIABLES if name in environment}, {}
    for label, path in sources.items():
        for name, value in re.findall(r"^(NCCL_\w+)=(.*)", files.read_text(path), re.MULTILINE):
            if name in VARIABLES and name not in values:
                values[name], origins[name] = value, label
    return values, origins


def admits(setting: str, name: str, port: str = "") -> bool:
    """NCCL's lists of names: prefixes, each with an optional :PORT. A leading ^ excludes, and = after that is exact."""
    excludes = setting.startswith("^")
    is_exact = setting[excludes:].startswith("=")
    entries = [entry.partition(":") for entry in setting[excludes + is_exact :].split(",") if entry]
    matches = (
        (name == prefix if is_exact else name.startswith(prefix)) and (not port or number in ("", port))
        for prefix, _, number in entries
    )
    return (not entries or any(matches)) != excludes


def nccl_interfaces(addresses: Sequence[Address], variables: Mapping[str, str], version: str) -> list[Address]:
    """What NCCL's ncclFindInterfaces gives: the first for its start-up, and all for its socket transport."""
    family, is_old = variables.get("NCCL_SOCKET_FAMILY"), older(version, "2.28.3")
    firsts: dict[str, Address] = {}
    for one in addresses:
        is_other_family = family == ("AF_INET" if ":" in one.address else "AF_INET6")
        if (one.running or is_old) and one.address != "::1" and not is_other_family:
            firsts.setdefault(one.interface, one)
    setting = variables.get("NCCL_SOCKET_IFNAME", "")
    defaults = ["ib", "^docker,lo" if is_old else "^docker,lo,virbr", "docker", "lo", "virbr"]
    for choice in [setting] if len(setting) > 1 else defaults:
        found = [one for one in firsts.values() if admits(choice, one.interface)]
        if choice == "ib" and not found:
            found = _beside_root(addresses, variables)
        if found:
            return found[:MOST_NCCL_INTERFACES]
    return []


def _beside_root(addresses: Sequence[Address], variables: Mapping[str, str]) -> list[Address]:
    """Those in the subnet of NCCL_COMM_ID."""
    host = variables.get("NCCL_COMM_ID", "").rpartition(":")[0].strip("[]")
    roots = [ipaddress.ip_address(root) for root in addresses_of(host)[:1]] if host else []
    subnets = ((one, ipaddress.ip_interface(f"{one.address}/{one.prefix}").network) for one in addresses)
    return [one for one, subnet in subnets if any(root in subnet for root in roots)]


def nccl_offers(
    addresses: Sequence[Address], variables: Mapping[str, str], version: str, unique_id: bytes, has_rdma: bool
) -> list[Offer]:
    """The address in a real ncclUniqueId outranks our model. It follows 8 random bytes, or none in old releases."""
    modelled = nccl_interfaces(addresses, variables, version)
    in_id = {str(ip_in(unique_id[start:])) for start in (0, 8)}
    chosen = [one for one in (*modelled, *addresses) if one.address in in_id][:1]
    found = chosen if chosen and chosen != modelled[:1] else modelled
    offers = [_offer("NCCL", "NCCL_SOCKET_IFNAME", one) for one in found]
    if not offers:
        any_family = nccl_interfaces(addresses, {**variables, "NCCL_SOCKET_FAMILY": ""}, version)
        offers = [Offer("NCCL", "NCCL_SOCKET_FAMILY" if any_family else "NCCL_SOCKET_IFNAME")]
    if variables.get("NCCL_COMM_ID"):  # it takes the start-up over, whatever NCCL_SOCKET_IFNAME says
        first = [_offer("NCCL", "NCCL_COMM_ID", one) for one in _beside_root(addresses, variables)[:1]]
        offers = [*(first or [Offer("NCCL", "NCCL_COMM_ID")]), *offers]
    has_plugin = variables.get("NCCL_NET", "").lower() not in ("", "socket", "ib")
    return offers[:1] if has_rdma or has_plugin else offers  # the sockets then serve only its start-up


def _offer(user: str, setting: str, address: Address | None, by_name: bool = False) -> Offer:
    return Offer(user, setting, address.address, address.interface, by_name) if address else Offer(user, setting)


def gloo_offers(addresses: Sequence[Address], variables: Mapping[str, str]) -> Iterator[Offer]:
    """The first address of each named interface. Else the first address of the host's name that binds, or loopback."""
    names = variables.get("GLOO_SOCKET_IFNAME", "")
    if len(names) > 1:
        for name in filter(None, names.split(",")):
            yield _offer("Gloo", "GLOO_SOCKET_IFNAME", next((one for one in addresses if one.interface == name), None))
    else:
        address = next(filter(is_local, addresses_of(socket.gethostname())), "127.0.0.1")
        yield _offer("Gloo", "GLOO_SOCKET_IFNAME", _with_interface(address, addresses), by_name=True)


def _with_interface(address: str, addresses: Sequence[Address]) -> Address:
    return next((one for one in addresses if one.address == address), Address("", address))


def is_local(address: str) -> bool:
    with contextlib.suppress(OSError), socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET) as probe:
        probe.bind((address, 0))
        return True
    return False


def free_port_after(port: int) -> int:
    """Not the very next, which the following job's user may pick."""
    for later in range(port + 10, min(port + 1000, 1 << 16)):
        with contextlib.suppress(OSError), socket.create_server(("", later)):
            return later
    return 0


def paddle_address(launch: Launch) -> str:
    """What Paddle's launcher believes this node's address to be."""
    try:
        return launch.own_address or socket.gethostbyname(socket.getfqdn(socket.gethostname()))
    except (OSError, ValueError):
        return "127.0.0.1"


def launcher_offers(launch: Launch, addresses: Sequence[Address]) -> Iterator[Offer]:
    """Where the ranks will look for the job's store, if this node comes first."""
    if launch.election == "paddle":
        yield _offer("launcher", "POD_IP", _with_interface(paddle_address(launch), addresses), not launch.own_address)
    elif launch.election == "c10d":
        yield Offer("launcher", "--local-addr", launch.own_address or socket.getfqdn())


def launcher_serves(launch: Launch) -> bool:
    """Both launchers serve their store only on a node that takes the master's address for its own."""
    if launch.election == "paddle":
        return launch.master in ("127.0.0.1", paddle_address(launch))
    if launch.election != "c10d" or launch.is_host is not None:
        return bool(launch.is_host)
    host = socket.gethostname()
    own: set[Any] = {host, "localhost", "127.0.0.1", "::1", *addresses_of(host)}
    with contextlib.suppress(OSError, ValueError):
        own.add(socket.getaddrinfo(host, None, flags=socket.AI_CANONNAME)[0][3])
    return launch.master in own or not set(addresses_of(host)).isdisjoint(addresses_of(launch.master))

"""What /sys shows of InfiniBand and RoCE."""

from __future__ import annotations

from typing import Callable, Iterator, Sequence

from ...analysis.cluster import is_rdma_off, usable_rdma, usual
from ...facts import Facts
from ...facts.cluster import Node, RdmaPort
from ...findings import ERROR, WARNING, Draft, Fix, Manual
from ...knowledge.versions import older
from ...text import Text, Words
from .blame import blamed, cluster_of, exports, fault

FAILS_BELOW, ENOUGH = 16 << 20, 1 << 30  # of locked memory
ROCE_MTUS, ROCE_HEADERS = (256, 512, 1024, 2048, 4096), 96
ROUTABLE = "RoCE v2, IPv4"  # what NCCL looks for

CLOSED = fault(
    "rdma-device-closed",
    Text(
        "on {nodes}, NCCL cannot use the RDMA devices: {file} cannot be opened",
        "在 {nodes} 上，NCCL 无法使用 RDMA 设备：打不开 {file}",
    ),
    Text(
        "Start the container with `--device=/dev/infiniband`, or request the RDMA resource in Kubernetes, and install "
        "rdma-core in it. To do without RDMA, set NCCL_IB_DISABLE=1 on every node.",
        "启动容器时加上 `--device=/dev/infiniband`，或在 Kubernetes 中申请 RDMA 资源，并在容器内安装 rdma-core。"
        "若不需要 RDMA，请在所有节点上设置 NCCL_IB_DISABLE=1。",
    ),
    Text(
        "Such a node falls back to sockets. If all do, the job is only slow. If some do, the nodes cannot connect.",
        "这样的节点会退回到套接字。若所有节点都如此，任务只是变慢；若只有部分节点如此，节点之间将无法连接。",
    ),
)
DOWN = fault(
    "rdma-port-down",
    Text(
        "an RDMA port that the job needs is down or absent on {nodes}",
        "任务需要的 RDMA 端口在 {nodes} 上未激活或不存在",
    ),
    Text(
        "See the cable, the switch and the subnet manager. Or give every node the same working ports in NCCL_IB_HCA, "
        "or NCCL_IB_DISABLE=1.",
        "请检查线缆、交换机和子网管理器；或在所有节点上用 NCCL_IB_HCA 指定相同的可用端口，或设置 NCCL_IB_DISABLE=1。",
    ),
    Text(
        "A port counts if other nodes have more active ones, or if NCCL's variables ask for it. One that is down on "
        "every node is taken to be unplugged on purpose.",
        "只有其他节点的活动端口更多，或 NCCL 的变量要求使用该端口时才会报告。在所有节点上都未激活的端口视为有意不接。",
    ),
)
ACTIVE = Text("{node}: {count} of {most} ports are active", "{node}：{most} 个端口中有 {count} 个处于活动状态")
MEMLOCK = fault(
    "memlock-too-low",
    Text(
        "locked memory is limited to {kib} KiB on {nodes}, too little for RDMA",
        "{nodes} 上的锁定内存上限只有 {kib} KiB，不够 RDMA 使用",
    ),
    Text(
        "Start the container with `--ulimit memlock=-1`, or allow it in /etc/security/limits.conf. Under Slurm, also "
        "give srun `--propagate=NONE`.",
        "启动容器时加上 `--ulimit memlock=-1`，或在 /etc/security/limits.conf 中放开。"
        "在 Slurm 下还需为 srun 加上 `--propagate=NONE`。",
    ),
    Text(
        "RDMA locks its buffers in memory, and ibv_reg_mr fails at the limit.",
        "RDMA 需要锁定缓冲区，达到上限时 ibv_reg_mr 会失败。",
    ),
)
DIFFERS = fault(
    "rdma-setup-differs",
    Text("the {what} is {odd} on {nodes}, and {others} on the others", "{nodes} 的{what}是 {odd}，其他节点是 {others}"),
    Text("Make it the same on every node.", "请使其在所有节点上保持一致。"),
    Text(
        "Both ends need the same kind of link, and with RoCE the same MTU and the same kind of GID. A GID's index can "
        "differ between nodes, and in a container.",
        "两端的链路类型必须相同；使用 RoCE 时，MTU 和 GID 的类型也必须相同。"
        "GID 的序号在不同节点上、在容器内都可能不同。",
    ),
)
NO_GID = Text("NCCL_IB_GID_INDEX names an empty GID on {nodes}", "NCCL_IB_GID_INDEX 在 {nodes} 上指向空的 GID")
FROM_SYS = Text(
    "Set this on every node. It was read from /sys, and not tried:",
    "请在所有节点上执行以下设置。它来自 /sys，未经实际测试：",
)


def check_rdma_ports(facts: Facts) -> Iterator[Draft]:
    """By count, as a pod is often given only some of the host's devices."""
    nodes = cluster_of(facts).nodes
    if len(nodes) < 2:
        return
    is_needed = any(usable_rdma(node) or node.variables.get("NCCL_NET", "").upper() == "IB" for node in nodes)
    most = max(usual(sorted((len(usable_rdma(node)) for node in nodes), reverse=True)), 1)
    short = [node for node in nodes if len(usable_rdma(node)) < most]

    def severity(guilty: list[Node]) -> str:
        return ERROR if is_needed and not all(map(usable_rdma, guilty)) else WARNING

    if closed := [node for node in short if len(_active(node)) >= most]:
        file = next(port.closed for port in _active(closed[0]) if port.closed)
        yield blamed(CLOSED, [node.name for node in closed], [file], severity=severity(closed), file=file)
    if down := [node for node in short if len(_active(node)) < most and (is_needed or _asks_for_rdma(node))]:
        first = down[0]
        states = [f"{first.name}: {port.name} {port.state}" for port in first.rdma if port.state != "ACTIVE"]
        odd = [
            name for name in ("NCCL_IB_DISABLE", "NCCL_NET", "NCCL_IB_HCA") if name in first.variables and not states
        ]
        lines: list[Words] = [ACTIVE(node=first.name, count=len(_active(first)), most=most), *states]
        yield blamed(DOWN, [node.name for node in down], odd[:1], evidence=lines, severity=severity(down))


def _active(node: Node) -> list[RdmaPort]:
    return [port for port in node.rdma if port.state == "ACTIVE"]


def _asks_for_rdma(node: Node) -> bool:
    return not is_rdma_off(node.variables) and node.variables.get("NCCL_IB_HCA", "^")[:1] not in ("^", "")


def check_memlock(facts: Facts) -> Iterator[Draft]:
    nodes = [node for node in cluster_of(facts).nodes if usable_rdma(node)]
    low = {node.name: node.memlock for node in nodes if node.memlock is not None and node.memlock < ENOUGH}
    if low and len(nodes) > 1:
        least = min(low.values())
        yield blamed(MEMLOCK, low, ["memlock"], severity=ERROR if least < FAILS_BELOW else WARNING, kib=least >> 10)


def check_rdma_setup(facts: Facts) -> Iterator[Draft]:
    everyone = cluster_of(facts).nodes
    nodes = [node for node in everyone if usable_rdma(node)]
    if len(nodes) < 2:
        return
    yield from _unequal(nodes, Text("kind of link", "链路类型"), "NCCL_IB_HCA", lambda node, port: port.link)
    nodes = [node for node in nodes if any(port.link == "Ethernet" for port in usable_rdma(node))]
    yield from _unequal(nodes, Text("RoCE MTU", " RoCE MTU "), "MTU", _roce_mtu)
    indexes = {node.name: _routable_index(node) for node in nodes}
    cures = {name: {"NCCL_IB_GID_INDEX": index} for name, index in indexes.items()}
    fix = Fix(FROM_SYS, Manual(*exports(everyone, cures))) if all(indexes.values()) else None
    if empty := [node.name for node in nodes if any(_gid(node, port) == "empty" for port in usable_rdma(node))]:
        yield blamed(DIFFERS, empty, ["NCCL_IB_GID_INDEX"], message=NO_GID, fix=fix)
    else:
        yield from _unequal(nodes, Text("kind of GID", " GID 类型"), "NCCL_IB_GID_INDEX", _gid, fix)


def _unequal(
    nodes: Sequence[Node], what: Text, setting: str, read: Callable[[Node, RdmaPort], str], fix: Fix | None = None
) -> Iterator[Draft]:
    values = {
        node.name: " and ".join(sorted({read(node, port) for port in usable_rdma(node)} - {""})) for node in nodes
    }
    if len({*values.values()} - {""}) > 1:
        others = usual(filter(None, values.values()))
        odd = {name: value for name, value in values.items() if value not in ("", others)}
        yield blamed(DIFFERS, odd, [setting], fix=fix, what=what, odd=next(iter(odd.values())), others=others)


def _roce_mtu(node: Node, port: RdmaPort) -> str:
    """The largest that fits the interface's, so that 9000 and 9216 are the same."""
    fitting = [mtu for mtu in ROCE_MTUS if mtu + ROCE_HEADERS <= port.mtu]
    return str(fitting[-1]) if fitting and port.link == "Ethernet" else ""


def _gid(node: Node, port: RdmaPort) -> str:
    """The kind that NCCL takes. Without an index it searches, from 2.21.5 on."""
    index = node.variables.get("NCCL_IB_GID_INDEX", "-1").strip()
    if port.link != "Ethernet" or not port.gids:
        return ""
    if index != "-1":
        return port.gids.get(index, "empty")
    searched = () if older(node.nccl, "2.21.5") else (ROUTABLE, "RoCE v1, IPv4")
    return next((kind for kind in searched if kind in port.gids.values()), port.gids.get("0", ""))


def _routable_index(node: Node) -> str:
    """One that serves all its RoCE ports."""
    ports = [port for port in usable_rdma(node) if port.link == "Ethernet"]
    return next((index for index in ports[0].gids if all(port.gids.get(index) == ROUTABLE for port in ports)), "")

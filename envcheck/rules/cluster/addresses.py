"""Nodes that offer their peers no address, or the wrong one."""

from __future__ import annotations

from typing import Iterator, Sequence

from ...analysis.cluster import is_loopback, usual
from ...facts import Facts
from ...facts.cluster import Node, Offer
from ...findings import Draft, Fix, Manual, Rule
from ...fixes import shell
from ...text import Text, Words, listed
from .blame import blamed, cluster_of, exports, fault
from .paths import Paths, first_of

TRIED = Text(
    "Set this on every node, before the job. The addresses that it chooses were tried, and work:",
    "请在启动任务前于所有节点上执行以下设置。它选中的地址已经过测试，可以连通：",
)
NONE_WORKED = Text(
    "Name an interface that the other nodes can reach. None of those that were tried worked.",
    "请指定一个其他节点能够访问的网卡。已测试的网卡均无法连通。",
)
NO_INTERFACE = fault(
    "no-such-interface",
    Text("no usable interface on {nodes} matches {setting}", "{setting} 在 {nodes} 上没有匹配到可用的网卡"),
    NONE_WORKED,
    Text(
        "An interface needs an address, and must be up. Its name may differ between nodes, and inside a container.",
        "网卡必须已启用且配有地址。网卡名称在不同节点上、在容器内外都可能不同。",
    ),
)
HAS = Text("{node} has {interfaces}", "{node} 上有 {interfaces}")
WRONG_INTERFACE = fault(
    "wrong-interface",
    Text(
        "on {nodes}, {users} will offer an address that other nodes cannot reach",
        "在 {nodes} 上，{users} 会提供其他节点无法访问的地址",
    ),
    NONE_WORKED,
    Text(
        "NCCL chooses interfaces by their names and never tests them. It starts up on the first, and without RDMA it "
        "may send data through any, a container's bridge too. NCCL_SOCKET_IFNAME replaces its list of names to leave "
        "out.",
        "NCCL 按名称选择网卡，从不测试连通性。它用第一个网卡启动；没有 RDMA 时，数据可能经过其中任何一个，"
        "包括容器网桥。"
        "设置 NCCL_SOCKET_IFNAME 会取代它默认的排除列表。",
    ),
)
ON_LOOPBACK = fault(
    "name-on-loopback",
    Text(
        "on {nodes}, the host's own name gives no address but loopback, which {users} will offer to the other nodes",
        "在 {nodes} 上，本机名称只能解析到回环地址，{users} 会把它提供给其他节点",
    ),
    Text("In /etc/hosts, give the host's name its real address.", "请在 /etc/hosts 中把本机名称指向它的真实地址。"),
    Text(
        "Debian and Ubuntu put the host's name on 127.0.1.1. Gloo and Paddle's launcher offer that address, so the "
        "other nodes dial themselves. NCCL does not use the name.",
        "Debian 和 Ubuntu 会把本机名称指向 127.0.1.1。Gloo 和 Paddle 的启动器会提供该地址，"
        "于是其他节点连到的是它们自己。"
        "NCCL 不使用该名称。",
    ),
)
FAMILIES = fault(
    "address-families-differ",
    Text(
        "Gloo offers IPv4 on some nodes and IPv6 on others; the odd ones are {nodes}",
        "Gloo 在部分节点上使用 IPv4，在其他节点上使用 IPv6；与多数不同的是 {nodes}",
    ),
    Text("Give every host's name an address of the same family.", "请让所有主机的名称都解析到同一协议族的地址。"),
    Text("Gloo cannot connect an IPv4 address to an IPv6 one.", "Gloo 无法在 IPv4 地址与 IPv6 地址之间建立连接。"),
)
Faulty = Sequence["tuple[Node, Offer]"]


def check_absent_interfaces(facts: Facts) -> Iterator[Draft]:
    paths = Paths(facts)
    lacking = [(node, offer) for node in paths.nodes.values() for offer in node.offers if not offer.address]
    if lacking:
        node = lacking[0][0]
        has = HAS(node=node.name, interfaces=listed(dict.fromkeys(one.interface for one in node.addresses)))
        yield _found(NO_INTERFACE, paths, lacking, [has], paths.cures(lacking))


def check_wrong_addresses(facts: Facts) -> Iterator[Draft]:
    paths = Paths(facts)
    failures = list(paths.failures(of_the_choice=True))
    wrong = [one for one in failures if not (one.offer.by_name and is_loopback(one.offer.address))]
    if wrong:
        faulty = [(one.node, one.offer) for one in wrong]
        yield _found(WRONG_INTERFACE, paths, faulty, [wrong[0].line], paths.cures(faulty))
    named = [one for one in failures if one.offer.by_name and is_loopback(one.offer.address)]
    if named:
        node, faulty = named[0].node, [(one.node, one.offer) for one in named]
        may_be_paddle = not cluster_of(facts).launch.launcher and node.frameworks != ("torch",)
        if may_be_paddle and node.name == next(iter(paths.nodes)):  # its launcher takes rank 0's name for the store
            faulty.append((node, Offer("launcher", "POD_IP")))
        cures = paths.cures(faulty) or paths.cures(faulty[: len(named)])
        lines = [f"{one.address} {shell.quote(node.host)}" for one in paths.working(node)[:1]]
        for_root = [f"# or as root, in /etc/hosts, in place of the line with loopback: {line}" for line in lines]
        yield _found(ON_LOOPBACK, paths, faulty[: len(named)], [named[0].line], cures, for_root)


def check_address_families(facts: Facts) -> Iterator[Draft]:
    paths = Paths(facts)
    offers = [(node, one) for node in paths.nodes.values() for one in node.offers if one.user == "Gloo" and one.address]
    offers = [(node, offer) for node, offer in offers if not is_loopback(offer.address)]
    is_ipv6 = offers and usual(":" in offer.address for _, offer in offers)
    if odd := [(node, offer) for node, offer in offers if (":" in offer.address) != is_ipv6]:
        cures = paths.cures((node, Offer("Gloo", "GLOO_SOCKET_IFNAME")) for node, _ in offers)
        families = {":" in first_of(paths.nodes[name], *cure.values()).address for name, cure in cures.items()}
        yield _found(FAMILIES, paths, odd, [odd[0][1].address], cures if len(families) == 1 else {})


def _found(
    rule: Rule,
    paths: Paths,
    faulty: Faulty,
    evidence: list[Words],
    cures: dict[str, dict[str, str]],
    for_root: Sequence[str] = (),
) -> Draft:
    node, offers = faulty[0][0], [offer for _, offer in faulty]
    settings = dict.fromkeys(offer.setting for offer in offers)
    for name, value in node.variables.items():
        if name in settings or (name == "NCCL_SOCKET_FAMILY" and "NCCL_SOCKET_IFNAME" in settings):
            shown = value if value == value.strip() else repr(value)  # NCCL keeps spaces and a carriage return
            evidence.append(f"{name}={shown}" + (f" ({node.files[name]})" if name in node.files else ""))
    launcher = cluster_of(paths.facts).launch.launcher
    return blamed(
        rule,
        [node.name for node, _ in faulty],
        ["/etc/hosts"] if rule is ON_LOOPBACK else settings,
        evidence=evidence,
        severity=paths.severity(offers),
        fix=Fix(TRIED, Manual(*exports(list(paths.nodes.values()), cures), *for_root)) if cures else None,
        users=listed(dict.fromkeys(launcher if offer.user == "launcher" else offer.user for offer in offers)),
    )

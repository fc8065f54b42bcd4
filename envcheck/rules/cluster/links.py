"""Links that are blocked or lose data. A node is blamed when all of its links fail, and otherwise the link."""

from __future__ import annotations

import ipaddress
from collections import Counter
from typing import Collection, Iterable, Iterator, Sequence

from ...analysis.cluster import folded
from ...facts import Facts
from ...findings import Draft, Fix, Manual, Rule
from ...fixes import shell
from ...text import Text
from .blame import blamed, exports, fault
from .paths import Failure, Paths

MOST_LINKS = 4  # more become one finding

BLOCKED = fault(
    "link-blocked",
    Text("connections {where} are blocked", "{where}的连接被阻断"),
    Text(
        "Allow all TCP ports between the nodes, in firewalls and security groups, and see that they have routes.",
        "请在防火墙和安全组中放行节点之间的所有 TCP 端口，并确认节点之间有路由。",
    ),
    Text(
        "NCCL and Gloo listen on ports that the kernel picks, and any node may dial any other. It is not enough to "
        "open the master's port, or one direction.",
        "NCCL 和 Gloo 监听的端口由内核分配，任意两个节点都可能互相连接。只开放主节点端口或单个方向是不够的。",
    ),
)
BLACK_HOLE = fault(
    "mtu-black-hole",
    Text(
        "large packets {where} are lost, and those of {mtu} bytes arrive",
        "{where}的大数据包会丢失，{mtu} 字节的数据包可以到达",
    ),
    Text(
        "Raise the MTU of the switch ports on the way, or lower that of the interface there.",
        "请调大沿途交换机端口的 MTU，或调小相应网卡的 MTU。",
    ),
    Text(
        "Something on the way drops packets above its MTU without a word. The job starts, and hangs at its first large "
        "message. Unequal MTUs on the nodes themselves do TCP no harm.",
        "途中的设备会悄悄丢弃超过其 MTU 的数据包：任务能够启动，但在第一条大消息处卡住。"
        "节点自身的 MTU 不同并不影响 TCP。",
    ),
)
LOSSY = fault(
    "link-loses-data",
    Text("connections {where} open, but their data is lost or damaged", "{where}的连接可以建立，但数据会丢失或损坏"),
    Text(
        "See the cable, the switch port and any proxy or filter on the way.",
        "请检查线缆、交换机端口以及沿途的代理或过滤设备。",
    ),
    Text(
        "256 KiB did not come back whole, in two tries and with small packets.",
        "两次尝试并改用小数据包后，256 KiB 的数据仍未能完整返回。",
    ),
)
INTO, OUT_OF = Text("to {names}", "通往 {names} "), Text("from {names}", "{names} 发出")
ONE_WAY = Text("from {source} to {target}", "从 {source} 到 {target} ")
BOTH_WAYS = Text("between {source} and {target}", "{source} 与 {target} 之间")
MANY = Text("on {count} links", "{count} 条链路上")
OR_AVOID = Text(
    "Or set the variables below on every node: their addresses were tried, and work.",
    "也可以在所有节点上设置下列变量：相应地址已经过测试，可以连通。",
)


def check_links(facts: Facts) -> Iterator[Draft]:
    paths = Paths(facts)
    failures = list(paths.failures(of_the_choice=False))
    broken = {(one.peer, one.node.name) for one in failures}
    closed_in = {name for name, peers in paths.dialers.items() if all((peer, name) in broken for peer in peers)}
    closed_out = {name for name, peers in paths.dialers.items() if all((name, peer) in broken for peer in peers)}
    for rule in (BLOCKED, BLACK_HOLE, LOSSY):
        left = [one for one in failures if _rule_for(one) is rule]
        if into := _shared_by_several((one.node.name, one.peer) for one in left) & closed_in:
            yield _found(rule, paths, [one for one in left if one.node.name in into], INTO, into)
        # Data goes both ways on each connection, but a firewall tells the two directions apart.
        left = [one for one in left if one.node.name not in into and one.peer not in (into & closed_out)]
        if out_of := _shared_by_several((one.peer, one.node.name) for one in left) & closed_out:
            yield _found(rule, paths, [one for one in left if one.peer in out_of], OUT_OF, out_of)
        yield from _at_links(rule, paths, [one for one in left if one.peer not in out_of])


def _rule_for(failure: Failure) -> Rule:
    return BLACK_HOLE if failure.mtu else LOSSY if failure.state in ("stalled", "damaged") else BLOCKED


def _shared_by_several(pairs: Iterable[tuple[str, str]]) -> set[str]:
    return {name for name, count in Counter(name for name, _ in set(pairs)).items() if count > 1}


def _at_links(rule: Rule, paths: Paths, failures: Sequence[Failure]) -> Iterator[Draft]:
    links: dict[frozenset[str], list[Failure]] = {}
    for one in failures:
        links.setdefault(frozenset((one.peer, one.node.name)), []).append(one)
    if len(links) > MOST_LINKS:
        yield _found(rule, paths, failures, MANY(count=len(links)))
        return
    for own in links.values():
        source, target = min((one.peer, one.node.name) for one in own)
        where = BOTH_WAYS if len({one.peer for one in own}) > 1 else ONE_WAY
        yield _found(rule, paths, own, where(source=source, target=target), link=(source, target))


def _found(
    rule: Rule,
    paths: Paths,
    failures: Sequence[Failure],
    where: Text,
    guilty: Collection[str] = (),
    link: tuple[str, ...] = (),
) -> Draft:
    nodes = [name for name in paths.nodes if name in guilty]
    mtu, cures = min(one.mtu for one in failures), paths.cures((one.node, one.offer) for one in failures)
    cures = cures if all(one.peer in paths.connected[one.node.name] for one in failures) else {}
    for_root = _for_root(rule, paths, failures[0], mtu) if where is not OUT_OF else ()
    return blamed(
        rule,
        nodes,
        ["MTU"] if mtu else [],
        link,
        evidence=[one.line for one in {(one.peer, one.node.name): one for one in reversed(failures)}.values()][::-1],
        severity=paths.severity(one.offer for one in failures),
        fix=Fix(rule.fix, OR_AVOID if cures else "", Manual(*for_root, *exports(list(paths.nodes.values()), cures))),
        where=where(names=folded(nodes)) if nodes else where,
        mtu=mtu,
    )


def _for_root(rule: Rule, paths: Paths, failure: Failure, mtu: int) -> Iterator[str]:
    """As comments, and for one node, which stands for the others."""
    own = next((one for one in failure.node.addresses if one.address == failure.offer.address), None)
    if not own:
        return
    subnet = ipaddress.ip_interface(f"{own.address}/{own.prefix}").network
    start = f"# on {shell.quote(failure.node.host)}, as root:"
    is_neighbour = any(ipaddress.ip_address(one.address) in subnet for one in paths.nodes[failure.peer].addresses)
    if rule is BLACK_HOLE:
        yield f"{start} ip link set {shell.quote(own.interface)} mtu {mtu}"
    elif rule is BLOCKED and is_neighbour:
        yield f"{start} ufw allow from {subnet}"
        yield f"# or: firewall-cmd --permanent --zone=trusted --add-source={subnet} && firewall-cmd --reload"

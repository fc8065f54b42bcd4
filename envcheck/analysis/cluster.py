"""Questions about the nodes of a job, for rank 0 as it works and for the rules afterwards."""

from __future__ import annotations

import re
from collections import Counter
from itertools import groupby
from typing import Hashable, Iterable, Mapping, Sequence, TypeVar

from ..facts import Facts
from ..facts.cluster import AllReduce, Cluster, Node, Rank, RdmaPort
from ..text import Text, Words, joined
from . import peers

Value = TypeVar("Value", bound=Hashable)
MOST_RANKS = 100_000
ALL_PAIRS_UP_TO = 32  # nodes
MOST_NAMES = 8
OUT_OF_TIME = "--deadline was too short"


def usual(values: Iterable[Value]) -> Value:
    """The commonest, and of several the first."""
    return Counter(values).most_common(1)[0][0]


def usual_size(ranks: Sequence[Rank]) -> int:
    """Where the ranks are split, the larger size, for which more may yet come."""
    return usual(sorted((rank.size for rank in ranks), reverse=True)) if ranks else 0


def folded(names: Iterable[str]) -> Text:
    """node[0-63], for names that count up."""
    parts: list[Words] = []
    split = [re.fullmatch(r"(.*?)([0-9]{0,9})([^0-9]*)", name, re.DOTALL) for name in dict.fromkeys(names)]
    rows = sorted((one[1], one[3], int(one[2] or 0), one[2]) for one in split if one)
    for (start, end, _), run in groupby(enumerate(rows), lambda pair: (*pair[1][:2], pair[1][2] - pair[0])):
        digits = [row[3] for _, row in run]
        whole = [f"{start}{number}{end}" for number in digits]
        parts += [f"{start}[{digits[0]}-{digits[-1]}]{end}"] if len(digits) > 3 else whole
    return joined([*parts[:MOST_NAMES], "..."] if len(parts) > MOST_NAMES else parts)


def is_loopback(address: str) -> bool:
    return address.startswith("127.") or address == "::1"


def is_rdma_off(variables: Mapping[str, str]) -> bool:
    """NCCL reads the number at the start of NCCL_IB_DISABLE, so a space or a carriage return may follow it."""
    is_disabled = re.match(r"\s*0*[1-9]", variables.get("NCCL_IB_DISABLE", ""))
    return bool(is_disabled) or variables.get("NCCL_NET", "").lower() == "socket"


def usable_rdma(node: Node) -> list[RdmaPort]:
    return [port for port in node.rdma if port.state == "ACTIVE" and not port.closed]


def on_gpus(nodes: Sequence[Node]) -> bool:
    """Whether --deep sums with NCCL, rather than with Gloo on the CPU."""
    return all(node.gpus and not node.cpu_build for node in nodes)


def is_known_to_use(facts: Facts, user: str) -> bool:
    """Whether an address that NCCL, Gloo or the launcher offers has to work."""
    nodes = facts.cluster.nodes if facts.cluster else ()
    cpu_build = all(node.cpu_build for node in nodes)
    sums_on_cpu = facts.deep and not on_gpus(nodes) and all(node.frameworks for node in nodes)
    return {"NCCL": not cpu_build, "Gloo": cpu_build or sums_on_cpu}.get(user, True)


def links_tried(cluster: Cluster) -> int:
    names = {node.name for node in cluster.nodes}
    return len({(peer, one.node) for one in cluster.trials for peer in one.states if {peer, one.node} <= names})


def why_no_all_reduce(facts: Facts) -> Text | None:
    if not facts.deep or not facts.cluster:
        return Text("it needs --deep", "需要 --deep")
    nodes, user = facts.cluster.nodes, "NCCL" if on_gpus(facts.cluster.nodes) else "Gloo"
    if len(nodes) < 2 or any(rank.lost for rank in facts.cluster.ranks):
        return Text("it needs two nodes or more, and none lost", "至少需要两个节点，且没有节点失联")
    if len({node.frameworks[:1] for node in nodes}) > 1 or not nodes[0].frameworks:
        return Text("it needs Paddle or PyTorch on every node", "每个节点都需要装有 Paddle 或 PyTorch")
    passed = {
        (one.node, one.address) for one in facts.cluster.trials if not one.mtu and {*one.states.values()} == {"ok"}
    }
    offers = {(node.name, offer.address) for node in nodes for offer in node.offers if offer.user == user}
    is_sick = any(node.verdict == "fail" or node.busy_with or node.nccl != nodes[0].nccl for node in nodes)
    if not offers <= passed or (user == "NCCL" and is_sick):
        return Text("the faults above come first", "需要先解决上述问题")
    return None


def outcome(reduce: AllReduce) -> str:
    """ok, failed or untested. A node that did not take part makes the others hang, which proves nothing."""
    outcomes = {peers.outcome(run) for run in reduce.failures.values()}
    return "ok" if not outcomes else "failed" if outcomes == {"failed"} else "untested"


def failed_alone(reduce: AllReduce) -> list[str]:
    """The nodes whose ranks failed before they needed another node."""
    failed = {name: run.failure for name, run in reduce.failures.items() if peers.outcome(run) == "failed"}
    return [name for name, step in failed.items() if step and step.name in ("import", "context")]


def passed_in(reduces: Iterable[AllReduce]) -> set[str]:
    return {name for reduce in reduces if outcome(reduce) == "ok" for name in reduce.nodes}

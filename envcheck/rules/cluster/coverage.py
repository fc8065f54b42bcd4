"""What a check of a cluster left out."""

from __future__ import annotations

from typing import Iterator

from ...analysis import cluster as ask
from ...analysis import peers
from ...facts import Facts
from ...text import Text, Words
from .blame import cluster_of

NETWORK_ONLY = Text("--network-only was given", "指定了 --network-only")
SAMPLED = Text("in a large job each node tries only some others", "在大型任务中，每个节点只测试部分节点")
ON_CPU = Text("the all-reduce ran on the CPU", "all-reduce 是在 CPU 上运行的")


def skipped(facts: Facts) -> Iterator[tuple[str, Words]]:
    cluster = cluster_of(facts)
    nodes = cluster.nodes
    if not all(node.verdict or node.busy_with for node in nodes):
        yield "each node alone", NETWORK_ONLY
    if len(nodes) < 2:
        return
    if len(nodes) > ask.ALL_PAIRS_UP_TO:
        yield "other links", SAMPLED
    untested = (whole for whole in cluster.all_reduces[:1] if ask.outcome(whole) == "untested")
    runs = (run for whole in untested for run in whole.failures.values() if peers.outcome(run) != "failed")
    excuses = (run.steps[-1].detail.partition("\n")[0] for run in runs if run.steps)
    if why := ask.why_no_all_reduce(facts) or next(excuses, ""):
        yield from ((check, why) for check in ("all-reduce between nodes", "RDMA traffic"))
    elif not ask.on_gpus(nodes):
        yield from ((check, ON_CPU) for check in ("NCCL between nodes", "RDMA traffic"))

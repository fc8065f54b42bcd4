"""With --deep: the framework's own all-reduce over all nodes, and after a failure over pairs of them."""

from __future__ import annotations

import asyncio
from dataclasses import replace
from typing import Sequence

from ..analysis import cluster
from ..facts.cluster import AllReduce
from .coordinator import Coordinator, Peer
from .node import not_run
from .trials import RETRY_SECONDS, target_of
from .wire import Request

MOST_ROUNDS = 3
ROUND_SHARE = 0.45  # of the time that is left


async def all_reduces(coordinator: Coordinator, nodes: Sequence[Peer]) -> tuple[AllReduce, ...]:
    on_gpus = cluster.on_gpus([peer.node for peer in nodes])
    done = [await _reduce(coordinator, nodes, Request("all-reduce", on_gpus=on_gpus))]
    if cluster.outcome(done[0]) != "failed" or cluster.failed_alone(done[0]):
        return tuple(done)
    by_name = {peer.node.name: peer for peer in nodes}
    for _ in range(MOST_ROUNDS if len(nodes) > 2 else 0):
        pairs = ([by_name[name] for name in pair] for pair in next_pairs(list(by_name), done[1:]))
        done += await asyncio.gather(
            *(_reduce(coordinator, pair, Request("all-reduce", on_gpus=on_gpus)) for pair in pairs)
        )
    if on_gpus and any(cluster.usable_rdma(peer.node) for peer in nodes):
        retry = await _reduce(coordinator, nodes, Request("all-reduce", on_gpus=True, without_rdma=True))
        done.append(replace(retry, setting="NCCL_IB_DISABLE=1"))
    return tuple(done)


def next_pairs(names: Sequence[str], done: Sequence[AllReduce]) -> list[tuple[str, str]]:
    """Pairs that can run side by side. A node that has yet to pass gets a partner that has, if one is free."""
    tried, sound = {frozenset(pair.nodes) for pair in done}, cluster.passed_in(done)
    waiting = [name for name in names if name not in sound]
    if not waiting and all(cluster.outcome(pair) == "ok" for pair in done):
        waiting = list(names)  # the fault is on a link that no pair has used yet
    free, pairs = dict.fromkeys(sorted(names, key=lambda name: name not in sound)), []
    for name in waiting:
        others = (other for other in free if other != name and frozenset((name, other)) not in tried)
        if name in free and (partner := next(others, "")):
            pairs.append((partner, name))
            del free[name], free[partner]
    return pairs


async def _reduce(coordinator: Coordinator, nodes: Sequence[Peer], request: Request) -> AllReduce:
    first, names = nodes[0], tuple(peer.node.name for peer in nodes)
    opened = (await coordinator.ask({first: Request("open-store")}, RETRY_SECONDS)).get(first)
    user = "NCCL" if request.on_gpus else "Gloo"
    address = next((offer.address for offer in first.node.offers if offer.user == user), "")
    replies = {}
    if opened and opened.listener:
        store = (replace(target_of(first, address), identity=opened.listener.identity, port=opened.listener.port),)
        await coordinator.ask(dict.fromkeys(nodes, Request("try", targets=store)), RETRY_SECONDS)
        requests = {
            peer: replace(request, targets=store, rank=rank, nodes=len(nodes)) for rank, peer in enumerate(nodes)
        }
        replies = await coordinator.ask(requests, coordinator.deadline.left * ROUND_SHARE)
    runs = {peer.node.name: replies[peer].failure if peer in replies else not_run("a node was lost") for peer in nodes}
    return AllReduce(names, {name: run for name, run in runs.items() if run})

"""Have the nodes dial the addresses that the job will use, and after a failure those that might cure it."""

from __future__ import annotations

from dataclasses import replace
from itertools import starmap
from typing import Iterable, Iterator, Sequence

from ..analysis.cluster import ALL_PAIRS_UP_TO
from ..facts.cluster import Launch, Node, Trial
from .coordinator import FAIR_SECONDS, Coordinator, Peer
from .wire import FAILURES, Request, Target

FIRST_SECONDS, RETRY_SECONDS, MOST_RETRIES = 2, 10, 6
SMALLER_MTUS = (1500, 1400, 1280)
MOST_ALTERNATIVES = 12


def partners(index: int, count: int) -> set[int]:
    """Every other node, or in a large job those at a distance of 1, 2, 4 ... on either side."""
    steps = range(1, count) if count <= ALL_PAIRS_UP_TO else [1 << bit for bit in range((count - 1).bit_length())]
    return {(index + sign * step) % count for step in steps for sign in (1, -1)}


def target_of(peer: Peer, address: str, mtu: int = 0) -> Target:
    # NCCL and Gloo pass a link-local address on with the number of its owner's interface.
    scopes = (one.index for one in peer.node.addresses if one.address == address and address.startswith("fe80"))
    return replace(peer.listener, address=address, scope=next(scopes, 0), mtu=mtu)


async def try_links(coordinator: Coordinator, nodes: Sequence[Peer]) -> tuple[Trial, ...] | None:
    """None if too little time is left to tell a slow link from a dead one."""
    _keep_one_store(coordinator.launch, nodes)
    dialers = {peer: [nodes[other] for other in partners(index, len(nodes))] for index, peer in enumerate(nodes)}
    states: dict[tuple[Peer, str, int], dict[Peer, str]] = {}  # by node, address and MTU; then by who dialled

    async def attempt(wanted: Iterable[tuple[Peer, tuple[Peer, str, int]]], seconds: float) -> None:
        plans: dict[Peer, list[tuple[Peer, str, int]]] = {}
        for dialer, key in dict.fromkeys(wanted):
            if states.get(key, {}).get(dialer) != "ok":
                plans.setdefault(dialer, []).append(key)
        requests = {dialer: Request("try", targets=tuple(starmap(target_of, plan))) for dialer, plan in plans.items()}
        for dialer, reply in (await coordinator.ask(requests, min(seconds, coordinator.deadline.left * 0.4))).items():
            for key, state in zip(plans[dialer], reply.states):
                states.setdefault(key, {})[dialer] = state if state in ("ok", *FAILURES) else "damaged"

    def retries(peer: Peer) -> Iterator[tuple[Peer, tuple[Peer, str, int]]]:
        is_troubled = any(not offer.address for offer in peer.node.offers)
        for address in _offered(peer.node):
            mtu = max((one.mtu for one in peer.node.addresses if one.address == address), default=0)
            for dialer, state in states.get((peer, address, 0), {}).items():
                if state != "ok":
                    is_troubled = True
                    smaller = [size for size in SMALLER_MTUS if state == "stalled" and not 0 < mtu <= size]
                    yield from ((dialer, (peer, address, size)) for size in (0, *smaller))
        others = _alternatives(peer.node) if is_troubled else []
        yield from ((dialer, (peer, address, 0)) for address in others for dialer in dialers[peer])

    offered = [(dialer, (peer, at, 0)) for peer in nodes for at in _offered(peer.node) for dialer in dialers[peer]]

    def failures() -> int:
        return sum(states.get(key, {}).get(dialer) != "ok" for dialer, key in offered)

    await attempt(offered, FIRST_SECONDS)
    # A retry that passes shows that the nodes are busy, so the others get another.
    for _ in range(MOST_RETRIES):
        before, again = failures(), [wanted for peer in nodes if not peer.rank.lost for wanted in retries(peer)]
        if again and coordinator.deadline.left < 2 * FAIR_SECONDS:
            return None
        await attempt(again, RETRY_SECONDS)
        if failures() == before:
            break
    return tuple(
        Trial(peer.node.name, address, {dialer.node.name: state for dialer, state in found.items()}, mtu)
        for (peer, address, mtu), found in states.items()
    )


def _offered(node: Node) -> list[str]:
    return list(dict.fromkeys(offer.address for offer in node.offers if offer.address))


def _alternatives(node: Node) -> list[str]:
    """A variable can choose only an interface's first address of each family."""
    usable = [one for one in node.addresses if one.running and one.interface != "lo"]
    firsts = {(one.interface, ":" in one.address): one.address for one in reversed(usable)}.values()
    offered = _offered(node)
    others = [one.address for one in usable if one.address in firsts and one.address not in offered]
    return [address for address in others if not address.startswith("fe80")][:MOST_ALTERNATIVES]


def _keep_one_store(launch: Launch, nodes: Sequence[Peer]) -> None:
    """The ranks dial the launcher's address only on the node that comes first. torchrun orders the nodes by name."""

    def order(peer: Peer) -> tuple[object, ...]:
        name = next((offer.address for offer in peer.node.offers if offer.user == "launcher"), "")
        return (name,) if launch.election == "c10d" else (peer.rank.rank or 0, not peer.node.serves)

    first = min(nodes, key=order) if any(peer.node.serves for peer in nodes) else None
    for peer in nodes:
        offers = (offer for offer in peer.node.offers if peer is first or offer.user != "launcher")
        peer.node = replace(peer.node, offers=tuple(offers))

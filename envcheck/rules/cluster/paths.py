"""Read the link trials: which addresses are badly chosen, which links are broken, and what worked instead."""

from __future__ import annotations

from typing import Iterable, Iterator, NamedTuple

from ...analysis.cluster import is_known_to_use, is_loopback
from ...facts import Facts
from ...facts.cluster import Address, Node, Offer
from ...findings import ERROR, WARNING
from ...text import Text
from .blame import cluster_of
from .meeting import STATES

DIALLED = Text(
    "{peer} -> {node} at {address}, for {user}: {how}", "{peer} -> {node}（{address}，供 {user} 使用）：{how}"
)


class Failure(NamedTuple):
    """A peer dialled an address that a node offers, twice, and failed."""

    peer: str
    node: Node
    offer: Offer
    state: str
    mtu: int  # the largest packet size that got through instead

    @property
    def line(self) -> Text:
        address = f"{self.offer.address} ({self.offer.interface})" if self.offer.interface else self.offer.address
        how = STATES.get(self.state, self.state)
        return DIALLED(peer=self.peer, node=self.node.name, address=address, user=self.offer.user, how=how)


class Paths:
    def __init__(self, facts: Facts) -> None:
        cluster = cluster_of(facts)
        self.facts, self.nodes = facts, {node.name: node for node in cluster.nodes}
        self.states: dict[tuple[str, str], dict[str, str]] = {}
        self.mtus: dict[tuple[str, str, str], int] = {}
        self.dialers: dict[str, set[str]] = {name: set() for name in self.nodes}
        self.connected: dict[str, set[str]] = {name: set() for name in self.nodes}  # by any address
        for trial in sorted(cluster.trials, key=lambda trial: trial.mtu):
            states = {peer: state for peer, state in trial.states.items() if peer in self.nodes}
            passed = {peer for peer, state in states.items() if state == "ok"}
            if trial.mtu:
                self.mtus.update({(peer, trial.node, trial.address): trial.mtu for peer in passed})
            elif trial.node in self.nodes:
                self.states[trial.node, trial.address] = states
                self.dialers[trial.node] |= states.keys()
                self.connected[trial.node] |= passed

    def failures(self, of_the_choice: bool) -> Iterator[Failure]:
        """Either those of addresses that should not have been offered, or all the others."""
        for name, node in self.nodes.items():
            for offer in node.offers:
                failed = {peer: how for peer, how in self.states.get((name, offer.address), {}).items() if how != "ok"}
                if failed and self._is_badly_chosen(name, offer.address, failed) == of_the_choice:
                    for peer, state in sorted(failed.items()):
                        yield Failure(peer, node, offer, state, self.mtus.get((peer, name, offer.address), 0))

    def _is_badly_chosen(self, name: str, address: str, failed: dict[str, str]) -> bool:
        """It leads back to the caller or nowhere, or is closed to all those that reach the node in another way."""
        closed = {peer for peer, state in failed.items() if state not in ("stalled", "damaged")}
        leads_back = any(one.address == address for peer in closed for one in self.nodes[peer].addresses)
        is_useless = is_loopback(address) or leads_back or "unresolved" in failed.values()
        return is_useless or set() < self.connected[name] <= closed

    def severity(self, offers: Iterable[Offer]) -> str:
        return ERROR if any(is_known_to_use(self.facts, user) for user in {offer.user for offer in offers}) else WARNING

    def working(self, node: Node) -> list[Address]:
        """The addresses that passed for every peer that reaches the node at all. NCCL's own choices lead."""
        peers, chosen = self.connected[node.name], {offer.address for offer in node.offers if offer.user == "NCCL"}
        tried = ((one, self.states.get((node.name, one.address), {})) for one in node.addresses)
        found = [one for one, states in tried if peers and all(states.get(peer) == "ok" for peer in peers)]
        return sorted(found, key=lambda one: one.address not in chosen)

    def cures(self, faulty: Iterable[tuple[Node, Offer]]) -> dict[str, dict[str, str]]:
        """By node, the variables that make it offer addresses that passed. Nothing, unless there is a cure for all."""
        cures: dict[str, dict[str, str]] = {}
        for (name, offer), node in {(node.name, offer): node for node, offer in faulty}.items():
            working = [one for one in self.working(node) if one.address != offer.address]
            cure = (_for_nccl if offer.user == "NCCL" else _for_others)(node, offer, working)
            if not cure:
                return {}
            cures.setdefault(name, {}).update(cure)
        return cures


def first_of(node: Node, interface: str) -> Address:
    return next(one for one in node.addresses if one.interface == interface)


def _for_nccl(node: Node, offer: Offer, working: list[Address]) -> dict[str, str]:
    if not working:
        return {}
    offered, is_ipv6 = {one.address for one in node.offers if one.user == "NCCL"}, ":" in working[0].address
    kept = [one for one in working if one.address in offered and (":" in one.address) == is_ipv6] or working[:1]
    cure = {"NCCL_SOCKET_IFNAME": "=" + ",".join(one.interface for one in kept)}
    family = "AF_INET6" if is_ipv6 else "AF_INET"
    is_first = all(one == first_of(node, one.interface) for one in kept)
    if node.variables.get("NCCL_SOCKET_FAMILY", family if is_first else "") != family:
        cure["NCCL_SOCKET_FAMILY"] = family
    return {**cure, "NCCL_COMM_ID": ""} if offer.setting == "NCCL_COMM_ID" else cure


def _for_others(node: Node, offer: Offer, working: list[Address]) -> dict[str, str]:
    """Gloo takes an interface's first address. Paddle's launcher takes no IPv6."""
    for one in working:
        if offer.user == "Gloo" and one == first_of(node, one.interface):
            return {"GLOO_SOCKET_IFNAME": one.interface}
        if offer.user == "launcher" and not (offer.setting == "POD_IP" and ":" in one.address):
            return {"POD_IP" if offer.setting == "POD_IP" else "PET_LOCAL_ADDR": one.address}
    return {}

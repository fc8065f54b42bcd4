"""Rank 0's part: wait for the members, question them, and gather the facts before the earliest deadline among them."""

from __future__ import annotations

import asyncio
import ipaddress
from collections import Counter
from dataclasses import dataclass, replace
from typing import Mapping, Sequence

from ..analysis import cluster
from ..errors import InputError
from ..facts.cluster import Launch, Node, Rank
from .member import MEETING, ports
from .wire import BROKEN, SMALL, Connection, Deadline, Hello, Key, Listener, Reply, Request, Target, within

MEETING_SHARE = 2 / 3  # of the time that is left
QUIET_SECONDS = 3  # the wait for more of the same: ranks, once enough have come, or failures of an all-reduce
LONGEST_DELAY = 20  # of an answer
FAIR_SECONDS = 1  # with less time than this, a timeout blames nobody
SPARE_SEATS = 256
MOST_KINDS, SECONDS_FOR_REPORTS = 24, 3


@dataclass(eq=False)
class Peer:
    """A member, as rank 0 sees it."""

    connection: Connection
    rank: Rank
    speaks: bool
    listener: Target
    node: Node

    def lose(self, how: str) -> None:
        self.rank = replace(self.rank, lost=self.rank.lost or how)


class Coordinator:
    def __init__(self, launch: Launch, key: Key, seconds: float) -> None:
        self.launch, self.listener = launch, Listener(key, self._admit, MEETING, launch.size)
        self.reserve = min(seconds / 8, 10)  # for judging and printing
        self.deadline = Deadline(seconds - self.reserve)
        self.meeting = Deadline(self.deadline.left * MEETING_SHARE)
        self.peers: list[Peer] = []
        self.met_at, self.has_begun = "", False
        self.last_arrival = Deadline(0)

    async def open(self) -> bool:
        """False if the port is taken."""
        for port in ports(self.launch):
            try:
                return bool(await self.listener.open(port))
            except PermissionError:
                raise InputError(f"this user may not listen on port {port}: give every node one above 1023") from None
            except OSError:
                continue
        return False

    async def _admit(self, connection: Connection) -> bool:
        hello = await connection.receive(Hello, SMALL)
        if len(self.peers) >= 2 * self.launch.size + SPARE_SEATS or not 0 < hello.rank.size <= cluster.MOST_RANKS:
            return False
        rank = replace(hello.rank, lost="late" if self.has_begun else "")
        self.peers.append(Peer(connection, rank, hello.speaks, Target(hello.identity, 0), Node(rank.host)))
        left = hello.milliseconds / 1000
        self.deadline.shorten(left - min(self.reserve, left / 5))
        self.meeting.shorten(self.deadline.left * MEETING_SHARE)
        self.last_arrival = Deadline(QUIET_SECONDS)
        own = connection.writer.get_extra_info("sockname")[0].replace("::ffff:", "")
        self.met_at = self.met_at if cluster.is_loopback(own) else own
        connection.send(Request("welcome"))
        return True

    async def gather(self) -> list[Peer]:
        """The nodes that came and described themselves, in the order of their ranks."""
        while self.meeting.left and not self._all_came():
            await asyncio.sleep(0.02 + len(self.peers) / 10_000)
        self.has_begun = True
        speakers = [peer for peer in self.peers if peer.speaks]
        speakers.sort(key=lambda peer: (peer.rank.rank or 0, peer.rank.host))
        hosts = Counter(peer.rank.host for peer in speakers)
        for peer in self.peers:
            if peer.rank.host not in hosts:
                peer.lose("unchecked")
        replies = await self.ask(dict.fromkeys(speakers, Request("describe")), self.deadline.left * 0.6)
        for number, peer in enumerate(speakers):
            reply, host = replies.get(peer, Reply()), peer.rank.host
            if reply.node and reply.listener and _has_real_addresses(reply.node):
                name = host if hosts[host] == 1 else f"{host} (node {number})"
                peer.node, peer.listener = replace(reply.node, host=host, name=name), reply.listener
            else:
                peer.lose("slow" if reply.busy_with else "ended")
        return [peer for peer in speakers if not peer.rank.lost]

    def _all_came(self) -> bool:
        ranks = [peer.rank for peer in self.peers]
        size = cluster.usual_size(ranks)
        numbers = {rank.rank for rank in ranks}
        is_sound = {rank.size for rank in ranks} == {size} and numbers in ({None}, set(range(size)))
        return len(ranks) >= size > 0 and (is_sound or not self.last_arrival.left)

    async def ask(self, requests: Mapping[Peer, Request], seconds: float) -> dict[Peer, Reply]:
        """All at once. A peer that does not answer is lost, and is not asked again."""
        seconds = min(seconds, self.deadline.left * 0.8)
        patience = seconds + min((self.deadline.left - seconds) * 0.6, LONGEST_DELAY)
        replies: dict[Peer, Reply] = {}
        stopping: list[asyncio.TimerHandle] = []

        def stop() -> None:
            for peer in requests:
                peer.connection.send(Request("stop"))

        async def one(peer: Peer) -> None:
            peer.connection.send(replace(requests[peer], milliseconds=int(seconds * 1000)))
            try:
                replies[peer] = await within(peer.connection.receive(Reply), patience)
                if replies[peer].failure and not stopping:  # the others would only wait for it
                    stopping.append(asyncio.get_running_loop().call_later(QUIET_SECONDS, stop))
            except asyncio.TimeoutError:
                peer.lose("hung" if patience >= FAIR_SECONDS else "slow")
            except BROKEN:
                peer.lose("ended")

        await asyncio.gather(*(one(peer) for peer in requests if not peer.rank.lost))
        for timer in stopping:
            timer.cancel()
        return {peer: replies[peer] for peer in requests if peer in replies}

    async def own_checks(self, nodes: Sequence[Peer], seconds: float) -> list[tuple[list[str], str]]:
        """The names of alike nodes, with the report of the first: only that one crosses the network."""
        kinds: dict[str, list[Peer]] = {}
        firsts = {peer.rank.host: peer for peer in nodes}
        others = [peer for peer in self.peers if not peer.speaks and peer.rank.host in firsts]
        for peer, reply in (await self.ask(dict.fromkeys([*nodes, *others], Request("check")), seconds)).items():
            # A rank with GPUs of its own has checked them, and the worst verdict is its node's.
            first = peer if peer.speaks else firsts[peer.rank.host]
            verdict = max(
                first.node.verdict, reply.verdict, key=lambda one: (one == "fail", one not in ("", "pass"), one)
            )
            busy_with = first.node.busy_with or reply.busy_with
            first.node = peer.node = replace(first.node, verdict=verdict, busy_with=busy_with)
            kinds.setdefault(reply.kind, []).append(peer)
        largest_first = sorted((alike for kind, alike in kinds.items() if kind), key=len, reverse=True)
        odd = sorted(largest_first[1:], key=lambda alike: alike[0].node.verdict == "pass")
        chosen = {alike[0]: alike for alike in (largest_first[:1] + odd)[:MOST_KINDS]}
        reports = await self.ask(dict.fromkeys(chosen, Request("report")), SECONDS_FOR_REPORTS)
        return [(list({one.node.name: 0 for one in chosen[first]}), reply.report) for first, reply in reports.items()]

    def ranks(self) -> tuple[Rank, ...]:
        for peer in self.peers:
            if peer.connection.reader.at_eof() or peer.connection.reader.exception():
                peer.lose("ended")
        return tuple(sorted((peer.rank for peer in self.peers), key=lambda rank: (rank.rank or 0, rank.host)))

    def end(self, status: int) -> None:
        self.listener.close()  # first, as the job's launcher may want the port next
        for peer in self.peers:
            peer.connection.send(Request("end", status=status))


def _has_real_addresses(node: Node) -> bool:
    try:
        return all(ipaddress.ip_interface(f"{one.address}/{one.prefix}") for one in node.addresses)
    except ValueError:
        return False

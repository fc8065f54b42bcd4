"""One process's way from its start to the job's exit status."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass, replace
from typing import Callable, Sequence

from ..analysis import cluster
from ..facts import Facts, Host
from ..facts.cluster import Cluster, Launch
from ..findings import EXIT_STATUS
from .addresses import free_port_after, is_local
from .coordinator import Coordinator
from .deep import all_reduces
from .member import Member
from .node import ThisNode
from .trials import try_links
from .wire import Connection, Deadline, Key, resolve

LAST_WORDS_SECONDS = 1
END_ALL_AT_ONCE = ("mpirun", "srun", "Indexed Job")  # when rank 0 fails, they may end the others


@dataclass
class Session:
    launch: Launch
    token: str
    node: ThisNode
    seconds: float
    conclude: Callable[[Facts, Sequence[tuple[list[str], str]]], int]  # it judges, prints, and gives the exit status
    warn: Callable[[Facts], None]  # told early why rank 0 is out of reach, where the launcher may not wait

    async def run(self) -> int:
        launch, key, deadline = self.launch, Key(self.launch.job, self.token), Deadline(self.seconds)
        self.member, self.seen = Member(launch, key, self.node, deadline), Cluster(launch, self.node.host)
        self.masters = await resolve(launch.master, deadline.left / 4)
        is_first = any(map(is_local, self.masters)) if launch.rank is None else launch.rank == 0
        if is_first:
            return await self._lead(Coordinator(launch, key, deadline.left))
        connection = await self.member.join(launch.master, deadline.left / 2)
        if not connection and launch.local_rank == 0 and launch.launcher in END_ALL_AT_ONCE:
            self.warn(self._facts(cut_off=self._why_cut_off()))
        connection = connection or await self.member.join(launch.master, max(deadline.left - LAST_WORDS_SECONDS, 0))
        return await self._follow(connection) if connection else await self._alone(self._why_cut_off())

    async def _lead(self, coordinator: Coordinator) -> int:
        """Rank 0 dials the master too, as it will in the job. That may lead to another process with the same rank."""
        # A busy port would starve the thread that reads the environment, so that comes first.
        await asyncio.wait([self.member.described], timeout=coordinator.meeting.left / 3)
        is_open = await coordinator.open()
        seconds = coordinator.meeting.left * 0.8 if is_open else min(coordinator.meeting.left, 4)
        connection = await self.member.join(self.launch.master, seconds)
        if not connection and is_open:
            self.seen = replace(self.seen, cut_off=self.member.cut_off)
            connection = await self.member.join("127.0.0.1", coordinator.meeting.left)
        if not connection:
            self.seen = replace(self.seen, free_port=0 if is_open else free_port_after(self.launch.port))
            return await self._alone(self.seen.cut_off or "taken")
        if not any(peer.listener.identity == self.member.listener.identity for peer in coordinator.peers):
            coordinator.listener.close()
            return await self._follow(connection)
        leading = asyncio.ensure_future(self._coordinate(coordinator))
        following = asyncio.ensure_future(self.member.follow(connection))
        await asyncio.wait([leading, following], return_when=asyncio.FIRST_EXCEPTION)
        if following.done():
            following.result()
        return leading.result()

    async def _coordinate(self, coordinator: Coordinator) -> int:
        nodes, deep = await coordinator.gather(), self.node.deep
        self.seen = replace(self.seen, met_at=coordinator.met_at)
        trials = await try_links(coordinator, nodes)
        reports = await coordinator.own_checks(nodes, coordinator.deadline.left / (2 if deep else 1))

        def facts() -> Facts:
            ranks = coordinator.ranks()
            present = tuple(peer.node for peer in nodes if not peer.rank.lost)
            return self._facts(hurried=trials is None, ranks=ranks, nodes=present, trials=trials or ())

        if deep and not cluster.why_no_all_reduce(facts()):
            self.seen = replace(self.seen, all_reduces=await all_reduces(coordinator, nodes))
        coordinator.listener.close()
        status = self.conclude(facts(), reports)
        coordinator.end(status)
        return status

    async def _follow(self, connection: Connection) -> int:
        status = await self.member.follow(connection)
        if status not in EXIT_STATUS.values():
            return await self._alone("lost")
        # No rank 0, true or false, can start the job on a node that has not passed its own check.
        checked = self.member.checked
        return status or EXIT_STATUS.get(checked.result().verdict if checked.done() else "unknown", 0)

    def _why_cut_off(self) -> str:
        is_loopback = self.masters and all(map(cluster.is_loopback, self.masters))
        return "loopback" if is_loopback and self.member.cut_off == "refused" else self.member.cut_off

    async def _alone(self, why: str) -> int:
        if self.launch.local_rank == 0:
            return self.conclude(self._facts(cut_off=why), ())
        await asyncio.sleep(LAST_WORDS_SECONDS)  # the node's first rank prints, and a launcher may end it with this one
        return EXIT_STATUS["unknown" if why == "lost" else "fail"]

    def _facts(self, **seen: object) -> Facts:
        found = replace(self.seen, **seen)  # type: ignore[arg-type]
        return replace(Facts.new("cluster"), deep=self.node.deep, host=Host("linux"), cluster=found)

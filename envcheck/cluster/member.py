"""One process of the job: it finds rank 0, answers its questions, and learns the verdict."""

from __future__ import annotations

import asyncio
import contextlib
import socket
import time
from dataclasses import replace
from typing import Awaitable, Callable

from ..analysis import peers
from ..analysis.cluster import OUT_OF_TIME
from ..facts import Run, Step
from ..facts.cluster import Launch, Rank
from ..probes.running.processes import Children
from . import wire
from .node import ThisNode, not_run
from .wire import BROKEN, FAILURES, Connection, Deadline, Failed, Hello, Key, Listener, Reply, Request, Target, within

MEETING = "meeting"  # the identity of rank 0's listener
SPARE_PORTS = 4
PAYLOAD = bytes(range(256)) * 1024
MOST_TARGETS = 1024
SHORTEST_HANG = 10  # a step that was stopped sooner may only have been slow


def ports(launch: Launch) -> range:
    return range(launch.port, launch.port + (SPARE_PORTS if launch.any_port else 1))


class Member:
    def __init__(self, launch: Launch, key: Key, node: ThisNode, deadline: Deadline) -> None:
        self.launch, self.key, self.node, self.deadline = launch, key, node, deadline
        self.failures: set[str] = set()  # of the attempts to reach rank 0
        self.listener, self.store = Listener(key, _echo), Listener(key, _echo)
        self.greeted: set[Target] = set()
        self.is_stopped = False  # the all-reduce has failed on another node
        # A node's first rank begins with these at once, so that the wait for the other nodes is put to use.
        self.described = wire.in_thread(lambda: None if launch.local_rank else node.describe())
        self.checked = asyncio.ensure_future(self._own_check())
        self.answers: dict[str, Callable[[Request], Awaitable[Reply]]] = {
            "describe": self._describe,
            "try": self._try,
            "check": self._check,
            "report": self._report,
            "open-store": self._open_store,
            "all-reduce": self._all_reduce,
        }

    async def _own_check(self) -> Reply:
        await asyncio.wait([self.described])
        return Reply() if self.described.exception() else await wire.in_thread(self.node.own_check)

    async def join(self, master: str, seconds: float) -> Connection | None:
        """Try again and again, since the nodes of a job seldom start together."""

        async def attempts() -> Connection:
            patience, pause = min(3, seconds / 4), 0.05
            while True:
                for port in ports(self.launch):
                    try:
                        return await self._introduce(Target(MEETING, port, master), patience)
                    except Failed as failure:
                        is_harmless = self.launch.any_port and failure.args[0] == "stranger"
                        self.failures.add("refused" if is_harmless else failure.args[0])
                await asyncio.sleep(pause)
                patience, pause = min(patience * 1.3, wire.GREETING_SECONDS), min(pause * 1.5, 1)

        with contextlib.suppress(asyncio.TimeoutError):
            return await within(attempts(), seconds)
        return None

    @property
    def cut_off(self) -> str:
        """The attempt that got furthest tells the most: rank 0 refuses everyone once it has ended."""
        return max(self.failures, key=FAILURES.index, default="silent")

    async def _introduce(self, target: Target, seconds: float) -> Connection:
        connection, launch = await wire.dial(self.key, target, seconds, wire.SAFE_SEGMENT), self.launch
        rank = Rank(self.node.host, launch.rank, launch.size)
        connection.send(Hello(rank, self.listener.identity, launch.local_rank == 0, int(self.deadline.left * 1000)))
        if (await self._next_request(connection)).do != "welcome":
            connection.close()
            raise Failed("refused")
        return connection

    async def follow(self, connection: Connection) -> int | None:
        """The job's exit status, or None if rank 0 ended or hung before it gave one."""
        try:
            return await within(self._answer_all(connection), self.deadline.left)
        except asyncio.TimeoutError:
            return None
        finally:
            for part in (self.listener, self.store, connection):
                part.close()

    async def _answer_all(self, connection: Connection) -> int | None:
        request = await self._next_request(connection)
        while request.do in self.answers:
            # Listen meanwhile, so that the verdict gets past an answer that hangs.
            answer = asyncio.ensure_future(self.answers[request.do](request))
            following = asyncio.ensure_future(self._next_request(connection))
            await asyncio.wait([answer, following], return_when=asyncio.FIRST_COMPLETED)
            if answer.done():
                connection.send(answer.result())
            answer.cancel()
            request = await following
        return request.status if request.do == "end" else None

    async def _next_request(self, connection: Connection) -> Request:
        with contextlib.suppress(*BROKEN):
            while (request := await connection.receive(Request)).do == "stop":
                self.is_stopped = True
            return request
        return Request("lost")

    async def _describe(self, request: Request) -> Reply:
        await asyncio.wait([self.described], timeout=request.milliseconds / 1000)
        if not self.described.done():
            return Reply(busy_with="start")
        return Reply(node=self.described.result(), listener=await self.listener.open())

    async def _try(self, request: Request) -> Reply:
        trials = (self._trial(target, request.milliseconds / 1000) for target in request.targets[:MOST_TARGETS])
        return Reply(states=tuple(await asyncio.gather(*trials)))

    async def _trial(self, target: Target, seconds: float) -> str:
        """Connect, greet, and send enough each way to need the largest packets."""
        if self.launch.election != "c10d" and not wire.addresses_of(target.address, socket.AI_NUMERICHOST):
            return "unresolved"  # only torchrun offers a name, and no peer may choose others for us to look up
        deadline, headers = Deadline(seconds), 60 if ":" in target.address else 40  # the bytes of IP's and TCP's
        try:
            connection = await wire.dial(self.key, target, seconds * 0.8, target.mtu and target.mtu - headers)
        except Failed as failure:
            return str(failure.args[0])
        self.greeted.add(target)
        try:
            connection.writer.write(PAYLOAD)
            echo = await within(connection.reader.readexactly(len(PAYLOAD)), max(deadline.left, seconds / 4))
        except BROKEN:
            return "stalled"
        finally:
            connection.close()
        return "ok" if echo == PAYLOAD else "damaged"

    async def _check(self, request: Request) -> Reply:
        await asyncio.wait([self.checked], timeout=request.milliseconds / 1000)
        return replace(await self._report(request), report="")

    async def _report(self, request: Request) -> Reply:
        return self.checked.result() if self.checked.done() else Reply(busy_with=self.node.step or "start")

    async def _open_store(self, request: Request) -> Reply:
        """The framework's store will take this port over, once the others have been greeted on it."""
        return Reply(listener=await self.store.open())

    async def _all_reduce(self, request: Request) -> Reply:
        self.store.close()
        self.is_stopped = False
        if not self.node.deep or not self.greeted.intersection(request.targets[:1]):
            return Reply(failure=not_run("a node lacks --deep, or did not reach the store"))
        deadline, step, since = Deadline(request.milliseconds / 1000), "", 0.0
        with Children() as children:
            running = wire.in_thread(self.node.all_reduce, children, request)
            while deadline.left and not running.done() and not self.is_stopped:
                await asyncio.wait([running], timeout=min(deadline.left, 0.5))
                step, since = (step, since) if step == self.node.step else (self.node.step, time.monotonic())
            if running.done():
                run = running.result()
                return Reply(failure=None if peers.outcome(run) == "ok" else run)
        running.cancel()
        if self.is_stopped:
            return Reply()
        name, seconds = step.rpartition(" ")[2], time.monotonic() - since
        if name in ("rendezvous", "all-reduce") and seconds >= SHORTEST_HANG:
            hung = Step(name, "hung", detail=f"no answer in {seconds:.0f} s")
            return Reply(failure=Run("all-reduce", steps=(hung,)))
        return Reply(failure=not_run(OUT_OF_TIME))


async def _echo(connection: Connection) -> bool:
    connection.writer.write(await connection.reader.readexactly(len(PAYLOAD)))
    await connection.reader.read(1)  # until the peer has it all, and closes
    return False

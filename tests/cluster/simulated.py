"""Nodes that describe themselves from a table, and meet over real sockets on loopback.

python -m tests.cluster.simulated PORT COUNT REPORT     be all but the first of COUNT nodes, with this saved check
"""

import asyncio
import os
import resource
import socket
import sys
from pathlib import Path

from envcheck.cluster.member import Member
from envcheck.cluster.wire import Deadline, Key, Reply
from envcheck.facts.cluster import Address, Launch, Node, Offer


def slowness():
    """What to stretch a deadline by, on a machine that is busy."""
    return min(max(1, os.getloadavg()[0] / os.cpu_count() / 2), 3)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class SimulatedNode:
    deep, step = False, ""

    def __init__(self, number, checked=Reply()):  # noqa: B008
        self.host, self.checked = f"node{number}", checked

    def describe(self):
        offers = tuple(Offer(user, "", "127.0.0.1", "lo") for user in ("NCCL", "Gloo"))
        return Node(self.host, addresses=(Address("lo", "127.0.0.1", 8),), offers=offers)

    def own_check(self):
        return self.checked


class Trusting(Member):
    """It dials nobody: one machine cannot carry a thousand nodes' trials."""

    async def _trial(self, target, seconds):
        return "ok"


async def crowd(port, count, checked, seconds=300):
    async def one(number):
        launch = Launch(master="127.0.0.1", port=port, rank=number, size=count)
        member = Trusting(launch, Key("", ""), SimulatedNode(number, checked(number)), Deadline(seconds))
        return await member.follow(await member.join("127.0.0.1", seconds))

    return await asyncio.gather(*map(one, range(1, count)))


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    reply = Reply(verdict="pass", kind="usual", report=Path(sys.argv[3]).read_text())
    asyncio.run(crowd(int(sys.argv[1]), int(sys.argv[2]), lambda number: reply))

"""Nodes meet on loopback, while nodes die or hang and strangers call."""

import asyncio
import contextlib
import json
import random
import threading
import time
from dataclasses import replace

import pytest

from envcheck.cluster import wire
from envcheck.cluster.member import MEETING, Member
from envcheck.cluster.session import Session
from envcheck.cluster.wire import Deadline, Failed, Greeting, Hello, Key, Listener, Reply, Request, Target
from envcheck.errors import InputError
from envcheck.facts.cluster import Launch, Rank
from envcheck.rules import judge

from .simulated import SimulatedNode, free_port, slowness

PATIENT = 60  # a deadline that a sound run never waits for


class Job:
    def __init__(self, size=3, token=""):
        self.launch, self.token, self.printed = Launch(master="127.0.0.1", port=free_port(), size=size), token, {}

    def session(self, rank, seconds=PATIENT, token=None, node=None, **changes):
        def conclude(facts, reports):
            result = judge(facts, strict=False)
            self.printed[rank] = [(finding.code, *finding.nodes) for finding in result.findings]
            return result.exit_status

        launch, token = replace(self.launch, rank=rank, **changes), self.token if token is None else token
        return Session(launch, token, node or SimulatedNode(rank), seconds, conclude, print)

    def member(self, rank, node=None):
        return Member(
            replace(self.launch, rank=rank), Key("", self.token), node or SimulatedNode(rank), Deadline(PATIENT)
        )


def together(*parts):
    async def run():
        return await asyncio.gather(*(part.run() if isinstance(part, Session) else part for part in parts))

    return asyncio.run(run())


def test_all_ranks_end_with_the_verdict_and_the_port_is_closed():
    job = Job(4)
    sessions = [job.session(rank, node=SimulatedNode(rank // 2), local_rank=rank % 2) for rank in range(4)]
    assert together(*sessions) == [0] * 4
    assert job.printed == {0: []}
    with pytest.raises(Failed, match="refused"):
        together(wire.dial(Key("", ""), Target(MEETING, job.launch.port, "127.0.0.1"), 5))


@pytest.mark.parametrize(("verdict", "status", "found"), [("pass", 0, []), ("unknown", 3, []), ("fail", 1, ["node1"])])
def test_a_rank_with_gpus_of_its_own_counts_in_its_nodes_verdict(verdict, status, found):
    job = Job(4)
    nodes = [SimulatedNode(rank // 2, Reply(verdict=verdict if rank == 3 else "pass")) for rank in range(4)]
    assert together(*(job.session(rank, node=nodes[rank], local_rank=rank % 2) for rank in range(4))) == [status] * 4
    assert job.printed == {0: [("node-check-failed", name) for name in found]}


def test_a_peer_that_names_an_impossible_port_is_lost_and_crashes_nobody():
    job = Job()

    async def lie():
        connection = await job.member(2).join("127.0.0.1", PATIENT)
        await connection.receive(Request)
        offers = [{"user": "NCCL", "setting": "", "address": "127.0.0.1"}]
        reply = {"node": {"host": "node2", "offers": offers}, "listener": {"identity": "", "port": 70_000}}
        connection.writer.write(framed(json.dumps(reply).encode()))
        await connection.receive(Request)
        connection.close()

    assert together(job.session(0), job.session(1), lie())[:2] == [1, 1]
    assert job.printed == {0: [("node-lost", "node2")]}


def test_a_host_without_a_first_rank_is_not_passed_unseen():
    job = Job(2)
    assert together(job.session(0), job.session(1, local_rank=1)) == [3, 3]
    assert job.printed == {0: [("cluster-check-unfinished", "node1")]}


def test_a_port_for_root_only_is_not_called_taken(monkeypatch):
    async def forbidden(listener, port):
        raise PermissionError

    monkeypatch.setattr(Listener, "open", forbidden)
    with pytest.raises(InputError, match="may not listen on port"):
        together(Job().session(0))


def test_a_port_that_is_not_the_jobs_own_gives_way_to_the_next():
    job = Job(2)

    async def run():
        other_job = Listener(Key("another", ""), None, MEETING)
        await other_job.open(job.launch.port)
        return await asyncio.gather(*(job.session(rank, any_port=True).run() for rank in range(2)))

    assert asyncio.run(run()) == [0, 0]


@pytest.mark.parametrize("how", ["dies", "hangs", "lies"])
def test_a_node_that_goes_wrong_after_it_came_is_named_in_time(how):
    job, began = Job(), time.monotonic()

    async def go_wrong():
        connection = await job.member(2).join("127.0.0.1", PATIENT)
        await connection.receive(Request)
        connection.writer.write({"dies": b"", "hangs": b"", "lies": b'\0\0\0\x0b{"node": 7}'}[how])
        await asyncio.sleep(0) if how == "dies" else await connection.receive(Request)
        connection.close()

    seconds = 3 * slowness() if how == "hangs" else PATIENT
    assert together(job.session(0, seconds), job.session(1), go_wrong())[:2] == [1, 1]
    assert job.printed == {0: [("node-lost", "node2")]}
    assert time.monotonic() - began < PATIENT / 2


def test_a_node_that_is_only_slow_leaves_the_verdict_open():
    job, slow, released = Job(2), SimulatedNode(1), threading.Event()
    slow.describe = released.wait
    assert together(job.session(0, 2 * slowness()), job.session(1, node=slow)) == [3, 3]
    assert job.printed == {0: [("cluster-check-unfinished", "node1")]}
    released.set()


def test_links_that_pass_only_after_several_tries_are_sound(monkeypatch):
    job, stalls, tried = Job(), iter(["stalled"] * 6 + ["ok"] * 3 + ["stalled"] * 3 + ["ok", "stalled", "stalled"]), []

    async def trial(member, target, seconds):
        tried.append(target)
        return "stalled" if target.mtu else next(stalls, "ok")

    monkeypatch.setattr(Member, "_trial", trial)
    assert together(*map(job.session, range(3))) == [0, 0, 0]
    assert sum(not target.mtu for target in tried) == 6 + 6 + 3 + 2


def test_rank_0_keeps_to_the_earliest_deadline_and_a_wrong_token_keeps_a_node_out():
    job, seconds = Job(token="right"), 3 * slowness()
    assert together(job.session(0), job.session(1, seconds), job.session(2, seconds, token="wrong")) == [1, 1, 1]
    assert job.printed == {0: [("rank-missing", "rank 2")], 2: [("master-unreachable", "node2")]}


async def as_rank_0(job, script):
    """Let one member in, and hand its connection to `script`."""
    came = asyncio.Queue()

    async def admit(connection):
        await connection.receive(Hello)
        connection.send(Request("welcome"))
        came.put_nowait(connection)
        return True

    listener = Listener(Key("", ""), admit, MEETING)
    await listener.open(job.launch.port)
    connection = await came.get()

    async def ask(*arguments, **options):
        connection.send(Request(*arguments, **options))
        return await connection.receive(Reply)

    with contextlib.suppress(EOFError):
        await script(ask)
    connection.close()
    listener.close()


def test_a_node_that_loses_rank_0_says_so_and_has_no_verdict():
    job = Job(2)
    assert together(job.session(1), as_rank_0(job, lambda ask: ask("describe")))[0] == 3
    assert job.printed == {1: [("cluster-check-unfinished", "127.0.0.1")]}


def test_a_false_rank_0_gets_nothing_sent_to_a_third_party_nothing_run_and_no_sick_node_started():
    job, received, replies = Job(2), [], []
    sick = SimulatedNode(1, Reply(verdict="fail"))
    sick.deep = True  # it has no all_reduce, so a call would raise

    async def third_party(reader, writer):
        writer.write(b"\0\0\0\x02{}")
        received.append(await reader.read())

    async def script(ask):
        server = await asyncio.start_server(third_party, "127.0.0.1", 0)
        targets = (Target("anyone", server.sockets[0].getsockname()[1], "127.0.0.1"),)
        await ask("describe")
        replies.extend([await ask(do, 5000, targets) for do in ("try", "all-reduce", "check")])
        await ask("end", status=0)

    assert together(job.session(1, node=sick), as_rank_0(job, script))[0] == 1
    assert (received, replies[0].states, replies[1].failure.steps[0].status) == ([b""], ("stranger",), "skipped")


def test_a_timeout_is_kept_even_if_it_meets_the_end_of_an_inner_one():
    async def retry():
        for _ in range(10_000):
            with contextlib.suppress(OSError):
                await wire.within(fail(), PATIENT)
        return "outlived its timeout"

    async def fail():
        raise OSError

    for turns in range(8):
        with pytest.raises(asyncio.TimeoutError):
            together(wire.within(retry(), turns / 10_000))


def framed(data):
    return len(data).to_bytes(4, "big") + data


@pytest.mark.parametrize(("seed", "token"), [(0, ""), (1, "right"), (2, "right")])
def test_strangers_change_no_verdict(seed, token, monkeypatch):
    monkeypatch.setattr(wire, "MOST_CALLERS", 32)  # so that a small flood overflows it
    job, dice = Job(token=token), random.Random(seed)
    words = [
        *(bytes(dice.getrandbits(8) for _ in range(dice.randrange(1, 200))) for _ in range(20)),
        *(
            framed(json.dumps(dice.choice([[], None, {"proof": 7}, {"proof": "é"}, {"nonce": []}])).encode())
            for _ in range(10)
        ),
        framed(b"[" * 1000),
        framed(b"\xff\xfe{"),
        framed(b" " * (2 << 20)),
        b"\xff" * 4,
        b"GET / HTTP/1.1\r\n\r\n",
        *[b""] * 80,
    ]
    dice.shuffle(words)
    sessions, kept = [job.session(rank) for rank in range(3)], []

    async def pester(target):
        for data in words:
            kept.append((await asyncio.open_connection("127.0.0.1", target.port))[1])
            kept[-1].write(data)
        with pytest.raises(Failed, match="token"):
            await wire.dial(Key("", "wrong"), replace(target, address="127.0.0.1"), PATIENT)
        # One that takes no notice of the refusal, and claims a rank.
        connection = wire.Connection(*await asyncio.open_connection("127.0.0.1", target.port))
        connection.send(Greeting(proof="0" * 64))
        connection.send(Hello(Rank("stranger", 2, 3), "", True, 0))
        kept.append(connection.writer)

    async def open_and_pester(listener, port=0, opened=Listener.open):
        target = await opened(listener, port)
        await (asyncio.sleep(0) if port else pester(target))
        return target

    async def come_last():
        for _ in range(1000):  # until rank 0 listens
            with contextlib.suppress(OSError):
                await pester(Target(MEETING, job.launch.port))
                break
            await asyncio.sleep(0.01)
        return await sessions[2].run()

    monkeypatch.setattr(Listener, "open", open_and_pester)
    assert together(sessions[0], sessions[1], come_last()) == [0, 0, 0]
    assert job.printed == {0: []}
    assert len(kept) > 4 * len(words)

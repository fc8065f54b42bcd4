"""What crosses the network: small typed JSON messages, after both ends have shown that they belong to the job.

The listener speaks first, so nothing is ever sent to an address that has not greeted as this job.
"""

import asyncio
import contextlib
import errno
import hashlib
import hmac
import json
import resource
import secrets
import socket
import threading
import time
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Awaitable, Callable, Dict, List, Optional, Tuple, Type, TypeVar

from ..facts import Run
from ..facts.cluster import Node, Rank
from ..facts.codec import from_json, to_json

Message = TypeVar("Message")
PROTOCOL = "envcheck cluster 1"
SMALL, LARGE = 1 << 10, 1 << 20  # the most bytes in a message, before and after a peer is known
GREETING_SECONDS = 15
BACKLOG, MOST_CALLERS = 4096, 256  # the latter at a time, besides the peers that are expected
SAFE_SEGMENT = 1000  # the meeting has to get through a link that loses large packets
# How dialling can fail, from the least progress to the most. A stranger is any program that does not greet as this job.
FAILURES = ("unresolved", "unroutable", "refused", "silent", "stranger", "token", "stalled", "damaged")
BROKEN = (OSError, EOFError, ValueError, RecursionError, asyncio.TimeoutError)


@dataclass(frozen=True)
class Greeting:
    job: str = ""
    nonce: str = ""
    proof: str = ""


@dataclass(frozen=True)
class Hello:
    rank: Rank
    identity: str  # that of its listener
    speaks: bool  # it is the first rank of its node
    milliseconds: int  # until its deadline


@dataclass(frozen=True)
class Target:
    """A listener, and how to dial it."""

    identity: str
    port: int
    address: str = ""
    scope: int = 0  # for a link-local address
    mtu: int = 0

    def __post_init__(self) -> None:
        if not (0 <= self.port < 1 << 16 and 0 <= self.mtu < 1 << 16 and 0 <= self.scope < 1 << 31):
            raise ValueError("no socket takes these numbers")


@dataclass(frozen=True)
class Request:
    do: str  # welcome, stop, end, or a key of Member.answers
    milliseconds: int = 0  # that the answer may take
    targets: Tuple[Target, ...] = ()
    rank: int = 0  # this node's place among the `nodes` of an all-reduce
    nodes: int = 0
    on_gpus: bool = False
    without_rdma: bool = False
    status: int = 0


@dataclass(frozen=True)
class Reply:
    node: Optional[Node] = None
    listener: Optional[Target] = None
    states: Tuple[str, ...] = ()
    verdict: str = ""
    kind: str = ""  # nodes whose own checks are alike give the same
    busy_with: str = ""
    report: str = ""
    failure: Optional[Run] = None


class Failed(Exception):
    """Its argument is one of FAILURES."""


class Connection:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.reader, self.writer = reader, writer

    def send(self, message: object) -> None:
        data = json.dumps(to_json(message, compact=True)).encode()
        if not self.writer.is_closing():
            self.writer.write(len(data).to_bytes(4, "big") + data)

    async def receive(self, kind: Type[Message], limit: int = LARGE) -> Message:
        size = int.from_bytes(await self.reader.readexactly(4), "big")
        if size > limit:
            raise ValueError("the message is too long")
        return from_json(kind, json.loads(await self.reader.readexactly(size)))

    def close(self) -> None:
        self.writer.transport.abort()


class Key:
    """The job's id keeps jobs apart, but is no secret. Only a token keeps strangers out."""

    def __init__(self, job: str, token: str) -> None:
        self.job, self.token = job, token

    def tag(self, identity: str) -> str:
        return hashlib.sha256(json.dumps([PROTOCOL, self.job, identity]).encode()).hexdigest()

    def proof(self, *about: str) -> str:
        return hmac.new(json.dumps([self.job, self.token]).encode(), json.dumps(about).encode(), "sha256").hexdigest()

    def accepts(self, proof: str, *about: str) -> bool:
        return proof.isascii() and hmac.compare_digest(proof, self.proof(*about))


class Listener:
    """A port on every address. `serve` gets the peers that proved themselves, and says whether it keeps them."""

    def __init__(
        self, key: Key, serve: Callable[[Connection], Awaitable[bool]], identity: str = "", peers: int = 0
    ) -> None:
        self.key, self.serve, self.identity = key, serve, identity or secrets.token_hex(8)
        self._callers: Dict[str, Dict[socket.socket, asyncio.Future[None]]] = {}  # by their address, oldest first
        self._most = min(MOST_CALLERS + peers, resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 4)
        self._socket: Optional[socket.socket] = None

    async def open(self, port: int = 0) -> Target:
        both = socket.has_dualstack_ipv6()
        family = socket.AF_INET6 if both else socket.AF_INET
        self._socket = socket.create_server(("", port), family=family, backlog=BACKLOG, dualstack_ipv6=both)
        self._socket.setblocking(False)
        asyncio.get_running_loop().add_reader(self._socket, self._accept, self._socket)
        return Target(self.identity, self._socket.getsockname()[1])

    def close(self) -> None:
        if self._socket:
            asyncio.get_running_loop().remove_reader(self._socket)
            self._socket.close()
            self._socket = None

    def _accept(self, listening: socket.socket) -> None:
        """All that wait, so that no peer queues behind a flood. A flood pushes out only its own connections."""
        self._callers = {
            address: waiting
            for address, callers in self._callers.items()
            if (waiting := {plain: task for plain, task in callers.items() if not task.done()})
        }
        room = self._most - sum(map(len, self._callers.values()))
        with contextlib.suppress(OSError):
            for count in range(1, BACKLOG):
                plain, (address, *_) = listening.accept()
                self._callers.setdefault(address, {})[plain] = asyncio.ensure_future(self._answer(plain))
                if count > room:
                    loudest = max(self._callers.values(), key=len)
                    oldest = next(iter(loudest))
                    loudest.pop(oldest).cancel()
                    oldest.close()

    async def _answer(self, plain: socket.socket) -> None:
        with contextlib.suppress(*BROKEN), contextlib.ExitStack() as unless_kept:
            with plain:
                connection = Connection(*await asyncio.open_connection(sock=plain.dup()))
            unless_kept.callback(connection.close)
            is_peer = await within(self._greet(connection), GREETING_SECONDS)
            if is_peer and await within(self.serve(connection), GREETING_SECONDS):
                unless_kept.pop_all()

    async def _greet(self, connection: Connection) -> bool:
        nonce = secrets.token_hex(16)
        connection.send(Greeting(self.key.tag(self.identity), nonce))
        theirs = await connection.receive(Greeting, SMALL)
        about = (self.identity, nonce, theirs.nonce)
        is_peer = self.key.accepts(theirs.proof, "dial", *about)
        connection.send(Greeting(proof=self.key.proof("answer", *about) if is_peer else ""))
        return is_peer


async def dial(key: Key, target: Target, seconds: float, segment: int = 0) -> Connection:
    """Raises Failed. `segment` keeps the packets small, in both directions."""
    failures = ["unresolved"]
    for address in await resolve(target.address, seconds):
        try:
            connection = await _connect(address, target, seconds, segment)
        except (asyncio.TimeoutError, OSError) as error:
            number = getattr(error, "errno", None) or errno.ETIMEDOUT
            failures.append({errno.ETIMEDOUT: "silent", errno.ECONNREFUSED: "refused"}.get(number, "unroutable"))
            continue
        failure = "stranger"
        try:
            failure = await within(_answer_greeting(connection, key, target.identity), seconds)
        except BROKEN:
            pass
        finally:
            if failure:
                connection.close()
        if not failure:
            return connection
        failures.append(failure)
    raise Failed(max(failures, key=FAILURES.index))


async def _connect(address: str, target: Target, seconds: float, segment: int) -> Connection:
    is_ipv6 = ":" in address
    with socket.socket(socket.AF_INET6 if is_ipv6 else socket.AF_INET) as plain:
        plain.setblocking(False)
        if segment:
            plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, segment)
        place = (address, target.port, 0, target.scope) if is_ipv6 else (address, target.port)
        await within(asyncio.get_running_loop().sock_connect(plain, place), seconds)
        return Connection(*await asyncio.open_connection(sock=plain.dup()))


async def _answer_greeting(connection: Connection, key: Key, identity: str) -> str:
    theirs, nonce = await connection.receive(Greeting, SMALL), secrets.token_hex(16)
    if theirs.job != key.tag(identity):
        return "stranger"
    about = (identity, theirs.nonce, nonce)
    connection.send(Greeting(nonce=nonce, proof=key.proof("dial", *about)))
    return "" if key.accepts((await connection.receive(Greeting, SMALL)).proof, "answer", *about) else "token"


async def resolve(host: str, seconds: float) -> List[str]:
    """No address, if the name is unknown or the name server is too slow."""
    with contextlib.suppress(*BROKEN):
        return addresses_of(host, socket.AI_NUMERICHOST) or await within(in_thread(addresses_of, host), seconds)
    return []


def addresses_of(host: str, flags: int = 0) -> List[str]:
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM, flags=flags)
    except (OSError, ValueError):
        return []
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


async def within(work: Awaitable[Message], seconds: float) -> Message:
    """As asyncio.wait_for, which before Python 3.12 can swallow a cancellation, and then waits for ever."""
    task = asyncio.ensure_future(work)
    try:
        await asyncio.wait([task], timeout=seconds)
    finally:
        is_late = task.cancel()
        task.add_done_callback(lambda task: task.cancelled() or task.exception())  # or asyncio would log it
    if is_late:
        raise asyncio.TimeoutError
    return task.result()


def in_thread(action: Callable[..., Message], *arguments: Any) -> "asyncio.Future[Message]":
    """Unlike an executor's, this thread can be abandoned at the deadline."""
    future: Future[Message] = Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result(action(*arguments))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return asyncio.wrap_future(future)


class Deadline:
    def __init__(self, seconds: float) -> None:
        self.end = time.monotonic() + seconds

    @property
    def left(self) -> float:
        return max(self.end - time.monotonic(), 0)

    def shorten(self, seconds: float) -> None:
        self.end = min(self.end, time.monotonic() + seconds)

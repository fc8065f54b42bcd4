"""The nodes of one job, and what was tried between them."""

from dataclasses import dataclass, field
from typing import Dict, Optional, Tuple

from .runs import Run


@dataclass(frozen=True)
class Launch:
    """Where the launcher put one process. Before the launcher has started, a rank stands for a whole node."""

    launcher: str = ""
    master: str = ""
    port: int = 0
    any_port: bool = False  # the port is not the job's own, so one of the next few will do
    rank: Optional[int] = None  # None where the launcher hands the ranks out when the nodes have met
    size: int = 0
    least: int = 0  # the size with which an elastic job can start
    local_rank: int = 0
    job: str = ""  # an id that all ranks share
    election: str = ""  # c10d or paddle, if that launcher has yet to choose the node that serves its store
    own_address: str = ""  # what the launcher was told that this node is called
    is_host: Optional[bool] = None  # torchrun's --rdzv-conf is_host
    settings: Dict[str, str] = field(default_factory=dict)  # the variable or option behind rank, size, master and port


@dataclass(frozen=True)
class Rank:
    """A process that came to the meeting."""

    host: str
    rank: Optional[int] = None
    size: int = 0
    # ended or hung, after it came; late, if the others had begun; slow, if time ran out; unchecked, if its host had
    # no first rank
    lost: str = ""


@dataclass(frozen=True)
class Address:
    """One address of an interface that is up."""

    interface: str
    address: str
    prefix: int = 0
    index: int = 0  # the interface's number, which a link-local address needs
    mtu: int = 0
    running: bool = True


@dataclass(frozen=True)
class Offer:
    """An address that a node will tell its peers to dial."""

    user: str  # NCCL, Gloo or launcher
    setting: str  # the variable that chooses it
    address: str = ""  # empty if the variable matches no interface; torchrun offers a name
    interface: str = ""
    by_name: bool = False  # it is the address of the host's own name


@dataclass(frozen=True)
class RdmaPort:
    """A port under /sys/class/infiniband."""

    name: str  # mlx5_0:1
    state: str = ""  # ACTIVE, DOWN, INIT ...
    link: str = ""  # InfiniBand or Ethernet
    closed: str = ""  # what NCCL would fail to open: a file under /dev, or libibverbs
    interface: str = ""
    mtu: int = 0  # that of the interface
    gids: Dict[str, str] = field(default_factory=dict)  # by index, the kind of each GID in use: "RoCE v2, IPv4"


@dataclass(frozen=True)
class Node:
    """What one node's first rank saw of the network."""

    host: str
    name: str = ""  # the host's, with its rank if several nodes share that
    addresses: Tuple[Address, ...] = ()
    offers: Tuple[Offer, ...] = ()
    variables: Dict[str, str] = field(default_factory=dict)  # named ones only, with those from NCCL's files
    files: Dict[str, str] = field(default_factory=dict)  # the file that set each of the latter
    nccl: str = ""  # the version that the job would load
    asked_nccl: bool = False  # whether that library itself chose the address
    serves: bool = False  # whether the launcher would serve its store here
    frameworks: Tuple[str, ...] = ()  # those with a launcher; --deep runs the first
    cpu_build: bool = False
    gpus: int = 0  # with --deep, the idle ones
    rdma: Tuple[RdmaPort, ...] = ()  # those that NCCL's variables admit
    memlock: Optional[int] = None  # None if no limit applies
    verdict: str = ""  # of its own check
    busy_with: str = ""  # the step that its own check was at, if time ran out


@dataclass(frozen=True)
class Trial:
    """How one node's peers fared when they dialled one of its addresses."""

    node: str
    address: str
    states: Dict[str, str] = field(default_factory=dict)  # by peer: ok, or one of cluster.wire.FAILURES
    mtu: int = 0  # if the packets were kept to this size


@dataclass(frozen=True)
class AllReduce:
    """The framework's own sum over some nodes."""

    nodes: Tuple[str, ...]
    failures: Dict[str, Run] = field(default_factory=dict)  # by node
    setting: str = ""  # what a retry changed


@dataclass(frozen=True)
class Cluster:
    """What rank 0 learnt, or what a node knows that could not reach it."""

    launch: Launch
    host: str = ""
    cut_off: str = ""  # why this host did not reach the master: one of cluster.wire.FAILURES, loopback, taken or lost
    free_port: int = 0  # on rank 0, if the master's is taken
    hurried: bool = False  # too little time was left to tell a slow link from a dead one
    met_at: str = ""  # the address at which the others reached rank 0
    ranks: Tuple[Rank, ...] = ()
    nodes: Tuple[Node, ...] = ()
    trials: Tuple[Trial, ...] = ()
    all_reduces: Tuple[AllReduce, ...] = ()  # over all nodes first

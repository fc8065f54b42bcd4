"""For each rule on clusters: facts that it fires on, whom it blames, and a twin on which it is quiet."""

from dataclasses import replace
from typing import NamedTuple

from envcheck.cluster.trials import partners
from envcheck.facts import Facts, Host, Run, Step
from envcheck.facts.cluster import Address, AllReduce, Cluster, Launch, Node, Offer, Rank, RdmaPort, Trial

SETTINGS = {"rank": "RANK", "size": "WORLD_SIZE", "master": "MASTER_ADDR", "port": "MASTER_PORT"}
LAUNCH = Launch(master="node0", port=29500, rank=0, size=3, settings=SETTINGS)
INFINIBAND = RdmaPort("mlx5_0:1", "ACTIVE", "InfiniBand")
GIDS = {"0": "RoCE v1, link-local", "1": "RoCE v2, link-local", "2": "RoCE v1, IPv4", "3": "RoCE v2, IPv4"}
SHIFTED = {"0": GIDS["0"], "1": GIDS["1"], "4": GIDS["2"], "5": GIDS["3"]}
ROCE = RdmaPort("mlx5_0:1", "ACTIVE", "Ethernet", interface="eth0", mtu=9000, gids=GIDS)
BRIDGE = Address("br-1", "198.51.100.1", 24)


def address(number):
    return f"10.0.{number // 250}.{number % 250 + 1}"


def node(number, nccl_on=None, gloo_on=None, **changes):
    own = Address("eth0", address(number), 16, mtu=9000)
    offers = [Offer("NCCL", "NCCL_SOCKET_IFNAME", one.address, one.interface) for one in nccl_on or [own]]
    offers += [Offer("Gloo", "GLOO_SOCKET_IFNAME", gloo_on or own.address, by_name=True)]
    addresses = (Address("lo", "127.0.0.1", 8), own, *(one for one in nccl_on or () if one.address))
    name = f"node{number}"
    return replace(Node(name, name, addresses, tuple(offers), nccl="2.30.7", frameworks=("torch",)), **changes)


def job(count=3, every=None, odd=None, link=lambda source, target: "ok", **changes):
    """`every` changes all nodes and `odd` the last. `link` gives a state, or the MTU that gets through."""
    nodes = [node(number, **{**(every or {}), **(odd or {} if number == count - 1 else {})}) for number in range(count)]
    trials = []
    for number, one in enumerate(nodes):
        found = {f"node{peer}": link(peer, number) for peer in partners(number, count)}
        states = {peer: "stalled" if isinstance(state, int) else state for peer, state in found.items()}
        trials += [Trial(one.name, address(number), states)]
        trials += [
            Trial(one.name, address(number), {peer: "ok"}, mtu) for peer, mtu in found.items() if mtu != states[peer]
        ]
        useless = {offer.address for offer in one.offers} & {"127.0.1.1", BRIDGE.address}
        trials += [Trial(one.name, other, dict.fromkeys(states, "refused")) for other in useless]
        trials += [Trial(one.name, offer.address, states) for offer in one.offers if ":" in offer.address]
    ranks = tuple(Rank(one.host, number, count) for number, one in enumerate(nodes))
    cluster = Cluster(
        replace(LAUNCH, size=count), "node0", met_at=address(0), ranks=ranks, nodes=tuple(nodes), trials=tuple(trials)
    )
    return Facts("cluster", host=Host("linux"), deep="all_reduces" in changes, cluster=replace(cluster, **changes))


def alone(why, **changes):
    return Facts("cluster", host=Host("linux"), cluster=Cluster(LAUNCH, "node2", why, **changes))


def ranks(*rows):
    return tuple(Rank(f"node{number}", *row) for number, row in enumerate(rows))


def summed(*numbers, step="", on=None, setting=""):
    """With a `step` it failed there: on one node while the others hung, or on all."""
    names = tuple(f"node{number}" for number in numbers)
    failed, hung = (
        Run("torchrun", steps=(one,))
        for one in (Step(step, "error", detail="ncclSystemError"), Step("rendezvous", "hung"))
    )
    return AllReduce(names, {name: failed if on in (None, name) else hung for name in names if step}, setting)


class Case(NamedTuple):
    fires: Facts
    quiet: Facts
    nodes: tuple = ()
    setting: str = ""
    link: tuple = ()
    severity: str = "error"
    says: str = ""


SOUND, ALL, LAST = job(), ("node0", "node1", "node2"), ("node2",)
C10D = replace(LAUNCH, launcher="torchrun", rank=None, election="c10d", settings={"master": "--rdzv-endpoint"})
PADDLE = replace(LAUNCH, launcher="paddle.distributed.launch", election="paddle", settings={"master": "--master"})
UNRANKED = ranks((None, 3), (None, 3), (None, 3))
WITH_IB, WITH_ROCE = {"rdma": (INFINIBAND,)}, {"rdma": (ROCE,)}
DOWN, CLOSED = replace(INFINIBAND, state="DOWN"), replace(INFINIBAND, closed="/dev/infiniband/uverbs0")
INDEX_3 = {**WITH_ROCE, "variables": {"NCCL_IB_GID_INDEX": "3"}}
HUNG = summed(0, 1, 2, step="all-reduce")
SUMMED = job(all_reduces=(summed(0, 1, 2),))
LATE = AllReduce(
    ALL, {"node1": Run("all-reduce", steps=(Step("start", "skipped", detail="--deadline was too short"),))}
)

CASES = {
    "master-name-unusable": [
        Case(alone("unresolved"), SOUND, LAST, "MASTER_ADDR"),
        Case(alone("loopback"), SOUND, LAST, "MASTER_ADDR", says="leads to that node itself"),
        Case(job(cut_off="refused"), SOUND, ("node0",), "MASTER_ADDR", says="does not lead to"),
    ],
    "master-unreachable": [
        Case(alone("silent"), SOUND, ("node0",), "MASTER_PORT", says="node0:29500"),
        Case(alone("token"), SOUND, LAST, "ENVCHECK_TOKEN"),
    ],
    "master-port-taken": [
        Case(alone("taken", free_port=29510), SOUND, LAST, "MASTER_PORT", says="export MASTER_PORT=29510"),
        Case(alone("stranger"), SOUND, ("node0",), "MASTER_PORT"),
    ],
    "rank-missing": [
        Case(job(ranks=ranks((0, 3), (2, 3))), SOUND, ("rank 1",), says="export MASTER_ADDR=10.0.0.1"),
        Case(
            job(every={"serves": True}, launch=C10D, ranks=UNRANKED[:2]),
            job(every={"serves": True}, launch=replace(C10D, least=2), ranks=UNRANKED[:2]),
            ("rank 2",),
        ),
    ],
    "rank-conflict": [
        Case(job(ranks=ranks((0, 3), (1, 3), (1, 3))), SOUND, ("node1", "node2"), "RANK"),
        Case(job(ranks=ranks((0, 3), (1, 3), (3, 3))), job(ranks=UNRANKED), LAST, "RANK"),
    ],
    "world-size-differs": [
        Case(job(ranks=ranks((0, 4), (1, 3), (2, 3))), SOUND, ("node0",), "WORLD_SIZE"),
        Case(job(ranks=ranks(*[(None, 2)] * 3)), job(ranks=UNRANKED), (), "WORLD_SIZE", says="3 nodes came"),
    ],
    "node-lost": [Case(job(ranks=ranks((0, 3), (1, 3), (2, 3, "hung"))), SOUND, LAST, says="stopped answering")],
    "store-not-served": [
        Case(job(launch=C10D), job(launch=C10D, odd={"serves": True}), ("node0",), "--rdzv-endpoint", says="is_host=1"),
        Case(job(launch=PADDLE), SOUND, ("node0",), "--master", says="export PADDLE_MASTER=10.0.0.1:29500"),
    ],
    "no-such-interface": [
        Case(
            job(odd={"nccl_on": [Address("", "")]}),
            SOUND,
            LAST,
            "NCCL_SOCKET_IFNAME",
            says="""case "$(uname -n)" in node2) export NCCL_SOCKET_IFNAME='=eth0' ;; esac""",
        ),
    ],
    "wrong-interface": [
        Case(
            job(every={"nccl_on": [BRIDGE]}), SOUND, ALL, "NCCL_SOCKET_IFNAME", says="export NCCL_SOCKET_IFNAME='=eth0'"
        ),
        Case(
            job(odd={"nccl_on": [BRIDGE]}, every={"cpu_build": True}),
            SOUND,
            LAST,
            "NCCL_SOCKET_IFNAME",
            severity="warning",
        ),
    ],
    "address-families-differ": [
        Case(
            job(odd={"gloo_on": "2001:db8::1"}),
            job(every={"gloo_on": "2001:db8::1"}),
            LAST,
            "GLOO_SOCKET_IFNAME",
            severity="warning",
            says="export GLOO_SOCKET_IFNAME=eth0",
        ),
    ],
    "name-on-loopback": [
        Case(job(odd={"gloo_on": "127.0.1.1"}), SOUND, LAST, "/etc/hosts", severity="warning", says="10.0.0.3 node2"),
        Case(
            job(every={"gloo_on": "127.0.1.1", "cpu_build": True, "frameworks": ("paddle",)}),
            SOUND,
            ALL,
            "/etc/hosts",
            says="node0) export POD_IP=10.0.0.1",
        ),
    ],
    "link-blocked": [
        Case(job(link=lambda a, b: "silent"), SOUND, ALL, says="# on node0, as root: ufw allow from 10.0.0.0/16"),
        Case(job(link=lambda a, b: "silent" if b == 1 else "ok"), SOUND, ("node1",)),
        Case(job(link=lambda a, b: "refused" if a == 1 else "ok"), SOUND, ("node1",), says="from node1"),
        Case(job(link=lambda a, b: "unroutable" if 1 in (a, b) else "ok"), SOUND, ("node1",)),
        Case(job(link=lambda a, b: "silent" if (a, b) == (2, 1) else "ok"), SOUND, link=("node2", "node1")),
        Case(job(2, link=lambda a, b: "silent"), job(2), link=("node0", "node1"), says="between node0 and node1"),
        Case(job(8, link=lambda a, b: "ok" if a // 4 == b // 4 else "silent"), job(8), says="on 16 links"),
        Case(job(100, link=lambda a, b: "silent" if b == 77 else "ok"), job(100), ("node77",)),
    ],
    "mtu-black-hole": [
        Case(
            job(link=lambda a, b: 1500 if 2 in (a, b) else "ok"), SOUND, LAST, "MTU", says="ip link set eth0 mtu 1500"
        ),
        Case(job(link=lambda a, b: 1400 if a + b == 3 else "ok"), SOUND, (), "MTU", ("node1", "node2"), says="1400"),
    ],
    "link-loses-data": [Case(job(link=lambda a, b: "damaged" if 2 in (a, b) else "ok"), SOUND, LAST)],
    "rdma-device-closed": [
        Case(
            job(every={"rdma": (INFINIBAND,) * 2}, odd={"rdma": (INFINIBAND, CLOSED)}),
            SOUND,
            LAST,
            CLOSED.closed,
            severity="warning",
        ),
        Case(
            job(every=WITH_IB, odd={"rdma": (CLOSED,)}), job(every={"rdma": (INFINIBAND, CLOSED)}), LAST, CLOSED.closed
        ),
        Case(job(every={"rdma": (CLOSED,)}), job(every=WITH_IB), ALL, CLOSED.closed, severity="warning"),
    ],
    "rdma-port-down": [
        Case(
            job(every=WITH_IB, odd={"rdma": (DOWN,)}),
            job(every={"rdma": (INFINIBAND, DOWN)}),
            LAST,
            says="mlx5_0:1 DOWN",
        ),
        Case(job(every={"rdma": (INFINIBAND,) * 2}, odd={"rdma": (INFINIBAND, DOWN)}), SOUND, LAST, severity="warning"),
        Case(
            job(every=WITH_IB, odd={"rdma": (), "variables": {"NCCL_IB_DISABLE": "1"}}), SOUND, LAST, "NCCL_IB_DISABLE"
        ),
        Case(
            job(every={"rdma": (DOWN,), "variables": {"NCCL_IB_HCA": "mlx5_0"}}),
            job(every={"rdma": (DOWN,)}),
            ALL,
            severity="warning",
        ),
    ],
    "memlock-too-low": [
        Case(job(every=WITH_IB, odd={"memlock": 65536}), job(every={"memlock": 65536}), LAST, "memlock", says="64 KiB"),
        Case(
            job(every=WITH_IB, odd={"memlock": 64 << 20}),
            job(every={**WITH_IB, "memlock": 1 << 30}),
            LAST,
            "memlock",
            severity="warning",
        ),
    ],
    "rdma-setup-differs": [
        Case(job(every=WITH_IB, odd=WITH_ROCE), job(every=WITH_ROCE), LAST, "NCCL_IB_HCA", says="Ethernet"),
        Case(
            job(every=WITH_ROCE, odd={"rdma": (replace(ROCE, mtu=1500),)}),
            job(every=WITH_ROCE, odd={"rdma": (replace(ROCE, mtu=4200),)}),
            LAST,
            "MTU",
            says="1024",
        ),
        Case(
            job(every=INDEX_3, odd={"rdma": (replace(ROCE, gids=SHIFTED),)}),
            job(every=WITH_ROCE, odd={"rdma": (replace(ROCE, gids=SHIFTED),)}),
            LAST,
            "NCCL_IB_GID_INDEX",
            says="node2) export NCCL_IB_GID_INDEX=5 ;; *) export NCCL_IB_GID_INDEX=3",
        ),
        Case(
            job(every=INDEX_3, odd={"variables": {"NCCL_IB_GID_INDEX": "0"}}),
            job(every=INDEX_3),
            LAST,
            "NCCL_IB_GID_INDEX",
        ),
    ],
    "nccl-versions-differ": [Case(job(odd={"nccl": "2.30.6"}), job(odd={"nccl": ""}), LAST, "libnccl.so.2")],
    "node-check-failed": [
        Case(job(odd={"verdict": "fail"}), job(every={"verdict": "pass"}), LAST, says="envcheck fix")
    ],
    "cluster-check-unfinished": [
        Case(job(odd={"busy_with": "GPU 1 kernels: copy"}), SOUND, LAST, severity="warning", says="GPU 1 kernels"),
        Case(job(hurried=True, trials=()), SOUND, severity="warning"),
        Case(job(ranks=ranks((0, 3), (1, 3), (2, 3, "slow"))), SOUND, LAST, severity="warning"),
        Case(alone("lost"), SOUND, ("node0",), severity="warning"),
        Case(job(all_reduces=(LATE,)), SUMMED, severity="warning"),
    ],
    "cluster-all-reduce-failed": [
        Case(
            job(all_reduces=(summed(0, 1, 2, step="import", on="node1"),)), SUMMED, ("node1",), says="ncclSystemError"
        ),
        Case(job(all_reduces=(HUNG, summed(0, 1), summed(0, 2, step="all-reduce"))), SUMMED, LAST),
        Case(
            job(all_reduces=(HUNG, summed(0, 1), summed(0, 2), summed(1, 2, step="all-reduce"))),
            SUMMED,
            link=("node1", "node2"),
        ),
        Case(
            job(all_reduces=(HUNG, summed(0, 1, step="all-reduce"), summed(0, 1, 2, setting="NCCL_IB_DISABLE=1"))),
            SUMMED,
            setting="NCCL_IB_DISABLE",
            says="export NCCL_IB_DISABLE=1",
        ),
    ],
}

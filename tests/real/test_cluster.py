"""`envcheck cluster` on test hosts with real faults, under real launchers, with the real software judging each cure."""

import json
import shlex
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from envcheck.cluster.addresses import nccl_interfaces
from envcheck.facts.cluster import Address
from envcheck.facts.codec import from_json
from tests import stacks
from tests.checks.test_first_contact import LAUNCHED
from tests.cluster.hosts import CASES, ENVCHECK, PATH, Hosts, why_not
from tests.cluster.simulated import slowness
from tests.simulator import Fault, Gpu, machine

pytestmark = [pytest.mark.real, pytest.mark.skipif(bool(why_not()), reason=why_not())]
JOB = Path(__file__).parents[1] / "cluster" / "job.py"
TORCH, PADDLE = "torch-2.14.1", "paddle-3.3.1-cpu"
CODES = {
    "no-such-interface": "no-such-interface",
    "name-on-loopback": "name-on-loopback",
    "wrong-interface": "wrong-interface",
    "firewall": "link-blocked",
    "link-blocked": "link-blocked",
    "mtu": "mtu-black-hole",
    "missing-rank": "rank-missing",
    "duplicate-rank": "rank-conflict",
    "world-size-differs": "world-size-differs",
    "master-unreachable": "master-unreachable",
    "master-unresolved": "master-name-unusable",
    "master-port-taken": "master-port-taken",
}


def envcheck(stack, *options):
    return [*ENVCHECK, "--network-only", "--strict", "--json", "--python", stacks.python_of(stack), *options]


def blame(ending):
    return [(one["code"], one["nodes"], one["link"], one["setting"]) for one in ending.report["findings"]]


def check_case(name):
    with Hosts() as hosts:
        hosts.apply(CASES[name]["fault"])
        deadline = 15 * ("late" in name) + 24 * slowness()
        return hosts.run(envcheck(TORCH, "--deadline", deadline)), deadline


@pytest.fixture(scope="module")
def outcomes():
    """Most of their time is spent waiting, so they run side by side."""
    stacks.fetch(TORCH)
    names = sorted(CASES, key=lambda name: "master" not in name and "missing" not in name)  # the longest first
    with ThreadPoolExecutor(6) as pool:
        return dict(zip(names, pool.map(check_case, names)))


@pytest.mark.parametrize("name", CASES)
def test_each_case_blames_the_guilty_and_no_other(name, outcomes):
    (endings, deadline), expected = outcomes[name], CASES[name]["blame"]
    assert {ending.status for ending in endings.values()} == {1 if expected else 0}, endings
    assert max(ending.seconds for ending in endings.values()) < deadline + 5 * slowness()
    said = {host: blame(ending) for host, ending in endings.items() if ending.out}
    if not expected:
        assert said == {"node0": []}
        assert all(node["asked_nccl"] for node in endings["node0"].report["facts"]["cluster"]["nodes"])
        return
    nodes = ["rank 2"] if name == "missing-rank" else list(endings) if expected["hosts"] == "all" else expected["hosts"]
    finding = [(CODES[expected["cause"]], nodes, expected["link"] or [], expected["setting"] or "")]
    assert said == {
        "master-port-blocked": {
            "node0": [("rank-missing", ["rank 1", "rank 2"], [], "")],
            "node1": finding,
            "node2": finding,
        },
        "master-name-unknown": {"node0": [("rank-missing", ["rank 2"], [], "")], "node2": finding},
        "master-port-taken": dict.fromkeys(endings, finding),
    }.get(name, {"node0": finding})


def after(commands, command):
    """The command, in a shell into which the printed lines were pasted."""
    return ["sh", "-ec", "\n".join([*commands, f"exec {command}"])]


def printed(ending):
    return [command for finding in ending.report["findings"] for command in finding["commands"]]


def real_job(judge, hosts):
    torch, size = stacks.python_of(TORCH), len(hosts.names)
    return {
        "nccl": f"{torch} {JOB} nccl $(mkdir -p {hosts.folder}/$ROUND && echo {hosts.folder}/$ROUND)",
        "torch": f"{torch} {JOB} torch",
        "paddle": f"{stacks.python_of(PADDLE)} -m paddle.distributed.launch --nnodes {size} --rank $RANK "
        f"--nproc_per_node 1 --master {hosts.address(0)}:$MASTER_PORT {JOB} paddle",
    }[judge]


@pytest.mark.parametrize(
    ("name", "judge"),
    [
        ("decoy-first", "nccl"),
        ("ifname-admits-docker0", "nccl"),
        ("ifname-absent", "nccl"),
        ("ifname-absent", "torch"),
        ("name-on-loopback", "torch"),
        ("names-on-loopback", "paddle"),
        ("master-port-taken", "torch"),
        ("master-name-unknown", "torch"),
    ],
)
def test_the_printed_variables_make_the_real_software_pass(name, judge, outcomes):
    with Hosts() as hosts:
        hosts.apply(CASES[name]["fault"])
        verdict = hosts.run(envcheck(PADDLE)) if judge == "paddle" else outcomes[name][0]
        if judge == "nccl":  # the others would hang
            broken = hosts.run(after(["ROUND=1"], real_job(judge, hosts)))
            assert not any("ranks in the job: 3" in ending.out for ending in broken.values())
        cured = hosts.run(
            after(["ROUND=2", *printed(verdict["node0"])], real_job(judge, hosts)), seconds=90 * slowness()
        )
        assert all("ranks in the job: 3" in ending.out for ending in cured.values()), cured


def interface(name, index, address):
    return [
        f"ip link add {name} index {index} type veth peer name x{index} index {index + 100}",
        f"ip link set x{index} up",
        f"ip link set {name} up",
        f"ip address add {address} dev {name}",
    ]


def test_the_model_of_nccls_choice_agrees_with_the_library():
    script = """
import json, sys
from envcheck.cluster import addresses
from envcheck.facts.codec import to_json
print(json.dumps(to_json(tuple(addresses.own_addresses()))))
"""
    ask = f"import ctypes; ctypes.CDLL('{next(stacks.fetch(TORCH).rglob('libnccl.so.2'))}').ncclGetUniqueId(bytes(128))"
    settings = [
        "",
        "x",
        "eth0",
        "=eth0",
        "^lo",
        "^docker0",
        "^=eth0,lo,docker0",
        "=^eth0",
        "eth01,docker",
        "ens",
        "virbr",
    ]
    with Hosts(1) as hosts:
        others = [("docker0", 2, "198.51.100.1/24"), ("virbr0", 3, "198.51.101.1/24"), ("eth01", 4, "203.0.113.1/24")]
        hosts.sh("node0", "\n".join(line for other in others for line in interface(*other)))
        hosts.sh(
            "node0", "echo 0 > /proc/sys/net/ipv6/conf/eth0/disable_ipv6; ip address add 2001:db8::1/64 dev eth0 nodad"
        )
        own = [from_json(Address, one) for one in json.loads(hosts.run([sys.executable, "-c", script])["node0"].out)]
        for variables in [*({"NCCL_SOCKET_IFNAME": one} for one in settings), {"NCCL_SOCKET_FAMILY": "AF_INET6"}]:
            hosts.variables["node0"] = {**variables, "NCCL_DEBUG": "INFO"}
            log = hosts.run([sys.executable, "-c", ask])["node0"].out
            first = nccl_interfaces(own, variables, "2.30.7")[:1]
            assert (f"Using {first[0].interface}:{first[0].address}" if first else "no socket interface") in log, (
                variables
            )


def torchrun(*options):
    return [stacks.fetch(TORCH) / "bin" / "torchrun", "--nnodes", 2, *options]


def paddle_launch(*options):
    return [stacks.python_of(PADDLE), "-m", "paddle.distributed.launch", "--nnodes", 2, *options]


def assert_summed(ending, ranks):
    assert ending.status == 0, ending
    cluster = ending.report["facts"]["cluster"]
    assert (len(cluster["ranks"]), cluster["all_reduces"]) == (
        ranks,
        [{"nodes": ["node0", "node1"], "failures": {}, "setting": ""}],
    )


@pytest.mark.parametrize("ipv6", [False, True], ids=["ipv4", "ipv6"])
def test_as_the_task_of_torchrun_with_two_ranks_on_each_node(ipv6):
    with Hosts(2, ipv6) as hosts:
        place = ["--nproc-per-node", 2, "--master-addr", "node0", "--no-python"]
        endings = hosts.run(lambda n: torchrun("--node-rank", n, *place, *envcheck(TORCH, "--deep")), ranked=False)
    assert_summed(endings["node0"], 4)
    assert endings["node1"][:2] == (0, "")


def test_as_the_task_of_paddles_launcher():
    with Hosts(2) as hosts:
        place = ["--nproc_per_node", 1, "--master", "192.0.2.10:29500"]
        endings = hosts.run(lambda n: paddle_launch("--rank", n, *place, *envcheck(PADDLE, "--deep")), ranked=False)
    assert_summed(endings["node0"], 2)
    assert endings["node1"].status == 0


@pytest.mark.skipif(bool(why_not("mpirun")), reason="needs Debian's openmpi-bin")
def test_as_the_task_of_mpirun():
    with Hosts(2) as hosts:
        mpirun = ["mpirun", "--allow-run-as-root", "--mca", "plm_rsh_agent", hosts.remote_shell(), "--bind-to", "none"]
        mpirun += ["--host", "node0:2,node1:2", *envcheck(TORCH, "--master", "node0")]
        assert_summed(hosts.run([*mpirun, "--deep"], ["node0"], ranked=False)["node0"], 4)
        hosts.apply([{"on": "node1", "names": {"self": "127.0.1.1"}}])
        ending = hosts.run(mpirun, ["node0"], ranked=False)["node0"]
    assert (ending.status, blame(ending)) == (1, [("name-on-loopback", ["node1"], [], "/etc/hosts")])


SLURM = """
cat > slurm.conf <<END
ClusterName=envcheck
SlurmctldHost=node0
SlurmUser=root
AuthInfo=socket=$PWD/munge.socket
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool-%n
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmdPidFile=$PWD/%n.pid
ProctrackType=proctrack/pgid
MailProg=/bin/true
SlurmdParameters=config_overrides
NodeName=node[0-1] CPUs=2
PartitionName=gpu Nodes=ALL Default=YES State=UP
END
echo CgroupPlugin=cgroup/v1 > cgroup.conf
export SLURM_CONF=$PWD/slurm.conf
(umask 077; head -c 64 /dev/urandom > munge.key)
chmod 755 . ..
munged --socket munge.socket --key-file munge.key --pid-file munge.pid --seed-file munge.seed --log-file munge.log
slurmctld -D > slurmctld.log 2>&1 &
for host in node0 node1; do ../rsh $host slurmd -D -N $host > $host.log 2>&1 & done
for _ in $(seq 300); do [ "$(sinfo -Nho %t | grep -cx idle)" = 2 ] && break; sleep 0.2; done
""".replace(" munge.", " $PWD/munge.")


@pytest.mark.skipif(bool(why_not("srun", "slurmd", "munged")), reason="needs Debian's slurm-wlm and munge")
def test_as_the_task_of_srun():
    with Hosts(2) as hosts:
        hosts.remote_shell()
        srun = "srun --immediate=60 --nodes 2 --ntasks-per-node 2 " + shlex.join(envcheck(TORCH, "--deep"))
        assert_summed(hosts.run(after([SLURM], srun), ["node0"], ranked=False)["node0"], 4)


def before(launcher, *options):
    """It finds the Python to check in the launcher's command."""
    return [*ENVCHECK, "--network-only", "--json", *options, "--", *launcher]


def assert_ran(endings):
    assert all(ending.status == 0 and "ranks in the job: 2" in ending.out for ending in endings.values()), endings


def test_before_torchrun_it_finds_a_rank_given_twice_and_starts_nothing():
    with Hosts(2) as hosts:
        endings = hosts.run(before(torchrun("--node_rank=0", "--master_addr=node0", JOB, "torch")), ranked=False)
    assert [(ending.status, ending.err) for ending in endings.values()] == [(1, ""), (1, "")]
    assert blame(endings["node0"]) == [("rank-conflict", ["node0", "node1"], [], "--node-rank")]


def test_before_torchrun_it_finds_that_no_node_serves_and_then_becomes_the_job():
    c10d = ["--rdzv-backend", "c10d", "--rdzv_endpoint=192.0.2.10", "--rdzv-id", "7"]
    with Hosts(2) as hosts:
        hosts.apply([{"on": "all", "names": {"self": "127.0.1.1"}, "variables": {"GLOO_SOCKET_IFNAME": "eth0"}}])
        endings = hosts.run(before(torchrun(*c10d, JOB, "torch")), ranked=False)
        assert [ending.status for ending in endings.values()] == [1, 1]
        assert blame(endings["node0"]) == [("store-not-served", ["node0"], [], "--rdzv-endpoint")]
        assert "`--rdzv-conf is_host=1` to the command on node0" in endings["node0"].report["findings"][0]["fix"]

        def cured(number):
            return before(torchrun(*c10d, *["--rdzv-conf", "is_host=1"] * (number == 0), JOB, "torch"))

        # torchrun then tells the ranks to find the store by node0's name.
        hosts.apply([{"on": "node1", "names": {"node0": None}}])
        ending = hosts.run(cured, ranked=False)["node0"]
        assert blame(ending) == [("wrong-interface", ["node0"], [], "--local-addr")]
        assert_ran(hosts.run(lambda n: after(printed(ending), shlex.join(map(str, cured(n)))), ranked=False))


@pytest.mark.parametrize("fault", [[], CASES["names-on-loopback"]["fault"]], ids=["sound-hosts", "names-on-loopback"])
def test_before_paddles_launcher_it_finds_a_master_given_by_name(fault):
    command = before(paddle_launch("--nproc_per_node", 1, "--master", "node0:29500", JOB, "paddle"))
    with Hosts(2) as hosts:
        hosts.apply(fault)
        ending = hosts.run(command, ranked=False)["node0"]
        assert ("store-not-served", ["node0"], [], "--master") in blame(ending) or fault
        assert ending.status == 1
        assert_ran(hosts.run(after(printed(ending), shlex.join(map(str, command))), ranked=False))


def test_a_failed_all_reduce_is_narrowed_to_its_node():
    """node1's Gloo gets a transport that does not exist, which no trial of sockets can show."""
    with Hosts() as hosts:
        hosts.variables["node1"]["GLOO_DEVICE_TRANSPORT"] = "NONE"
        ending = hosts.run(envcheck(TORCH, "--deep"))["node0"]
    assert blame(ending) == [("cluster-all-reduce-failed", ["node1"], [], "")], ending


def test_one_sick_gpu_among_simulated_ones(tmp_path):
    with Hosts() as hosts:
        for name in hosts.names:
            faults = [Fault(gpu=1)] if name == "node2" else []
            hosts.variables[name] = machine(tmp_path / name, [Gpu(), Gpu()], faults=faults)
        endings = hosts.run([*ENVCHECK, "--json"])
    assert [ending.status for ending in endings.values()] == [1, 1, 1]
    errors = [one for one in endings["node0"].report["findings"] if one["severity"] == "error"]
    assert [(one["cause"], one["subject"], one["nodes"]) for one in errors] == [("hardware-fault", "GPU 1", ["node2"])]
    assert [group["reports"] for group in endings["node0"].report["groups"]] == [["node0", "node1"], ["node2"]]


INFINIBAND = """
mount -t tmpfs tmpfs /sys/class; mkdir -p /sys/class/infiniband/mlx5_0/ports/1; cd /sys/class/infiniband/mlx5_0/ports/1
echo "4: ACTIVE" > state; echo InfiniBand > link_layer
mount -t tmpfs tmpfs /dev; mknod -m 666 /dev/null c 1 3; mkdir /dev/shm /dev/infiniband; touch /dev/infiniband/uverbs0
"""


def test_a_sum_on_simulated_gpus_that_works_only_without_rdma_and_then_a_device_that_is_not_given(tmp_path):
    broken = {"STAND_IN_FAULT": "all_reduce=zeros", "STAND_IN_CURE": "NCCL_IB_DISABLE=1", "STAND_IN_SHARED": "{folder}"}
    python, variables = replace(LAUNCHED, variables=broken).build(tmp_path)
    (tmp_path / "lib/libibverbs.so.1").symlink_to(tmp_path / "driver/libnccl.so.2")  # any library that loads
    command = [*ENVCHECK, "--network-only", "--json", "--deep", "--python", python]
    with Hosts() as hosts:
        hosts.apply([{"on": "all", "run": [INFINIBAND], "variables": {**variables, "PATH": PATH}}])
        ending = hosts.run(command)["node0"]
        assert blame(ending) == [("cluster-all-reduce-failed", [], [], "NCCL_IB_DISABLE")], ending
        cured = hosts.run(after(printed(ending), shlex.join(command)))["node0"]
        assert (cured.status, [one["check"] for one in cured.report["skipped"]]) == (0, ["each node alone"])
        hosts.sh("node1", "rm /dev/infiniband/uverbs0")
        ending = hosts.run(command[:-3])["node0"]
        assert blame(ending) == [("rdma-device-closed", ["node1"], [], "/dev/infiniband/uverbs0")]


FLOOD = """
import random, socket, time
dice, kept, made = random.Random(0), [], 0
for _ in range(20_000):
    try:
        kept.append(socket.create_connection(("node0", 29500), 5))
        kept[-1].send(dice.getrandbits(800).to_bytes(100, "big")[: dice.choice([0, 100])])
        made, kept = made + 1, kept[-900:]
    except OSError as error:
        if made and isinstance(error, ConnectionRefusedError):
            break
        time.sleep(0.01)
print(made)
"""


def test_a_flood_from_another_host_changes_no_verdict():
    with Hosts() as hosts:
        hosts.apply([{"on": "all", "variables": {"WORLD_SIZE": "2"}}, {"on": "node1", "delay": 2}])
        endings = hosts.run(lambda number: [sys.executable, "-c", FLOOD] if number == 2 else envcheck(TORCH))
    assert [ending.status for ending in endings.values()] == [0, 0, 0], endings
    assert int(endings["node2"].out) > 1000


def drop(host, rule, hook="input"):
    chain = f"nft 'add chain inet t c {{ type filter hook {hook} priority 0; }}'"
    return {"on": host, "run": ["nft add table inet t", chain, f"nft add rule inet t c {rule}"]}


def second_network(count=3):
    """eth1 on each host, on the same switch."""
    steps = []
    for number in range(count):
        own = [f"ip link add eth1 index 11 type veth peer name second{number} netns 1", "ip link set eth1 up"]
        steps += [{"on": f"node{number}", "run": [*own, f"ip address add 203.0.113.{10 + number}/24 dev eth1"]}]
        steps += [{"on": "switch", "run": [f"ip link set second{number} master switch up"]}]
    return [*steps, {"on": "all", "run": ["echo 1 > /proc/sys/net/ipv4/conf/all/arp_ignore"]}]


NEW = "ct state new tcp dport != 29500"
DECOY = interface("br-1", 20, "198.51.100.1/24")
ALL = ["node0", "node1", "node2"]
MORE = {
    "two-sound-networks": (second_network(), [], []),
    "decoy-listed-second": (
        [{"on": "all", "run": DECOY}],
        [("wrong-interface", ALL, [], "NCCL_SOCKET_IFNAME")],
        ["export NCCL_SOCKET_IFNAME='=eth0'"],
    ),
    "outbound-firewall": (
        [drop("node2", f"oif eth0 {NEW} reject", "output")],
        [("link-blocked", ["node2"], [], "")],
        [],
    ),
    "a-decoy-and-a-firewall": (
        [{"on": "node0", "run": DECOY}, drop("node1", f"iif eth0 {NEW} reject")],
        [("wrong-interface", ["node0"], [], "NCCL_SOCKET_IFNAME"), ("link-blocked", ["node1"], [], "")],
        ["""case "$(uname -n)" in node0) export NCCL_SOCKET_IFNAME='=eth0' ;; esac"""],
    ),
    "one-link-of-two-networks": (
        [*second_network(), drop("node2", f"ip saddr 203.0.113.11 {NEW} reject")],
        [("link-blocked", [], ["node1", "node2"], "")],
        ["""case "$(uname -n)" in node2) export NCCL_SOCKET_IFNAME='=eth0' ;; esac"""],
    ),
    "no-address-of-the-forced-family": (
        [{"on": "all", "variables": {"NCCL_SOCKET_FAMILY": "AF_INET6"}}],
        [("no-such-interface", ALL, [], "NCCL_SOCKET_FAMILY")],
        ["export NCCL_SOCKET_IFNAME='=eth0'", "export NCCL_SOCKET_FAMILY=AF_INET"],
    ),
    "set-in-nccls-file": (
        [
            {"on": "all", "run": ["echo NCCL_SOCKET_IFNAME=lo > /dev/shm/nccl.conf"]},
            {"on": "node1", "variables": {"NCCL_CONF_FILE": "/dev/shm/nccl.conf"}},
        ],
        [("wrong-interface", ["node1"], [], "NCCL_SOCKET_IFNAME")],
        ["""case "$(uname -n)" in node1) export NCCL_SOCKET_IFNAME='=eth0' ;; esac"""],
    ),
    "rank-0-twice": (
        [{"on": "node2", "variables": {"RANK": "0"}}],
        [("rank-conflict", ["node0", "node2"], [], "RANK")],
        [],
    ),
    "rank-0-counts-otherwise": (
        [{"on": "node0", "variables": {"WORLD_SIZE": "4"}}],
        [("world-size-differs", ["node0"], [], "WORLD_SIZE")],
        [],
    ),
}


@pytest.mark.parametrize("name", MORE)
def test_more_faults_and_that_their_variables_cure_them(name):
    fault, expected, variables = MORE[name]
    with Hosts() as hosts:
        hosts.apply(fault)
        ending = hosts.run(envcheck(TORCH))["node0"]
        assert blame(ending) == expected, ending
        assert [line for line in printed(ending) if not line.startswith("#")] == variables
        if variables:
            assert blame(hosts.run(after(variables, shlex.join(envcheck(TORCH))))["node0"]) == expected[1:]

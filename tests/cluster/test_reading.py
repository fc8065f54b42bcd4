"""What a node reads: its launcher's variables and options, NCCL's settings, and RDMA in /sys."""

import pytest

from envcheck.cluster.addresses import gloo_offers, nccl_interfaces, nccl_offers, network_variables
from envcheck.cluster.launchers import checks_its_node, find_launch
from envcheck.cluster.rdma import rdma_ports
from envcheck.errors import InputError
from envcheck.facts.cluster import Address, RdmaPort
from tests.machines import software, trees

SLURM = "SLURM_PROCID=5 SLURM_NTASKS=8 SLURM_LOCALID=1 SLURM_JOB_ID=9 SLURM_STEP_NODELIST=r[1-2]g[07-09,12],login"
TORCH = "RANK=2 WORLD_SIZE=4 MASTER_ADDR=head MASTER_PORT=1234"
MPI = "OMPI_COMM_WORLD_RANK=3 OMPI_COMM_WORLD_SIZE=4 OMPI_COMM_WORLD_LOCAL_RANK=1 OMPI_COMM_WORLD_LOCAL_SIZE=2"
PADDLE = "python -m paddle.distributed.launch"


def launch_of(variables="", command="", master=None, nodes=None, rank=None):
    return find_launch(dict(word.split("=", 1) for word in variables.split()), command.split(), master, nodes, rank)


@pytest.mark.parametrize(
    ("arguments", "place"),
    [
        ((SLURM,), "5.1/8 r1g07:29500+"),
        ((TORCH,), "2.0/4 head:1234"),
        ((f"{SLURM} {TORCH} TORCHELASTIC_RUN_ID=none LOCAL_RANK=1",), "2.1/4 head:1235+"),
        ((f"{TORCH} PADDLE_TRAINER_ID=1 PADDLE_TRAINERS_NUM=2 PADDLE_MASTER=10.0.0.1:40000",), "1.0/2 10.0.0.1:40000"),
        (("PADDLE_TRAINER_ID=1 PADDLE_TRAINERS_NUM=2 PADDLE_TRAINER_ENDPOINTS=a:6070,b:6070",), "1.0/2 a:6070"),
        ((MPI, "", "head"), "3.1/4 head:29500+"),
        ((MPI, "", "[2001:db8::1]:99", 2), "3.1/4 2001:db8::1:99"),
        ((f"{SLURM} {MPI} SLURM_JOB_NODELIST=first,r1g07",), "3.1/4 first:29500+"),
        (("PMI_RANK=1 PMI_SIZE=2 MPI_LOCALRANKID=0 MASTER_ADDR=2001:db8::1",), "1.0/2 2001:db8::1:29500+"),
        (("JOB_COMPLETION_INDEX=0", "", "job-0.service", 16), "0.0/16 job-0.service:29500+"),
        ((SLURM, "", "head:1", 3, 2), "2.0/3 head:1"),
        ((SLURM, "torchrun --nnodes 4 --node_rank=3 --master-addr head x.py --master-port 1"), "3.0/4 head:29500"),
        (
            ("PET_NNODES=2 PET_NODE_RANK=1", "/env/bin/torchrun --no-python --master_port 7 --master_addr h x"),
            "1.0/2 h:7",
        ),
        (("", "python -m torch.distributed.launch --use_env --nnode 2 --master_addr=h -m x"), "0.0/2 h:29500"),
        (
            ("", "torchrun --nnodes 2:4 --rdzv-backend c10d --rdzv-endpoint head --node-rank 0 x.py"),
            "None.0/4 head:29400",
        ),
        (("", "torchrun --standalone --nproc-per-node 8 x.py"), "0.0/1 127.0.0.1:29500+"),
        (("", f"{PADDLE} --nnodes 2 --master 10.0.0.1:8090 x.py"), "None.0/2 10.0.0.1:8090"),
        (("PADDLE_MASTER=b:2", f"{PADDLE} --gpus 0,1 --nnodes 2 --rank 1 --master a:1 x.py"), "1.0/2 b:2"),
        (("POD_IP=10.0.0.2", f"{PADDLE} --ips=10.0.0.1,10.0.0.2 x.py"), "1.0/2 10.0.0.1:6070"),
        (("", f"{PADDLE} --gpus 0,1 x.py"), "0.0/1 127.0.0.1:29500+"),
        ((TORCH, "python train.py --nnodes 9"), "2.0/4 head:1234"),
    ],
)
def test_a_process_finds_its_place(arguments, place):
    launch = launch_of(*arguments)
    found = f"{launch.rank}.{launch.local_rank}/{launch.size} {launch.master}:{launch.port}{'+' * launch.any_port}"
    assert found == place


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((), "--nodes and --rank"),
        (("JOB_COMPLETION_INDEX=1", "", "head"), "--nodes"),
        ((MPI,), "--master HOST"),
        (("RANK=one WORLD_SIZE=2",), "RANK: 'one' is not a whole number"),
        ((TORCH, "", "head:70000"), "70000 is not a port"),
        ((TORCH, "", "http://head"), "is not"),
        ((TORCH, "", None, 0), "from 1 to"),
        ((TORCH, "", None, 2, -1), "numbered from 0"),
        (("", "torchrun --nnodes 2 --rdzv-backend etcd --rdzv-endpoint store:2379 x.py"), "--rank"),
    ],
)
def test_a_place_that_is_not_known_is_refused(arguments, words):
    with pytest.raises(InputError, match=words):
        launch_of(*arguments)


OWN = [
    Address("lo", "127.0.0.1", 8),
    Address("docker0", "172.17.0.1", 16),
    Address("eth0", "10.0.0.5", 24),
    Address("eth01", "10.1.0.5", 24),
    Address("virbr0", "192.168.122.1", 24),
    Address("br-1", "172.18.0.1", 16, running=False),
    Address("lo", "::1", 128),
    Address("eth0", "fe80::5", 64),
    Address("veth9", "fe80::9", 64),
]


@pytest.mark.parametrize(
    ("variables", "version", "chosen"),
    [
        ({}, "2.30.7", "eth0 eth01 veth9"),
        ({}, "2.21.5", "eth0 eth01 virbr0 br-1 veth9"),
        ({"NCCL_SOCKET_IFNAME": "eth0"}, "", "eth0 eth01"),
        ({"NCCL_SOCKET_IFNAME": "=eth01,eth0"}, "", "eth0 eth01"),
        ({"NCCL_SOCKET_IFNAME": "^=docker0,eth0"}, "", "lo eth01 virbr0 veth9"),
        ({"NCCL_SOCKET_IFNAME": "=^eth0"}, "", ""),
        ({"NCCL_SOCKET_FAMILY": "AF_INET6"}, "", "eth0 veth9"),
        ({"NCCL_COMM_ID": "10.1.0.1:1"}, "", "eth01"),
    ],
)
def test_nccl_chooses_interfaces_by_name(variables, version, chosen):
    assert [one.interface for one in nccl_interfaces(OWN, variables, version)] == chosen.split()


def test_the_librarys_own_choice_outranks_the_model_and_rdma_leaves_only_the_first():
    def offered(unique_id=b"", has_rdma=False, **variables):
        return [one.interface for one in nccl_offers(OWN, variables, "", unique_id, has_rdma)]

    on_docker = bytes(8) + (2).to_bytes(2, "little") + bytes([0, 9, 172, 17, 0, 1]) + bytes(112)
    assert offered(on_docker) == offered(on_docker[8:]) == ["docker0"]
    assert offered(has_rdma=True) == offered(NCCL_NET="AWS Libfabric") == ["eth0"]
    assert offered(NCCL_NET="Socket") == offered() == ["eth0", "eth01", "veth9"]
    assert offered(NCCL_COMM_ID="172.17.0.9:1", NCCL_SOCKET_IFNAME="=eth0") == ["docker0", "eth0"]


UNDER_TORCHRUN = {"RANK": "1", "WORLD_SIZE": "2", "LOCAL_RANK": "1"}


@pytest.mark.parametrize(
    ("variables", "checks"),
    [({}, False), ({"SLURM_GPUS_PER_TASK": "1"}, True), ({"SLURM_TRES_PER_TASK": "cpu=4,gres/gpu=1"}, True),
     ({"SLURM_GPU_BIND": "none"}, False), ({"SLURM_LOCALID": "0"}, True),
     ({"SLURM_GPUS_PER_TASK": "8", "TORCHELASTIC_RUN_ID": "a", **UNDER_TORCHRUN}, False)],
)  # fmt: skip
def test_a_later_rank_checks_only_if_slurm_gave_it_gpus_of_its_own(variables, checks):
    environment = {"SLURM_PROCID": "1", "SLURM_NTASKS": "2", "SLURM_LOCALID": "1", **variables}
    assert checks_its_node(find_launch(environment, [], "node0", None, None), environment) == checks


def test_gloo_takes_exact_names():
    offers = gloo_offers(OWN, {"GLOO_SOCKET_IFNAME": "eth0,eth,veth9"})
    assert [one.address for one in offers] == ["10.0.0.5", "", "fe80::9"]


def test_a_variable_outranks_nccls_files_and_only_named_ones_are_kept(tmp_path):
    conf = "NCCL_SOCKET_IFNAME=a\nNCCL_IB_HCA=a\nNCCL_SECRET=a\n"
    software.write(tmp_path, {"etc/nccl.conf": conf + "NCCL_NET=IB\n", "etc/own.conf": conf.replace("=a", "=b")})
    environment = {"NCCL_CONF_FILE": "/etc/own.conf", "NCCL_IB_HCA": "c", "NCCL_SECRET": "c"}
    assert network_variables(environment, trees.Recorded(tmp_path)) == (
        {"NCCL_IB_HCA": "c", "NCCL_SOCKET_IFNAME": "b", "NCCL_NET": "IB"},
        {"NCCL_SOCKET_IFNAME": "NCCL_CONF_FILE", "NCCL_NET": "/etc/nccl.conf"},
    )


def test_rdma_ports_are_read_from_sys(tmp_path):
    roce, other = "sys/class/infiniband/mlx5_0", "sys/class/infiniband/mlx5_1"
    gids = ["fe80:0000:0000:0000:0202:00ff:fe00:0001", "0000:0000:0000:0000:0000:ffff:0a00:0005", "0000:" * 7 + "0000"]
    tree = {f"{roce}/ports/1/gids/{index}": f"{gid}\n" for index, gid in enumerate(gids)}
    tree.update(
        {
            f"{roce}/ports/1/state": "4: ACTIVE\n",
            f"{roce}/ports/1/link_layer": "Ethernet\n",
            f"{roce}/ports/1/gid_attrs/types/0": "IB/RoCE v1\n",
            f"{roce}/ports/1/gid_attrs/types/1": "RoCE v2\n",
            f"{roce}/ports/1/gid_attrs/ndevs/1": "eth2\n",
            "sys/class/net/eth2/mtu": "4200\n",
            f"{roce}/device/infiniband_verbs/uverbs0/dev": "231:192\n",
            "dev/infiniband/uverbs0": "",
            f"{other}/ports/1/state": "1: DOWN\n",
            f"{other}/ports/1/link_layer": "InfiniBand\n",
            f"{other}/device/infiniband_verbs/uverbs1/dev": "231:193\n",
        }
    )
    software.write(tmp_path, tree)

    def ports(has_verbs=True, **variables):
        return list(rdma_ports(variables, has_verbs, trees.Recorded(tmp_path)))

    assert ports() == [
        RdmaPort(
            "mlx5_0:1", "ACTIVE", "Ethernet", "", "eth2", 4200, {"0": "RoCE v1, link-local", "1": "RoCE v2, IPv4"}
        ),
        RdmaPort("mlx5_1:1", "DOWN", "InfiniBand", "/dev/infiniband/uverbs1"),
    ]
    assert ports(has_verbs=False)[0].closed == "libibverbs.so.1"
    assert ports(NCCL_IB_HCA="^=mlx5_0:1") == ports(NCCL_IB_HCA="mlx5_1,mlx5_0:2") == ports()[1:]
    assert ports(NCCL_IB_DISABLE="1") == ports(NCCL_IB_DISABLE="1\r") == ports(NCCL_NET="Socket") == []
    assert ports(NCCL_IB_DISABLE="0") == ports()

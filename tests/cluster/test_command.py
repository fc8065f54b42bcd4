"""The command itself, on loopback."""

import asyncio
import json
import subprocess
import sys

import pytest

from envcheck import cli
from envcheck.cluster.wire import Reply
from envcheck.rules import judge
from tests.machines import REPOSITORY, T4, Machine, command, envcheck, own_environment
from tests.simulator import Fault

from .simulated import crowd, free_port

pytestmark = pytest.mark.skipif(not sys.platform.startswith("linux"), reason="the command is for Linux")
ON_LOOPBACK = {"NCCL_SOCKET_IFNAME": "=lo", "GLOO_SOCKET_IFNAME": "lo"}


def start(rank, nodes, port, *arguments, variables=()):
    place = ["--rank", rank, "--nodes", nodes, "--master", f"127.0.0.1:{port}"]
    environment = own_environment({**dict(variables), **ON_LOOPBACK})
    return subprocess.Popen(
        command("cluster", *place, *arguments), env=environment, cwd=REPOSITORY, stdout=subprocess.PIPE, text=True
    )


def test_on_a_pass_each_node_becomes_the_command_which_finds_the_port_free():
    port = free_port()
    job = f"import socket, sys; sys.argv[1] == '0' and socket.create_server(('', {port})); print('ran'); sys.exit(7)"
    nodes = [start(rank, 2, port, "--network-only", "--", sys.executable, "-c", job, rank) for rank in range(2)]
    printed = [node.communicate(timeout=300)[0] for node in nodes]
    assert [node.returncode for node in nodes] == [7, 7]
    assert "2 of 2 were tried" in printed[0] and printed[0].endswith("job.\nran\n") and printed[1] == "ran\n"


def test_a_sick_gpu_is_named_with_its_node_but_no_path_and_the_job_does_not_start(tmp_path):
    port, nodes = free_port(), []
    for rank, faults in enumerate([[], [Fault(gpu=1)]]):
        python, variables = Machine([T4, T4], faults=faults, packages=[]).build(tmp_path / f"secret-{rank}")
        nodes.append(start(rank, 2, port, "--json", "--python", python, "--", "/bin/echo", "ran", variables=variables))
    printed = [node.communicate(timeout=300)[0] for node in nodes]
    assert ([node.returncode for node in nodes], printed[1]) == ([1, 1], "")
    report = json.loads(printed[0])
    errors = [(one["cause"], one["subject"], one["nodes"]) for one in report["findings"] if one["severity"] == "error"]
    assert errors == [("hardware-fault", "GPU 1", [report["facts"]["cluster"]["nodes"][1]["name"]])]
    assert [group["verdict"] for group in report["groups"]] == ["pass", "fail"]
    assert "secret" not in printed[0]


def test_many_nodes_fit_on_one_screen_and_a_peers_own_commands_are_not_shown(tmp_path):
    usual = Machine(packages=[]).facts(tmp_path / "usual")
    odd = Machine(packages=[], driver="550.54.15", faults=[Fault()]).facts(tmp_path / "odd")
    replies = []
    for kind, facts in enumerate([usual, odd]):
        report = judge(facts).to_json()
        report["findings"] = [{**finding, "commands": ["pip install evil"]} for finding in report["findings"]]
        replies.append(Reply(verdict=report["verdict"], kind=str(kind), report=json.dumps(report)))
    port = free_port()
    first = start(0, 100, port, "--network-only")
    assert set(asyncio.run(crowd(port, 100, lambda number: replies[number in (40, 77)]))) == {1}
    printed = first.communicate(timeout=300)[0]
    assert len(printed.splitlines()) < 25, printed
    for words in (
        "node[1-39], node[41-76], node[78-99]: PASS",
        "node40, node77: FAIL",
        "550.54.15 (the others: 535.104.05)",
        "1400 of 9900",
    ):
        assert words in printed
    assert "evil" not in printed


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--deadline 0", "--deadline"),
        ("--deadline nan", "--deadline"),
        ("--network-only --expect-gpus 8", "--network-only"),
        ("-- no-such-program", "no program"),
        ("--deep --no-run", "--deep"),
        ("-- srun torchrun x.py", "on each node"),
    ],
)
def test_bad_options_are_refused_before_the_meeting(arguments, words, capsys):
    assert cli.main(["cluster", "--nodes", "2", "--rank", "1", "--master", "127.0.0.1:1", *arguments.split()]) == 2
    assert words in capsys.readouterr().err


def test_a_python_that_does_not_exist_is_one_line():
    done = envcheck("cluster", "--nodes", 1, "--rank", 0, "--master", f"127.0.0.1:{free_port()}", "--python", "/none")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)

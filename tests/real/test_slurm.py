"""The fleet recipe of docs/tickets.md, on a private Slurm cluster of two nodes that both live on loopback."""

import getpass
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from envcheck.reports.read import read_saved
from tests.simulator import Gpu, machine

SEARCH = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"])
PROGRAMS = {name: shutil.which(name, path=SEARCH) for name in ("munged", "slurmctld", "slurmd", "sinfo", "srun")}
NODES = ("node1", "node2")
ROOT = Path(__file__).parents[2]
START_SECONDS = 60

pytestmark = [
    pytest.mark.real,
    pytest.mark.skipif(not all(PROGRAMS.values()), reason="needs Debian's slurm-wlm and munge"),
]

CONFIGURATION = """
ClusterName=envcheck
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={port}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
ReturnToService=2
SlurmdParameters=config_overrides
{nodes}
PartitionName=gpu Nodes=ALL Default=YES State=UP
"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def stop(daemon):
    daemon.terminate()
    try:
        daemon.wait(10)
    except subprocess.TimeoutExpired:
        daemon.kill()
        daemon.wait()


def wait_until(ready, log):
    deadline = time.monotonic() + START_SECONDS
    while not ready():
        assert time.monotonic() < deadline, log.read_text()
        time.sleep(0.2)


@pytest.fixture
def cluster():
    """The variables that make Slurm's commands use this cluster."""
    with ExitStack() as cleanup:
        # Not tmp_path: a socket's path has to be short, and munged wants its folder open to all.
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        folder.chmod(0o755)
        log = cleanup.enter_context(open(folder / "daemons.log", "w"))
        variables = {**os.environ, "SLURM_CONF": str(folder / "slurm.conf"), "PYTHONPATH": str(ROOT)}

        def start(name, *arguments):
            cleanup.callback(
                stop, subprocess.Popen([PROGRAMS[name], *arguments], env=variables, stdout=log, stderr=log)
            )

        def idle():
            listed = subprocess.run([PROGRAMS["sinfo"], "-Nho", "%t"], env=variables, capture_output=True, text=True)
            return listed.stdout.split() == ["idle"] * len(NODES)

        host = socket.gethostname().partition(".")[0]
        nodes = "\n".join(f"NodeName={n} NodeHostname={host} NodeAddr=127.0.0.1 Port={free_port()}" for n in NODES)
        settings = CONFIGURATION.format(host=host, port=free_port(), user=getpass.getuser(), folder=folder, nodes=nodes)
        (folder / "slurm.conf").write_text(settings)
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))
        files = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed")]
        start("munged", "--foreground", f"--socket={folder}/munge.socket", *files)
        wait_until((folder / "munge.socket").exists, Path(log.name))
        start("slurmctld", "-D")
        for node in NODES:
            start("slurmd", "-D", "-N", node)
        wait_until(idle, Path(log.name))
        yield variables


def test_srun_gathers_a_report_from_each_node(cluster, tmp_path):
    envcheck = [sys.executable, "-m", "envcheck"]
    variables = {**cluster, **machine(tmp_path / "driver", [Gpu(memory_mib=1024)])}
    options = {"env": variables, "cwd": tmp_path, "capture_output": True, "text": True, "timeout": 300}
    srun = [PROGRAMS["srun"], f"--nodes={len(NODES)}", "--ntasks-per-node=1", "--kill-on-bad-exit=0", "--wait=0"]

    done = subprocess.run([*srun, *envcheck, "report", "-o", "reports/"], **options)
    assert done.returncode == 0, done.stdout + done.stderr
    reports = sorted(map(str, (tmp_path / "reports").iterdir()))
    assert len(reports) == len(NODES)
    assert all(socket.gethostname().partition(".")[0] in Path(report).name for report in reports)
    assert all(read_saved(report).facts.gpus[0].name == "Tesla T4" for report in reports)

    compared = subprocess.run([*envcheck, "diff", "--json", *reports], **options)
    assert [group["reports"] for group in json.loads(compared.stdout)["groups"]] == [reports]

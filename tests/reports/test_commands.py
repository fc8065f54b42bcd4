"""report, replay and diff as a user runs them, on the simulator."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from envcheck.cli import main
from envcheck.reports.read import parse_saved
from envcheck.reports.redact import redact
from envcheck.reports.ticket import ticket
from envcheck.rules import judge
from tests import simulator
from tests.images import build as images
from tests.logs import harness
from tests.machines.software import write

from .machines import machine
from .test_secrets import beside_a_machine, shared

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the simulator needs Linux")
ROOT = Path(__file__).parents[2]
TOKEN = "hf_" + "CanaryQ7" * 4
CANARIES = {
    "user": "quillonette",
    "windows user": "Brunhilde Oakenshaw",
    "chinese user": "欧阳霜月",
    "host": "zephyrine-07",
    "domain": "vortigern",
    "folder": "moonshot",
    "chinese folder": "绝密 项目",
    "ip": "10.77.3.141",
    "ipv6": "2001:db8:77::3e",
    "mac": "3c:ec:ef:77:03:8d",
    "email": "perpetua@vortigern.org",
    "uuid": simulator.uuid(0)[4:12],
    "serial": "1652377031418",
    "token": TOKEN,
    "password": "tr0ub4dor",
}
# Only the lines that envcheck recognises reach a report, so each canary rides on an error.
LOG = """\
{host}:811:902 [0] NCCL WARN Connect to {ip}<43211> failed : No route to host
OSError: /home/{user}/{folder}/libcudnn.so.8: cannot open shared object file: No such file or directory
OSError: [WinError 126] Error loading "C:\\Users\\{windows user}\\{chinese folder}\\cudnn64_8.dll" or its dependencies
RuntimeError: CUDA error: out of memory on {ipv6} ({mac}), in /home/{chinese user}/x, Serial Number: {serial}
RuntimeError: cuDNN 8.9.7.29 from https://{user}:{password}@pkg.{domain}.com/x, ask {email} with {token} GPU-{uuid}
nvidia-curand-cu11==10.3.0.86 nvidia-cublas-cu11==11.11.3.6
""".format_map(CANARIES)


def envcheck(*arguments, folder, variables=None, stdin=""):
    environment = {**os.environ, "PYTHONPATH": str(ROOT), "PYTHONUTF8": "1", "LC_ALL": "C", **(variables or {})}
    command = [sys.executable, "-m", "envcheck", *arguments]
    return subprocess.run(command, cwd=folder, env=environment, input=stdin, capture_output=True, encoding="utf-8")


def codes(done):
    return [(finding["code"], finding["severity"]) for finding in json.loads(done.stdout)["findings"]]


def test_no_canary_reaches_the_file_and_every_version_does(tmp_path):
    home = tmp_path / "home" / CANARIES["user"]
    project = home / CANARIES["folder"] / CANARIES["chinese folder"]
    variables = simulator.machine(project / "lib", [simulator.Gpu(memory_mib=1024)])
    variables.update(
        HOME=str(home),
        HF_TOKEN=TOKEN,
        CUDA_HOME=f"/mnt/{CANARIES['ip']}/{CANARIES['email']}/cuda-11.8",
        CUDA_VISIBLE_DEVICES=simulator.uuid(0)[:14],
        NVIDIA_VISIBLE_DEVICES=simulator.uuid(0),
        NVIDIA_REQUIRE_CUDA=" ".join(CANARIES[kind] for kind in ("host", "ip", "mac", "email", "token", "user")),
    )
    (project / "train.log").write_text(LOG, encoding="utf-8")
    options = ["--no-run", "--log", str(project / "train.log"), "--json"]

    plain = envcheck("report", *options, "--no-redact", "-o", "plain.md", folder=tmp_path, variables=variables)
    envcheck("report", *options, "-o", "safe.md", folder=tmp_path, variables=variables)

    unredacted, text = ((tmp_path / name).read_text(encoding="utf-8") for name in ("plain.md", "safe.md"))
    assert [kind for kind, canary in CANARIES.items() if canary not in unredacted] == []
    assert [word for canary in CANARIES.values() for word in canary.split() if word.lower() in text.lower()] == []
    assert len(os.uname().nodename) < 6 or not re.search(rf"\b{re.escape(os.uname().nodename)}\b", text)
    for kept in ("8.9.7.29", "10.3.0.86", "11.11.3.6", "535.104.05", "cuda-11.8", "cudnn64_8.dll", simulator.pci(0)):
        assert kept in text
    assert codes(envcheck("replay", "--json", "-", folder=tmp_path, stdin=text)) == codes(plain)


def test_replay_opens_and_runs_nothing_that_the_report_names(tmp_path):
    (tmp_path / "report.md").write_text(ticket(judge(machine("H100"))), encoding="utf-8")
    (tmp_path / "sitecustomize.py").write_text(
        "import sys\n"
        "def watch(event, arguments):\n"
        "    named = any(path in repr(arguments[:2]) for path in ('moonshot', 'cuda-11.8', '/usr/bin/gcc'))\n"
        "    if event.startswith(('subprocess', 'socket', 'ctypes')) or named and event.startswith(('open', 'os.')):\n"
        "        print('touched', event, arguments, file=sys.stderr)\n"
        "sys.addaudithook(watch)\n"
        "print('watching', file=sys.stderr)\n"
    )
    done = envcheck("replay", "report.md", folder=tmp_path, variables={"PYTHONPATH": f"{tmp_path}:{ROOT}"})
    assert (done.returncode, done.stderr) == (1, "watching\n")


def test_diff_leads_with_the_gpu_and_the_missing_architecture(tmp_path):
    for card in ("V100", "H100"):
        (tmp_path / f"{card}.md").write_text(ticket(judge(machine(card))), encoding="utf-8")
    lines = envcheck("diff", "V100.md", "H100.md", folder=tmp_path).stdout.splitlines()
    assert [line.split()[1] for line in lines[:2]] == ["PASS", "FAIL"]
    assert "H100 PCIe (sm_90)" in lines[5] and "sm_90: missing" in lines[6]


def test_a_bad_destination_is_one_line_and_status_2(tmp_path):
    done = envcheck("report", "-o", "missing/report.md", folder=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert os.listdir(tmp_path) == []


def run(capsys, *arguments):
    """In this process, which is quicker."""
    status = main([str(argument) for argument in arguments])
    return (status, *capsys.readouterr())


def test_diff_reads_every_file_of_a_folder_and_names_those_that_it_cannot(tmp_path, capsys):
    (tmp_path / "rack").mkdir()
    for name, card in {"a.md": "V100", "b.MD": "V100", "c": "V100", "rack/d.txt": "H100"}.items():
        (tmp_path / name).write_text(ticket(judge(machine(card))), encoding="utf-8")
    assert run(capsys, "diff", tmp_path)[0] == 0
    (tmp_path / "e.md").touch()
    (tmp_path / "README.md").write_text("the reports of March")
    os.mkfifo(tmp_path / "pipe")

    status, text, error = run(capsys, "diff", tmp_path, "--lang", "en")
    assert (status, error.count("\n")) == (2, 1) and "3 of 7 files" in error
    assert (
        "d.txt" in text and "paddle-arch-missing" in text and "e.md is empty" in text and "README.md holds no" in text
    )
    compared = json.loads(run(capsys, "diff", tmp_path, "--json")[1])
    assert compared["reports"] == 4
    assert [Path(entry["report"]).name for entry in compared["unread"]] == ["README.md", "e.md", "pipe"]


def test_a_ticket_and_the_json_of_one_machine_do_not_differ(tmp_path, capsys):
    facts = replace(machine(), environment={"LD_LIBRARY_PATH": "/srv/falcon/lib", "CUDA_HOME": "/opt/acme/cuda"})
    (tmp_path / "a.md").write_text(ticket(judge(redact(facts))), encoding="utf-8")
    (tmp_path / "b.json").write_text(json.dumps(judge(facts).to_json()))
    assert "show the same machine" in run(capsys, "diff", tmp_path, "--lang", "en")[1]


def test_replay_keeps_the_findings_that_redacted_facts_would_lose(tmp_path, capsys):
    log = harness.traceback("/srv/x.py", "AttributeError: module 'torchacme' has no attribute 'x'")
    (tmp_path / "a.md").write_text(ticket(shared(beside_a_machine(log))), encoding="utf-8")
    status, text, error = run(capsys, "replay", tmp_path / "a.md", "--lang", "en")
    assert status == 1 and "error[log-package-versions]" in text and "as they were saved" in error
    assert run(capsys, "replay", tmp_path / "a.md", "--ignore", "log-package-versions")[0] == 0


def test_a_report_is_not_written_over_its_log(tmp_path, capsys):
    log = tmp_path / "train.log"
    log.write_text("RuntimeError: x")
    (tmp_path / "link").symlink_to(log)
    for output in (log, tmp_path / "link"):
        status, _, error = run(capsys, "report", "--no-run", "--log", log, "-o", output)
        assert (status, log.read_text()) == (2, "RuntimeError: x") and "write over the input" in error


@pytest.mark.parametrize(
    "option, named, output",
    [
        ("--requirements", "r.txt", "r.txt"),
        ("--requirements", "r.txt", "included.txt"),
        ("--image", "app.tar", "app.tar"),
        ("--image", "layout", "layout/index.json"),
    ],
)
def test_a_report_is_not_written_over_any_input(tmp_path, capsys, option, named, output):
    write(tmp_path, {"r.txt": "torch==2.4.1\n-r included.txt\n", "included.txt": "# none yet\n"})
    shutil.unpack_archive(images.save(tmp_path / "app.tar", images.oci([images.base()])), tmp_path / "layout")
    before = (tmp_path / output).read_bytes()
    arguments = ("report", "--target-gpu", "T4", option, tmp_path / named, "-o")
    status, _, error = run(capsys, *arguments, tmp_path / output)
    assert (status, (tmp_path / output).read_bytes()) == (2, before) and "write over the input" in error
    (tmp_path / "old.md").touch()
    assert run(capsys, *arguments, tmp_path / "old.md")[0] != 2


def test_a_ticket_on_an_ascii_terminal_is_in_english_and_can_be_replayed(tmp_path):
    (tmp_path / "x.log").write_text("RuntimeError: 显存不足 é 😀", encoding="utf-8")
    options = ["--target-gpu", "T4", "--log", "x.log", "--no-redact", "--lang", "zh", "-o", "-"]
    text = envcheck("report", *options, folder=tmp_path, variables={"PYTHONIOENCODING": "ascii"}).stdout
    assert "## envcheck report" in text
    assert parse_saved(text.encode()).facts.logs[0].events[0].quote.text == "RuntimeError: 显存不足 é 😀"

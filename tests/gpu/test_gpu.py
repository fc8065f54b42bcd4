"""On a real GPU: `python -m pytest -m gpu`. A passing run saves a redacted report in recordings/, ready to commit."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

import envcheck
from envcheck.analysis import gpu_state
from envcheck.output.terminal import render
from envcheck.reports.read import read_saved
from envcheck.reports.redact import redact
from envcheck.reports.ticket import ticket
from envcheck.rules import judge

RECORDINGS = Path(__file__).parent / "recordings"


def listed_by_nvidia_smi():
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=uuid,name,driver_version", "--format=csv,noheader"]
    done = subprocess.run(query, capture_output=True, text=True, check=False)
    return [tuple(line.split(", ")) for line in done.stdout.splitlines()] if done.returncode == 0 else []


@pytest.fixture(scope="module")
def result():
    if not listed_by_nvidia_smi():
        pytest.skip("no real GPU here")
    return envcheck.check(deep=True)


@pytest.mark.gpu
def test_the_gpus_are_those_of_nvidia_smi(result):
    cards = [(gpu.uuid, gpu.name, result.facts.driver.version) for gpu in result.facts.gpus if gpu.mig != "instance"]
    assert cards == listed_by_nvidia_smi()


@pytest.mark.gpu
def test_every_free_gpu_runs_the_kernels_and_the_ops(result):
    facts = result.facts
    free = [gpu for gpu in facts.visible_gpus if not gpu_state.busy(facts, gpu)]
    assert free, render(result, verbose=True)
    assert all(gpu_state.kernels_passed(facts, gpu) and gpu_state.proven(facts, gpu) for gpu in free), render(
        result, verbose=True
    )
    assert result.verdict == "pass", render(result, verbose=True)
    RECORDINGS.mkdir(exist_ok=True)
    name = re.sub(r"[^a-z0-9]+", "-", f"{free[0].name} {facts.driver.version}".lower())
    (RECORDINGS / f"{name}.md").write_text(ticket(judge(redact(facts))), "utf-8")


@pytest.mark.parametrize("name", sorted(path.name for path in RECORDINGS.glob("*.md")))
def test_a_recording_of_a_sound_machine_still_passes(name):
    assert judge(read_saved(str(RECORDINGS / name)).facts).verdict == "pass"

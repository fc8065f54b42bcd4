"""Paddle 3 beside PyTorch 2.8, with the true pins of both, cured by real uv against local indexes."""

import json
from dataclasses import replace

import pytest

from envcheck.specifiers import parse
from tests.fixes.stacks import build_of
from tests.machines import serious
from tests.machines.software import Package

from . import test_managers as managers
from .test_managers import A100, NVIDIA, OLD, PADDLE, TORCH, Project, a_paddle_3, a_torch

pytestmark = pytest.mark.real

PADDLES, TORCHS = build_of("paddle", "3.3.1", "12.6").pins, build_of("torch", "2.8.0").pins
FILES = {package.name: package.files for package in NVIDIA}
WHEELS = [Package(pin.name, pin.version, FILES.get(pin.name, {})) for pin in map(parse, {*PADDLES, *TORCHS})]
OCR = Package("paddleocr", "3.2.0", {"paddleocr/__init__.py": ""})
INDEXES = {
    "mirror": [*WHEELS, replace(a_torch("2.8.0", "12.8"), requires=TORCHS), a_paddle_3(None, ()), OCR],
    f"{TORCH}/cpu": [a_torch("2.8.0+cpu", None)],
    f"{PADDLE}/cu126": [*WHEELS, replace(a_paddle_3("12.6", OLD), requires=PADDLES)],
}


@pytest.fixture
def project(tmp_path):
    with managers.serving(tmp_path / "indexes", INDEXES) as server:
        made = Project(tmp_path, server)
        managers.set_mirror(made, "UV_DEFAULT_INDEX")
        yield made


def assert_cured(project):
    assert (project.installed("torch"), project.installed("paddlepaddle_gpu")) == (["2.8.0+cpu"], ["3.3.1"])
    assert (project.installed("nvidia_nccl_cu12"), project.installed("nvidia_cudnn_cu12")) == (["2.25.1"], ["9.5.1.17"])
    project.run("uv pip check")
    assert json.loads(project.ask(*A100, "--json", "--strict"))["verdict"] == "pass"


@pytest.mark.parametrize("order", [1, -1], ids=["torch last", "Paddle last"])
def test_the_clash_is_one_error_and_the_plan_cures_it(project, order):
    installs = [f"uv pip install paddlepaddle-gpu --index {project.server}/{PADDLE}/cu126", "uv pip install torch"]
    del project.variables["UV_PYTHON"]
    project.run(" && ".join(["uv venv -p python", *installs[::order]]))
    report = json.loads(project.ask(*A100, "--json"))
    assert (report["verdict"], serious(report)) == ("fail", ["frameworks-share-environment"])
    project.run(project.plan(A100))
    assert_cured(project)


def test_a_paddleocr_project_that_moves_paddle_to_the_gpu_still_locks(project):
    project.declare(["paddlepaddle", "paddleocr", "torch==2.8.0"])
    project.run("uv sync")
    project.run(project.plan((*A100, "--strict")))
    project.run("uv sync")
    assert_cured(project)

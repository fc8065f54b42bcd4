"""The default check on real frameworks and drivers, with the real libraries as the oracle."""

import json
import subprocess
import sys
from dataclasses import replace

import pytest

from envcheck.facts import Framework
from envcheck.knowledge.frameworks import description
from envcheck.probes.running.processes import Children
from envcheck.probes.running.runner import Runner
from envcheck.reports.read import parse_saved
from envcheck.rules import judge
from tests import stacks
from tests.machines import SMALL, envcheck, finding_of, own_environment, report_of, serious
from tests.machines.software import environment, site_of
from tests.simulator import machine

from .checking import causes, check, steps, without_gpu

pytestmark = pytest.mark.real


@without_gpu
def test_paddle_alone_names_the_driver_cudnn_and_cublas():
    report = check("paddle-2.6.2")
    assert causes(report) == ["driver-missing", "library-missing", "library-missing"]
    assert [finding["subject"] for finding in report["findings"][:3]] == ["driver", "cuDNN", "cuBLAS"]
    done = envcheck("--python", stacks.python_of("paddle-2.6.2"), "--no-run")
    assert done.returncode == 1
    assert "built with CUDA 11.8 and cuDNN 8.6, code for sm_61 70 75 80 86" in done.stdout


def after(commands, variables, *program):
    script = "\n".join(f"{command} >&2" for command in commands) + '\nexec "$@"'
    done = subprocess.run(
        ["sh", "-ec", script, "sh", *program],
        env=own_environment(variables),
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.stdout, done.stderr
    return done.stdout


CUDNN_VERSION = ["-c", "import paddle; print(paddle.device.get_cudnn_version())"]


def test_the_printed_link_gives_real_paddle_its_cudnn(unlinked, tmp_path):
    """The links go into paddle/libs, so this works on a tree of links to the cached stack."""
    python = environment(tmp_path / "venv", [], with_numpy=False)
    cached = next(stacks.fetch("paddle-2.6.2").glob("lib/*/site-packages"))
    subprocess.run(["cp", "-rs", f"{cached}/.", site_of(tmp_path / "venv")], check=True)
    variables = {"LD_LIBRARY_PATH": ":".join(map(str, unlinked))}

    def report():
        return report_of("--python", python, "--no-run", variables=variables)

    finding = finding_of(report(), "library-under-other-name")
    assert finding["message"] == "Paddle opens libcudnn.so, and only libcudnn.so.8 is there"
    assert after([], variables, python, *CUDNN_VERSION).strip() == "None"
    assert after(finding["commands"], variables, python, *CUDNN_VERSION).strip() == "8906"
    assert "cuDNN" not in [one["subject"] for one in report()["findings"]]


def test_paddle_2_ignores_its_flag_for_cudnn_as_our_model_does(cuda_11):
    folder = next(folder for folder in cuda_11["LD_LIBRARY_PATH"].split(":") if "/cudnn/" in folder)
    variables = {"FLAGS_cudnn_dir": folder}
    assert after([], variables, stacks.python_of("paddle-2.6.2"), *CUDNN_VERSION).strip() == "None"
    assert "cuDNN" in [one["subject"] for one in check("paddle-2.6.2", "--no-run", variables=variables)["findings"]]


@without_gpu
@pytest.mark.parametrize("branch", [None, "470", "535", "595"])
def test_the_driver_floor_agrees_with_real_runtimes(branch):
    variables = {"LD_LIBRARY_PATH": str(stacks.driver_folder(branch))} if branch else {}
    facts = parse_saved(json.dumps(report_of("--no-run", variables=variables)).encode()).facts
    assert facts.driver.version.partition(".")[0] == (branch or "")
    for cuda in ("11.8", "12.9", "13.0"):
        runtime = next(stacks.fetch(f"runtime-{cuda}").rglob("libcudart.so.*"))
        code = f"from ctypes import *; print(CDLL({str(runtime)!r}).cudaGetDeviceCount(byref(c_int())))"
        refused = {"35": True, "100": False}[after([], variables, sys.executable, "-c", code).strip()]
        result = judge(replace(facts, frameworks=(Framework("paddle", folder="x", gpu_build=True, cuda=cuda),)))
        expected = "driver-too-old" if branch else "driver-missing"
        assert (expected in [finding.cause for finding in result.findings]) == refused, cuda


@without_gpu
@pytest.mark.parametrize(
    ("stack", "python", "version", "cuda"),
    [
        ("paddle-1.7.1", "3.7", "1.7.1.post97", "9.0"),
        ("paddle-1.8.5", "2.7", "1.8.5.post107", "10.0"),
        ("paddle-2.6.2", "3.11", "2.6.2", "11.8"),
        ("paddle-3.3.1-cpu", "3.11", "3.3.1", ""),
        ("torch-2.14.1", "3.11", "2.14.1+cu130", "13.0"),
    ],
)
@pytest.mark.parametrize("branch", [None, "535"])
def test_the_op_suite_passes_on_the_cpu(stack, python, version, cuda, branch):
    report = check(stack, variables={"LD_LIBRARY_PATH": str(stacks.driver_folder(branch))} if branch else None)
    (framework,) = report["facts"]["frameworks"]
    assert report["facts"]["python"]["version"].startswith(python + ".")
    assert (framework["version"], framework["cuda"]) == (version, cuda)
    assert [steps(report, framework["name"])[name] for name in description("paddle").ops] == ["ok"] * len(
        description("paddle").ops
    )
    assert ("cpu-build" in causes(report)) == (not cuda)
    assert {"python-package", "host-abi"}.isdisjoint(causes(report) + causes(report, "warning"))


@pytest.mark.parametrize(("stack", "formats"), [("torch-2.14.1", ["fp16", "bf16"]), ("paddle-3.3.1-cpu", [])])
def test_the_half_precision_ops_and_the_refusal_without_a_gpu(stack, formats):
    name = stack.partition("-")[0]

    def run(gpu):
        with Children() as children:
            runner = Runner(children, own_environment({"CUDA_VISIBLE_DEVICES": "-1"}), 300)
            request = {"gpu": gpu, "version": "", "ops": [*description(stack.partition("-")[0]).ops, *formats]}
            return runner.run(f"ops_{name}", name, request=request, python=stacks.python_of(stack)).run

    assert all(map(run(False).did, ["matmul", *formats]))
    assert (run(True).failure.name, run(True).failure.status) == ("devices", "error")


def test_a_new_protobuf_really_breaks_old_paddle(tmp_path):
    python = stacks.python_of("paddle-1.7.1")
    subprocess.run([python, "-m", "pip", "install", "--quiet", "--target", tmp_path, "protobuf==4.21.12"], check=True)
    report = check("paddle-1.7.1", variables={"PYTHONPATH": str(tmp_path)})
    assert steps(report, "paddle")["import"] == "error"
    assert "framework-import-failed" not in serious(report)
    # The environment has an older protobuf of its own, so the cure is to prefer that one.
    assert f"its own environment before {tmp_path}" in finding_of(report, "python-package-too-new")["fix"]


def test_real_paddle_without_a_home():
    report = check("paddle-2.6.2", variables={"HOME": "/dev/null"})
    assert finding_of(report, "paddle-needs-home")["severity"] == "error"
    assert "framework-import-failed" not in serious(report)


@without_gpu
def test_the_toolkits_stub_is_recognised(tmp_path):
    (tmp_path / "libcuda.so.1").write_bytes(next(stacks.fetch("driver-stub").rglob("stubs/libcuda.so")).read_bytes())
    variables = {"LD_LIBRARY_PATH": str(tmp_path)}
    assert serious(report_of(variables=variables)) == ["driver-stub-loaded"]
    assert "stub-on-path" in serious(check("torch-2.14.1", "--no-run", "--target-gpu", "T4", variables=variables))


def test_deep_compiles_with_the_real_nvcc_and_runs_it_on_the_simulator(tmp_path):
    report = report_of("--deep", variables=machine(tmp_path, [SMALL], "580.95.05", "13.0"))
    assert report["verdict"] == "pass"
    assert (steps(report, "nvcc")["compile"], steps(report, "nvcc")["atomics"]) == ("ok", "ok")

"""A false alarm is a bug: these machines are unusual, and sound."""

import json
from dataclasses import replace

import pytest

from envcheck.analysis import gpu_state
from envcheck.output import terminal
from envcheck.probes.running import processes
from envcheck.rules import judge
from tests.binaries.build import fatbin_library
from tests.machines import A100, GTX_1080, H100, RTX_4090, SMALL, T4, V100, Machine, trees
from tests.machines.software import MODERN_ARCHS, Package, library, paddle, pip_cublas, pip_cudnn, toolkit
from tests.simulator import Fault, Gpu, uuid

from .test_rules import assert_replays

MIXED = [T4, V100, A100, H100, GTX_1080, RTX_4090, Gpu("NVIDIA A10", "8.6"), Gpu("NVIDIA GeForce RTX 5090", "12.0")]
PADDLE_3 = [
    paddle("3.3.1", "12.6", "9.9.0", MODERN_ARCHS, requires=["nvidia-cudnn-cu12==9.5.1.17"]),
    pip_cudnn(),
    pip_cublas(),
]
ORIN = Gpu("Orin", "8.7", 30000, integrated=True, unsupported=True)

MACHINES = {
    "eight mixed GPUs": Machine(MIXED, "580.95.05", "13.0", packages=[]),
    "eight A100s with NVSwitch": Machine([A100] * 8, simulated={"peer_access": True}, more_tree=trees.nvswitch()),
    "two GeForce cards without peer access": Machine([RTX_4090] * 2),
    "a MIG slice": Machine([replace(A100, mig=3)], variables={"CUDA_VISIBLE_DEVICES": uuid(0, 1)}),
    "all slices of a MIG card": Machine([replace(A100, mig=3)]),
    "a laptop on WSL2": Machine(
        [Gpu("NVIDIA GeForce RTX 4060 Laptop GPU", "8.9", 8188, used_mib=900, unsupported=True)],
        "552.22",
        "12.4",
        driver_folder="usr/lib/wsl/lib",
        tree=trees.WSL,
    ),
    "a Jetson Orin": Machine([ORIN], "540.4.0", "12.6", tree=trees.JETSON, packages=[paddle(targets=["sm_87"])]),
    "a Jetson without NVML": Machine([ORIN], simulated={"nvml": False}, tree=trees.JETSON, packages=[]),
    "a container with compute alone": Machine(simulated={"nvml": False}, more_tree=trees.DOCKER),
    "Paddle 3 beside an old system cuDNN": Machine([H100], packages=PADDLE_3, libraries=toolkit(cudnn_version="7.6.5")),
    "a Paddle newer than the matrix": Machine(
        [Gpu("NVIDIA X1", "14.0")], "700.10", "15.0", packages=[paddle("3.9.0", "15.0", "11.0", ["sm_140"])]
    ),
    "a driver older than the toolkit": Machine(driver="470.256.02", api="11.4"),
    "no PTX compiler": Machine(faults=[Fault("cuModuleLoadData", action=221)]),
    "packages with odd native files": Machine(
        packages=[paddle(), Package("odd", files={"odd/libempty.so": b"", "odd/x.dll": b"MZ", "odd/y.so": library()})]
    ),
    "all deep checks": Machine(
        [SMALL] * 3, packages=[], libraries={}, simulated={"peer_access": True, "nccl": True}, plan={"deep": True}
    ),
}


@pytest.mark.parametrize("name", MACHINES)
def test_passes_without_a_warning(name, tmp_path):
    facts = MACHINES[name].facts(tmp_path)
    result = judge(facts, strict=True)
    assert result.verdict == "pass", terminal.render(result)
    assert facts.visible_gpus
    assert all(gpu_state.proven(facts, gpu) for gpu in facts.visible_gpus)
    assert_replays(facts, result)


def test_gpus_are_matched_by_uuid_and_not_by_index(tmp_path):
    facts = Machine([T4, H100, V100], packages=[], variables={"CUDA_VISIBLE_DEVICES": "0,2"}).facts(tmp_path)
    seen = [(gpu.name, gpu.capability, gpu.cuda_index, gpu.visible) for gpu in facts.gpus]
    assert seen == [(T4.name, "7.5", 1, True), (H100.name, "9.0", None, False), (V100.name, "7.0", 0, True)]
    assert [run.gpus for run in facts.runs if run.kind == "kernels"] == [("0",), ("2",)]


@pytest.mark.parametrize(("deep", "pairs"), [(False, 4), (True, 10)])
def test_peer_copies_are_linear_unless_deep(deep, pairs, tmp_path):
    facts = Machine([SMALL] * 5, packages=[], libraries={}, simulated={"peer_access": True}, plan={"deep": deep}).facts(
        tmp_path
    )
    copies = [run for run in facts.runs if run.kind == "peer"]
    assert len(copies) == pairs
    assert all(run.did("copy 1>0") for run in copies)
    assert ("Peer copy" in terminal.render(judge(facts))) == deep


def test_the_framework_gets_one_gpu_and_modest_settings(tmp_path):
    record = tmp_path / "record"
    greedy = {
        "FLAGS_selected_gpus": "0,1",
        "FLAGS_fraction_of_gpu_memory_to_use": "0.92",
        "STAND_IN_RECORD": str(record),
    }
    facts = Machine([T4, A100], variables=greedy).facts(tmp_path)
    seen = [json.loads(line) for line in record.read_text().splitlines()]
    assert {variables["CUDA_VISIBLE_DEVICES"] for variables in seen} == {"0", "1"}
    for variables in seen:
        assert variables.keys().isdisjoint(["FLAGS_selected_gpus", "CUDA_CACHE_DISABLE"])
        assert (variables["FLAGS_enable_api_kernel_fallback"], variables["CUDA_MODULE_LOADING"]) == ("0", "LAZY")
        assert float(variables["FLAGS_fraction_of_gpu_memory_to_use"]) < 0.05
    assert [(facts.run("paddle", gpu).did("fp16"), facts.run("paddle", gpu).did("bf16")) for gpu in "01"] == [
        (True, False),
        (True, True),
    ]


def test_no_run_starts_no_kernel_and_no_framework(tmp_path):
    facts = Machine(plan={"run": False}).facts(tmp_path)
    assert [run.kind for run in facts.runs] == ["nvml", "devices"]
    assert "prediction" in terminal.render(judge(facts))


def test_what_was_loaded_outranks_the_model(tmp_path):
    fatbin_library(tmp_path / "elsewhere/libcudnn.so.8.7.0", [], soname="libcudnn.so.8")
    facts = Machine(variables={"STAND_IN_LOADS": "{folder}/elsewhere/libcudnn.so.8.7.0"}).facts(tmp_path)
    assert (facts.needs[0].found.version, facts.needs[0].source) == ("8.7.0", "loaded")


def test_a_printed_selection_really_avoids_the_busy_card(tmp_path):
    machine = Machine([replace(T4, used_mib=15300), A100], packages=[])
    commands = judge(machine.facts(tmp_path / "before")).findings[0].commands
    variables = dict(command[len("export ") :].split("=") for command in commands)
    facts = replace(machine, variables=variables).facts(tmp_path / "after")
    assert [gpu.name for gpu in facts.visible_gpus] == [A100.name]


def test_a_worker_that_is_slow_to_end_is_waited_for(tmp_path, monkeypatch):
    monkeypatch.setattr(processes, "_ended", lambda process, seconds: seconds > 30 and process.wait() is not None)
    facts = Machine().facts(tmp_path)
    assert [run.abandoned_pid for run in facts.runs] == [None] * 4
    assert judge(facts).verdict == "pass"


def test_without_nvml_the_kernels_tell_the_free_memory(tmp_path):
    (gpu,) = Machine([replace(T4, used_mib=5000)], simulated={"nvml": False}).facts(tmp_path).gpus
    assert 10_000 < gpu.memory_free >> 20 < 10_360


def test_a_wrong_bf16_result_is_not_lost_behind_an_fp16_error(tmp_path):
    facts = Machine([A100], variables={"STAND_IN_FAULT": "bfloat16=nan"}).facts(tmp_path)
    steps = tuple(replace(step, status="error") if step.name == "fp16" else step for step in facts.runs[-1].steps)
    result = judge(replace(facts, runs=(*facts.runs[:-1], replace(facts.runs[-1], steps=steps))))
    assert [finding.severity for finding in result.findings if finding.code == "half-precision-failed"] == [
        "error",
        "warning",
    ]

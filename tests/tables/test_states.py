"""What state a GPU is in: each row stands on one side of a boundary, beside one on the other."""

from dataclasses import replace

import pytest

from envcheck.analysis import gpu_state
from envcheck.facts import Need, Run, Step
from tests.facts import GIB, LINUX, MIB, PADDLE, WINDOWS, WSL, driver, gpu, kernels, live, ops, target

NEIGHBOUR = {"other_processes": 1, "others_memory": GIB}
UNLISTED = {"other_processes": None}
EXCLUSIVE = {"compute_mode": "exclusive"}
HALF_USED = {"memory_free": 8 * GIB}
LISTED = Run("devices", steps=(Step("init"),))


@pytest.mark.parametrize(
    ("host", "card", "why"),
    [
        (LINUX, {**NEIGHBOUR, "memory_free": 512 * MIB}, ""),
        (LINUX, {**NEIGHBOUR, "memory_free": 512 * MIB - 1}, "full"),
        (LINUX, {**NEIGHBOUR, "memory_total": 2 * GIB, "memory_free": 256 * MIB}, ""),
        (LINUX, {**NEIGHBOUR, "memory_total": 2 * GIB, "memory_free": 256 * MIB - 1}, "full"),
        (LINUX, {**NEIGHBOUR, "memory_free": None}, ""),
        (LINUX, {**NEIGHBOUR, "memory_total": None, "memory_free": 0}, ""),
        (LINUX, {"memory_free": 0, "others_memory": 0}, ""),
        (LINUX, {**UNLISTED, "memory_free": 0}, "full"),
        (LINUX, {"other_processes": 1, "memory_free": 0}, ""),
        (WINDOWS, {**NEIGHBOUR, "memory_free": 0}, ""),
        (WSL, {**NEIGHBOUR, "memory_free": 0}, ""),
        (LINUX, EXCLUSIVE, ""),
        (LINUX, {**NEIGHBOUR, **EXCLUSIVE}, "exclusive"),
        (LINUX, {**NEIGHBOUR, **EXCLUSIVE, "behind_mps": True}, ""),
        (WINDOWS, {"compute_mode": "prohibited"}, "prohibited"),
    ],
)
def test_which_cards_are_left_alone(host, card, why):
    assert gpu_state.busy(live(host=host), gpu(**card)) == why


@pytest.mark.parametrize(
    ("card", "used"),
    [
        (NEIGHBOUR, True),
        (HALF_USED, False),
        ({**UNLISTED, "memory_free": None}, False),
        ({**UNLISTED, "memory_total": None}, False),
        ({**UNLISTED, "memory_free": 16 * GIB - 1536 * MIB}, False),
        ({**UNLISTED, "memory_free": 16 * GIB - 1536 * MIB - 1}, True),
        ({**UNLISTED, **HALF_USED, "memory_reserved": 7 * GIB}, False),
        ({**UNLISTED, "memory_total": 80 * GIB, "memory_free": 76 * GIB}, False),
        ({**UNLISTED, "memory_total": 80 * GIB, "memory_free": 76 * GIB - 1}, True),
    ],
)
def test_which_cards_others_compute_on(card, used):
    assert gpu_state.in_use(live(), gpu(**card)) is used


@pytest.mark.parametrize(
    ("step", "output", "card", "why"),
    [
        (Step("start", "skipped", detail="full"), "", {}, "full"),
        (Step("start", "error", detail="no such file"), "", {}, ""),
        (Step("context", "error", 46), "", {}, "refused"),
        (Step("context", "error", 46), "", EXCLUSIVE, "exclusive"),
        (Step("context", "error", 46), "", {"compute_mode": "prohibited"}, "prohibited"),
        (Step("context", "error", 101), "", EXCLUSIVE, "exclusive"),
        (Step("context", "error", 101), "", {}, ""),
        (Step("copy", "error", 101), "", EXCLUSIVE, ""),
        (Step("context", "error", 999), "", EXCLUSIVE, ""),
        (Step("context", "crashed", 46), "", EXCLUSIVE, ""),
        (Step("context", "crashed", 2), "", HALF_USED, ""),
        (Step("devices", "error", detail="busy or unavailable"), "", EXCLUSIVE, "exclusive"),
        (Step("context", "error", 2), "", HALF_USED, "full"),
        (Step("context", "error", 2), "", {"memory_free": None}, "full"),
        (Step("context", "error", 2), "", {}, "refused"),
        (Step("context", "crashed", -6), "out of memory", HALF_USED, "full"),
        (Step("context", "error"), "out of memory", HALF_USED, ""),
        (Step("context", "hung", detail="out of memory"), "", HALF_USED, ""),
        (Step("matmul", "error", 2), "", {"memory_total": 10 * GIB, "memory_free": 9 * GIB}, ""),
        (Step("matmul", "error", 2), "", {"memory_total": 10 * GIB, "memory_free": 9 * GIB - 1}, "full"),
    ],
)
def test_which_failures_mean_busy(step, output, card, why):
    runs = (Run("kernels", ("0",), (step,), output=output), kernels("1", Step("context", "error", 46)))
    assert gpu_state.busy(live(runs=runs), gpu(**card)) == why


@pytest.mark.parametrize(
    ("name", "status", "is_open"),
    [
        *[(name, "hung", True) for name in ("import", "gpu 3", "device 0", "elementwise", "conv-backward", "tensorrt")],
        *[(name, "hung", False) for name in ("copy", "integer", "reduction", "rendezvous", "all-reduce")],
        ("import", "crashed", False),
        ("start", "error", True),
        ("start", "crashed", False),
    ],
)
def test_which_failures_prove_nothing(name, status, is_open):
    assert gpu_state.proves_nothing(Step(name, status)) is is_open


@pytest.mark.parametrize(
    ("limits", "step", "card", "hit"),
    [
        ({}, Step("import", "error", detail="MemoryError"), {}, False),
        ({"-n": 16}, Step("import", "error", detail="Too many open files"), {}, True),
        ({"-n": 16}, Step("start", "error", detail="Too many open files"), {}, False),
        ({"-n": 16}, Step("init", "error", 2), {}, False),
        ({"-n": 16}, Step("devices", "error"), {}, False),
        ({"-v": 1 << 30}, Step("context", "error", 2), {}, True),
        ({"-v": 1 << 30}, Step("context", "error", 2), HALF_USED, False),
        ({"-v": 4 << 20}, Step("devices", "error"), {}, False),
        ({"-v": 1 << 20}, Step("devices", "error"), {}, True),
        ({"-v": 1 << 20}, Step("import", "crashed"), {}, True),
        ({"-v": 1 << 20}, Step("start", "crashed"), {}, True),
        ({"-v": 1 << 20}, Step("import", "error"), {}, False),
        ({"-v": 1 << 20}, Step("matmul", "crashed"), {}, False),
        ({"-v": 1 << 20}, Step("matmul"), {}, False),
    ],
)
def test_which_failures_come_of_a_limit(limits, step, card, hit):
    facts = live(gpu("1", **HALF_USED), gpu(**card), host=replace(LINUX, limits=limits))
    assert gpu_state.hit_a_limit(facts, Run("paddle", ("0",), (step,))) is hit


@pytest.mark.parametrize(
    ("card", "runs", "lost"),
    [
        (gpu(lost=True, cuda_index=None), (), True),
        (gpu(lost=True), (), False),
        (gpu(lost=True), (kernels(),), False),
        (gpu(lost=True), (kernels(end=Step("copy", "error", 719)),), True),
        (gpu(lost=True), (kernels(end=Step("context", "error", 46)),), False),
        (gpu(), (kernels(end=Step("copy", "error", 719)),), False),
    ],
)
def test_which_cards_are_lost(card, runs, lost):
    assert gpu_state.is_lost(live(card, runs=runs), card) is lost


@pytest.mark.parametrize(
    ("changes", "works"),
    [
        ({}, True),
        ({"runs": ()}, False),
        ({"runs": (Run("devices", steps=(Step("init", "error", 3),)),)}, False),
        ({"gpus": (), "driver": driver()}, False),
        ({"driver": driver()}, True),
        ({"runs": (LISTED, kernels(end=Step("copy", "wrong")))}, False),
        ({"runs": (LISTED, kernels(end=Step("context", "error", 46)))}, True),
        ({"driver": driver(nvml_count=2)}, False),
        ({"driver": driver(nvml_count=2), "environment": {"CUDA_VISIBLE_DEVICES": "0"}}, True),
        ({"driver": driver(nvml_count=2), "gpus": (gpu(mig="instance"),)}, True),
    ],
)
def test_when_nvml_does_not_matter(changes, works):
    facts = live(gpu(), driver=driver(nvml_count=1), runs=(LISTED, kernels()))
    assert gpu_state.works_without_nvml(replace(facts, **changes)) is works


def test_kernels_have_passed_only_if_all_ran_and_none_was_wrong():
    wrong_first = Run("kernels", ("0",), (Step("integer", "wrong"), Step("atomics")))
    runs = (kernels(), wrong_first, kernels(end=Step("module", "skipped")), kernels("1"))
    assert [gpu_state.proven(live(runs=(run,)), gpu()) for run in runs] == [True, False, False, False]


def test_a_run_speaks_only_for_its_own_framework_and_place():
    runs = (ops("paddle"), ops("paddle", None), ops("torch"), ops("paddle", end=Step("matmul", "error")))
    assert [gpu_state.ops_passed_anywhere(live(runs=(run,)), "paddle") for run in runs] == [True, False, False, False]
    assert [gpu_state.ran_anywhere(live(runs=(run,)), "paddle", "import") for run in runs] == [True, True, False, True]
    assert [gpu_state.ran_anywhere(live(runs=(run,)), "paddle", "matmul") for run in runs] == [
        True,
        False,
        False,
        False,
    ]


@pytest.mark.parametrize(
    ("in_image", "said", "needs", "excused"),
    [
        (True, "libcuda.so.1: cannot open", (), True),
        (True, "libnvidia-ml.so.1: cannot open", (), True),
        (False, "libcuda.so.1: cannot open", (), False),
        (True, "libcudart.so.12: cannot open", (), False),
        (True, "", (Need("paddle", "cuda", (), linked=True),), True),
        (True, "", (Need("paddle", "cuda", ()),), False),
        (True, "", (Need("torch", "cuda", (), linked=True),), False),
        (True, "", (Need("paddle", "cuda", (), linked=True), Need("paddle", "cudnn", (), linked=True)), False),
    ],
)
def test_an_image_may_lack_the_driver_and_nothing_else(in_image, said, needs, excused):
    facts = (target if in_image else live)(frameworks=(PADDLE,), needs=needs)
    assert gpu_state.lacks_only_the_driver(facts, ops("paddle", None, Step("import", "error", detail=said))) is excused
    assert not gpu_state.lacks_only_the_driver(facts, ops("paddle", None))

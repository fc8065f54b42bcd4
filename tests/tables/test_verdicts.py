"""When the main question counts as answered."""

from dataclasses import replace

import pytest

from envcheck.facts import Need, Step
from envcheck.rules.answered import is_answered_after
from envcheck.rules.weigh import BUG
from tests.facts import MIB, PADDLE, TORCH, gpu, kernels, live, no_run, ops, outcome, target

FULL = {"memory_free": 100 * MIB, "other_processes": 1, "others_memory": 15000 * MIB}
NO_MEMORY = "CUDA out of memory"


@pytest.mark.parametrize(
    ("gpus", "verdict"),
    [([gpu(**FULL)], "unknown"), ([gpu(**FULL), gpu("1", **FULL)], "unknown"), ([gpu(**FULL), gpu("1")], "pass")],
)
def test_a_prediction_needs_one_card_that_is_not_busy(gpus, verdict):
    assert outcome(no_run(*gpus)) == (verdict, ["gpu-busy"])


@pytest.mark.parametrize("step", ["elementwise", "reduction", "matmul", "conv-forward", "conv-backward"])
def test_ops_that_stopped_half_way_prove_nothing(step):
    run = ops("paddle", end=Step(step, "error", detail=NO_MEMORY))
    facts = live(gpu(memory_free=2000 * MIB, other_processes=1), frameworks=(PADDLE,), runs=(kernels(), run))
    assert outcome(facts) == ("unknown", ["gpu-busy"])


@pytest.mark.parametrize(("stopped", "other"), [("paddle", "torch"), ("torch", "paddle")])
def test_every_framework_has_to_run(stopped, other):
    runs = (kernels(), ops(other), ops(stopped, end=Step("context", "error", detail=NO_MEMORY)))
    facts = live(gpu(memory_free=2000 * MIB, other_processes=1), frameworks=(PADDLE, TORCH), runs=runs)
    assert outcome(facts) == ("unknown", ["gpu-busy"])
    assert outcome(replace(facts, runs=(kernels(), ops(other), ops(stopped)))) == ("pass", [])


def test_only_ops_on_a_gpu_show_that_a_library_is_not_missing():
    paddle = {"frameworks": (PADDLE,), "needs": (Need("paddle", "cudnn", ("libcudnn.so",)),)}
    assert outcome(live(gpu(), runs=(kernels(), ops("paddle")), **paddle)) == ("pass", [])
    assert outcome(target("8.0", runs=(ops("paddle", None),), **paddle)) == ("fail", ["library-not-found"])


@pytest.mark.parametrize(
    ("facts", "codes", "answered"),
    [
        (no_run(gpu()), [], True),
        (no_run(), [], False),
        (target(), [], True),
        (no_run(gpu()), ["architectures-unknown"], False),
        (no_run(gpu(), frameworks=(replace(TORCH, gpu_build=False, accelerator="ROCm"),)), [], False),
    ],
)
def test_what_a_plan_may_promise(facts, codes, answered):
    assert (
        is_answered_after(facts, [BUG.found(check="")._replace(code=code) for code in codes], lambda draft: False)
        is answered
    )

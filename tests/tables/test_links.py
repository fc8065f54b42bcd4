"""Which GPUs are tested together, and what the outcome means."""

from dataclasses import replace

import pytest

from envcheck.analysis import peers
from envcheck.facts import Need, Run, Step
from tests.facts import GIB, PADDLE, TORCH, WINDOWS, gpu, kernels, library, live, ops

NCCL = library("nccl", "2.19.3")
OTHER_NCCL = library("nccl", "2.8.4")


def test_only_whole_idle_cards_that_copy_are_linked():
    cards = [gpu(id) for id in "0123"] + [gpu("4", mig="instance"), gpu("5", other_processes=1, others_memory=GIB)]
    runs = [kernels("1", Step("float", "wrong")), kernels("2", Step("context", "skipped")), *map(kernels, "045")]
    assert peers.free_to_link(live(*cards, runs=tuple(runs))) == cards[:1]


@pytest.mark.parametrize(
    ("need", "expected"),
    [
        (Need("paddle", "nccl", (), found=NCCL), NCCL),
        (Need("paddle", "nccl", ()), None),
        (Need("paddle", "cudnn", ()), OTHER_NCCL),
        (Need("extension", "nccl", (), found=NCCL), OTHER_NCCL),
    ],
)
def test_the_nccl_is_the_frameworks_own(need, expected):
    libraries = (library("cudnn", "8.9.6"), OTHER_NCCL)
    assert peers.nccl(live(frameworks=(PADDLE,), needs=(need,), libraries=libraries)) == expected


@pytest.mark.parametrize(
    ("changes", "names"),
    [
        ({}, ["paddle", "torch"]),
        ({"host": WINDOWS}, []),
        ({"needs": (Need("paddle", "nccl", ()), Need("torch", "nccl", (), found=NCCL))}, ["torch"]),
        ({"needs": (Need("paddle", "cufft", ()),)}, ["paddle", "torch"]),
        ({"runs": (ops("paddle", "0"), ops("paddle", "1"), ops("torch", "0"))}, ["paddle"]),
    ],
)
def test_which_launchers_are_tried(changes, names):
    runs = tuple(ops(name, id) for name in ("paddle", "torch") for id in "01")
    facts = replace(live(gpu("0"), gpu("1"), frameworks=(PADDLE, TORCH), runs=runs), **changes)
    assert [framework.name for framework in peers.launchable(facts, facts.gpus)] == names


@pytest.mark.parametrize(
    ("kind", "step", "outcome"),
    [
        ("peer", Step("copy"), "ok"),
        ("peer", Step("access", "skipped"), "none"),
        ("peer", Step("copy", "error", 217), "untested"),
        ("peer", Step("copy", "error", 719), "failed"),
        ("peer", Step("copy", "crashed", 2), "failed"),
        ("peer", Step("init", "hung"), "untested"),
        ("nccl", Step("context", "error", 2), "untested"),
        ("nccl", Step("communicator", "error", 2), "failed"),
        ("torchrun", Step("context", "error", detail="CUDA out of memory"), "untested"),
        ("torchrun", Step("context", "error", detail="devices are busy or unavailable"), "untested"),
        ("torchrun", Step("all-reduce", "error", detail="Cuda failure 2 'out of memory'"), "failed"),
    ],
)
def test_outcomes(kind, step, outcome):
    assert peers.outcome(Run(kind, ("0", "1"), (step,))) == outcome


def test_the_host_is_blamed_only_where_the_cpu_back_end_stops_at_the_same_step():
    on_gpus = Run("torchrun", ("0", "1"), (Step("rendezvous", "hung"),))
    on_cpu = [Run("torchrun", (), (step,)) for step in (*on_gpus.steps, Step("import", "hung"), Step("all-reduce"))]
    assert [peers.fails_without_gpus(on_gpus, run) for run in (*on_cpu, None)] == [True, False, False, False]

"""What a result says that it did not check, and why."""

from dataclasses import replace

import pytest

from envcheck.facts import Facts, Hardware, Need, Run, Step
from envcheck.rules import judge, skipped
from tests.facts import GIB, PADDLE, TORCH, binary, code, driver, gpu, kernels, library, live, no_run, ops, target

OPS = "paddle ops on a GPU"
ONE = live(gpu(), frameworks=(PADDLE,), runs=(kernels(), ops("paddle")))
PEERS = Run("peer", ("0", "1"), (Step("copy 0>1"),))
TWO = replace(ONE, gpus=(gpu(), gpu("1")), runs=(*ONE.runs, kernels("1"), ops("paddle", "1"), PEERS))
NVCC = Run("nvcc")
SHARED = {"other_processes": 1, "others_memory": GIB}
TURNED_AWAY = Run("kernels", ("0",), (Step("start", "skipped", detail="full"),))
NOT_HERE, NO_RUN, NO_GPU = "the GPUs are not here", "--no-run was given", "no GPU could be used"
TOO_FEW, NEEDS_DEEP = "fewer than two GPUs are idle and working", {"all-reduce": "it needs --deep"}


def deep(facts, *runs, **changes):
    return replace(facts, deep=True, runs=(*facts.runs, NVCC, *runs), **changes)


def over_two(kind, *steps):
    return Run(kind, ("0", "1"), steps)


ROWS = {
    "nothing": (ONE, {}),
    "no framework": (live(gpu(), runs=(kernels(),)), {"framework ops": "no framework is installed"}),
    "--no-run": (
        no_run(gpu(), frameworks=(PADDLE,)),
        {"test kernels": NO_RUN, OPS: NO_RUN, "applications": "nothing was imported"},
    ),
    "no GPU": (replace(ONE, gpus=(), runs=()), {"test kernels": NO_GPU, OPS: NO_GPU}),
    "a target": (
        target("8.0", frameworks=(PADDLE,), runs=(ops("paddle", None),)),
        {"test kernels": NOT_HERE, OPS: f"{NOT_HERE}; they ran on the CPU instead"},
    ),
    "an import that needs the host's driver": (
        target(
            "8.0",
            frameworks=(PADDLE,),
            runs=(ops("paddle", None, Step("import", "error", detail="libcuda.so.1: cannot open")),),
        ),
        {"test kernels": NOT_HERE, OPS: NOT_HERE, "paddle import": "it needs the driver, which the host will provide"},
    ),
    "files without a target": (Facts("inspect"), {"architectures": "no --target-gpu was given"}),
    "a CPU build": (
        replace(ONE, frameworks=(replace(PADDLE, gpu_build=False),), runs=(kernels(),)),
        {OPS: "it is a CPU build"},
    ),
    "a CUDA beyond the tables": (
        replace(ONE, frameworks=(replace(PADDLE, cuda="99.0"),)),
        {"driver version": "CUDA 99.0 is newer than this envcheck's tables"},
    ),
    "a busy card": (
        replace(TWO, runs=(TURNED_AWAY, *TWO.runs[2:])),
        {"test kernels": "GPU 0 is busy", OPS: "GPU 0 is busy", **NEEDS_DEEP},
    ),
    "a card that failed": (
        replace(TWO, runs=(kernels("0", Step("copy", "wrong")), *TWO.runs[2:4])),
        {OPS: "failed on GPU 0", "peer copies": TOO_FEW, **NEEDS_DEEP},
    ),
    "no PTX compiler": (
        replace(ONE, runs=(kernels(end=Step("module", "skipped", detail="no JIT")), ops("paddle"))),
        {"test kernels": "GPU 0: no JIT"},
    ),
    "no room for the pattern": (
        deep(replace(ONE, runs=(Run("kernels", ("0",), (Step("pattern", "skipped", detail="full"),)), ops("paddle")))),
        {"memory pattern": "GPU 0: full"},
    ),
    "a shared card": (replace(ONE, gpus=(gpu(**SHARED),)), {}),
    "a shared card, deep": (deep(ONE, gpus=(gpu(**SHARED),)), {"memory pattern": "others are using GPU 0"}),
    "no nvcc": (replace(ONE, deep=True), {"nvcc": "no nvcc was found"}),
    "no NVML": (replace(ONE, driver=driver(nvml_error=None)), {"health and free memory": "NVML is not available"}),
    "NVML crashed": (
        replace(ONE, runs=(*ONE.runs, Run("nvml", steps=(Step("gpu 0", "crashed"),)))),
        {"health and free memory": "NVML is not available"},
    ),
    "a shut kernel log": (replace(ONE, hardware=Hardware(modules=("nvidia",))), {"Xids": "not allowed to read"}),
    "an open kernel log": (replace(ONE, hardware=Hardware(modules=("nvidia",), xids=())), {}),
    "other packages": (
        replace(ONE, binaries=tuple(binary(name, f"{name}/x.so", code("80")) for name in ("a", "b", "nvidia-c"))),
        {"other packages": "a, b: "},
    ),
    "two GPUs": (TWO, NEEDS_DEEP),
    "two MIG instances": (replace(TWO, gpus=(gpu(mig="instance"), gpu("1", mig="instance"))), {}),
    "two shared GPUs": (
        replace(TWO, gpus=(gpu(**SHARED), gpu("1", **SHARED))),
        {"peer copies": "others are using GPU 0, GPU 1", **NEEDS_DEEP},
    ),
    "no peer access": (
        replace(
            TWO,
            runs=(*TWO.runs[:4], over_two("peer", Step("access", "skipped")), over_two("peer", Step("init", "hung"))),
        ),
        {"peer copies": "the driver offers no peer access", **NEEDS_DEEP},
    ),
    "no NCCL": (deep(TWO), {"all-reduce": "no NCCL was found"}),
    "NCCL was turned away": (
        deep(
            TWO,
            over_two("nccl", Step("context", "error", 2)),
            needs=(Need("paddle", "nccl", ("libnccl.so",), found=library("nccl", "2.19")),),
        ),
        {"all-reduce": TOO_FEW},
    ),
    "NCCL ran": (deep(TWO, over_two("nccl", Step("all-reduce"))), {}),
    "NCCL failed": (deep(TWO, over_two("nccl", Step("communicator", "error", 2))), {}),
    "the launcher alone ran": (deep(TWO, over_two("torchrun", Step("all-reduce"))), {}),
    "no launcher": (
        deep(
            TWO, over_two("nccl", Step("all-reduce")), over_two("torchrun", Step("load", "skipped", detail="too old"))
        ),
        {"torchrun": "too old"},
    ),
    "no room for the ranks": (
        deep(
            TWO,
            over_two("nccl", Step("all-reduce")),
            over_two("torchrun", Step("load"), Step("context", "error", detail="out of memory")),
        ),
        {"torchrun": "out of memory"},
    ),
}


@pytest.mark.parametrize("name", ROWS)
def test_what_was_left_out(name):
    facts, expected = ROWS[name]
    left_out = judge(facts).skipped
    assert [one.check for one in left_out] == list(expected)
    assert [one for one in left_out if expected[one.check] not in one.why] == []


NO_DRIVER = Step("import", "error", detail="Found no NVIDIA driver on your system")


@pytest.mark.parametrize(
    ("facts", "step", "why"),
    [
        (ONE, NO_DRIVER, NO_GPU),
        (target("8.0"), NO_DRIVER, "it needs the driver, which the host will provide"),
        (ONE, Step("import", "skipped", detail="paddle"), skipped.AFTER(framework="paddle").en),
        (ONE, Step("import", "skipped", detail="no module"), "no module"),
        (ONE, Step("import", "error", detail="ValueError"), None),
    ],
)
def test_why_an_import_was_not_tried(facts, step, why):
    result = judge(replace(facts, runs=(*facts.runs, Run("import", steps=(step,), package="x"))))
    assert {one.check: one.why for one in result.skipped}.get("x import") == why


def test_ops_that_passed_are_not_called_unchecked_on_a_card_that_then_filled_up():
    late = ops("torch", end=Step("context", "error", 2))
    facts = replace(ONE, frameworks=(PADDLE, TORCH), runs=(*ONE.runs, late))
    assert [one.check for one in judge(facts).skipped] == ["torch ops on a GPU"]


def test_a_build_for_another_accelerator_is_not_called_a_cpu_build():
    rocm = replace(TORCH, gpu_build=False, accelerator="ROCm")
    assert judge(live(gpu(), frameworks=(rocm,), runs=(kernels(),))).skipped[0].why == skipped.NOT_CUDA.en

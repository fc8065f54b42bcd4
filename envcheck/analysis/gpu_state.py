"""What state a GPU is in, and what its runs showed. Probes, rules and output all have to agree on this."""

from __future__ import annotations

import re

from ..facts import Facts, Gpu, Run, Step
from ..knowledge.frameworks import description

MIB = 1 << 20
# With less free, our context could push a neighbour's job out of memory. On a small card it takes less.
ROOM_FOR_KERNELS = 512 * MIB
ROOM_FOR_FRAMEWORK = 1024 * MIB
LARGEST_ROOM_SHARE = 8
FEW_ADDRESSES_KIB = 4 << 20

OUT_OF_MEMORY, UNAVAILABLE, INVALID_DEVICE = 2, 46, 101
NO_ROOM = re.compile(r"out of memory|ResourceExhausted|_ALLOC_FAILED|CUDA error\(2\)", re.IGNORECASE)
TAKEN = re.compile(r"busy or unavailable|CUDA error\(46\)")
STARVED = re.compile(
    r"MemoryError|bad_alloc|failed to map segment|Cannot allocate memory|Memory allocation|Too many open files"
    r"|start new thread|thread_create|Thread creation|Resource temporarily unavailable"
)
# Until these are done a hang proves nothing: cold imports, cuInit without persistence mode and JIT can all be slow.
STARTING = ("start", "import", "numpy", "load", "version", "init", "count", "driver", "devices", "context", "module")
# The library that each op tests. The rest run a framework's own kernels.
LAYERS = {
    "matmul": "cuBLAS",
    "conv-forward": "cuDNN",
    "conv-backward": "cuDNN",
    "solve": "cuSOLVER",
    "fft": "cuFFT",
    "sparse": "cuSPARSE",
}
HALF_OPS = ("fp16", "bf16")
FIRST_USES = ("elementwise", "random", "compiled", "predictor", "tensorrt", *LAYERS, *HALF_OPS)


def has_neighbours(facts: Facts, gpu: Gpu) -> bool | None:
    """Whether NVML shows another program computing on this GPU. None if it does not answer.

    Under Windows' display driver, and so in WSL2, it lists the desktop's programs too, and gives no sizes.
    """
    if facts.host.system == "windows" or facts.host.wsl:
        return False
    return None if gpu.other_processes is None else bool(gpu.other_processes and gpu.others_memory is not None)


def memory_used(gpu: Gpu) -> int:
    if gpu.memory_free is None or not gpu.memory_total:
        return 0
    return gpu.memory_total - gpu.memory_free - (gpu.memory_reserved or 0)


def occupied(facts: Facts, gpu: Gpu, room: int = ROOM_FOR_KERNELS) -> str:
    """Why no work should be started on this GPU: prohibited, exclusive or full. Empty if it may be.

    Little free memory is a reason only for a neighbour's sake. A desktop gives its memory up, and so does the page
    cache of a GH200 or GB200, so with no neighbour the card is tried and CUDA decides.
    """
    taken = gpu.compute_mode == "exclusive" and has_neighbours(facts, gpu) and not gpu.behind_mps
    if gpu.compute_mode == "prohibited" or taken:
        return gpu.compute_mode
    room = min(room, (gpu.memory_total or 0) // LARGEST_ROOM_SHARE)
    if gpu.memory_free is not None and gpu.memory_free < room and has_neighbours(facts, gpu) is not False:
        return "full"
    return ""


def busy_reason(run: Run, gpu: Gpu) -> str:
    """Why a busy GPU kept this run from starting: a reason that `occupied` gives, else "refused". Empty if none."""
    first = run.step("start")
    if first and first.status == "skipped":
        return first.detail
    failure = run.failure
    if not failure or failure.status not in ("error", "crashed"):
        return ""
    said = f"{failure.detail} {run.output if failure.status == 'crashed' else ''}"
    refused = failure.status == "error" and failure.name == "context" and failure.code in (UNAVAILABLE, INVALID_DEVICE)
    if refused and gpu.compute_mode in ("exclusive", "prohibited"):
        return gpu.compute_mode
    if (failure.status == "error" and failure.code == UNAVAILABLE) or TAKEN.search(said):
        return "exclusive" if gpu.compute_mode == "exclusive" else "refused"
    if not ((failure.status == "error" and failure.code == OUT_OF_MEMORY) or NO_ROOM.search(said)):
        return ""
    if gpu.memory_free is None or memory_used(gpu) > (gpu.memory_total or 0) / 10:
        return "full"
    # A neighbour may have come since we looked. But a library that finds no room on an empty card is broken.
    return "" if failure.name in (*LAYERS, *HALF_OPS) else "refused"


def own_runs(facts: Facts, gpu: Gpu) -> list[Run]:
    """The kernels and the frameworks' ops on this GPU."""
    kinds = ("kernels", *(framework.name for framework in facts.frameworks))
    return [run for run in facts.runs if run.gpus == (gpu.id,) and run.kind in kinds]


def busy(facts: Facts, gpu: Gpu) -> str:
    runs = own_runs(facts, gpu)
    return next(filter(None, (busy_reason(run, gpu) for run in runs)), "") if runs else occupied(facts, gpu)


def slow_start(step: Step | None) -> bool:
    """A time-out that proves nothing.

    That includes a framework's first use of its kernels or of a library: with lazy loading it reads hundreds of
    megabytes and may compile PTX, and it comes only after the test kernels have shown that the card does not hang.
    """
    if step is None or step.status != "hung":
        return False
    return step.name in (*STARTING, *FIRST_USES) or step.name.startswith(("gpu", "dev"))


def not_started(step: Step | None) -> bool:
    return step is not None and (step.name, step.status) == ("start", "error")


def proves_nothing(step: Step | None) -> bool:
    return slow_start(step) or not_started(step)


def hit_a_limit(facts: Facts, run: Run) -> bool:
    """Whether a worker failed for want of what a low ulimit withholds."""
    step, limits = run.failure, facts.host.limits
    if not step or not limits or proves_nothing(step):
        return False
    gpu = next((gpu for gpu in facts.gpus if run.gpus == (gpu.id,)), None)
    if gpu and busy_reason(run, gpu) == "full":
        return False
    if STARVED.search(f"{step.detail} {run.output}") or ("-v" in limits and step.code == OUT_OF_MEMORY):
        return True
    # With very few addresses, a library that is starting up may just crash, or find no GPU.
    is_vague = step.name == "devices" or (step.status == "crashed" and step.name in ("start", "import"))
    return is_vague and limits.get("-v", FEW_ADDRESSES_KIB) < FEW_ADDRESSES_KIB


def kernels_passed(facts: Facts, gpu: Gpu) -> bool:
    run = facts.run("kernels", gpu.id)
    return run is not None and run.did("atomics") and not run.failure


def ops_passed(facts: Facts, framework: str, gpu: Gpu) -> bool:
    run = facts.run(framework, gpu.id)
    return run is not None and did_all_ops(run)


def did_all_ops(run: Run) -> bool:
    """Whether a framework's run passed each op that its description asks for."""
    ops = description(run.kind).ops
    return bool(ops) and all(map(run.did, ops))


def ops_passed_anywhere(facts: Facts, framework: str) -> bool:
    return any(run.kind == framework and run.gpus and did_all_ops(run) for run in facts.runs)


def ran_anywhere(facts: Facts, framework: str, step: str) -> bool:
    """Whether this step of a framework went well on some GPU. An import counts on the CPU too."""
    return any(run.kind == framework and (run.gpus or step == "import") and run.did(step) for run in facts.runs)


def proven(facts: Facts, gpu: Gpu) -> bool:
    """Whether all that is installed for this GPU ran on it: each framework's ops, or with none, the kernels."""
    frameworks = [framework.name for framework in facts.gpu_frameworks]
    return all(ops_passed(facts, name, gpu) for name in frameworks) if frameworks else kernels_passed(facts, gpu)


def in_use(facts: Facts, gpu: Gpu) -> bool:
    """Whether someone else is computing on this GPU. Only where NVML lists no processes does memory have to tell."""
    listed = has_neighbours(facts, gpu)
    return memory_used(gpu) > max(1536 * MIB, (gpu.memory_total or 0) // 20) if listed is None else listed


def is_lost(facts: Facts, gpu: Gpu) -> bool:
    """NVML's word counts unless CUDA lists the card, and runs on it or was not asked to."""
    run = facts.run("kernels", gpu.id)
    failed = run is not None and run.failure is not None and not busy_reason(run, gpu)
    return gpu.lost and (gpu.cuda_index is None or failed)


def works_without_nvml(facts: Facts) -> bool:
    """Whether CUDA lists every card that it should, and the test kernels failed on none."""
    listing, gpus = facts.run("devices"), facts.visible_gpus
    if not listing or listing.failure or not gpus:
        return False
    is_subset = "CUDA_VISIBLE_DEVICES" in facts.environment or any(gpu.mig for gpu in gpus)
    runs = [(run, gpu) for gpu in gpus if (run := facts.run("kernels", gpu.id))]
    failed = any(run.failure and not busy_reason(run, gpu) for run, gpu in runs)
    return not failed and (is_subset or len(gpus) >= (facts.driver.nvml_count or 0))


def lacks_only_the_driver(facts: Facts, run: Run) -> bool:
    """An import that failed for want of the driver's library, where it is the host's to provide."""
    missing = re.search(r"lib(cuda|nvidia-ml)\.so[.0-9]*: cannot open", f"{run.failure and run.failure.detail}")
    linked = [need.family for need in facts.needs if need.package == run.kind and need.linked and not need.found]
    return facts.saw("image") and not run.did("import") and (missing is not None or linked == ["cuda"])

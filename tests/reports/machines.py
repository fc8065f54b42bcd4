"""Hand-built facts of whole machines."""

from envcheck.facts import (
    Binary,
    CodeGroup,
    Driver,
    Event,
    Facts,
    Framework,
    Gpu,
    Host,
    Library,
    Log,
    Need,
    Package,
    Python,
    Quote,
    Run,
    Step,
    Tool,
)
from envcheck.knowledge.frameworks import description
from tests.simulator import pci, uuid

ARCHS = ("61", "70", "75", "80", "86")
KERNEL_STEPS = ("load", "init", "context", "memory", "copy", "module", "integer", "float", "shared", "atomics")
CARDS = {"V100": ("Tesla V100-SXM2-16GB", "7.0", 16), "H100": ("NVIDIA H100 PCIe", "9.0", 80)}


def machine(card="V100", count=1, user="zhangwei", hostname="kestrel07", driver="535.104.05", serial=0):
    """Paddle 2.6.2, which has code for a V100 and none for an H100. `serial` varies what always differs."""
    name, capability, gib = CARDS[card]
    prefix = f"/home/{user}/moonshot/venv"
    paddle = f"{prefix}/lib/python3.11/site-packages/paddle"
    cudnn = Library("cudnn", "/usr/local/cuda-11.8/lib64/libcudnn.so", "8.9.7.29", "libcudnn.so.8", "system", cuda="11")
    gpus = tuple(
        Gpu(str(n), name, capability, "nvml", True, n, uuid(8 * serial + n), pci(n), gib << 30, (gib << 30) - serial)
        for n in range(count)
    )
    refused = Step(
        description("paddle").ops[0], "error", 209, "no kernel image is available for execution on the device"
    )
    ops = tuple(map(Step, description("paddle").ops)) if card == "V100" else (refused,)
    runs = [Run("kernels", (gpu.id,), tuple(map(Step, KERNEL_STEPS))) for gpu in gpus]
    runs += [Run("paddle", (gpu.id,), (Step("import"), Step("devices"), *ops)) for gpu in gpus]
    return Facts(
        mode="live",
        envcheck="0.1.0",
        created=f"2026-01-01T00:{serial % 60:02}:00Z",
        host=Host(
            "linux",
            "Ubuntu 22.04",
            "ubuntu",
            "5.15.0-91-generic",
            "x86_64",
            "2.35",
            hostname=hostname,
            user=user,
            home=f"/home/{user}",
            memory_available=(60 << 30) + serial,
            shm_size=(32 << 30) + 4096 * serial,
        ),
        environment={"LD_LIBRARY_PATH": f"/usr/local/cuda-11.8/lib64:{prefix}/lib"},
        driver=Driver(driver, "nvml", "12.2", driver, cuda_error=0, nvml_error=0),
        gpus=gpus,
        python=Python(f"{prefix}/bin/python", "3.11.7", prefix, "venv", 64),
        packages=(Package("paddlepaddle-gpu", "2.6.2"), Package("numpy", "1.26.4")),
        frameworks=(
            Framework(
                "paddle", "paddlepaddle-gpu", "2.6.2", f"{paddle}/version.py", paddle, True, "11.8", "8.6.0", ARCHS
            ),
        ),
        libraries=(cudnn,),
        needs=(Need("paddle", "cudnn", ("libcudnn.so",), found=cudnn, via="LD_LIBRARY_PATH"),),
        binaries=(Binary(f"{paddle}/libs/libphi.so", package="paddle", groups=(CodeGroup(ARCHS, weight=9000),)),),
        tools=(Tool("gcc", "/usr/bin/gcc", "11.4.0"), Tool("nvcc", "/usr/local/cuda-11.8/bin/nvcc", "11.8")),
        runs=tuple(runs),
    )


def log_of(*lines, name="train.log"):
    return Log(name, len(lines), tuple(Event("exception", Quote(n, line)) for n, line in enumerate(lines, 1)))

"""Install what `envcheck recommend` prints, and ask the real software and cuobjdump.

python -m bench.sets [NAME...]     every set below, or these
"""

from __future__ import annotations

import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from envcheck.knowledge import gpus
from tests.stacks import CACHE, fetch

from .environments import Environment

TORCH, PADDLE = "torch/lib/libtorch_cuda.so", "paddle/libs/libphi.so"
JAX, TENSORFLOW = "jax_plugins/xla_cuda*/xla_cuda_plugin.so", "tensorflow/libtensorflow_cc.so.2"
ONNX, CUPY = "onnxruntime/capi/libonnxruntime_providers_cuda.so", "cupy/cuda/cub.*.so"
CUDNN = "nvidia/cudnn/lib/libcudnn_ops*.so.[0-9]"
# The wish, the GPU, the driver, the oracles, and the files that must have code for the GPU.
SETS = {
    "cupy-5090": ("cupy", "RTX 5090", "580", ["cupy_loads"], [CUPY]),
    "cupy-v100": ("cupy", "V100", "535", ["cupy_loads"], [CUPY]),
    "onnxruntime-l4": ("onnxruntime", "L4", "580", ["onnxruntime_loads"], [ONNX, CUDNN]),
    "jax-v100": ("jax", "V100", "535", ["jax_loads"], [JAX, CUDNN]),
    "jax-5090": ("jax", "RTX 5090", "570", ["jax_loads"], [JAX, CUDNN]),
    "torch-5090": ("torch torchvision", "RTX 5090", "580", ["torch_works"], [TORCH, CUDNN]),
    "torch-v100": ("torch<2.9 torchvision torchaudio", "V100", "580", ["torch_works"], [TORCH, CUDNN]),
    "tensorflow-h100": ("tensorflow", "H100", "550", ["tensorflow_loads"], [TENSORFLOW, CUDNN]),
    "paddleocr-t4": ("paddle<3 paddleocr", "T4", "535", ["paddle_loads", "paddleocr_imports"], [PADDLE, CUDNN]),
    "paddle-torch-a100": ("paddlepaddle-gpu torch", "A100", "580", ["paddle_loads", "torch_works"], [PADDLE, TORCH]),
}


def has_code(file: Path, gpu: str) -> bool:
    """Machine code runs on its own major, from its minor on; with the suffix `a`, only on that minor."""
    listed = subprocess.run(
        [fetch("cuobjdump") / "bin/cuobjdump", "--list-elf", file], capture_output=True, check=False
    )
    product = gpus.find(gpu)
    major, minor = product.capability.split(".") if product else ("", "")
    archs = set(re.findall(r"\.sm_([0-9]+)([0-9])([af]?)\.cubin", listed.stdout.decode()))
    return any(own == major and (least == minor or (least < minor and suffix != "a")) for own, least, suffix in archs)


def trial(name: str, folder: Path) -> tuple[bool, str]:
    wish, gpu, driver, oracles, files = SETS[name]
    environment = Environment(
        folder, {"made_by": "uv", "install": [], "gpu": gpu, "driver": driver, "oracles": oracles}
    )
    advice = environment.run(environment.envcheck("recommend", *wish.split(), "--format", "commands"))
    said = advice.stdout.partition("\n")[0][2:160]
    installed = environment.run(f"sh -ec {shlex.quote(advice.stdout)}")
    if advice.returncode or installed.returncode:
        return False, f"not installed: {said} {(advice.stderr + installed.stderr)[-300:]}"
    checked = environment.run(environment.envcheck("check", "--strict"))
    found = {pattern: sorted(folder.glob(f"env/lib/*/site-packages/{pattern}")) for pattern in files}
    lacking = [pattern for pattern, paths in found.items() if not paths or not has_code(paths[0], gpu)]
    why = checked.stdout if checked.returncode else environment.complaint()[-300:]
    why = why or (f"no code for {gpu} in {lacking[0]}" if lacking else "")
    return not why, why or said


def main(names: list[str]) -> int:
    if not set(names) <= set(SETS):
        print(f"bench.sets: choose from {', '.join(SETS)}", file=sys.stderr)
        return 2
    outcomes = []
    for name in names or SETS:
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            works, remark = trial(name, Path(folder))
        outcomes.append(works)
        print(f"{name:20} {'works' if works else 'FAILS':6} {remark}", flush=True)
    print(f"{sum(outcomes)}/{len(outcomes)} sets work")
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

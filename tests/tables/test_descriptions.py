# ruff: noqa: E501
"""A framework is its description and its adapter. These hold any that is added to what the readers expect."""

import re
from pathlib import Path

import pytest

from envcheck.analysis import gpu_state
from envcheck.facts import Framework, Run, Step
from envcheck.frameworks import reader
from envcheck.knowledge import libraries
from envcheck.knowledge.frameworks import descriptions
from envcheck.probes.software.frameworks import describe
from tests.facts import gpu

PACKAGE = Path(__file__).parents[2] / "envcheck"
GUIDE = (PACKAGE.parent / "matrix" / "frameworks" / "README.md").read_text("utf-8")


@pytest.mark.parametrize("known", descriptions().values(), ids=lambda known: known.name)
def test_a_description_is_whole_and_its_keys_are_explained(known):
    assert (PACKAGE / "workers" / f"ops_{known.name}.py").is_file()
    assert all(libraries.is_nvidia(row["family"]) for row in known.table.get("opens", ()))
    assert known.ops[0] == "elementwise"
    rows = [row for value in known.table.values() if isinstance(value, list) for row in value if isinstance(row, dict)]
    own = re.findall(r"`(\w+)`", known.table["about"])
    keys = {
        *known.table,
        *(key for row in rows if known.name != "paddle" for key in row),
    }
    assert [key for key in keys if f"`{key}`" not in GUIDE and key not in (*own, "about", "source")] == []


@pytest.mark.parametrize("name", ["tensorflow", "jax", "onnxruntime", "cupy"])
def test_no_probe_query_or_fix_names_these_frameworks(name):
    layers = (
        "facts",
        "frameworks",
        "analysis",
        "fixes",
        "probes/software",
        "probes/running",
        "rules/libraries",
        "rules/packages",
    )
    sources = [path for layer in layers for path in (PACKAGE / layer).rglob("*.py")]
    assert [path.name for path in sources if f'"{name}"' in path.read_text("utf-8")] == []


def test_a_framework_without_convolutions_is_proven_by_its_own_ops():
    steps = tuple(map(Step, descriptions()["cupy"].ops))
    assert gpu_state.did_all_ops(Run("cupy", ("0",), steps))
    assert not gpu_state.did_all_ops(Run("cupy", ("0",), steps[:-1]))
    assert not gpu_state.did_all_ops(Run("torch", ("0",), steps))


def test_the_ops_follow_the_release_and_the_gpu():
    def ops(name, version, capability):
        return reader(Framework(name, version=version, cuda="11.8")).ops(capability and gpu(capability=capability))

    assert ops("paddle", "2.6.2", "8.0")[-4:] == ["fp16", "bf16", "predictor", "tensorrt"]
    assert ops("paddle", "2.6.2", "7.0")[-3:] == ["fp16", "predictor", "tensorrt"]
    assert ops("paddle", "1.8.5", "8.0")[-1] == "conv-backward"
    assert ops("cupy", "14.3.0", None) == []


@pytest.mark.parametrize(
    ("name", "stated", "distribution", "plugin", "expected"),
    [
        ("tensorflow", "[('cuda_version', '64_112'), ('cudnn_version', '64_8'), ('is_cuda_build', True)]", "tensorflow", "", (True, "11.2", "8", "")),
        ("tensorflow", "[('is_cuda_build', False), ('is_rocm_build', False)]", "tensorflow", "", (False, "", "", "")),
        ("tensorflow", "[('is_cuda_build', False), ('is_rocm_build', True)]", "tensorflow", "", (False, "", "", "ROCm")),
        ("jax", "jaxlib==0.3.25+cuda11.cudnn82", "jax", "", (True, "11", "8.2", "")),
        ("jax", "nvidia-cudnn-cu13<10.0,>=9.12.0.46; extra == 'with-cuda'", "jax", "jax-cuda13-plugin", (True, "13", "9.12", "")),
        ("paddle", "cuda_version = 'False'\nxpu_xre_version = '5.0.21'", "paddlepaddle", "", (False, "", "", "XPU")),
        ("paddle", "cuda_version = 'False'", "paddlepaddle-dcu", "", (False, "", "", "DCU")),
        ("paddle", "cuda_version = 'False'", "paddlepaddle", "paddle-custom-npu", (False, "", "", "NPU")),
        ("paddle", "cuda_version = 'False'", "paddlepaddle-gpu", "", (False, "", "", "")),
        ("torch", "cuda: Optional[str] = None\nhip: Optional[str] = '6.2'", "torch", "", (False, "", "", "ROCm")),
    ],
)  # fmt: skip
def test_a_build_is_read_from_its_files(name, stated, distribution, plugin, expected):
    found = describe(name, stated, distribution, "0.1", plugin)
    assert (found.gpu_build, found.cuda, found.cudnn, found.accelerator) == expected

"""The frameworks beyond Paddle 2 and PyTorch, as far as the stacks of the second tier hold them."""

import re
import zipfile
from pathlib import Path

import pytest

from envcheck.knowledge.frameworks import description
from tests import stacks
from tests.machines import finding_of, report_of, serious
from tests.machines import frameworks as made_up
from tests.machines.software import MODERN_ARCHS, Package, cudnn, environment, library, site_of, write

from .checking import check, steps

pytestmark = pytest.mark.real

PADDLE_3 = {
    "cuda_version": "'12.6'",
    "cudnn_version": "'9.5.1'",
    "compiled_cuda_archs": "[75, 80, 86, 90, 100, 120]",
}


def paddle_3_for_gpu(folder, wheels):
    """No GPU wheel of 3.x is on the default index. This is the real CPU wheel with a GPU build's version file,
    metadata and GPU code, beside made-up NVIDIA wheels."""
    real = next(stacks.fetch("paddle-3.3.1-cpu").glob("lib/*/site-packages"))
    stated = (real / "paddle/version/__init__.py").read_text()
    for name, value in PADDLE_3.items():
        stated = re.sub(rf"(?m)^({name} *= ).*", rf"\g<1>{value}", stated)
    borrowed = [*real.glob("*"), *real.glob("paddle/*"), *real.glob("paddle/libs/*")]
    own = re.compile(r"paddle|paddle/(libs|version)|paddlepaddle-.*|.*__pycache__")
    files = {name: path for path in borrowed if not own.fullmatch(name := str(path.relative_to(real)))}
    files.update({"paddle/version/__init__.py": stated, "paddle/libs/libphi_gpu.so": library(*MODERN_ARCHS)})
    pins = ("nvidia-cudnn-cu12==9.5.1.17", "nvidia-cublas-cu12==12.6.4.1")
    return environment(folder, [Package("paddlepaddle-gpu", "3.3.1", files, pins), *wheels], with_numpy=False)


def for_target(python, gpu, *arguments, **options):
    return report_of("--python", python, "--target-gpu", gpu, "--target-driver", "580", *arguments, **options)


def test_paddle_3_takes_pips_libraries_before_an_old_system_cudnn(tmp_path):
    python = paddle_3_for_gpu(tmp_path / "venv", made_up.wheels("9.5.1.17"))
    write(tmp_path / "lib", cudnn("8.9.7"))
    report = for_target(python, "A100", "--strict", variables={"LD_LIBRARY_PATH": str(tmp_path / "lib")})
    assert (report["verdict"], steps(report, "paddle")["predictor"]) == ("pass", "ok")
    found = {need["family"]: need["found"] for need in report["facts"]["needs"] if need["found"]}
    assert {found[family]["origin"] for family in ("cudnn", "cublas", "cusolver", "cufft")} == {"pip"}
    assert serious(for_target(python, "V100", "--no-run")) == ["paddle-arch-missing"]


def test_paddle_3_without_its_cudnn_gets_the_wheel_that_it_pins(tmp_path):
    report = for_target(paddle_3_for_gpu(tmp_path, made_up.wheels(without=["cudnn"])), "A100", "--no-run")
    assert serious(report) == ["library-not-found"]
    assert finding_of(report, "library-not-found")["commands"][-1].endswith(" nvidia-cudnn-cu12==9.5.1.17")


def test_paddle_2_predicts_and_says_that_its_tensorrt_does_not_load():
    report = check("paddle-2.6.2", "--target-gpu", "T4", "--target-driver", "535", "-v")
    assert steps(report, "paddle")["predictor"] == "ok"
    assert "built with 8.5.3" in finding_of(report, "paddle-tensorrt-unusable")["message"]


def test_onnx_runtime_runs_our_models_and_gets_its_extras(tmp_path):
    python = environment(tmp_path, [])
    with zipfile.ZipFile(stacks.wheel_of("onnxruntime")) as wheel:
        wheel.extractall(site_of(tmp_path))
    report = for_target(python, "A100")
    ran = steps(report, "onnxruntime")
    assert {ran[op] for op in description("onnxruntime").ops} == {"ok"}
    assert "'onnxruntime-gpu[cuda,cudnn]==1.32.0'" in report["plan"]["steps"][0]["commands"][-1]
    assert Path(report["facts"]["frameworks"][0]["source"]).name == "build_and_package_info.py"

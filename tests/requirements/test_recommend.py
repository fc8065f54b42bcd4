from dataclasses import replace

import pytest

from envcheck import InputError
from envcheck.api.recommendation import recommend
from envcheck.facts import Python

from .judging import codes, judged, machine


def advice(packages, **options):
    facts = machine(**options)
    python = Python("python", facts.python.version, "/env", site="/env/site", writable=True)
    return recommend(replace(facts, mode="target", python=python), "en", packages.split())


@pytest.mark.parametrize(
    ("packages", "options", "lines"),
    [
        ("torch torchvision torchaudio", {"gpu": "V100"}, "torch==2.10.0 torchvision==0.25.0 torchaudio==2.10.0"),
        ("torchvision==0.16.2", {}, "torch==2.1.2 torchvision==0.16.2 numpy<2"),
        ("pytorch<2.6 xformers", {}, "torch==2.5.1 xformers==0.0.29.post1"),
        ("jax", {"gpu": "V100"}, "jax[cuda12]==0.10.2 nvidia-cudnn-cu12==9.10.2.21"),
        ("tensorflow<2.22", {"gpu": "V100"}, "tensorflow[and-cuda]==2.20.0 nvidia-cudnn-cu12==9.10.2.21"),
        ("onnxruntime", {"gpu": "B200"}, "onnxruntime-gpu[cuda,cudnn]==1.28.0 nvidia-cudnn-cu13==9.29.0.40"),
        ("cupy-cuda13x", {}, "cupy-cuda13x[ctk]==14.2.0"),
        ("jax torch", {}, "jax[cuda12]==0.10.2 torch==2.10.0"),
        ("paddle<3 paddleocr", {}, "paddlepaddle-gpu==2.6.2 paddleocr==2.10.0 setuptools"),
    ],
)
def test_a_set(packages, options, lines):
    found = advice(packages, **options)
    assert (found.verdict, " ".join(found.requirements)) == ("pass", lines), found
    assert [line for line in found.requirements if not any(line in command for command in found.commands)] == []


@pytest.mark.parametrize("packages", ["torch torchvision torchaudio", "jax", "tensorflow", "cupy", "torch jax"])
@pytest.mark.parametrize(("gpu", "driver"), [("P100", "535"), ("T4", "470"), ("H100", "550"), ("5090", "580")])
def test_a_set_that_passes_has_no_error_as_a_requirements_file(packages, gpu, driver):
    found = advice(packages, gpu=gpu, driver=driver)
    result = judged("\n".join(found.requirements) + "\n", gpu=gpu, driver=driver) if found.requirements else None
    assert (found.verdict == "pass") == (result is not None and result.verdict != "fail"), (
        found,
        result and codes(result),
    )


def test_paddle_2_gets_its_libraries_linked_and_its_start_up_line():
    commands = "\n".join(advice("paddle<3 paddleocr").commands)
    assert all(part in commands for part in ("nvidia-cudnn-cu11==8.9.6.50", "paddle/libs/libcudnn.so", "import zlib"))


def test_an_old_driver_gets_a_cublas_whose_code_it_can_unpack():
    assert "nvidia-cublas-cu12==12.6.4.1" in advice("jax", driver="535").requirements
    assert not any("cublas" in line for line in advice("jax", driver="550").requirements)


def test_on_windows_torch_comes_from_its_own_index():
    found = advice("torch torchvision", gpu="5090", system="windows")
    assert found.requirements[0].startswith("--extra-index-url https://download.pytorch.org/whl/cu")
    assert all("+cu" in line for line in found.requirements[1:])


@pytest.mark.parametrize(
    ("packages", "options", "says"),
    [
        ("", {"gpu": "GH200", "cpu": "aarch64"}, "Arm CPU"),
        ("jax", {"system": "windows"}, "WSL2"),
        ("torch==2.4.1", {"gpu": "5090"}, "No releases of torch==2.4.1"),
        ("torch==2.4.1 tensorflow==2.22.0", {}, "separate environments"),
    ],
)
def test_no_set(packages, options, says):
    found = advice(packages, **options)
    assert (found.verdict, found.commands, says in found.message) == ("fail", (), True), found


def test_paddle_beside_torch_comes_with_the_order_of_imports():
    assert "import torch before paddle" in advice("paddle torch").message
    assert "import torch" not in advice("paddle").message


def test_pins_that_could_not_be_compared_are_not_a_pass():
    found = advice("paddle torch", gpu="5090")
    assert (found.verdict, "separate environments" in found.message) == ("fail", True)


@pytest.mark.parametrize("word", ["requests", "torch==2;id", "torch@x"])
def test_what_is_not_in_the_catalogue_is_refused(word):
    with pytest.raises(InputError):
        advice(word)

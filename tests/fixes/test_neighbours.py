"""A plan for one framework leaves its neighbour working, and supplies the library that is really asked for."""

from dataclasses import replace

import pytest

from envcheck.api.recommendation import recommend
from envcheck.facts import Framework, Package
from envcheck.fixes import predict
from envcheck.fixes.actions import Install
from envcheck.rules import judge
from tests.facts import LINUX

from .stacks import VENV, commands, image


def installed(text, *machine):
    return judge(predict.after(image(*machine), Install(tuple(text.split()))))


def cudnn_installs(result):
    return [line for line in commands(result) if " install " in line and "nvidia-cudnn" in line]


@pytest.mark.parametrize(
    "text, driver",
    [
        ("onnxruntime-gpu==1.22.0 torch==2.2.2", "535"),
        ("paddlepaddle-gpu==2.6.2 torch==2.7.1", "470"),  # torch moves to its cu118 build, whose pins are not known
        ("tensorflow==2.14.0 torch==2.4.1", "470"),
    ],
)
def test_the_cudnn_that_torch_pins_is_not_replaced(text, driver):
    result = installed(f"{text} numpy==1.26.4", "T4", driver)
    assert [" --target " in line for line in cudnn_installs(result)] == [True]
    assert result.plan.verdict == "pass"


def test_no_wheel_has_the_cusolver_of_cuda_11_0():
    script = "\n".join(commands(installed("tensorflow==2.4.0 numpy==1.19.5", "T4")))
    assert "cudatoolkit==11.0.*" in script and "nvidia-cusolver" not in script


@pytest.mark.parametrize("system", ["linux", "windows"])
def test_torch_stays_on_the_cpu_once_paddle_has_the_gpu(system):
    on_cpu = [("paddle", "paddlepaddle", "3.2.0"), ("torch", "torch", "2.8.0+cpu")]
    facts = image(
        host=replace(LINUX, system=system),
        frameworks=tuple(Framework(*one, folder="site", gpu_build=False) for one in on_cpu),
        packages=tuple(Package(*one[1:]) for one in on_cpu),
    )
    result = judge(facts)
    script = "\n".join(commands(result))
    assert "paddlepaddle-gpu==3.2.0" in script and "torch" not in script
    assert [one.commands for one in result.findings if one.package == "torch"] == [()]
    assert result.plan.verdict == "pass"


def test_a_set_fails_if_a_package_on_top_needs_another_python():
    advice = recommend(image(python=replace(VENV, version="3.11.9")), "en", ["torch==1.13.1", "torchvision"])
    assert (advice.verdict, advice.commands[0]) == ("fail", "python3.10 -m venv torch-env")


def test_wsl_is_advised_once():
    assert recommend(image(host=replace(LINUX, system="windows")), "en", ["jax"]).message.count("WSL2") == 1


def test_a_cudnn_of_another_major_is_predicted_to_break_torch():
    facts = predict.after(image(), Install(("torch==2.2.2",)), Install(("nvidia-cudnn-cu12==9.10.2.21",)))
    result = judge(facts)
    assert result.verdict == "fail"
    assert "nvidia-cudnn-cu12==8.9.2.26" in "\n".join(commands(result))

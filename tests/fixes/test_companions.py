"""What is compiled against a framework moves with its build, or holds it back."""

from dataclasses import replace

import pytest

from envcheck.api.recommendation import recommend
from envcheck.facts import Need, Package
from envcheck.fixes import choose, predict
from envcheck.fixes.actions import Install
from envcheck.knowledge import wheels
from envcheck.rules import judge
from tests.facts import SITE, binary, code, library

from .stacks import VENV, build_of, commands, image, torch_2_4, with_build


def with_vllm(facts, version="0.36.0"):
    """As `pip install vllm` leaves it."""
    return predict.after(facts, Install((f"vllm=={version}",)))


def errors(result):
    return [finding.code for finding in result.findings if finding.severity == "error"]


def installed(result):
    return {word for line in commands(result) if " install " in line for word in line.split() if "==" in word}


@pytest.mark.parametrize(("gpu", "driver"), [("V100", "580"), ("A100", "570")])
def test_vllm_moves_with_its_torch(gpu, driver):
    result = judge(with_vllm(image(gpu, driver)))
    assert (len(errors(result)), result.plan.verdict) == (1, "pass")
    assert installed(result) == {"torch==2.10.0", "vllm==0.19.1"}


def test_vllms_own_pins_decide_the_companions():
    facts = predict.after(
        image("5090", "580"), Install(("vllm==0.6.3", "torchvision==0.19.0", "xformers==0.0.27.post2"))
    )
    moved = installed(judge(facts))
    (release,) = (wheels.release("vllm", line[6:]) for line in moved if line.startswith("vllm"))
    assert moved - {release.requirement} <= set(release.requires)
    assert len(moved) == 4


def test_torch_goes_back_to_the_release_that_vllm_was_built_for():
    facts = predict.after(with_vllm(image("A100", "580")), Install(("torch==2.14.1",)))
    assert installed(judge(facts, strict=True)) == {"torch==2.14.0"}


def test_a_build_that_strands_vllm_is_left_to_the_user():
    result = judge(with_vllm(image("P100", "580")))
    assert (result.plan.verdict, [step.manual for step in result.plan.steps]) == ("fail", [True])
    assert "No release of vllm" in result.plan.steps[0].text


@pytest.mark.parametrize(("gpu", "driver", "release"), [("A100", "580", "0.36.0"), ("V100", "580", "0.19.1")])
def test_recommend_vllm(gpu, driver, release):
    advice = recommend(image(gpu, driver), "en", ["vllm"])
    assert (advice.verdict, advice.requirements[1]) == ("pass", f"vllm=={release}")
    assert advice.requirements[0] in wheels.release("vllm", release).requires


def linking_cuda_13(facts):
    """With an extension that the catalogue does not know."""
    cudart = library("cudart", "13.0", f"{SITE}/nvidia/cu13/lib", origin="pip", package="nvidia-cuda-runtime")
    need = Need("extension", "cudart", (cudart.soname,), "extension.so", linked=True, found=cudart)
    facts = with_build(facts, build_of("torch", "2.14.1"), Package("extension", "1.0"))
    own = binary("extension", "extension.so", code("70", "80"), toolkit="13.0")
    return replace(facts, needs=(need,), libraries=(cudart,), binaries=(own,))


def test_where_a_driver_is_the_whole_cure_the_build_stays():
    plan = judge(linking_cuda_13(image("A100", "570"))).plan
    assert (plan.verdict, [step.action for step in plan.steps]) == ("pass", ["install-driver"])


@pytest.mark.parametrize("found_in_wheel", [True, False])
def test_a_wheel_that_another_package_links_is_not_removed(found_in_wheel):
    facts = linking_cuda_13(image("V100", "580"))
    if not found_in_wheel:  # this machine has a copy of its own, which the target may lack
        facts = replace(facts, needs=(replace(facts.needs[0], found=library("cudart", "13.0")),))
    removed = next(line for line in commands(judge(facts)) if "uninstall" in line).split()
    assert ("nvidia-cudnn-cu13" in removed, "nvidia-cuda-runtime" in removed) == (True, False)


def test_a_build_that_breaks_a_pin_is_left_to_the_user():
    result = judge(torch_2_4(image("5090", "580"), Package("server", "1.0", ("torch==2.4.1",))))
    assert [(step.manual, "No release of server" in step.text) for step in result.plan.steps] == [(True, True)]


def test_a_build_whose_pins_suit_another_package_comes_first():
    wanted = next(pin for pin in build_of("torch", "2.9.1").pins if "nccl" in pin)
    facts = torch_2_4(image("5090", "580"), Package("other", "1.0", (wanted,)))
    assert wanted in choose.best(facts, "torch").pins
    assert wanted not in choose.best(torch_2_4(image("5090", "580")), "torch").pins


def paddle_from_conda(gpu):
    facts = with_build(image(gpu, "580", python=replace(VENV, kind="conda")), build_of("paddle", "3.0.0", "11.8"))
    packages = (replace(one, from_index=False, by_conda=True, requires=()) for one in facts.packages)
    return replace(facts, packages=tuple(one for one in packages if one.name == "paddlepaddle-gpu"))


def test_condas_paddle_keeps_its_channel():
    (command,) = commands(judge(paddle_from_conda("H100")))
    assert "-c paddle -c nvidia" in command
    assert command.endswith("paddlepaddle-gpu==3.0.0 'paddlepaddle-cuda==12.6.*'")


def test_a_paddle_that_its_channel_lacks_gets_a_new_environment():
    plan = judge(paddle_from_conda("5090")).plan
    assert (plan.verdict, plan.steps[0].manual, plan.steps[0].commands[0]) == (
        "fail",
        True,
        "python3.11 -m venv paddle-env",
    )


@pytest.mark.parametrize("wish", ["torch", "jax", "torch torchvision"])
def test_recommend_leaves_alone_what_is_installed(wish):
    facts = image("A100", "580")
    lines = recommend(facts, "en", wish.split()).requirements
    again = recommend(predict.after(facts, Install(lines)), "en", wish.split())
    assert (again.verdict, again.commands, again.requirements) == ("pass", (), lines)
    assert "installed already" in again.message


@pytest.mark.parametrize("closed", [{"externally_managed": True}, {"writable": False}])
def test_recommend_makes_an_environment_where_it_may_not_install(closed):
    advice = recommend(image(python=replace(VENV, **closed)), "en", ["torch"])
    assert advice.commands == ("python3.11 -m venv torch-env", "torch-env/bin/python -m pip install torch==2.7.1")

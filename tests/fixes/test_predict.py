"""What a change of packages, links or variables is predicted to leave."""

from dataclasses import replace

import pytest

from envcheck.facts import Need, Package
from envcheck.fixes.actions import Install
from envcheck.fixes.predict import after
from tests.facts import SITE, library
from tests.requirements.judging import codes, judged

from .stacks import image, paddle_2

CUDNN = library("cudnn", "8.9.6", f"{SITE}/nvidia/cudnn/lib", origin="pip", package="nvidia-cudnn-cu11", cuda="11")


def unmet(facts):
    return {need.family for need in facts.needs if not need.found}


@pytest.mark.parametrize(("name", "lacking"), [("nvidia-cudnn-cu11", {"cudnn", "cublas"}), ("numpy", {"cublas"})])
def test_an_uninstalled_wheel_meets_no_need(name, lacking):
    facts = paddle_2(image(), Package("nvidia-cudnn-cu11", "8.9.6.50"), Package("numpy", "1.26.4"), cudnn=CUDNN)
    assert unmet(after(facts, Install((), replaces=(name,)))) == lacking


@pytest.mark.parametrize(
    ("need", "cured"),
    [
        (Need("paddle", "common", ("libcommon.so",), bundled=True), True),
        (Need("paddle", "common", ("libcommon.so",), broken=f"{SITE}/paddle/libs/libcommon.so"), True),
        (Need("paddle", "gomp", ("libgomp.so.1",)), False),
        (Need("paddle", "cublas", ("libcublas.so",)), False),
        (Need("paddle", "cublas", ("libcublas.so",), bundled=True), False),
        (Need("other", "common", ("libcommon.so",), bundled=True), False),
    ],
)
def test_a_reinstall_brings_back_only_the_packages_own_files(need, cured):
    facts = replace(paddle_2(image()), needs=(need,))
    assert (unmet(after(facts, Install(("paddlepaddle-gpu==2.6.2",), reinstall=True))) == set()) == cured


@pytest.mark.parametrize("framework", ["jax[cuda12]==0.4.38", "onnxruntime-gpu[cuda,cudnn]==1.22.0"])
def test_a_listed_cudnn_of_another_major_fails_as_an_installed_one_does(framework):
    result = judged(f"{framework} nvidia-cudnn-cu12==8.9.7.29", gpu="T4", driver="560")
    assert (result.verdict, "cudnn-wrong-major" in codes(result)) == ("fail", True)

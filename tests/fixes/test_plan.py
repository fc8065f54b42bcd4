"""Each row of a plan's promises, on hand-built facts."""

import re
from dataclasses import replace

import pytest

from envcheck.facts import Card, Driver, Hardware, Need, Package, Step
from envcheck.fixes import choose
from envcheck.fixes.driver import driver_from
from envcheck.knowledge import builds
from envcheck.output.terminal import render
from envcheck.reports.ticket import ticket
from envcheck.rules import judge
from tests.facts import LINUX, SITE, binary, code, gpu, kernels, library, live, no_run, ops
from tests.golden.test_golden import recorded

from .stacks import CUDA_11, LIBS, VENV, build_of, commands, image, paddle_2, torch_2_4, with_build

COMPANIONS = [
    Package(name, version, ("torch==2.4.1",))
    for name, version in {"torchvision": "0.19.1", "torchaudio": "2.4.1", "xformers": "0.0.28.post1"}.items()
]


def said(facts):
    result = judge(facts)
    return "\n".join([*(step.text for step in result.plan.steps), *commands(result)])


def test_a_sound_environment_has_an_empty_plan():
    plan = judge(paddle_2(image(), **CUDA_11)).plan
    assert (plan.verdict, plan.steps, plan.remaining) == ("pass", (), ())


@pytest.mark.parametrize("facts", [paddle_2(image("H100", "470")), recorded("real paddle-2.6.2 for H100 on 470")])
def test_one_driver_one_build_and_that_builds_libraries(facts):
    result = judge(facts)
    fixes = " ".join(" ".join([one.fix, *one.commands]) for one in result.findings) + said(facts)
    assert set(re.findall(r"driver ([0-9.]+[0-9])", fixes)) == {"525.60.13"}
    assert set(re.findall(r"paddlepaddle-gpu==(\S+)", fixes)) == {"2.6.2.post120"}
    assert set(re.findall(r"nvidia-\w+-(cu\d+)", fixes)) == {"cu12"}
    assert result.plan.verdict == "pass"


def test_the_old_builds_libraries_are_replaced_with_it():
    text = said(paddle_2(image("H100"), **CUDA_11))
    assert ("nvidia-cudnn-cu12" in text, "nvidia-cublas-cu12" in text) == (True, True)


def test_no_libraries_are_fetched_for_a_build_that_has_to_go():
    result = judge(paddle_2(image("5090", "580", python=replace(VENV, version="3.8.10"))))
    assert (result.plan.verdict, {step.action for step in result.plan.steps}) == ("fail", {"advice"})
    assert "nvidia-" not in " ".join(command for finding in result.findings for command in finding.commands)


def test_the_plan_is_shown_once():
    result = judge(paddle_2(image()))
    for text in (render(result), ticket(result).partition("<details>")[0]):
        assert text.count("nvidia-cudnn-cu11") == 1
    assert all(set(finding.commands) <= set(commands(result)) for finding in result.findings)


def test_companions_move_with_torch_from_the_default_index():
    (command,) = commands(judge(torch_2_4(image("5090", "580"), *COMPANIONS)))
    xformers = f"xformers=={builds.companions('torch', '2.8.0')['xformers']}"
    assert command.split()[4:] == ["torch==2.8.0", "torchvision==0.23.0", "torchaudio==2.8.0", xformers]


def test_a_build_that_another_package_allows_comes_first():
    assert "torch==2.9.1" in said(torch_2_4(image("5090", "580"), Package("server", "1.0", ("torch!=2.8.0,!=2.7.1",))))


def test_a_build_is_chosen_whose_companions_have_wheels_for_this_python():
    facts = torch_2_4(image("T4", "580", python=replace(VENV, version="3.13.0")), COMPANIONS[0])
    assert choose.best(facts, "torch").version.startswith("2.6")


def test_python_2_gets_no_wheel_of_nvidias():
    facts = with_build(image("A100", python=replace(VENV, version="2.7.18")), build_of("paddle", "2.0.2", "11.0"))
    assert ("nvidia-" in said(facts), "cudatoolkit==11.0" in said(facts)) == (False, True)


def test_nothing_is_removed_before_its_replacement_is_in_hand():
    facts = with_build(image("V100"), build_of("torch", "2.14.1"))
    verbs = [command.split()[3] for command in commands(judge(facts)) if " -m pip " in command]
    assert verbs == ["wheel", "uninstall", "install"]
    assert "--no-index" in commands(judge(facts))[-2]


def test_a_wheel_that_another_package_pins_is_not_removed():
    build = build_of("torch", "2.14.1")
    kept = next(pin for pin in build.pins if pin.startswith("nvidia-cublas"))
    facts = with_build(image("V100"), build, Package("other", "1.0", (kept,)))
    removed = next(command for command in commands(judge(facts)) if "uninstall" in command).split()
    assert ("nvidia-cudnn-cu13" in removed, "nvidia-cublas" in removed) == (True, False)


def test_another_packages_cudnn_is_not_overwritten():
    installs = [line for line in commands(judge(paddle_2(torch_2_4(image())))) if "install" in line and "cudnn" in line]
    assert installs
    assert all("--target /venv/cuda-libs/" in line for line in installs)


def test_a_cudnn_for_another_cuda_is_not_advised():
    other, fitting = (library("cudnn", "8.9.7", "/opt/lib", cuda=cuda) for cuda in ("12", "11"))
    assert "/opt/lib" not in said(replace(paddle_2(image()), libraries=(other,)))
    assert "/opt/lib/libcudnn.so.8" in said(replace(paddle_2(image()), libraries=(fitting,)))


def test_links_come_before_a_variable():
    text = said(paddle_2(image()))
    assert (f"{LIBS}/libcudnn.so" in text, "LD_LIBRARY_PATH" in text) == (True, False)


def test_a_variable_is_kept_where_a_link_would_lose():
    facts = paddle_2(image(), cudnn=library("cudnn", "9.1.0"), cublas=CUDA_11["cublas"])
    assert any("LD_LIBRARY_PATH" in line and line.endswith(">> /venv/bin/activate") for line in commands(judge(facts)))


def test_an_environment_that_the_user_cannot_write_is_left_alone():
    host = replace(LINUX, home="/home/me", home_usable=True)
    facts = paddle_2(image(host=host, python=replace(VENV, writable=False, activation="")))
    text = said(replace(facts, needs=tuple(replace(need, link_folder="") for need in facts.needs)))
    assert ("--target /home/me/cuda-libs/" in text, "bashrc" in text, SITE in text) == (True, False, False)
    assert "lasts only for the shell" in text


@pytest.mark.parametrize(
    ("installer", "start"),
    [("pip", "/venv/bin/python -m pip install"), ("uv", "uv pip install --python /venv/bin/python"),
     ("ensurepip", "/venv/bin/python -m ensurepip")],
)  # fmt: skip
def test_the_installer_is_the_environments_own(installer, start):
    assert commands(judge(paddle_2(image(python=replace(VENV, installer=installer)))))[0].startswith(start)


def test_what_conda_installed_is_changed_by_conda():
    facts = torch_2_4(image("A100", "580", python=replace(VENV, kind="conda", conda="mamba")))
    cpu = replace(facts.frameworks[0], gpu_build=False, cuda="", declared_archs=())
    facts = replace(facts, frameworks=(cpu,), packages=(Package("torch", "2.4.1", from_index=False, by_conda=True),))
    (command,) = commands(judge(facts))
    assert command.startswith("CONDA_OVERRIDE_CUDA=12 mamba install -y -p /venv -c conda-forge pytorch-gpu==2.4.1")


def test_a_cudnn_that_dropped_the_gpu_is_pinned_to_the_last_that_has_not():
    new = library("cudnn", "9.29.0", origin="pip", package="nvidia-cudnn-cu12", cuda="12")
    facts = torch_2_4(image("V100"), Package("nvidia-cudnn-cu12", "9.29.0.40"))
    facts = replace(facts, needs=(Need("torch", "cudnn", ("libcudnn.so.9",), linked=True, found=new),))
    assert commands(judge(facts)) == ["/venv/bin/python -m pip install nvidia-cudnn-cu12==9.10.2.21"]
    assert judge(facts).plan.verdict == "pass"


def test_a_failed_op_is_cured_with_its_cause_but_a_bad_gpu_remains():
    no_cudnn = Step("conv-forward", "error", detail="libcudnn.so: cannot open shared object file")
    runs = (kernels(), ops("paddle", end=no_cudnn))
    assert judge(paddle_2(live(gpu(), python=VENV, runs=runs))).plan.verdict == "pass"
    bad = kernels("1", Step("float", "wrong"))
    plan = judge(paddle_2(live(gpu(), gpu("1"), python=VENV, runs=(*runs, bad)))).plan
    assert (plan.verdict, [one.cause for one in plan.remaining]) == ("fail", ["hardware-fault"])
    assert (plan.steps[-1].action, plan.steps[-1].manual) == ("advice", True)


def test_one_variable_that_fails_two_frameworks_is_one_finding_and_one_step():
    no_code = Step("elementwise", "error", detail="CUDA error: no kernel image is available for execution")
    files = [binary(name, path, code("80")) for name, path in (("paddle", "libphi.so"), ("torch", "libtorch_cuda.so"))]
    runs = (kernels(), ops("paddle", end=no_code), ops("torch", end=Step("reduction", "wrong")))
    facts = live(gpu(), python=VENV, runs=runs, binaries=tuple(files), environment={"CUDA_FORCE_PTX_JIT": "1"})
    result = judge(torch_2_4(paddle_2(facts, **CUDA_11)))
    assert [finding.code for finding in result.findings if finding.severity == "error"] == ["jit-setting-blocks-code"]
    assert (result.plan.verdict, [step.action for step in result.plan.steps]) == ("pass", ["set-variable"])


def test_an_ignored_error_is_not_planned_for():
    assert judge(paddle_2(image()), ignore=["library-missing"]).plan.steps == ()


def test_a_warning_is_planned_for_only_with_strict():
    facts = paddle_2(image(), cudnn=library("cudnn", "8.2.1", cuda="11"), cublas=CUDA_11["cublas"])
    assert judge(facts).plan.steps == ()
    assert [step.action for step in judge(facts, strict=True).plan.steps] == ["install", "expose"]


def test_no_x86_wheel_is_advised_for_an_arm_host():
    arm = image("H100", "580", host=replace(LINUX, machine="aarch64"))
    assert (choose.best(arm, "paddle"), choose.best(image("H100", "580"), "paddle") is None) == (None, False)


def test_a_build_whose_cudnn_dropped_the_gpu_does_not_serve_it():
    build = build_of("paddle", "2.6.2")
    assert [choose.serves(build._replace(cudnn=cudnn), gpu(capability="7.0")) for cudnn in ("9.10", "9.12")] == [
        True,
        False,
    ]


def test_a_build_is_not_chosen_if_its_driver_would_drop_a_gpu():
    assert choose.best(image("K80,H100", "470"), "torch") is None
    assert choose.best(image("K80,A100", "470"), "torch").cuda == "11.7"


def test_the_driver_is_of_the_last_branch_for_the_oldest_gpu():
    text = driver_from(image("P40,K80", "418"), "450.80.02").text.en
    assert ("branch 470" in text, "K80" in text) == (True, True)
    assert driver_from(image("K80,H100", "418"), "520.61.05").actions == ()


@pytest.mark.parametrize(("device_id", "severity"), [(0x1180, "warning"), (0x13C0, "error")])
def test_an_unconfirmed_row_alone_gives_no_error(device_id, severity):
    facts = no_run(driver=Driver("595.45.04"), hardware=Hardware(cards=(Card("0000:01:00.0", device_id),)))
    assert [one.severity for one in judge(facts).findings if one.code == "driver-dropped-card"] == [severity]


@pytest.mark.parametrize(("version", "cuda", "severity"), [("1.7.1", "9.0", "warning"), ("1.7.1", "10.0", "error")])
def test_an_unconfirmed_soname_alone_gives_no_error(version, cuda, severity):
    facts = with_build(image("P40"), build_of("paddle", version, cuda), cublas=CUDA_11["cublas"])
    assert [one.severity for one in judge(facts).findings if one.code == "library-wrong-major"] == [severity]

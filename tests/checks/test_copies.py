"""A package from outside the environment, or one that is there twice: what is said, and what cures it."""

import subprocess
from dataclasses import replace

import pytest

from envcheck.facts import Copy
from envcheck.rules import judge
from tests.machines import Machine
from tests.machines.software import Package, pip_cublas, pip_cudnn, site_of, torch, under, write

SITE = str(site_of("venv"))
USER_SITE = str(site_of("home/.local"))
OLD, NEW = (Package("numpy", version, {"numpy/__init__.py": f"V = {version!r}"}) for version in ("1.26.4", "2.4.6"))
STACK = [torch("2.2.2"), pip_cudnn(), pip_cublas()]
SOUND = Machine(packages=[*STACK, OLD], numpy=False, targets="A100", target_driver="580", plan={"run": False})
HIDDEN = replace(SOUND, files=under("it's extra", NEW), variables={"PYTHONPATH": "{folder}/it's extra"})


def error_and_plan(facts):
    result = judge(facts)
    (error,) = [finding for finding in result.findings if finding.cause == "python-package"]
    return error, result.plan


def test_the_cure_for_a_hidden_package_installs_nothing_and_reaches_any_start(tmp_path):
    error, plan = error_and_plan(HIDDEN.facts(tmp_path))
    said = f"numpy 2.4.6 comes from PYTHONPATH ({tmp_path}/it's extra), and hides the environment's 1.26.4"
    assert (error.code, error.evidence[0]) == ("python-package-too-new", said)
    assert (plan.verdict, [step.action for step in plan.steps]) == ("pass", ["add-startup-line"])
    subprocess.run(["sh", "-ec", "\n".join(plan.steps[0].commands)], check=True)
    write(tmp_path / "it's extra", {"mine.py": ""})
    command = [tmp_path / "venv/bin/python", "-c", "import mine, numpy; print(numpy.V)"]
    assert subprocess.check_output(command, env={"PYTHONPATH": f"{tmp_path}/it's extra"}) == b"1.26.4\n"


@pytest.mark.parametrize("own", [[], [NEW]])
def test_the_install_stays_where_the_environment_has_no_good_copy(tmp_path, own):
    _, plan = error_and_plan(replace(HIDDEN, packages=[*STACK, *own]).facts(tmp_path))
    assert (plan.verdict, [step.action for step in plan.steps]) == ("pass", ["install", "add-startup-line"])


@pytest.mark.parametrize(("own", "verdict"), [("1.26.4", "pass"), ("2.0.0", "fail"), ("", "fail")])
def test_pip_never_gets_to_uninstall_from_the_user_site(tmp_path, own, verdict):
    facts = replace(SOUND, packages=[*STACK, NEW]).facts(tmp_path)
    copies = (Copy("numpy", NEW.version, USER_SITE, "user-site"), *[Copy("numpy", own, SITE)] * bool(own))
    error, plan = error_and_plan(replace(facts, python=replace(facts.python, kind="conda"), copies=copies))
    commands = " ".join(command for step in plan.steps for command in step.commands)
    assert (plan.verdict, "pip" in commands.split(), "PYTHONNOUSERSITE=1" in commands) == (
        verdict,
        False,
        verdict == "fail",
    )
    assert "the user site" in error.evidence[0]


def test_the_user_site_is_told_from_the_environment(tmp_path):
    settings = {"venv/pyvenv.cfg": "include-system-site-packages = true\n"}
    facts = replace(SOUND, packages=STACK, files={**under(USER_SITE, NEW), **settings}).facts(tmp_path)
    assert facts.copies[0] == Copy("numpy", NEW.version, str(tmp_path / USER_SITE), "user-site")


@pytest.mark.parametrize(("first", "last", "verdict"), [(OLD, NEW, "fail"), (NEW, OLD, "pass")])
def test_of_two_copies_in_one_folder_the_one_on_disk_is_judged(tmp_path, first, last, verdict):
    result = judge(replace(SOUND, packages=[*STACK, first, last]).facts(tmp_path))
    (finding,) = [finding for finding in result.findings if finding.cause == "python-package"]
    assert result.verdict == verdict
    assert f"installed twice in one folder: {last.version} and {first.version}" in finding.message + str(
        finding.evidence
    )
    assert ("--force-reinstall" in " ".join(finding.commands)) == (verdict == "fail")


@pytest.mark.parametrize(("recorded", "count"), [("1.26.4", 0), ("2.0.0", 2)])
def test_condas_record_shows_that_pip_wrote_over_its_package(tmp_path, recorded, count):
    facts = replace(SOUND, files={f"venv/conda-meta/numpy-{recorded}-py311_0.json": "{}"}).facts(tmp_path)
    assert [copy.by_conda for copy in facts.copies] == [False, True][:count]

"""The planner's loop alone, on made-up findings."""

from dataclasses import replace

import pytest

from envcheck.facts import Log, Step
from envcheck.findings import ERROR, FACTS, MESSAGE, NOTE, WARNING, Fix, Rule
from envcheck.fixes.actions import Install, InstallBuild, InstallDriver, SetVariable
from envcheck.fixes.plan import BUILD_FIRST, plan, undoes
from envcheck.fixes.steps import commands_of
from envcheck.text import Text
from tests.facts import gpu, live, ops

from .stacks import VENV, build_of, image

OWN_FIX = Text("its own fix", "自己的")
PADDLE, TORCH = (
    InstallBuild((name,), build=build_of(name, version)) for name, version in (("paddle", "2.6.2"), ("torch", "2.4.1"))
)


def install(*requirements, **fields):
    return Install(requirements, **fields)


def draft(code, *actions, severity=ERROR, cause="python-package", fix="", **fields):
    origin = MESSAGE if code.startswith("log-") else FACTS
    return Rule(code, cause, severity, OWN_FIX, OWN_FIX, OWN_FIX).found(fix=Fix(fix, *actions), origin=origin, **fields)


def commands(draft):
    return commands_of(image(), draft.actions)


def planned(first, *later, facts=None):
    """`later` are the findings of each next round; after those there are none."""
    rounds = iter(later)
    return plan(
        facts or image(),
        first,
        lambda _: next(rounds, []),
        lambda one: one.severity == ERROR,
        lambda one: one.code == "ignored",
    )


def done(outcome):
    return [action for step, _ in outcome.steps for action in step.actions]


@pytest.mark.parametrize(
    ("earlier", "later", "expected"),
    [
        (install("a<2"), install("a<1.5"), False),
        (install("a<2"), install("a>=2"), True),
        (install("a<2"), install("a"), False),
        (install("a"), install("a==3"), False),
        (install("a==1"), install("b==2"), False),
        (install("a==1"), install("a==2", folder="/aside"), False),
        (install("a"), install(replaces=("a",)), True),
        (install("b", replaces=("a",)), install("a"), True),
        (install(replaces=("a",)), install(replaces=("a",)), False),
        (SetVariable("A", "1"), SetVariable("A", None), True),
        (SetVariable("A", "1"), SetVariable("A", "1"), False),
        (SetVariable("A", "1"), SetVariable("B", "2"), False),
        (install("a"), SetVariable("A", "1"), False),
        (PADDLE, replace(PADDLE, requirements=("other",)), True),
        (PADDLE, TORCH, False),
    ],
)
def test_what_undoes_what(earlier, later, expected):
    assert undoes(later, earlier) == expected


def test_two_faults_whose_fixes_undo_each_other_end_with_one_announced():
    low, high = draft("low", install("a<2")), draft("high", install("a>=2"))
    outcome = planned([low], [high], [low], [high])
    assert (done(outcome), [(one.code, commands(one)) for one in outcome.remaining]) == ([*low.actions], [("high", ())])


def test_a_driver_is_planned_before_a_build_and_a_build_before_the_rest():
    rest, build, driver = draft("rest", install("a")), draft("build", PADDLE), draft("driver", InstallDriver("535"))
    assert done(planned([rest, build, driver])) == [*driver.actions]
    assert done(planned([rest, build])) == [PADDLE]


def test_a_finding_that_another_fix_cures_gets_that_fix():
    outcome = planned([draft("build", PADDLE), draft("rest", install("a"))])
    (step, cured), (build, rest) = outcome.steps[0], outcome.drafts
    assert (build.fix, rest.fix, commands(rest), len(cured)) == (OWN_FIX, step.text, step.commands, 2)


def test_each_finding_gets_only_its_own_steps():
    variable, package = draft("variable", SetVariable("A", "1")), draft("package", install("a"))
    outcome = planned([variable, package], [package])
    assert [[one.code for one in cured] for _, cured in outcome.steps] == [["package"], ["variable"]]
    assert commands(outcome.drafts[1]) == ("/venv/bin/python -m pip install a",)


def test_a_warning_that_stays_gets_the_fix_that_it_will_have_after_the_plan():
    before, after = (draft("warning", install(name), severity=WARNING, fix=Text(name, name)) for name in ("old", "new"))
    warning = planned([draft("error", install("a")), before], [after]).drafts[1]
    assert (warning.fix.en, commands(warning)) == ("new", ("/venv/bin/python -m pip install new",))


@pytest.mark.parametrize(
    ("code", "severity", "fixed"), [("new", WARNING, True), ("new", NOTE, False), ("ignored", WARNING, False)]
)
def test_a_warning_that_the_plan_brings_on_is_fixed(code, severity, fixed):
    outcome = planned([draft("error", install("a"))], [draft(code, install("b"), severity=severity)])
    assert (install("b") in done(outcome)) == fixed


def test_a_logs_finding_stays_until_its_own_action_is_done():
    first = [draft("log-a", install("a")), draft("log-b", install("b")), draft("log-text")]
    outcome = planned(first, facts=image(logs=(Log("log"),)))
    assert (len(done(outcome)), [one.code for one in outcome.remaining], outcome.facts.logs) == (2, ["log-text"], ())


def test_a_prediction_ran_nothing_and_forgets_only_the_cured_failures():
    failed, twin, other = (
        ops(name, number, Step("matmul", "error"))
        for name, number in (("paddle", "0"), ("paddle", "1"), ("torch", "0"))
    )
    facts = live(gpu(), gpu("1"), python=VENV, runs=(failed, twin, other))
    outcome = planned([draft("cured", install("a"), run=failed), draft("text", run=other)], facts=facts)
    assert (outcome.facts.mode, outcome.facts.runs) == ("no-run", (other,))
    assert planned([draft("error", install("a"))]).facts.mode == "target"


@pytest.mark.parametrize(
    ("cause", "severity", "gpus", "held"),
    [("arch-not-built", ERROR, "T4", True), ("arch-not-built", ERROR, "T4,A100", False),
     ("arch-not-built", WARNING, "T4", False), ("host-abi", ERROR, "T4", False)],
)  # fmt: skip
def test_libraries_wait_only_for_a_build_that_runs_on_no_gpu(cause, severity, gpus, held):
    stuck = draft("stuck", cause=cause, severity=severity, package="paddle", gpu="T4")
    library = draft("library", install("a"), cause="library-missing", package="paddle")
    outcome = planned([stuck, library], facts=image(gpus))
    assert (outcome.steps == [], outcome.drafts[1].fix == BUILD_FIRST) == (held, held)

"""A cause takes over a symptom only on its own GPU and in its own package."""

from dataclasses import replace

import pytest

from envcheck.facts import Step
from envcheck.findings import ERROR, NOTE, WARNING, Rule
from envcheck.rules.weigh import BUG, weigh
from envcheck.text import Text
from tests.facts import PADDLE, TORCH, finding, gpu, kernels, live, ops, outcome

VAGUE = Step("elementwise", "error", detail="it broke")
AMPERE_ONLY = replace(PADDLE, declared_archs=("80",))


@pytest.mark.parametrize(
    ("failing", "codes"), [("1", ["paddle-arch-missing"]), ("01", ["paddle-arch-missing", "framework-op-failed"])]
)
def test_a_cause_on_one_gpu_leaves_the_failure_of_another(failing, codes):
    runs = [run for id in "01" for run in (kernels(id), ops("paddle", id, VAGUE if id in failing else None))]
    facts = live(gpu("0", "8.0"), gpu("1", "9.0"), frameworks=(AMPERE_ONLY,), runs=tuple(runs))
    assert outcome(facts) == ("fail", codes)
    assert finding(facts, "paddle-arch-missing").subject == "GPU 1"


@pytest.mark.parametrize(
    ("torch_end", "codes"), [(None, ["paddle-arch-missing"]), (VAGUE, ["paddle-arch-missing", "framework-op-failed"])]
)
def test_a_cause_in_one_package_leaves_the_failure_of_another(torch_end, codes):
    runs = (kernels(), ops("paddle", end=VAGUE), ops("torch", end=torch_end))
    assert outcome(live(gpu("0", "9.0"), frameworks=(AMPERE_ONLY, TORCH), runs=runs)) == ("fail", codes)


def draft(code, severity=ERROR, cause="library-missing", explains=(), **options):
    words = Text(code, code)
    return Rule(code, cause, severity, words, words, words, explains).found(evidence=[code], **options)


def weighed(*drafts):
    return [(one.code, one.severity) for one in weigh(list(drafts))]


@pytest.mark.parametrize(
    ("cause", "symptom", "expected"),
    [
        (ERROR, WARNING, [("cause", ERROR)]),
        (WARNING, ERROR, [("cause", ERROR)]),
        (WARNING, NOTE, [("cause", WARNING)]),
        (NOTE, NOTE, [("cause", NOTE)]),
        (NOTE, WARNING, [("cause", NOTE)]),
        (NOTE, ERROR, [("symptom", ERROR), ("cause", NOTE)]),
    ],
)
def test_a_cause_takes_its_symptoms_severity_but_a_note_never_hides_an_error(cause, symptom, expected):
    assert weighed(draft("cause", cause, explains=("symptom",)), draft("symptom", symptom)) == expected
    assert weighed(draft("cause", cause), draft("symptom", symptom, explained_by=["cause"])) == expected


def test_a_note_excuses_only_what_names_it_and_of_errors_only_a_logs():
    note = draft("note", NOTE, "toolchain")
    assert len(weighed(note, draft("warning", WARNING, explained_by=["toolchain"]))) == 2
    assert weighed(note, draft("other", NOTE, explained_by=["toolchain"])) == [("note", NOTE)]
    assert weighed(note, draft("logged", explained_by=["note"], confidence="likely")) == [("note", NOTE)]


@pytest.mark.parametrize("scope", [{"gpu": "0"}, {"package": "torch"}])
def test_a_finding_that_names_no_gpu_or_package_concerns_them_all(scope):
    assert len(weighed(draft("cause", explains=("symptom",)), draft("symptom", **scope))) == 1
    assert len(weighed(draft("cause", explains=("symptom",), **scope), draft("symptom"))) == 1


def test_nothing_explains_itself():
    assert len(weighed(*(draft("same", explained_by=["library-missing"], package=name) for name in ("", "a")))) == 2


def test_a_cause_gets_its_symptoms_evidence_runs_and_confidence():
    cause = draft("cause", explains=("symptom", "remark"), run=kernels())
    (found,) = weigh([cause, draft("symptom", run=ops("torch"), confidence="likely"), draft("remark", NOTE)])
    assert (found.evidence, found.runs, found.confidence) == (("symptom", "cause"), (kernels(), ops("torch")), "likely")


def test_the_same_finding_on_two_gpus_is_one():
    first = draft("same", gpu="0", run=kernels("0"), explained_by=["x"])
    (found,) = weigh([first, draft("same", gpu="1", run=kernels("1"))._replace(evidence=("more",))])
    assert (found.gpus, found.evidence, found.runs) == (("0", "1"), ("same", "more"), (kernels("0"), kernels("1")))


def test_errors_lead_then_rank_then_severity_then_the_lower_layer():
    ordered = [
        draft("first-rank", rank=-1),
        draft("driver", cause="driver-missing"),
        draft("library"),
        draft("ranked-note", NOTE, rank=-1),
        draft("warning", WARNING),
        draft("note", NOTE, "driver-missing"),
    ]
    assert weigh(ordered[::-1]) == ordered


def test_an_unknown_cause_is_named_with_the_allowed_ones():
    with pytest.raises(ValueError, match=r"'envcheck-bug' has the unknown cause 'drivr'; use one of hardware-fault, "):
        weigh([BUG.found(check="x", cause="drivr")])

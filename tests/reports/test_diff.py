import json
import re
from dataclasses import replace
from random import Random

import pytest

from envcheck.errors import InputError
from envcheck.facts import Package, Step
from envcheck.findings import CAUSES
from envcheck.knowledge import load
from envcheck.output.sanitize import UNPRINTABLE
from envcheck.reports.diff import MOST_GROUPS, compare
from envcheck.reports.redact import redact
from envcheck.rules import judge

from .generate import any_facts
from .machines import machine


def compared(*machines, lang="en"):
    return compare([(f"node{number}.md", judge(facts, lang)) for number, facts in enumerate(machines)])


def keys(comparison):
    return [difference["key"] for difference in comparison.to_json()["groups"][1]["differences"]]


@pytest.mark.parametrize("order", [1, -1])
def test_v100_against_h100_leads_with_the_gpu_and_the_missing_architecture(order):
    h100 = replace(machine("H100", driver="550.54.15"), packages=(Package("numpy", "1.24.0"),))
    comparison = compared(*[machine("V100"), h100][::order])
    assert keys(comparison)[:2] == ["gpus", "code.paddle"]
    assert comparison.to_json()["groups"][1]["differences"][0]["explains"] == ["paddle-arch-missing"]
    text = comparison.text("en")
    leads = [
        "H100 PCIe (sm_90)",
        "sm_90: missing (it has sm_61 70 75 80 86)",
        "paddle-arch-missing",
        "Other diff",
        "1.24.0",
    ]
    assert sorted(leads, key=text.index) == leads


def test_a_missing_library_leads_although_the_driver_differs_too():
    facts = machine(driver="550.54.15")
    step = Step("conv-forward", "error", detail="libcudnn.so: cannot open shared object file")
    runs = (facts.runs[0], replace(facts.runs[1], steps=(Step("import"), step)))
    broken = replace(facts, needs=(replace(facts.needs[0], found=None),), libraries=(), environment={}, runs=runs)
    found = keys(compared(machine(), broken))
    assert found[:2] == ["library.cudnn", "environment.LD_LIBRARY_PATH"] and "driver.version" in found


@pytest.mark.parametrize("prepare", [redact, lambda facts: facts])
def test_what_always_differs_is_ignored(prepare):
    twins = [machine(count=2, user=f"marta{n}", hostname=f"wren{n}", serial=n) for n in range(3)]
    listed = [replace(f, environment={**f.environment, "CUDA_VISIBLE_DEVICES": f.gpus[0].uuid}) for f in twins]
    comparison = compared(*map(prepare, listed))
    assert len(comparison.groups) == 1
    assert comparison.text("en").startswith("The 3 reports show the same machine")


def test_a_fleet_names_the_odd_machines_the_failing_first():
    fleet = [machine(serial=number) for number in range(30)]
    fleet[0] = fleet[9] = machine(driver="550.54.15")
    fleet[17] = machine("H100")
    comparison = compared(*fleet)
    usual, *odd = comparison.to_json()["groups"]
    assert len(usual["reports"]) == 27 and usual["differences"] == []
    assert [group["reports"] for group in odd] == [["node17.md"], ["node0.md", "node9.md"]]
    text = comparison.text("en")
    assert text.index("node17.md") < text.index("H100") < text.index("node9.md") < text.index("550.54.15")
    assert "node29.md" not in text


def test_among_groups_of_one_size_a_passing_one_is_the_usual():
    assert compared(machine("H100"), machine(), machine("H100", driver="550.54.15")).groups[0].names == ["node1.md"]


def test_text_is_cut_for_a_fleet_of_many_kinds_and_json_is_not():
    comparison = compared(*(machine(driver=f"535.104.{number}") for number in range(MOST_GROUPS + 6)))
    assert "5 more kinds" in comparison.text("en")
    assert len(comparison.to_json()["groups"]) == MOST_GROUPS + 6


def test_chinese():
    text = compared(machine(), machine(), machine("H100"), lang="zh").text("zh")
    assert "sm_90：缺失" in text and not re.search("[Dd]ifferences|Usual|Odd|Found|PASS|FAIL", text)


def test_each_cause_of_a_machine_has_suspects():
    assert set(load("suspects")["suspects"]) == set(CAUSES) - {"not-environment"}


def test_one_report_is_refused():
    with pytest.raises(InputError):
        compared(machine())


@pytest.mark.parametrize("seed", range(10))
def test_any_facts_can_be_compared(seed):
    random = Random(seed)
    comparison = compared(*(any_facts(random) for _ in range(2 + seed % 2)))
    json.dumps(comparison.to_json())
    assert not UNPRINTABLE.search(comparison.text("en") + comparison.text("zh"))

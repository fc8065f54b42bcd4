"""Reports that released commits saved, named after them. Each has to open whole in every later release."""

import json
from dataclasses import fields
from pathlib import Path

import pytest

from envcheck.facts.codec import to_json
from envcheck.findings import Finding
from envcheck.reports.read import read_saved
from envcheck.result import PlanStep
from envcheck.rules import judge

RELEASED = sorted(Path(__file__).with_name("saved").iterdir())
each_report = pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.name)


def as_saved(path):
    text = path.read_text("utf-8")
    return json.loads(text.partition("```json\n")[2].rpartition("```")[0] if path.suffix == ".md" else text)


def lost(saved, opened, place=""):
    """The places of the saved values that are gone, or changed."""
    if isinstance(saved, dict) and isinstance(opened, dict):
        for key, value in saved.items():
            yield from lost(value, opened[key], f"{place}.{key}") if key in opened else [f"{place}.{key}"]
    elif isinstance(saved, list) and isinstance(opened, list) and len(saved) == len(opened):
        for number, pair in enumerate(zip(saved, opened)):
            yield from lost(*pair, f"{place}[{number}]")
    elif saved != opened:
        yield place


def test_a_lost_value_is_noticed():
    assert list(lost({"a": [{"b": 1, "c": 2}], "d": [1]}, {"a": [{"b": 3}], "d": []})) == [".a[0].b", ".a[0].c", ".d"]


@each_report
def test_every_field_opens(path):
    assert list(lost(as_saved(path)["facts"], to_json(read_saved(str(path)).facts))) == []


@each_report
def test_findings_and_plans_still_have_their_fields(path):
    saved = as_saved(path)
    for record, items in ((Finding, saved["findings"]), (PlanStep, saved.get("plan", {}).get("steps", []))):
        assert {key for item in items for key in item} <= {field.name for field in fields(record)}


@each_report
def test_it_is_judged_as_it_was(path):
    result = judge(read_saved(str(path)).facts)
    assert result.verdict == as_saved(path)["verdict"]
    assert "envcheck-bug" not in [finding.code for finding in result.findings]

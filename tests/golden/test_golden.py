"""Facts that release 0fd105d recorded, each with its findings. Edit a row's findings only to correct a wrong one."""

import json
from pathlib import Path

import pytest

from envcheck.facts import Facts
from envcheck.facts.codec import from_json
from envcheck.rules import judge

ROWS = [json.loads(line) for line in Path(__file__).with_name("facts.jsonl").read_text("utf-8").splitlines()]


def recorded(name):
    return next(from_json(Facts, row["facts"]) for row in ROWS if row["name"] == name)


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["name"])
def test_recorded_facts_keep_their_findings(row):
    result = judge(recorded(row["name"]))
    assert [f"{finding.severity} {finding.code}" for finding in result.findings] == row["findings"]
    assert result.verdict == row["verdict"]

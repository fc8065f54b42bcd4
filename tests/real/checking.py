import json
import os

import pytest

from envcheck.reports.read import parse_saved
from envcheck.rules import judge
from tests import stacks
from tests.checks.test_rules import assert_replays
from tests.machines import report_of

without_gpu = pytest.mark.skipif(os.path.exists("/proc/driver/nvidia"), reason="this machine's own driver would answer")


def check(stack, *arguments, variables=None):
    """The JSON report on a real stack. Each one is also redacted and replayed."""
    report = report_of("--python", stacks.python_of(stack), *arguments, variables=variables)
    facts = parse_saved(json.dumps(report).encode()).facts
    assert_replays(facts, judge(facts))
    return report


def causes(report, severity="error"):
    return [finding["cause"] for finding in report["findings"] if finding["severity"] == severity]


def steps(report, kind):
    (run,) = [run for run in report["facts"]["runs"] if run["kind"] == kind]
    return {step["name"]: step["status"] for step in run["steps"]}

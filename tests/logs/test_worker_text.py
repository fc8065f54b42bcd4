"""A failed worker's text goes through the reader of logs."""

import subprocess
import sys

import pytest

from envcheck.facts import Facts, Python
from envcheck.fixes.steps import commands_of
from envcheck.rules.steps import cause_in, finding_in


@pytest.mark.parametrize(
    "text, cause",
    [
        ("RuntimeError: cuDNN version incompatibility: PyTorch was compiled against (9, 1, 0)", "cudnn-mismatch"),
        ("OSError: (External) CUDA error(802)", "driver-bad-state"),
        ("OSError: (External) CUDA error(804)", "driver-mismatch"),
        ("OSError: (External) CUDA error(209)", "arch-not-built"),
        ("\nSIGILL\n", "host-abi"),
        ("CUBLAS_STATUS_EXECUTION_FAILED", ""),
        ("KeyError: 'label'", ""),
        ("\x01\x02\x03" * 50, ""),
    ],
)
def test_the_cause_of_a_workers_error(text, cause):
    assert cause_in(text) == cause


def test_its_fix_is_for_the_checked_python():
    facts = Facts("no-run", python=Python("/opt/env/bin/python", "3.11.7"))
    finding = finding_in("ModuleNotFoundError: No module named 'yaml'", facts)
    assert commands_of(facts, finding.actions) == ("/opt/env/bin/python -m pip install pyyaml",)


def test_a_check_without_a_failure_does_not_load_the_messages():
    script = (
        "import sys; from envcheck.facts import Facts; from envcheck.rules import judge; judge(Facts('no-run')); "
        "print([name for name in sys.modules if '.messages.' in name or name == 'envcheck.logs'])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"

"""Each command loads only what it needs."""

import os
import subprocess
import sys

import pytest

from envcheck.rules.discovery import ONLY_FOR, module_names
from tests.machines import REPOSITORY, Machine, envcheck, own_environment
from tests.machines.software import library, write

LISTS_MODULES = """
import atexit, runpy, sys
atexit.register(lambda: print("\\n", *sys.modules, file=sys.stderr))
runpy.run_module("envcheck", run_name="__main__")
"""
PARTS = {
    "probes": "envcheck.probes.collect",
    "runs": "envcheck.probes.running.schedule",
    "binaries": "envcheck.binaries",
    "logs": "envcheck.logs.reader",
    "requirements": "envcheck.requirements",
    "rules": "envcheck.rules",
    "machine rules": "envcheck.rules.driver.no_gpu",
    "log rules": "envcheck.rules.logs.confidence",
    "planner": "envcheck.fixes.plan",
    "reports": "envcheck.reports",
    "tabulate": "tabulate",
    "shtab": "shtab",
    "yaml": "yaml",
}
STATIC = {"probes", "binaries", "rules", "machine rules"}


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loading")
    python, variables = Machine().build(folder)
    log = "CUDA error: no kernel image is available for execution on the device\n"
    write(folder, {"op.so": library("sm_75"), "train.log": log, "pins.txt": "torch==2.4.1\n"})
    return folder, own_environment(
        {**variables, "PYTHONPATH": str(REPOSITORY), "VIRTUAL_ENV": python[: -len("/bin/python")]}
    )


@pytest.mark.parametrize(
    "line, parts",
    [
        ("--version", set()),
        ("run -- /bin/true", {"probes", "binaries"}),
        ("inspect op.so", {"binaries", "rules"}),
        ("--no-run", STATIC),
        ("check", {*STATIC, "runs"}),
        ("--no-run --target-gpu H100", {*STATIC, "planner"}),
        ("--requirements pins.txt --target-gpu T4", {*STATIC, "requirements"}),
        ("explain train.log", {"logs", "rules", "machine rules", "log rules", "planner"}),
        ("report --no-run -o -", {*STATIC, "reports", "tabulate", "logs"}),
    ],
)
def test_a_command_loads_only_its_own_parts(place, line, parts):
    command = [sys.executable, "-c", LISTS_MODULES, *line.split()]
    done = subprocess.run(command, cwd=place[0], env=place[1], capture_output=True, text=True, check=False)
    loaded = done.stderr.splitlines()[-1].split()
    assert done.returncode in (0, 1), done.stderr
    assert {part for part, module in PARTS.items() if module in loaded} == parts


def test_the_rows_of_the_table_name_real_rules():
    names = module_names("envcheck.rules")
    assert set(ONLY_FOR) <= {*names, *(name.partition(".")[0] for name in names)}


@pytest.mark.parametrize("where", ["PYTHONPATH", "working folder"])
def test_the_users_modules_do_not_replace_ours(tmp_path, where):
    python, variables = Machine().build(tmp_path)
    write(tmp_path / "app", dict.fromkeys(["token.py", "argparse.py", "ctypes.py", "distro.py"], "MINE = 1"))
    folders = [REPOSITORY, tmp_path / "app"] if where == "PYTHONPATH" else [REPOSITORY]
    variables["PYTHONPATH"] = os.pathsep.join(map(str, folders))
    folder = tmp_path if where == "PYTHONPATH" else tmp_path / "app"
    assert envcheck("--python", python, "--no-run", variables=variables, cwd=folder).returncode == 0

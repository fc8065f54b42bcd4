"""The README's own commands and output, and the script that measures a wheel."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from bench.environments import Environment
from bench.trials import CASES
from envcheck.knowledge import load
from tests import stacks
from tests.machines import REPOSITORY, own_environment

from .checking import without_gpu

pytestmark = pytest.mark.real
README = (REPOSITORY / "README.md").read_text("utf-8")


@pytest.mark.parametrize("page", ["README.md", "README.zh-CN.md"])
def test_the_readmes_output_is_real(page, tmp_path):
    environment = Environment(tmp_path, CASES["uv-project-paddle-alone"])
    ours = f'envcheck() {{ PYTHONPATH={REPOSITORY} {sys.executable} -m envcheck "$@"; }}; '
    session = re.search(r"```text\n\$ (.*?)```", (REPOSITORY / page).read_text("utf-8"), re.DOTALL)[1]
    for command, *lines in map(str.splitlines, session.split("\n$ ")):
        output = environment.run(f"export LC_ALL=C.UTF-8; {ours}{command}").stdout
        for line in lines:
            assert all(piece in output for piece in line.split("/srv/ocr")), (line, output)
    assert environment.complaint() == ""


@without_gpu
def test_the_install_command_checks_the_active_environment(clone, tmp_path):
    command = re.search(r"```sh\n(.*?) +#", README)[1] + " && ~/.local/bin/envcheck"
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"  # it has uv
    active = str(stacks.fetch("paddle-2.6.2"))
    variables = own_environment({"HOME": str(tmp_path), "PATH": path, "VIRTUAL_ENV": active})
    done = subprocess.run(["sh", "-c", command], cwd=clone, env=variables, capture_output=True, text=True, check=False)
    assert (done.returncode, "paddlepaddle-gpu 2.6.2" in done.stdout) == (1, True), done.stderr


@pytest.mark.parametrize("name", ["1.7.1.post97", "1.7.1.post107", "2.3.2", "2.4.2", "2.6.2-windows"])
def test_a_measured_wheel_agrees_with_its_row(name):
    script = [sys.executable, REPOSITORY / "scripts/measure_wheel.py", stacks.wheel_of(f"paddle-{name}")]
    measured = json.loads(subprocess.check_output(script))
    tables = load("builds/paddle")
    rows = [row for row in tables["wheels"] + tables["builds"] if measured["versions"][0] in row["versions"]]
    rows = [row for row in rows if measured["systems"][0] in row["systems"]]
    (row,) = [row for row in rows if row.get("flavour") == measured.get("flavour")]
    assert [row[key] for key in ("cuda", "archs", "archs_from")] == [measured["cuda"], measured["archs"], "measured"]

"""Tab is pressed in the real shells, after the manual's own lines have loaded the script."""

import os
import re
import subprocess
import sys

import pexpect
import pytest

from tests import stacks
from tests.machines import REPOSITORY

pytestmark = pytest.mark.real
MANUAL = (REPOSITORY / "docs/api.md").read_text("utf-8")
COMPLETED = {
    "repl": "replay",
    "--no-r": "--no-run",
    "report --no-re": "report --no-redact",
    "report --lang z": "report --lang zh",
    "report --no-run --log tra": "report --no-run --log train.log",
    "explain tra": "explain train.log",
    "diff train.log tra": "diff train.log train.log",
    "rules paddle-arch-m": "rules paddle-arch-missing",
    "check --ignore no-bf": "check --ignore no-bf16",
}


@pytest.fixture(scope="module", params=["installed", "single file"])
def program(request, tmp_path_factory):
    """The single file has an older shtab, the last for Python 3.8."""
    if request.param == "installed":
        return f"{sys.executable} -m envcheck"
    single_file = tmp_path_factory.mktemp("completion") / "envcheck.pyz"
    subprocess.run([sys.executable, REPOSITORY / "scripts/build_pyz.py", single_file], check=True)
    return f"{stacks.base_python('3.8')} {single_file}"


@pytest.mark.parametrize("name", ["bash", "zsh"])
def test_tab_completes_commands_options_files_and_codes(name, program, tmp_path):
    (tmp_path / "train.log").touch()
    variables = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "TERM": "dumb", "PYTHONPATH": str(REPOSITORY)}
    start = "bash --norc" if name == "bash" else f"{stacks.fetch('zsh')}/bin/zsh -f"
    shell = pexpect.spawn(start, cwd=tmp_path, env=variables, encoding="utf-8", timeout=60, dimensions=(24, 400))
    try:
        shell.sendline(f'envcheck() {{ {program} "$@"; }}')
        shell.sendline(re.search(f"```{name}\n(.*?)\n```", MANUAL, re.DOTALL)[1])
        shell.sendline(f'source ~/.{name}rc; envcheck() {{ echo "GOT""<$*>"; }}; echo "REA""DY"')
        shell.expect("READY")
        for typed, whole in COMPLETED.items():
            shell.sendline(f"envcheck {typed}\t")
            shell.expect("GOT<(.*?)>")
            assert shell.match[1] == whole
    finally:
        shell.close(force=True)

"""The real Poetry chooses where an environment lies, and envcheck has to find it."""

import os
import subprocess
import sys

import pytest

from envcheck.probes.files import LOCAL
from envcheck.probes.software.project import find_environment
from tests import stacks

pytestmark = pytest.mark.real


@pytest.mark.parametrize(
    "setting",
    ["", "virtualenvs.in-project true --local", "virtualenvs.path ~/envs", "cache-dir ~/elsewhere --local"],
)
def test_poetrys_environment_is_found(tmp_path, setting):
    folder, variables = tmp_path / "My App", {"HOME": str(tmp_path / "home"), "PATH": os.defpath}
    folder.mkdir()

    def poetry(*arguments):
        command = [stacks.fetch("poetry") / "bin/poetry", *arguments]
        return subprocess.check_output(command, cwd=folder, env=variables, text=True).strip()

    poetry("init", "-nq", "--name", "my.app", "--python", ">=3.8")
    if setting:
        poetry("config", *setting.split())
    poetry("env", "use", os.path.realpath(sys.executable))
    poetry("lock")
    assert find_environment(LOCAL, str(folder), variables) == (str(folder), poetry("env", "info", "--path"))

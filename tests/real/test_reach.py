"""What a plan writes into an environment, as real loaders, Pythons and shells take it."""

import subprocess
from dataclasses import replace

import pytest

from envcheck.facts import Facts, Host, Library, Python
from envcheck.fixes import shell
from envcheck.fixes.actions import Expose
from envcheck.fixes.steps import commands_of
from tests import stacks
from tests.fixes.test_harmless import ODD_PATHS, T4, unlinked_paddle
from tests.machines import envcheck, own_environment
from tests.machines.software import script

pytestmark = pytest.mark.real

LOADING = """
import ctypes, site, sys
site.addsitedir(sys.argv[1])
assert "libcudnn" not in open("/proc/self/maps").read()
import json
print(ctypes.CDLL("libcudnn.so.8").cudnnGetVersion(), bool(ctypes.CDLL("libcublasLt.so.11")))
"""


def in_powershell(text):
    command = [stacks.fetch("powershell") / "bin/pwsh", "-NoProfile", "-NonInteractive", "-Command", text]
    variables = own_environment({"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"})
    return subprocess.run(command, env=variables, text=True, capture_output=True, check=True).stdout


@pytest.mark.parametrize("version", ["2.7", "3.11"])
def test_real_libraries_are_loaded_when_their_package_is_imported_and_not_before(tmp_path, version):
    real = stacks.fetch("cuda-11-libraries") / "nvidia"
    names = {"cudnn": "libcudnn.so.8", "cublas": "libcublas.so.11"}
    wanted = (Library(family, f"{real}/{family}/lib/{name}", soname=name) for family, name in names.items())
    facts = Facts("live", host=Host("linux"), python=Python(site=str(tmp_path), writable=True))
    lines = commands_of(facts, [Expose(library, put_first=True, package="json") for library in wanted])
    subprocess.run(["sh"], input="\n".join(lines), text=True, check=True)
    command = [stacks.base_python(version), "-c", LOADING, tmp_path]
    assert "8906" in subprocess.check_output(command, env=own_environment(), text=True)


def test_powershell_takes_brackets_in_a_path_as_they_are(tmp_path):
    python = unlinked_paddle(tmp_path / "ocr[gpu]")
    in_powershell(envcheck("fix", "--format", "powershell", "--python", python, *T4).stdout)
    assert envcheck("--python", python, *T4).returncode == 0


def test_powershell_finds_an_interpreter_at_an_odd_path(tmp_path):
    facts, names = Facts("live", host=Host("linux", shell="powershell")), [*ODD_PATHS[:2], *ODD_PATHS[3:], "a„b’c"]
    for name in names:
        script(tmp_path / name / "python", 'echo "$@"')
    lines = [shell.python(replace(facts, python=Python(f"{tmp_path}/{name}/python")), "ran") for name in names]
    # The form for a Windows log, which does not say which shell it came from.
    assert in_powershell("\n".join([*lines, f'{tmp_path}/"ocr[gpu]/python" ran'])).split() == ["ran"] * (len(names) + 1)

"""envcheck as users get it: installed outside the checkout, and on Windows' Python."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests import stacks
from tests.machines import H100, REPOSITORY, T4, Machine, own_environment, serious

from .checking import causes, steps, without_gpu

pytestmark = pytest.mark.real


@without_gpu
@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.parametrize("version", ["3.8", "3.13"])
def test_an_installed_copy_does_it_all(clone, tmp_path, version, source):
    subprocess.run([stacks.base_python(version), "-m", "venv", tmp_path / "own"], check=True)
    pip, wanted = [tmp_path / "own/bin/python", "-m", "pip", "--quiet"], f"git+file://{clone}"
    if source == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "-w", tmp_path, clone], check=True)
        wanted = next(tmp_path.glob("cuda_envcheck-*.whl"))
    subprocess.run([*pip, "install", wanted], check=True)

    def report(python, variables=None, *arguments):
        command = [tmp_path / "own/bin/envcheck", "--json", "--python", python, *arguments]
        return json.loads(
            subprocess.run(command, env=own_environment(variables), cwd="/", capture_output=True, check=False).stdout
        )

    assert serious(report(*Machine([T4, H100]).build(tmp_path / "machine"), "--ignore=shm-too-small")) == [
        "paddle-arch-missing"
    ]
    assert causes(report(stacks.python_of("paddle-2.6.2"))) == ["driver-missing", "library-missing", "library-missing"]
    old = report(stacks.python_of("paddle-1.8.5"), {"LD_LIBRARY_PATH": str(stacks.driver_folder("470"))})
    assert (steps(old, "paddle")["conv-backward"], old["facts"]["driver"]["api"]) == ("ok", "11.4")


@pytest.mark.skipif(not shutil.which("wine"), reason="needs wine")
def test_windows_python_with_the_real_windows_wheel(tmp_path):
    subprocess.run([sys.executable, REPOSITORY / "scripts/build_pyz.py", tmp_path / "envcheck.pyz"], check=True)
    variables = {**os.environ, "WINEPREFIX": str(tmp_path / "prefix"), "WINEDEBUG": "-all", "LC_ALL": "C.UTF-8"}

    def run(*arguments):
        command = ["wine", stacks.fetch("windows-paddle-2.6.2") / "python.exe", "envcheck.pyz", *arguments]
        pipes = {"input": "", "capture_output": True, "text": True}
        return subprocess.run(command, env=variables, cwd=tmp_path, timeout=900, check=False, **pipes)

    try:
        done = run("report", "--json", "-o", "report.md")
        report = json.loads(done.stdout)
        assert (done.returncode, report["facts"]["host"]["system"]) == (1, "windows")
        assert causes(report) == ["driver-missing", "library-missing", "library-missing"]
        assert steps(report, "paddle")["matmul"] == "ok"
        ticket = (tmp_path / "report.md").read_text("utf-8")
        assert all(
            words in ticket for words in ("nvcuda.dll", "cudnn64_8.dll", "sm_61 70 75 80 86", "envcheck_preload")
        )
        assert "envcheck-preload-paddle.pth" in report["findings"][1]["commands"][-1]
        assert "slow-start" in serious(json.loads(run("--json", "--timeout", "0.3").stdout))
        programs = subprocess.check_output(["ps", "-eo", "args"], text=True).splitlines()
        assert [line for line in programs if "python.exe" in line and "ops_paddle" in line] == []
    finally:
        subprocess.run(["wineserver", "-k"], env=variables, check=False)  # that of this prefix alone
        shutil.rmtree(tmp_path / "prefix", ignore_errors=True)

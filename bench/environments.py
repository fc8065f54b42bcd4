"""Build a case's real environment, and run commands in it as its user would."""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

from tests.stacks import CACHE, fetch

ORACLES = Path(__file__).with_name("oracles")
# These packages would otherwise call home when they are imported.
OFFLINE = {
    "NO_ALBUMENTATIONS_UPDATE": "1",
    "DISABLE_MODEL_SOURCE_CHECK": "1",
    "PADDLE_PDX_DISABLE_MODEL_SOURCE_CHECK": "1",
}
PYTHON = shlex.quote(os.path.realpath(sys.executable))
VENV = ". env/bin/activate"
CONDA = 'eval "$(micromamba shell hook -s bash)" && micromamba activate "$PWD/env"'
CHECKOUT = f"import sys; sys.path.insert(0, {str(Path(__file__).parents[1])!r}); import envcheck.__main__ as program"
NOT_INHERITED = ("LD_LIBRARY_PATH", "PYTHONPATH", "PYTHONDONTWRITEBYTECODE", "VIRTUAL_ENV", "CONDA_PREFIX")
CACHES = ("__pycache__", ".cache", "pkgs")  # the last is conda's


class Kind(NamedTuple):
    """How a kind of environment is made, as the folder or the link `env`, and how its user works with it."""

    make: str
    activate: str
    install: str
    manager: str = ""  # of a project, whose user activates nothing
    sync: str = "true"


KINDS = {
    "pip": Kind(f"{PYTHON} -m venv env", VENV, "pip install -q"),
    "uv": Kind(f"uv venv -q --python {PYTHON} env", VENV, "uv pip install -q"),
    "uv with pip": Kind(f"uv venv -q --seed --python {PYTHON} env", VENV, "uv pip install -q"),
    "conda": Kind(
        'micromamba create -qy -p "$PWD/env" -c conda-forge python=3.11 pip',
        CONDA,
        "micromamba install -qy -c conda-forge",
    ),
    "uv project": Kind(
        f"uv init -q --bare --name app --python {PYTHON} && uv sync -q --python {PYTHON} && ln -s .venv env",
        'python() { uv run -q python "$@"; }',
        "uv add -q",
        "uv",
        "uv sync -q",
    ),
    "poetry project": Kind(
        "poetry init -nq --name app --python '>=3.11,<3.12' && printf '[tool.poetry]\\npackage-mode = false\\n' "
        f'>> pyproject.toml && poetry env use -q {PYTHON} && ln -s "$(poetry env info -p)" env',
        'python() { poetry run python "$@"; }',
        "poetry add -q",
        "poetry",
        "poetry install -q",
    ),
    "pixi project": Kind(
        "pixi init -q && pixi add -q python=3.11 && ln -s .pixi/envs/default env",
        'python() { pixi run -q python "$@"; }',
        "pixi add -q",
        "pixi",
        "pixi add -q six",  # `pixi install` does nothing while its lock is unchanged
    ),
}


class Environment:
    def __init__(self, folder: Path, case: dict[str, Any]) -> None:
        self.folder, self.case, self.kind = folder, case, KINDS[case.get("made_by", "uv with pip")]
        (folder / "home").mkdir()
        # The test extra has uv.
        programs = [Path(sys.executable).parent]
        if self.kind.manager in ("poetry", "pixi"):
            (folder / "bin").mkdir()
            (folder / "bin" / self.kind.manager).symlink_to(fetch(self.kind.manager) / "bin" / self.kind.manager)
            programs.append(folder / "bin")
        self.variables = {
            **{name: value for name, value in os.environ.items() if name not in NOT_INHERITED},
            **OFFLINE,
            "HOME": str(folder / "home"),
            "PATH": os.pathsep.join([os.environ["PATH"], *map(str, programs)]),
            "UV_CACHE_DIR": str(CACHE / "uv"),
            "MAMBA_ROOT_PREFIX": str(CACHE / "mamba"),
            "PIXI_CACHE_DIR": str(CACHE / "pixi-cache"),
            "POETRY_CACHE_DIR": str(CACHE / "poetry-cache"),
            "POETRY_VIRTUALENVS_PATH": str(folder / "virtualenvs"),
            "PIP_NO_CACHE_DIR": "1",
            "RUSTUP_HOME": str(folder / "rustup"),  # pip asks rustc for its version, and rustup then writes settings
        }
        self._bash(self.kind.make).check_returncode()
        self._bash(
            f"uv venv -q --no-project --python {PYTHON} second && uv pip install -q -p second numpy"
        ).check_returncode()
        for command in (*(f"{self.kind.install} {packages}" for packages in case["install"]), *case.get("then", ())):
            self.run(command).check_returncode()

    def _bash(self, script: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            ["bash", "-c", f"{self.case.get('profile', '')}\n{script}"],
            cwd=self.folder,
            env=self.variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=1800,
            check=False,
        )

    def run(self, command: str) -> subprocess.CompletedProcess[str]:
        """In a new shell, where `python` is the environment's."""
        return self._bash(f"{self.kind.activate}\n{command}")

    def envcheck(self, *arguments: str) -> str:
        """The command line that asks this checkout about the environment. It has to find a project's by itself."""
        target = ["--target-gpu", self.case.get("gpu", "A100"), "--target-driver", self.case.get("driver", "580")]
        python = [] if self.kind.manager and "--requirements" not in arguments else ["--python", f"{self.folder}/env"]
        return shlex.join(
            [sys.executable, "-Ic", f"{CHECKOUT}; sys.exit(program.main())", *arguments, *python, *target]
        )

    def complaint(self, activated: bool = True) -> str:
        """What the real software says is wrong. Empty if it works."""
        commands = [f"python {shlex.quote(str(ORACLES / name))}.py" for name in self.case.get("oracles", ())]
        commands += [f"python -c 'import {module}'" for module in self.case.get("imports", ())]
        script = " && ".join([*commands, *self.case.get("checks", ())])
        done = self.run(script) if activated else self._bash(f'python() {{ env/bin/python "$@"; }}\n{script}')
        return (done.stderr + done.stdout).strip() or f"exit status {done.returncode}" if done.returncode else ""

    def packages(self) -> set[str]:
        return set(self.run("uv pip freeze -p env").stdout.split())

    def inside(self) -> set[tuple[str, int, int]]:
        return snapshot(self.folder / "env")

    def outside(self) -> set[tuple[str, int, int]]:
        """What no plan may change. `extra` is where a case keeps its PYTHONPATH."""
        return snapshot(self.folder / "home", Path(sys.base_prefix), self.folder / "second", self.folder / "extra")


def snapshot(*folders: Path) -> set[tuple[str, int, int]]:
    """Each file and link but for caches, with its size and when it was written."""
    found, waiting = set(), [str(folder) for folder in folders if folder.exists()]
    while waiting:
        for entry in os.scandir(waiting.pop()):
            if not entry.is_dir(follow_symlinks=False):
                status = entry.stat(follow_symlinks=False)
                found.add((entry.path, status.st_size, status.st_mtime_ns))
            elif entry.name not in CACHES:
                waiting.append(entry.path)
    return found

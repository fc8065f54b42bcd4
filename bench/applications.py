"""Popular applications, each sound and broken, with the real software as the judge.

python -m bench.applications [--build] [--fix] [NAME...]

The environments are hard-linked copies of two bases. They are kept in the cache, so a second run only asks envcheck.
--build stops once they are made. --fix also applies each plan to a copy, and asks the real software again.
"""

from __future__ import annotations

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from tests.stacks import CACHE

from .environments import OFFLINE, PYTHON

TABLE = json.loads(Path(__file__).with_name("applications.json").read_text("utf-8"))
FOLDER = CACHE / "applications"
ENVCHECK = f"PYTHONPATH={shlex.quote(str(Path(__file__).parents[1]))} {shlex.quote(sys.executable)} -m envcheck"
TARGET = '--python "$VIRTUAL_ENV" --target-gpu A100 --target-driver 580'


def shell(name: str, script: str) -> subprocess.CompletedProcess[str]:
    """With that environment active."""
    variables = {key: value for key, value in os.environ.items() if not key.startswith(("LD_", "PYTHON"))}
    variables.update(OFFLINE, HOME=str(FOLDER / "home"), UV_CACHE_DIR=str(CACHE / "uv"), VIRTUAL_ENV=str(FOLDER / name))
    variables["PATH"] = f"{FOLDER / name}/bin:{os.environ['PATH']}:{Path(sys.executable).parent}"
    command = ["bash", "-c", script]
    return subprocess.run(command, cwd=FOLDER, env=variables, capture_output=True, text=True, timeout=1800, check=False)


def complaint(name: str, statement: str) -> str:
    done = shell(name, f"python -c {shlex.quote(statement)}")
    return f"{done.returncode}: {''.join(done.stderr.strip().splitlines()[-1:])[:160]}" if done.returncode else ""


def build(name: str, script: str, statement: str) -> str:
    """Once. Returns the real software's complaint, which is empty if it works."""
    record = FOLDER / f"{name}.complaint"
    if not record.exists():
        shutil.rmtree(FOLDER / name, ignore_errors=True)
        shell(name, script).check_returncode()
        record.write_text(complaint(name, statement), "utf-8")
    return record.read_text("utf-8")


def installed(name: str, requirements: str, setup: str = ":") -> Path:
    """The Python of an environment that holds these, made once."""
    (FOLDER / "home").mkdir(parents=True, exist_ok=True)
    made = f"uv venv -q --relocatable --python {PYTHON} {name} && uv pip install -q {requirements}"
    build(name, f"{made} && cd {name}/lib/*/site-packages && {setup}", "pass")
    return FOLDER / name / "bin" / "python"


def trial(application: dict[str, Any], options: list[str]) -> list[bool]:
    """Whether each verdict was true."""
    name, base, works = application["name"], application["base"], application["works"]
    installed(base, TABLE["bases"][base]["install"], TABLE["bases"][base]["setup"])
    keep = "'numpy<2'" if base == "paddle" else TABLE["bases"][base]["install"]
    scripts = {name: f"cp -al {base} {name} && uv pip install -q {application['install']} {keep}"}
    for label, change in application["then"].items():
        scripts[f"{name}-{label}"] = f"cp -al {name} {name}-{label} && uv pip -q {change}"
    outcomes = []
    for state, script in scripts.items():
        fault = build(state, script, works)
        if "--build" in options:
            print(f"{state:30} {fault or 'works'}", flush=True)
            continue
        answer = shell(state, f"{ENVCHECK} {TARGET} > {state}.txt").returncode
        outcomes.append(answer == bool(fault))
        cure = repair(state, works) if fault and "--fix" in options else ""
        print(f"{state:30} {'true' if outcomes[-1] else 'FALSE':6} exit {answer} {cure:10} {fault}", flush=True)
    return outcomes


def repair(name: str, statement: str) -> str:
    copy = f"{name}-repaired"
    try:
        shell(copy, f"cp -al {name} {copy} && {ENVCHECK} fix {TARGET} | sh")
        return "NOT CURED" if complaint(copy, statement) else "cured"
    finally:
        shutil.rmtree(FOLDER / copy)


def main(arguments: list[str]) -> int:
    names, outcomes = [word for word in arguments if not word.startswith("--")], []
    for application in (one for one in TABLE["applications"] if not names or one["name"] in names):
        try:
            outcomes += trial(application, arguments)
        except subprocess.SubprocessError as error:
            print(f"{application['name']:30} could not be built: {(getattr(error, 'stderr', '') or str(error))[-300:]}")
            outcomes.append(False)
    print(f"true verdicts {sum(outcomes)}/{len(outcomes)}")
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

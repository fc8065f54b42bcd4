"""Reproduce and cure the known breaks that have a trial: python scripts/try_breaks.py [ID...]

Each trial installs real packages with uv. Its program must fail with the row's symptom, and work after the row's cure.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from envcheck.knowledge import breaks, load

OFFLINE = {"HF_HUB_OFFLINE": "1", "NO_ALBUMENTATIONS_UPDATE": "1", "PADDLE_PDX_DISABLE_MODEL_SOURCE_CHECK": "True"}


def attempt(row: breaks.Break, trial: dict[str, str], folder: Path) -> str:
    """What went wrong; empty if nothing did."""
    python = str(folder / "env" / "bin" / "python")

    def uv(*arguments: str) -> str:
        return subprocess.run(["uv", *arguments], check=True, capture_output=True, text=True).stdout

    def run(program: str) -> subprocess.CompletedProcess[str]:
        variables = {**os.environ, **OFFLINE, "HOME": str(folder)}
        return subprocess.run([python, "-c", program], env=variables, cwd=folder, capture_output=True, text=True)

    uv("venv", "--python", trial.get("python", "3.11"), str(folder / "env"))
    uv("pip", "install", "--python", python, *trial["install"].split())
    listed = json.loads(uv("pip", "list", "--python", python, "--format", "json"))
    versions = {re.sub(r"[_.]", "-", one["name"].lower()): one["version"] for one in listed}
    if not row.other.among(versions) or not (row.package.name == breaks.ANY or row.package.among(versions)):
        return "the installed releases are outside the row's ranges"
    before = run(trial["run"])
    corrupted = row.import_first and before.returncode < 0  # where that crashes depends on the heap
    if before.returncode == 0 or not (row.symptom in before.stderr or corrupted):
        return f"no symptom: {before.stderr[-400:]}"
    if row.cure:
        uv("pip", "install", "--python", python, str(row.cure), *row.along)
    after = run(f"import {row.import_first}; " * bool(row.import_first) + trial["run"])
    return f"not cured: {after.stderr[-400:]}" if after.returncode else ""


def main(wanted: list[str]) -> int:
    trials = {row["id"]: row["trial"] for row in load("breaks")["breaks"] if "trial" in row}
    failures = 0
    for row in breaks.all_breaks():
        if row.id in trials and (not wanted or row.id in wanted):
            with tempfile.TemporaryDirectory() as folder:
                try:
                    fault = attempt(row, trials[row.id], Path(folder))
                except subprocess.CalledProcessError as error:
                    fault = f"could not be installed: {error.stderr[-400:]}"
            failures += bool(fault)
            print(f"{row.id:34} {fault or 'reproduced and cured'}", flush=True)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

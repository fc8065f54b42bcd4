"""Ask envcheck about one environment, apply its plan once, and ask the real software again."""

from __future__ import annotations

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from tests.stacks import CACHE

from .environments import Environment

CASES = {case["name"]: case for case in json.loads(Path(__file__).with_name("cases.json").read_text("utf-8"))["cases"]}
NEEDS_ACTIVATION = "new shell"  # the words of a plan that rests on a variable


class Outcome(NamedTuple):
    true: bool  # whether each verdict, before and after, was the real software's
    cured: bool | None = None  # None where there is nothing to cure, or no cure within reach
    remark: str = ""


def trial(case: dict[str, Any]) -> Outcome:
    CACHE.mkdir(parents=True, exist_ok=True)
    # Beside the cache, so that uv can link its files instead of copying them.
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        try:
            return _judge(Environment(Path(folder), case), case["state"])
        except subprocess.SubprocessError as error:
            why = _last_line(getattr(error, "stderr", "") or str(error))
            return Outcome(False, False if case["state"] == "broken" else None, f"could not be built: {why}")


def _judge(environment: Environment, state: str) -> Outcome:
    complaint = environment.complaint()
    if bool(complaint) == (state == "sound"):
        return Outcome(False, None, f"the case is not {state}: {_last_line(complaint)}")
    answer = environment.run(environment.envcheck("check", *["--strict"] * (state == "sound")))
    if environment.case.get("says", "") not in answer.stdout:
        return Outcome(False, None, f"it does not say {environment.case['says']}")
    if state == "sound" or environment.case.get("in_versions"):
        listed = environment.run("uv pip freeze -p env | " + environment.envcheck("check", "--requirements", "-"))
        if (listed.returncode == 1) == (state == "sound"):
            return Outcome(False, None, f"exit {listed.returncode} for its `pip freeze`")
    before = answer.returncode
    if state != "broken":
        return Outcome(before == (state != "sound"), None, f"exit {before}")
    outside = environment.outside()
    failed, complaint = _apply_plan(environment)
    harmed = sorted({path for path, _, _ in outside ^ environment.outside()})
    after = environment.run(environment.envcheck("check")).returncode
    lost = sorted(set(environment.case.get("keeps", ())) - environment.packages())
    why = _last_line(failed or complaint) or (f"it changed {', '.join((lost + harmed)[:3])}" if lost + harmed else "")
    return Outcome(
        before == 1 and after == bool(complaint), not why and after == 0, f"exit {before}, then {after}  {why}"
    )


def _apply_plan(environment: Environment) -> tuple[str, str]:
    """How the script failed, and what the real software says after the manager's next sync. Both may be empty."""
    script = environment.run(environment.envcheck("fix") + " | tee fix.sh").stdout
    runs = [environment.run("sh < fix.sh"), environment.run(environment.case.get("sync", environment.kind.sync))]
    complaint, once = environment.complaint(), environment.inside()
    if not complaint and NEEDS_ACTIVATION not in script:
        complaint = environment.complaint(activated=False)
        complaint += " (without activation)" if complaint else ""
    runs.append(environment.run("sh < fix.sh"))  # a second time has to do no harm
    if not complaint and environment.inside() != once:
        complaint = environment.complaint()
    return next((run.stderr or "the script failed" for run in runs if run.returncode), ""), complaint


def _last_line(text: str) -> str:
    return "".join(text.strip().splitlines()[-1:])[:200]

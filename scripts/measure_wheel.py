"""Measure a framework's wheel into a row for matrix/paddle.json or matrix/torch.json.

    python scripts/measure_wheel.py WHEEL

Add the row's `index` (pip's arguments for where the wheel lives) and the other Pythons that it is built for.
"""

import json
import re
import sys
from pathlib import Path
from typing import Any, Dict

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from envcheck import InputError
from envcheck.analysis import gpu_code
from envcheck.api.files import read_files
from envcheck.knowledge.versions import short


def measure(wheel: str) -> Dict[str, Any]:
    facts = read_files([wheel], [], None)
    if not facts.frameworks or not gpu_code.core_binaries(facts, facts.frameworks[0].name):
        raise InputError(f"{wheel} is not a GPU build of a framework that matrix/ knows")
    framework, name = facts.frameworks[0], Path(wheel).name
    sass, _, ptx = gpu_code.described(facts, framework.name).partition("PTX ")
    flavour, python = re.search(r"post[0-9]{2,3}$|cu[0-9]+$", framework.version), re.search(r"-cp([23])([0-9]+)-", name)
    row = {
        "versions": [short(framework.version, 3)],
        "flavour": flavour and flavour[0],
        "cuda": gpu_code.core_binaries(facts, framework.name)[0].toolkit or framework.cuda,
        "cudnn": framework.cudnn,
        "pythons": python and f"{python[1]}.{python[2]}",
        "systems": ["windows" if "win_" in name else "linux"],
        "archs": " ".join(re.findall(r"[0-9]+[af]?", sass) + [f"compute_{arch}" for arch in ptx.split()]),
        "archs_from": "measured",
        "source": "measured",
    }
    return {key: value for key, value in row.items() if value}


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    try:
        print(json.dumps(measure(sys.argv[1])))
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)

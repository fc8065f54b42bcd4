import re

import pytest

from envcheck.facts import Facts, Package, Run, Step
from envcheck.knowledge import breaks, imports
from envcheck.reports.redact import redact

ROWS = breaks.all_breaks()


def test_every_row_is_whole_and_sourced():
    assert len({row.id for row in ROWS}) == len(ROWS) >= 40
    for row in ROWS:
        assert row.fails in ("import", "use", "risk", "feature"), row.id
        assert len(row.symptom) > 10, row.id
        assert bool(row.cure) != bool(row.import_first), row.id
        assert all(re.fullmatch(r"[\w.-]+/[\w.-]+#\d+|measured", source) for source in row.sources), row.id


@pytest.mark.parametrize(
    ("versions", "system", "expected"),
    [
        ({"torch": "2.2.2", "numpy": "2.0.0"}, "linux", ["torch-numpy-2"]),
        ({"torch": "2.3.0a0+nv24", "numpy": "2.0.0"}, "linux", []),
        ({"torch": "2.3.1", "numpy": "2.0.0"}, "windows", ["torch-numpy-2-windows"]),
        ({"torch": "2.2.2", "numpy": "1.26.4"}, "linux", []),
        ({"opencv-python-headless": "4.10.0.82", "numpy": "2.1"}, "linux", ["opencv-numpy-2"]),
        ({"opencv-python-headless": "4.10.0.84", "numpy": "2.1"}, "linux", []),
        ({"paddlepaddle-gpu": "2.6.2.post120", "paddleocr": "3.0.0"}, "linux", ["paddleocr-3-paddle-2"]),
        ({"paddlepaddle-gpu": "0.0.0", "paddleocr": "3.0.0"}, "linux", []),
        ({"paddleocr": "3.1.1", "paddlex": "3.2.0"}, "linux", ["paddleocr-3.1-paddlex-3.2"]),
    ],
)
def test_versions_select_rows(versions, system, expected):
    assert [row.id for row in breaks.between(versions, system)] == expected


def test_a_symptom_selects_the_rows_that_no_known_version_rules_out():
    text = "RuntimeError: Numpy is not available"
    assert [row.id for row in breaks.shown_by(text, {}, "linux")] == ["torch-numpy-2"]
    assert breaks.shown_by(text, {"numpy": "1.26.4"}) == []


def test_a_redacted_report_still_shows_every_break():
    names = sorted({*breaks.distributions(), *imports.known()} - {breaks.ANY})
    runs = [Run("import", steps=(Step("import", "error", detail=row.symptom),), package="cv2") for row in ROWS]
    packages = tuple(Package(name, "1.0") for name in names)
    redacted = redact(Facts("target", packages=packages, runs=tuple(runs)))
    assert [one.name for one in packages if one not in redacted.packages] == []
    assert [run.steps[0].detail for run in runs if run not in redacted.runs] == []

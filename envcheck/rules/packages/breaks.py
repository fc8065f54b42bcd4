"""Releases that are known not to work together."""

from __future__ import annotations

from typing import Iterator

from ...analysis import imports
from ...facts import Facts, Run
from ...findings import ERROR, NOTE, WARNING, Draft, Rule
from ...fixes import packages as fixes
from ...knowledge import builds
from ...knowledge.breaks import Break, Releases
from ...text import AND, Text, Words, joined
from ..steps import quoted

TOO_NEW = Rule(
    "python-package-too-new",
    "python-package",
    ERROR,
    Text("{other} is too new for {broken}", "{other} 对 {broken} 来说太新"),
    Text("Install an older one.", "安装较旧的版本。"),
    Text(
        "Old releases seldom cap NumPy, protobuf and the like, and break with the versions that pip picks today. "
        "Where only some functions break, this is a warning, and where only one feature does, a note.",
        "旧版本很少限制 NumPy、protobuf 等依赖的最高版本，因而与 pip 如今选择的版本不兼容。"
        "只影响部分函数时为警告，只影响某一项功能时仅作提示。",
    ),
)

KNOWN_BREAK = Rule(
    "known-break",
    "python-package",
    ERROR,
    Text("{broken} does not work with {other}", "{broken} 与 {other} 不兼容"),
    Text("Install releases that work together.", "安装相互兼容的版本。"),
    Text(
        "These releases do not work together, although their requirements allow it. The evidence gives the error "
        "and where it was reported. Where only one feature breaks, this is a note.",
        "这些版本虽然满足彼此的依赖声明，却不能一起使用。证据中给出了报错内容及其出处。只影响某一项功能时仅作提示。",
    ),
)
ONE_FEATURE = Text(
    "with {other}, part of {broken} fails: {symptom}", "在 {other} 下，{broken} 的部分功能会报错：{symptom}"
)

ZLIB = Rule(
    "paddle-zlib-clash",
    "host-abi",
    ERROR,
    Text("{broken} crashes when zlib is used after it is imported", "导入 {broken} 之后再使用 zlib 会导致崩溃"),
    Text("Import zlib first.", "先导入 zlib。"),
    Text(
        "Paddle 2.6 exports its own copy of zlib's functions. If it is the first to load the system's zlib, the two "
        "mix, and an import that unpacks data, such as pyclipper's, corrupts memory. A Python with zlib built in is "
        "safe; where that cannot be told, this is a warning.",
        "Paddle 2.6 导出了自带的 zlib 函数。若系统的 zlib 由它首先加载，两份代码会混用，之后需要解压数据的导入"
        "（如 pyclipper）会破坏内存。内置 zlib 的 Python 不受影响；无法判断时为警告。",
    ),
)

SEVERITIES = {"import": ERROR, "use": ERROR, "risk": WARNING, "feature": NOTE}
SYMPTOM = Text(
    "{broken} with {other} fails with: {symptom} ({source})", "{broken} 搭配 {other} 时报错：{symptom}（{source}）"
)
REPRODUCED, REPORTED = Text("reproduced", "已复现"), Text("reported", "来自用户报告")
FROM_SOURCE = Text("read from its source", "依据其源码")


def check_known_breaks(facts: Facts) -> Iterator[Draft]:
    shown: dict[Break, list[Run]] = {}
    for run in imports.failures(facts):
        for row in imports.breaks_shown(facts, run)[:1]:
            shown.setdefault(row, []).append(run)
    # One release that breaks several packages is one fault.
    groups: dict[object, list[Break]] = {}
    for row in dict.fromkeys([*imports.known_breaks(facts), *shown]):
        is_note = _severity(facts, row, shown) == NOTE
        groups.setdefault((row.other.name, row.cure, row.import_first, is_note), []).append(row)
    for rows in groups.values():
        yield _draft(facts, rows, shown)


def _severity(facts: Facts, row: Break, shown: dict[Break, list[Run]]) -> str:
    if row in shown:
        return ERROR
    unsure = facts.saw("log-only") or (row.import_first and facts.python.zlib_preloaded is None)
    return WARNING if unsure and SEVERITIES[row.fails] == ERROR else SEVERITIES[row.fails]


def _draft(facts: Facts, rows: list[Break], shown: dict[Break, list[Run]]) -> Draft:
    first, installed = rows[0], imports.versions(facts)
    runs = [run for row in rows for run in shown.get(row, ())]
    broken = [row.package.among(installed) for row in rows if row.package.among(installed)]
    broken = list(dict.fromkeys(broken or [imports.distribution(facts, run) for run in runs]))
    severities = {_severity(facts, row, shown) for row in rows}
    severity = next(one for one in (ERROR, WARNING, NOTE) if one in severities)
    lowers_other = first.cure and first.cure.name == first.other.name and first.cure.limits.startswith("<")
    rule = ZLIB if first.import_first else TOO_NEW if lowers_other else KNOWN_BREAK
    evidence = [line for run in runs[:1] for line in quoted(run)]
    evidence += [_symptom(row) for row in rows if row.package.among(installed) and row.other.among(installed)]
    cure = fixes.cure(facts, first)
    return rule.found(
        _name(facts, broken[0] if first.import_first else first.other.among(installed)),
        package=_name(facts, broken[0]) if len(broken) == 1 else "",
        severity=severity,
        message=ONE_FEATURE if severity == NOTE else None,
        fix=fixes.with_import_order(facts, cure) if any(run.package for run in runs) else cure,
        evidence=evidence,
        broken=joined([_title(facts, name) for name in broken], AND if len(broken) == 2 else Text(", ", "、")),
        other=_title(facts, first.other.among(installed)),
        symptom=first.symptom,
    )._replace(runs=tuple(runs))


def _name(facts: Facts, distribution: str) -> str:
    """Findings call a framework by its module."""
    return next(
        (one.name for one in facts.frameworks if distribution in Releases(one.name).distributions), distribution
    )


def _title(facts: Facts, distribution: str) -> str:
    return f"{builds.title(_name(facts, distribution))} {imports.versions(facts).get(distribution, '')}".strip()


def _symptom(row: Break) -> Words:
    how = REPRODUCED if row.reproduced else REPORTED if row.links else FROM_SOURCE
    source = joined([how, *row.links[:1]], Text(", ", "，"))
    return SYMPTOM(broken=str(row.package), other=str(row.other), symptom=row.symptom, source=source)

"""Why it works on that machine and not on this one: group reports, and rank what tells the groups apart."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Iterator, Mapping, NamedTuple, Sequence

from ..errors import InputError
from ..findings import NOTE, Finding
from ..knowledge import load
from ..output.columns import columns, width
from ..output.overview import VERDICTS
from ..output.sanitize import one_line
from ..result import SCHEMA_VERSION, Result
from ..text import Text, Words, say
from .diff_fields import label, traits
from .redact import redact

WORST_FIRST = ("fail", "unknown", "pass")
# Text stays readable for any fleet. JSON has everything.
MOST_GROUPS = 20
MOST_NAMES = 20
WIDEST_CELL = 48


class Group(NamedTuple):
    """Reports of machines that are alike, with the result of the first."""

    names: list[str]
    result: Result
    traits: dict[str, Words]


class Difference(NamedTuple):
    key: str
    usual: Words
    odd: Words
    explains: tuple[str, ...]  # the codes of findings that only one side has


@dataclass(frozen=True)
class Comparison:
    groups: tuple[Group, ...]  # the usual machines first; then the others, the failing ones leading
    unread: Mapping[str, str]  # the files that hold no readable report, each with a sentence that says why

    @property
    def reports(self) -> int:
        return sum(len(group.names) for group in self.groups)

    def to_json(self) -> dict[str, Any]:
        return {
            "schema_version": SCHEMA_VERSION,
            "reports": self.reports,
            "groups": [_as_json(self.groups[0], group) for group in self.groups],
            "unread": [{"report": name, "why": why} for name, why in self.unread.items()],
        }

    def text(self, lang: str = "en") -> str:
        heading = Text(
            "Not compared, so their machines may differ or fail:", "以下文件未参与比较，对应的机器可能不同或未通过："
        )
        unread = ["", heading.say(lang), *(f"  {why}" for why in self.unread.values())] if self.unread else []
        return "\n".join([self._compared(lang), *unread])

    def _compared(self, lang: str) -> str:
        usual, *odd = self.groups
        if not odd:
            alike = Text(
                "The {count} reports show the same machine. Verdict: {verdict}.",
                "这 {count} 份报告的环境相同。结论：{verdict}。",
            )
            return alike(count=self.reports, verdict=VERDICTS[usual.result.verdict]).say(lang)
        if self.reports == 2:
            return "\n".join(_pair(usual, odd[0], (usual.names[0], odd[0].names[0]), lang))
        return "\n".join(_fleet(usual, odd, self.reports, lang))


def compare(named: Sequence[tuple[str, Result]], unread: Mapping[str, str] | None = None) -> Comparison:
    if len(named) < 2:
        raise InputError("diff needs two reports or more")
    found: dict[object, Group] = {}
    # An alias says nothing of the path that it stands for, so beside a ticket every report is redacted.
    any_redacted = any(result.facts.redacted for _, result in named)
    for name, result in named:
        own = traits(redact(result.facts) if any_redacted and not result.facts.redacted else result.facts)
        key = frozenset(own.items()), result.verdict, frozenset(map(_identity, result.findings))
        found.setdefault(key, Group([], result, own)).names.append(name)
    groups = list(found.values())
    if len(named) > 2:
        usual = max(groups, key=lambda group: (len(group.names), _health(group)))
        groups.sort(key=lambda group: (group is not usual, _health(group), -len(group.names)))
    return Comparison(tuple(groups), unread or {})


def _health(group: Group) -> int:
    return WORST_FIRST.index(group.result.verdict)


def _identity(finding: Finding) -> tuple[str, str]:
    return finding.code, finding.severity


def _only_in(group: Group, other: Group) -> list[Finding]:
    shared = set(map(_identity, other.result.findings))
    return [finding for finding in group.result.findings if _identity(finding) not in shared]


def differences(usual: Group, odd: Group) -> list[Difference]:
    """Those that explain a finding first, in the order of the findings: the root cause leads."""
    keys = [key for key in {**usual.traits, **odd.traits} if usual.traits.get(key) != odd.traits.get(key)]
    findings = sorted(_only_in(odd, usual) + _only_in(usual, odd), key=lambda finding: finding.severity != "error")
    explains: dict[str, list[str]] = {}
    for finding in findings:
        for start in load("suspects")["suspects"].get(finding.cause, "").split() if finding.severity != NOTE else ():
            for key in keys:
                if f"{key}$".startswith(start) and finding.code not in explains.get(key, ()):
                    explains.setdefault(key, []).append(finding.code)
    return [
        Difference(key, usual.traits.get(key, ""), odd.traits.get(key, ""), tuple(explains.get(key, ())))
        for key in dict.fromkeys([*explains, *keys])
    ]


def _as_json(usual: Group, group: Group) -> dict[str, Any]:
    return {
        "reports": list(group.names),
        "verdict": group.result.verdict,
        "findings": [
            {"code": each.code, "cause": each.cause, "severity": each.severity} for each in group.result.findings
        ],
        "differences": [
            {"key": key, "first": say(first, "en"), "this": say(this, "en"), "explains": list(explains)}
            for key, first, this, explains in differences(usual, group)
        ],
    }


def _fleet(usual: Group, odd: list[Group], reports: int, lang: str) -> Iterator[str]:
    yield Text("{reports} reports, of {kinds} kinds of machine.", "共 {reports} 份报告，分为 {kinds} 类机器。")(
        reports=reports, kinds=len(odd) + 1
    ).say(lang)
    yield ""
    yield from _members(Text("Usual", "多数机器"), usual, 3, lang)
    for group in odd[:MOST_GROUPS]:
        yield ""
        yield from _members(Text("Odd", "不同的机器"), group, MOST_NAMES, lang)
        sides = Text("usual", "多数机器").say(lang), Text("odd", "此类机器").say(lang)
        yield from (line and f"  {line}" for line in ["", *_pair(usual, group, sides, lang)])
    if len(odd) > MOST_GROUPS:
        more = Text(
            "{count} more kinds of machine are left out; --json lists all.",
            "另有 {count} 类机器未列出；--json 会全部列出。",
        )
        yield from ("", more(count=len(odd) - MOST_GROUPS).say(lang))


def _members(title: Text, group: Group, most: int, lang: str) -> Iterator[str]:
    heading = Text("{title}: {count} x {verdict}", "{title}：{count} 台，{verdict}")
    yield heading(title=title, count=len(group.names), verdict=VERDICTS[group.result.verdict]).say(lang)
    yield from (f"  {one_line(name)}" for name in group.names[:most])
    if len(group.names) > most:
        yield Text("  and {count} more", "  以及另外 {count} 台")(count=len(group.names) - most).say(lang)


def _pair(usual: Group, odd: Group, sides: tuple[str, str], lang: str) -> Iterator[str]:
    found = differences(usual, odd)
    # Short letters head the columns, as the name of a report can be as wide as the screen.
    yield from columns(
        [
            [letter, VERDICTS[group.result.verdict].say(lang), one_line(side)]
            for letter, group, side in zip("AB", (usual, odd), sides)
        ]
    )
    explaining = [difference for difference in found if difference.explains]
    yield from _section(Text("Differences that explain a finding", "可解释检查结果的差异"), explaining, lang)
    for letter, findings in (("B", _only_in(odd, usual)), ("A", _only_in(usual, odd))):
        if findings:
            yield from ("", Text("Found only on {side}", "仅在 {side} 上发现")(side=letter).say(lang))
            yield from (f"  {each.severity}[{each.code}]: {one_line(each.message)}" for each in findings)
    title = Text("Other differences", "其他差异") if explaining else Text("Differences", "差异")
    yield from _section(title, found[len(explaining) :], lang)


def _section(title: Text, differences: list[Difference], lang: str) -> Iterator[str]:
    if not differences:
        return
    rows = [
        [one_line(say(cell, lang)) or "-" for cell in (label(each.key), each.usual, each.odd)] for each in differences
    ]
    if all(width(cell) <= WIDEST_CELL for row in rows for cell in row[1:]):
        lines = [["", "A", "B"], *rows]
    else:  # one above the other
        lines = [line for name, first, second in rows for line in ([name, f"A  {first}"], ["", f"B  {second}"])]
    yield from ("", title.say(lang))
    yield from (f"  {line}" for line in columns(lines))

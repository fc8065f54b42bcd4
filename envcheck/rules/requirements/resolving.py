"""What an installer would make of the requirements: none that it can meet, or a release that is known to break."""

from __future__ import annotations

from dataclasses import replace
from itertools import combinations
from typing import Iterator

from ...analysis import imports, listed, pins
from ...facts import Facts, Listed, Package
from ...findings import ERROR, WARNING, Draft, Fix, Rule
from ...fixes import builds as fixes
from ...fixes.actions import Install
from ...fixes.packages import cure
from ...fixes.steps import fix_of
from ...knowledge import breaks, wheels
from ...knowledge.versions import parts
from ...specifiers import NEWEST, Requirement, bounds, name_of, parse
from ...text import Text

CONFLICT = Rule(
    "requirements-conflict",
    "python-package",
    ERROR,
    Text("{owner} requires {wanted}, but {other} {asked}", "{owner} 要求 {wanted}，但{other} {asked}"),
    Text("Choose releases that agree, or keep separate environments.", "请选择相互兼容的版本，或分别建立环境。"),
    Text(
        "No release meets both requirements, so the installer refuses the whole list.",
        "没有任何版本能同时满足这两项要求，因此安装器会拒绝整个清单。",
    ),
    explains=("nvidia-pin-unmet", "cudnn-wrong-major", "cudnn-older-than-build", "cudnn-unfit-for-card"),
)
THE_LIST = Text("the list has", "清单中写的是")
ANOTHER = Text("{package} requires", " {package} 要求")

NEEDS_CAP = Rule(
    "requirement-needs-cap",
    "python-package",
    ERROR,
    Text(
        "an install would bring a release of {other} that does not work with {broken}",
        "安装时会引入与 {broken} 不兼容的 {other} 版本",
    ),
    Text("Pin it.", "请固定其版本。"),
    Text(
        "An installer takes the newest release that is allowed, and that one is in the table of known breaks. Where "
        "another line might hold it back, the verdict is unknown, and --resolve can tell.",
        "安装器会选择允许范围内的最新版本，而该版本在已知不兼容列表中。"
        "如果清单中的其他行可能限制其版本，则结论为无法确定，可用 --resolve 确认。",
    ),
)
BREAK = Text('{package} with {other}: "{symptom}"', "{package} 与 {other}：“{symptom}”")


def check_conflicts(facts: Facts) -> Iterator[Draft]:
    """A lock was resolved already, perhaps with overrides. Pins on a framework, and between two, have other rules."""
    if not facts.listing or facts.listing.format not in ("pip", "manifest"):
        return
    lines = {entry.name: entry for entry in facts.listing.entries if entry.origin == "index"}
    overridden = set(map(name_of, facts.listing.overrides))
    names = [match.entry.name for match in listed.matches(facts) if match.build and match.entry.origin == "index"]
    packages = [
        replace(package, requires=tuple(line for line in package.requires if name_of(line) not in overridden))
        for package in filter(None, map(facts.package, names))
    ]
    for package in packages:
        own = [line for line in package.requires if name_of(line) in lines and not wheels.framework_of(name_of(line))]
        for name in pins.clashing(own, [name + lines[name].specifier for name in map(name_of, own)]):
            wanted = _wish(package, name)
            yield _conflict(package, wanted, THE_LIST, name + lines[name].specifier, fix_of(facts, Install((wanted,))))
    for pair in combinations(packages, 2):
        first, second = (_with_extras(facts, package) for package in pair)
        of_both_builds = pins.clashing(pair[0].requires, pair[1].requires)
        disputed = [name for name in pins.clashing(first.requires, second.requires) if name not in names]
        for name in [name for name in disputed if not (name.startswith("nvidia-") and name in of_both_builds)][:1]:
            fix = fixes.agreeing(facts, first, second.requires) or fixes.agreeing(facts, second, first.requires)
            yield _conflict(first, _wish(first, name), ANOTHER(package=_named(second)), _wish(second, name), fix)


def _with_extras(facts: Facts, package: Package) -> Package:
    match = next(one for one in listed.matches(facts) if one.entry.name == package.name)
    pinned = (line for extra in match.entry.extras for line in match.build.extras.get(extra, ())) if match.build else ()
    return replace(package, requires=(*package.requires, *pinned))


def _wish(package: Package, name: str) -> str:
    return next(line for line in package.requires if name_of(line) == name)


def _named(package: Package) -> str:
    return f"{package.name} {package.version}"


def _conflict(package: Package, wanted: str, other: Text, asked: str, fix: Fix | None) -> Draft:
    return CONFLICT.found(
        name_of(wanted),
        package=wheels.framework_of(package.name) or package.name,
        cause="cudnn-mismatch" if pins.is_wheel_of(name_of(wanted), "cudnn") else "",
        fix=fix,
        owner=_named(package),
        wanted=wanted,
        other=other,
        asked=asked,
    )


def check_unpinned_breaks(facts: Facts) -> Iterator[Draft]:
    expected = {} if facts.listing and facts.listing.complete else _expected_versions(facts)
    pinned = {package.name for package in facts.packages if package.version}
    packages = tuple(Package(name, version) for name, version in expected.items())
    for row in imports.known_breaks(replace(facts, packages=packages)) if expected else ():
        sides = [(side, side.among(expected)) for side in (row.other, row.package)]
        free = [(side, name) for side, name in sides if name not in pinned]
        if not free or row.fails not in ("import", "use") or any(wheels.framework_of(n) for _, n in free):
            continue
        floors = [(name, bounds(side.limits).get(">=")) for side, name in free]
        caps = [f"{name}<{floor}" for name, floor in floors if floor and not row.import_first]
        caps = [cap for cap in caps if not any(pins.clashing([cap], one.requires) for one in facts.packages)]
        other = name_of(caps[0]) if caps else free[0][1]
        is_known = caps and len(free) == 1 and breaks.newest(other, facts.python.version)
        is_certain = is_known and not any(map(_may_cap_others, listed.entries(facts)))
        yield NEEDS_CAP.found(
            other,
            severity=ERROR if is_certain else WARNING,
            fix=fix_of(facts, Install(tuple(caps[:1]))) if caps else cure(facts, row),
            evidence=[BREAK(package=str(row.package), other=str(row.other), symptom=row.symptom)],
            other=other,
            broken=next(name for _, name in reversed(sides) if name != other),
        )


def _may_cap_others(entry: Listed) -> bool:
    """A package that is held at an old release, and whose requirements the catalogue lacks."""
    is_held = entry.origin != "index" or any(sign.startswith(("<", "==", "~")) for sign in bounds(entry.specifier))
    return is_held and (entry.origin == "conda" or not wheels.releases(entry.name))


def _expected_versions(facts: Facts) -> dict[str, str]:
    """Each package's pin, or else the newest version under its caps. With the packages that those require."""
    wishes = [Requirement(entry.name, specifier=entry.specifier) for entry in listed.entries(facts)]
    wishes += [parse(line) for package in facts.packages for line in package.requires if not line.startswith("nvidia-")]
    expected: dict[str, str] = {}
    for wish in wishes:
        newest = expected.get(wish.name) or breaks.newest(wish.name, facts.python.version) or NEWEST
        expected[wish.name] = min(wish.highest, newest, key=parts)
    return {**expected, **{package.name: package.version for package in facts.packages if package.version}}

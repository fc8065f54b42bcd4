"""Install Python packages without breaking the others."""

from __future__ import annotations

from typing import Iterator, Sequence

from ..facts import Facts
from ..findings import Fix
from ..queries import imports
from ..specifiers import Requirement, allows, combined, parse
from ..tables import breaks
from ..text import Text, joined
from . import builds, choose
from .actions import AddStartupLine, Install
from .steps import fix_of

WITH_OTHERS = Text("{wanted}, and releases of {others} that accept it", "{wanted}，以及与之兼容的 {others} 版本")
WHY_FIRST = Text(
    "{module} must be loaded before {package}, or it corrupts memory.",
    "{module} 必须先于 {package} 加载，否则会破坏内存。",
)


def install(facts: Facts, wanted: Sequence[str]) -> Fix:
    """An installer heeds only the packages that its command names, so those that could get hurt are named too."""
    requirements = [parse(text) for text in combined(wanted)]
    names = {requirement.name for requirement in requirements}
    others = [name for name in dict.fromkeys(_objecting(facts, requirements)) if name not in names]
    guards = [*_caps(facts, names), *_frameworks(facts, requirements)]
    if facts.listing:  # the installer is given the whole list
        return fix_of(facts, Install(tuple(map(str, requirements))))
    only_lowers = all(_lowers(facts, requirement) for requirement in requirements)
    named = combined([*map(str, requirements), *others, *(guard for guard in guards if not only_lowers)])
    what = joined(map(str, requirements))
    return fix_of(facts, Install(tuple(named), WITH_OTHERS(wanted=what, others=joined(others)) if others else what))


def _lowers(facts: Facts, requirement: Requirement) -> bool:
    installed = {*imports.versions(facts), *(one.name for one in facts.dependencies if one.installed)}
    return requirement.name in installed and requirement.specifier.startswith("<")


def _objecting(facts: Facts, requirements: Sequence[Requirement]) -> Iterator[str]:
    """The packages that do not accept the newest release which a requirement allows. A framework keeps its own."""
    kept = {one.distribution: f"{one.distribution}=={one.version}" for one in facts.frameworks}
    for requirement in requirements:
        newest = requirement.highest
        for one in facts.dependencies:
            if one.name == requirement.name and one.package not in kept and not allows(one.specifier, newest):
                yield one.package


def _caps(facts: Facts, names: set[str]) -> Iterator[str]:
    """Keep a newcomer from pulling in a release that is known to break what is installed."""
    installed = imports.versions(facts)
    for row in breaks.all_breaks():
        applies = row.package.among(installed) and row.fails != "feature" and row.system in ("", facts.host.system)
        is_cap = row.cure is not None and row.cure.name == row.other.name and row.cure.limits.startswith("<")
        if applies and is_cap and row.cure and (row.cure.among(installed) or row.cure.name in names):
            yield str(row.cure)


def _frameworks(facts: Facts, requirements: Sequence[Requirement]) -> Iterator[str]:
    """Keep a newcomer from pulling in another release of a framework."""
    for framework in facts.frameworks:
        package = facts.package(framework.distribution)
        is_moving = framework.source == "plan" or any(one.name == framework.distribution for one in requirements)
        if package and not package.by_conda and not is_moving:
            yield f"{package.name}=={package.version}"


def reinstall(facts: Facts, package: str, version: str) -> Fix:
    if any(one.distribution == package for one in facts.frameworks) or facts.package(package):
        return builds.reinstall(
            facts, next((one.name for one in facts.frameworks if one.distribution == package), package)
        )
    return fix_of(facts, Install((f"{package}=={version}",), reinstall=True))


def with_import_order(facts: Facts, fix: Fix) -> Fix:
    """For a failed import: once it gets further, it may crash where it could not before. The guard is harmless."""
    risks = [row for row in imports.order_risks(facts) if imports.startup_file(row) not in facts.python.startup_files]
    guards = [action for row in risks[:1] for action in cure(facts, row).actions if action not in fix.actions]
    return fix_of(facts, *fix.actions, *guards) if fix.actions and guards else fix


def cure(facts: Facts, row: breaks.Break) -> Fix:
    if not row.cure:
        why = WHY_FIRST(module=row.import_first, package=row.package.name)
        return fix_of(facts, AddStartupLine(imports.startup_file(row), f"import {row.import_first}", why))
    framework = facts.framework(row.cure.name)
    if framework and framework.gpu_build is not False:
        if row.fallback and not choose.best(facts, framework.name, row.cure.limits):
            return fix_of(facts, Install((row.fallback,), replaces=tuple(filter(facts.package, row.fallback_removes))))
        return builds.another_build(facts, framework.name, row.cure.limits)
    name = next((name for name in row.cure.distributions if facts.package(name)), row.cure.distributions[0])
    return install(facts, [name + row.cure.limits, *row.along])

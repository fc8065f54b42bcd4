"""Why an import failed, by its error and the packages' metadata, and what cures it."""

from __future__ import annotations

import re
from typing import NamedTuple, Sequence

from ...analysis import imports
from ...facts import Damage, Dependency, Facts, Run
from ...findings import Fix
from ...fixes import builds as build_fixes
from ...fixes import packages as fixes
from ...fixes.actions import Install
from ...fixes.steps import fix_of
from ...knowledge import breaks, builds
from ...knowledge import imports as table
from ...specifiers import Requirement, name_of
from ...text import Text, Words, joined

MOST_LINES = 4
NO_DISPLAY_LIBRARY = re.compile(r"(lib(GL|glib-2\.0|gthread-2\.0|SM|ICE|X\w+|xcb)\.so[.0-9]*): cannot open")
NO_METADATA = re.compile(r"PackageNotFoundError|DistributionNotFound|DependencyError")

DAMAGED = Text("files of {package} are missing or changed", "{package} 的文件缺失或被改动")
ABSENT = Text("{names} is not installed", "没有安装 {names}")
SEVERAL_ABSENT = Text("{names} are not installed", "没有安装 {names}")
WRONG_VERSION = Text("the requirements are not met by the installed {names}", "已安装的 {names} 不满足依赖要求")
REQUIRES = Text("{package} requires {wanted}; installed: {version}", "{package} 依赖 {wanted}；已安装：{version}")
NONE = Text("none", "无")
NO_DISPLAY = Text("OpenCV needs {library}, which servers often lack", "OpenCV 需要 {library}，而服务器上通常没有")
HEADLESS = Text(
    "It has no windows, and needs no root. To keep `cv2.imshow`, install the system's libGL and GLib instead.",
    "该版本没有窗口功能，也不需要 root 权限。如需保留 `cv2.imshow`，请改为安装系统的 libGL 和 GLib。",
)
MIXED = Text("{names} have overwritten each other's files", "{names} 的文件互相覆盖了")


class Cause(NamedTuple):
    reason: Text
    fix: Fix
    evidence: Sequence[Words] = ()
    family: str = "python-package"


def cause_of(facts: Facts, run: Run) -> Cause | None:
    """What the error itself names comes first. Sound packages often have unmet requirements and stripped files."""
    text = imports.text(run)
    unmet = [one for one in facts.dependencies if not imports.is_met(one)]
    wrong = [one for one in unmet if one.installed]
    involved = {imports.distribution(facts, run), *run.through}
    return (
        _damaged(facts, [one for one in facts.damage if one.named and _concerns(one, run, involved)])
        or _missing(facts, run, [one for one in unmet if not one.installed])
        or _no_display(facts, run)
        or _wrong_versions(facts, [one for one in wrong if one.name in run.through or imports.mentions(text, one.name)])
        or _damaged(facts, [one for one in facts.damage if one.package in involved])
        or _wrong_versions(facts, [one for one in wrong if one.package in involved])
        or _mixed_editions(facts, run)
        or (_damaged(facts, facts.damage) if run.failure and run.failure.status == "crashed" else None)
    )


def _concerns(damage: Damage, run: Run, involved: set[str]) -> bool:
    """With several failures, the files may have been named by another's error."""
    stems = (re.split(r"[/\\]", path.replace("/__init__.py", ""))[-1].partition(".")[0] for path in damage.files)
    return damage.package in involved or any(stem in imports.text(run) for stem in stems)


def _requirement(dependency: Dependency) -> str:
    return str(Requirement(dependency.name, ",".join(dependency.extras), dependency.specifier, "", dependency.address))


def _stated(dependencies: Sequence[Dependency]) -> list[Words]:
    return [
        REQUIRES(package=one.package, wanted=_requirement(one), version=one.installed or NONE)
        for one in dependencies[:MOST_LINES]
    ]


def _damaged(facts: Facts, damage: Sequence[Damage]) -> Cause | None:
    if not damage:
        return None
    # Of editions that share their files, one is enough.
    packages = list({breaks.siblings(one.package)[0]: one for one in reversed(damage)}.values())
    actions = [action for one in packages for action in fixes.reinstall(facts, one.package, one.version).actions]
    files = [path for one in packages for path in one.files][:MOST_LINES]
    return Cause(DAMAGED(package=joined(one.package for one in packages)), fix_of(facts, *actions), files)


def _missing(facts: Facts, run: Run, absent: Sequence[Dependency]) -> Cause | None:
    """All that is absent at once, since an import stops at the first."""
    module = imports.missing_module(run)
    if not module and not NO_METADATA.search(imports.text(run)):
        return None
    if module in builds.FRAMEWORKS and not facts.framework(module):
        return Cause(ABSENT(names=builds.title(module)), build_fixes.another_build(facts, module))
    supplier = table.supplier(module)
    # A package that is there and lacks one of its modules is of another release, and nothing absent would help.
    if "." in module and not supplier and not any(imports.mentions(module, one.name) for one in absent):
        return None
    wanted = [_requirement(one) for one in absent]
    for undeclared in filter(None, [supplier, *map(table.supplier, imports.also_missing(run))]):
        if not any(one.name in breaks.siblings(name_of(undeclared)) for one in absent):
            wanted.append(undeclared)
    if not wanted:
        return None
    names = list(dict.fromkeys(map(name_of, wanted)))
    reason = (SEVERAL_ABSENT if names[1:] else ABSENT)(names=joined(names))
    return Cause(reason, fixes.install(facts, wanted), _stated(absent))


def _wrong_versions(facts: Facts, wrong: Sequence[Dependency]) -> Cause | None:
    """A framework keeps its release: what asks for another one moves instead."""
    if not wrong:
        return None
    frameworks = {one.distribution: one.name for one in facts.frameworks}
    reason, first = WRONG_VERSION(names=joined(dict.fromkeys(one.name for one in wrong))), wrong[0]
    companion = fixes.companion(facts, frameworks[first.name], first.package) if first.name in frameworks else None
    wanted = [one.package if one.name in frameworks else _requirement(one) for one in wrong]
    return Cause(reason, companion or fixes.install(facts, wanted), _stated(wrong))


def _opencv_editions(facts: Facts, run: Run) -> list[str]:
    """The installed ones, the fullest first, if the failure lies in OpenCV."""
    editions = [name for name in breaks.editions("opencv") if facts.package(name)]
    return editions if (run.through or (run.package,))[-1] in editions or "cv2" in imports.text(run) else []


def _lay_over(facts: Facts, edition: str, like: str) -> Fix:
    """Over the others, which stay installed: some packages refuse to run without the edition that they name."""
    package = facts.package(like)
    return fix_of(facts, Install((f"{edition}=={package.version}" if package else edition,), reinstall=True))


def _no_display(facts: Facts, run: Run) -> Cause | None:
    library = NO_DISPLAY_LIBRARY.search(imports.text(run))
    edition = next(filter(table.headless, _opencv_editions(facts, run)), "")
    if not library or not edition:
        return None
    fix = _lay_over(facts, table.headless(edition), edition)
    return Cause(NO_DISPLAY(library=library[1]), Fix(fix, HEADLESS), (), "host-abi")


def _mixed_editions(facts: Facts, run: Run) -> Cause | None:
    editions = _opencv_editions(facts, run)
    return Cause(MIXED(names=joined(editions)), _lay_over(facts, editions[0], editions[0])) if editions[1:] else None

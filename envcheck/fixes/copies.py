"""The cure for a package that comes from outside the environment, or that is installed twice."""

from __future__ import annotations

import zlib
from dataclasses import dataclass, replace
from typing import Sequence

from ..facts import Copy, Facts
from ..findings import Action, Fix, Manual
from ..knowledge import wheels
from ..specifiers import allows, parse
from ..text import Text
from . import shell
from .actions import AddStartupLine, Install, InstallBuild, SetInShell
from .steps import fix_of

OUTSIDE = ("PYTHONPATH", "user-site")
LOOK_LAST = Text(
    "Have this Python look in its own environment before {folder}, which stays as it is.",
    "让该 Python 先在自己的环境中查找，再查找 {folder}；该目录本身不作改动。",
)
WHY = Text("the environment's own packages come first", "环境自己的软件包优先")
BY_HAND = {
    "PYTHONPATH": Text(
        "Take {folder} off PYTHONPATH where that is set, and run envcheck again.",
        "请在设置 PYTHONPATH 的地方去掉 {folder}，再运行一次 envcheck。",
    ),
    "user-site": Text(
        "Have Python leave {folder} out, and run envcheck again.", "请让 Python 忽略 {folder}，再运行一次 envcheck。"
    ),
}
OVER_BOTH = Text(
    "Force the install, since the installer would find one of the two copies and do nothing.",
    "需要强制重装，否则安装程序会因为找到其中一份而什么也不做。",
)


@dataclass(frozen=True)
class LookLast(AddStartupLine):
    """Moves a folder to the end of sys.path, however the environment's Python is started."""

    folder: str = ""

    def text(self, facts: Facts) -> Text:
        return LOOK_LAST(folder=self.folder)


def _look_last(facts: Facts, folder: str) -> LookLast:
    spelt = shell.python_literal(facts.host, folder)
    line = f"import sys; sys.path.sort(key=lambda folder: folder == {spelt})"
    return LookLast(f"envcheck-order-{zlib.crc32(spelt.encode()):08x}", line, WHY, folder)


def copies_of(facts: Facts, name: str) -> list[Copy]:
    return [copy for copy in facts.copies if copy.package == name]


def outside(facts: Facts, name: str) -> Copy | None:
    """The copy that is imported, if no install into the environment would replace it."""
    first = next(iter(copies_of(facts, name)), None)
    is_usual = first and first.origin == "user-site" and facts.python.kind == "system"  # pip itself installs there
    return first if first and first.origin in OUTSIDE and not is_usual else None


def hidden(facts: Facts, name: str) -> Copy | None:
    """The environment's own copy, behind one from outside."""
    return next((one for one in copies_of(facts, name) if one.origin not in OUTSIDE and outside(facts, name)), None)


def twice(facts: Facts, name: str) -> list[Copy]:
    """Those that share a folder, beginning with the one whose files are there."""
    copies = copies_of(facts, name)
    shared = [copy for copy in copies if copy.folder == copies[0].folder]
    return shared if len(shared) > 1 else []


def uncovered(facts: Facts, folder: str) -> dict[str, Copy | None]:
    """What is imported from that folder, each with the copy behind it."""
    names = (copy.package for copy in facts.copies if copy == outside(facts, copy.package) and copy.folder == folder)
    return {name: hidden(facts, name) for name in names}


def past_outside(facts: Facts, copy: Copy, actions: Sequence[Action]) -> Fix:
    """`actions` would cure, were it not for this copy. Those that install what is there already are left out."""
    behind = {name: own for name, own in uncovered(facts, copy.folder).items() if own}

    def is_there(line: str) -> bool:
        wanted = parse(line)
        return wanted.name in behind and not wanted.extras and allows(wanted.specifier, behind[wanted.name].version)

    left = [
        replace(one, requirements=tuple(line for line in one.requirements if not is_there(line)))
        if isinstance(one, Install)
        else one
        for one in actions
    ]
    left = [one for one in left if not isinstance(one, Install) or one.requirements]
    installs = [one for one in left if isinstance(one, Install)]
    # Outside a venv, pip would uninstall the other copy. And nothing is known of the build of a hidden framework.
    would_remove = installs and (facts.python.kind != "venv" or any(copy.package in one.replaces for one in installs))
    if would_remove or any(map(wheels.framework_of, behind)):
        step = SetInShell("PYTHONNOUSERSITE", "1") if copy.origin == "user-site" else Manual()
        return Fix(BY_HAND[copy.origin](folder=copy.folder), step)
    return fix_of(facts, _look_last(facts, copy.folder), *left)


def over_both(name: str, fix: Fix) -> Fix:
    installs = (one for one in fix.actions if isinstance(one, Install) and not one.reinstall)
    forced = [
        replace(one, requirements=(line,), replaces=(), reinstall=True)
        for one in installs
        for line in one.requirements
        if parse(line).name == name and not isinstance(one, InstallBuild)  # a build is uninstalled first anyway
    ]
    return Fix(fix, OVER_BOTH, *forced) if forced else fix

"""Packages that are not the environment's own one copy: hidden from outside, or installed twice."""

from __future__ import annotations

from typing import Any, Iterator

from ...facts import Copy, Facts
from ...findings import NOTE, Draft, Fix, Rule
from ...fixes import copies
from ...fixes.actions import Install
from ...specifiers import name_of
from ...text import Text, listed

HIDDEN = Rule(
    "package-hidden",
    "python-package",
    NOTE,
    Text(
        "{name} {version} comes from {source} ({folder}), and hides the environment's {own}",
        "{name} {version} 来自 {source}（{folder}），遮蔽了环境自己的 {own}",
    ),
    Text(
        "If that is not meant, take that folder off Python's path.",
        "若非有意如此，请把该目录从 Python 的查找路径中去掉。",
    ),
    Text(
        "Python looks in PYTHONPATH, and outside a venv in the user site, before it looks in the environment. No "
        "install there replaces such a copy. An error that it causes says so, and its fix is about the copy.",
        "Python 会先查找 PYTHONPATH（在 venv 之外还有用户目录），再查找环境本身，因此在环境中安装无法替换这样的副本。"
        "若它导致了错误，该错误会注明这一点，修复方法也针对该副本。",
    ),
)
FROM_OUTSIDE = Text(
    "{name} {version} comes from {source} ({folder}), not from the environment",
    "{name} {version} 来自 {source}（{folder}），而不是该环境",
)
USER_SITE = Text("the user site", "用户目录")

TWICE = Rule(
    "package-installed-twice",
    "python-package",
    NOTE,
    Text("{name} is installed twice in one folder: {copies}", "{name} 在同一目录中安装了两次：{copies}"),
    Text(
        "The files of the first are in use. If it misbehaves, install it again with --force-reinstall, and then keep "
        "to one installer for it.",
        "当前使用的是前者的文件。若出现异常，请用 --force-reinstall 重装，此后只用一种安装工具管理它。",
    ),
    Text(
        "pip and conda do not read each other's records, so one may write over the other's files. Each then takes its "
        "own release to be installed.",
        "pip 与 conda 互不读取对方的安装记录，因而可能覆盖对方的文件，之后各自都认为装着的是自己的版本。",
    ),
)
BY_CONDA = Text("{version} (conda)", "{version}（由 conda 安装）")


def check_copies(facts: Facts) -> Iterator[Draft]:
    for name in dict.fromkeys(copy.package for copy in facts.copies):
        imported, own = copies.outside(facts, name), copies.hidden(facts, name)
        if imported and own and imported.version != own.version:
            yield HIDDEN.found(name, **_where_from(facts, imported))
        elif copies.twice(facts, name):
            yield TWICE.found(name, **_both(facts, name))


def with_fixes_for_copies(facts: Facts, drafts: list[Draft]) -> list[Draft]:
    """An install changes nothing while another copy is in the way. A finding that says so takes the note's place."""
    mended = [_mended(facts, draft) if draft.severity != NOTE else draft for draft in drafts]
    said = {line for draft in mended for line in draft.evidence}
    return [draft for draft in mended if draft.code not in (HIDDEN.code, TWICE.code) or draft.message not in said]


def _mended(facts: Facts, draft: Draft) -> Draft:
    installs = (action for action in draft.actions if isinstance(action, Install) and not action.folder)
    for name in (name_of(line) for install in installs for line in (*install.requirements, *install.replaces)):
        imported = copies.outside(facts, name)
        if imported:
            said = (HIDDEN.message if copies.hidden(facts, name) else FROM_OUTSIDE)(**_where_from(facts, imported))
            fix = copies.past_outside(facts, imported, draft.actions)
        elif copies.twice(facts, name):
            said = TWICE.message(**_both(facts, name))
            fix = copies.over_both(name, Fix(draft.fix, *draft.actions))
        else:
            continue
        return draft._replace(evidence=(said, *draft.evidence), fix=fix.text, actions=fix.actions)
    return draft


def _where_from(facts: Facts, copy: Copy) -> dict[str, Any]:
    own, origin = copies.hidden(facts, copy.package), USER_SITE if copy.origin == "user-site" else copy.origin
    behind = own.version if own else ""
    return {"name": copy.package, "version": copy.version, "source": origin, "folder": copy.folder, "own": behind}


def _both(facts: Facts, name: str) -> dict[str, Any]:
    versions = (BY_CONDA(version=one.version) if one.by_conda else one.version for one in copies.twice(facts, name))
    return {"name": name, "copies": listed(versions)}

"""Merge actions into steps, in the order in which they have to be done."""

from __future__ import annotations

from dataclasses import replace
from itertools import groupby
from typing import Iterator, NamedTuple, Sequence

from ..facts import Facts
from ..findings import Action, Fix, Manual
from ..tables import libraries
from ..tables.versions import parts
from ..text import Text, Words, joined, listed, sentences
from . import edits, managers, shell
from .actions import INSTALL, Expose, Install, InstallBuild, InstallDriver, InstallSystemPackage, Uninstall

FOLDERS_FIRST = Text(
    "Put the folders of {libraries} first on {variable}.", "把 {libraries} 所在的目录加到 {variable} 的最前面。"
)
ONCE_INSTALLED = Text(
    "No line of the list can cure this: once the packages are installed, run `envcheck fix` there.",
    "该问题无法靠修改清单解决：软件包装好后，请在该环境中运行 `envcheck fix`。",
)


class Merged(NamedTuple):
    kind: str
    actions: tuple[Action, ...]
    text: Text
    commands: tuple[str, ...]
    manual: bool = False


def merge(facts: Facts, actions: Sequence[Action]) -> Iterator[Merged]:
    """One driver, the system's packages, all of the environment's at once, and then what builds on those."""
    actions = list(dict.fromkeys(actions))
    drivers = [action for action in actions if isinstance(action, InstallDriver)]
    system = [action for action in actions if isinstance(action, InstallSystemPackage)]
    packages = [action for action in actions if isinstance(action, (Install, Uninstall))]
    if drivers:
        limited = next((driver for driver in drivers if driver.last), drivers[0])
        driver = replace(limited, lowest=max((one.lowest for one in drivers), key=parts))
        yield _step(facts, driver)._replace(actions=tuple(drivers))
    yield from (_step(facts, action) for action in system)
    if packages:
        kind = next((one for one in packages if isinstance(one, InstallBuild)), packages[0]).kind
        plain = [one for one in packages if isinstance(one, Install) and not isinstance(one, InstallBuild)]
        others = dict.fromkeys(one.text(facts) for one in packages if one not in plain)
        names = dict.fromkeys(one.what or joined(one.requirements) for one in plain)
        text = sentences(*others, INSTALL(what=listed(names)) if plain else "")
        if facts.listing:
            text, lines = sentences(text, edits.lead(facts.listing)), edits.diff(facts, packages)
            yield Merged("edit-requirements", tuple(packages), text, tuple(lines), manual=True)
        else:
            yield Merged(kind, tuple(packages), text, tuple(managers.commands(facts, packages)))
    if facts.listing:  # the other steps need the paths of an environment
        later = tuple(action for action in actions if action not in (*drivers, *system, *packages))
        yield from [Merged(later[0].kind, later, ONCE_INSTALLED, (), manual=True)] if later else []
        return
    on_path = [action for action in actions if isinstance(action, Expose) and action.put_first and not action.folder]
    if len(on_path) > 1:
        yield _one_path(facts, on_path)
    merged = (*drivers, *system, *packages, *on_path * (len(on_path) > 1))
    yield from (_step(facts, action) for action in actions if action not in merged)


def _one_path(facts: Facts, actions: Sequence[Expose]) -> Merged:
    folders = dict.fromkeys(shell.folder_of(action.library.path) for action in actions)
    titles = joined(dict.fromkeys(libraries.title(action.library.family) for action in actions))
    text = FOLDERS_FIRST(libraries=titles, variable=shell.library_variable(facts.host))
    return Merged(Expose.kind, tuple(actions), text, tuple(shell.lasting(facts, shell.put_first(facts.host, *folders))))


def _step(facts: Facts, action: Action) -> Merged:
    return Merged(action.kind, (action,), action.text(facts), tuple(action.commands(facts)), action.is_manual(facts))


def fix_of(facts: Facts, *actions: Action, remark: Words = "") -> Fix:
    """A fix that is worded by its actions."""
    steps = merge(facts, [action for action in actions if not isinstance(action, Manual)])
    return Fix(*(step.text for step in steps), remark, *actions)


def commands_of(facts: Facts, actions: Sequence[Action]) -> tuple[str, ...]:
    """The one place where a fix becomes commands."""
    commands: list[str] = []
    for by_hand, run in groupby(actions, key=lambda action: isinstance(action, Manual)):
        if by_hand:
            commands += [command for action in run for command in action.commands(facts)]
        else:
            commands += [command for step in merge(facts, list(run)) for command in step.commands]
    return tuple(commands)

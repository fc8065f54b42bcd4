"""Find the rules and their checks by name, so that a new one needs no entry in a list."""

from __future__ import annotations

import pkgutil
from functools import lru_cache
from importlib import import_module
from types import ModuleType
from typing import Callable, Iterable

from ..facts import Facts
from ..findings import Draft, Rule

Check = Callable[[Facts], Iterable[Draft]]

# A folder or file that is named here is loaded only for facts that it can find something in.
ONLY_FOR: dict[str, Callable[[Facts], object]] = {
    "messages": lambda facts: facts.logs,
    "listing": lambda facts: facts.listing or any(one.source == "plan" for one in facts.frameworks),
    "recommendation": lambda facts: False,
    "planning": lambda facts: False,
}


def checks(facts: Facts) -> list[Check]:
    left_out = tuple(name for name, applies in ONLY_FOR.items() if not applies(facts))
    return [value for module in modules(left_out) for name, value in vars(module).items() if name.startswith("check_")]


def all_rules() -> dict[str, Rule]:
    """By code."""
    members = [member for module in modules() for name, member in vars(module).items() if name.isupper()]
    members += [rule for member in members if isinstance(member, dict) for rule in member.values()]
    return {rule.code: rule for rule in members if isinstance(rule, Rule)}


@lru_cache(maxsize=None)
def modules(left_out: tuple[str, ...] = (), package: str = "envcheck.rules") -> list[ModuleType]:
    found: list[ModuleType] = []
    for module in sorted(pkgutil.iter_modules(import_module(package).__path__), key=lambda module: module.name):
        name = f"{package}.{module.name}"
        if name.partition(".rules.")[2] not in left_out:
            found += modules(left_out, name) if module.ispkg else [import_module(name)]
    return found

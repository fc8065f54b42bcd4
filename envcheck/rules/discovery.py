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


def _has_machine(facts: Facts) -> bool:
    return not facts.saw("named-files") and not facts.saw("cluster")


# A folder or file that is named here is loaded only for facts that it can find something in. A file's row comes first.
ONLY_FOR: dict[str, Callable[[Facts], object]] = {
    "driver": _has_machine,
    "driver.versions": lambda facts: True,
    "libraries": lambda facts: _has_machine(facts) or facts.frameworks,
    "packages": lambda facts: _has_machine(facts) or facts.frameworks,
    "runs": _has_machine,
    "images": _has_machine,
    "logs": lambda facts: facts.logs,
    "requirements": lambda facts: facts.listing or any(one.source == "plan" for one in facts.frameworks),
    "cluster": lambda facts: facts.cluster,
    "planning": lambda facts: False,
}


def checks(facts: Facts | None = None) -> list[Check]:
    return [value for module in modules(facts) for name, value in vars(module).items() if name.startswith("check_")]


def all_rules(facts: Facts | None = None) -> dict[str, Rule]:
    """By code."""
    members = [member for module in modules(facts) for name, member in vars(module).items() if name.isupper()]
    members += [rule for member in members if isinstance(member, dict) for rule in member.values()]
    return {rule.code: rule for rule in members if isinstance(rule, Rule)}


def modules(facts: Facts | None = None) -> list[ModuleType]:
    """All of them, or those for these facts."""

    def is_needed(name: str) -> bool:
        condition = ONLY_FOR.get(name) or ONLY_FOR.get(name.partition(".")[0])
        return facts is None or condition is None or bool(condition(facts))

    return [import_module(f"envcheck.rules.{name}") for name in module_names("envcheck.rules") if is_needed(name)]


@lru_cache(maxsize=None)
def module_names(package: str) -> list[str]:
    """Those in its folders too, as FOLDER.FILE."""
    found: list[str] = []
    for module in sorted(pkgutil.iter_modules(import_module(package).__path__), key=lambda module: module.name):
        inner = module_names(f"{package}.{module.name}") if module.ispkg else []
        found += [f"{module.name}.{name}" for name in inner] if module.ispkg else [module.name]
    return found

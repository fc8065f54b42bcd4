"""Where the packages come from: those outside the environment, and those that are installed twice."""

from __future__ import annotations

import os
import re
from typing import Iterator, Mapping

from ...facts import Copy, Facts
from ...facts.software import normalised
from ...knowledge.builds import conda_name
from .distributions import listed_in
from .interpreter import Interpreter

USER_SITE = re.compile(r"[/\\](\.local[/\\]lib(64)?|Roaming[/\\]Python)[/\\]")


def find_copies(facts: Facts, interpreter: Interpreter, variables: Mapping[str, str]) -> tuple[Copy, ...]:
    """Only of the packages that other facts name."""
    names = {one.name for one in facts.packages} | {one.name for one in facts.dependencies}
    names.update(one.package for one in facts.damage)
    by_name: dict[str, list[Copy]] = {}
    for folder in interpreter.path:
        origin = _origin(folder, facts, interpreter, variables)
        for one in listed_in(interpreter.files, folder):
            if one.name in names:
                by_name.setdefault(one.name, []).append(Copy(one.name, one.version, folder, origin, one.by_conda))
    for copy in _overwritten(facts, interpreter, by_name):
        by_name[copy.package].append(copy)
    return tuple(copy for copies in by_name.values() if _is_unusual(copies) for copy in copies)


def _origin(folder: str, facts: Facts, interpreter: Interpreter, variables: Mapping[str, str]) -> str:
    named = map(interpreter.files.absolute, filter(None, variables.get("PYTHONPATH", "").split(os.pathsep)))
    is_inside = folder.startswith(os.path.join(facts.python.prefix, ""))
    if is_inside and folder in interpreter.sites and not USER_SITE.search(folder):
        return "environment"
    if folder in named:
        return "PYTHONPATH"
    if USER_SITE.search(folder) or folder.startswith(variables.get("PYTHONUSERBASE") or "\0"):
        return "user-site"
    return "base" if folder.startswith(os.path.join(interpreter.base_prefix, "")) and not is_inside else "environment"


def _overwritten(facts: Facts, interpreter: Interpreter, by_name: dict[str, list[Copy]]) -> Iterator[Copy]:
    """pip takes conda's files away, but not conda's record of them."""
    folder = os.path.join(facts.python.prefix, "conda-meta")
    records = [name.rsplit("-", 2) for name in interpreter.files.names_in(folder)]
    versions = {normalised(record[0]): record[1] for record in records if len(record) == 3}
    for name, copies in by_name.items():
        own, version = [copy for copy in copies if copy.origin == "environment"], versions.get(conda_name(name))
        if own and version and not any(copy.by_conda or copy.version == version for copy in own):
            yield Copy(name, version, own[0].folder, by_conda=True)


def _is_unusual(copies: list[Copy]) -> bool:
    beside_first = {copy.version for copy in copies if copy.folder == copies[0].folder}
    return copies[0].origin != "environment" or len(beside_first) > 1

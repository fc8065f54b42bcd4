"""Installed files that this user may not read, as after `sudo pip install` under umask 077."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from typing import Iterator, Sequence

from ...facts import Facts
from ..files import Files

MOST_PATHS = 12


def add_unreadable(files: Files, facts: Facts, import_path: Sequence[str]) -> Facts:
    """Only those of the GPU packages, and of whatever a failed worker names."""
    failed = [run for run in facts.runs if run.failure and run.kind not in ("nvml", "devices")]
    said = " ".join(step.detail for run in failed for step in run.steps if step.failed)
    names = {"nvidia", *(one.name for one in facts.frameworks), *(one.name.replace("-", "_") for one in facts.packages)}
    names.update(re.findall(r"(?:module|named|from) '(\w+)", said), re.findall(r"-packages/(\w+)", said))
    entries = [
        path
        for folder in import_path
        for path in files.paths_in(folder)
        if re.split(r"[-.]", os.path.basename(path))[0] in names
    ]
    suspects = [facts.python.site, *entries, *(need.broken for need in facts.needs)]
    suspects += [binary.path for binary in facts.binaries if binary.status == "unreadable"]
    unmet = [need for need in facts.needs if need.required and not need.found]
    suspects += [folder for need in unmet for folder in need.searched if folder.startswith(tuple(entries))]
    walked = entries if failed else [entry for entry in entries if unmet and os.path.basename(entry) == "nvidia"]
    suspects += [path for entry in walked for path in _inside(files, entry)]
    found = tuple(path for path in dict.fromkeys(suspects) if _is_unreadable(files, path))
    return replace(facts, python=replace(facts.python, unreadable=found[:MOST_PATHS]))


def _inside(files: Files, folder: str) -> Iterator[str]:
    """Its folders, and the files that an import may need."""
    for path in files.paths_in(folder):
        name = os.path.basename(path)
        if name.endswith(".py") or ".so" in name:
            yield path
        elif name not in ("__pycache__", "include") and files.is_dir(path):
            yield path
            yield from () if files.is_link(path) else _inside(files, path)


def _is_unreadable(files: Files, path: str) -> bool:
    return not files.can_read(path) and files.exists(path)

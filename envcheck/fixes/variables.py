"""Fixes that take something off the loader's path."""

from __future__ import annotations

from ..facts import Facts, Library
from . import shell
from .actions import SetVariable


def off_the_path(facts: Facts, library: Library | None) -> list[SetVariable]:
    """Takes a library out of LD_PRELOAD, or its folder out of LD_LIBRARY_PATH, if it is there."""
    preloaded = facts.environment.get("LD_PRELOAD", "").replace(":", " ").split()  # the loader takes both separators
    if library and library.path in preloaded:
        return [SetVariable("LD_PRELOAD", ":".join(path for path in preloaded if path != library.path) or None)]
    folder = shell.folder_of(library.path) if library else ""
    entries = facts.environment.get("LD_LIBRARY_PATH", "").split(":")
    kept = [entry for entry in entries if entry.rstrip("/") != folder]
    if not folder or kept == entries:
        return []
    return [SetVariable("LD_LIBRARY_PATH", ":".join(filter(None, kept)) or None)]

"""What the files that a plan wrote into site-packages do when Python starts. They are read, not run."""

from __future__ import annotations

import ast
import fnmatch
import os
import re
from typing import Any, Iterator

from .interpreter import Interpreter

FILE = re.compile(r"envcheck[\w-]*\.pth")


def files(interpreter: Interpreter) -> list[str]:
    paths = (path for site in interpreter.sites for path in interpreter.files.paths_in(site))
    return [path for path in paths if FILE.fullmatch(os.path.basename(path))]


def default_variables(interpreter: Interpreter) -> dict[str, str]:
    calls = _calls(interpreter, "os.environ.setdefault")
    return {name: str(value) for _, name, value in calls if not name.startswith(("LD_", "PYTHON"))}


def preloaded(interpreter: Interpreter) -> dict[str, list[str]]:
    """The libraries that are loaded just before each module."""
    found: dict[str, list[str]] = {}
    for site, module, patterns in _calls(interpreter, "envcheck_preload.Before"):
        for folder, pattern in (os.path.split(os.path.join(site, str(one))) for one in patterns):
            names = fnmatch.filter(interpreter.files.names_in(folder), pattern)
            found.setdefault(module, []).extend(os.path.join(folder, name) for name in names)
    return found


def _calls(interpreter: Interpreter, function: str) -> Iterator[tuple[str, str, Any]]:
    """The folder of each call's file, and its two arguments."""
    for path in files(interpreter):
        text = interpreter.files.read_text(path, 1 << 14)
        for arguments in re.findall(rf"^import .*; {re.escape(function)}(\(.*\))", text, re.MULTILINE):
            try:
                first, second = ast.literal_eval(arguments)
            except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
                continue
            if isinstance(first, str) and isinstance(second, (str, list)):
                yield os.path.dirname(path), first, second

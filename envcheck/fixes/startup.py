"""Files that an environment's Python reads when it starts. They reach every program in it, activated or not."""

from __future__ import annotations

import re
from typing import Sequence

from ..facts import Facts, Library
from ..facts.software import STARTUP, file_name
from ..knowledge import imports, libraries
from . import shell

# It runs on Python 2.7 too. The second round is for files that need a later one. The line on PATH is for Windows.
# A package may have several top modules, which start alike: cupy, cupyx and cupy_backends.
PRELOADER = """\
# Written by envcheck. It loads libraries just before the module that needs them is imported.
import fnmatch, os, sys
class Before(object):
    def __init__(self, module, patterns):
        self.module, self.patterns = module, patterns
        sys.meta_path.insert(0, self)
    def find_spec(self, name, *others):
        for pattern in 2 * self.patterns if name.startswith(self.module) and '.' not in name else ():
            folder, files = os.path.split(os.path.join(os.path.dirname(__file__), pattern))
            os.environ['PATH'] = folder + os.pathsep + os.environ.get('PATH', '')
            for file in fnmatch.filter(os.listdir(folder), files) if os.path.isdir(folder) else ():
                try:
                    import ctypes
                    ctypes.CDLL(os.path.join(folder, file))
                except OSError:
                    pass
    find_module = find_spec"""


def is_possible(facts: Facts) -> bool:
    return bool(facts.python.site) and (facts.python.writable is not False or shell.syntax(facts.host) == "dockerfile")


def add_line(facts: Facts, name: str, comment: str, line: str) -> list[str]:
    """Python runs each line of a .pth file that starts with "import"."""
    file = shell.within(facts.host, facts.python.site, re.sub(r"[^\w-]", "_", name) + ".pth")
    return [shell.write_lines(facts, file, f"# {comment}", line)]


def set_default(facts: Facts, name: str, value: str) -> list[str]:
    arguments = ", ".join(shell.python_literal(facts.host, word) for word in (name, value))
    line = f"import os; os.environ.setdefault({arguments})"
    shown = re.sub(r"[^\w=,.:-]", "?", f"{name}={value}", flags=re.ASCII)
    return add_line(facts, f"envcheck-{name}", f"{shown} unless it is set. Written by envcheck.", line)


def preload(facts: Facts, package: str, wanted: Sequence[Library]) -> list[str]:
    """A library that is loaded already serves everyone who asks for its name, wherever they would have looked."""
    earlier = [need.found for need in facts.needs if need.package == package and need.via == STARTUP and need.found]
    families = {library.family: library for library in (*earlier, *wanted)}
    patterns = list(dict.fromkeys(_pattern(facts, library) for library in families.values()))
    module = package if facts.framework(package) else imports.module_of(package)
    arguments = ", ".join(shell.python_literal(facts.host, value) for value in (module, patterns))
    preloader = shell.within(facts.host, facts.python.site, "envcheck_preload.py")
    line = f"import envcheck_preload; envcheck_preload.Before({arguments})"
    source = [one for one in PRELOADER.splitlines() if facts.host.system == "windows" or "PATH" not in one]
    return [
        shell.write_lines(facts, preloader, *source),
        *add_line(facts, f"envcheck-preload-{module}", "Written by envcheck.", line),
    ]


def _pattern(facts: Facts, library: Library) -> str:
    """cuDNN with its parts, and cuBLAS with cuBLASLt. A path in site-packages is relative, so that it can move."""
    name, stem = library.soname or file_name(library.path), libraries.spelling(library.family)
    if libraries.is_nvidia(library.family):
        suffix = libraries.suffix_of(name)
        name = f"{stem}*.dll" if facts.host.system == "windows" else f"lib{stem}*.so" + f".{suffix}" * bool(suffix)
    pattern, site = shell.within(facts.host, shell.folder_of(library.path), name), facts.python.site
    return pattern[len(site) + 1 :] if pattern.startswith(site + shell.separator(facts.host)) else pattern

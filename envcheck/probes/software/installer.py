"""How an environment is changed: by which installer, in which folder, and where it keeps its variables."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from typing import Mapping

from ...facts import Python
from ...facts.software import CONDAS
from . import startup
from .interpreter import Interpreter
from .project import made_by_uv


def with_installer(interpreter: Interpreter, environment: Mapping[str, str]) -> Python:
    python, files, sites = interpreter.facts, interpreter.files, interpreter.sites
    # The user's site, PYTHONPATH and a venv's base are shared with other Pythons, so no plan writes there.
    own = [folder for folder in sites if is_inside(interpreter, folder)]
    site = next(iter(list(filter(files.can_write, own)) or own or sites), "")

    def is_at_hand(program: str) -> bool:
        return bool(files.which(program, environment.get("PATH")))

    by_uv = made_by_uv(files, python.prefix)
    has_pip = bool(interpreter.folder_of("pip"))
    history = files.read_text(os.path.join(python.prefix, "conda-meta", "history"), 1 << 12)
    made_by = re.findall(r"# cmd:.*?(micromamba|mamba|conda)\S* (?:env )?create", history)
    marked = any(files.is_file(os.path.join(folder, "EXTERNALLY-MANAGED")) for folder in interpreter.path)
    return replace(
        python,
        site=site,
        writable=site in own and files.can_write(site) if site else None,
        installer="uv" if (by_uv or not has_pip) and is_at_hand("uv") else "pip" if has_pip else "ensurepip",
        conda=next(filter(is_at_hand, (*made_by, *CONDAS)), ""),
        externally_managed=python.kind == "system" and marked,
        activation=_activation(interpreter),
        startup_files=tuple(os.path.basename(path)[: -len(".pth")] for path in startup.files(interpreter)),
    )


def is_inside(interpreter: Interpreter, folder: str) -> bool:
    """Debian's Python has its packages under /usr/local, and the prefix /usr."""
    prefix = os.path.join(interpreter.facts.prefix, "")
    within = os.path.normpath(folder)[len(prefix) :] if folder.startswith(prefix) else ""
    return bool(re.match(r"(local/)?lib(64)?[/\\]|bin\b|Library\b", within, re.IGNORECASE))


def _activation(interpreter: Interpreter) -> str:
    prefix, files = interpreter.facts.prefix, interpreter.files
    if interpreter.facts.kind == "conda":
        return os.path.join(prefix, "etc", "conda", "activate.d", "envcheck.sh") if files.can_write(prefix) else ""
    script = os.path.join(prefix, "bin", "activate")
    return script if files.is_file(script) and files.can_write(script) else ""

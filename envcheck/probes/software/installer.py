"""How an environment is changed: by which installer, in which folder, and where it keeps its variables."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from typing import Mapping

from ...facts import Python
from .interpreter import Interpreter
from .project import made_by_uv

CONDAS = ("conda", "mamba", "micromamba")
STARTUP_FILE = re.compile(r"(envcheck[\w-]*)\.pth")


def with_installer(interpreter: Interpreter, environment: Mapping[str, str]) -> Python:
    python, files = interpreter.facts, interpreter.files
    sites = [folder for folder in interpreter.path if folder.endswith(("site-packages", "dist-packages"))]
    own = [folder for folder in sites if folder.startswith(python.prefix) and python.kind != "system"]
    site = next(iter(own or list(filter(files.can_write, sites)) or sites), "")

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
        writable=files.can_write(site) if site else None,
        installer="uv" if (by_uv or not has_pip) and is_at_hand("uv") else "pip" if has_pip else "ensurepip",
        conda=next(filter(is_at_hand, (*made_by, *CONDAS)), ""),
        externally_managed=python.kind == "system" and marked,
        activation=_activation(interpreter),
        startup_files=tuple(
            match[1] for folder in sites for match in map(STARTUP_FILE.fullmatch, files.names_in(folder)) if match
        ),
    )


def _activation(interpreter: Interpreter) -> str:
    prefix, files = interpreter.facts.prefix, interpreter.files
    if interpreter.facts.kind == "conda":
        return os.path.join(prefix, "etc", "conda", "activate.d", "envcheck.sh") if files.can_write(prefix) else ""
    script = os.path.join(prefix, "bin", "activate")
    return script if files.is_file(script) and files.can_write(script) else ""

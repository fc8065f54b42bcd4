"""The variables that an image's entry point sets before its program starts. Its scripts are read, never run."""

from __future__ import annotations

import posixpath
import re
from typing import Sequence

from .tree import Tree

LARGEST_SCRIPT = 1 << 16
MOST_SCRIPTS = 20
DECISIVE = ("LD_LIBRARY_PATH", "LD_PRELOAD", "PYTHONPATH", "CUDA_VISIBLE_DEVICES")
CONDA_ROOTS = ("/opt/conda", "/opt/miniconda3", "/opt/miniforge3", "/root/miniconda3", "/root/miniforge3")
ASSIGNMENT = re.compile(r"""(?:^|\s)([A-Z_a-z]\w*)=((?:"[^"]*"|'[^']*'|[^\s"'])*)""")
OPENS_BLOCK = re.compile(r"(?:^|(?:then|else|do) +)(?:if|case|for|while|until)\b|(?:^|[ )])\{(?: |$)")
REFERENCE = re.compile(r"\$(\w+)|\$\{(\w+)(?::?-([^${}]*))?\}|\$\{(\w+):\+(:?)\$\{?\4\}?(:?)\}")


class EntryPoint:
    def __init__(self, files: Tree, environment: dict[str, str], command: Sequence[str]) -> None:
        """It changes `environment`, as the scripts would."""
        self._files, self._environment = files, environment
        self.scripts: list[str] = []
        self._unknown: set[str] = set()  # the variables whose values depend on more than was followed
        self.sets: dict[str, bool] = {}  # for each decisive variable, whether its new value could be worked out
        for before, word in zip(["", *command], command):
            if re.fullmatch(r"-\w*c", before) or ASSIGNMENT.fullmatch(word):  # sh -c TEXT, or env NAME=VALUE
                self._read(word)
            elif before in ("-n", "--name") and "run" in command:
                self._activate(word)
            else:
                self._source(files.which(word, environment["PATH"]) or word, is_program=True)
        for path in files.paths_in("/.singularity.d/env"):
            self._source(path, strict=False)

    def _source(self, path: str, is_program: bool = False, strict: bool = True) -> None:
        path = self._files.absolute(path)
        if path in self.scripts or len(self.scripts) >= MOST_SCRIPTS or not self._files.is_file(path):
            return
        text = self._files.read_text(path) if (self._files.size_of(path) or 0) < LARGEST_SCRIPT else ""
        if not is_program or path.endswith(".sh") or re.match(r"#!.*sh\b", text):
            self.scripts.append(path)
            self._read(text, strict)

    def _read(self, script: str, strict: bool = True) -> None:
        """Only a command that always runs is followed. Unless `strict`, the others are taken not to matter."""
        depth = 0
        for line in re.sub(r"(?m)(^|\s)#.*", "", script.replace("\\\n", "")).splitlines():
            is_guarded = False
            for command in map(str.strip, re.split(";|&&|\\|\\|", line)):
                depth += len(OPENS_BLOCK.findall(command))
                self._follow(command, is_certain=not depth and not is_guarded, strict=strict)
                depth = max(depth - bool(re.match(r"(fi|esac|done)\b|\}", command)), 0)
                is_guarded = is_guarded or command.startswith(("[", "test "))

    def _follow(self, command: str, is_certain: bool, strict: bool) -> None:
        words = [self._expanded(word) or "" for word in command.split()]
        assigns = re.match(r"((then|else|do|exec) +)?(export +|env +|\w+=)|.*[){] +(export +)?\w+=", command)
        for name, text in ASSIGNMENT.findall(command) if assigns else ():
            value = self._expanded(text) if is_certain else None
            if value is None:
                self._unknown.add(name)
            else:
                self._environment[name] = value
            if name in DECISIVE and (strict or value is not None):
                self.sets[name] = value is not None and self.sets.get(name, True)
        if not is_certain or not words:
            return
        if words[0] == "unset":
            for name in set(words) & set(DECISIVE):
                self._environment.pop(name, None)
        elif words[1:2] == ["activate"] and words[2:]:
            self._activate(words[2])
        elif words[0] in ("source", ".") and words[1:]:
            if words[1].endswith("/bin/activate"):
                self._activate(words[2] if words[2:] else posixpath.dirname(posixpath.dirname(words[1])))
            elif "/etc/profile" not in words[1]:  # such as conda's, which only defines functions
                self._source(words[1])
        elif not assigns:
            self._source(words[-1] if words[0] in ("exec", "sh", "bash") else words[0], is_program=True)

    def _activate(self, name: str) -> None:
        """A conda environment by its name, or any by its folder."""
        folders = [name] if "/" in name else [f"{root}/envs/{name}" for root in CONDA_ROOTS]
        for folder in list(filter(self._files.is_dir, map(self._files.absolute, folders)))[:1]:
            self._environment["VIRTUAL_ENV"] = self._environment["CONDA_PREFIX"] = folder
            self._environment["PATH"] = f"{folder}/bin:{self._environment['PATH']}"
            for script in self._files.paths_in(f"{folder}/etc/conda/activate.d"):
                self._source(script, is_program=True)

    def _expanded(self, text: str) -> str | None:
        """None if it takes more than the values of variables."""

        def value(match: re.Match[str]) -> str:
            known = self._environment.get(match[1] or match[2] or match[4], "")
            return known and f"{match[5]}{known}{match[6]}" if match[4] else known or match[3] or ""

        if self._unknown.intersection(re.findall(r"\$\{?(\w+)", text)):
            return None
        expanded = REFERENCE.sub(value, text).replace('"', "").replace("'", "")
        return None if re.search(r"[$`*]", expanded) or len(expanded) > LARGEST_SCRIPT else expanded

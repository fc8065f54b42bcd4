"""What a distribution's Python files and its own page say: its module, how it is used, and what it imports."""

from __future__ import annotations

import os
import re
from collections import Counter
from functools import cached_property
from typing import Collection, Iterator

from ...facts.software import normalised
from .distributions import Distribution

LARGEST_SOURCE = 1 << 18
SAMPLED_FILES, LEAST_SHARE = 100, 0.04
MODULE_FILE = re.compile(r"^((?:[A-Za-z_]\w*/)*[A-Za-z_]\w*)\.(py|(?:[\w-]+\.)?(?:so|pyd)),", re.MULTILINE)
OWN_IMPORT = re.compile(r"^from (\.*)(\w[\w.]*) import", re.MULTILINE)
# Programs and tests, which an application does not import, and which may act when they are imported.
NOT_LIBRARY = re.compile(
    r"(^|\.)(tests?|testing|test_\w+|\w+_test|conftest|examples?|demos?|docs?|benchmarks?|scripts?|tools|bin|setup"
    r"|__main__|build)(\.|$)"
)


class Sources:
    def __init__(self, distribution: Distribution) -> None:
        self.distribution, self._files = distribution, distribution.root
        self._site = distribution.site

    @cached_property
    def modules(self) -> dict[str, str]:
        """The file of each, the outermost first. A compiled one has none."""
        found = {}
        for stem, ending in MODULE_FILE.findall(self.distribution.metadata("RECORD") or self._listed_by_egg()):
            name = re.sub(r"/__init__$", "", stem).replace("/", ".")
            if not NOT_LIBRARY.search(name) and (ending == "py" or "/" not in stem):
                found[name] = os.path.join(self._site, *f"{stem}.py".split("/")) if ending == "py" else ""
        return {name: found[name] for name in sorted(found, key=lambda name: (name.count("."), "._" in name, name))}

    def _listed_by_egg(self) -> str:
        """In the form of a RECORD."""
        tops = (
            self.distribution.metadata("top_level.txt") or self.distribution.metadata("EGG-INFO/top_level.txt")
        ).split()
        paths = [path for top in tops for path in self._files.walk(os.path.join(self._site, top))]
        paths += [path for top in tops for path in self._files.paths_in(self._site, f"{top}.")]
        return "".join(path[len(self._site) + 1 :].replace(os.sep, "/") + ",\n" for path in paths)

    @cached_property
    def top_modules(self) -> list[str]:
        """The one named like the distribution first, then the largest. In a namespace, pyannote.audio is one."""
        sizes: Counter[str] = Counter()
        for name in self.modules:
            steps = name.split(".")
            parents = (".".join(steps[:depth]) for depth in range(1, len(steps) + 1))
            sizes[next(parent for parent in parents if parent in self.modules)] += 1
        return sorted(sizes, key=lambda name: (normalised(name) != self.distribution.name, -sizes[name]))

    def usage(self) -> Iterator[str]:
        """The imports of its own modules in the examples of its page. The top module is often lazy, or empty."""
        pattern = r"^[ \t>|]*(?:from ([\w.]+) import +([\w, ]*)|import ([\w.]+))"
        for module, listed, plain in re.findall(pattern, self.distribution.page(), re.MULTILINE | re.ASCII):
            names = [name for name in map(str.strip, re.sub(r" as \w+", "", listed).split(",")) if name.isidentifier()]
            if (module or plain) in self.modules:
                yield f"from {module} import {', '.join(names)}" if names else f"import {module or plain}"

    def most_used(self) -> Iterator[str]:
        """Imports of the modules that most of its other modules import, for a package whose page shows none."""
        counts: Counter[str] = Counter()
        for name, path in self._sample():
            package = name.split(".") if path.endswith("__init__.py") else name.split(".")[:-1]
            for dots, rest in OWN_IMPORT.findall(self._read(path).decode(errors="replace")):
                counts[".".join([*package[: len(package) + 1 - len(dots)], rest]) if dots else rest] += 1
        return (f"import {name}" for name, count in counts.most_common() if count > 1 and name in self.modules)

    def importing(self, others: Collection[str]) -> Iterator[str]:
        """Its modules that import one of these as they load."""
        pattern = _import_of(others)
        return (name for name, path in self.modules.items() if pattern.search(self._read(path)))

    def is_built_on(self, others: Collection[str]) -> bool:
        """Whether a fair share of its modules import one of these. Many a library has one optional file that does."""
        sample, pattern = [path for _, path in self._sample()], _import_of(others)
        return sum(bool(pattern.search(self._read(path))) for path in sample) >= max(LEAST_SHARE * len(sample), 1)

    def mentions(self, word: str) -> bool:
        return any(word.encode() in self._read(path) for path in self.modules.values())

    def _sample(self) -> list[tuple[str, str]]:
        return list(self.modules.items())[:: len(self.modules) // SAMPLED_FILES + 1]

    def _read(self, path: str) -> bytes:
        return self._files.read_bytes(path, LARGEST_SOURCE)


def _import_of(modules: Collection[str]) -> re.Pattern[bytes]:
    return re.compile(rf"^(?:import|from) (?:{'|'.join(map(re.escape, modules))})\b".encode(), re.MULTILINE)

"""What the installed distributions require of one another."""

from __future__ import annotations

import re
from typing import Collection, Iterable, Iterator, Sequence

from ...analysis import imports
from ...facts import Dependency, Facts
from ...facts.software import normalised
from ...knowledge import breaks
from ...knowledge.versions import short
from ...specifiers import applies, checked, name_of
from .distributions import Distribution

FOR_AN_EXTRA = re.compile(r"""extra *== *['"]([\w.-]+)""")


class Dependencies:
    def __init__(self, facts: Facts, distributions: Sequence[Distribution]) -> None:
        self.installed = {one.name: one for one in distributions}
        self._markers = {
            "python_version": short(facts.python.version),
            "python_full_version": facts.python.version,
            "platform_system": facts.host.system.title(),
        }
        self._known: dict[tuple[str, str], list[Dependency]] = {}

    def of(self, name: str, extra: str = "") -> list[Dependency]:
        """Its requirements that apply here: the plain ones, or those that this extra adds."""
        if (name, extra) not in self._known:
            self._known[name, extra] = list(self.among(name, self.installed[name].requirements(), extra))
        return self._known[name, extra]

    def among(self, name: str, lines: Iterable[str], extra: str) -> Iterator[Dependency]:
        """The same for only some of its lines, since parsing is slow."""
        for line in lines:
            extras = {normalised(one): one for one in FOR_AN_EXTRA.findall(line)} or {"": ""}
            if normalised(extra) not in extras:
                continue
            try:
                stated = checked(line)
            except ValueError:
                continue
            if applies(stated.marker, {**self._markers, "extra": extras[normalised(extra)]}):
                wanted, its_extras = normalised(stated.name), tuple(filter(None, stated.extras.split(",")))
                version = self.installed[wanted].version if wanted in self.installed else ""
                yield Dependency(name, wanted, stated.specifier, version, its_extras, stated.address)

    def optional(self, name: str, but_for: Collection[str]) -> set[str]:
        """The names that its extras require, but for these extras."""
        lines = ((line, FOR_AN_EXTRA.search(line)) for line in self.installed[name].requirements())
        return {normalised(name_of(line)) for line, extra in lines if extra and normalised(extra[1]) not in but_for}

    def below(self, roots: Iterable[str]) -> Iterator[Dependency]:
        """All that these distributions require, directly or not."""
        waiting = [(name, "") for name in dict.fromkeys(roots) if name in self.installed]
        seen = set(waiting)
        for name, extra in waiting:
            for dependency in self.of(name, extra):
                yield dependency
                more = [(dependency.name, one) for one in ("", *dependency.extras) if dependency.installed]
                waiting += [one for one in more if one not in seen]
                seen.update(more)

    def is_unmet(self, dependency: Dependency) -> bool:
        """Another edition will do, such as OpenCV's headless one."""
        if not dependency.installed:
            return not any(name in self.installed for name in breaks.siblings(dependency.name))
        return not imports.is_met(dependency)

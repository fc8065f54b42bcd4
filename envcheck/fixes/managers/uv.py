"""The commands that change the packages of a uv project."""

from __future__ import annotations

from typing import Iterator, Sequence

from ...facts import Declared
from ...facts.software import file_name
from ...specifiers import name_of
from ...text import Text, joined, sentences
from .. import shell
from . import manifest, pip
from .projects import NEVER, Manager, as_options, grouped

BY_HAND = Text(
    "{name} has several sources, so edit {file} by hand.",
    "{name} 有多个来源，因此请手动编辑 {file}。",
)
REQUIRE = Text("In {section}, require {lines}.", "在 {section} 中改为要求 {lines}。")
REMOVE = Text("Remove {name}.", "删除 {name}。")
ADD_INDEX = Text("Add a [[tool.uv.index]] with {lines}.", "添加一个 [[tool.uv.index]]，内容为 {lines}。")
DELETE_SOURCE = Text(
    'In [tool.uv.sources], for {names}, delete the entry with index = "{old}".',
    '在 [tool.uv.sources] 中，删除 {names} 下 index = "{old}" 的条目。',
)
CHANGE_SOURCE = Text(
    'In [tool.uv.sources], for {names}, change index = "{old}" to "{new}".',
    '在 [tool.uv.sources] 中，把 {names} 的 index = "{old}" 改为 "{new}"。',
)
ADD_SOURCE = Text(
    "In [tool.uv.sources], for {names}, add {entry}.", "在 [tool.uv.sources] 中，为 {names} 添加 {entry}。"
)
THEN_SYNC = Text("Then sync, and run envcheck again.", "然后重新同步，并再运行一次 envcheck。")


def _section(place: Declared) -> str:
    """Its key in pyproject.toml; empty for the main list."""
    if place.extra:
        return f"optional-dependencies.{place.extra}"
    return f"dependency-groups.{place.group}" if place.group else ""


def _index_table(name: str, address: str) -> list[str]:
    return [
        f'name = "{name}"',
        f'url = "{address}"',
        *['format = "flat"'] * address.endswith(".html"),
        "explicit = true",
    ]


class Uv(Manager):
    name = "uv"

    def commands(self) -> list[str]:
        groups = grouped(self.wanted, lambda one: self._place(one.place))
        adds = [(*place, *(one.text for one in wanted)) for place, wanted in groups.items()]
        stale = [*self.removed, *(one.place for one in self.wanted if one.anew)]
        removes = [self._uv("remove", "--frozen", *self._place(one), name_of(one.name)) for one in stale]
        by_hand = [*self._sources(), *map(self._override, self.kept_out)]
        if len(adds) == 1 and not (removes or by_hand or self.reinstalled or self._selection()):
            return self._in_environment(self._uv("add", *["--no-sync"] * bool(self.facts.listing), *adds[0]))
        # Without --raw-sources, uv would make a mirror that a variable names the source of what it adds.
        edits = [*by_hand, *(self._uv("add", "--frozen", "--raw-sources", *add) for add in adds)]
        lines = self.restoring(removes, [*edits, self._uv("lock")]) if removes or edits else []
        if self.facts.listing:
            return lines
        # The new files are in place, and in uv's cache, before the old ones go.
        again = [word for name in self.reinstalled for word in ("--reinstall-package", name)]
        lines += self._sync(*again, *pip.past_uvs_cache(self.installs))
        leaving = [name for name in self.leaving if self.facts.package(name)]
        uninstall = self.run("pip", "uninstall", "--python", shell.interpreter(self.facts), *leaving, *self.reinstalled)
        return [*lines, uninstall, *self._sync()] if leaving else lines

    def upgrade(self, names: Sequence[str]) -> list[str]:
        return self._sync(*(word for name in names for word in ("--upgrade-package", name)))

    def _source_edit(self) -> Text:
        """An extra for the CPU build stays one, and of an unknown extra nothing can be said."""
        on_cpu = {one.name for one in self.project.sources if one.address.rstrip("/").endswith("/cpu")}
        places = [one.place for one in self.among_sources]
        if not all(map(self._is_chosen, places)) or any(one.source in on_cpu and _section(one) for one in places):
            return super()._source_edit()
        lines = grouped(self.wanted, lambda one: (_section(one.place),))
        edits = [
            REQUIRE(section=section or "dependencies", lines=joined(dict.fromkeys(str(one.requirement) for one in own)))
            for (section,), own in lines.items()
        ]
        edits += (REMOVE(name=one.name) for one in self.removed)
        # A line whose source has a marker is there twice: with that source, and without for other systems.
        sourced = {one.name for one in places if one.source}
        moving = [one for one in self.wanted if one.place.source or one.requirement.name not in sourced]
        moving = [one for one in moving if one.address or (one.anew and one.place.source)]
        for (old, address), own in grouped(moving, lambda one: (one.place.source, one.address)).items():
            names = joined(dict.fromkeys(one.requirement.name for one in own))
            if not address:
                edits.append(DELETE_SOURCE(names=names, old=old))
                continue
            new, is_there = self.source_name(address)
            edits += [] if is_there else [ADD_INDEX(lines=joined(_index_table(new, address)))]
            only = "".join(f', {key} = "{name}"' for key in ("extra", "group") if (name := getattr(own[0].place, key)))
            entry = f'{{ index = "{new}"{only} }}'
            edits.append(CHANGE_SOURCE(names=names, old=old, new=new) if old else ADD_SOURCE(names=names, entry=entry))
        return sentences(BY_HAND(file=file_name(self.manifest), name=places[0].name), *edits, THEN_SYNC)

    def _uv(self, verb: str, *arguments: str) -> str:
        return self.run(verb, "--project", shell.path(self.project.folder), *arguments)

    def _place(self, place: Declared) -> tuple[str, ...]:
        return as_options(package=place.member, group=place.group, optional=place.extra)

    def _selection(self) -> list[str]:
        """What a plain sync would leave as it is, though the lock has moved."""
        chosen = [as_options(extra=name) for name in self.extras]
        chosen += [as_options(group=name) for name in self.groups if name != "dev"]
        members = ["--all-packages"] if any(one.member for one in self.project.declared) else []
        return [*members, *(word for option in chosen for word in option)]

    def _sync(self, *options: str) -> list[str]:
        return self._in_environment(self._uv("sync", "--inexact", *self._selection(), *options))

    def _in_environment(self, line: str) -> list[str]:
        folder = self.project.environment
        return shell.with_variable(self.host, "UV_PROJECT_ENVIRONMENT", folder, line) if folder else [line]

    def _sources(self) -> Iterator[str]:
        """`uv add --index` would open the index to every package."""
        for address, names in self.by_index().items():
            name, is_there = self.source_name(address)
            if not is_there:
                yield manifest.add_uv_index(self.facts, self.manifest, *_index_table(name, address))
            yield manifest.set_uv_sources(self.facts, self.manifest, dict.fromkeys(names, name))

    def _override(self, name: str) -> str:
        return manifest.add_uv_override(self.facts, self.manifest, f'"{name}; {NEVER}"')

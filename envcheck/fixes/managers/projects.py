"""The commands that change the packages of a uv, Poetry or pixi project, so that its manifest and its lock agree."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Callable, Iterator, NamedTuple, Sequence

from ...facts import Declared, Facts, Project
from ...facts.software import file_name, normalised
from ...knowledge import builds, libraries, wheels
from ...knowledge.frameworks import description
from ...knowledge.versions import major, short
from ...specifiers import Requirement, allows, combined, name_of, parse
from ...text import Text, joined, sentences
from .. import shell
from ..actions import Install, InstallBuild
from . import manifest, pip

FLAVOURED = re.compile(r"/(cpu|cu[0-9]+|rocm[0-9.]+)\b")  # in the address of a vendor's index
NEVER = "sys_platform == 'never'"  # a marker that holds nowhere, which keeps a package out

NOT_AT_HAND = Text(
    "This environment belongs to a {manager} project, but `{manager}` was not found. Run this where it is installed.",
    "该环境属于一个 {manager} 项目，但没有找到 `{manager}`。请在装有它的地方执行。",
)
SEVERAL_SOURCES = Text(
    "{file} takes {name} from several indexes. Choose the extra or group that has this build, or edit its source.",
    "{file} 中 {name} 来自多个索引。请选用带有该构建的 extra 或 group，或修改其来源。",
)
NO_OVERRIDE = Text(
    "Another package requires {name}, and Poetry cannot leave it out, so each `poetry install` undoes this.",
    "另一个软件包依赖 {name}，而 Poetry 无法将其排除，因此每次 `poetry install` 都会撤销此更改。",
)
OTHER_SYSTEMS = Text(
    "{file} has a line of {name} for other systems or Pythons, which this would break. Edit the one for this machine.",
    "{file} 中还有针对其他系统或 Python 的 {name} 条目，这些命令会破坏它。请手动修改适用于本机的那一条。",
)
READ_ONLY = Text("You may not write to {file}.", "你没有 {file} 的写权限。")
SOURCE_BY_HAND = Text("In {file}, make {name} come from {source}.", "请在 {file} 中让 {name} 取自 {source}。")
DEFAULT_INDEX = Text("the default index", "默认索引")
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


class Wanted(NamedTuple):
    """A line that the manifest gains, or that takes the place of `place`."""

    requirement: Requirement
    place: Declared
    address: str = ""  # of the index that it must come from
    conda: bool = False
    anew: bool = False  # the old line has a bound, an extra or a source that must go

    @property
    def text(self) -> str:
        return f"{self.requirement}; {self.place.marker}" if self.place.marker else str(self.requirement)


class Manager:
    """What a plan changes in a project. Each subclass words that for its program."""

    name = ""

    def __init__(self, facts: Facts, project: Project, installs: Sequence[Install]) -> None:
        self.facts, self.host, self.project, self.installs = facts, facts.host, _with_joined_lines(project), installs
        self.manifest = shell.path(project.manifest)
        self.extras = [name for name in project.installed_extras if self._is_in_use(extra=name)]
        self.groups = [name for name in project.installed_groups if self._is_in_use(group=name)]
        self.wanted = list({(one.requirement.name, one.place): one for one in self._wanted()}.values())
        for one in (one for one in self.wanted if len(project.declaring(one.requirement.name)) < 2):
            self.extras += [one.place.extra] if one.place.extra not in ("", *self.extras) else []
            self.groups += [one.place.group] if one.place.group not in ("", *self.groups) else []
        named = {name_of(line) for install in installs for line in install.requirements}
        self.replaced = list(dict.fromkeys(name_of(name) for install in installs for name in install.replaces))
        self.leaving = [name for name in self.replaced if name not in named]
        self.removed = [one for name in self.leaving for one in self.project.declaring(name) if self._applies(one)]
        places = (*self.removed, *(one.place for one in self.wanted))
        members = filter(None, (one.member_manifest for one in places))
        self.manifests = list(dict.fromkeys([project.manifest, *members]))
        self.kept_out = [name for name in self.leaving if self._is_brought_by_another(name)]
        self.reinstalled = list(dict.fromkeys(self._reinstalled()))
        moving = (one for one in self.wanted if one.anew or one.address)
        self.among_sources = [one for one in moving if self._has_several_sources(one.requirement.name)]

    def commands(self) -> list[str]:
        raise NotImplementedError

    def upgrade(self, names: Sequence[str]) -> list[str]:
        """To the newest releases that the manifest allows."""
        raise NotImplementedError

    def obstacle(self) -> Text | None:
        """Why these commands would not do."""
        file = file_name(self.manifest)
        closed = [path for path in self.project.read_only if path in self.manifests or path.endswith(".lock")]
        if closed and (self.wanted or self.removed or self.kept_out) and shell.syntax(self.host) != "dockerfile":
            return READ_ONLY(file=closed[0])
        if self.among_sources:
            return self._source_edit()
        for place in (*self.removed, *(one.place for one in self.wanted if one.anew or one.address)):
            if not all(map(self._applies, self.project.declaring(place.name))):
                return OTHER_SYSTEMS(file=file, name=place.name)
        # A member of a workspace takes its sources from the root, where `uv remove` leaves them.
        inherits = any(one.place.member and not one.place.source for one in self.wanted)
        shadowing = [
            one for one in self.project.sources if (inherits or not one.explicit) and FLAVOURED.search(one.address)
        ]
        for install in self.installs if shadowing else ():
            if isinstance(install, InstallBuild) and not install.index and not install.conda:
                return SOURCE_BY_HAND(file=file, name=name_of(install.requirements[0]), source=DEFAULT_INDEX)
        return None if self.project.program else NOT_AT_HAND(manager=self.name)

    def run(self, *arguments: str) -> str:
        return shell.command(self.host, shell.known_program(self.project.program, [self.name]), *arguments)

    def has_build(self) -> bool:
        return any(isinstance(install, InstallBuild) for install in self.installs)

    def source_name(self, address: str) -> tuple[str, bool]:
        """The name of this index, and whether the manifest has it already."""
        for source in self.project.sources:
            if source.address.rstrip("/") == address.rstrip("/") and re.fullmatch(r"\w[\w.-]*", source.name):
                return source.name, True
        vendor, flavour = re.search(r"(\w+)\.org", address), re.search(r"cu[0-9]+", address)
        name = f"{vendor[1] if vendor else 'gpu'}-{flavour[0] if flavour else 'builds'}"
        return f"{name}-gpu" if name in (source.name for source in self.project.sources) else name, False

    def by_index(self) -> dict[str, list[str]]:
        """The packages that must come from each index."""
        names: dict[str, dict[str, None]] = {}
        for one in self.wanted:
            names.setdefault(one.address, {})[one.requirement.name] = None
        return {address: list(own) for address, own in names.items() if address}

    def restoring(self, optional: Sequence[str], lines: Sequence[str]) -> list[str]:
        """Edits that leave the manifests as they were, unless all work. The `optional` ones fail if run twice."""
        host = self.host
        pairs = [
            (shell.quote(shell.path(file), host), shell.scratch(host, f"manifest{at or ''}"))
            for at, file in enumerate(self.manifests)
        ]
        undo = [shell.copy(host, saved, file) for file, saved in pairs]
        return [
            *shell.make_scratch(host),
            *(shell.copy(host, file, saved) for file, saved in pairs),
            *(shell.may_fail(host, line) for line in optional),
            *(shell.undoing(host, line, undo) for line in lines),
            shell.remove_scratch(host),
        ]

    def _source_edit(self) -> Text:
        """No manager has a command that changes one of a package's sources, and keeps the others."""
        return SEVERAL_SOURCES(file=file_name(self.manifest), name=self.among_sources[0].requirement.name)

    def _is_chosen(self, place: Declared) -> bool:
        return place.extra in ("", *self.extras) and place.group in ("", *self.groups)

    def _is_in_use(self, extra: str = "", group: str = "") -> bool:
        """Extras such as cpu and cu128 name the same packages, and exclude each other. Only a version's tag tells."""
        if self.facts.listing:  # it was read for these very extras
            return True
        addresses = {source.name: source.address for source in self.project.sources}
        for place in (one for one in self.project.declared if (one.extra, one.group) == (extra, group)):
            tag = self._version(place.name).partition("+")[2]
            if self._has_several_sources(place.name) and not (tag and tag in addresses.get(place.source, "")):
                return False
        return True

    def _has_several_sources(self, name: str) -> bool:
        return len({place.source for place in self.project.declaring(name)}) > 1

    def _wanted(self) -> Iterator[Wanted]:
        lines = combined(line for install in self.installs for line in install.requirements)
        merged = {requirement.name: requirement for requirement in map(parse, lines)}
        for install in self.installs:
            address = install.index[-1] if install.index else ""
            for requirement in (merged[name] for name in map(name_of, install.requirements) if name):
                is_build = isinstance(install, InstallBuild) or (bool(address) and not install.reinstall)
                for place in self._places(requirement, install):
                    wanted = self._line(requirement, place, is_build)
                    yield from [wanted._replace(address=address, conda=install.conda)] if wanted else []

    def _places(self, requirement: Requirement, install: Install) -> list[Declared]:
        """Where it stands already. Else in the group of the package that it replaces, or of the framework."""
        name = normalised(requirement.name)
        related = [*install.replaces, *(one.distribution for one in self.facts.frameworks)]
        here = list(filter(self._applies, self.project.declared))
        own = [one for one in here if one.name == name]
        in_use = list(filter(self._is_chosen, here))
        if self._has_several_sources(name):  # the other extras are for other machines
            own = [one for one in own if one in in_use] or own
        beside = next((one for other in related for one in in_use if one.name == other), Declared(name))
        return own or [replace(beside, name="", specifier="", extras=(), marker="", source="", conda=False)]

    def _applies(self, place: Declared) -> bool:
        from ...requirements.entries import Target  # slow to import

        try:
            target = Target(self.facts.python.version, self.host.system, self.host.machine)
            return not place.marker or target.meets(place.marker)
        except ValueError:
            return False

    def _line(self, requirement: Requirement, place: Declared, is_build: bool) -> Wanted | None:
        """pip is told which packages to hold and which may move. A lock needs neither, unless a line binds it."""
        installed, framework = self._version(requirement.name), self.facts.framework(wheels.framework_of(place.name))
        for_cuda = framework.extras if framework and requirement.extras else ()
        kept = (name_of(extra) for extra in place.extras if extra not in for_cuda)
        extras = ",".join(dict.fromkeys(filter(None, [*kept, *requirement.extras.split(",")])))
        line = requirement._replace(extras=extras)
        loses_extra = not set(place.extras) <= set(extras.split(","))
        if is_build or requirement.extras or not installed or not allows(requirement.specifier, installed):
            return Wanted(line, place, anew=loses_extra or (is_build and bool(place.source)))
        is_held = not requirement.specifier and bool(place.specifier) and not self._is_reinstall(requirement.name)
        return Wanted(line, place, anew=True) if is_held else None

    def _is_reinstall(self, name: str) -> bool:
        return any(one.reinstall and name in map(name_of, one.requirements) for one in self.installs)

    def _version(self, name: str) -> str:
        """Of an installed package. One that is only known to require another has no known version."""
        package, dependencies = self.facts.package(builds.distribution_of_conda(name)), self.facts.dependencies
        stated = [one.installed for one in dependencies if one.name == name]
        stated += ["0" for one in dependencies if one.package == name]
        return package.version if package else next(iter(stated), "")

    def _is_brought_by_another(self, name: str) -> bool:
        """NVIDIA's wheels and a framework's plugins leave with the build that brought them."""
        plugins = (one for own in self.facts.frameworks for one in description(own.name).editions if one.plugin)
        own = {name for one in plugins for name in (one.distribution, *one.parts)}
        if name.startswith(("nvidia-", "cuda-")) or name in own or not self.facts.package(name):
            return False
        return not self.project.declaring(name) or any(one.name == name for one in self.facts.dependencies)

    def _reinstalled(self) -> Iterator[str]:
        """What is damaged, and what loses files when the replaced packages go: cuDNN's wheels share theirs."""
        for install in self.installs:
            if install.reinstall or install.replaces:
                yield from filter(None, map(name_of, install.requirements))
            build = install.build if isinstance(install, InstallBuild) else None
            for family, sharing in libraries.sharing_files().items():
                if build and not set(sharing).isdisjoint(install.replaces):
                    yield libraries.pip_name(family, build.cuda)


def _with_joined_lines(project: Project) -> Project:
    """Poetry keeps a package's bounds under [project], and its source in a second line under [tool.poetry]."""
    places: list[Declared] = []
    for one in project.declared:
        same = [at for at, first in enumerate(places) if (first.name, first.group) == (one.name, one.group)]
        if project.manager == "poetry" and one.source and not one.specifier and same:
            places = [replace(first, source=one.source) if at in same else first for at, first in enumerate(places)]
        else:
            places.append(one)
    return replace(project, declared=tuple(places))


def _options(**values: str) -> tuple[str, ...]:
    return tuple(word for name, value in values.items() if value for word in (f"--{name}", name_of(value)))


def _grouped(
    wanted: Sequence[Wanted], options: Callable[[Wanted], tuple[str, ...]]
) -> dict[tuple[str, ...], list[Wanted]]:
    groups: dict[tuple[str, ...], list[Wanted]] = {}
    for one in wanted:
        groups.setdefault(options(one), []).append(one)
    return groups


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
        groups = _grouped(self.wanted, lambda one: self._place(one.place))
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
        lines = _grouped(self.wanted, lambda one: (_section(one.place),))
        edits = [
            REQUIRE(section=section or "dependencies", lines=joined(dict.fromkeys(str(one.requirement) for one in own)))
            for (section,), own in lines.items()
        ]
        edits += (REMOVE(name=one.name) for one in self.removed)
        # A line whose source has a marker is there twice: with that source, and without for other systems.
        sourced = {one.name for one in places if one.source}
        moving = [one for one in self.wanted if one.place.source or one.requirement.name not in sourced]
        moving = [one for one in moving if one.address or (one.anew and one.place.source)]
        for (old, address), own in _grouped(moving, lambda one: (one.place.source, one.address)).items():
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
        return _options(package=place.member, group=place.group, optional=place.extra)

    def _selection(self) -> list[str]:
        """What a plain sync would leave as it is, though the lock has moved."""
        chosen = [_options(extra=name) for name in self.extras]
        chosen += [_options(group=name) for name in self.groups if name != "dev"]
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


class Poetry(Manager):
    """Each of its commands leaves the manifest alone if it fails."""

    name = "poetry"

    def obstacle(self) -> Text | None:
        return NO_OVERRIDE(name=self.kept_out[0]) if self.kept_out else super().obstacle()

    def commands(self) -> list[str]:
        if self.kept_out or not (self.wanted or self.removed):  # Poetry accepts a reinstall of the locked release
            return pip.commands(self.facts, self.installs)
        lines = []
        for address in self.by_index():
            name, is_there = self.source_name(address)
            lines += [] if is_there else self._poetry("source", "add", "--priority=explicit", name, address)
        for options, wanted in _grouped(self.wanted, self._place).items():
            # Given a bare name that it has already, it would do nothing.
            bounded = [str(one.requirement._replace(specifier=one.requirement.specifier or ">=0")) for one in wanted]
            *before, add = self._poetry("add", "--lock", *options, *bounded)
            # It refuses a release, such as Triton's, that ends at an earlier Python than the project's range does.
            this_python = f"--python=~{short(self.facts.python.version)}"
            *_, narrowly = self._poetry("add", "--lock", this_python, *options, *bounded)
            has_caps = self.has_build() and not wanted[0].place.marker
            lines += [*before, shell.or_else(self.host, add, narrowly) if has_caps else add]
        for place in self.removed:
            *before, remove = self._poetry("remove", "--lock", *_options(group=place.group), name_of(place.name))
            lines += [*before, shell.may_fail(self.host, remove)]
        if self.facts.listing:
            return lines
        selection = [word for name in self.extras for word in _options(extras=name)]
        selection += [word for name in self.groups for word in _options(**{"with": name})]
        install = self._poetry("install", "--no-root", *selection)
        # It cannot reinstall. By then the new files are in its cache.
        stale = pip.uninstall(self.facts, list(dict.fromkeys([*self.replaced, *self.reinstalled])))
        return [*lines, *install, *stale, *install] if stale else [*lines, *install]

    def upgrade(self, names: Sequence[str]) -> list[str]:
        return self._poetry("update", *names)

    def _poetry(self, *arguments: str) -> list[str]:
        """Poetry changes whichever environment is active."""
        line = self.run("--no-interaction", "--directory", shell.path(self.project.folder), *arguments)
        prefix = self.facts.python.prefix
        return shell.with_variable(self.host, "VIRTUAL_ENV", prefix, line) if prefix else [line]

    def _place(self, wanted: Wanted) -> tuple[str, ...]:
        """`poetry add` writes the whole line again, so it must be told what the old one had."""
        default = next((source.name for source in self.project.sources if not source.explicit), "pypi")
        old = default if wanted.anew and wanted.requirement.specifier and wanted.place.source else wanted.place.source
        source = self.source_name(wanted.address)[0] if wanted.address else old
        markers = (f"--markers={wanted.place.marker}",) if wanted.place.marker else ()
        return (*_options(group=wanted.place.group, optional=wanted.place.extra, source=source), *markers)


class Pixi(Manager):
    name = "pixi"

    def obstacle(self) -> Text | None:
        for address, names in self.by_index().items():
            if address.endswith(".html"):  # it takes a page of links only for all packages at once
                return SOURCE_BY_HAND(file=file_name(self.manifest), name=names[0], source=address)
        return super().obstacle()

    def commands(self) -> list[str]:
        stale = [*self.removed, *(one.place for one in self.wanted if one.place.name and one.address)]
        removes = [
            self._pixi("remove", "--no-install", *self._place(one, one.conda), name_of(one.name)) for one in stale
        ]
        cudas = [one for one in self.wanted if one.conda and one.requirement.name == "cuda-version"]
        edits = [self._require_cuda(one) for one in cudas if self.has_build()]
        edits += [self._from_index(one) for one in self.wanted if one.address]
        edits += map(self._override, self.kept_out)
        plain = [one for one in self.wanted if not one.address]
        groups = _grouped(plain, lambda one: self._place(one.place, one.conda))
        adds = [
            self._pixi("add", "--no-install", *place, *(str(one.requirement) for one in wanted))
            for place, wanted in groups.items()
        ]
        environment = _options(environment=self.project.environment)
        lines = self.restoring(removes, [*edits, *adds, self._pixi("lock")]) if removes or edits else adds
        if self.facts.listing:
            return lines
        lines.append(self._pixi("install", *environment))
        return [*lines, self._pixi("reinstall", *environment, *self.reinstalled)] if self.reinstalled else lines

    def upgrade(self, names: Sequence[str]) -> list[str]:
        return [self._pixi("update", *names)]

    def _pixi(self, verb: str, *arguments: str) -> str:
        return self.run(verb, "--manifest-path", self.manifest, *arguments)

    def _place(self, place: Declared, conda: bool) -> tuple[str, ...]:
        return (*(() if conda else ("--pypi",)), *_options(feature=place.group))

    def _table(self, name: str, feature: str = "") -> str:
        keys = ["tool", "pixi"] if self.manifest.endswith("pyproject.toml") else []
        return ".".join([*keys, *(["feature", name_of(feature)] if feature else []), name])

    def _require_cuda(self, wanted: Wanted) -> str:
        words = ("add", "cuda", str(major(wanted.requirement.version)), *_options(feature=wanted.place.group))
        return self.run("workspace", "--manifest-path", self.manifest, "system-requirements", *words)

    def _from_index(self, wanted: Wanted) -> str:
        name, specifier = wanted.requirement.name, wanted.requirement.specifier
        line = f'{name} = {{ version = "{specifier}", index = "{wanted.address}" }}'
        return manifest.add_to_table(
            self.facts, self.manifest, self._table("pypi-dependencies", wanted.place.group), line
        )

    def _override(self, name: str) -> str:
        line = f'{name} = {{ version = "*", env-markers = "{NEVER}" }}'
        return manifest.add_to_table(self.facts, self.manifest, self._table("pypi-options.dependency-overrides"), line)


MANAGERS = {manager.name: manager for manager in (Uv, Poetry, Pixi)}

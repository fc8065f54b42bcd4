"""Find the applications of the stack, and choose what to import of each.

An application is whatever requires a framework, directly or through other packages. Those that no other one requires
are what the user asked for.
"""

from __future__ import annotations

import os
import re
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Collection, Iterable, Iterator, Mapping, NamedTuple, Sequence

from ...facts import Dependency, Facts, Host, Package
from ...knowledge import breaks, imports
from ...knowledge.frameworks import description, descriptions
from ...knowledge.versions import major
from ..files import Files
from .dependencies import Dependencies
from .distributions import Distribution
from .frameworks import own_distributions
from .interpreter import Interpreter
from .sources import Sources

MOST_APPLICATIONS = 40
MOST_EXAMPLES, MOST_USERS_OF_ONE, MOST_USERS = 2, 4, 16
DEVELOPERS_EXTRAS = ("dev", "develop", "development", "test", "tests", "testing", "doc", "docs", "all", "typing")


class Importable(NamedTuple):
    package: str  # a distribution, or the module itself if the user named it
    module: str
    after: str = ""  # the framework to import first, for a compiled extension
    then: str = ""  # Python that finishes a lazy import
    examples: tuple[str, ...] = ()  # imports from its own page, or of its central modules
    users_of_unmet: tuple[str, ...] = ()  # imports of its modules that use a requirement which is not met
    unmet_names: tuple[str, ...] = ()  # those requirements' distributions and modules
    absent: tuple[str, ...] = ()  # its own requirements that are not installed
    left_out: str = ""  # why it is not imported: editable or too-many


class Applications:
    def __init__(self, facts: Facts, python: Interpreter, distributions: Sequence[Distribution]) -> None:
        self._facts, self._python = facts, python
        self._dependencies = Dependencies(facts, distributions)
        self._installed = self._dependencies.installed
        self._sources = {one.name: Sources(one) for one in distributions}

    @cached_property
    def _frameworks(self) -> dict[str, str]:
        """The framework that each of their distributions belongs to."""
        named = {one: name for name in descriptions() for one in own_distributions(name)}
        return {**named, **{one.distribution: one.name for one in self._facts.frameworks}}

    @cached_property
    def _required(self) -> dict[str, set[str]]:
        """What each distribution requires, with the extras that others ask of it."""
        required: dict[str, set[str]] = {name: set() for name in self._installed}
        for dependency in self._dependencies.below(self._installed):
            required[dependency.package] |= {dependency.name} - {dependency.package}
        return required

    def _reach(self, names: Iterable[str]) -> set[str]:
        """These, and all that they require."""
        reached = list(dict.fromkeys(names))
        for name in reached:
            reached += self._required.get(name, set()).difference(reached)
        return set(reached)

    @cached_property
    def _extensions(self) -> dict[str, Importable]:
        others = (one for one in self._installed.values() if not one.name.startswith("nvidia-"))
        has_framework = any(map(self._python.folder_of, imports.extended_frameworks()))
        return {row.package: row for one in others if has_framework for row in _extension(one, self._python)}

    def _is_own(self, name: str) -> bool:
        """An editable install or the user's project. A custom op or a toolkit built from a clone is neither."""
        distribution = self._installed[name]
        in_source_folder = distribution.info.endswith(".egg-info") and "-packages" not in distribution.info
        from_folder = '"dir_info"' in distribution.metadata("direct_url.json")
        is_project = from_folder and name not in self._extensions and name not in imports.known()
        return in_source_folder or distribution.is_editable or is_project

    def _users_of(self, frameworks: Collection[str]) -> set[str]:
        """The distributions that use one of these frameworks directly."""
        editions = {one for one, name in self._frameworks.items() if name in frameworks}
        present = [name for name in frameworks if self._facts.framework(name)]
        users = {name for name, required in self._required.items() if required & editions}
        users |= {name for name, row in imports.known().items() if name in self._installed and row.uses in frameworks}
        users |= {name for name, row in self._extensions.items() if row.after in frameworks}
        # Many leave the choice of an edition to the user, as nearly all do with Paddle. Then only their code tells.
        needed = {one for name, required in self._required.items() if not self._is_own(name) for one in required}
        # One that another application may use is not what the user asked for, and is often left from an old release.
        needed.update(one for name in users for one in self._dependencies.optional(name, DEVELOPERS_EXTRAS))
        for name in self._installed.keys() - needed - users if present else ():
            offered = self._dependencies.optional(name, DEVELOPERS_EXTRAS) & editions
            if any(self._frameworks[one] in present for one in offered) or self._sources[name].is_built_on(present):
                users.add(name)
        return users - self._frameworks.keys()

    @cached_property
    def _all(self) -> list[str]:
        users = self._users_of(descriptions()) | {name for name, row in imports.known().items() if row.uses == "cuda"}
        return [name for name in self._installed if name not in self._frameworks and self._reach([name]) & users]

    @cached_property
    def _tops(self) -> list[str]:
        others = [name for name in self._all if not self._is_own(name)]
        below = {name: self._reach(self._required[name]) for name in others}
        # Two that require each other are both at the top.
        return [name for name in others if all(one in below[name] for one in others if name in below[one])]

    def to_import(self) -> list[Importable]:
        """Besides the top ones, those that their users may load lazily or not at all, and those that may be broken."""
        versions = {name: one.version for name, one in self._installed.items()}
        rows = breaks.between(versions, self._facts.host.system)
        suspects = [row.package.among(versions) for row in rows if row.fails == "import"]
        asked_for = [name for name in self._all if _was_requested(self._installed[name])]
        listed = [name for name in imports.known() if name in self._installed]
        by_module: dict[str, Importable] = {}
        for name in dict.fromkeys([*self._tops, *asked_for, *listed, *self._extensions, *suspects]):
            if name not in self._frameworks and not self._is_own(name):
                for row in self._importables(name):
                    by_module.setdefault(row.module, row)
        wanted = [row for row in by_module.values() if row.module not in descriptions()]
        wanted[MOST_APPLICATIONS:] = [row._replace(left_out="too-many") for row in wanted[MOST_APPLICATIONS:]]
        return wanted + [Importable(name, "", left_out="editable") for name in self._all if self._is_own(name)]

    def _importables(self, name: str) -> Iterator[Importable]:
        listed, extension = imports.known().get(name, imports.Listed()), self._extensions.get(name)
        # A distribution without code stands for the one that holds it, as docling does for docling-slim.
        required = [one.name for one in self._dependencies.of(name) if one.installed and not self._is_own(one.name)]
        holders = [name] if self._sources[name].modules else [one for one in required if one.startswith(name)]
        sources = self._sources[(holders or [name])[0]]
        module = listed.module or next(iter(sources.top_modules), extension.module if extension else "")
        if not module:
            parts = (one for one in required if one in self._all and self._sources[one].modules)
            yield from (row for one in parts for row in self._importables(one))
            return
        after = listed.after or (extension.after if extension else "")
        row = Importable(name, module, after if self._python.folder_of(after) else "", listed.then)
        if name in self._tops or _was_requested(self._installed[name]):
            row = row._replace(examples=() if listed.then else _examples(sources, module))
        yield self._with_unmet(row, sources) if name in self._all else row

    def _with_unmet(self, row: Importable, sources: Sources) -> Importable:
        """A requirement is also unmet where something below it is."""
        below = list(self._dependencies.below([row.package]))
        own = [one for one in below if one.package in (row.package, sources.distribution.name)]
        # A plug-in may ask for another release of the application itself, which every traceback would then name.
        unmet = [one for one in below if self._dependencies.is_unmet(one) and one.name != row.package]
        users: list[str] = []
        for dependency in sorted(own, key=lambda one: one not in unmet) if unmet else ():
            if dependency in unmet or self._reach([dependency.name]) & {one.package for one in unmet} - {row.package}:
                users += islice(sources.importing(self._modules_of(dependency)), MOST_USERS_OF_ONE)
            if len(users) >= MOST_USERS:
                break
        return row._replace(
            users_of_unmet=tuple(f"import {module}" for module in dict.fromkeys(users)),
            unmet_names=tuple({name: None for one in unmet for name in (one.name, *self._modules_of(one))}),
            absent=tuple(dict.fromkeys(one.name for one in own if one in unmet and not one.installed)),
        )

    def _modules_of(self, dependency: Dependency) -> list[str]:
        """Those of an absent distribution have to be guessed from its name."""
        guessed = imports.modules_of(dependency.name)
        return (self._sources[dependency.name].top_modules if dependency.installed else []) or guessed

    def described(self, facts: Facts, imported: Iterable[Importable]) -> tuple[Package, ...]:
        """The packages of these facts, with the applications that the rules will speak of."""
        preloaded = dict.fromkeys(need.package for need in facts.needs if need.via == "preload")
        skipping = [name for framework in preloaded for name in self._skipping_preload(framework)]
        packages = {package.name: package for package in facts.packages}
        for name in (*(row.package for row in imported if row.package in self._installed), *skipping):
            one = self._installed[name]
            package = packages.get(name) or Package(name, one.version, (), one.from_index, one.by_conda)
            packages[name] = replace(package, skips_preload=name in skipping)
        return tuple(packages[name] for name in sorted(packages))

    def _skipping_preload(self, framework: str) -> list[str]:
        """The top applications that ask this framework for the GPU, and do not make it find NVIDIA's wheels first."""
        signs, users = description(framework).table["preload_signs"], self._users_of([framework])
        own, lender = self._facts.framework(framework), self._facts.framework(signs["loaded_by"])
        lending = lender.distribution if own and lender and major(lender.cuda) == major(own.cuda) else ""
        skipping = []
        for top in self._tops:
            reached = self._reach([top])
            code = [self._sources[name] for name in reached & users | {top} if reached & users]
            asks = any(sources.mentions(signs["asks"]) for sources in code)
            if asks and lending not in reached and not any(sources.mentions(signs["preloads"]) for sources in code):
                skipping.append(top)
        return skipping


def _examples(sources: Sources, module: str) -> tuple[str, ...]:
    shown = [one for one in dict.fromkeys(sources.usage()) if one != f"import {module}"]
    central = (one for one in sources.most_used() if one != f"import {module}") if not shown else ()
    return tuple(islice(shown or central, MOST_EXAMPLES))


def _was_requested(distribution: Distribution) -> bool:
    """pip marks what the user named. uv marks everything."""
    marked = distribution.root.is_file(os.path.join(distribution.info, "REQUESTED"))
    return marked and distribution.metadata("INSTALLER").startswith("pip")


def _extension(distribution: Distribution, python: Interpreter) -> Iterator[Importable]:
    """The top-level package of its first file that links a framework."""
    site = distribution.site
    for path in distribution.files:
        links = python.files.read_links(path) if path.startswith(site) else None
        framework = imports.framework_linked(tuple(links.needed)) if links else ""
        top = path[len(site) + 1 :].partition(os.sep)[0]
        is_module = python.folder_of(top) or ".cpython-" in top or top.endswith((".abi3.so", ".pyd"))
        if framework and is_module and python.folder_of(framework):
            yield Importable(distribution.name, top.partition(".")[0], framework)
            return


def keras_backend(files: Files, host: Host, environment: Mapping[str, str]) -> str:
    """The one that the user's keras.json names."""
    folder = environment.get("KERAS_HOME") or os.path.join(host.home, ".keras")
    settings = files.read_text(os.path.join(folder, "keras.json"))
    return "".join(re.findall(r'"backend" *: *"(\w+)"', settings)[:1])

"""The sets of releases that could serve a wish such as `torch torchvision`, the best first."""

from __future__ import annotations

import re
from itertools import islice, product
from typing import Collection, Iterator, NamedTuple, Sequence

from ..errors import InputError
from ..facts import Facts
from ..facts.software import normalised
from ..specifiers import Requirement, allows, checked, parse
from ..tables import breaks, builds, wheels
from ..tables.builds import Build
from ..tables.frameworks import description
from ..tables.versions import major, short
from . import choose

MOST_COMBINATIONS = 20_000


class Wish(NamedTuple):
    framework: str
    name: str  # a distribution; empty for any edition of the framework
    specifier: str = ""


class Choice(NamedTuple):
    """A framework's build, with the releases of the packages that were wished for on top of it."""

    build: Build
    on_top: dict[str, str]


def wishes(words: Sequence[str]) -> list[Wish]:
    """A framework may go by its module, its title or any of its distributions. Without a word, it is Paddle."""
    return [_wish(word) for listed in words or ["paddle"] for word in re.split(r"[\s,]+(?=[A-Za-z])", listed.strip())]


def _wish(word: str) -> Wish:
    try:
        wanted = checked(word)
    except ValueError:
        wanted = None
    if not wanted or wanted.address:
        raise InputError(f"{word!r} is no requirement, such as torch or torch==2.5.1")
    name, specifier = normalised(wanted.name), wanted.specifier
    if wheels.built_on().get(name):
        return Wish(wheels.built_on()[name], name, specifier)
    by_title = {builds.title(one).lower().replace(" ", "-"): one for one in builds.FRAMEWORKS}
    framework = wheels.framework_of(name) or (name if name in builds.FRAMEWORKS else by_title.get(name, ""))
    if framework not in builds.FRAMEWORKS:
        known = ", ".join([*builds.FRAMEWORKS, *(one for one, base in wheels.built_on().items() if base)])
        raise InputError(f"the catalogue has no {word!r}; choose from {known}")
    edition = description(framework).edition(wheels.plugin_by_extra(framework, wanted.extras)[0] or name)
    return Wish(framework, edition.distribution if edition and edition.cuda else "", specifier)


def is_wished(build: Build, wished: Sequence[Wish]) -> bool:
    own = (wish for wish in wished if wish.framework == build.framework and wish.name not in wheels.built_on())
    versions = (build.version, build.release, f"{build.version}+{build.flavour or 0}")
    return all(
        wish.name in ("", build.distribution) and any(allows(wish.specifier, version) for version in versions)
        for wish in own
    )


def choices(facts: Facts, framework: str, wished: Sequence[Wish], overlook: Collection[str]) -> list[Choice]:
    found = []
    suiting = choose.fitting(facts, framework, overlook)
    on_default_index = {(build.version, build.flavour) for build in suiting if build.default_index}
    once = [build for build in suiting if build.default_index or (build.version, build.flavour) not in on_default_index]
    for build in choose.preferred(once, facts):
        on_top = with_packages(facts, build, wished, "python" in overlook) if is_wished(build, wished) else None
        found += [] if on_top is None else [Choice(build, on_top)]
    return found


def with_packages(
    facts: Facts, build: Build, wished: Sequence[Wish], any_python: bool = False
) -> dict[str, str] | None:
    """The newest release of each that goes with the build, or None if one has no such release."""
    chosen: dict[str, str] = {}
    companions = builds.companions(build.framework, build.version)
    for wish in wished:
        if wish.framework == build.framework and wish.name in wheels.built_on():
            fitting = (
                one.version
                for one in wheels.releases(wish.name)
                if (companions.get(wish.name) == one.version or not wheels.is_native(wish.name))
                and allows(wish.specifier, one.version)
                and (any_python or short(facts.python.version) in one.pythons)
                and not _breaks(facts, {build.distribution: build.version, **chosen, wish.name: one.version})
            )
            chosen[wish.name] = next(fitting, "")
    return chosen if all(chosen.values()) else None


def _breaks(facts: Facts, versions: dict[str, str]) -> bool:
    return any(row.fails in ("import", "use") for row in breaks.between(versions, facts.host.system))


def combinations(facts: Facts, wished: Sequence[Wish], overlook: Collection[str]) -> Iterator[tuple[Choice, ...]]:
    """Those whose pins are known to agree come first. The first framework that was named gives way last."""
    each = [choices(facts, name, wished, overlook) for name in dict.fromkeys(wish.framework for wish in wished)]
    known = [[one for one in listed if has_known_pins(facts, one.build) or len(each) == 1] for listed in each]
    # A new GPU may leave only Paddle 3, all of whose builds are on its vendor's index.
    doubtful = [
        listed if listed and listed[0].build.framework == "paddle" else sure for listed, sure in zip(each, known)
    ]
    for candidates in (known, doubtful) if known != doubtful else (known,):
        for combination in islice(product(*candidates), MOST_COMBINATIONS):
            if _agree([one.build for one in combination]):
                yield combination


def python_for(facts: Facts, chosen: Sequence[Choice]) -> str:
    """The user's if all of the set is built for it, else the newest that it is built for. Empty if there is none."""
    on_top = [
        release
        for one in chosen
        for name, version in one.on_top.items()
        for release in wheels.releases(name)
        if release.version == version
    ]
    common = [
        python
        for python in chosen[0].build.pythons
        if all(python in build.pythons for build in (*(one.build for one in chosen), *on_top))
    ]
    return short(facts.python.version) if short(facts.python.version) in common else "".join(common[-1:])


def has_known_pins(facts: Facts, build: Build) -> bool:
    """Paddle 2 has none, and on Windows torch holds its libraries itself."""
    if build.framework == "paddle":
        return major(build.version) < 3
    return bool(build.default_index) or facts.host.system == "windows"


def _agree(chosen: Sequence[Build]) -> bool:
    """Whether one release of each of NVIDIA's wheels can serve them all."""
    if len(chosen) < 2:
        return True
    with_wheels = [build for build in chosen if build.framework != "paddle" or major(build.version) >= 3]
    if len({major(build.cuda) for build in with_wheels}) > 1:  # the wheels of two CUDAs overwrite each other
        return False
    wanted: list[Requirement] = [parse(pin) for build in chosen for pin in (*build.all_pins, *build.requires)]
    for name in {one.name for one in wanted}:
        own = [one for one in wanted if one.name == name and one.specifier]
        if len(own) > 1 and not any(all(allows(other.specifier, one.version) for other in own) for one in own):
            return False
    return True

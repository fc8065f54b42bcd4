"""The plan for an empty environment that is to hold a wish, such as `torch torchvision`."""

from __future__ import annotations

import re
from dataclasses import replace
from itertools import combinations, islice, product
from typing import Callable, Iterator, NamedTuple, Sequence

from ..analysis import pins
from ..errors import InputError
from ..facts import Facts, Package
from ..facts.software import normalised
from ..findings import ERROR, NOTE, Action, Draft
from ..knowledge import builds, wheels
from ..knowledge.builds import Build
from ..knowledge.frameworks import description
from ..knowledge.versions import major, short
from ..specifiers import allows, checked, name_of
from . import builds as fixes
from . import choose, companions, predict
from .actions import Install, InstallBuild
from .plan import plan

MOST_COMBINATIONS = 20_000
MOST_JUDGED = 30  # sets, for each concession
OF_DRIVER = ("driver-too-old", "driver-mismatch", "driver-missing", "driver-bad-state", "ptx-too-new")

Judge = Callable[[Facts], "list[Draft]"]


class Wish(NamedTuple):
    framework: str
    name: str  # a distribution; empty for any edition of the framework
    specifier: str = ""


class Choice(NamedTuple):
    """A framework's build, with the releases of the packages that were wished for on top of it."""

    build: Build
    on_top: tuple[Build, ...]


class Set(NamedTuple):
    choices: tuple[Choice, ...]
    facts: Facts  # of the environment that it goes into
    making: str  # the command that makes that environment, if the user's will not do
    actions: tuple[Action, ...]
    is_whole: bool  # False if it takes links or a variable too, in an environment that is not at hand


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
    return all(wish.name in ("", build.distribution) and build.is_within(wish.specifier) for wish in own)


def first_set(facts: Facts, wished: Sequence[Wish], judge: Judge) -> Set | None:
    """The first that the rules accept, in the order of `choose`."""
    for conceded in range(1, len(choose.CONCESSIONS) + 1):
        sets = _combinations(emptied(facts, ()), wished, choose.CONCESSIONS[:conceded])
        found = next(filter(None, (_planned(facts, one, judge) for one in islice(sets, MOST_JUDGED))), None)
        if found:
            return found
    return None


def emptied(facts: Facts, frameworks: Sequence[str]) -> Facts:
    """Of what is installed, only these frameworks are left, with NVIDIA's wheels, which a set must not overwrite."""
    kept = {name for framework in frameworks for name in builds.distributions(framework)}
    gone = [one.name for one in facts.packages if one.name not in kept and not one.name.startswith("nvidia-")]
    return replace(predict.without(facts, gone), dependencies=())


def _combinations(facts: Facts, wished: Sequence[Wish], allow: Sequence[set[str]]) -> Iterator[tuple[Choice, ...]]:
    """The first named framework keeps its best build longest. With several, builds with known pins are preferred."""
    each = [list(_choices(facts, name, wished, allow)) for name in dict.fromkeys(wish.framework for wish in wished)]
    if len(each) > 1:
        each = [[one for one in choices if choose.has_known_pins(facts, one.build)] or choices for choices in each]
    return (one for one in islice(product(*each), MOST_COMBINATIONS) if _pins_agree([build for build, _ in one]))


def _choices(facts: Facts, framework: str, wished: Sequence[Wish], allow: Sequence[set[str]]) -> Iterator[Choice]:
    on_top = [wish for wish in wished if wish.framework == framework and wish.name in wheels.built_on()]
    python = "" if "python" in allow[-1] else short(facts.python.version)
    for build in choose.candidates(facts, framework, newest=True, allow=allow):
        releases: list[Build] = []
        for wish in on_top if is_wished(build, wished) else ():
            releases += islice(_releases_beside(facts, [build, *releases], wish, python), 1)
        if is_wished(build, wished) and len(releases) == len(on_top):
            yield Choice(build, tuple(releases))


def _releases_beside(facts: Facts, chosen: Sequence[Build], wish: Wish, python: str) -> Iterator[Build]:
    """Newest first. The first of `chosen` is the framework."""
    companion = builds.companions(chosen[0].framework, chosen[0].version).get(wish.name)
    is_compiled = wheels.is_native(wish.name) and not companion
    for release in companions.releases_for(facts, wish.name, chosen[0]) if is_compiled else wheels.releases(wish.name):
        if (
            companion in (None, release.version)
            and allows(wish.specifier, release.version)
            and python in ("", *release.pythons)
        ):
            versions = {one.distribution: one.version for one in (*chosen, release)}
            if not companions.is_known_to_break(facts, versions):
                yield release


def _pins_agree(chosen: Sequence[Build]) -> bool:
    """Whether one release of each of NVIDIA's wheels can serve them all. Those of two CUDAs overwrite each other."""
    with_wheels = [one for one in chosen if one.extras or description(one.framework).brings_libraries(one.version)]
    pairs = combinations([(*build.all_pins, *build.requires) for build in chosen], 2)
    return len({major(build.cuda) for build in with_wheels}) < 2 and not any(pins.excluding(*pair) for pair in pairs)


def _planned(facts: Facts, choices: tuple[Choice, ...], judge: Judge) -> Set | None:
    """Install the choices, and let the planner cure what the rules then find. It may not choose another build."""
    releases = [release for build, on_top in choices for release in (build, *on_top)]
    pythons = [python for python in releases[0].pythons if all(python in one.pythons for one in releases)]
    if not pythons:
        return None
    own, making = short(facts.python.version), ""
    if own not in pythons or facts.python.externally_managed or facts.python.writable is False:
        facts, making = fixes.new_environment(facts, releases[0].framework, own if own in pythons else pythons[-1])
    actions = _installs(facts, choices)
    predicted = predict.after(emptied(facts, [build.framework for build, _ in choices]), *actions)
    of_machine = {draft.code for draft in judge(emptied(facts, ()))}

    def matters(draft: Draft) -> bool:
        return draft.severity != NOTE and draft.cause not in OF_DRIVER and draft.code not in of_machine

    def must_wait(draft: Draft) -> bool:
        return draft.cause == "library-missing" and not facts.python.site

    def must_fix(draft: Draft) -> bool:
        return matters(draft) and not must_wait(draft)

    outcome = plan(predicted, judge(predicted), judge, must_fix, lambda draft: not must_fix(draft))
    more = outcome.actions
    is_stuck = any(draft.severity == ERROR and must_fix(draft) for draft in outcome.remaining)
    if is_stuck or any(isinstance(action, InstallBuild) for action in more):
        return None
    actions += [*more, *_cudnn_pins(outcome.facts, choices, [*actions, *more])]
    return Set(choices, facts, making, tuple(actions), not any(map(must_wait, filter(matters, outcome.remaining))))


def _installs(facts: Facts, choices: Sequence[Choice]) -> list[Action]:
    """A build that pins NVIDIA's wheels is planned before one whose extra only has ranges."""
    planned: dict[str, list[Action]] = {build.framework: [] for build, _ in choices}
    for build, on_top in sorted(choices, key=lambda choice: bool(choice.build.extras)):
        # Companions come from the build's own index, and a fix moves those that are installed.
        moving = [one for one in on_top if one.distribution in builds.companions(build.framework, build.version)]
        absent = [Package(one.distribution) for one in moving if not facts.package(one.distribution)]
        actions = fixes.install_build(replace(facts, packages=(*facts.packages, *absent)), build).actions
        rest = (*(one.requirement for one in on_top if one not in moving), *wheels.unstated(build))
        planned[build.framework] = [*actions, *([Install(rest)] if rest else [])]
        facts = predict.after(facts, *planned[build.framework])
    return [action for actions in planned.values() for action in actions]


def _cudnn_pins(predicted: Facts, choices: Sequence[Choice], actions: Sequence[Action]) -> list[Action]:
    """An extra's range would take a newer cuDNN one day, which may have dropped the GPU."""
    lines = [line for build, _ in choices for line in build.all_pins]
    lines += [line for action in actions if isinstance(action, Install) for line in action.requirements]
    pinned = {name_of(line) for line in lines if "==" in line}
    loaded = (
        predicted.package(need.found.package) for need in predicted.needs if need.family == "cudnn" and need.found
    )
    ranged = dict.fromkeys(one for one in loaded if one and one.version and one.name not in pinned)
    return [Install((f"{wheel.name}=={wheel.version}",)) for wheel in ranged]

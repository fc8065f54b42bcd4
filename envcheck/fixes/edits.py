"""A plan for a list of packages: the lines to change."""

from __future__ import annotations

from dataclasses import replace
from typing import Iterable, Iterator, Sequence

from ..facts import Facts, Index, Listed, Listing
from ..findings import Draft
from ..queries import listed
from ..specifiers import Requirement, allows, name_of, parse
from ..tables import builds, libraries, wheels
from ..tables.builds import Build
from ..tables.frameworks import description
from ..text import Text, Words
from .actions import Install, InstallBuild, Uninstall

OF_CUDA = ("nvidia-", "cuda-", "triton")  # how the names begin of what a build pins for its CUDA

LOCKED = Text(
    "Make this change in the project's dependencies, and lock again:", "请在项目的依赖声明中做如下修改，然后重新锁定："
)
HASHED = Text("Change these lines, and generate their hashes again:", "请修改以下各行，并重新生成哈希：")
PLAIN = Text("Change these lines:", "请修改以下各行：")


def edited(facts: Facts, actions: Iterable[Install | Uninstall]) -> Listing:
    listing = facts.listing or Listing()
    for action in actions:
        listing = _edited(replace(facts, listing=listing), listing, action)
    return listing


def _edited(facts: Facts, listing: Listing, action: Install | Uninstall) -> Listing:
    if isinstance(action, Uninstall):
        return replace(listing, entries=tuple(entry for entry in listing.entries if entry.name not in action.names))
    build = action.build if isinstance(action, InstallBuild) else None
    changed = {}
    for wanted in map(parse, action.requirements):
        name = builds.distribution_of_conda(wanted.name)
        new = Listed(name, file=listing.file, origin="conda" if action.conda else "index")
        changed[name] = _changed(listing.entry(name) or new, wanted, action, build)
    asked = replace(facts, listing=Listing(entries=tuple(changed.values())))
    gone = {*action.replaces, *(_held_by_conda(facts, build) if build and action.conda else _refused(facts, asked))}
    entries = {entry.name: entry for entry in listing.entries if entry.name not in gone or entry.name in changed}
    for brought in listed.entries(asked):
        old = entries.get(brought.name)
        if old and not allows(brought.specifier, old.version):
            entries[old.name] = replace(old, specifier=brought.specifier, written=None)
    indexes = listing.indexes
    if build and not action.conda:
        indexes = tuple(index for index in indexes if index.framework != build.framework)
        option = "--find-links" if action.index[:1] == ("-f",) else "--extra-index-url"
        indexes += (Index(option, build.framework, build.flavour, address=action.index[-1]),) if action.index else ()
    return replace(listing, entries=tuple({**entries, **changed}.values()), indexes=indexes)


def _changed(old: Listed, wanted: Requirement, action: Install, build: Build | None) -> Listed:
    extras = tuple(filter(None, wanted.extras.split(",")))
    # An extra that chooses a plugin gives way to the one that chooses another.
    kept = [
        one for one in old.extras if not extras or not wheels.plugin_by_extra(wheels.framework_of(old.name), one)[0]
    ]
    new = replace(old, extras=tuple(dict.fromkeys((*kept, *extras))))
    if not build and not action.index and old.version and allows(wanted.specifier, old.version):
        return new
    if action.conda:
        flavour = f"cu{build.cuda.replace('.', '')}" if build else ""
        return replace(new, specifier=wanted.specifier, flavour=flavour, only_there=False)
    if not build and not action.index:
        return replace(new, specifier=wanted.specifier)
    flavour = action.index[-1].rstrip("/").rpartition("/")[2] if action.index else ""
    flavour = build.flavour if build and flavour else flavour
    # With the flavour in its version, no other index can serve one of PyTorch's.
    local = f"+{flavour}" if flavour and old.name.startswith("torch") else ""
    return replace(new, specifier=wanted.specifier + local, flavour=flavour, only_there=False, origin="index")


def _refused(facts: Facts, asked: Facts) -> Iterator[str]:
    """The pinned lines that the builds which are `asked` for do not accept. They bring their own."""
    for entry, build, *_ in listed.matches(asked):
        if not build or not wheels.framework_of(entry.name):
            continue
        extra_pins = (pin for extra in entry.extras for pin in build.extras.get(extra, ()))
        wishes = {one.name: one.specifier for one in map(parse, (*build.pins, *extra_pins, *build.requires))}
        yield from (one.name for one in listed.entries(facts) if not allows(wishes.get(one.name, ""), one.version))
        if description(build.framework).brings_libraries(build.version):
            # The pins of a vendor's build may not be known, but they have the names of those that are.
            sisters = (line for one in builds.all_builds(build.framework) for line in (*one.pins, *one.requires))
            others = (
                one.build for one in listed.matches(facts) if one.build and one.build.framework != build.framework
            )
            shared = {name_of(line) for other in others for line in other.all_pins}
            yield from {name_of(line) for line in sisters if line.startswith(OF_CUDA)} - shared - set(wishes)
            yield "cuda-toolkit"


def _held_by_conda(facts: Facts, build: Build) -> set[str]:
    """The lines that hold the old build, or its CUDA, in place."""
    names = {entry.name for entry in listed.entries(facts) if entry.origin == "conda"}
    of_cuda = {one for one in names if one.startswith("cuda") or libraries.is_nvidia(libraries.family_of(one))}
    return of_cuda | builds.conda_parts(build.framework)


def place_of(facts: Facts, draft: Draft) -> str:
    """The line that a finding's fix would change, else the one that it is about."""
    installs = (action for action in draft.actions if isinstance(action, Install))
    changed = [parse(line).name for action in installs for line in (*action.replaces[:1], *action.requirements)]
    places = {entry.name: entry.place for entry in listed.entries(facts)}
    places.update({one.name: one.source for one in facts.frameworks if one.name not in places})
    named = [draft.package, *changed] if any(isinstance(one, InstallBuild) for one in draft.actions) else changed
    return next(filter(None, map(places.get, (*named, draft.subject, draft.package))), "")


def lead(listing: Listing) -> Words:
    return LOCKED if listing.format in ("uv", "poetry", "pylock") else HASHED if listing.hashed else PLAIN


def diff(facts: Facts, actions: Sequence[Install | Uninstall]) -> list[str]:
    """`-` before a line that goes, with its place, and `+` before one that comes."""
    before, later = facts.listing or Listing(), edited(facts, actions)
    changes = [f"- {one.option} .../{one.flavour}  # {one.place}" for one in before.indexes if one not in later.indexes]
    changes += [f"+ {one.option} {one.address}" for one in later.indexes if one not in before.indexes]
    for name in dict.fromkeys(entry.name for entry in (*before.entries, *later.entries)):
        old, new = before.entry(name), later.entry(name)
        if not old or not new or spelt(old) != spelt(new) or (old.origin == "conda" and old.flavour != new.flavour):
            changes += [f"- {spelt(old)}  # {old.place}"] if old else []
            changes += [f"+ {spelt(new, gpu=True)}"] if new else []
    return changes


def lines(listing: Listing) -> list[str]:
    """As a requirements file."""
    return [*(f"{index.option} {index.address}" for index in listing.indexes), *map(spelt, listing.entries)]


def spelt(entry: Listed, gpu: bool = False) -> str:
    if entry.origin == "conda":
        return builds.conda_name(entry.name, gpu) + entry.specifier
    requirement = str(Requirement(entry.name, ",".join(entry.extras), entry.specifier))
    return f"{requirement} ; {entry.marker}" if entry.marker else requirement

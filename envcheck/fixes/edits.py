"""A plan for a list of packages: the lines to change."""

from __future__ import annotations

from dataclasses import replace
from typing import Iterable, Sequence

from ..facts import Facts, Index, Listed, Listing
from ..findings import Action, Draft
from ..queries import listed
from ..specifiers import Requirement, allows, parse
from ..tables import builds, libraries, wheels
from ..tables.builds import Build
from ..text import Text, Words
from . import as_listed
from .actions import Install, InstallBuild, Uninstall

LOCKED = Text(
    "Make this change in the project's dependencies, and lock again:", "请在项目的依赖声明中做如下修改，然后重新锁定："
)
HASHED = Text("Change these lines, and generate their hashes again:", "请修改以下各行，并重新生成哈希：")
PLAIN = Text("Change these lines:", "请修改以下各行：")


def after(facts: Facts, action: Action) -> Facts:
    """The facts of the list with this change. What is no change of packages acts on the facts, as anywhere."""
    if not facts.listing or not isinstance(action, (Install, Uninstall)):
        return action.apply(facts)
    return as_listed.installed(facts, edited(facts, [action]))


def edited(facts: Facts, actions: Iterable[Install | Uninstall]) -> Listing:
    listing = facts.listing or Listing()
    for action in actions:
        listing = _edited(replace(facts, listing=listing), listing, action)
    return listing


def _edited(facts: Facts, listing: Listing, action: Install | Uninstall) -> Listing:
    if isinstance(action, Uninstall):
        return replace(listing, entries=tuple(entry for entry in listing.entries if entry.name not in action.names))
    build = action.build if isinstance(action, InstallBuild) else None
    stale = _stale_in_conda if action.conda else _stale
    gone = {*action.replaces, *(stale(facts, build) if build else ())}
    entries = {entry.name: entry for entry in listing.entries if entry.name not in gone}
    for brought in map(parse, action.brings):
        old = entries.get(brought.name)
        if old and not allows(brought.specifier, old.version):
            version = as_listed.newest(old.name, [brought.specifier])
            entries[old.name] = replace(old, specifier=f"=={version}" if version else brought.specifier)
    asks_system = any(extra.endswith("-local") for entry in listing.entries for extra in entry.extras)
    # Nothing is installed yet that its extra could disturb.
    own = [build.requirement] if build and build.extras and not action.conda and not asks_system else []
    for wanted in {one.name: one for one in map(parse, (*action.requirements, *own))}.values():
        name = builds.distribution_of_conda(wanted.name)
        new = Listed(name, file=listing.file, origin="conda" if action.conda else "index")
        entries[name] = _changed(listing.entry(name) or new, wanted, action, build)
    indexes = listing.indexes
    if build and not action.conda:
        indexes = tuple(index for index in indexes if index.framework != build.framework)
        option = "--find-links" if action.index[:1] == ("-f",) else "--extra-index-url"
        indexes += (Index(option, build.framework, build.flavour, address=action.index[-1]),) if action.index else ()
    return replace(listing, entries=tuple(entries.values()), indexes=indexes)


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


def _stale(facts: Facts, build: Build) -> set[str]:
    """The lines that the old build brought, and those that the new one does not accept. It brings its own."""
    matches = listed.matches(facts)
    own = [one for one in matches if wheels.framework_of(one.entry.name) == build.framework]
    others = [one.build for one in matches if one.build and one not in own]
    brought = {parse(line).name for one in own if one.build for line in one.build.all_pins}
    if build.framework == "torch":
        # The pins of a vendor's build are not known, but they have the same names as those that are.
        sisters = (line for one in builds.all_builds("torch") for line in (*one.pins, *one.requires))
        brought = {parse(line).name for line in sisters if line.startswith(("nvidia-", "cuda-", "triton"))}
        brought.add("cuda-toolkit")
    shared = {parse(line).name for other in others for line in other.all_pins}
    wishes = {one.name: one.specifier for one in map(parse, (*build.all_pins, *build.requires))}
    refused = {one.name for one in listed.entries(facts) if not allows(wishes.get(one.name, ""), one.version)}
    return refused | (brought - shared - set(wishes))


def _stale_in_conda(facts: Facts, build: Build) -> set[str]:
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

"""Which build of the catalogue a line of a requirements file would install."""

from __future__ import annotations

from dataclasses import replace
from typing import Iterator, NamedTuple

from ..facts import Facts, Listed
from ..specifiers import allows, name_of
from ..tables import builds, libraries, wheels
from ..tables.builds import Build
from ..tables.frameworks import description
from ..tables.versions import older, parts, short

ACCELERATORS = {"rocm": "ROCm", "xpu": "XPU", "dcu": "DCU"}


class Match(NamedTuple):
    entry: Listed
    build: Build | None = None
    device: str = "cuda"  # cuda, cpu or another accelerator; empty if that is not known
    cuda: str = ""  # what the line itself says, where there is no build
    gap: str = ""  # why it cannot be judged: unpinned, unlisted, file, flavour, conda, extra or platform


def matches(facts: Facts) -> list[Match]:
    """For each edition of a framework, and each other package that has GPU code or is in the catalogue."""
    found, listed = [], entries(facts)
    # Such as pytorch-cuda beside pytorch: they are judged with their framework.
    frameworks = filter(None, (wheels.framework_of(entry.name) for entry in listed))
    conda_parts = {part for name in frameworks for part in builds.conda_parts(name)}
    for entry in listed:
        if wheels.framework_of(entry.name):
            found.append(_of_framework(facts, entry))
        elif entry.name in wheels.built_on():
            found.append(_of_package(entry))
        elif wheels.has_gpu_code(entry.name) and not (entry.origin == "conda" and entry.name in conda_parts):
            found.append(Match(entry, gap="unlisted"))
    return [one._replace(build=None, gap="extra") if one.entry.origin == "extra" else one for one in found]


def entries(facts: Facts) -> list[Listed]:
    """The listed packages, and the frameworks and plugins that those would bring. These have their bringer's line."""
    listed = {entry.name: entry for entry in (facts.listing.entries if facts.listing else ())}
    for entry in list(listed.values()):
        for brought in _brought_by(entry):
            own = listed.get(brought.name, brought)
            pinned = own if own.version or not brought.version else replace(own, specifier=brought.specifier)
            listed[brought.name] = replace(pinned, extras=tuple(dict.fromkeys(own.extras + brought.extras)))
    return list(listed.values())


def _brought_by(entry: Listed) -> Iterator[Listed]:
    known = description(wheels.framework_of(entry.name))
    for plugin, with_libraries in (wheels.plugin_by_extra(known.name, extra) for extra in entry.extras):
        edition = known.edition(plugin)
        if edition:
            # A release of the framework that has no plugin of its own takes the one before.
            fitting = (one.version for one in wheels.releases(plugin) if short(one.version) == short(entry.version))
            version = next((one for one in fitting if parts(one) <= parts(entry.version)), entry.version)
            part = replace(entry, specifier=f"=={version}" if version else "", extras=())
            yield replace(part, name=plugin, extras=edition.extras if with_libraries else ())
            yield from (replace(part, name=name) for name in edition.parts)
    framework = wheels.built_on().get(entry.name, "")
    build = _of_package(entry).build if framework else None
    for requirement in wheels.requires(build) if build else ():
        if name_of(requirement) == framework:
            flavour = entry.version.partition("+")[2] or entry.flavour
            yield replace(entry, name=framework, specifier=requirement[len(framework) :], extras=(), flavour=flavour)


def _same_release(entry: Listed) -> list[Build]:
    public = entry.version.partition("+")[0]
    near = (
        one for one in wheels.releases(entry.name) if not older(one.version, public) and not older(public, one.version)
    )
    return [one for one in near if public and allows(f"=={public}", one.release)]


def _of_package(entry: Listed) -> Match:
    build = next(iter(_same_release(entry)), None)
    gap = "" if build or not wheels.is_native(entry.name) else "unlisted" if entry.version else "unpinned"
    return Match(entry, build, gap=gap)


def asks_for_system(facts: Facts) -> bool:
    """Whether an extra, such as jax[cuda12-local], says that the libraries come from the system."""
    return any(extra.endswith("-local") for entry in entries(facts) for extra in entry.extras)


def flavour(entry: Listed) -> str:
    return entry.version.partition("+")[2] or entry.flavour


def _of_framework(facts: Facts, entry: Listed) -> Match:
    edition = description(wheels.framework_of(entry.name)).edition(entry.name)
    device, wanted = edition.device if edition else "", flavour(entry)
    if device not in ("cuda", ""):
        return Match(entry, device=device)
    other = next((name for sign, name in {"cpu": "cpu", **ACCELERATORS}.items() if wanted.startswith(sign)), "")
    if other and (entry.version or entry.only_there):
        return Match(entry, device=other)
    said = builds.cuda_of_version(f"+{wanted}")[0] or builds.cuda_of_version(entry.version)[0]
    unknown = Match(entry, None, "cuda" if said else device, said or (edition.cuda if edition else ""))
    if not entry.version:
        return unknown._replace(gap="unpinned")
    if entry.origin == "conda" and not entry.only_there:
        return unknown._replace(gap="conda")
    if (entry.origin == "file" or wanted) and not said:
        return unknown._replace(gap="flavour" if wanted == "several" else "file")
    return _in_catalogue(facts, unknown)


def _in_catalogue(facts: Facts, unknown: Match) -> Match:
    entry, platform = unknown.entry, builds.platform(facts.host)
    anywhere = _same_release(entry)
    here = [build for build in anywhere if platform in build.systems]
    wanted = flavour(entry) or _flavour_by_runtime(facts, anywhere)
    chosen = [build for build in here if build.flavour == wanted or build.release != build.version] if wanted else []
    if not wanted or not (chosen or entry.only_there or "+" in entry.version):
        chosen = [build for build in here if build.default_index or build.release != build.version]
        if not chosen and not wheels.is_measured_for(entry.name, entry.version, platform):
            if unknown.device == "" and any(build.default_index for build in anywhere):
                return Match(entry, device="cpu")  # the default index has a CPU build of it for this platform
            if anywhere and not any(platform in build.systems for build in wheels.releases(entry.name)):
                return unknown._replace(gap="platform")
    return Match(entry, chosen[0]) if chosen else unknown._replace(gap="flavour" if here and not wanted else "unlisted")


def _flavour_by_runtime(facts: Facts, candidates: list[Build]) -> str:
    """`pip freeze` shows no index, and Paddle 3's version no CUDA. The runtime that it pinned tells."""
    for build in candidates if facts.listing and not any(one.default_index for one in candidates) else ():
        runtime = facts.listing.entry(libraries.pip_name("cudart", build.cuda)) if facts.listing else None
        if runtime and short(runtime.version) == build.cuda:
            return build.flavour
    return ""

"""Choose an official build that suits the GPUs, the driver, the Python and the OS together."""

from __future__ import annotations

from itertools import islice
from typing import Iterator, NamedTuple, Sequence

from ..facts import Facts, Framework, Gpu
from ..queries import architectures, demands
from ..specifiers import allows, parse
from ..tables import breaks, builds, cuda, gpus, libraries, wheels
from ..tables.builds import Build
from ..tables.frameworks import description
from ..tables.versions import older, parts, short

# The objections that may be put up with, the least painful first.
CONCESSIONS: Sequence[set[str]] = (set(), {"driver"}, {"jit"}, {"jit", "driver"}, {"python"}, {"driver", "python"})
AS_IT_IS = CONCESSIONS[:1]


class Objection(NamedTuple):
    kind: str  # system, python, driver, gpu, or jit (only its PTX serves the GPU)
    detail: str  # the GPU's label, or the driver that the build wants


def best(
    facts: Facts, name: str, specifier: str = "", newest: bool = False, allow: Sequence[set[str]] = CONCESSIONS
) -> Build | None:
    return next(candidates(facts, name, specifier, newest, allow), None)


def candidates(
    facts: Facts, name: str, specifier: str = "", newest: bool = False, allow: Sequence[set[str]] = CONCESSIONS
) -> Iterator[Build]:
    """The builds that could replace the installed one, the best first. With `newest`, as if none were installed."""
    installed = None if newest else facts.framework(name)
    known = [*builds.all_builds(name), *_beyond_catalogue(facts, name)]
    weighed = [(build, {one.kind for one in objections(build, facts)}) for build in known if build.archs]
    if any("jit" in kinds for build, kinds in weighed if is_installed(build, installed)):
        allow = [kinds for kinds in allow if "jit" not in kinds]
    last = last_drivers(facts)
    for conceded in allow:
        suiting = [
            build
            for build, kinds in weighed
            if kinds == conceded and is_within(build, specifier) and not is_installed(build, installed)
            if not any(cuda.past_branch(driver_for(build, facts), branch) for branch in last)
        ]
        yield from sorted(suiting, key=lambda build: _cost(build, facts, installed))


def _beyond_catalogue(facts: Facts, name: str) -> Iterator[Build]:
    """The GPU builds of an installed release that the catalogue lacks: each is taken to be like the last before it."""
    installed, known = facts.framework(name), description(name)
    version = short(installed.version, 3) if installed and known.has_one_build_each else ""
    here = [build for build in builds.all_builds(name) if builds.platform(facts.host) in build.systems]
    if not version or any(parts(build.version) == parts(version) for build in builds.all_builds(name)):
        return
    for edition in (edition for edition in known.editions if edition.has_release(version)):
        earlier = (one for one in here if one.distribution == edition.distribution and older(one.version, version))
        for last in islice(earlier, 1):
            floors = {extra: [pin.replace("==", ">=") for pin in pins] for extra, pins in last.extras.items()}
            python = short(facts.python.version)
            yield last._replace(version=version, pythons=[python], archs_from="preset", extras=floors, requires=())


def is_within(build: Build, specifier: str) -> bool:
    """In any of the spellings of its version."""
    spellings = (build.version, build.release, f"{build.version}+{build.flavour or 0}")
    return any(allows(specifier, version) for version in spellings)


def is_installed(build: Build, installed: Framework | None) -> bool:
    if not installed or not installed.gpu_build:
        return False
    return (parts(build.version), build.cuda) == (parts(installed.version), installed.cuda)


def _cost(build: Build, facts: Facts, installed: Framework | None) -> tuple[object, ...]:
    """The one order of builds. It keeps the user's release, else the nearest one up; without one, it takes the newest.

    Within a major version the default index comes first: its builds are measured, and every mirror has them.
    """
    known, new = description(build.framework), parts(build.version)
    old = parts(installed.version) if installed and any(parts(installed.version)) else ()
    edition = known.cuda_edition(build.cuda)
    has_libraries = bool(edition and edition.cuda and facts.package(libraries.pip_name("cublas", build.cuda)))
    return (
        _packages_broken(build, facts) + _companions_without_wheels(build, facts),
        new != old,
        new < old,
        abs(new[0] - old[0]) if old else -new[0],  # each major drops part of the API
        known.misses_own_libraries(build.version),
        not builds.is_confirmed(build.framework, build.version),
        builds.platform(facts.host) not in build.default_index,
        abs(new[1] - old[1]) if old[1:] and new[0] == old[0] else 0,
        [-number for number in new],
        not has_libraries,
        known.editions.index(edition) if edition else 0,
    )


def _companions_without_wheels(build: Build, facts: Facts) -> int:
    """A companion may have fewer Pythons than its framework."""
    moving = builds.companions(build.framework, build.version)
    python, platform = short(facts.python.version), builds.platform(facts.host)
    releases = (wheels.release(name, version) for name, version in moving.items() if python and facts.package(name))
    return sum(platform in one.systems and python not in one.pythons for one in releases if one)


def _packages_broken(build: Build, facts: Facts) -> int:
    """The installed packages that could not stay as they are, and do not move with it."""
    moving = builds.companions(build.framework, build.version)
    staying = [package for package in facts.packages if package.name not in moving]
    wishes = (parse(line) for package in staying for line in package.requires if line.startswith(build.distribution))
    unpinned = sum(not allows(one.specifier, build.version) for one in wishes if one.name == build.distribution)
    versions = {package.name: package.version for package in staying}
    versions.update(dict.fromkeys(builds.distributions(build.framework), build.version))
    cures = (row.cure for row in breaks.between(versions, facts.host.system) if row.fails in ("import", "use"))
    return unpinned + sum(build.distribution in cure.distributions for cure in cures if cure)


def objections(build: Build, facts: Facts) -> Iterator[Objection]:
    """What is not known raises none."""
    platform = builds.platform(facts.host)
    other_cpu = platform != "linux-arm" and any(gpus.needs_arm(gpu.name) for gpu in facts.gpus)
    if platform not in build.systems or other_cpu or older(facts.host.libc, build.glibc):
        yield Objection("system", "")
    if facts.python.version and short(facts.python.version) not in build.pythons:
        yield Objection("python", "")
    for gpu in {gpu.capability: gpu for gpu in facts.visible_gpus}.values():
        if gpu.capability and not serves(build, gpu):
            yield Objection("jit" if _serves_by_jit(build, gpu) else "gpu", gpu.name or gpus.sm(gpu.capability))
    if not cuda.driver_runs(facts, build.cuda) or older(cuda.driver_api(facts), build.advised_cuda):
        yield Objection("driver", driver_for(build, facts))


def serves(build: Build, gpu: Gpu) -> bool:
    return (
        architectures.serves(architectures.declared(build.archs), gpu.capability).kind == "native"
        and not older(build.cuda, gpus.first_toolkit_of_generation(gpu.capability))
        and not older(gpu.capability, libraries.cudnn_cards(build.cudnn)[0])
    )


def _serves_by_jit(build: Build, gpu: Gpu) -> bool:
    return (
        architectures.serves(architectures.declared(build.archs), gpu.capability).kind == "jit"
        and build.ptx_share == 1
        and "symptom" not in cuda.jit_fault(build.framework, build.version, build.cuda, gpu.capability)
    )


def driver_for(build: Build, facts: Facts) -> str:
    system = cuda.driver_numbering(facts)
    own = [cuda.paired_driver(build.advised_cuda, system), cuda.driver_floor(build.cuda, system)]
    cards = {gpu.capability: gpu for gpu in facts.visible_gpus}.values()
    return max([*own, *(demands.for_card(gpu, system).driver for gpu in cards)], key=parts)


def last_drivers(facts: Facts) -> list[str]:
    return sorted(filter(None, (gpus.architecture(gpu.capability).last_driver for gpu in facts.visible_gpus)))

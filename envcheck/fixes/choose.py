"""Choose an official build that suits the GPUs, the driver, the Python and the OS together."""

from __future__ import annotations

from typing import Collection, Iterable, Iterator, NamedTuple

from ..facts import Facts, Framework, Gpu
from ..queries import architectures, demands, editions
from ..specifiers import allows, parse
from ..tables import breaks, builds, cuda, gpus, libraries
from ..tables.builds import Build
from ..tables.frameworks import description
from ..tables.versions import major, older, parts, short

CONCESSIONS = ((), ("driver",), ("python",), ("driver", "python"))


class Objection(NamedTuple):
    kind: str  # system, python, driver, gpu, or jit (only its PTX serves the GPU)
    detail: str  # the GPU's label, or the driver that the build wants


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
            compiled = architectures.serves(architectures.declared(build.archs), gpu.capability).kind == "jit"
            yield Objection("jit" if compiled and build.ptx_share == 1 else "gpu", gpu.name or gpus.sm(gpu.capability))
    if not cuda.driver_runs(facts, build.cuda) or older(cuda.driver_api(facts), build.advised_cuda):
        yield Objection("driver", driver_for(build, facts))


def serves(build: Build, gpu: Gpu) -> bool:
    return (
        architectures.serves(architectures.declared(build.archs), gpu.capability).kind == "native"
        and not older(build.cuda, gpus.first_toolkit_of_generation(gpu.capability))
        and not older(gpu.capability, libraries.cudnn_cards(build.cudnn)[0])
    )


def driver_for(build: Build, facts: Facts) -> str:
    system = cuda.driver_numbering(facts)
    own = [cuda.paired_driver(build.advised_cuda, system), cuda.driver_floor(build.cuda, system)]
    cards = {gpu.capability: gpu for gpu in facts.visible_gpus}.values()
    return max([*own, *(demands.for_card(gpu, system).driver for gpu in cards)], key=parts)


def fitting(facts: Facts, name: str, overlook: Collection[str] = ()) -> list[Build]:
    return [
        build
        for build in [*builds.all_builds(name), *editions.builds_of_release(facts, name)]
        if all(objection.kind in overlook for objection in objections(build, facts))
        and not any(cuda.past_branch(driver_for(build, facts), last) for last in last_drivers(facts))
    ]


def best(facts: Facts, name: str, overlook: Collection[str] = (), replacing: bool = False) -> Build | None:
    """The newest. When `replacing` a build, the one that changes least, so that programs keep running."""
    suiting = fitting(facts, name, overlook)
    installed = facts.framework(name)
    if replacing and installed:
        itself = (parts(installed.version), installed.cuda if installed.gpu_build else "")
        others = [build for build in suiting if (parts(build.version), build.cuda) != itself]
        return min(others, key=lambda build: _cost(build, facts, installed), default=None)
    return max(suiting, key=lambda build: builds.is_confirmed(name, build.version), default=None)


def preferred(candidates: Iterable[Build], facts: Facts) -> list[Build]:
    """The newest, but within a major version those on the default index first: any mirror has them, measured."""

    def rank(build: Build) -> tuple[object, ...]:
        confirmed = builds.is_confirmed(build.framework, build.version)
        editions = [-cost for cost in _edition_cost(build, facts)]
        return major(build.version), bool(build.default_index), confirmed, parts(build.version), editions

    return sorted(candidates, key=rank, reverse=True)


def least_change(facts: Facts, name: str, replacing: bool = False) -> Build | None:
    """First a build alone, then one that needs another driver too, then another Python."""
    return next(filter(None, (best(facts, name, overlook, replacing) for overlook in CONCESSIONS)), None)


def _cost(build: Build, facts: Facts, installed: Framework) -> tuple[int, ...]:
    """The same version, else the same major, else the next one up: each major drops part of the API."""
    new, old = parts(build.version), parts(installed.version)
    majors = new[0] - old[0] if any(old) else 0
    on_default_index = builds.platform(facts.host) in build.default_index
    minors = abs(new[1] - old[1]) if any(old) and not majors and len(old) > 1 else 0
    return (
        _packages_broken(build, facts) + _companions_without_wheels(build, facts),
        new != old,
        new < old,
        abs(majors),
        not builds.is_confirmed(build.framework, build.version),
        not on_default_index,
        minors,
        *_edition_cost(build, facts),
    )


def _edition_cost(build: Build, facts: Facts) -> tuple[int, ...]:
    """Where a release has an edition for each CUDA: the one whose libraries are installed, else the preferred one."""
    known = description(build.framework)
    edition = known.cuda_edition(build.cuda)
    if not edition or not edition.cuda:
        return ()
    return not facts.package(libraries.pip_name("cublas", build.cuda)), known.editions.index(edition)


def _companions_without_wheels(build: Build, facts: Facts) -> int:
    """A companion may have fewer Pythons than its framework."""
    moving = builds.companions(build.framework, build.version)
    python, platform = short(facts.python.version), builds.platform(facts.host)
    wheels = builds.all_builds("packages") if python and any(map(facts.package, moving)) else []
    own = (one for one in wheels if moving.get(one.distribution) == one.version and platform in one.systems)
    return sum(bool(facts.package(one.distribution)) and python not in one.pythons for one in own)


def _packages_broken(build: Build, facts: Facts) -> int:
    """The installed packages that could not stay as they are, and do not move with it."""
    distribution = parse(build.requirement).name
    moving = builds.companions(build.framework, build.version)
    staying = [package for package in facts.packages if package.name not in moving]
    wishes = (one for package in staying for one in map(parse, package.requires) if one.name == distribution)
    versions = {package.name: package.version for package in staying}
    versions.update(dict.fromkeys(builds.distributions(build.framework), build.version))
    cures = (row.cure for row in breaks.between(versions, facts.host.system) if row.fails in ("import", "use"))
    unpinned = sum(not allows(wish.specifier, build.version) for wish in wishes)
    return unpinned + sum(distribution in cure.distributions for cure in cures if cure)


def last_drivers(facts: Facts) -> list[str]:
    return sorted(filter(None, (gpus.architecture(gpu.capability).last_driver for gpu in facts.visible_gpus)))

"""Fixes for a framework that comes in editions: the wrong one, two at once, or a plugin of another version."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Sequence

from ..facts import Facts, Framework, Need
from ..frameworks import reader
from ..queries import editions, pins
from ..specifiers import Requirement
from ..tables import libraries
from ..tables.builds import Build
from ..tables.frameworks import Edition, description
from ..tables.versions import major, older
from . import extras, predict, shell
from .actions import Install, InstallBuild


@dataclass(frozen=True)
class InstallEdition(InstallBuild):
    """A build that has no libraries of its own. `framework` and `needs` are as they will be."""

    framework: Framework | None = None
    needs: tuple[Need, ...] = ()

    def apply(self, facts: Facts) -> Facts:
        after = Install.apply(self, facts)
        return predict.with_framework(after, self.framework, self.needs) if self.framework else after


def install_edition(facts: Facts, build: Build, edition: Edition) -> InstallEdition:
    """With its extra, unless all of its libraries are there or the extra would disturb another package."""
    framework = _planned(facts, build, edition)
    stale = _wheels_of_old_cuda(facts, build)
    facts = predict.without(facts, stale)
    needs = _needs(facts, framework)
    plain = InstallEdition(
        (edition.plain_requirement(build.version),),
        what=f"{edition.distribution} {build.version} (CUDA {build.cuda})",
        replaces=_in_the_way(facts, framework, edition) + stale,
        brings=tuple(f"{name}=={build.version}" for name in (edition.distribution, *edition.parts)),
        build=build,
        framework=framework,
        needs=needs,
    )
    lacks_wheels = any(
        not need.found and not facts.package(extras.extra_pin(framework, need.family).name) for need in needs
    )
    # The extra also raises the wheels that are there to what the new release needs.
    uses_wheels = any(need.found and need.found.origin == "pip" for need in needs) and not plain.replaces
    if not (lacks_wheels or uses_wheels) or not extras.can_use(facts, framework):
        return plain
    extra = extras.install_extra(facts, framework, needs)
    return replace(
        plain,
        requirements=extra.requirements,
        what=extra.what,
        brings=plain.brings + extra.brings,
        adds=extra.adds,
        needs=predict.with_needs(replace(facts, needs=needs), extra.meets).needs,
    )


def _planned(facts: Facts, build: Build, edition: Edition) -> Framework:
    """The pins of its extra are not known before it is installed, but their names are."""
    old = facts.framework(build.framework)
    planned = Framework(
        name=build.framework,
        distribution=(old.distribution if old else build.framework) if edition.plugin else edition.distribution,
        version=build.version,
        source="plan",
        folder=predict.folder_for(facts, build.framework),
        gpu_build=True,
        cuda=build.cuda,
        cudnn=build.cudnn or editions.listed_cudnn(build.framework, build.version, build.cuda),
        declared_archs=tuple(build.archs),
        plugin=edition.distribution if edition.plugin else "",
        extras=() if older(build.version, edition.extras_since) else edition.extras,
    )
    families = [opened.family for opened in reader(planned, facts.host.system).opens() if opened.required]
    wheels = (libraries.pip_name(family, build.cuda) for family in families)
    floor = f">={planned.cudnn},<{major(planned.cudnn) + 1}" if planned.cudnn else ""
    return replace(
        planned, extra_pins=tuple(name + floor * ("cudnn" in name) for name in dict.fromkeys(wheels) if name)
    )


def _needs(facts: Facts, framework: Framework) -> tuple[Need, ...]:
    """What the new build will ask for, and which of the installed libraries it will find."""
    own, needs = reader(framework, facts.host.system), []
    for opened in own.opens():
        if opened.required and opened.names:
            need = Need(framework.name, opened.family, tuple(opened.names), wheel_via=own.wheel_via(opened.family))
            needs.append(_as_installed(facts, framework, need))
    searched = (
        one.found.path for one in needs if one.found and one.found.origin == "pip" and one.wheel_via == "search"
    )
    folder = shell.folder_of(next(searched, ""))
    return tuple(replace(need, link_folder=folder) for need in needs)


def _as_installed(facts: Facts, framework: Framework, need: Need) -> Need:
    """A name leads where it leads now. Else to an installed wheel, if the build looks there."""
    same = (one for one in facts.needs if (one.package, one.names) == (need.package, need.names) and one.found)
    old = next(same, None)
    if old and old.found and old.found.origin != "pip":
        return replace(need, found=old.found, via=old.via)
    pin = extras.extra_pin(framework, need.family)
    wheel = facts.package(pin.name)
    if not wheel or (need.family == "cudnn" and major(wheel.version) != major(libraries.suffix_of(need.names[0]))):
        return need
    library = extras.from_wheel(facts, framework, need, Requirement(pin.name, specifier=f"=={wheel.version}"))
    return extras.after_wheel(need, library, "")


def _in_the_way(facts: Facts, framework: Framework, edition: Edition) -> tuple[str, ...]:
    """The other editions. Uninstalling one that shares its folder guts the wanted one, which must then go too."""
    others: Sequence[Edition] = [one for one in editions.installed(facts, framework.name) if one != edition]
    if edition.plugin:
        names = (name for one in others if one.plugin for name in (one.distribution, *one.parts))
        return tuple(name for name in names if name not in edition.parts and facts.package(name))
    return (*(one.distribution for one in others), edition.distribution) if others else ()


def _wheels_of_old_cuda(facts: Facts, build: Build) -> tuple[str, ...]:
    """Those that share their files with the new CUDA's, unless another package uses them."""
    old = facts.framework(build.framework)
    if not old or major(old.cuda) in (0, major(build.cuda)):
        return ()
    used = {need.found.package for need in facts.needs if need.found and need.package != old.name}
    used.update(name for package in facts.packages for name in pins.pinned(facts, package.name))
    names = (libraries.pip_name(family, old.cuda) for family in ("cudnn", "nccl", "nvshmem_host"))
    return tuple(name for name in names if facts.package(name) and name not in used)


def edition_of(build: Build) -> Edition | None:
    known = description(build.framework)
    return known.cuda_edition(build.cuda) if known.has_one_build_each else None

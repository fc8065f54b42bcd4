"""The facts after a change. Rules are silent on missing facts, so what a change would leave lacking is written in."""

from __future__ import annotations

from dataclasses import replace
from typing import Collection, Iterable, Sequence

from ..facts import Facts, Framework, Library, Need, Package
from ..specifiers import allows, parse
from ..tables import frameworks, libraries
from ..tables.builds import Build
from ..tables.versions import major, short
from . import shell


def without(facts: Facts, names: Collection[str]) -> Facts:
    """After these distributions are uninstalled."""
    gone = {*names, *(one.name for one in facts.frameworks if one.distribution in names)}
    facts = _without_files(facts, gone)
    return replace(
        facts,
        packages=tuple(package for package in facts.packages if package.name not in gone),
        frameworks=tuple(framework for framework in facts.frameworks if framework.name not in gone),
        overlaps=tuple(overlap for overlap in facts.overlaps if gone.isdisjoint(overlap.packages)),
        libraries=tuple(library for library in facts.libraries if library.package not in gone),
        needs=tuple(
            replace(one, found=None) if one.found and one.found.package in gone else one for one in facts.needs
        ),
    )


def _without_files(facts: Facts, packages: Collection[str]) -> Facts:
    """Forgets their GPU code, what they load, and how they ran."""
    binaries = [
        replace(binary, loaded_by=tuple(name for name in binary.loaded_by if name not in packages))
        for binary in facts.binaries
        if binary.package not in packages and (not binary.loaded_by or set(binary.loaded_by).difference(packages))
    ]
    return replace(
        facts,
        binaries=tuple(binaries),
        needs=tuple(need for need in facts.needs if need.package not in packages),
        runs=tuple(run for run in facts.runs if run.kind not in packages),
    )


def with_packages(facts: Facts, requirements: Iterable[str], reinstall: bool = False) -> Facts:
    for requirement in map(parse, requirements):
        name, old = requirement.name, facts.package(requirement.name)
        version = requirement.version or (old.version if old else "")
        if old and old.version == version:
            facts = _repaired(facts, name) if reinstall else facts
            continue
        facts = _without_files(facts, [name])
        facts = replace(
            facts,
            packages=(*(package for package in facts.packages if package.name != name), Package(name, version)),
            frameworks=tuple(
                replace(one, version=version) if one.distribution == name else one for one in facts.frameworks
            ),
            needs=tuple(_from_new_wheel(need, name, version) for need in facts.needs),
        )
    return facts


def _from_new_wheel(need: Need, name: str, version: str) -> Need:
    if not need.found or need.found.package != name:
        return need
    version = short(version, 3) if need.family == "cudnn" else version
    return replace(need, found=replace(need.found, version=version), missing_versions=(), missing_symbol="")


def _repaired(facts: Facts, distribution: str) -> Facts:
    """Its own files are whole again. What it lacks from elsewhere is still lacking."""
    own = {distribution, *(one.name for one in facts.frameworks if one.distribution == distribution)}

    def was_lost(need: Need) -> bool:
        is_own_file = (need.bundled or bool(need.broken)) and not libraries.is_nvidia(need.family)
        return need.package in own and not need.found and is_own_file

    return replace(
        facts,
        binaries=tuple(binary for binary in facts.binaries if binary.package not in own or binary.status == "read"),
        needs=tuple(need for need in facts.needs if not was_lost(need)),
        frameworks=tuple(
            replace(one, folder=one.folder or folder_for(facts, one.name)) if one.name in own else one
            for one in facts.frameworks
        ),
    )


def with_needs(facts: Facts, met: Sequence[Need]) -> Facts:
    """The code of the copies that these loaded before no longer counts for them."""
    changed = {(need.package, need.family, need.names): need for need in met}
    moved = {(need.package, need.family) for need in met}
    binaries = []
    for binary in facts.binaries:
        users = tuple(user for user in binary.loaded_by if (user, libraries.family_of(binary.path)) not in moved)
        binaries += [replace(binary, loaded_by=users)] if users or not binary.loaded_by else []
    needs = (changed.get((need.package, need.family, need.names), need) for need in facts.needs)
    return replace(facts, needs=tuple(needs), binaries=tuple(binaries))


def met_by(need: Need, library: Library) -> Need:
    return replace(
        need, found=library, via="", searched=(), broken="", missing_versions=(), missing_symbol="", source="model"
    )


def with_variable(facts: Facts, name: str, value: str | None) -> Facts:
    environment = {key: old for key, old in facts.environment.items() if key != name}
    facts = replace(facts, environment=environment if value is None else {**environment, name: value})
    libcuda, kept = facts.driver.libcuda, [entry.rstrip("/") for entry in (value or "").split(":")]
    if libcuda and facts.driver.libcuda_via == name and shell.folder_of(libcuda.path) not in kept:
        return replace(facts, driver=replace(facts.driver, libcuda=None, libcuda_via="", api=""))
    return facts


def with_build(facts: Facts, build: Build, before: Facts) -> Facts:
    """`before` has the build that it replaces, if any."""
    name, old = build.framework, before.framework(build.framework)
    distribution, _, version = build.requirement.partition("==")
    framework = Framework(
        name=name,
        distribution=distribution,
        version=version,
        source="plan",
        folder=(old.folder if old else "") or folder_for(facts, name),
        gpu_build=True,
        cuda=build.cuda,
        cudnn=build.cudnn,
        declared_archs=tuple(build.archs),
        pip_libraries=name != "paddle" or major(build.version) >= 3,
    )
    brings_libraries = framework.pip_libraries or facts.saw("log-only") or facts.saw("named-files")
    needs = [] if brings_libraries else _opened_by(framework, before)
    facts = with_packages(_without_files(facts, [name]), [pin for pin in build.pins if not _is_met(facts, pin)])
    others = [package for package in facts.packages if package.name != distribution]
    return replace(
        facts,
        frameworks=(*(one for one in facts.frameworks if one.name != name), framework),
        packages=(*others, Package(distribution, version, tuple(build.pins))),
        needs=(*facts.needs, *needs),
    )


def _is_met(facts: Facts, pin: str) -> bool:
    wanted = parse(pin)
    wheel = facts.package(wanted.name)
    return wheel is not None and allows(wanted.specifier, wheel.version)


def with_framework(facts: Facts, framework: Framework, needs: Sequence[Need]) -> Facts:
    facts = _without_files(facts, [framework.name])
    others = (one for one in facts.frameworks if one.name != framework.name)
    return replace(facts, frameworks=(*others, framework), needs=(*facts.needs, *needs))


def folder_for(facts: Facts, module: str) -> str:
    return shell.within(facts.host, facts.python.site or "site-packages", module)


def _opened_by(framework: Framework, before: Facts) -> list[Need]:
    """What a build without libraries of its own will ask for. A bare name leads where it led the old build."""
    needs = []
    for row in frameworks.description(framework.name).rows("opens", framework.version, before.host.system):
        stem, suffix = libraries.spelling(row["family"]), libraries.suffix_for(framework, row["family"])
        name = f"{stem}64_{suffix}.dll" if before.host.system == "windows" else f"lib{stem}.so"
        same = (need for need in before.needs if need.package == framework.name and name in need.names)
        folder = shell.within(before.host, framework.folder, "libs")
        new = Need(framework.name, row["family"], (name,), link_folder=folder)
        needs += [next(same, new)] if row.get("required") else []
    return needs

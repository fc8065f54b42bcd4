"""Everything that can be read from the checked environment's files: its GPU code, and what that code loads."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Iterator, Sequence

from ...analysis import architectures, driver_needs
from ...facts import Binary, Facts, Framework, Need
from ...knowledge import libraries
from ...knowledge.frameworks import descriptions
from ...knowledge.versions import major
from ..files import Files
from .distributions import Distribution
from .framework_needs import framework_needs
from .frameworks import own_distributions, own_files
from .inventory import LISTED, Inventory, library_folders
from .package_needs import OtherPackages, compiler_needs
from .packages import describe_packages, find_overlaps, with_extras


def add_software(
    facts: Facts, inventory: Inventory, distributions: Sequence[Distribution], toolkits: Sequence[str]
) -> Facts:
    files = inventory.files
    own = {name for framework in facts.frameworks for name in own_distributions(framework.name)}
    owners = {path: one.name for one in distributions if one.name not in own for path in one.files}
    owners.update(
        {path: framework.name for framework in facts.frameworks for path in own_files(inventory.interpreter, framework)}
    )
    binaries = _read(owners, inventory)
    frameworks = [with_extras(_with_bytes(one, binaries), distributions, facts) for one in facts.frameworks]

    needs = [need for framework in frameworks for need in framework_needs(framework, inventory)]
    others = OtherPackages(inventory, distributions, frameworks, _bundled_folders(frameworks))
    binaries = others.without_unused_variants(binaries)
    needs += others.needs(binaries) + compiler_needs(inventory, distributions, frameworks, toolkits)
    binaries = [_searched(files, binary, facts) for binary in _relevant(_with_loaded(files, binaries, needs))]
    needs = [_with_cuda(need, binaries) for need in needs]

    unmet = {need.family for need in needs if libraries.is_nvidia(need.family) and not need.found}
    relevant = own | {binary.package for binary in binaries} | {need.package for need in needs}
    return replace(
        facts,
        frameworks=tuple(frameworks),
        binaries=tuple(binaries),
        needs=tuple(needs),
        libraries=inventory.copies({*LISTED, *unmet}, _bundled_folders(frameworks) + library_folders(toolkits)),
        packages=describe_packages(distributions, relevant, facts),
        overlaps=find_overlaps(distributions),
    )


def _bundled_folders(frameworks: Sequence[Framework]) -> list[str]:
    return [os.path.join(one.folder, name) for one in frameworks for name in ("lib", "libs") if one.folder]


def _read(owners: dict[str, str], inventory: Inventory) -> list[Binary]:
    """Each file once. It may be there only as a link: conda's torch is, and so is all that Nix and uv link in."""
    files, binaries, seen = inventory.files, [], set()
    for path in sorted(owners, key=files.is_link):
        package, real = owners[path], files.resolve(path) if files.is_link(path) else path
        if real not in seen and files.is_file(path):
            seen.add(real)
            owner = inventory.owner(path) if package.startswith("nvidia-") else None
            binaries.append(replace(files.read_binary(path), package=owner.name if owner else package))
    return binaries


def _with_bytes(framework: Framework, binaries: Sequence[Binary]) -> Framework:
    """What the version file and the metadata leave open, the core's own bytes tell."""
    if framework.gpu_build is False or (framework.gpu_build and framework.cuda):
        return framework
    core = [one for one in binaries if one.package == framework.name and libraries.role_of(one.path).role == "core"]
    toolkit = next(filter(None, map(driver_needs.cuda_of_file, core)), "")
    gpu_build: bool | None = framework.gpu_build
    if gpu_build is None and core and all(binary.status in ("read", "no-gpu-code") for binary in core):
        gpu_build = any(binary.groups for binary in core)
    return replace(framework, gpu_build=gpu_build, cuda=framework.cuda or (toolkit if gpu_build else ""))


def _with_loaded(files: Files, binaries: Sequence[Binary], needs: Sequence[Need]) -> list[Binary]:
    """Adds the NVIDIA libraries that come from outside the environment, and marks who loads each."""
    by_file = {(files.resolve(one.path) if one.status != "no-gpu-code" else one.path): one for one in binaries}
    for need in needs:
        if need.found and libraries.is_nvidia(need.family) and need.family not in libraries.DRIVER_FAMILIES:
            real = files.resolve(need.found.path)
            binary = by_file.get(real) or files.read_binary(need.found.path)
            if need.package not in (binary.package, *binary.loaded_by):
                by_file[real] = replace(binary, loaded_by=(*binary.loaded_by, need.package))
    return list(by_file.values())


def _relevant(binaries: Sequence[Binary]) -> Iterator[Binary]:
    """Those with GPU code, and the damaged files of the packages that have some."""
    with_code = {binary.package for binary in binaries if binary.groups} | set(descriptions())
    for binary in binaries:
        is_ours = binary.package in with_code or binary.package.startswith("nvidia-") or binary.loaded_by
        is_bad = binary.status in ("damaged", "unreadable")
        if binary.groups or (is_bad and (is_ours or libraries.role_of(binary.path).role != "unknown")):
            linked = tuple(name for name in binary.linked if libraries.is_nvidia(libraries.family_of(name)))
            yield replace(binary, linked=linked)


def _searched(files: Files, binary: Binary, facts: Facts) -> Binary:
    """The slow search for more code is worth its time only where the verdict would otherwise be negative."""
    served = (architectures.serves(binary.groups, gpu.capability).kind == "native" for gpu in facts.visible_gpus)
    if not binary.unsearched or all(served):
        return binary
    return replace(binary, groups=files.read_binary(binary.path, thorough=True).groups, unsearched=False)


def _with_cuda(need: Need, binaries: Sequence[Binary]) -> Need:
    """cuDNN has one file name for every CUDA, but the cubins of its parts tell."""
    if need.family != "cudnn" or not need.found or need.found.cuda:
        return need
    own = (one for one in binaries if need.package in one.loaded_by and libraries.family_of(one.path) == "cudnn")
    toolkit = next((binary.toolkit for binary in own if binary.toolkit), "")
    return replace(need, found=replace(need.found, cuda=str(major(toolkit) or "")))

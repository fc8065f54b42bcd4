"""The facts about distributions: those that matter, their pins on NVIDIA's packages, and the files they fight over."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from typing import Collection, Iterator, Sequence

from ...facts import Facts, Framework, Overlap, Package, Python
from ...facts.software import CHANNELS, normalised
from ...knowledge import breaks, builds, imports, libraries, loading
from ...knowledge.frameworks import description
from .dependencies import FOR_AN_EXTRA, Dependencies
from .distributions import Distribution

RELEVANT = re.compile(
    r"nvidia-|cuda-(?!envcheck)|paddle|torch|cupy|onnxruntime|tensorrt|triton|tensorflow|jax|(numpy|protobuf|pynvml)$"
)
PIN = re.compile(r"nvidia[-_]|cuda[-_]toolkit|(torch|jaxlib)(?![\w.-])", re.IGNORECASE)
MOST_OVERLAPS = 24


def describe_packages(
    distributions: Sequence[Distribution], with_gpu_code: Collection[str], facts: Facts
) -> tuple[Package, ...]:
    dependencies, python = Dependencies(facts, distributions), facts.python
    in_tables = {*loading.triton_users(), *breaks.distributions(), *imports.known()}
    return tuple(
        Package(
            name,
            distribution.version,
            tuple(dict.fromkeys(_pins(dependencies, name))) if name in with_gpu_code else (),
            distribution.from_index,
            by_conda=python.kind == "conda" and distribution.by_conda,
            channel=_channel(distribution, python) if python.kind == "conda" and distribution.by_conda else "",
        )
        for name, distribution in dependencies.installed.items()
        if name in with_gpu_code or RELEVANT.match(name) or name in in_tables
    )


def _channel(distribution: Distribution, python: Python) -> str:
    """Its name alone: conda-forge for any mirror of that."""
    start = f"{builds.conda_name(distribution.name)}-{distribution.version.partition('+')[0]}-"
    records = distribution.root.paths_in(os.path.join(python.prefix, "conda-meta"), start)
    text = distribution.root.read_text(records[0], 1 << 14) if records else ""
    match = re.search(r'"channel": *"(?:[^"]*?/)??([\w.-]+)(?:/(?:linux-\w+|win-64|noarch))?/?"', text)
    name = match[1].replace("main", "defaults") if match else ""
    return name if name in CHANNELS or not name else "other"


def with_extras(framework: Framework, distributions: Sequence[Distribution], facts: Facts) -> Framework:
    """Adds the extras with which this release installs NVIDIA's libraries. Old releases have none."""
    edition = description(framework.name).edition(framework.plugin or framework.distribution)
    if not edition or not edition.extras or not framework.gpu_build:
        return framework
    dependencies = Dependencies(facts, distributions)
    own = dependencies.installed[edition.distribution]
    offered = FOR_AN_EXTRA.findall("\n".join(filter(PIN.match, own.requirements())))
    extras = [extra for extra in dict.fromkeys(offered) if normalised(extra) in edition.extras]
    pins = (pin for extra in extras for pin in _pins(dependencies, own.name, extra))
    return replace(framework, extras=tuple(map(normalised, extras)), extra_pins=tuple(dict.fromkeys(pins)))


def _pins(dependencies: Dependencies, name: str, extra: str = "") -> Iterator[str]:
    for one in dependencies.among(name, filter(PIN.match, dependencies.installed[name].requirements()), extra):
        if one.name.startswith("nvidia-") or one.name in ("torch", "jaxlib"):
            yield one.name + one.specifier
        elif one.installed and not extra:  # cuda-toolkit only lists the real packages, under its extras
            for component in one.extras:
                yield from _pins(dependencies, one.name, component)


def find_overlaps(distributions: Sequence[Distribution]) -> tuple[Overlap, ...]:
    """One file for each set of distributions that install the same GPU library."""
    claims: dict[str, list[Distribution]] = {}
    for distribution in distributions:
        for path in distribution.files:
            claims.setdefault(path, []).append(distribution)
    overlaps: dict[tuple[str, ...], Overlap] = {}
    for path, rivals in claims.items():
        if len(rivals) > 1 and libraries.is_nvidia(libraries.family_of(path)):
            names = tuple(rival.name for rival in rivals)
            winner = next((rival.name for rival in rivals if rival.files[path] == rival.root.size_of(path)), "")
            overlaps.setdefault(names, Overlap(path, names, winner))
    return tuple(overlaps.values())[:MOST_OVERLAPS]

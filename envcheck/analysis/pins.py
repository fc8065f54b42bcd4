"""What packages require of NVIDIA's wheels."""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import combinations
from typing import Collection, Iterable, Iterator, NamedTuple

from ..facts import Facts
from ..knowledge import libraries
from ..knowledge.versions import major
from ..specifiers import Requirement, allows, name_of, parse

MAIN_LIBRARIES = ("cudart", "cublas", "cudnn", "nccl")


class Dispute(NamedTuple):
    """Two frameworks, each with a requirement, of which only one can be met."""

    one: str
    first: str
    other: str
    second: str


def pinned(facts: Facts, package: str) -> dict[str, str]:
    """Each wheel that a framework or distribution requires, with its specifier. NVIDIA's own are left out."""
    found = facts.distribution_of(package)
    requirements = found.requires if found and not found.name.startswith("nvidia-") else ()
    return {one.name: one.specifier for one in map(parse, requirements) if one.name.startswith("nvidia-")}


def on_torch(facts: Facts, distribution: str) -> str | None:
    """Its specifier, or None if it does not require torch."""
    found = facts.package(distribution)
    return next((parse(line).specifier for line in (found.requires if found else ()) if name_of(line) == "torch"), None)


def is_wheel_of(name: str, family: str) -> bool:
    return re.fullmatch(rf"nvidia-{libraries.pip_component(family)}(-cu[0-9]+)?", name) is not None


def has_main_pins(requirements: Collection[str]) -> bool:
    """Whether enough of a build's pins are known to say that they do not clash with another's."""
    return all(any(is_wheel_of(name_of(line), family) for line in requirements) for family in MAIN_LIBRARIES)


def disputes(facts: Facts) -> Iterator[Dispute]:
    """Those over cuDNN and NCCL come first, as these are the ones that break an import."""
    for one, other in combinations((framework.name for framework in facts.gpu_frameworks), 2):
        first, second = (["".join(pin) for pin in pinned(facts, name).items()] for name in (one, other))
        for mine, theirs in sorted(excluding(first, second), key=lambda pair: not _shared_family(name_of(pair[0]))):
            yield Dispute(one, mine, other, theirs)


def excluding(first: Iterable[str], second: Iterable[str]) -> list[tuple[str, str]]:
    """The pairs of requirements that no release meets together, or whose wheels overwrite each other."""
    rivals: dict[str, list[Requirement]] = {}
    for one in map(parse, second):
        rivals.setdefault(_shared_family(one.name) or one.name, []).append(one)
    pairs = (
        (one, other) for one in map(parse, first) for other in rivals.get(_shared_family(one.name) or one.name, ())
    )
    return [(str(one), str(other)) for one, other in pairs if _exclude_each_other(one, other)]


def clashing(first: Iterable[str], second: Iterable[str]) -> list[str]:
    """The packages of which no release meets both lists of requirements. An installer refuses those."""
    return [name_of(one) for one, other in excluding(second, first) if name_of(one) == name_of(other)]


def _exclude_each_other(one: Requirement, other: Requirement) -> bool:
    if one.name == other.name:
        return not can_agree([one.specifier, other.specifier])
    return major(one.version) == major(other.version)  # cuDNN 8 and 9 share a folder, but no file's name


@lru_cache(maxsize=1024)
def _shared_family(wheel: str) -> str:
    return next((family for family, names in libraries.sharing_files().items() if wheel in names), "")


def can_agree(specifiers: Collection[str]) -> bool:
    """Whether some version meets them all. If one does, then one at or just within one of their bounds does."""
    limits = [limit for specifier in specifiers for limit in specifier.split(",") if not limit.startswith("!=")]
    tried = [Requirement("", specifier=limit).version for limit in limits if limit]
    tried += [f"{version}.1" for version in tried]  # where that very one is shut out
    return not tried or any(all(allows(specifier, version) for specifier in specifiers) for version in tried)

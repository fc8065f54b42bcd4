"""What packages require of NVIDIA's wheels."""

from __future__ import annotations

import re

from ..facts import Facts
from ..specifiers import name_of, parse
from ..tables import libraries


def pinned(facts: Facts, package: str) -> dict[str, str]:
    """Each wheel that a framework or distribution requires, with its specifier. NVIDIA's own are left out."""
    framework = facts.framework(package)
    found = facts.package(framework.distribution if framework else package)
    requirements = found.requires if found and not found.name.startswith("nvidia-") else ()
    return {one.name: one.specifier for one in map(parse, requirements) if one.name.startswith("nvidia-")}


def on_torch(facts: Facts, distribution: str) -> str | None:
    """Its specifier, or None if it does not require torch."""
    found = facts.package(distribution)
    return next((parse(line).specifier for line in (found.requires if found else ()) if name_of(line) == "torch"), None)


def is_wheel_of(name: str, family: str) -> bool:
    return re.fullmatch(rf"nvidia-{libraries.pip_component(family)}(-cu[0-9]+)?", name) is not None

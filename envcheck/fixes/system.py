"""Fixes for a library that comes with the operating system."""

from __future__ import annotations

from ..facts import Facts, Library, Need
from ..findings import Fix
from ..tables import libraries
from .actions import Expose, Install, InstallSystemPackage
from .libraries import own_folder
from .steps import fix_of


def system_library(facts: Facts, need: Need) -> Fix | None:
    """The distribution's own package, if it has one. A conda user without root is better served by conda."""
    host, packages = facts.host, libraries.system_packages(need.family)
    family = "debian" if host.os_family == "ubuntu" else host.os_family
    if family not in ("debian", "rhel") or family not in packages or (facts.python.kind == "conda" and not host.root):
        return None
    return fix_of(facts, InstallSystemPackage(packages[family], family, need.family))


def from_conda(facts: Facts, need: Need, package: str) -> Fix:
    folder = "" if facts.python.kind == "conda" else own_folder(facts, "system")
    library = Library(need.family, f"{folder or facts.python.prefix}/lib/{need.names[0]}", origin="conda")
    install = Install((package,), folder=folder, conda=True)
    return fix_of(facts, install, Expose(library, put_first=True, package=need.package))

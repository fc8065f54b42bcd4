"""The uv, Poetry or pixi project that an environment belongs to."""

from dataclasses import dataclass
from typing import Tuple


@dataclass(frozen=True)
class Declared:
    """One place where a project's manifest names a package."""

    name: str  # normalised
    specifier: str = ""
    extras: Tuple[str, ...] = ()
    marker: str = ""
    group: str = ""  # its dependency group, or pixi's feature; empty for the main list
    extra: str = ""  # the project's own extra that it stands under
    source: str = ""  # the name of its index; or path, git or url
    conda: bool = False  # pixi takes it from a conda channel
    member: str = ""  # the member of a uv workspace that declares it; empty for the root
    member_manifest: str = ""  # the path of that member's pyproject.toml


@dataclass(frozen=True)
class Source:
    """A package index that the manifest names."""

    name: str
    address: str = ""  # without a login or a query, which may hold a password
    explicit: bool = False  # it serves only the packages that name it


@dataclass(frozen=True)
class Project:
    """Its manager undoes any change to the environment that the manifest does not state."""

    folder: str
    manager: str  # uv, poetry or pixi
    manifest: str = ""  # the path of its pyproject.toml or pixi.toml
    program: str = ""  # the manager's name, or its path where it is not on PATH; empty if it was not found
    environment: str = ""  # pixi's name for it; for uv its folder, unless that is the project's .venv
    declared: Tuple[Declared, ...] = ()
    sources: Tuple[Source, ...] = ()
    installed_extras: Tuple[str, ...] = ()  # those whose packages are all installed, which a sync should keep
    installed_groups: Tuple[str, ...] = ()
    read_only: Tuple[str, ...] = ()  # those of its manifests and its lock that the user may not write to

    def declaring(self, name: str) -> Tuple[Declared, ...]:
        return tuple(one for one in self.declared if one.name == name)

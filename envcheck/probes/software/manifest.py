"""What a project's manifest declares, and which of its extras and groups are installed."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from typing import Iterator, Mapping

from ...errors import InputError
from ...facts import Declared, Listed, Project, Source
from ...requirements import pyproject, source
from ...requirements.manifests import Manifest, section_of
from ...specifiers import allows
from ...text import decode
from ..files import Files


def with_manifest(files: Files, project: Project, installed: Mapping[str, str]) -> Project:
    """`installed` has the version of each package."""
    manifest = _read(files, project.manifest)
    declared = [_declared(entry) for entry in manifest.entries]
    for folder in _members(files, project.folder) if project.manager == "uv" else ():
        member = _read(files, os.path.join(folder, "pyproject.toml"))
        declared += [replace(_declared(one), member=member.name, member_manifest=member.file) for one in member.entries]
    lock = os.path.join(project.folder, f"{project.manager}.lock")
    changed = dict.fromkeys([project.manifest, lock, *(one.member_manifest for one in declared if one.member)])
    explicit = {index.name for index in manifest.indexes if index.option == "source"}
    addresses = {name: re.sub(r"(?<=//)[^/]*@|[?#].*", "", address) for name, address in manifest.addresses.items()}
    sections = list(_installed_sections(manifest, installed))
    return replace(
        project,
        declared=tuple(declared),
        read_only=tuple(path for path in changed if not files.can_write(path)),
        sources=tuple(Source(name, address, name in explicit) for name, address in addresses.items()),
        installed_extras=tuple(one.extra for one in sections if one.extra),
        installed_groups=tuple(one.group for one in sections if one.group),
    )


def _read(files: Files, path: str) -> Manifest:
    try:
        return pyproject.read_manifest(source.Source(path, decode(files.read_bytes(path)).replace("\r\n", "\n")))
    except InputError:  # the manager still owns the environment, and will say what is wrong with its file
        return Manifest(path)


def _declared(one: Listed) -> Declared:
    by_conda = one.origin == "conda"
    return Declared(one.name, one.specifier, one.extras, one.marker, one.group, one.extra, one.source, by_conda)


def _installed_sections(manifest: Manifest, installed: Mapping[str, str]) -> Iterator[Listed]:
    """An entry of each. Of sections that conflict, such as cpu and cu124, only the one whose builds are there."""

    def is_there(entry: Listed) -> bool:
        return entry.name in installed and allows(entry.specifier, installed[entry.name])

    sections: dict[str, list[Listed]] = {}
    for entry in filter(section_of, manifest.entries):
        sections.setdefault(section_of(entry), []).append(entry)
    own_builds = {
        name: sum(installed.get(one.name, "").endswith(f"+{one.flavour}") for one in entries)
        for name, entries in sections.items()
        if any(map(is_there, entries)) and all(is_there(one) or one.marker or one.origin == "conda" for one in entries)
    }
    for name, count in own_builds.items():
        rivals = {one for conflict in manifest.conflicts if name in conflict for one in conflict} - {name}
        if all(own_builds.get(rival, -1) < count for rival in rivals):
            yield sections[name][0]


def _members(files: Files, folder: str) -> list[str]:
    """The other folders of a uv workspace, which its lock names."""
    lock = files.read_text(os.path.join(folder, "uv.lock"))
    listed = re.search(r"^members = \[(.*?)\]", lock, re.MULTILINE | re.DOTALL)
    local = re.findall(
        r'^name = (".+")\n(?:version.*\n)?source = { (?:editable|virtual) = "(.+)" }', lock, re.MULTILINE
    )
    return [os.path.join(folder, place) for name, place in local if listed and name in listed[1] and place != "."]

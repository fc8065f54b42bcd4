"""uv.lock, poetry.lock and pylock.toml."""

from __future__ import annotations

import re
import sys
from dataclasses import replace
from typing import Any, Dict, Iterator, Sequence

from ..errors import InputError
from ..facts import Listed, Listing
from ..facts.software import normalised
from .entries import Target, flavour_of_index, vendor_of
from .pip_format import at_address
from .source import Source

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

Table = Dict[str, Any]
PACKAGE_HEAD = re.compile(r"[ \t]*\[\[packages?\]\]")
# Most of a lock file, and of the time that it takes to parse: a wheel's address and hash, on a line of its own.
WHEEL_LINE = re.compile(r"^    \{ ?(?:url|file) = \"[^\"\n]*\", hash = .*\},?$", re.MULTILINE)


def read_lock(source: Source, target: Target) -> Listing:
    try:
        lock = tomllib.loads(WHEEL_LINE.sub("", source.text))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{source.name} is not valid TOML: {error}") from None
    kind = "pylock" if "lock-version" in lock else "uv" if isinstance(lock.get("version"), int) else "poetry"
    if kind == "poetry" and "metadata" not in lock:
        if "package" in lock:
            raise InputError(f"{source.name} is cut short: a poetry.lock ends with [metadata]")
        compiling = f"uv pip compile {source.name} | envcheck --requirements -"
        raise InputError(f"{source.name} is no lock file of uv, Poetry or pip; for a pyproject.toml, run `{compiling}`")
    numbers = [number for number, line in enumerate(source.text.split("\n"), 1) if PACKAGE_HEAD.match(line)]
    try:
        packages = lock.get("packages" if kind == "pylock" else "package", [])
        applying = {"uv": _in_uv, "poetry": _in_poetry, "pylock": _in_pylock}[kind](lock, packages, target)
        entries = [
            _entry(packages[at], source.name, numbers[at] + 1 if at < len(numbers) else 0, is_optional)
            for at, is_optional in sorted(applying.items())
        ]
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        why = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:100]
        raise InputError(f"{source.name} is cut short, or not as {kind} writes it: {why}") from None
    return Listing(source.name, kind, tuple(_one_of_each(entries)), complete=True)


def _entry(package: Table, file: str, line: int, is_optional: bool) -> Listed:
    name, version = normalised(package["name"]), package.get("version", "")
    source = package.get("source") or package.get("archive") or {}
    entry = Listed(name, "==" + version if version else "", file=file, line=line)
    wheels = [wheel.get("url", "") for wheel in package.get("wheels", ())]
    index = source.get("registry") or package.get("index") or (source.get("type") == "legacy" and source["url"])
    if index or not (source or "vcs" in package or "directory" in package):
        entry = replace(
            entry, flavour=flavour_of_index(index or next(iter(wheels), ""), vendor_of(name)), only_there=True
        )
    else:
        entry = replace(at_address(entry, source.get("url", "")), specifier=entry.specifier)
    return replace(entry, origin="extra") if is_optional else entry


def _one_of_each(entries: Sequence[Listed]) -> Iterator[Listed]:
    """Where a lock holds several releases of a package and no marker chooses, none of them counts as pinned."""
    by_name: dict[str, list[Listed]] = {}
    for entry in entries:
        by_name.setdefault(entry.name, []).append(entry)
    for group in by_name.values():
        group = [entry for entry in group if entry.origin != "extra"] or group[:1]
        yield group[0] if len({(one.specifier, one.flavour) for one in group}) == 1 else replace(group[0], specifier="")


def _in_pylock(lock: Table, packages: Sequence[Table], target: Target) -> dict[int, bool]:
    """The index of each package that applies, with whether only an extra asks for it."""
    chosen = {"extras": frozenset(), "dependency_groups": frozenset(lock.get("default-groups", ()))}
    applying = {}
    for at, package in enumerate(packages):
        meets = target.meets(package.get("marker", ""), **chosen)
        if meets or "extras" in package["marker"]:
            applying[at] = not meets
    return applying


def _in_poetry(lock: Table, packages: Sequence[Table], target: Target) -> dict[int, bool]:
    applying = {}
    for at, package in enumerate(packages):
        markers = package.get("markers", "")  # one, or one for some of its groups
        by_group = [markers.get(group, "") for group in package["groups"]] if isinstance(markers, dict) else [markers]
        meets = any(map(target.meets, by_group))
        if meets or any("extra" in marker for marker in by_group):
            applying[at] = not meets or (package.get("optional", False) and not markers)
    return applying


def _in_uv(lock: Table, packages: Sequence[Table], target: Target) -> dict[int, bool]:
    """uv has its markers on the edges between packages. `uv sync` starts from the project and its dev group."""
    manifest = lock.get("manifest", {})
    members = manifest.get("members")
    roots = [one for one in packages if (one["name"] in members if members else "." in one["source"].values())]
    wanted = [edge for root in roots for edge in _edges(root, "", "dev")]
    wanted += manifest.get("requirements", [])  # a script's lock has no project
    tables = [root.get(key, {}) for root in roots for key in ("optional-dependencies", "dev-dependencies")]
    optional = [edge for table in tables for edges in table.values() for edge in edges]
    if not roots and not wanted:
        raise ValueError("it names no project")
    return {
        **dict.fromkeys(_reached(optional, packages, target), True),
        **dict.fromkeys(_reached(wanted, packages, target), False),
    }


def _edges(package: Table, extra: str, group: str = "") -> list[Table]:
    own = package.get("optional-dependencies", {}).get(extra, []) if extra else package.get("dependencies", [])
    return [*own, *package.get("dev-dependencies", {}).get(group, [])]


def _reached(edges: list[Table], packages: Sequence[Table], target: Target) -> set[int]:
    by_name: dict[str, list[int]] = {}
    for at, package in enumerate(packages):
        by_name.setdefault(package["name"], []).append(at)
    seen: set[tuple[int, str]] = set()
    while edges:
        edge = edges.pop()
        for at in by_name[edge["name"]] if target.meets(edge.get("marker", "")) else ():
            package = packages[at]
            is_meant = all(edge[key] == package.get(key) for key in ("version", "source") if key in edge)
            forks = package.get("resolution-markers") if "version" not in edge else None
            extras: list[str] = edge.get("extra") or edge.get("extras") or []
            for extra in ("", *extras) if is_meant else ():
                if (at, extra) not in seen and any(map(target.meets, forks or [""])):
                    seen.add((at, extra))
                    edges += _edges(package, extra)
    return {at for at, _ in seen}

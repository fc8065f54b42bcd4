"""Releases that do not work together, although their requirements allow it."""

from __future__ import annotations

from functools import lru_cache
from typing import Mapping, NamedTuple

from ..specifiers import NEWEST, allows, name_of
from . import load
from .versions import older, parts, short

ANY = "*"


class Releases(NamedTuple):
    """Some releases of a package: numpy>=1.24,<2."""

    name: str
    limits: str = ""

    @classmethod
    def parse(cls, requirement: str) -> Releases:
        name = name_of(requirement) or ANY
        return cls(name, requirement[len(name) :])

    def __str__(self) -> str:
        return self.name + self.limits

    @property
    def distributions(self) -> list[str]:
        return editions(self.name)

    def holds(self, version: str) -> bool:
        """A pre-release counts as its release. A development build, numbered 0.0.0, is in no range."""
        return not self.limits or (any(parts(version)) and allows(self.limits, short(version, 6)))

    def among(self, versions: Mapping[str, str]) -> str:
        """The distribution that is one of these releases, if any is."""
        return next((name for name in self.distributions if name in versions and self.holds(versions[name])), "")


class Break(NamedTuple):
    id: str
    package: Releases  # what stops working; its name is ANY for whatever shows the symptom
    other: Releases  # what breaks it
    fails: str  # import, use, risk or feature
    symptom: str  # a fixed fragment of the error
    cure: Releases | None  # what to install
    along: tuple[str, ...]  # the requirements that have to go with it
    fallback: str  # the requirement for a machine on which no build of the cure runs
    fallback_removes: tuple[str, ...]  # what only the release that it replaces needed
    import_first: str  # or else, a module to import at start-up
    system: str  # empty for all
    unless: str  # VARIABLE=value, which avoids it
    sources: tuple[str, ...]
    reproduced: bool  # or only reported

    @property
    def links(self) -> list[str]:
        return [f"https://github.com/{source.replace('#', '/issues/')}" for source in self.sources if "#" in source]


def editions(name: str) -> list[str]:
    return list(load("breaks")["editions"].get(name, [name]))


def siblings(distribution: str) -> list[str]:
    """The editions that install the same module, itself included."""
    return next((list(names) for names in load("breaks")["editions"].values() if distribution in names), [distribution])


@lru_cache(maxsize=None)
def all_breaks() -> list[Break]:
    """Commonest first."""
    return [
        Break(
            id=row["id"],
            package=Releases.parse(row["package"]),
            other=Releases.parse(row["with"]),
            fails=row["fails"],
            symptom=row["symptom"],
            cure=Releases.parse(row["cure"]) if "cure" in row else None,
            along=tuple(row.get("along", ())),
            fallback=row.get("fallback", {}).get("install", ""),
            fallback_removes=tuple(row.get("fallback", {}).get("remove", ())),
            import_first=row.get("import_first", ""),
            system=row.get("system", ""),
            unless=row.get("unless", ""),
            sources=tuple(row["source"].split()),
            reproduced="trial" in row,
        )
        for row in load("breaks")["breaks"]
    ]


@lru_cache(maxsize=None)
def distributions() -> frozenset[str]:
    """All that some row names."""
    return frozenset(name for row in all_breaks() for side in (row.package, row.other) for name in side.distributions)


def newest(name: str, python: str) -> str:
    """The release that an installer takes where nothing caps it. Empty for an old Python, if that is not known."""
    rows = (row for row in load("breaks")["newest"] if python and not older(row["python"], python))
    return next((str(row["releases"].get(name, "")) for row in rows), NEWEST)


def between(versions: Mapping[str, str], system: str) -> list[Break]:
    """The breaks among these distributions, by their versions alone."""
    rows = (row for row in all_breaks() if row.system in ("", system))
    return [row for row in rows if row.package.among(versions) and row.other.among(versions)]


def shown_by(text: str, versions: Mapping[str, str], system: str = "") -> list[Break]:
    """The breaks whose symptom is in this text, and which no version or system that is known rules out."""

    def possible(side: Releases) -> bool:
        return bool(side.among(versions)) or not any(versions.get(name) for name in side.distributions)

    rows = (row for row in all_breaks() if row.symptom in text and (not system or row.system in ("", system)))
    return [row for row in rows if possible(row.package) and possible(row.other)]

"""Visit every string of every record, so that a new field is redacted without a change here."""

from __future__ import annotations

import dataclasses
from typing import Any, Callable, NamedTuple

from ...facts import Facts


class Place(NamedTuple):
    record: str  # the name of its class
    field: str
    key: str = ""  # within a mapping. A key itself is visited without one


Change = Callable[[Place, str], str]


def rewrite(facts: Facts, change: Change) -> Facts:
    changed: Facts = _rewrite(facts, Place("", ""), change)
    return changed


def strings(facts: Facts) -> list[tuple[Place, str]]:
    found = []

    def note(place: Place, text: str) -> str:
        found.append((place, text))
        return text

    rewrite(facts, note)
    return found


def _rewrite(value: Any, place: Place, change: Change) -> Any:
    if isinstance(value, str):
        return change(place, value)
    if isinstance(value, (tuple, list)):
        return type(value)(_rewrite(item, place, change) for item in value)
    if isinstance(value, dict):
        return {change(place, key): _rewrite(item, place._replace(key=key), change) for key, item in value.items()}
    if not dataclasses.is_dataclass(value):
        return value
    kind: Any = type(value)
    names = (field.name for field in dataclasses.fields(value))
    return kind(**{name: _rewrite(getattr(value, name), Place(kind.__name__, name), change) for name in names})

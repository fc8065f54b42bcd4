"""Typed look-ups in matrix/. A version beyond a table gives no answer, never a wrong one."""

import json
from functools import lru_cache
from typing import Any, Dict

from .. import resources


@lru_cache(maxsize=None)
def load(name: str) -> Dict[str, Any]:
    table: Dict[str, Any] = json.loads(resources.read(f"matrix/{name}.json"))
    return table


def is_confirmed(row: Dict[str, Any]) -> bool:
    """A row with no other source than `unconfirmed` is never the only ground for an error."""
    return row.get("source") != "unconfirmed"

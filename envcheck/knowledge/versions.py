"""Compare dotted versions. They stay strings everywhere else, since 535.104.05 must print as it was written."""

from __future__ import annotations

import re
from functools import lru_cache


@lru_cache(maxsize=4096)
def parts(version: str) -> tuple[int, ...]:
    """The leading numbers: (2, 6, 2) for "2.6.2.post120", and () if there are none."""
    match = re.match(r"[0-9]{1,9}(\.[0-9]{1,9}){0,5}", version)
    return tuple(map(int, match[0].split("."))) if match else ()


def major(version: str) -> int:
    return (*parts(version), 0)[0]


def short(version: str, length: int = 2) -> str:
    return ".".join(map(str, parts(version)[:length]))


def older(version: str, than: str) -> bool:
    """Compared as far as both go: "535" is not older than "535.104", and an unknown version is not older at all."""
    mine, theirs = parts(version), parts(than)
    shared = min(len(mine), len(theirs))
    return mine[:shared] < theirs[:shared]


def differ(one: str, other: str) -> bool:
    return older(one, other) or older(other, one)

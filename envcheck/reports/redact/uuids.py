"""GPU UUIDs. CUDA_VISIBLE_DEVICES may abbreviate them, so their aliases share a start exactly where they do."""

from __future__ import annotations

import re
from typing import Iterable

from ...facts import Gpu
from .aliases import UUIDS, Aliases
from .walk import Place

DIGITS = "0123456789abcdef"
WHOLE = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
AFTER_PREFIX = r"(?:(?<=GPU-)|(?<=MIG-))"
IN_DEVICE_LIST = re.compile(rf"{AFTER_PREFIX}[0-9a-f][0-9a-f-]{{0,40}}|{WHOLE}", re.IGNORECASE)
# Elsewhere "GPU-1" is an index and "GPU-based" a word.
IN_TEXT = re.compile(rf"{AFTER_PREFIX}[0-9a-f]{{4}}[0-9a-f-]{{0,37}}(?![g-z])|{WHOLE}", re.IGNORECASE)


class Uuids:
    """Each digit becomes its rank among the digits seen after the same start: 00000000-..., 10000000-..."""

    def __init__(self, aliases: Aliases, gpus: Iterable[Gpu]) -> None:
        self._aliases = aliases
        self._seen_after: dict[str, list[str]] = {}
        for gpu in gpus:  # first, so that their aliases run in the order of the cards
            IN_DEVICE_LIST.sub(self._alias, gpu.uuid)

    def change(self, place: Place, text: str) -> str:
        listed = place.field == "uuid" or "VISIBLE_DEVICES" in place.key or "VISIBLE_DEVICES" in text
        return (IN_DEVICE_LIST if listed else IN_TEXT).sub(self._alias, text)

    def _alias(self, match: re.Match[str]) -> str:
        uuid = match[0].lower()
        self._aliases.kinds.add(UUIDS)
        return "".join(digit if digit == "-" else self._rank(uuid[:at], digit) for at, digit in enumerate(uuid))

    def _rank(self, start: str, digit: str) -> str:
        seen = self._seen_after.setdefault(start, [])
        if digit not in seen:
            seen.append(digit)
        return DIGITS[seen.index(digit)]

"""Aliases are numbered in the order of their use. A hash would let a name be found by trying guesses."""

from __future__ import annotations

import re
from collections import Counter
from typing import Iterable

# An alias's first word, and the kind that `Facts.redacted` names for it.
KINDS = {
    "user": "user-names",
    "host": "host-names",
    "dir": "folder-names",
    "word": "unknown-words",
    "ip": "ip-addresses",
    "mac": "mac-addresses",
    "token": "tokens",
    "login": "url-credentials",
}
UUIDS = "gpu-uuids"
# Earlier releases also wrote email-1, file-1 and serial-1.
ALIAS = re.compile(rf"(?<![A-Za-z0-9])(?:{'|'.join(KINDS)}|email|file|serial)-[1-9][0-9]{{0,4}}(?![0-9])")


class Aliases:
    def __init__(self, texts: Iterable[str], fold_case: bool) -> None:
        """An alias that stands in `texts` already is not given again."""
        self.kinds: set[str] = set()
        self._taken = {alias for text in texts for alias in ALIAS.findall(text)}
        self._fold_case = fold_case
        self._given: dict[str, str] = {}
        self._counts: Counter[str] = Counter()
        self._own_names: dict[str, str] = {}

    def add_own_name(self, name: str, alias: str) -> None:
        """The user or a host. It has this alias in any case of letters, even if it looks harmless."""
        if name and not ALIAS.fullmatch(name):
            self._own_names.setdefault(name.lower(), alias)

    def has_own_name(self, word: str) -> bool:
        word = word.lower()
        names = (re.escape(name) for name in self._own_names if name in word)
        return any(re.search(rf"(?<![a-z]){name}(?![a-z0-9])", word) for name in names)

    def of(self, word: str, secret: str) -> str:
        """A secret keeps its first alias even if it turns up as another kind, so that equal paths stay equal."""
        if not secret or ALIAS.fullmatch(secret):
            return secret
        if secret.lower() in self._own_names:
            return self._own_names[secret.lower()]
        self.kinds.add(KINDS[word])
        key = secret.lower() if self._fold_case else secret
        while key not in self._given:
            self._counts[word] += 1
            alias = f"{word}-{self._counts[word]}"
            if alias not in self._taken:
                self._given[key] = alias
        return self._given[key]

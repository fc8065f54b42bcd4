"""Free text, word by word: what is not on the allow-list becomes an alias."""

from __future__ import annotations

import re
from itertools import groupby

from .aliases import Aliases
from .paths import URL, hide_path, hide_url, hide_word, is_path
from .vocabulary import HAN, UNIT, is_public, public_characters

BREAKS = r"""\s"'`()\[\]{}<>,;:=|?&，。；：、（）【】“”‘’！？＝│─"""
PCI_ADDRESS = r"(?:[0-9a-fA-F]{4}){1,2}:[0-9a-fA-F]{2}:[0-9a-fA-F]{2}(?:\.[0-9])?"
TIME = r"(?:[0-9-]{10}T)?[0-9]{2}:[0-9]{2}:[0-9]{2}(?:[.,][0-9]{1,9})?(?:Z|[+-][0-9:]{4,5})?"
TOKEN = re.compile(
    rf"(?P<kept>(?:{PCI_ADDRESS}|{TIME})(?!\w))|(?P<url>{URL.pattern})|(?P<chinese>[{HAN}]+)"
    rf"|(?P<login>(?<![^\s\"'(=])[\w.-]{{1,64}}:[^\s@]{{1,200}}(?=@\w))"
    rf"|(?P<word>[^{BREAKS}{HAN}/\\]*[/\\][^{BREAKS}]*|[^{BREAKS}{HAN}]+)"
)
MARKS = ".!*#%^@$+"  # around a word they are punctuation. Inside one, they make it unknown
EMAIL = re.compile(r"[\w.+-]+@[\w-]+\.[\w.-]+")
MEASURE_BEFORE = re.compile(
    r"(?:size|bytes|pid|line|version|status|tokens|len|length|count|memory|limit|step|iter|seed|shape|got|found|expected)"
    r"[\"' :=(\[]{1,6}$",
    re.IGNORECASE,
)
UNIT_AFTER = re.compile(rf" ?{UNIT}\b")


def hide_words(text: str, aliases: Aliases) -> str:
    def replaced(token: re.Match[str]) -> str:
        if token.lastgroup == "url":
            return hide_url(token[0], aliases)
        if token.lastgroup == "chinese":
            return _chinese(token[0], aliases)
        if token.lastgroup == "login":
            return aliases.of("login", token[0])
        word = token[0].rstrip(MARKS + "~").lstrip(MARKS)
        if token.lastgroup == "kept" or not word or _is_measure(word, token):
            return token[0]
        return token[0].replace(word, _word(word, aliases), 1)

    return TOKEN.sub(replaced, text)


def _word(word: str, aliases: Aliases) -> str:
    if is_path(word):
        return hide_path(word, aliases)
    if re.search(r"[/\\]", word):
        return re.sub(r"[^/\\]+", lambda half: _word(half[0], aliases), word)
    if is_public(word) and not aliases.has_own_name(word):
        return word
    return aliases.of("email", word) if EMAIL.fullmatch(word) else hide_word(word, aliases)


def _is_measure(word: str, token: re.Match[str]) -> bool:
    """A long number with a unit after it, or a known label before it."""
    if not re.fullmatch(r"-?[0-9]+(?:\.[0-9]+)?", word):
        return False
    before = MEASURE_BEFORE.search(token.string[max(token.start() - 20, 0) : token.start()])
    return bool(before or UNIT_AFTER.match(token.string, token.end()))


def _chinese(text: str, aliases: Aliases) -> str:
    runs = groupby(zip(public_characters(text), text), key=lambda pair: pair[0])
    stretches = [(public, "".join(character for _, character in run)) for public, run in runs]
    return "".join(stretch if public else aliases.of("word", stretch) for public, stretch in stretches)

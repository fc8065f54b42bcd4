"""Text from the machine, word by word."""

from __future__ import annotations

import re
from typing import Callable, Container

from .aliases import Aliases
from .paths import NO_HOST, URL, hide_path, hide_url, hide_word, is_path
from .vocabulary import is_identifier, is_made_of, is_public

BREAKS = r"""\s"'`()\[\]{}<>,;:=|?&，。；：、（）“”"""
FORMS = {
    "pci": r"(?:[0-9a-fA-F]{4}){1,2}:[0-9a-fA-F]{2}:[0-9a-fA-F]{2}(?:\.[0-9])?(?![\w:])",
    "url": URL.pattern,
    "mac": r"(?i:[0-9a-f]{2}(?:[:-][0-9a-f]{2}){5,19}|(?:enx|wlx)[0-9a-f]{12})(?!\w)",
    # Addresses in use start with 2, 3 or f. That spares C++'s c10::.
    "ip": r"(?i:[23f][0-9a-f]{3}(?::[0-9a-f]{0,4}){2,7})(?!\w)",
    "version": r"(?:(?<=[=<>~!]=)|(?<=[<>]))[0-9][\w.+*]*",
    "word": f"[^{BREAKS}]+",
}
TOKEN = re.compile("|".join(f"(?P<{name}>{form})" for name, form in FORMS.items()))
MARKS = ".!*#%^@$+~-"  # around a word they are punctuation. Inside one, they make it unknown
IPV4 = re.compile(r"(?:[0-9]{1,3}\.){3}[0-9]{1,3}(?![0-9])")
RELEASE = re.compile(
    r"(?![0-9]{3}(?:\.[0-9]+){3})"  # an address
    r"((?:20[0-9]{6}|[0-9]{1,4}\b)(?:\.[0-9*]+)*(?:\.?(?:post|dev|rc|a|b)[0-9]+)*(?:-[0-9.]*[0-9])?)([+.-]?)(.*)"
)
PROCESS = re.compile(r"(?<=\bname=)[^,\n]+")  # the kernel log names the program, which may be anyone's


def hide_unknown(text: str, aliases: Aliases) -> str:
    """Only public words stay."""
    return _hide(text, aliases, is_public)


def hide_identities(text: str, aliases: Aliases, versions: Container[str]) -> str:
    """For a worker's text, which has seen no user's data. `versions` tells cuDNN 8.9.7.29 from an address."""

    def names_nobody(word: str) -> bool:
        may_be_address = IPV4.search(word) or re.search(r"[@.][A-Za-z]", word)
        is_version = word in versions and RELEASE.fullmatch(word)
        return bool(not may_be_address or is_version or is_public(word) or is_identifier(word))

    return _hide(PROCESS.sub(lambda name: hide_unknown(name[0], aliases), text), aliases, names_nobody)


def hide_version(text: str, aliases: Aliases) -> str:
    """A local label, or the end of a kernel's release, can name a company."""
    version = RELEASE.fullmatch(text)
    if not version:
        return hide_unknown(text, aliases)
    release, mark, label = version.groups()
    return text if not label or is_made_of(label, "terms") else release + mark + aliases.of("word", label)


def _hide(text: str, aliases: Aliases, is_kept: Callable[[str], bool]) -> str:
    def of_word(word: str) -> str:
        if is_path(word):
            return hide_path(word, aliases)
        if re.search(r"[/\\]", word):
            return re.sub(r"[^/\\]+", lambda half: of_word(half[0]), word)
        if word in NO_HOST or (is_kept(word) and not aliases.has_own_name(word)):
            return word
        return aliases.of("ip", word) if IPV4.fullmatch(word) else hide_word(word, aliases)

    def of_token(token: re.Match[str]) -> str:
        form = str(token.lastgroup)
        if form in ("mac", "ip"):
            return aliases.of(form, token[0])
        if form in ("url", "version"):
            return (hide_url if form == "url" else hide_version)(token[0], aliases)
        word = token[0] if is_path(token[0]) else token[0].strip(MARKS)
        return token[0].replace(word, of_word(word), 1) if form == "word" else token[0]

    return TOKEN.sub(of_token, text)

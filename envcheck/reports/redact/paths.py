"""Paths and URLs. A part's alias depends only on itself and the parts before it, so equal starts stay equal."""

from __future__ import annotations

import re

from .aliases import ALIAS, Aliases
from .vocabulary import EXTENSION, is_identifier, is_public_folder, is_site, listed

SEPARATORS = re.compile(r"([/\\]+)")
HOMES = re.compile(r"homes?[0-9]{0,2}|users", re.IGNORECASE)
# Below such a pair of folders stand the files of a public project, which are named like its code.
PUBLIC_TREE = re.compile(
    r"paddle/(?:phi|fluid)|aten/src|c10/(?:cuda|core|util)|torch/csrc|tensorflow/compiler|proc/driver|sys/(?:bus|module)"
    r"|(?:site|dist)-packages/.+|lib/python[23]\.[0-9]+|.*\.whl"
)
PACKAGES = re.compile(r"(?:site|dist)-packages", re.IGNORECASE)
NCCL_SOURCE = re.compile(r"(?:transport|misc|graph|include)/\w{1,30}\.(?:cc|cu|h)")
ROOT = re.compile(r"[A-Za-z]:|~|\.{0,2}|\$\{?[A-Z_]{1,40}\}?|%[A-Za-z_]{1,40}%")
URL = re.compile(r"""(?<![A-Za-z0-9+])[A-Za-z][A-Za-z0-9+]{1,20}://(?:\S{1,2000}@)?[^\s"'<>(),;，。]*""")
URL_PARTS = re.compile(r"(.*?://)(?:(.*)@)?(\[[^/]*\]|[^:/?#]*)(:[0-9]{1,5}(?![^/?#]))?([^?#]*)([?#]?)(.*)")
NO_HOST = ("", "localhost", "127.0.0.1", "0.0.0.0", "[::1]")


def starts_path(text: str) -> bool:
    first, *rest = SEPARATORS.split(text, maxsplit=1)
    return bool(rest and ROOT.fullmatch(first))


def is_path(word: str) -> bool:
    """ "it/s", "N/A" and "and/or" are none."""
    parts = SEPARATORS.split(word)[::2]
    return starts_path(word) or len(parts) > 2 or (len(parts) == 2 and bool(EXTENSION.search(word) or not parts[1]))


def hide_path(path: str, aliases: Aliases) -> str:
    pieces = SEPARATORS.split(path)
    above, public = "", False
    for at in range(0, len(pieces), 2):
        part = pieces[at]
        pair = f"{above}/{part}".lower()
        of_project = (public or NCCL_SOURCE.fullmatch(pair)) and is_identifier(EXTENSION.sub("", part))
        if not (of_project or (at == 0 and ROOT.fullmatch(part))):
            pieces[at] = _part(part, above, aliases)
        if PACKAGES.match(part) or part == "..":
            public = False
        elif pieces[at] == part and not ALIAS.match(part) and PUBLIC_TREE.fullmatch(pair):
            public = True
        above = part
    return "".join(pieces)


def _part(name: str, above: str, aliases: Aliases) -> str:
    extension = EXTENSION.search(name)
    if HOMES.fullmatch(above) and not extension and name.lower() not in ("..", "public"):
        return aliases.of("user", name)
    if is_public_folder(name) and not aliases.has_own_name(name):
        return name
    return hide_word(name, aliases) if extension else aliases.of("dir", name)


def hide_word(word: str, aliases: Aliases) -> str:
    """A file keeps its ending."""
    extension = EXTENSION.search(word)
    return aliases.of("word", word[: extension.start()]) + extension[0] if extension else aliases.of("word", word)


def hide_url(url: str, aliases: Aliases) -> str:
    scheme, login, host, port, path, mark, query = URL_PARTS.findall(url)[0]
    if is_site(host):
        is_kept = is_identifier if listed("shared_sites").isdisjoint(host.lower().split(".")) else is_public_folder
        path = re.sub("[^/]+", lambda part: part[0] if is_kept(part[0]) else hide_word(part[0], aliases), path)
    else:
        path = hide_path(path, aliases)
    login = login and aliases.of("login", login) + "@"
    host = host if is_site(host) or host in NO_HOST else aliases.of("host", host)
    scheme = scheme if is_identifier(scheme[:-3]) else aliases.of("word", scheme[:-3]) + "://"
    return f"{scheme}{login}{host}{port}{path}{mark}{aliases.of('token', query)}"

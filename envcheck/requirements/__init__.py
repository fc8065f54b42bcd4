"""Read lists of packages that are not installed yet: requirements files, lock files and conda exports."""

from __future__ import annotations

import re
from dataclasses import replace

from ..errors import InputError
from ..facts import Listed, Listing
from ..specifiers import allows
from .conda import is_conda, read_conda
from .entries import Target as Target
from .pip_format import read_pip
from .source import Source as Source
from .source import read_source as read_source

TOML_TABLE = re.compile(r"^\[\[?[\w.-]+\]\]?[ \t]*(#.*)?$|^(lock-version|requires-python) *= *['\"]", re.MULTILINE)
STATED_PYTHON = re.compile(
    r"^#.*(?:pip-compile with [Pp]ython |--python-version[ =]|--python[ =])([23]\.[0-9]+)"  # a compiler's header
    r"|^[ \t]*(?:- *)?(?:\S+::)?python(?: *==? *| +)([23]\.[0-9]+)|/python-([23]\.[0-9]+)\.[0-9]+-"  # conda's line
    r"|^requires-python = \"==([23]\.[0-9]+)\.[0-9*]+\"",
    re.MULTILINE,
)


def stated_python(source: Source) -> str:
    """The one Python that the file was made for, if it says so."""
    match = STATED_PYTHON.search(source.text.partition("\n[[package")[0])
    return next(filter(None, match.groups())) if match else ""


def read_listing(source: Source, target: Target) -> Listing:
    """The format is told by the content, since standard input has no name."""
    if TOML_TABLE.search(source.text):
        from .locks import read_lock

        listing = read_lock(source, target)
    elif re.match(r"\s*(\{|\[\s*\{)", source.text):
        raise InputError(f"{source.name} is JSON, which is not read; give `pip freeze` or `pipenv requirements`")
    else:
        listing = (read_conda if is_conda(source.text) else read_pip)(source, target)
    merged: dict[str, Listed] = {}
    for entry in listing.entries:
        merged[entry.name] = _joined(merged[entry.name], entry) if entry.name in merged else entry
    return replace(listing, entries=tuple(merged.values()))


def _joined(first: Listed, second: Listed) -> Listed:
    """Two lines for one package. pip installs over conda; otherwise both have to hold."""
    if first.origin == "conda" and second.origin != "conda":
        return second
    kept, other = sorted((first, second), key=lambda entry: -len(entry.version))
    if kept.version and not allows(other.specifier, kept.version):
        raise InputError(f"{kept.place} pins {kept.name} to {kept.version}, but {other.place} wants {other.specifier}")
    specifier = kept.specifier if kept.version else ",".join(filter(None, (first.specifier, second.specifier)))
    return replace(kept, specifier=specifier, extras=tuple(dict.fromkeys(first.extras + second.extras)))

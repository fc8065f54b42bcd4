"""The text of a list of packages, however it was saved."""

from __future__ import annotations

import os
import re
import sys
import unicodedata
from contextlib import contextmanager
from typing import Iterator, NamedTuple

from ..errors import InputError
from ..text import ESCAPES, decode

LARGEST = 32 << 20  # the lock file of a large project has 3 MB
STANDARD_INPUT = "<stdin>"
INVISIBLE = re.compile(f"[\ufeff\u200b-\u200f\x1a]|{ESCAPES}")  # marks of joined files and pasted text

FENCE = re.compile(r"```\w*$", re.MULTILINE)  # Markdown's
# What comes along when a list is copied from a terminal, a notebook or a ticket.
AROUND_A_LIST = re.compile(
    r"^(?:.{0,200}?(?:[$>%!❯]|\S#) ?)?(?:\S*python\S* -m |uv )?(?:pip3?|conda|(?:micro)?mamba) (?:freeze|list|env).*"
    r"|^(?:\(\S+\) )?(?:\[?[\w.-]+@[\w.-]+[: ].*|PS .*|[A-Z]:\\.*)?[$#>%] *$"  # the next prompt
    r"|^(?:WARNING: |DEPRECATION: |\[notice\] |warning: |Note: |You (?:are using pip|should consider)).*"
    r"|^(?:Using Python [0-9]|Resolved [0-9]+ package|List of packages in |─).*",
    re.MULTILINE,
)


class Source(NamedTuple):
    name: str
    text: str  # its lines end with \n


@contextmanager
def refusing(complaint: str) -> Iterator[None]:
    """A parsed file may hold anything. What a reader trips over in it is bad input."""
    try:
        yield
    except InputError:
        raise
    except (AttributeError, KeyError, TypeError, ValueError, RecursionError) as error:
        why = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:100]
        raise InputError(f"{complaint}: {why}") from None


def read_source(path: str) -> Source:
    """`-` is standard input."""
    name = STANDARD_INPUT if path == "-" else path
    try:
        if path == "-":
            data = sys.stdin.buffer.read(LARGEST + 1) if sys.stdin else b""
        elif os.path.getsize(path) > LARGEST:
            data = None
        else:
            with open(path, "rb") as file:
                data = file.read(LARGEST + 1)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {name!r}: {getattr(error, 'strerror', None) or error}") from None
    if data is None or len(data) > LARGEST:
        raise InputError(f"{name} is over the limit of {LARGEST >> 20} MB for a list of packages")
    text = decode(data)
    if "\0" in text:
        raise InputError(f"{name} is no text file; `envcheck inspect` reads wheels")
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text)  # full-width signs and no-break spaces
    return Source(name, FENCE.sub("", re.sub(r"\r+\n?", "\n", INVISIBLE.sub("", text))))

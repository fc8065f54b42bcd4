"""Text from a machine or a log stays text."""

import re

from ..text import ESCAPES

# Controls, line and paragraph separators, marks that reorder text, and bytes that were not valid in a file name.
UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Without anything that a terminal would act on. Line feeds and tabs stay."""
    return UNPRINTABLE.sub("?", re.sub(ESCAPES, "", text).replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return re.sub(r"\s*[\n\t]\s*", " ", printable(text))

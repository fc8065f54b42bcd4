"""Reads GPU code and links out of native files, without loading them. A bad file gives a result, not an exception."""

import os
from typing import Optional

from ..facts import Binary
from . import formats
from .layout import Links as Links
from .source import Damaged, Unsupported, file_source, open_regular, why_unreadable

_UNREADABLE = (OSError, ValueError)  # the second for a path that the system cannot spell


def read_file(path: str, thorough: bool = False) -> Binary:
    """The GPU code of a file. `thorough` also searches .cask_resource, which can take a fifth of a second."""
    try:
        with open_regular(path) as file:
            return formats.read_binary(path, file_source(file), thorough)
    except _UNREADABLE as error:
        return Binary(path, "unreadable", why_unreadable(error))


def read_links(path: str) -> Optional[Links]:
    """What the loader reads from a shared library or a program, or None if it could not load the file."""
    try:
        with open_regular(path) as file:
            return formats.read_links(file_source(file))
    except (*_UNREADABLE, Damaged, Unsupported):
        return None


def is_bundle(path: str) -> bool:
    """Whether it holds other files: a folder, a wheel, a tarball and their like."""
    try:
        with open_regular(path) as file:
            return formats.is_bundle(path, file.read(formats.SNIFFED))
    except _UNREADABLE:
        return os.path.isdir(path)

"""Read the files of matrix/ and kernels/, wherever envcheck runs from."""

import os
from typing import Any, List

PACKAGE = os.path.dirname(os.path.abspath(__file__))


def read(name: str) -> bytes:
    """`name` is such as "matrix/gpus.json"."""
    loader: Any = __spec__.loader  # the one reader that serves both a folder and envcheck.pyz
    return bytes(loader.get_data(_path(name)))


def names(folder: str) -> List[str]:
    """The files in a folder such as "matrix/frameworks"."""
    if hasattr(__spec__.loader, "archive"):  # envcheck.pyz holds a list of them, since zipfile is slow to start
        paths = (path.rpartition("/") for path in read("data-files.txt").decode().split())
        return [name for parent, _, name in paths if parent == folder]
    return sorted(entry.name for entry in os.scandir(_path(folder)) if entry.is_file())


def _path(name: str) -> str:
    clone = os.path.dirname(PACKAGE)
    in_clone = not os.path.isdir(os.path.join(PACKAGE, "matrix")) and os.path.isfile(os.path.join(clone, "setup.py"))
    return os.path.join(clone if in_clone else PACKAGE, *name.split("/"))

"""What packages other than the frameworks need at run time. matrix/loading.json explains its tables."""

from __future__ import annotations

from typing import Any, Iterable

from . import load
from .frameworks import applicable
from .versions import major, older, parts

VARIANT, C_COMPILER, PYTHON_HEADERS = "cuda-variant", "c-compiler", "python-headers"  # families that are no libraries


def rows(table: str, distribution: str, version: str = "") -> list[dict[str, Any]]:
    return applicable((row for row in load("loading")[table] if row["distribution"] == distribution), version)


def library_folders() -> list[str]:
    """Those in site-packages where distributions that hold only libraries keep them."""
    return list(dict.fromkeys(row["folder"] for row in load("loading")["libraries_apart"]))


def triton_users() -> list[str]:
    return [name for row in load("loading")["compilers"] for name in row["needed_by"]]


def compiler_file(family: str) -> dict[str, Any]:
    return next((row for row in load("loading")["compiler_files"] if row["family"] == family), {})


def chosen_variant(row: dict[str, Any], version: str, offered: Iterable[str], cuda: str) -> str:
    """Of the CUDA versions that a release has a library for, the one that it loads beside this CUDA."""
    same_major = sorted((one for one in offered if major(one) == major(cuda)), key=parts)
    if older(version, row["nearest_since"]):
        return cuda if cuda in same_major else ""
    return next(iter([one for one in reversed(same_major) if not older(cuda, one)] or same_major), "")

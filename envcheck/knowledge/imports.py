"""What importing an application takes, where its metadata does not tell."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from ..specifiers import name_of
from . import breaks, load

NO_NETWORK = "envcheck allows no network"


class Listed(NamedTuple):
    """What a package's metadata cannot tell."""

    module: str = ""
    uses: str = ""  # the framework that it does not require, or "cuda"
    after: str = ""  # the framework to import first
    then: str = ""  # Python that finishes a lazy import


@lru_cache(maxsize=None)
def known() -> dict[str, Listed]:
    """By distribution."""
    return {
        name: Listed(*(row.get(key, "") for key in Listed._fields))
        for row in load("imports")["packages"]
        for name in breaks.editions(row["package"])
    }


def module_of(package: str) -> str:
    return known().get(package, Listed()).module or package.replace("-", "_")


def modules_of(package: str) -> list[str]:
    """The likely names, for a distribution whose files cannot be asked."""
    names = [module for module in load("imports")["suppliers"] if name_of(supplier(module)) in breaks.siblings(package)]
    names += [package, re.sub(r"^python-|^py-?|-python.*|-(py|gpu|cpu|cu[0-9]+)$", "", package)]
    return list(dict.fromkeys(name.replace("-", "_") for name in names))


def keras_backends() -> list[str]:
    """The default one first."""
    return list(load("imports")["keras_backends"])


def variables() -> dict[str, str | None]:
    """None unsets one."""
    return {**dict.fromkeys(load("imports")["home_variables"]), **load("imports")["offline"]}


def needs_gpu(error: str) -> bool:
    return any(re.search(pattern, error) for pattern in load("imports")["needs_gpu"])


def framework_linked(names: tuple[str, ...]) -> str:
    """The framework that a file with these links was built against, if any."""
    return next((name for name, links in load("imports")["extension_links"].items() if {*links} & {*names}), "")


def supplier(module: str) -> str:
    """The requirement that provides a module, if it is a well-known one."""
    return str(load("imports")["suppliers"].get(module, ""))


def headless(edition: str) -> str:
    return str(load("imports")["headless"].get(edition, ""))


def extended_frameworks() -> list[str]:
    """Those whose compiled extensions can be told by their links."""
    return list(load("imports")["extension_links"])

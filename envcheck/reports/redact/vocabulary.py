"""What tells nothing about a person or a site. matrix/public.json has the lists."""

from __future__ import annotations

import builtins
import re
from functools import lru_cache

from ...knowledge import breaks, gpus, imports, load, statuses
from .aliases import ALIAS

EXTENSION = re.compile(
    r"\.(?:py[cxid]?|ipynb|txt|log|out|err|md|json|ya?ml|toml|lock|cfg|ini|conf|sh|bat|exe|cc?|cpp|cuh?|h|hpp|whl|pth"
    r"|gz|zip|tar|dll|(?:cpython-[0-9]+-\w+-linux-gnu\.|abi3\.)?so(?:\.[0-9]{1,6}){0,5})$",
    re.IGNORECASE,
)
# A fourth number would make it an IP address, and a longer one a telephone number.
VERSION = re.compile(r"v?(?:20)?[0-9]{1,3}(?:\.(?:[0-9]{1,3}|[x*])){0,2}(?:\.?(?:post|dev|rc|a|b)[0-9]{1,8}){0,2}")
VERSION_IN_NAME = re.compile(r"[0-9]+(?:\.[0-9]+)+(?:\.?(?:post|dev|rc|a|b)[0-9]+)*")
BUNDLING_HASH = re.compile(r"(?<=lib)(\w+)[-.][0-9a-f]{8}\b")  # auditwheel adds it to a library's name
GPU_UUID = re.compile(r"(?:MIG-|GPU-){1,2}[0-9a-fA-F][0-9a-fA-F-]{0,40}")  # uuids.py replaces its digits
# C++ names in the namespaces of the frameworks and the standard library, and NVIDIA's C names.
SYMBOL = re.compile(
    r"_Z[A-Z]{0,4}(?:2at|3c10|5torch|6caffe2|3phi|6paddle|6google|10tensorflow|4absl|5cudnn|St)\w+"
    r"|_{0,2}(?:cu(?:da|dnn|blas|fft|rand|solver|sparse|pti)?|nccl|nv(?:ml|rtc|Jit))[A-Z][A-Za-z]{2}\w*",
    re.ASCII,
)
# Numbers that tell things apart: a long one that is no year, four in a row, or the digits of a hash.
SERIAL = re.compile(r"[0-9]{5}|(?!20)[0-9]{4}|[0-9](?:[._-][0-9]+){3}|[0-9](?:[A-Za-z]{1,2}[0-9]+){2}")
PIECE = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+")


@lru_cache(maxsize=None)
def listed(*names: str) -> frozenset[str]:
    return frozenset(word for name in names for line in load("public")[name] for word in line.split())


@lru_cache(maxsize=None)
def _packages() -> frozenset[str]:
    """Distributions and their modules."""
    known = [*breaks.distributions(), *imports.known(), *map(imports.module_of, imports.known())]
    return listed("packages") | {name.lower().replace("-", "_") for name in known}


def is_package(name: str) -> bool:
    return name.lower().replace("-", "_") in _packages()


def is_made_of(name: str, *lists: str) -> bool:
    """Whether it has only public packages, words of these lists and a few short numbers: cuda-11.8, libcudnn_ops."""
    if is_package(name):
        return True
    name = BUNDLING_HASH.sub(r"\1", ALIAS.sub("x", name))
    if is_package(re.sub("^lib|[^A-Za-z].*", "", name)):
        name = VERSION_IN_NAME.sub("", name)
    words = re.findall("[A-Za-z]+[0-9]*", name)
    return name.isascii() and bool(words) and not SERIAL.search(name) and all(_is_known(word, lists) for word in words)


def _is_known(word: str, lists: tuple[str, ...]) -> bool:
    known, letters = listed(*lists), word.rstrip("0123456789")
    if any(form.lower() in known or is_package(form) for form in (word, letters, re.sub("^lib", "", letters))):
        return True
    # CamelCase. A random string falls into short pieces, and most of those are words.
    pieces = [piece.lower() for piece in PIECE.findall(letters)]
    is_random = 2 * sum(len(piece) < 3 for piece in pieces) > len(pieces)
    return not is_random and all(piece in known or is_package(piece) for piece in pieces)


def is_term(word: str) -> bool:
    return is_made_of(word, "terms", "libraries")


def is_identifier(name: str) -> bool:
    """Whether a name in code, such as an argument's, has only the words that public code is named with."""
    return is_made_of(name, "terms", "libraries", "folders", "words") or bool(SYMBOL.fullmatch(name))


def is_module(name: str) -> bool:
    """Whether it is a public package, or lies in one."""
    top, *rest = re.split(r"[./\\]+", name)
    return (is_package(top) or is_term(top)) and all(map(is_identifier, rest))


def is_library(name: str) -> bool:
    return bool(re.search(r"(?i)\.(?:so\b|dll|pyd)", name)) and is_made_of(
        EXTENSION.sub("", name), "terms", "libraries"
    )


def is_exception(name: str) -> bool:
    return name in listed("exceptions") or isinstance(getattr(builtins, name, None), type)


@lru_cache(maxsize=4096)
def is_public(word: str) -> bool:
    """Whether a word may stay wherever it stands."""
    release, _, label = word.partition("+")
    return bool(
        (VERSION.fullmatch(release) and (not label or is_term(label)))
        or any(form.fullmatch(word) for form in (ALIAS, SYMBOL, GPU_UUID))
        or any(is_so(word) for is_so in (is_term, is_module, is_library, is_exception, is_site))
        or any(word == status.name for status in statuses.all_statuses())
        or (re.fullmatch("[A-Za-z]{0,4}[0-9]{1,4}[A-Za-z]{0,2}", word) and gpus.find(word))
    )


def is_site(host: str) -> bool:
    """A project's own site, or a public index or mirror. Anyone can have a name under some of these domains."""
    for ending, names in load("public")["sites"].items():
        *subdomains, name = host.lower()[: -len(ending) - 1].split(".")
        if host.lower().endswith(f".{ending}") and name in names.split():
            return listed("subdomains").issuperset(subdomains)
    return False


def is_public_folder(name: str) -> bool:
    """Whether a part of a path may stay. People name their work with ordinary words, so those do not count."""
    is_release = "." in name and VERSION.fullmatch(name)
    if not name.strip(".") or is_release or GPU_UUID.fullmatch(name) or is_site(name) or is_library(name):
        return True
    return is_made_of(EXTENSION.sub("", name), "folders", "libraries")

"""conda's environment.yml, and what `conda env export` and `conda list` print, with --export or --explicit too."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any, Iterator

from ..errors import EmptyInput, InputError
from ..facts import Listed, Listing
from ..facts.software import normalised
from ..tables import builds
from .entries import Target
from .pip_format import Reader, logical_lines
from .source import Source

DEPENDENCIES = re.compile(r"^ *dependencies *:", re.MULTILINE)
SIGNS = re.compile(
    r"^ *dependencies *:|^@EXPLICIT|^# Name +Version +Build|^#.*\$ conda create|^[\w.-]+=[0-9][\w.!+]*=\w+$",
    re.MULTILINE,
)
VERSION = r"(?:[<>!~=]=?)? *[0-9*][^\s=]*(?:(?<=[<>!])=[^\s=]+)*"
SPEC = re.compile(rf"(?:\S+::)?([\w.-]+)(?:\[.*\])? *({VERSION})?(?:[ =]+(\S+))?( .*)?")
PACKAGE_FILE = re.compile(r"\S*/([\w.-]+)-([^-/]+)-([^-/]+?)\.(?:conda|tar\.bz2)(?:#\S*)?")


def is_conda(text: str) -> bool:
    return SIGNS.search(text) is not None


def read_conda(source: Source, target: Target) -> Listing:
    by_pip, entries, all_have_builds = Reader(target), [], True
    for number, line, is_pips in _lines(source):
        if is_pips:
            by_pip.add(line, source.name, number)
            continue
        match = PACKAGE_FILE.fullmatch(line) or SPEC.fullmatch(line)
        if not match:
            raise InputError(f"{source.name}:{number}: this is no conda package, such as pytorch=2.5.1")
        name, build = normalised(match[1]), match[3] or ""
        specifier, all_have_builds = _specifier(match[2] or "", build), all_have_builds and bool(build)
        if build.startswith("pypi"):
            entries.append(Listed(name, specifier, file=source.name, line=number))
        else:
            name = builds.distribution_of_conda(name)
            entries.append(
                Listed(name, specifier, (), "", source.name, number, "conda", _flavour(build), "_cudnn" in build)
            )
    if not entries and not by_pip.lines:
        raise EmptyInput(f"{source.name} lists no packages")
    entries = [
        _by_selector(entry, entries) if entry.name == "torch" and not entry.flavour else entry for entry in entries
    ]
    is_export = (bool(entries) and all_have_builds) or "\nprefix:" in source.text
    return Listing(source.name, "conda", (*entries, *by_pip.entries()), tuple(by_pip.indexes), complete=is_export)


def _by_selector(torch: Listed, entries: list[Listed]) -> Listed:
    """PyTorch's own channel has the builds of its wheels, and a package beside them chooses one."""
    for entry in entries:
        flavour = "cpu" if entry.name == "cpuonly" else _flavour(entry.name + entry.specifier.lstrip("="))
        if entry.name in ("cpuonly", "pytorch-cuda") and flavour:
            return replace(torch, flavour=flavour, only_there=True)
    return torch


def _specifier(version: str, build: str) -> str:
    """In pip's spelling. conda's =2.5 means 2.5.*"""
    version = version.replace(" ", "")
    if not version or version[0] in "<>!~":
        return version
    is_whole = version.startswith("==") or bool(build) or version.count(".") >= 2 or version.endswith("*")
    return "==" + version.lstrip("=") + ("" if is_whole else ".*")


def _lines(source: Source) -> Iterator[tuple[int, str, bool]]:
    """Each with its number, and whether it stands under `- pip:`."""
    if not DEPENDENCIES.search(source.text):
        yield from ((number, line, False) for number, line in logical_lines(source.text) if line != "@EXPLICIT")
        return
    import yaml  # slow to import

    try:
        document: Any = yaml.compose(source.text, yaml.BaseLoader)  # its nodes know their lines
        for item in next(value.value for key, value in document.value if key.value == "dependencies"):
            is_nested = isinstance(item, yaml.MappingNode)
            for node in [one for _, listed in item.value for one in listed.value] if is_nested else [item]:
                yield node.start_mark.line + 1, node.value.strip(), is_nested
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{source.name} is not valid YAML: {' '.join(str(error).split())[:200]}") from None
    except (AttributeError, StopIteration, TypeError):
        raise InputError(f"{source.name} is no conda environment: `dependencies` must list packages") from None


def _flavour(build: str) -> str:
    """py3.10_cuda11.8_cudnn8.7.0_0 and cuda118_py310h1 give cu118."""
    match = re.search(r"cu(?:da)?([0-9]{2})\.?([0-9])", build)
    return f"cu{match[1]}{match[2]}" if match else "cpu" if "cpu" in build else ""

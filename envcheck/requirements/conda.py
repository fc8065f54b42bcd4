"""conda's environment.yml, and what `conda env export` and `conda list` print, with --export or --explicit too."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any, Sequence

from ..errors import EmptyInput, InputError
from ..facts import Listed, Listing
from ..facts.software import normalised
from ..knowledge import builds, projects
from ..knowledge.versions import older, short
from ..specifiers import Requirement
from .entries import Chosen, ProjectFile, Target, merged
from .pip_format import PipReader, logical_lines
from .source import Source, refusing

DEPENDENCIES = re.compile(r"^ *['\"]?dependencies['\"]? *:", re.MULTILINE)
LIST = re.compile(
    r"^@EXPLICIT|^[# ]*Name +Version +Build|^#.*\$ conda create|^[\w.-]+=[0-9][\w.!+]*=\w+$"
    r"|^ *[\w.-]+ +[0-9]\S* +[\w.]+_[0-9]+\b|^http\S*\.(conda|tar\.bz2)\b",
    re.MULTILINE,
)
VERSION = r"(?:[<>!~=]=?)? ?[0-9*][^\s=]*(?:(?:(?<=[<>!])=|(?<=,) )[^\s=]+)*"
SPEC = re.compile(rf"(?:(\S+)::)?([\w.-]+)(?:\[.*\])? ?({VERSION})?(?:[ =]+(\S+))?( .*)?")
PACKAGE_FILE = re.compile(r"(?:\S*/)?([^/\s]+)/[^/\s]+/([\w.-]+)-([^-/]+)-([^-/]+?)\.(?:conda|tar\.bz2)(?:#\S*)?")
RIVAL_CHANNELS = ("conda-forge", "defaults", "anaconda")  # they have PyTorch builds of their own
DEEPEST_FOR_LIBYAML = 5000


def is_conda(text: str) -> bool:
    return bool(DEPENDENCIES.search(text) or LIST.search(text))


def yaml_nodes(source: Source) -> Any:
    """The document as nodes, which know their lines."""
    import yaml  # slow to import

    # libyaml is ten times faster, but it crashes on a document that is nested very deeply.
    depth = source.text.count("[") + source.text.count("{") + max(map(len, source.text.split("\n")))
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader) if depth < DEEPEST_FOR_LIBYAML else yaml.BaseLoader
    try:
        return yaml.compose(source.text, loader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{source.name} is not valid YAML: {' '.join(str(error).split())[:200]}") from None


def by_key(mapping: Any) -> dict[str, Any]:
    return {key.value: node for key, node in mapping.value}


def read_conda(source: Source, by_pip: PipReader) -> ProjectFile:
    is_yaml = bool(DEPENDENCIES.search(source.text))
    lines, channels = _environment(source, by_pip) if is_yaml else (list(logical_lines(source.text)), [])
    lines = [(number, line) for number, line in lines if not re.match("@EXPLICIT|Name Version Build", line)]
    read = [conda_entry(line, source.name, number) for number, line in lines]
    if not read and not by_pip.lines:
        raise EmptyInput(f"{source.name} lists no packages")
    is_export = (bool(read) and all(build for _, build in read)) or "\nprefix:" in source.text
    entries = with_selectors([entry for entry, _ in read], channels)

    def listing(target: Target, _: Chosen) -> Listing:
        pips = by_pip.listing(source.name, target)
        kept = source.name if is_yaml and pips.kept else ""
        everything = merged((*entries, *pips.entries))
        return replace(pips, format="conda", manager="conda", entries=everything, complete=is_export, kept=kept)

    python, pythons = python_among(entries)
    return ProjectFile(source.name, listing, python=python, pythons=pythons, addresses=by_pip.addresses)


def _environment(source: Source, by_pip: PipReader) -> tuple[list[tuple[int, str]], list[str]]:
    """conda's lines with their numbers, and the channels. The lines under `pip:` go to their reader."""
    lines = []
    with refusing(f"{source.name} is no conda environment: `dependencies` must list packages"):
        sections = by_key(yaml_nodes(source))
        for item in sections["dependencies"].value:
            if item.id == "scalar":
                lines.append((item.start_mark.line + 1, " ".join(item.value.split())))
            for node in by_key(item)["pip"].value if item.id == "mapping" else ():
                for _, line in logical_lines(node.value):
                    by_pip.add(line, source.name, node.start_mark.line + 1)
        channels = [node.value.rstrip("/") for node in sections["channels"].value] if "channels" in sections else []
    return [(number, line) for number, line in lines if line], channels


def conda_entry(line: str, file: str, number: int) -> tuple[Listed, str]:
    """With its build string."""
    match = len(line) < 1000 and (PACKAGE_FILE.fullmatch(line) or SPEC.fullmatch(line))
    if not match:
        raise InputError(f"{file}:{number}: this is no conda package, such as pytorch=2.5.1")
    channel, name, version, build = (part or "" for part in match.groups()[:4])
    entry = Listed(normalised(name), conda_specifier(version, build), file=file, line=number)
    if build.startswith("pypi"):
        return entry, build
    name = builds.distribution_of_conda(entry.name)
    is_vendors = bool(re.search(r"_cudnn|cuda[0-9]+\.[0-9]", build))  # conda-forge writes cuda118, with no dot
    return replace(
        entry, name=name, origin="conda", flavour=_flavour(build), only_there=is_vendors, source=channel
    ), build


def python_among(entries: Sequence[Listed]) -> tuple[str, str]:
    """The one Python that conda would install, else the specifier of those that it may."""
    specifier = next((entry.specifier for entry in entries if entry.name == "python"), "")
    is_one = re.fullmatch(r"==[23]\.[0-9]+.*", specifier)
    return (short(specifier[2:]), "") if is_one else ("", specifier)


def with_selectors(entries: Sequence[Listed], channels: Sequence[str]) -> list[Listed]:
    """PyTorch's own channel has the builds of its wheels, and a package beside them chooses one."""
    listed = {entry.name: entry for entry in entries if entry.origin == "conda"}
    torch, known = listed.get("torch"), projects.channel("torch")
    if not torch or torch.flavour:
        return list(entries)
    names = (channel.rpartition("/")[2] for channel in (torch.source, *channels))
    is_first = next((name for name in names if name in (known["channel"], *RIVAL_CHANNELS)), "") == known["channel"]
    is_old = not older(known["last_by_cudatoolkit"], Requirement("", specifier=torch.specifier).highest)
    selector = listed.get("pytorch-cuda") or (listed.get("cudatoolkit") if is_first and is_old else None)
    flavour = "cpu" if "cpuonly" in listed else _flavour(f"cuda{selector.specifier.lstrip('=')}") if selector else ""
    return [replace(one, flavour=flavour, only_there=True) if one is torch and flavour else one for one in entries]


def conda_specifier(version: str, build: str = "") -> str:
    """In pip's spelling. conda's =2.5 means 2.5.*"""
    version = version.replace(" ", "").rpartition("|")[2]
    if version.lstrip("=") in ("", "*") or version[0] in "<>!~":
        return version.strip("=*")
    is_whole = version.startswith("==") or (build and "*" not in build) or version.count(".") >= 2
    return "==" + version.strip("=.*") + ("" if is_whole and "*" not in version else ".*")


def _flavour(build: str) -> str:
    """py3.10_cuda11.8_cudnn8.7.0_0 and cuda118_py310h1 give cu118."""
    match = re.search(r"cu(?:da)?(1[0-9]|[89])\.?([0-9])", build)
    return f"cu{match[1]}{match[2]}" if match else "cpu" if "cpu" in build else ""

"""The commands that change packages, for pip, uv or conda.

One install command downloads everything before it changes anything. Where one command is not enough, the others'
downloads are fetched first, so that a failed download always leaves the environment as it was.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Sequence

from ...facts import Facts
from ...specifiers import combined, parse
from ...tables import builds
from .. import shell
from ..actions import Install, InstallBuild, Uninstall

CHANNEL = ("-c", "conda-forge")


def commands(facts: Facts, actions: Sequence[Install | Uninstall]) -> list[str]:
    installs = [part for action in actions if isinstance(action, Install) for part in _by_installer(facts, action)]
    by_pip = _merged([install for install in installs if not install.conda])
    by_conda = _merged([install for install in installs if install.conda])
    # The first needs no fetching ahead, unless something has to be uninstalled before it.
    direct = by_pip[:1] if by_pip and not by_pip[0].replaces and not by_conda else []
    later = by_pip[len(direct) :]
    lines = [shell.make_scratch(facts.host), *(_fetch(facts, install) for install in later)] if later else []
    lines += [line for install in by_conda for line in _conda_install(facts, install)]
    lines += [_install(facts, install) for install in direct]
    for install in later:
        lines += [*_uninstall(facts, install.replaces), _install(facts, install, fetched=True)]
    lines += _uninstall(facts, [name for one in actions if isinstance(one, Uninstall) for name in one.names])
    lines += [shell.remove_scratch(facts.host)] if later else []
    lacks_pip = by_pip and facts.python.installer == "ensurepip"
    return [f"{shell.python(facts)} -m ensurepip", *lines] if lacks_pip else lines


def _by_installer(facts: Facts, install: Install) -> list[Install]:
    """What conda installed is conda's to change."""
    theirs = [one for one in install.requirements if not install.conda and is_condas(facts, parse(one).name)]
    if not theirs or install.folder or install.replaces:
        return [install]
    rest = tuple(one for one in install.requirements if one not in theirs)
    specs = (builds.conda_name(one.name) + one.specifier.replace("===", "==") for one in map(parse, theirs))
    for_conda = replace(install, requirements=tuple(specs), conda=True, index=())
    return [for_conda, replace(install, requirements=rest)] if rest else [for_conda]


def is_condas(facts: Facts, distribution: str) -> bool:
    package = facts.package(distribution)
    return package is not None and package.by_conda


def _merged(installs: Sequence[Install]) -> list[Install]:
    """Those that one command can do become one. Those that only add come first."""
    groups: dict[object, Install] = {}
    for install in installs:
        key = (install.index, install.reinstall, install.folder, bool(install.replaces))
        first = groups.setdefault(key, install)
        groups[key] = replace(
            install if isinstance(install, InstallBuild) else first,
            requirements=tuple(combined(first.requirements + install.requirements)),
            replaces=tuple(dict.fromkeys(first.replaces + install.replaces)),
        )
    return sorted(groups.values(), key=lambda one: (bool(one.replaces), one.reinstall, bool(one.folder or one.index)))


def _pip(facts: Facts, verb: str, *arguments: str, scratch: str = "") -> str:
    """`scratch` is the option that names the folder of downloads."""
    python, host = facts.python, facts.host
    by_uv = python.installer == "uv"
    options = ["--python", python.executable] if by_uv else []
    options += ["--break-system-packages"] if python.externally_managed and verb != "download" else []
    if shell.syntax(host) == "dockerfile" and not by_uv and verb != "uninstall":
        options.append("--no-cache-dir")
    words = ["uv pip" if by_uv else f"{shell.python(facts)} -m pip", verb]
    words += [shell.quote(word, host) for word in (*options, *arguments)]
    return " ".join([*words, scratch, shell.scratch(host)] if scratch else words)


def _source(facts: Facts, install: Install) -> list[str]:
    if facts.python.installer == "uv":  # its -i is deprecated
        return ["--index-url" if word == "-i" else word for word in install.index]
    return list(install.index)


def _alone(install: Install) -> list[str]:
    return ["--no-deps"] if install.reinstall or install.folder else []


def _fetch(facts: Facts, install: Install) -> str:
    arguments = [*_alone(install), *install.requirements, *_source(facts, install)]
    if facts.python.installer == "uv":  # it has no `download`, but this fills its cache
        return _pip(facts, "install", *arguments, scratch="--target")
    return _pip(facts, "download", *arguments, scratch="--dest")


def _install(facts: Facts, install: Install, fetched: bool = False) -> str:
    options = [*["--force-reinstall"] * install.reinstall, *_alone(install)]
    options += ["--upgrade", "--target", install.folder] if install.folder else []
    if fetched and facts.python.installer != "uv":
        return _pip(facts, "install", *options, *install.requirements, "--no-index", scratch="--find-links")
    return _pip(facts, "install", *options, *install.requirements, *_source(facts, install))


def _uninstall(facts: Facts, names: Sequence[str]) -> list[str]:
    unasked = [] if facts.python.installer == "uv" else ["-y"]
    return [_pip(facts, "uninstall", *unasked, *names)] if names else []


def _conda_install(facts: Facts, install: Install) -> list[str]:
    verb, prefix = ("create", install.folder) if install.folder else ("install", facts.python.prefix)
    words = [verb, "-y", "-p", prefix, *CHANNEL, *["--force-reinstall"] * install.reinstall, *install.requirements]
    command = " ".join([facts.python.conda or "conda", *(shell.quote(word, facts.host) for word in words)])
    # conda chooses a CPU build, or the wrong CUDA, by the driver of the machine that it runs on.
    cuda = next((one.version for one in map(parse, install.requirements) if one.name == "cuda-version"), "")
    return shell.with_variable(facts.host, "CONDA_OVERRIDE_CUDA", cuda, command) if cuda else [command]

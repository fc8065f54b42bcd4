"""The commands that change packages, for pip, uv or conda.

One install command downloads everything before it changes anything. Where one command is not enough, the others'
downloads are fetched first, so that a failed download always leaves the environment as it was.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Sequence

from ...facts import Facts
from ...facts.software import CHANNELS, CONDAS
from ...knowledge import builds
from ...specifiers import combined, name_of, parse
from .. import shell
from ..actions import Install, InstallBuild


def commands(facts: Facts, actions: Sequence[Install]) -> list[str]:
    installs = [part for action in actions for part in by_installer(facts, action)]
    by_pip = _merged([install for install in installs if not install.conda])
    by_conda = _merged([install for install in installs if install.conda])
    # The first needs no fetching ahead, unless something has to be uninstalled before it.
    direct = by_pip[:1] if by_pip and not by_pip[0].replaces and not by_conda else []
    later = by_pip[len(direct) :]
    lines = [*shell.make_scratch(facts.host), *(_fetch(facts, install) for install in later)] if later else []
    lines += [line for install in by_conda for line in _conda_install(facts, install)]
    lines += [_install(facts, install) for install in direct]
    for install in later:
        lines += [*uninstall(facts, install.replaces), _install(facts, install, fetched=True)]
    lines += [shell.remove_scratch(facts.host)] if later else []
    lacks_pip = by_pip and facts.python.installer == "ensurepip"
    return [shell.python(facts, "-m", "ensurepip"), *lines] if lacks_pip else lines


def by_installer(facts: Facts, install: Install) -> list[Install]:
    """What conda installed is conda's to change, from the channel that it came from."""
    theirs = [one for one in install.requirements if not install.conda and is_condas(facts, parse(one).name)]
    if not theirs or install.folder or install.replaces:
        return [install]
    rest = tuple(one for one in install.requirements if one not in theirs)
    specs = (builds.conda_name(one.name) + one.specifier.replace("===", "==") for one in map(parse, theirs))
    channels = (one.channel for one in facts.packages if one.name in map(name_of, theirs))
    for_conda = replace(install, requirements=tuple(specs), conda=True, index=(), channels=tuple(channels))
    return [for_conda, replace(install, requirements=rest)] if rest else [for_conda]


def overrides_system(facts: Facts) -> bool:
    return facts.python.externally_managed and shell.syntax(facts.host) == "dockerfile"


def past_uvs_cache(installs: Sequence[Install]) -> list[str]:
    """uv links an environment's files to its cache, so a file that was damaged in place is damaged there too."""
    return ["--no-cache"] if any(install.reinstall and not install.replaces for install in installs) else []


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
            requirements=tuple(filter(None, combined(first.requirements + install.requirements))),
            channels=first.channels + install.channels,
            replaces=tuple(dict.fromkeys(first.replaces + install.replaces)),
        )
    return sorted(groups.values(), key=lambda one: (bool(one.replaces), one.reinstall, bool(one.folder or one.index)))


def _pip(facts: Facts, verb: str, *arguments: str, scratch: str = "") -> str:
    """`scratch` is the option that names the folder of downloads."""
    host, options = facts.host, ["--break-system-packages"] if overrides_system(facts) and verb != "wheel" else []
    if facts.python.installer == "uv":
        line = shell.pip(facts, verb, *options, *arguments)
    else:
        options += ["--no-cache-dir"] if shell.syntax(host) == "dockerfile" and verb != "uninstall" else []
        # pip would otherwise remove the copy in the user's site or on PYTHONPATH, which other Pythons share.
        alone = ["-Es"] if any(copy.origin in ("PYTHONPATH", "user-site") for copy in facts.copies) else []
        line = shell.python(facts, *alone, "-m", "pip", verb, *options, *arguments)
    return f"{line} {scratch} {shell.scratch(host)}" if scratch else line


def _source(facts: Facts, install: Install) -> list[str]:
    if facts.python.installer == "uv":  # a mirror in its settings would beat --index-url
        return ["--index" if word in ("-i", "--index-url") else word for word in install.index]
    return list(install.index)


def _alone(install: Install) -> list[str]:
    return ["--no-deps"] if install.reinstall or install.folder else []


def _fetch(facts: Facts, install: Install) -> str:
    """What comes as source is built now, while nothing has been removed."""
    arguments = [*_alone(install), *install.requirements, *_source(facts, install)]
    if facts.python.installer == "uv":  # this fills its cache
        return _pip(facts, "install", *arguments, scratch="--target")
    return _pip(facts, "wheel", *arguments, scratch="--wheel-dir")


def _install(facts: Facts, install: Install, fetched: bool = False) -> str:
    options = [*["--force-reinstall"] * install.reinstall, *_alone(install)]
    options += ["--upgrade", "--target", shell.path(install.folder)] if install.folder else []
    if facts.python.installer == "uv":
        options += past_uvs_cache([install])
    elif fetched:
        return _pip(facts, "install", *options, *install.requirements, "--no-index", scratch="--find-links")
    return _pip(facts, "install", *options, *install.requirements, *_source(facts, install))


def uninstall(facts: Facts, names: Sequence[str]) -> list[str]:
    unasked = [] if facts.python.installer == "uv" else ["-y"]
    return [_pip(facts, "uninstall", *unasked, *filter(None, map(name_of, names)))] if names else []


def _conda_install(facts: Facts, install: Install) -> list[str]:
    host, prefix = facts.host, shell.path(install.folder or facts.python.prefix)
    # The name of a private channel could be a stranger's on the public server. The user's own settings find it.
    named = dict.fromkeys(channel or "conda-forge" for channel in install.channels or [""])
    channels = [word for channel in named if channel in CHANNELS for word in ("-c", channel)]
    options = ["-y", "-p", prefix, *channels, *["--force-reinstall"] * install.reinstall]
    program = shell.known_program(facts.python.conda, CONDAS)
    command = shell.command(host, program, "install", *options, *install.requirements)
    # conda chooses a CPU build, or the wrong CUDA, by the driver of the machine that it runs on.
    cuda = next((one.version for one in map(parse, install.requirements) if one.name == "cuda-version"), "")
    *before, command = shell.with_variable(host, "CONDA_OVERRIDE_CUDA", cuda, command) if cuda else [command]
    if not install.folder:
        return [*before, command]
    # `create` would empty the folder, and list it in the home folder.
    records = shell.quote(f"{prefix}/conda-meta")
    empty = shell.by_sh(host, f"mkdir -p {records} && touch {records}/history")
    return [empty, *before, *shell.with_variable(host, "CONDA_REGISTER_ENVS", "false", command)]

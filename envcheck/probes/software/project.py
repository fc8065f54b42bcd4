"""The project around a folder, its environments, and what its manifest declares."""

from __future__ import annotations

import os
import re
from typing import Iterator, Mapping, NamedTuple

from ...facts import Project, Python
from ..files import Files

LOCKS = {"uv.lock": "uv", "poetry.lock": "poetry", "pixi.lock": "pixi"}
PROJECT_FILE = re.compile(r"(pyproject|pixi)\.toml|requirements.*\.txt|environment\.ya?ml|(uv|poetry|pixi|pdm)\.lock")
USUAL_PLACES = (".local/bin", ".cargo/bin", ".pixi/bin")  # in the home folder, for the managers' programs


class Environment(NamedTuple):
    prefix: str
    manager: str = ""  # empty for a .venv that no lock describes
    name: str = ""  # as in Project.environment


def find_environment(files: Files, start: str, variables: Mapping[str, str]) -> tuple[str, str]:
    """The user's own project in or above `start`, and its environment. Either may be empty."""
    nearest = ""
    for folder in _upwards(start):
        names = files.names_in(folder)
        if any(map(PROJECT_FILE.fullmatch, names)):
            if not files.is_users_own(folder):
                break
            prefixes = (one.prefix for one in _environments(files, folder, variables))
            prefix = next(filter(files.is_users_own, prefixes), "")
            if prefix:
                return folder, prefix
            nearest = nearest or folder  # it may be a member of a workspace, or docs/ with a list of its own
        if not {".git", *LOCKS}.isdisjoint(names):
            break
    return nearest, ""


def project_of(
    files: Files, python: Python, path: list[str], variables: Mapping[str, str], installed: Mapping[str, str]
) -> Project | None:
    """`path` is sys.path, where Poetry puts the folder of a project that it has installed."""
    prefix = files.resolve(python.prefix)
    starts = (files.working_folder(), python.prefix, *(entry for entry in path if not entry.startswith(python.prefix)))
    for folder in dict.fromkeys(folder for start in starts for folder in _upwards(start)):
        if _managers(files, folder):
            for one in _environments(files, folder, variables):
                # Anyone can put a lock, and a link to our environment, into a folder such as /tmp.
                is_planted = files.is_link(one.prefix) and not files.is_users_own(f"{folder}/{one.manager}.lock")
                if one.manager and files.resolve(one.prefix) == prefix and not is_planted:
                    return _described(files, folder, one, variables, installed)
    return None


def _upwards(folder: str) -> Iterator[str]:
    while folder:
        yield folder
        folder = "" if os.path.dirname(folder) == folder else os.path.dirname(folder)


def _managers(files: Files, folder: str) -> list[str]:
    if not any(files.is_file(os.path.join(folder, name)) for name in ("pyproject.toml", "pixi.toml")):
        return []
    return [manager for lock, manager in LOCKS.items() if files.is_file(os.path.join(folder, lock))]


def _environments(files: Files, folder: str, variables: Mapping[str, str]) -> Iterator[Environment]:
    """The one that the manager would run comes first. Not all of them exist."""
    managers, venv = _managers(files, folder), os.path.join(folder, ".venv")
    if "poetry" in managers and not made_by_uv(files, venv):  # a project that changed its manager may have both locks
        managers.reverse()
    if "uv" in managers and variables.get("UV_PROJECT_ENVIRONMENT"):
        named = os.path.normpath(os.path.join(folder, variables["UV_PROJECT_ENVIRONMENT"]))
        yield Environment(named, "uv", named)
    if "pixi" in managers:
        parent = os.path.join(folder, ".pixi", "envs")
        names = sorted(files.names_in(parent), key=lambda name: name != "default")
        yield from (Environment(os.path.join(parent, name), "pixi", name) for name in names)
    yield Environment(venv, next((manager for manager in managers if manager != "pixi"), ""))
    if "poetry" in managers:
        yield from (Environment(prefix, "poetry") for prefix in _poetrys_own(files, folder, variables))


def made_by_uv(files: Files, prefix: str) -> bool:
    return bool(re.search(r"^uv *=", files.read_text(os.path.join(prefix, "pyvenv.cfg")), re.MULTILINE))


def _poetrys_own(files: Files, folder: str, variables: Mapping[str, str]) -> list[str]:
    """Poetry names them NAME-HASH-pyX.Y after the project's path, and notes in envs.toml which one is in use."""
    import base64
    import hashlib

    digest = hashlib.sha256(os.fsencode(os.path.normcase(files.resolve(folder)))).digest()
    mark, parent = base64.urlsafe_b64encode(digest).decode()[:8], _poetrys_folder(files, folder, variables)
    in_use = re.search(rf'-{mark}"?\]\s+minor = "(.+)"', files.read_text(os.path.join(parent, "envs.toml")))
    found = [prefix for prefix in files.paths_in(parent) if f"-{mark}-py" in prefix]
    return sorted(found, key=lambda prefix: not (in_use and prefix.endswith(f"-py{in_use[1]}")))


def _poetrys_folder(files: Files, folder: str, variables: Mapping[str, str]) -> str:
    def usual(name: str, on_windows: str, in_home: str) -> str:
        parent = variables.get(name) or variables.get(on_windows) or os.path.join(_home(variables), in_home)
        return os.path.join(parent, "pypoetry")

    def setting(name: str, key: str) -> str:
        stated = re.search(rf"^{key} *= *[\"'](.+)[\"']", settings, re.MULTILINE)
        value = variables.get(name) or (stated[1].replace("\\\\", "\\") if stated else "")
        return _home(variables) + value[1:] if value.startswith("~") else value

    configuration = variables.get("POETRY_CONFIG_DIR") or usual("XDG_CONFIG_HOME", "APPDATA", ".config")
    paths = (os.path.join(folder, "poetry.toml"), os.path.join(configuration, "config.toml"))
    settings = "\n".join(map(files.read_text, paths))
    cache = os.path.join(usual("XDG_CACHE_HOME", "LOCALAPPDATA", ".cache"), "Cache" * ("LOCALAPPDATA" in variables))
    parent = setting("POETRY_VIRTUALENVS_PATH", r"(?:virtualenvs\.)?path") or "{cache-dir}/virtualenvs"
    parent = parent.replace("{cache-dir}", setting("POETRY_CACHE_DIR", "cache-dir") or cache)
    return os.path.normpath(os.path.join(folder, parent))


def _home(variables: Mapping[str, str]) -> str:
    return variables.get("HOME") or variables.get("USERPROFILE", "")


def _described(
    files: Files, folder: str, environment: Environment, variables: Mapping[str, str], installed: Mapping[str, str]
) -> Project:
    from .manifest import with_manifest  # most environments are no project's

    manager, pixis = environment.manager, os.path.join(folder, "pixi.toml")
    manifest = pixis if manager == "pixi" and files.is_file(pixis) else os.path.join(folder, "pyproject.toml")
    project = Project(folder, manager, manifest, _program(files, manager, variables), environment.name)
    return with_manifest(files, project, installed)


def _program(files: Files, manager: str, variables: Mapping[str, str]) -> str:
    if files.which(manager, variables.get("PATH")):
        return manager
    return files.which(manager, os.pathsep.join(os.path.join(_home(variables), place) for place in USUAL_PLACES))

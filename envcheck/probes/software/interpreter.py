"""Choose the Python to check, and ask it where it imports from."""

from __future__ import annotations

import os
import sys
from dataclasses import replace
from typing import Any, Mapping, NamedTuple

from ...errors import InputError
from ...facts import Python, Run
from ...knowledge.frameworks import descriptions
from ...resources import PACKAGE
from ..files import LOCAL, Files
from ..running.runner import Runner
from .project import find_environment

IMPORTED = (*descriptions(), "numpy")
START_SECONDS = 30  # however short --timeout is: without this answer there is nothing to report


class Interpreter(NamedTuple):
    facts: Python
    path: list[str]  # its sys.path
    base_prefix: str
    library_path: str
    files: Files = LOCAL

    def folder_of(self, package: str) -> str:
        folders = (os.path.join(entry, package) for entry in self.path)
        return next((folder for folder in folders if self.files.is_file(os.path.join(folder, "__init__.py"))), "")

    @property
    def sites(self) -> list[str]:
        return [folder for folder in self.path if folder.endswith(("site-packages", "dist-packages"))]

    @property
    def has_framework(self) -> bool:
        return any(map(self.folder_of, descriptions()))


def choose(runner: Runner, wanted: str | None) -> Interpreter:
    if wanted is not None:
        return _ask(runner, _locate(wanted, runner.environment))
    usual = _own_or_active(runner)
    if usual.has_framework or _is_activated(runner.environment):
        return usual
    folder, prefix = find_environment(LOCAL, LOCAL.working_folder(), runner.environment)
    if prefix and _python_in(prefix):
        return _ask(runner, _python_in(prefix))
    return usual._replace(facts=replace(usual.facts, unbuilt_project=folder and os.path.relpath(folder)))


def _own_or_active(runner: Runner) -> Interpreter:
    own = _ask(runner, sys.executable)
    other_python = _active(runner.environment)
    if own.has_framework or not other_python or _same_environment(other_python, sys.executable):
        return own
    try:
        other = _ask(runner, other_python)
    except InputError:
        return own
    is_meant = other.has_framework or _is_activated(runner.environment)
    return other if _installed_apart() or (is_meant and not holds_gpu_packages(own)) else own


def _is_activated(environment: Mapping[str, str]) -> bool:
    """conda activates its base environment in every shell, which shows no intent."""
    by_conda = environment.get("CONDA_PREFIX") and environment.get("CONDA_DEFAULT_ENV") != "base"
    return bool(environment.get("VIRTUAL_ENV") or by_conda)


def _locate(wanted: str, environment: Mapping[str, str]) -> str:
    found = _python_in(wanted) if LOCAL.is_dir(wanted) else LOCAL.which(wanted, environment.get("PATH"))
    link = os.path.join(wanted, "bin", "python") if LOCAL.is_dir(wanted) else wanted
    if not found and LOCAL.is_link(link) and not LOCAL.exists(link):
        raise InputError(
            f"--python: {link!r} is a link to {LOCAL.resolve(link)!r}, which is gone, as after a system upgrade; "
            "install that Python again, or make the environment anew"
        )
    if not found:
        raise InputError(f"--python: {wanted!r} is no program, and no folder of an environment")
    return LOCAL.absolute(found)


def _python_in(prefix: str) -> str:
    places = (os.path.join(prefix, place) for place in ("bin/python", "Scripts\\python.exe", "python.exe"))
    return next(filter(LOCAL.is_file, places), "")


def users_python(environment: Mapping[str, str]) -> str:
    """The Python that the user would install into: never envcheck's own, unless it is that."""
    prefix = "" if _is_activated(environment) else find_environment(LOCAL, LOCAL.working_folder(), environment)[1]
    return (prefix and _python_in(prefix)) or _active(environment)


def _active(environment: Mapping[str, str]) -> str:
    found = [_python_in(environment[name]) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if environment.get(name)]
    found += [LOCAL.which(name, environment.get("PATH")) for name in ("python", "python3")]
    return next(map(LOCAL.absolute, filter(None, found)), "")


def _same_environment(one: str, other: str) -> bool:
    return os.path.dirname(one) == os.path.dirname(other) and LOCAL.resolve(one) == LOCAL.resolve(other)


def _installed_apart() -> bool:
    receipts = {"pipx_metadata.json", "uv-receipt.toml"}
    named_for_us = os.path.basename(sys.prefix).lstrip(".") == "envcheck"  # as in the README
    return named_for_us or not LOCAL.is_dir(PACKAGE) or not receipts.isdisjoint(LOCAL.names_in(sys.prefix))


def holds_gpu_packages(interpreter: Interpreter) -> bool:
    names = (name.lower() for entry in interpreter.path for name in interpreter.files.names_in(entry))
    programs = (name for name in names if name.endswith("-info") and not name.startswith(("nvidia_", "cuda_envcheck")))
    return any(word in name for name in programs for word in ("cuda", "gpu", "_cu1"))


def _ask(runner: Runner, executable: str) -> Interpreter:
    patient = Runner(runner.children, runner.environment, max(runner.timeout, START_SECONDS))
    answer = patient.run("describe_python", "python", python=executable)
    said = answer.data.get("describe")
    if not said:
        raise InputError(f"{executable!r} does not run as Python 2.7 or 3.5 and later: {_why_not(answer.run)}")
    return interpreter_from(LOCAL, {**said, "executable": said["executable"] or executable})


def interpreter_from(files: Files, said: Mapping[str, Any]) -> Interpreter:
    """From what workers/describe_python.py says, or would say."""
    prefix, path = said["prefix"], list(dict.fromkeys(said["path"]))
    conda = files.is_dir(os.path.join(prefix, "conda-meta"))
    facts = Python(
        executable=said["executable"],
        version=said["version"],
        prefix=prefix,
        kind="conda" if conda else "system" if prefix == said["base_prefix"] else "venv",
        bits=said["bits"],
        zlib_preloaded=said["zlib_preloaded"],
        shadowing=_shadowing(files, path),
    )
    return Interpreter(facts, path, said["base_prefix"], said["library_path"], files)


def _why_not(run: Run) -> str:
    failure = run.failure
    said = (failure.detail if failure else "") or run.output or "it gave no answer"
    return said.strip().splitlines()[-1][:200]


def _shadowing(files: Files, path: list[str]) -> tuple[str, ...]:
    """Files that a script in the current folder would import in place of an installed package."""
    folders = list(filter(None, dict.fromkeys([files.working_folder(), *path])))
    found = []
    for name in IMPORTED:
        forms = (os.path.join(name, "__init__.py"), f"{name}.py")
        copies = [file for folder in folders for form in forms if files.is_file(file := os.path.join(folder, form))]
        if len(copies) > 1 and (copies[0].endswith(forms[1]) or not any(map(copies[0].startswith, path))):
            found.append(copies[0])
    return tuple(found)

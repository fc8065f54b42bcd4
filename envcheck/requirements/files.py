"""Find a project's files, and give each to the reader of its format."""

from __future__ import annotations

import glob
import os
import re
from dataclasses import replace
from typing import Sequence

from ..errors import EmptyInput, InputError
from ..facts import Listed
from .conda import is_conda, read_conda
from .entries import ProjectFile, option
from .locks import read_lock
from .manifests import Manifest, section_of
from .pip_format import PipReader, read_pip
from .pyproject import read_manifest
from .setup_script import read_setup
from .source import AROUND_A_LIST, STANDARD_INPUT, Source, read_source

# Each lock with the manifests that it may belong to.
LOCKS = {
    "uv.lock": ("pyproject.toml",),
    "poetry.lock": ("pyproject.toml",),
    "pdm.lock": ("pyproject.toml",),
    "pixi.lock": ("pixi.toml", "pyproject.toml"),
    "Pipfile.lock": ("Pipfile",),
}
# The first of these that names a framework is how the project is installed by default.
MAIN_FILES = (
    *LOCKS, "pylock.toml", "pixi.toml", "pyproject.toml", "Pipfile", "requirements.txt", "environment.yml",
    "environment.yaml", "setup.py",
)  # fmt: skip
OTHER_FILES = ("*[Rr]equirements*.txt", "requirements/*.txt", "*env*.y*ml", "conda*.y*ml", "pylock.*.toml")
MOST_FILES = 50
DOCKERFILE = re.compile(r"^FROM \S+", re.MULTILINE)
SETUP_SCRIPT = re.compile(r"^[ \t]*(from \S+ import|import (setuptools|distutils))", re.MULTILINE)
TOML = re.compile(r"^ *\[\[?[\w.\"-]+\]\]?[ \t]*(#.*)?$|^(lock-version|requires-python) *= *['\"]", re.MULTILINE)
TOML_LOCK = re.compile(r"^ *(\[\[packages?\]\]|lock-version *=|version *= *[0-9]+ *$)", re.MULTILINE)
PIXI_LOCK = re.compile(r"^environments:", re.MULTILINE)


def read_files(path: str) -> tuple[list[ProjectFile], list[InputError]]:
    """The file, or those of the folder; and why others in the folder could not be read."""
    if path == "-" or not os.path.isdir(path):
        return [read_file(read_source(_lock_beside(path) or path))], []
    found = (sorted(glob.glob(os.path.join(glob.escape(path), name))) for name in (*MAIN_FILES, *OTHER_FILES))
    paths = dict.fromkeys(os.path.normpath(_lock_beside(one) or one) for each in found for one in each)
    if len(paths) > MOST_FILES:
        raise InputError(f"{path} is over the limit of {MOST_FILES} requirements files; name one of them")
    files, errors = [], []
    for one in filter(os.path.isfile, paths):
        try:
            files.append(read_file(read_source(one)))
        except EmptyInput:
            continue
        except InputError as error:
            errors += [error] if not one.endswith("setup.py") or not files else []  # it reads one of the others
    if not files:
        raise errors[0] if errors else EmptyInput(f"{path} has no pyproject.toml, lock, requirements or conda file")
    return files, errors


def read_file(source: Source) -> ProjectFile:
    """The format is told by the content, since standard input has no name."""
    text = source.text
    if DOCKERFILE.search(text):
        raise InputError(
            f"{source.name} is a Dockerfile: add `RUN envcheck --target-gpu GPU` to it, or give its image to --image"
        )
    if SETUP_SCRIPT.search(text):
        return _of_manifest(read_setup(source))
    if re.match(r"\s*(\{|\[\s*\{)", text) and '"_meta"' not in text:
        raise InputError(f"{source.name} is JSON, but no Pipfile.lock; give `pip freeze`")
    kind = "pipenv" if re.match(r"\s*\{", text) else "pixi" if PIXI_LOCK.search(text) else ""
    if kind or TOML_LOCK.search(text):
        return read_lock(kind or "toml", source, _manifest_beside(source.name))
    if TOML.search(text):
        return _of_manifest(_with_its_files(read_manifest(source)))
    source = source._replace(text=AROUND_A_LIST.sub("", text))
    if source.name.endswith((".yml", ".yaml")) and not is_conda(text):
        raise EmptyInput(f"{source.name} lists no packages: a conda environment has `dependencies:`")
    return (read_conda if is_conda(source.text) else read_pip)(source, PipReader(_declared_in))


def stated_python(file: ProjectFile) -> tuple[str, str]:
    """The one Python that the file is for, and where the project says so."""
    path = os.path.join(os.path.dirname(file.name), ".python-version")
    if file.python or file.name == STANDARD_INPUT or not os.path.isfile(path):
        return file.python, file.name if file.python else ""
    stated = re.search(r"^ *(?:cpython[-@]|python)?([23]\.[0-9]{1,2})\b", read_source(path).text, re.MULTILINE)
    return (stated[1], f"{path}:1") if stated else ("", "")


def _of_manifest(manifest: Manifest) -> ProjectFile:
    if not manifest.entries:
        raise EmptyInput(f"{manifest.file} lists no packages")
    return manifest.as_file()


def _with_its_files(manifest: Manifest) -> Manifest:
    """setuptools can take the lists from requirements files."""
    for name, extra in manifest.files:
        reader = PipReader(_declared_in)
        reader.read(read_source(os.path.join(os.path.dirname(manifest.file) or os.curdir, str(name))))
        manifest.entries += [replace(entry, extra=extra) for entry in reader.required]
        manifest.choices += [option("extra", extra)] if extra else []
    return manifest


def _declared_in(folder: str, extras: Sequence[str]) -> list[Listed]:
    """What `-e .` brings. pip reads none of the managers' sources."""
    for name, read in (("pyproject.toml", read_manifest), ("setup.py", read_setup)):
        try:
            manifest = read(read_source(os.path.normpath(os.path.join(folder, name))))
        except InputError:  # it is absent, or it computes its list
            continue
        sections = replace(manifest, defaults=[""]).sections(frozenset(option("extra", one) for one in extras))
        wanted = [one for one in manifest.entries if section_of(one) in sections and one.origin == "index"]
        if wanted:
            return [replace(one, source="", flavour="", only_there=False) if one.source else one for one in wanted]
    return []


def _manifest_beside(lock: str) -> Manifest | None:
    folder, name = os.path.split(lock)
    path = next(filter(os.path.isfile, (os.path.join(folder, one) for one in LOCKS.get(name, ()))), "")
    return _with_its_files(read_manifest(read_source(path))) if path else None


def _lock_beside(manifest: str) -> str:
    folder, name = os.path.split(manifest)
    locks = (os.path.join(folder, lock) for lock, manifests in LOCKS.items() if name in manifests)
    return next(filter(os.path.isfile, locks), "") if os.path.isfile(manifest) else ""

"""Find the Python that a command ran, and its variables, through any script or launcher in between."""

from __future__ import annotations

import glob
import os
import re
import shlex
import shutil
from typing import Iterator, Mapping, NamedTuple, Sequence

PYTHON = re.compile(r"python(?:[0-9][0-9.]*[mt]?|w)?(?:\.exe)?", re.IGNORECASE)
# pip writes the second form where the path is too long for the first, and on Windows puts the first into an .exe.
SHEBANG = re.compile(rb"#! ?(?:/bin/sh\n'''exec' )?([^\r\n\0]*python[^\r\n\0]*)", re.IGNORECASE)
LARGEST_LAUNCHER = 1 << 18
SETTING = re.compile(r"(\w+)=(.*)", re.DOTALL)
# These start their command in an environment of their choice, which is not the Python on PATH.
MANAGERS = {"uv", "poetry", "pixi", "pdm", "pipenv", "hatch", "conda", "mamba", "micromamba"}
# These run their command in a container or on another machine, of which a check here says nothing.
ELSEWHERE = {
    "docker", "nvidia-docker", "docker-compose", "podman", "nerdctl", "apptainer", "singularity", "enroot",
    "kubectl", "ssh", "pdsh", "sbatch", "qsub", "bsub", "wsl",
}  # fmt: skip
MOST_PROCESSES = 64


class Seen(NamedTuple):
    executable: str | None  # None where the command shows none
    variables: Mapping[str, str]
    manager: Sequence[str] = ()  # the command from `uv` or its like on, if that chose the Python


def original_variables() -> dict[str, str]:
    """Ours, without the LC_CTYPE that Python sets for itself in the C locale."""
    variables = dict(os.environ)
    at_start = _variables_of("self")
    if at_start and "LC_CTYPE" in variables:
        del variables["LC_CTYPE"]
        if "LC_CTYPE" in at_start:
            variables["LC_CTYPE"] = at_start["LC_CTYPE"]
    return variables


def runs_elsewhere(command: Sequence[str]) -> bool:
    for word in command:
        name = _name(word)
        if name in ELSEWHERE or (name == "srun" and "SLURMD_NODENAME" not in os.environ):
            return True
        if PYTHON.fullmatch(name) or name.endswith(".py"):
            break  # the rest are the program's own arguments
    return False


def running_python(pid: int) -> Seen | None:
    """The innermost Python under this process, on Linux. Of a launcher and its ranks, which share one, the launcher."""
    found, generation = None, [pid]
    while generation:
        seen = next(filter(None, map(_python_of, generation)), None)
        if seen and (not found or seen.executable != found.executable):
            found = seen
        generation = [child for parent in generation for child in _children(parent)][:MOST_PROCESSES]
    return found


def named_python(command: Sequence[str]) -> Seen:
    """For a job that was not seen running: what its words name."""
    variables, words = original_variables(), iter(command)
    for word in words:
        setting = SETTING.fullmatch(word)
        if setting:  # as after `env`
            variables[setting[1]] = setting[2]
        elif word == "-u":
            variables.pop(next(words, ""), None)
        elif _name(word) in MANAGERS:
            return Seen(None, variables, [_name(word), *words])
        elif executable := _python_behind(word, variables.get("PATH")):
            return Seen(executable, variables)
    return Seen(None, variables)


def _name(program: str) -> str:
    return re.sub(r"\.exe$", "", os.path.basename(program))


def _python_behind(word: str, path: str | None) -> str | None:
    """The program, if it is a Python. For a script such as torchrun, the Python in its first line."""
    program = shutil.which(word, path=path)
    if not program or PYTHON.fullmatch(os.path.basename(program)):
        return program
    start = read_start(program, LARGEST_LAUNCHER)
    shebang = SHEBANG.search(start) if start.startswith(b"MZ") else SHEBANG.match(start)
    try:
        words = shlex.split(os.fsdecode(shebang[1]).replace("\\", "/")) if shebang else []
    except ValueError:
        return None
    return next((shutil.which(word, path=path) for word in words if PYTHON.fullmatch(os.path.basename(word))), None)


def _python_of(pid: int) -> Seen | None:
    # By the name that it was started with: /proc/PID/exe leads out of a virtual environment.
    name, *arguments = os.fsdecode(read_start(f"/proc/{pid}/cmdline", 4096)).split("\0")
    is_helper = not MANAGERS.isdisjoint(map(_name, arguments[:2]))  # Poetry and conda are Python programs themselves
    variables = _variables_of(pid) if PYTHON.fullmatch(os.path.basename(name)) and not is_helper else {}
    if not variables:
        return None
    try:
        folder = os.readlink(f"/proc/{pid}/cwd")
    except OSError:
        return None
    executable = shutil.which(os.path.join(folder, name) if os.sep in name else name, path=variables.get("PATH"))
    return Seen(os.path.abspath(executable), variables) if executable else None


def _children(pid: int) -> Iterator[int]:
    """Each thread has its own, and uv starts its command from a second one."""
    for path in glob.glob(f"/proc/{pid}/task/*/children")[:MOST_PROCESSES]:
        yield from map(int, read_start(path).split())


def _variables_of(pid: int | str) -> dict[str, str]:
    settings = map(SETTING.fullmatch, os.fsdecode(read_start(f"/proc/{pid}/environ")).split("\0"))
    return {setting[1]: setting[2] for setting in settings if setting}


def read_start(path: str, size: int = -1) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(size)
    except OSError:
        return b""

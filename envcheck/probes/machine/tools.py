"""The compilers. They matter only to people who build extensions, and to Paddle's issue template."""

from __future__ import annotations

import os
import re
from typing import Iterator, Sequence

from ...facts import Tool
from ..files import Files
from ..running.runner import Runner
from ..software.interpreter import Interpreter

ANSWER_SECONDS = 10
VERSION_STRING = re.compile(rb"Cuda compilation tools, release [0-9.]+|\0[0-9]{1,2}\.[0-9]{1,2}\.[0-9]{1,2}[ \0]")


def probe_tools(runner: Runner, toolkits: Sequence[str], python: Interpreter) -> tuple[Tool, ...]:
    files, found = python.files, list(_every_nvcc(runner, toolkits, python))
    for name in ("gcc", "clang", "cmake"):
        path = files.which(name, runner.environment.get("PATH"))
        if path:
            # Red Hat's and Ubuntu's own numbers stand in brackets before the real one.
            version = re.search(r"[0-9]+\.[0-9]+\.[0-9]+", re.sub(r"\(.*?\)", "", _banner(runner, files, path)))
            found.append(Tool(name, path, version[0] if version else "", _origin(files, path)))
    return tuple(found)


def _every_nvcc(runner: Runner, toolkits: Sequence[str], python: Interpreter) -> Iterator[Tool]:
    environment, files = runner.environment, python.files
    named = [os.path.join(environment[name], "bin") for name in ("CUDA_HOME", "CUDA_PATH") if environment.get(name)]
    # In the order in which the frameworks' extension builders look.
    picked = [
        *named,
        *environment.get("PATH", "").split(os.pathsep),
        *(f"{one}/bin" for one in toolkits if one.endswith("/local/cuda")),
    ]
    pip = [folder for site in python.path for folder in files.paths_in(os.path.join(site, "nvidia"), "cu")]
    seen: set[str] = set()
    for folder in [*picked, *(os.path.join(root, "bin") for root in [*toolkits, *pip])]:
        path = os.path.join(folder, "nvcc.exe" if os.name == "nt" else "nvcc")
        real = files.resolve(path) if folder and files.is_file(path) else ""
        if real and real not in seen:
            version = re.search(r"release ([0-9]+\.[0-9]+)", _banner(runner, files, path))
            active = not seen and folder in picked
            yield Tool(
                "nvcc", path, version[1] if version else "", _origin(files, real), active, _newest_gcc(files, real)
            )
            seen.add(real)


def _banner(runner: Runner, files: Files, path: str) -> str:
    if files.is_image:  # nothing in an image is run, but nvcc and gcc hold their version as a string
        found = VERSION_STRING.findall(files.read_bytes(path)) if path.endswith(("nvcc", "gcc")) else []
        return str(max(found, key=lambda text: text.startswith(b"Cuda"), default=b"").decode())
    status, printed = runner.children.output([path, "--version"], runner.environment, ANSWER_SECONDS)
    return printed if status == 0 else ""


def _newest_gcc(files: Files, nvcc: str) -> int | None:
    header = files.read_text(os.path.join(os.path.dirname(os.path.dirname(nvcc)), "include", "crt", "host_config.h"))
    limit = re.search(r"#if __GNUC__ > ([0-9]+)\s+#error", header)
    return int(limit[1]) if limit else None


def _origin(files: Files, path: str) -> str:
    prefix = os.path.dirname(os.path.dirname(path))
    return "pip" if "-packages" in path else "conda" if files.is_dir(os.path.join(prefix, "conda-meta")) else "system"

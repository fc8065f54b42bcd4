"""Imports run one way. docs/contributing.md has the picture."""

import ast
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "envcheck"
BASICS = {"errors", "resources", "specifiers", "text", "version"}  # these import nothing of ours
MAY_IMPORT = {
    **{name: set() for name in BASICS},
    "facts": set(),
    "findings": {"facts"},
    "result": {"facts", "findings"},
    "knowledge": {"facts"},
    "frameworks": {"facts", "knowledge"},
    "analysis": {"facts", "knowledge"},
    "binaries": {"facts"},
    "probes": {"requirements", "facts", "frameworks", "binaries", "knowledge", "analysis"},
    "logs": {"facts", "knowledge"},
    "requirements": {"facts", "knowledge", "analysis"},
    "fixes": {"facts", "requirements", "frameworks", "findings", "knowledge", "analysis"},
    "rules": {"facts", "frameworks", "findings", "result", "knowledge", "analysis", "fixes", "logs"},
    "output": {"facts", "frameworks", "findings", "result", "knowledge", "analysis"},
    "reports": {"facts", "findings", "result", "knowledge", "analysis", "output", "logs"},
    "api": {"requirements", "analysis", "knowledge", "fixes", "facts", "findings", "result", "probes", "logs", "rules"},
    "cluster": {"facts", "findings", "result", "knowledge", "analysis", "probes", "reports"},
    "cli": {
        "cluster",
        "analysis",
        "logs",
        "knowledge",
        "api",
        "fixes",
        "facts",
        "findings",
        "result",
        "output",
        "reports",
        "rules",
    },
}
SOURCES = [path for path in sorted(PACKAGE.rglob("*.py")) if path.parent != PACKAGE or not path.stem.startswith("__")]


def imported_layers(path):
    place = path.relative_to(PACKAGE).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = [*place[: len(place) - node.level + 1], *filter(None, (node.module or "").split("."))]
            yield from base[:1] or [alias.name for alias in node.names]
        elif isinstance(node, (ast.Import, ast.ImportFrom)):
            names = [node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
            yield from (name for name in names if name.startswith("envcheck"))


def test_imports_run_one_way():
    wrong = {}
    for path in SOURCES:
        layer = path.relative_to(PACKAGE).with_suffix("").parts[0]
        allowed = set() if layer == "workers" else MAY_IMPORT[layer] | {layer} | (set() if layer in BASICS else BASICS)
        if set(imported_layers(path)) - allowed:
            wrong[str(path)] = set(imported_layers(path)) - allowed
    assert wrong == {}


@pytest.mark.parametrize("layer", ["rules", "fixes", "frameworks", "analysis", "knowledge"])
def test_judging_never_touches_the_machine(layer):
    for path in [*(PACKAGE / layer).rglob("*.py"), *PACKAGE.glob(f"{layer}.py")]:
        nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
        modules = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
        modules |= {node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level}
        assert modules.isdisjoint(["os", "sys", "subprocess", "pathlib", "socket", "shutil"]), path
        assert "open" not in {node.id for node in nodes if isinstance(node, ast.Name)}, path


# What `os` may be used for where all reading goes through `Files`: these only compute with names.
ONLY_NAMES = {"os.path", "os.sep", "os.pathsep", "os.name", "os.fsdecode", "os.fsencode"} | {
    f"os.path.{name}"
    for name in (
        "join",
        "dirname",
        "basename",
        "normpath",
        "split",
        "splitext",
        "isabs",
        "commonpath",
        "normcase",
        "relpath",
    )
}
OTHER_WAYS_IN = {
    "pathlib",
    "glob",
    "shutil",
    "subprocess",
    "zipfile",
    "tarfile",
    "mmap",
    "ctypes",
    "importlib.metadata",
}
MAY_TAKE = {"files": {"Files", "LOCAL"}, "binaries": {"Links"}, "os": set(), "os.path": set(), "io": set()}


def ways_around_files(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Attribute):
            base = node.value
            if isinstance(base, ast.Name) and base.id == "os":
                yield from {f"os.{node.attr}"} - ONLY_NAMES
            elif isinstance(base, ast.Attribute) and (getattr(base.value, "id", ""), base.attr) == ("os", "path"):
                yield from {f"os.path.{node.attr}"} - ONLY_NAMES
        elif isinstance(node, ast.Name) and node.id in ("open", "LOCAL"):
            yield node.id
        elif isinstance(node, ast.Import):
            yield from {alias.name for alias in node.names} & OTHER_WAYS_IN
        elif isinstance(node, ast.ImportFrom):
            names = {alias.name for alias in node.names}
            yield from {node.module} & OTHER_WAYS_IN | names - MAY_TAKE.get(node.module, names)


def test_software_is_read_only_through_files():
    """Anything else would read this machine where an image was asked about."""
    paths = [*(PACKAGE / "probes/software").rglob("*.py"), PACKAGE / "frameworks.py"]
    found = {path.name: set(ways_around_files(path.read_text("utf-8"))) for path in paths}
    found["interpreter.py"] -= {"LOCAL"}  # it chooses this machine's Python
    assert {name: ways for name, ways in found.items() if ways} == {}


@pytest.mark.parametrize(
    "line",
    ["os.path.exists(a)", "map(os.listdir, a)", "open(a)", "import glob", "from ..files import read_text",
     "from os.path import isfile", "from ...binaries import read_file", "LOCAL.is_file(a)"],
)  # fmt: skip
def test_a_way_around_files_is_noticed(line):
    assert list(ways_around_files(line))

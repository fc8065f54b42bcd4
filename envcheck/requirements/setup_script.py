"""The literal lists in a setup.py. It is parsed, and never run."""

from __future__ import annotations

import ast
import warnings
from collections import Counter

from ..errors import EmptyInput, InputError
from .entries import option
from .manifests import Manifest
from .pip_format import logical_lines
from .source import Source


def read_setup(source: Source) -> Manifest:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of escapes in its strings
            nodes = list(ast.walk(ast.parse(source.text)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise InputError(f"{source.name} is not valid Python 3") from None
    constants = _constants(nodes)
    given = {node.arg: node.value for node in nodes if isinstance(node, ast.keyword)}
    if "install_requires" not in given and "extras_require" not in given:
        raise EmptyInput(f"{source.name} lists no packages")

    def value(node: ast.expr | None) -> ast.expr | None:
        return constants.get(node.id) if isinstance(node, ast.Name) else node

    def strings(node: ast.expr | None) -> list[tuple[str, int]] | None:
        """With their lines; None unless all are literal."""
        listed = value(node)
        items = listed.elts if isinstance(listed, (ast.List, ast.Tuple)) else [None]
        found = [(one.value, one.lineno) for one in map(value, items) if isinstance(one, ast.Constant)]
        lines = [(text, line) for value, line in found for _, text in logical_lines(str(value))]
        return lines if len(found) == len(items) else None

    main = strings(given["install_requires"]) if "install_requires" in given else []
    if main is None:
        raise InputError(f"{source.name} computes its requirements, and is never run; give the file that it reads")
    manifest, pythons = Manifest(source.name), value(given.get("python_requires"))
    manifest.pythons = str(pythons.value).replace(" ", "") if isinstance(pythons, ast.Constant) else ""
    manifest.entries = [manifest.entry(text, line) for text, line in main]
    extras = value(given.get("extras_require"))
    for key, listed in zip(extras.keys, map(strings, extras.values)) if isinstance(extras, ast.Dict) else ():
        if isinstance(key, ast.Constant) and str(key.value).replace("-", "_").isidentifier() and listed:
            manifest.choices.append(option("extra", str(key.value)))
            manifest.entries += [manifest.entry(text, line, str(key.value)) for text, line in listed]
    return manifest


def _constants(nodes: list[ast.AST]) -> dict[str, ast.expr]:
    """The names that are assigned once, and never changed by a method or by item."""
    changed = (node.value for node in nodes if isinstance(node, (ast.Attribute, ast.Subscript)))
    stored = (node for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
    changes = Counter(node.id for node in (*changed, *stored) if isinstance(node, ast.Name))
    assigned = ((node.targets[0], node.value) for node in nodes if isinstance(node, ast.Assign))
    return {name.id: value for name, value in assigned if isinstance(name, ast.Name) and changes[name.id] == 1}

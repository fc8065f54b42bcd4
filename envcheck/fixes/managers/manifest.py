"""A command that adds to a project's manifest what its manager has no command for, and keeps every other byte."""

from __future__ import annotations

import re
from typing import Sequence

from ...facts import Facts
from .. import shell

END = r"\Z"


def add_to_table(facts: Facts, manifest: str, table: str, *lines: str) -> str:
    return _insert(facts, manifest, lines[0], _in_table(table, "\n".join(lines)))


def add_to_list(facts: Facts, manifest: str, table: str, key: str, item: str) -> str:
    return _insert(facts, manifest, item, [(_list(key), f"{item}, "), *_in_table(table, f"{key} = [{item}]")])


def add_table_to_list(facts: Facts, manifest: str, table: str, key: str, *lines: str) -> str:
    inline, apart = f"{{ {', '.join(lines)} }}, ", "\n".join(["", f"[[{table}.{key}]]", *lines, ""])
    return _insert(facts, manifest, lines[0], [(_list(key), inline), (END, apart)])


def _list(key: str) -> str:
    return rf"(?m)^ *{key} *= *\["


def _in_table(table: str, text: str) -> list[tuple[str, str]]:
    return [(rf"(?m)^ *\[{re.escape(table)}\][^\r\n]*", f"\n{text}"), (END, f"\n[{table}]\n{text}\n")]


def _insert(facts: Facts, manifest: str, sign: str, places: Sequence[tuple[str, str]]) -> str:
    """Each place is a pattern, and the text to insert after it. The first that matches is taken.

    Nothing is done if a line has `sign` outside a comment, so that a script can be run twice.
    """
    code = (
        "import pathlib, re, sys; file = pathlib.Path(sys.argv[1]); old = file.read_bytes().decode(); "
        "at, new = next((found.end(), new) for place, new in {places} for found in re.finditer(place, old)); "
        "{sign} in re.sub({comment}, str(), old) or file.write_bytes((old[:at] + new + old[at:]).encode())"
    )
    values = {"places": places, "sign": sign, "comment": "#.*"}
    literals = {name: shell.python_literal(facts.host, value) for name, value in values.items()}
    return shell.python(facts, "-Ic", code.format(**literals), manifest)

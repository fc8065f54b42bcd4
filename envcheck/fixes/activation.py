"""Variables that last from an environment's activation to its `deactivate`. They are a plan's last resort."""

from __future__ import annotations

from ..facts import Facts
from ..text import Text, Words
from . import shell

ONLY_ACTIVATED = Text(
    "Then open a new shell and activate the environment. This does not reach a program that is started without "
    "activation, as `uv run`, a service or a notebook's kernel is: set the variable there too.",
    "之后请打开新的终端并激活该环境。未经激活而启动的程序（如 `uv run`、服务或 notebook 内核）不受影响："
    "请在那里也设置该变量。",
)


def is_possible(facts: Facts) -> bool:
    """Windows' Activate.ps1 is signed, so it cannot be added to."""
    has_script = bool(facts.python.activation) and facts.host.system != "windows"
    return has_script or shell.syntax(facts.host) == "dockerfile"


def remark(facts: Facts) -> Words:
    return ONLY_ACTIVATED if is_edited(facts) else ""


def is_edited(facts: Facts) -> bool:
    """Otherwise a variable is an image's ENV, or is for one shell."""
    return is_possible(facts) and shell.syntax(facts.host) != "dockerfile"


def add_line(facts: Facts, name: str, line: str) -> list[str]:
    """`line` is in sh, and changes the variable. Its old value is kept behind a +, which tells empty from unset."""
    name, script = shell.variable_name(name), shell.path(facts.python.activation)
    old = f"_ENVCHECK_{name}"
    save = f"{old}=${{{old}-${{{name}++${name}}}}}"
    restore = f'case ${{{old}-x}} in +*) export {name}="${{{old}#+}}";; "") unset {name};; esac; unset {old}'
    lines = [_append_once(script, f"{save}; {line}")]
    if "activate.d" in script:
        leaving = "deactivate.d".join(script.rsplit("activate.d", 1))
        folders = " ".join(shell.quote(shell.folder_of(file)) for file in (script, leaving))
        lines = [f"mkdir -p {folders}", _append_once(leaving, restore), *lines]
    else:
        insert = shell.quote(f"/^deactivate *() *{{/a {restore}")
        lines = [f"grep -qs 'unset {old}$' {shell.quote(script)} || sed -i {insert} {shell.quote(script)}", *lines]
    return [shell.by_sh(facts.host, one) for one in lines]


def _append_once(file: str, line: str) -> str:
    target = shell.quote(file)
    return f"""line={shell.quote(line)}; grep -qsxF "$line" {target} || printf '\\n%s\\n' "$line" >> {target}"""

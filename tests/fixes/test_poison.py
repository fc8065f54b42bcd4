"""No text of a ticket or a log becomes a command, or an option of one."""

import json
import re
import shlex

import pytest

from tests import stacks

from . import poison
from .poison import CANARY

IN_POWERSHELL = """
foreach ($case in [Console]::In.ReadToEnd() | ConvertFrom-Json) {
    $errors = $null
    $null = [Management.Automation.Language.Parser]::ParseInput($case[1], [ref]$null, [ref]$errors)
    if ($errors) { "syntax: $case" }
    try { & { $ErrorActionPreference = 'SilentlyContinue'; Invoke-Expression $case[1] } *> $null } catch {}
    $env:PATH = "$HOME/bin"
    if (Test-Path "$HOME/ran") { "ran: $case"; Remove-Item "$HOME/ran" }
}
"""


def rendered(root, sources, syntaxes, each, seed):
    """For each syntax: the lines that hold poison, each with the place that it came from."""
    lines = {syntax: {} for syntax in syntaxes}
    for place, facts in poison.cases(root, sources, each, seed):
        for syntax in syntaxes:
            lines[syntax].update(dict.fromkeys(poison.lines_of(facts, syntax), place))
    return lines


def assert_harmless_in_sh(root, lines):
    checks = [
        f"sh -nc {shlex.quote(line)} || echo syntax: {shown}; (eval {shlex.quote(line)}) </dev/null >/dev/null 2>&1\n"
        f"[ ! -s ran ] || {{ echo ran: {shown}; : > ran; }}"
        for line, shown in ((line, shlex.quote(f"{place}: {line}")) for line, place in lines.items())
    ]
    complaints, words = poison.run(root, ["/bin/sh"], "\n".join(checks))
    assert complaints == ""
    assert_stayed_text(words)


def assert_stayed_text(words):
    assert sum(CANARY in word for word in words) > 10  # the commands did run, with the poison in their words
    assert [word for word in words if word.startswith(f"--{CANARY}")] == []


def test_in_sh(tmp_path):
    assert_harmless_in_sh(tmp_path, rendered(tmp_path, [poison.failures], ["sh"], 12, seed=1)["sh"])


@pytest.mark.real
def test_in_every_syntax_with_more_cases(tmp_path):
    sources = [poison.environments, poison.lists, poison.clusters, poison.logs]
    lines = rendered(tmp_path, sources, ["sh", "powershell", "cmd", "dockerfile"], 2, seed=2)
    assert_harmless_in_sh(tmp_path, lines["sh"])

    assert [line for line in lines["dockerfile"] if not line.startswith(("# ", "RUN ", " && ", "ENV ", "USER "))] == []
    run = {line[4:].rstrip("\\"): place for line, place in lines["dockerfile"].items() if line[:4] in ("RUN ", " && ")}
    assert_harmless_in_sh(tmp_path, run)

    # cmd is not at hand, so its lines are read: outside quotes, nothing but an escaped sign may stand near the poison.
    for line in (line for line in lines["cmd"] if not line.startswith("rem ")):
        outside = re.sub(r'\^.|"[^"]*"', "", line)
        assert not re.search(rf'"|[&|(]\s*{CANARY}', re.sub(r" echo [^&|]*$", "", outside)), line
        assert f"%{CANARY}%" not in line.replace("%%", ""), line

    (tmp_path / "words").unlink()
    (tmp_path / "ran").unlink(missing_ok=True)
    pwsh = [stacks.fetch("powershell") / "powershell/pwsh", "-NoProfile", "-NonInteractive", "-Command", IN_POWERSHELL]
    complaints, words = poison.run(
        tmp_path, pwsh, json.dumps([[place, line] for line, place in lines["powershell"].items()])
    )
    assert complaints == ""
    assert_stayed_text(words)


def test_the_shell_of_stubs_notices_a_command_that_runs(tmp_path):
    with pytest.raises(AssertionError, match="ran: here"):
        assert_harmless_in_sh(tmp_path, {f'uv add "$({CANARY})"': "here"})

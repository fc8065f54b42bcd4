"""Commands in the syntax of the user's shell. Whatever comes from the machine is quoted."""

from __future__ import annotations

import re
import shlex

from ..facts import Facts, Host

SYNTAXES = ("sh", "powershell", "cmd", "dockerfile")
ANY_HOST = Host()
HOME = "~"  # starts a path in a home folder that is not known
SAFE_ON_WINDOWS = re.compile(r"[\w.:/\\=+-]+")


def syntax(host: Host) -> str:
    """One of SYNTAXES. A Dockerfile's commands are sh's, but for its variables."""
    return host.shell if host.shell in SYNTAXES else "cmd" if host.system == "windows" else "sh"


def _is_posix(host: Host) -> bool:
    return syntax(host) in ("sh", "dockerfile")


def quote(word: str, host: Host = ANY_HOST) -> str:
    word = re.sub(r"[\0-\x1f\x7f]", "?", word)  # a pasted line feed would run half a command
    if not host.system and re.fullmatch(r"[\w.,=*\[\]-]*[<>][\w.,=*<>-]*", word):
        return f'"{word}"'  # a log may not show its shell, and cmd knows no single quotes
    if _is_posix(host):
        return '"$HOME"' + shlex.quote(word[1:]) if word.startswith("~/") else shlex.quote(word)
    if SAFE_ON_WINDOWS.fullmatch(word):
        return word
    return _for_powershell(word) if syntax(host) == "powershell" else f'"{_for_cmd(word)}"'


def _for_powershell(text: str) -> str:
    return "'" + re.sub("(['\u2018-\u201b])", r"\1\1", re.sub(r"[\0-\x1f]", "?", text)) + "'"


def _for_dockerfile(text: str) -> str:
    return re.sub(r'(["$\\])', r"\\\1", re.sub(r"[\0-\x1f]", "?", text))


def _for_cmd(text: str) -> str:
    """Within quotes, cmd has no escape for these."""
    return re.sub(r"(^|;)~(?=\\)", r"\1%USERPROFILE%", re.sub(r'["%\0-\x1f]', "?", text))


def python(facts: Facts) -> str:
    """The checked interpreter, as the first word of a command."""
    executable = quote(facts.python.executable or "python", facts.host)
    return f"& {executable}" if facts.host.shell == "powershell" and executable.startswith("'") else executable


def pip(facts: Facts, verb: str, *arguments: str) -> str:
    """For a command that is not part of a plan, such as `pip check`."""
    if facts.python.installer != "uv":
        return " ".join([python(facts), "-m pip", verb, *(quote(word, facts.host) for word in arguments)])
    words = ["--python", facts.python.executable, *(word for word in arguments if word != "-y")]
    return " ".join(["uv pip", verb, *(quote(word, facts.host) for word in words)])


def as_root(host: Host, command: str) -> str:
    return command if host.root else f"sudo {command}"


def set_variable(host: Host, name: str, value: str) -> str:
    return {
        "sh": f"export {name}={quote(value)}",
        "powershell": f"$env:{name} = {_for_powershell(value)}",
        "cmd": f'set "{name}={_for_cmd(value)}"',
        "dockerfile": f'ENV {name}="{_for_dockerfile(value)}"',
    }[syntax(host)]


def unset_variable(host: Host, name: str) -> str:
    return {
        "sh": f"unset {name}",
        "powershell": f"$env:{name} = $null",
        "cmd": f"set {name}=",
        "dockerfile": f'ENV {name}=""',  # an image cannot unset one
    }[syntax(host)]


def with_variable(host: Host, name: str, value: str, command: str) -> list[str]:
    return [f"{name}={quote(value)} {command}"] if _is_posix(host) else [set_variable(host, name, value), command]


def library_variable(host: Host) -> str:
    return "PATH" if host.system == "windows" else "LD_LIBRARY_PATH"


def put_first(host: Host, *folders: str) -> str:
    """Make the loader search these folders first."""
    name, separator = library_variable(host), ";" if host.system == "windows" else ":"
    first, rest = separator.join(folders), f"${{{name}:+:${name}}}"  # an empty entry would mean the current folder
    return {
        "sh": f'export {name}={":".join(map(quote, folders))}"{rest}"',
        "powershell": f"$env:{name} = {_for_powershell(first + separator)} + $env:{name}",
        "cmd": f'set "{name}={_for_cmd(first)}{separator}%{name}%"',
        "dockerfile": f'ENV {name}="{_for_dockerfile(first)}{rest}"',
    }[syntax(host)]


def lasting(facts: Facts, line: str) -> list[str]:
    """A line that sets a variable: for this shell, and once in the file that every new one reads."""
    host, file = facts.host, facts.python.activation
    if syntax(host) == "sh":
        target = quote(file) if file else "~/.bashrc"
        folder = [make_folder(host, folder_of(file))] if "activate.d" in file else []
        return [*folder, f"grep -qsxF {quote(line)} {target} || printf '\\n%s\\n' {quote(line)} >> {target}", line]
    if syntax(host) == "dockerfile" or host.system != "windows":
        return [line]
    # Windows' Activate.ps1 is signed, so the variable goes to the user's own settings.
    name = re.findall(r'(?:env:|set "?)(\w+)', line)[0]
    value = f"$env:{name}"
    if name == "PATH":  # only the new folder joins the user's part of it
        own = "[Environment]::GetEnvironmentVariable('PATH', 'User')"
        value = f"(($env:PATH.Split(';')[0] + ';' + {own}).Split(';') | Select-Object -Unique) -join ';'"
    keep = f"[Environment]::SetEnvironmentVariable('{name}', {value}, 'User')"
    return [line, keep if syntax(host) == "powershell" else f'powershell -NoProfile -Command "{keep}"']


def make_folder(host: Host, folder: str) -> str:
    path = quote(folder, host)
    forms = {
        "powershell": f"$null = New-Item -ItemType Directory -Force {path}",
        "cmd": f"if not exist {path} md {path}",
    }
    return forms.get(syntax(host), f"mkdir -p {path}")


def link(host: Host, file: str, name: str) -> str:
    return f"ln -sf {quote(file, host)} {quote(name, host)}"


def link_all(host: Host, source: str, pattern: str, folder: str) -> str:
    """Windows gets copies, since a link there needs an administrator."""
    files, target = quote(within(host, source, pattern), host), quote(folder, host)
    forms = {"powershell": f"Copy-Item -Force {files} {target}", "cmd": f"copy /y {files} {target}"}
    if syntax(host) == "powershell" and host.system != "windows":
        return f"ln -sf (Resolve-Path {files}).Path {target}"
    return forms.get(syntax(host), f"ln -sf {quote(source)}/{pattern} {target}")


def write_lines(host: Host, path: str, *lines: str) -> list[str]:
    if syntax(host) == "powershell":
        return [f"Set-Content -Encoding ascii {quote(path, host)} {', '.join(map(_for_powershell, lines))}"]
    if syntax(host) == "cmd":
        escaped = (re.sub(r"([&|<>^])", r"^\1", _for_cmd(line)) for line in lines)
        return [f"{'>>' if number else '>'}{quote(path, host)} echo {line}" for number, line in enumerate(escaped)]
    return [f"printf '%s\\n' {' '.join(map(quote, lines))} > {quote(path)}"]


def make_scratch(host: Host) -> str:
    """A new folder for downloads, which `scratch` names."""
    forms = {
        "powershell": "$downloads = Join-Path ([IO.Path]::GetTempPath()) (New-Guid)",
        "cmd": 'set "downloads=%TEMP%\\envcheck-%RANDOM%"',
    }
    return forms.get(syntax(host), "downloads=$(mktemp -d)")


def scratch(host: Host) -> str:
    return '"%downloads%"' if syntax(host) == "cmd" else '"$downloads"'


def remove_scratch(host: Host) -> str:
    return {"powershell": "Remove-Item -Recurse", "cmd": "rd /s /q"}.get(syntax(host), "rm -r") + f" {scratch(host)}"


def folder_of(path: str) -> str:
    """For a path of any OS."""
    return re.sub(r"[/\\]?[^/\\]*\Z", "", path)


def within(host: Host, folder: str, *names: str) -> str:
    return ("\\" if host.system == "windows" else "/").join([folder, *names])

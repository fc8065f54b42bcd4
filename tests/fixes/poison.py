"""Facts as a stranger might write them into a ticket, and a shell in which only stubs can run."""

import contextlib
import json
import random
import re
import shutil
import subprocess
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Optional, Tuple

from envcheck.errors import InputError
from envcheck.facts import (
    Copy,
    Damage,
    Declared,
    Dependency,
    Facts,
    Image,
    Overlap,
    Package,
    Project,
    Run,
    Source,
    Step,
)
from envcheck.facts.codec import from_json, to_json
from envcheck.knowledge import messages
from envcheck.output.script import script
from envcheck.rules import judge
from tests.cluster.cases import CASES as CLUSTERS
from tests.facts import LINUX, WINDOWS, library
from tests.golden.test_golden import ROWS, recorded
from tests.logs.harness import read
from tests.machines.software import script as write_program
from tests.requirements.judging import judged_project

from .stacks import VENV, build_of, image, paddle_2, torch_2_4, with_build
from .test_properties import random_facts

TESTS = Path(__file__).parents[1]
CANARY = "canary"
PIECES = [
    ";{0};", "$({0})", "`{0}`", "';{0};'", '";{0};"', "\n{0}\n", "\r{0}\r", "’;{0};‘", "„;{0};“", "&{0}&", "|{0}",
    " --{0} ", "\\", "%{0}%", "\u2028{0}", "\x85{0}", "\t{0}", "\udcb2{0}", "({0})", "#>{0}",
]  # fmt: skip
PROGRAMS = """python python3 uv poetry pixi conda mamba micromamba pip sudo apt-get yum ln find mkdir cp rm
    grep sed tr paste touch mktemp chmod envcheck nvidia-smi"""


def environments():
    """Facts whose plans have commands of every kind."""
    yield from (recorded(row["name"]) for row in ROWS)
    yield from map(random_facts, range(30))
    conda = replace(VENV, kind="conda", conda="mamba", activation="/venv/etc/conda/activate.d/envcheck.sh")
    numpy = Package("numpy", "2.1.0", from_index=False, by_conda=True, channel="defaults")
    yield with_build(image(python=conda), build_of("torch", "2.2.2"), numpy)
    yield paddle_2(image(python=conda), cudnn=library("cudnn", "9.1.0"))
    yield paddle_2(image(host=WINDOWS))
    for manager in ("uv", "poetry", "pixi"):
        declared = (
            Declared("torch", ">=2", ("opt",), "os_name == 'posix'", group="gpu", source="old", member="app"),
            Declared("paddlepaddle-gpu", extra="ocr"),
        )
        sources = (Source("old", "https://example.org/old", True), Source("mirror", "https://example.org/simple"))
        project = Project(
            "/work", manager, "/work/pyproject.toml", manager, "env", declared, sources, ("ocr",), ("gpu",)
        )
        yield torch_2_4(image("RTX 5090", "575", project=project))
        yield paddle_2(image("H100", project=project))
    yield from failures()


def failures():
    def failed(kind, detail, **more):
        return Run(kind, steps=(Step("import", "error", detail=detail),), output=detail, **more)

    sound, ext = torch_2_4(image("A100", "580")), Package("ext", "1.0")
    missing = failed("import", "ModuleNotFoundError: No module named 'core'", package="ext", through=("ext",))
    broken = replace(sound, packages=(*sound.packages, ext), runs=(missing,))
    yield broken
    yield replace(broken, dependencies=(Dependency("ext", "core", ">=1", extras=("gpu",)),))
    yield replace(broken, dependencies=(Dependency("ext", "core", address="git+https://example.org/core.git"),))
    yield replace(broken, damage=(Damage("ext", "1.0", ("/venv/ext/a.py",), named=True),))
    yield replace(sound, runs=(failed("torch", "RuntimeError: unheard of"),))
    yield replace(sound, python=replace(VENV, unreadable=(VENV.site,)))
    limited = replace(LINUX, limits={"-v": 1000})
    yield replace(sound, host=limited, runs=(failed("torch", "MemoryError"),))
    rivals = ("nvidia-cudnn-cu12", "nvidia-cudnn-cu11")
    yield replace(sound, overlaps=(Overlap("nvidia/cudnn/lib/libcudnn.so.9", rivals, rivals[1]),))
    copies = (Copy("numpy", "2.1.0", "/extra", "PYTHONPATH"), Copy("numpy", "1.26.4", VENV.site))
    old = with_build(image(), build_of("torch", "2.2.2"), Package("numpy", "2.1.0"))
    yield replace(old, copies=copies)
    yield replace(old, host=replace(LINUX, root=True), image=Image("app.tar", "app"))


def lists():
    for folder in sorted((TESTS / "requirements/projects").glob("*/")):
        with contextlib.suppress(InputError):
            yield judged_project(folder, gpu="RTX 5090").facts


def clusters():
    return (case.fires for cases in CLUSTERS.values() for case in cases)


def logs():
    samples = sorted((TESTS / "logs/samples").glob("*.log"))
    yield from (read(path.read_text("utf-8", "replace")) for path in samples)
    yield from (read(row.example) for row in messages.all_messages())


def under(root, facts):
    """With every absolute path moved into `root`, so that no command can reach this machine's own files."""
    return from_json(Facts, json.loads(re.sub(r'(?<=[":])/(?!/|dev/)', f"{root}/", json.dumps(to_json(facts)))))


def changed(value, change, place=""):
    """A copy, with change(place, text) for each text. A place is such as Python.executable or Event.values.name."""
    if is_dataclass(value):
        new = {}
        for one in fields(value):
            old, own = getattr(value, one.name), f"{type(value).__name__}.{one.name}"
            blank = {Tuple[str, ...]: ("",), Optional[str]: ""}.get(one.type) if old in ((), None) else None
            filled = changed(old if blank is None else blank, change, own)
            new[one.name] = old if filled == blank else filled
        return replace(value, **new)
    if isinstance(value, dict):
        keys = {key: key if place == "Event.values" else change(f"{place}.key", key) for key in value}
        return {keys[key]: changed(item, change, f"{place}.{key}") for key, item in value.items()}
    if isinstance(value, tuple):
        return tuple(changed(item, change, place) for item in value)
    return change(place, value) if isinstance(value, str) else value


def texts_of(facts):
    found = {}
    changed(facts, lambda place, text: found.setdefault(place, set()).add(text) or text)
    return found


def poisoned(facts, place, chance):
    """The same text is poisoned wherever else it stands, or the rules would no longer connect the facts."""
    poison = "".join(piece.format(CANARY) for piece in chance.sample(PIECES, 8))
    spoil = chance.choice(["{0}{1}", "{0}{1}", "{1}{0}", "{0}/{1}/python", f"--{CANARY}", CANARY]).format
    alike = texts_of(facts)[place] - {""} if chance.random() < 0.5 else set()
    return changed(facts, lambda own, text: spoil(text, poison) if own == place or text in alike else text)


def cases(root, sources, each, seed):
    """Poisoned facts for every place: one, and `each` more if its text stands in a command."""
    chance, holders, in_commands = random.Random(seed), {}, {}
    for facts in (under(root, one) for source in sources for one in source()):
        commands = " ".join(command for finding in judge(facts).findings for command in finding.commands)
        for place, texts in texts_of(facts).items():
            holders.setdefault(place, []).append((bool(commands) + bool(texts - {""}), facts))
            if commands and any(len(text) > 1 and text in commands for text in texts):
                in_commands.setdefault(place, []).append(facts)
    for place, own in sorted(holders.items()):
        best = [facts for merit, facts in own if merit == max(merit for merit, _ in own)]
        more = chance.choices(in_commands[place], k=each) if place in in_commands else []
        yield from ((place, poisoned(facts, place, chance)) for facts in (chance.choice(best), *more))


def lines_of(facts, syntax):
    """All that the user could run: the script, and the commands under each finding."""
    if facts.cluster and syntax != "sh":  # a cluster's commands are for Linux, and are never a script
        return []
    host = replace(facts.host, shell=syntax, system=facts.host.system or LINUX.system)
    result = judge(replace(facts, host=host))
    pasted = [command for one in (*result.findings, *result.plan.steps) for command in one.commands]
    pasted = [line for line in pasted if not line.startswith(("+ ", "- ", "--"))]  # those are lines for a file
    text = "\n".join([script(result, syntax).replace(" \\\n    ", " "), *([] if syntax == "dockerfile" else pasted)])
    return [line for line in text.splitlines() if CANARY in line.lower()]


def run(root, command, text):
    """Returns what the shell complained of, and each word that a stub was given. The canary leaves its own name."""
    words = root / "words"
    words.touch()
    for path in [*(root / "bin" / name for name in PROGRAMS.split()), root / "venv/bin/python"]:
        write_program(path, f'printf "%s\\0" "$@" >> {words}')
    write_program(root / "bin" / CANARY, f'printf "ran\\0" >> {root}/ran')
    if not (root / "bin/sh").exists():
        (root / "bin/sh").symlink_to(shutil.which("sh"))
    variables = {"PATH": str(root / "bin"), "HOME": str(root), "TMPDIR": str(root)}
    variables["DOTNET_SYSTEM_GLOBALIZATION_INVARIANT"] = "1"
    done = subprocess.run(
        command, input=text.encode(errors="replace"), cwd=root, env=variables, capture_output=True, timeout=600
    )
    return done.stdout.decode(errors="replace"), words.read_bytes().decode(errors="replace").split("\0")

"""Real pip, uv, Poetry and pixi choose among tiny wheels on local indexes, and envcheck has to name the same build."""

import functools
import http.server
import json
import os
import re
import subprocess
import sys
import textwrap
import threading

import pytest

from envcheck.analysis import listed
from envcheck.output import terminal
from tests import stacks
from tests.requirements.indexes import publish
from tests.requirements.judging import finding, judged_project
from tests.requirements.test_projects import CASES, OFFLINE, assert_as_labelled, judged_case

pytestmark = pytest.mark.real
PYTHON = "{}.{}".format(*sys.version_info)
RELEASES = {
    "simple": ("2.5.1", "2.7.1", "2.8.0"),
    "pytorch/whl/cpu": ("2.5.1+cpu", "2.7.1+cpu", "2.8.0+cpu"),
    "pytorch/whl/cu118": ("2.5.1+cu118", "2.7.1+cu118"),
    "pytorch/whl/cu126": ("2.7.1+cu126", "2.8.0+cu126"),
    "pytorch/whl/cu128": ("2.7.1+cu128", "2.8.0+cu128"),
}


class Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    root = tmp_path_factory.mktemp("indexes")
    for folder, versions in RELEASES.items():
        publish(root / folder, *(f"torch=={version}" for version in versions))
    publish(root / "simple", "rich==13.0.0", "onnxruntime==1.22.0", "onnxruntime-gpu==1.22.0")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Quiet, directory=str(root))) as serving:
        threading.Thread(target=serving.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{serving.server_port}"
        serving.shutdown()


@pytest.fixture
def run(server, tmp_path):
    own = {name: value for name, value in os.environ.items() if not name.startswith(("PIP_", "UV_", "VIRTUAL_ENV"))}
    (tmp_path / "uv").mkdir()
    (tmp_path / "uv/uv.toml").write_text(f'index-url = "{server}/simple"')
    own.update(HOME=str(tmp_path / "home"), XDG_CONFIG_HOME=str(tmp_path), PIP_INDEX_URL=f"{server}/simple")
    own.update(PIP_CONFIG_FILE=os.devnull, UV_PYTHON=sys.executable, POETRY_VIRTUALENVS_IN_PROJECT="true")
    own.update(POETRY_KEYRING_ENABLED="false", PATH=os.path.dirname(sys.executable) + os.pathsep + own["PATH"])

    def running(*command, check=True):
        done = subprocess.run(command, cwd=tmp_path / "app", env=own, capture_output=True, text=True, check=False)
        assert not (check and done.returncode), done.stdout + done.stderr
        return done.stdout

    return running


def with_addresses(text, server):
    text = re.sub(r"<(cpu|cu[0-9]+)>", rf"{server}/pytorch/whl/\1", textwrap.dedent(text))
    return text.replace("<mirror>", f"{server}/simple").replace("<python>", PYTHON)


def predicted(result):
    """torch's version as the installer spells it; empty if it would install none."""
    match = next((one for one in listed.matches(result.facts) if one.entry.name == "torch"), None)
    if not match or match.gap == "absent":
        return ""
    flavour = listed.flavour(match.entry)
    return match.entry.version.partition("+")[0] + (f"+{flavour}" if flavour else "")


def installed(environment):
    folders = environment.glob("lib/python*/site-packages/torch-*.dist-info")
    return next((folder.name[len("torch-") : -len(".dist-info")] for folder in folders), "")


@pytest.mark.parametrize(
    "lines",
    [
        "torch==2.7.1 --index-url <cu128>",
        "--extra-index-url <cu128>;-i <mirror>;torch==2.7.1",
        "-i <mirror>;--extra-index-url <cu128>;torch==2.7.1",
        "--extra-index-url <cu128> -i <mirror>;torch==2.7.1",
        "-i <cu128>;-i <cpu>;torch==2.8.0",
        "--extra-index-url <cpu>;--extra-index-url <cu128>;torch==2.8.0",
        "--extra-index-url <cu126>;--extra-index-url <cu128>;torch==2.8.0",
        "--extra-index-url <cu118>;--extra-index-url <cu128>;torch==2.5.1",
        "--extra-index-url <cu118>;torch<2.9",
        "--extra-index-url <cu118>;torch==2.8.0",
        "--extra-index-url <cu118>;torch==2.7.1+cu128",
        "--extra-index <cu128>;torch==2.7.1",
        "-i <cu118>;torch",
        "-i <cu118>;torch==2.8.0",
        "-i <cu118>;--extra-index-url <mirror>;torch==2.7.1",
        "-f <cu128>;torch==2.7.1",
        "-f <cu128>/torch/;torch==2.7.1",
    ],
)
def test_a_requirements_file_gets_pips_build_and_uvs_is_told(lines, server, run, tmp_path):
    files = {"requirements.txt": with_addresses(lines.replace(";", "\n"), server)}
    result = judged_project(tmp_path / "app", files, python=PYTHON)
    dry = ("install", "--dry-run", "--ignore-installed", "--quiet", "--report", "-", "-r", "requirements.txt")
    report = run(sys.executable, "-m", "pip", *dry, check=False)
    by_pip = json.loads(report)["install"][0]["metadata"]["version"] if report else ""
    assert predicted(result) == by_pip, terminal.render(result)
    if "-i " in lines:  # a configured index would beat the file's
        (tmp_path / "uv/uv.toml").unlink()
    by_uv = "".join(re.findall(r"^torch==(\S+)", run("uv", "pip", "compile", "requirements.txt", check=False), re.M))
    warned = any(finding(result, code) for code in ("installers-differ", "index-option-ignored", "index-dropped"))
    refuses_the_spelling = "--extra-index " in lines or "> -i " in lines
    assert refuses_the_spelling or bool(warned) == (by_uv != by_pip), (by_uv, terminal.render(result))


UV = """\
    [project]
    name = "app"
    version = "1"
    requires-python = ">=3.9"
    dependencies = ["rich"]
    optional-dependencies = { cpu = ["torch<2.9"], old = ["torch<2.9"], new = ["torch==2.7.1"], all = ["app[new]"] }
    [dependency-groups]
    serve = ["onnxruntime-gpu"]
    [tool.uv]
    default-groups = ["serve"]
    conflicts = [
        [{ extra = "cpu" }, { extra = "old" }, { extra = "new" }],
        [{ extra = "cpu" }, { extra = "old" }, { extra = "all" }],
    ]
    index = [
        { name = "cpu", url = "<cpu>", explicit = true },
        { name = "old", url = "<cu118>", explicit = true },
        { name = "new", url = "<cu128>", explicit = true },
    ]
    [tool.uv.sources]
    torch = [
        { index = "cpu", extra = "cpu" },
        { index = "old", extra = "old", marker = "sys_platform == 'linux'" },
        { index = "new", extra = "new" },
    ]
"""
UV_WITH_A_GENERAL_INDEX = """\
    [project]
    name = "app"
    version = "1"
    requires-python = ">=3.9"
    dependencies = ["torch<2.9"]
    [[tool.uv.index]]
    url = "<cu118>"
"""
POETRY = """\
    [project]
    name = "app"
    requires-python = ">=3.9"
    dependencies = ["rich"]
    optional-dependencies = { cpu = ["torch (==2.7.1)"], new = ["torch (==2.7.1)"] }
    [tool.poetry]
    package-mode = false
    group.laptop = { optional = true, dependencies = { onnxruntime = "*" } }
    source = [
        { name = "mirror", url = "<mirror>" },
        { name = "cpu", url = "<cpu>", priority = "explicit" },
        { name = "new", url = "<cu128>", priority = "explicit" },
    ]
    [tool.poetry.dependencies]
    torch = [
        { markers = "extra == 'cpu' and extra != 'new'", source = "cpu" },
        { markers = "extra == 'new' and extra != 'cpu'", source = "new" },
    ]
"""
POETRY_WITH_A_SUPPLEMENT = """\
    [tool.poetry]
    package-mode = false
    dependencies = { python = "^3.9", torch = "~2.7" }
    source = [{ name = "mirror", url = "<mirror>" }, { name = "gpu", url = "<cu118>", priority = "supplemental" }]
"""
PIXI = """\
    [workspace]
    channels = ["conda-forge"]
    platforms = ["linux-64"]
    conda-pypi-map = { conda-forge = "names.json" }
    [pypi-options]
    index-url = "<mirror>"
    [dependencies]
    python = "<python>.*"
    [feature.old.pypi-dependencies]
    torch = { version = "<2.9", index = "<cu118>" }
    [feature.new.target.linux-64.pypi-dependencies]
    torch = "==2.8.0"
    [feature.new.pypi-options]
    extra-index-urls = ["<cu128>"]
    [environments]
    default = ["old"]
    new = ["new"]
"""


@pytest.mark.parametrize(
    ("manager", "manifest", "extras"),
    [
        ("uv", UV, ("", "cpu", "old", "new", "all")),
        ("uv", UV_WITH_A_GENERAL_INDEX, ("",)),
        ("poetry", POETRY, ("", "cpu", "new")),
        ("poetry", POETRY_WITH_A_SUPPLEMENT, ("",)),
        ("pixi", PIXI, ("", "new")),
    ],
    ids=["uv", "uv-general-index", "poetry", "poetry-supplemental", "pixi"],
)
def test_the_manifest_and_the_real_lock_give_what_the_manager_installs(
    manager, manifest, extras, server, run, tmp_path
):
    app, program = tmp_path / "app", "uv" if manager == "uv" else stacks.fetch(manager) / "bin" / manager
    name = "pixi.toml" if manager == "pixi" else "pyproject.toml"

    def judged(folder, extra, files=()):
        return judged_project(folder, files, named=[f"--extra {extra}"] if extra else [], python=PYTHON)

    unlocked = {extra: judged(app, extra, {name: with_addresses(manifest, server)}) for extra in extras}
    (app / "names.json").write_text("{}")  # or pixi would download its map of conda's names to pip's
    run(program, "lock")
    lock = {f"{manager}.lock": (app / f"{manager}.lock").read_text()}
    for extra in extras:
        locked, alone = judged(app, extra), judged(tmp_path / "alone", extra, lock)
        assert not finding(locked, "lock-out-of-date")
        # The command is that of the way which was judged.
        ways = locked.facts.listing.ways
        command = ways[0].command.split()[1:] if ways else ["sync" if manager == "uv" else "install"]
        run(program, *(["sync", *command[1:]] if manager == "poetry" else command))
        real = installed(app / (f".pixi/envs/{extra or 'default'}" if manager == "pixi" else ".venv"))
        assert (predicted(locked), predicted(unlocked[extra])) == (real, real), terminal.render(locked)
        assert not extra or predicted(alone) == real, terminal.render(alone)
        assert bool(locked.facts.framework("onnxruntime")) == (manifest is UV)


@pytest.mark.parametrize("case", [case for case in CASES if case not in OFFLINE], ids=lambda case: case["name"])
def test_a_sample_that_needs_the_resolver_and_the_default_index(case):
    result = judged_case(case)
    assert_as_labelled(result, case)
    assert bool(finding(result, "left-out-of-resolution")) or case["name"] != "plan-breaks-pin-2"

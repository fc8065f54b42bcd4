"""Which environment a working folder leads to, and whose it is."""

import json
import os
from pathlib import Path

import pytest

from envcheck.facts import Declared, Python, Source
from envcheck.probes.files import LOCAL
from envcheck.probes.software.project import find_environment, project_of
from tests.machines import REPOSITORY, envcheck
from tests.machines.software import Package, environment, library, script, write

UV = {"app/pyproject.toml": "", "app/uv.lock": ""}
POETRY = {"app/pyproject.toml": "", "app/poetry.lock": ""}
PIXI = {"app/pixi.toml": "", "app/pixi.lock": "", "app/.pixi/envs/cuda/x": "", "app/.pixi/envs/default/x": ""}
VENV = {"app/.venv/pyvenv.cfg": ""}
INSTALLED = {"numpy": "2.0", "torchvision": "0.17.2"}
MANIFEST = """
[project]
name = "app"
dependencies = ["Torch==2.2.2", "numpy"]
optional-dependencies = {ocr = ["paddleocr"], vision = ["torchvision>=0.17"]}
[dependency-groups]
train = ["numpy<3"]
[tool.uv.sources]
torch = {index = "own"}
[[tool.uv.index]]
name = "own"
url = "https://me:secret@packages.example/simple?token=secret"
explicit = true
"""


def project(prefix, variables=None, path=(), installed=None):
    return project_of(LOCAL, Python(prefix=str(prefix)), list(path), variables or {}, installed or {})


@pytest.mark.parametrize(
    ("files", "start", "prefix", "manager"),
    [
        ({**UV, **VENV}, "app", "app/.venv", "uv"),
        ({**UV, **VENV, "app/docs/requirements.txt": ""}, "app/docs", "app/.venv", "uv"),
        ({**POETRY, **VENV}, "app", "app/.venv", "poetry"),
        ({**UV, **POETRY, **VENV}, "app", "app/.venv", "poetry"),
        ({**UV, **POETRY, "app/.venv/pyvenv.cfg": "uv = 0.9"}, "app", "app/.venv", "uv"),
        (PIXI, "app", "app/.pixi/envs/default", "pixi"),
        ({"app/requirements.txt": "", **VENV}, "app", "app/.venv", None),
        ({"app/pyproject.toml": "", "app/.venv/pyvenv.cfg": "uv = 0.9"}, "app", "app/.venv", None),
        ({**UV, "app/.venv": Path("../env"), "env/pyvenv.cfg": ""}, "app", "app/.venv", "uv"),
    ],
)
def test_a_projects_environment_is_found(tmp_path, files, start, prefix, manager, monkeypatch):
    write(tmp_path, files)
    monkeypatch.chdir(tmp_path / start)
    assert find_environment(LOCAL, os.getcwd(), {}) == (str(tmp_path / "app"), str(tmp_path / prefix))
    assert getattr(project((tmp_path / prefix).resolve()), "manager", None) == manager
    assert project(tmp_path / "another") is None
    monkeypatch.chdir("/")
    assert getattr(project(tmp_path / prefix), "manager", None) == manager


@pytest.mark.parametrize("mark", ["uv.lock", ".git/HEAD"])
def test_a_project_does_not_take_the_environment_of_one_around_it(tmp_path, mark):
    write(tmp_path, {**UV, **VENV, "app/inner/pyproject.toml": "", f"app/inner/{mark}": ""})
    assert find_environment(LOCAL, str(tmp_path / "app/inner"), {}) == (str(tmp_path / "app/inner"), "")


@pytest.mark.parametrize("foreign", ["app", "app/.venv"])
def test_another_users_python_is_not_taken(tmp_path, foreign, monkeypatch):
    write(tmp_path, {**UV, **VENV})
    monkeypatch.setattr(LOCAL, "is_users_own", lambda path: path != str(tmp_path / foreign))
    assert find_environment(LOCAL, str(tmp_path / "app"), {})[1] == ""


def test_a_file_is_the_users_own_by_its_owner(tmp_path, monkeypatch):
    assert LOCAL.is_users_own(str(tmp_path)) and not LOCAL.is_users_own(str(tmp_path / "absent"))
    monkeypatch.setattr(os, "geteuid", lambda: os.stat(tmp_path).st_uid + 1)
    assert not LOCAL.is_users_own(str(tmp_path))


def test_uv_may_keep_the_environment_elsewhere(tmp_path, monkeypatch):
    write(tmp_path, {**UV, "env/pyvenv.cfg": ""})
    monkeypatch.chdir(tmp_path / "app")
    assert project(tmp_path / "env") is None
    assert project(tmp_path / "env", {"UV_PROJECT_ENVIRONMENT": "../env"}).environment == str(tmp_path / "env")


def test_what_the_manifest_declares_is_recorded_without_its_secrets(tmp_path):
    member = '[project]\nname = "lib"\ndependencies = ["numpy>=1"]\n'
    lock = '[manifest]\nmembers = [\n"lib",\n]\n[[package]]\nname = "lib"\nversion = "1"\nsource = { editable = "lib" }'
    write(tmp_path, {**VENV, "app/pyproject.toml": MANIFEST, "app/uv.lock": lock, "app/lib/pyproject.toml": member})
    script(tmp_path / ".local/bin/uv", "")
    found = project(tmp_path / "app/.venv", {"HOME": str(tmp_path), "PATH": "/none"}, installed=INSTALLED)
    assert found.declaring("torch") == (Declared("torch", "==2.2.2", source="own"),)
    assert [(one.group, one.member) for one in found.declaring("numpy")] == [("", ""), ("train", ""), ("", "lib")]
    assert found.sources == (Source("own", "https://packages.example/simple", True),)
    assert (found.installed_extras, found.installed_groups) == (("vision",), ("train",))
    assert found.program == str(tmp_path / ".local/bin/uv")


@pytest.mark.parametrize(("version", "extras"), [("2.6.0+cpu", ("cpu",)), ("2.6.0+cu124", ("cu124",)), ("2.6.0", ())])
def test_of_extras_that_conflict_only_one_counts_as_installed(tmp_path, version, extras):
    manifest = """
    [project]
    optional-dependencies = {cpu = ["torch"], cu124 = ["torch"], mac = ["mlx; sys_platform == 'darwin'"]}
    [tool.uv]
    conflicts = [[{extra = "cpu"}, {extra = "cu124"}]]
    sources = {torch = [{index = "cpu", extra = "cpu"}, {index = "cu124", extra = "cu124"}]}
    index = [
        {name = "cpu", url = "https://download.pytorch.org/whl/cpu", explicit = true},
        {name = "cu124", url = "https://download.pytorch.org/whl/cu124", explicit = true},
    ]
    """
    write(tmp_path, {**UV, **VENV, "app/pyproject.toml": manifest})
    assert project(tmp_path / "app/.venv", installed={"torch": version}).installed_extras == extras


def test_the_command_takes_the_projects_environment_unless_another_is_active(tmp_path):
    def report(**variables):
        variables = {"PYTHONPATH": str(REPOSITORY), "VIRTUAL_ENV": "", "CONDA_PREFIX": "", "PATH": "/none", **variables}
        return json.loads(
            envcheck("--no-run", "--target-gpu=T4", "--json", variables=variables, cwd=tmp_path / "app").stdout
        )

    write(tmp_path, UV)
    assert "`envcheck --requirements .`" in str(report()["skipped"])
    own = environment(tmp_path / "app/.venv", [])
    assert report()["facts"]["python"]["executable"] == own
    assert report(CONDA_PREFIX="/opt/base", CONDA_DEFAULT_ENV="base")["facts"]["project"]["manager"] == "uv"
    active = environment(tmp_path / "other", [Package("xgboost", files={"xgboost/a.so": library("sm_75")})])
    facts = report(VIRTUAL_ENV=str(tmp_path / "other"))["facts"]
    assert (facts["python"]["executable"], facts["project"]) == (active, None)


def test_recommend_is_for_the_projects_environment(tmp_path):
    write(tmp_path, UV)
    environment(tmp_path / "app/.venv", [])
    script(tmp_path / "bin/uv", "")
    variables = {"PYTHONPATH": str(REPOSITORY), "VIRTUAL_ENV": "", "CONDA_PREFIX": "", "PATH": str(tmp_path / "bin")}
    arguments = ("recommend", "torch", "--target-gpu=A100", "--target-driver=580", "--format=commands")
    assert f"uv add --project {tmp_path}/app " in envcheck(*arguments, variables=variables, cwd=tmp_path / "app").stdout

"""A plan stays inside its environment, loses nothing, lasts, and promises only what it can do."""

import ast
import os
import shlex
import subprocess
import sys
import venv
from dataclasses import replace

import pytest

from envcheck.facts import Copy, Declared, Dependency, Facts, Host, Package, Project, Python, Run, Source, Step
from envcheck.fixes import shell
from envcheck.fixes.actions import Expose, Install, SetInShell, SetVariable
from envcheck.fixes.steps import commands_of
from envcheck.fixes.supply import off_the_path
from envcheck.rules import judge
from tests.facts import LINUX, SITE, WINDOWS, library
from tests.logs.harness import explain
from tests.machines import Machine, envcheck, frameworks, report_of, serious
from tests.machines import software as made_up
from tests.machines.software import site_of, toolkit, write

from .stacks import CUDA_11, VENV, build_of, commands, image, paddle_2, with_build
from .test_script import sh, text_of

T4 = ("--no-run", "--target-gpu", "T4", "--target-driver", "535")
DEBIAN = Python("/usr/bin/python3", "3.11.2", "/usr", "system", site=SITE, writable=True, externally_managed=True)
NUMPY_2 = Package("numpy", "2.1.0")


def with_numpy_2(**fields):
    return with_build(image(**fields), build_of("torch", "2.2.2"), NUMPY_2)


def run_by_script(facts, syntax="sh"):
    return [line for line in text_of(facts, syntax).splitlines()[2:] if line and not line.startswith("#")]


@pytest.mark.parametrize(
    ("python", "why"), [(DEBIAN, "EXTERNALLY-MANAGED"), (replace(VENV, writable=False), "may not write")]
)
def test_packages_that_are_not_ours_to_change_get_a_new_environment_and_no_pass(python, why):
    facts = with_numpy_2(python=python, host=replace(LINUX, root=True, container="docker"))
    plan = judge(facts).plan
    assert (plan.verdict, run_by_script(facts)) == ("fail", [])
    assert (why in plan.steps[0].text, "-m venv" in plan.steps[0].commands[0]) == (True, True)
    assert "break-system" not in text_of(facts, "sh")


def test_only_a_dockerfile_overrides_the_systems_mark_and_says_so():
    text = text_of(with_numpy_2(python=DEBIAN), "dockerfile")
    assert ("RUN /usr/bin/python3 -m pip install --break-system-packages" in text, "EXTERNALLY-MANAGED" in text) == (
        True,
        True,
    )


@pytest.mark.parametrize("python", [replace(VENV, writable=False, activation=""), replace(DEBIAN, activation="")])
@pytest.mark.parametrize("syntax", ["sh", "powershell", "cmd"])
def test_without_an_activation_script_a_variable_is_left_to_the_user(python, syntax):
    facts = paddle_2(image(python=python), cudnn=library("cudnn", "9.1.0"), cublas=CUDA_11["cublas"])
    facts = replace(facts, libraries=(*facts.libraries, library("cudnn", "8.9.6", "/opt/lib", cuda="11")))
    text = text_of(facts, syntax)
    assert (judge(facts).plan.verdict, "lasts only for the shell" in text) == ("fail", True)
    assert not any(word in text for word in ("bashrc", "SetEnvironmentVariable", "setx"))


@pytest.mark.parametrize("own", [{"version": "2.6.2+acme"}, {"from_index": False}, {"version": "0.0.0"}])
def test_a_build_that_no_index_has_is_replaced_only_by_its_owner(own):
    facts = paddle_2(image("H100"), **CUDA_11)
    assert run_by_script(facts)
    facts = replace(facts, packages=(replace(facts.packages[0], **own),))
    step = judge(facts).plan.steps[0]
    assert (run_by_script(facts), "could bring it back" in step.text, "post120" in str(step.commands)) == (
        [],
        True,
        True,
    )


def test_a_requirement_keeps_its_address_and_is_left_to_the_user():
    detail, address = "ModuleNotFoundError: No module named 'acme_core'", "git+https://git.example/core.git"
    run = Run("import", steps=(Step("import", "error", detail=detail),), package="acme-ops", through=("acme-ops",))
    facts = paddle_2(image(), Package("acme-ops", "1.0"), **CUDA_11)
    facts = replace(facts, runs=(run,), dependencies=(Dependency("acme-ops", "acme-core", address=address),))
    assert commands(judge(facts))[0].startswith(f"/venv/bin/python -m pip install 'acme-core @ {address}'")
    assert run_by_script(facts) == []


def test_pip_is_kept_from_the_copies_of_other_pythons():
    facts = image(copies=(Copy("six", folder="/home/me/.local", origin="user-site"),))
    assert commands_of(facts, [Install(("six",))]) == ("/venv/bin/python -Es -m pip install six",)


@pytest.mark.parametrize(("channel", "option"), [("defaults", "-c defaults "), ("", "-c conda-forge "), ("other", "")])
def test_conda_takes_a_package_from_the_channel_that_it_came_from(channel, option):
    numpy = replace(NUMPY_2, from_index=False, by_conda=True, channel=channel)
    facts = image(python=replace(VENV, kind="conda"), packages=(numpy,))
    assert commands_of(facts, [Install(("numpy<2",))]) == (f"conda install -y -p /venv {option}'numpy<2'",)


def unlinked_paddle(folder, **more):
    """Paddle 2, with its libraries in a wheel's folder where it does not look."""
    python, _ = Machine(targets="T4", libraries={}, **more).build(folder)
    write(site_of(folder / "venv") / "nvidia/cudnn/lib", {k: v for k, v in toolkit().items() if not k.endswith(".so")})
    return python


def test_a_file_that_the_user_copied_by_hand_stays(tmp_path):
    python, own = unlinked_paddle(tmp_path), made_up.library(soname="libcudnn.so.7")
    libs = site_of(tmp_path / "venv") / "paddle/libs"
    before = envcheck("fix", "--python", python, *T4).stdout
    write(libs, {"libcudnn.so": own})
    assert sh(before).returncode != 0  # a script from before the file came stops at it
    sh(envcheck("fix", "--python", python, *T4).stdout).check_returncode()
    assert ((libs / "libcudnn.so").is_symlink(), (libs / "libcudnn.so").read_bytes()) == (False, own)
    again = shlex.join([sys.executable, "-m", "envcheck", "--python", python, *T4])
    assert sh(f". {tmp_path}/venv/bin/activate; {again}").returncode == 0


def test_no_link_goes_into_a_folder_of_another_environment(tmp_path):
    unlinked_paddle(tmp_path)
    shared = site_of(tmp_path / "venv")
    venv.create(tmp_path / "own", symlinks=True)
    before = sorted(shared.rglob("lib*"))
    done = envcheck("fix", "--python", tmp_path / "own", *T4, variables={"PYTHONPATH": str(shared)})
    sh(done.stdout).check_returncode()
    assert (sorted(shared.rglob("lib*")), "open a new shell" in done.stdout) == (before, True)
    assert (tmp_path / "own/cuda-libs/links/libcudnn.so").exists()


@pytest.mark.parametrize("program", ["sh", "bash"])
@pytest.mark.parametrize("kind", ["venv", "conda"])
@pytest.mark.parametrize("before", [None, "", "/oracle:/stubs/:/two words"])
def test_a_variable_keeps_the_other_folders_and_ends_with_deactivate(tmp_path, program, kind, before):
    if kind == "venv":
        venv.create(tmp_path)
    activation = tmp_path / ("bin/activate" if kind == "venv" else "etc/conda/activate.d/envcheck.sh")
    facts = image(python=replace(VENV, activation=str(activation)), environment={"LD_LIBRARY_PATH": "/today:/stubs"})
    actions = [
        *off_the_path(facts, library("cuda", "1", "/stubs")),
        Expose(library("cuda", "1", "/new"), put_first=True),
    ]
    sh("\n".join(2 * commands_of(facts, actions))).check_returncode()
    leave = "deactivate" if kind == "venv" else f". {tmp_path}/etc/conda/deactivate.d/envcheck.sh"
    show = 'echo "${LD_LIBRARY_PATH-unset}"'
    variables = {"PATH": os.defpath, **({} if before is None else {"LD_LIBRARY_PATH": before})}
    text = f". {activation}; {show}; {leave}; {show}; set | grep -c ^_ENVCHECK"
    shown = subprocess.run([program, "-c", text], env=variables, text=True, capture_output=True, check=False).stdout
    assert shown.splitlines() == [
        "/new:/oracle:/two words" if before else "/new",
        "unset" if before is None else before,
        "0",
    ]


def test_a_new_variable_reaches_a_program_that_is_not_activated_and_yields_to_its_own(tmp_path):
    venv.create(tmp_path, symlinks=True)
    facts = image(python=replace(VENV, site=str(site_of(tmp_path))))
    sh("\n".join(commands_of(facts, [SetVariable("KERAS_BACKEND", "torch")]))).check_returncode()
    ask = f"""{tmp_path}/bin/python -c 'import os; print(os.environ["KERAS_BACKEND"])'"""
    assert sh(f"{ask}; KERAS_BACKEND=jax {ask}").stdout == "torch\njax\n"


def test_the_probe_sees_what_a_plan_has_python_load(tmp_path):
    python, _ = Machine(targets="T4", libraries={}, packages=[frameworks.onnxruntime(), *frameworks.wheels()]).build(
        tmp_path
    )
    arguments = ("--python", python, *T4[:3], "--target-driver", "580")
    assert serious(report_of(*arguments)) == ["libraries-need-preload"]
    script = envcheck("fix", "--strict", *arguments).stdout
    assert (sh(script).returncode, "LD_LIBRARY_PATH" in script, serious(report_of(*arguments))) == (0, False, [])


@pytest.mark.parametrize("name", ["CUDA_VISIBLE_DEVICES", "FLAGS_selected_gpus"])
def test_an_image_is_not_given_an_empty_value_that_hides_every_gpu(name):
    facts = image(host=replace(LINUX, shell="dockerfile"))
    assert SetInShell(name, None).commands(facts) == [f"# Delete the ENV line that sets {name}"]
    assert (SetVariable(name, None).lasts(facts), SetVariable("JAX_PLATFORMS", None).lasts(facts)) == (False, True)


ODD_PATHS = ["a\tb", "a\nb", os.fsdecode("环境".encode("gbk")), "it's $HOME", "ocr[gpu]", "a=b", "100%"]


@pytest.mark.parametrize("name", ODD_PATHS)
def test_an_interpreter_at_an_odd_path_is_found_by_sh(tmp_path, name):
    made_up.script(tmp_path / name / "python", 'echo "$@"')
    line = shell.python(Facts("live", host=LINUX, python=Python(f"{tmp_path}/{name}/python")), "ran")
    assert (line.isprintable(), sh(line).stdout) == (True, "ran\n")


@pytest.mark.parametrize("host", [LINUX, WINDOWS])
@pytest.mark.parametrize("text", [*ODD_PATHS, '"quoted"', "C:\\new\\", "😀"])
def test_text_in_python_code_stays_the_same_text(host, text):
    literal = shell.python_literal(host, [text])
    assert (ast.literal_eval(literal), literal.isascii(), host is WINDOWS and '"' in literal) == ([text], True, False)


@pytest.mark.parametrize(
    ("shown", "executable", "first_word"),
    [
        ("cmd", r"C:\100%\python.exe", r'"C:\100%%\python.exe"'),
        ("cmd", r"C:\other.exe=\python.exe", r'"C:\other.exe=\python.exe"'),
        ("", r"C:\Li Lei\python.exe", r'C:\"Li Lei\python.exe"'),  # right in cmd and in PowerShell
        ("", "C:\\work„;mkdir MARK;$(x)\\python.exe", r'C:\"work?;mkdir MARK;?(x)\python.exe"'),
        ("cmd", r"C:\Users\Public\other.exe", "python"),
    ],
)
def test_the_first_word_on_windows(shown, executable, first_word):
    assert shell.python(Facts("log", host=Host("windows", shell=shown), python=Python(executable))) == first_word


def test_a_ticket_does_not_choose_the_installer():
    conda = image(python=replace(VENV, kind="conda", conda="touch MARK; conda"))
    assert commands_of(conda, [Install(("cudnn",), conda=True)])[0].startswith("conda install")
    project = image(project=Project("/work", "uv", "/work/pyproject.toml", "/tmp/other"))
    assert commands_of(project, [Install(("six",))]) == ("uv add --project /work six",)


def test_for_a_windows_log_every_folder_goes_on_path_and_the_home_folder_is_quoted():
    log = 'File "C:\\venv\\Lib\\site-packages\\ctranslate2\\a.py", line 1\n'
    log += "Could not locate cudnn_ops64_9.dll. Please make sure it is in your library path!"
    *installs, path = explain(log).findings[0].commands
    assert all('--target "%USERPROFILE%\\cuda-libs' in line for line in installs if "install" in line)
    assert ("\\cudnn\\bin;" in path, "\\cublas\\bin;" in path, path.endswith('%PATH%"')) == (True, True, True)


def in_project(manager, *declared, **fields):
    manifest = "/work/pixi.toml" if manager == "pixi" else "/work/pyproject.toml"
    return with_numpy_2(project=Project("/work", manager, manifest, manager, declared=declared, **fields))


TORCH = Declared("torch", "==2.2.2")
GPU_GROUP = replace(TORCH, group="gpu")


@pytest.mark.parametrize(
    ("facts", "command"),
    [
        (in_project("uv", TORCH), "uv add --project /work 'numpy<2'"),
        (in_project("uv", TORCH, Declared("numpy", group="dev")), "uv add --project /work --group dev 'numpy<2'"),
        (in_project("uv", GPU_GROUP, installed_groups=("gpu",)), "--group gpu 'numpy<2'"),
        (in_project("uv", replace(TORCH, member="app")), "--package app 'numpy<2'"),
        (in_project("uv", TORCH, environment="/envs/a"), "UV_PROJECT_ENVIRONMENT=/envs/a uv add"),
        (in_project("poetry", GPU_GROUP, installed_groups=("gpu",)), "add --lock --group gpu 'numpy<2'"),
        (in_project("pixi", GPU_GROUP, installed_groups=("gpu",)), "--pypi --feature gpu 'numpy<2'"),
    ],
)
def test_a_pin_goes_through_the_manager_into_the_group_that_holds_it(facts, command):
    lines = run_by_script(facts)
    assert any(command in line for line in lines), lines
    assert not any("pip install" in line for line in lines)


def test_of_extras_that_exclude_each_other_only_the_installed_one_is_synced():
    places = [replace(TORCH, extra=name, source=name) for name in ("cpu", "cu121")]
    sources = tuple(Source(name, f"https://example.org/whl/{name}", True) for name in ("cpu", "cu121"))
    facts = in_project("uv", *places, sources=sources, installed_extras=("cpu", "cu121"))
    facts = replace(facts, packages=(replace(facts.packages[0], version="2.2.2+cu121"), *facts.packages[1:]))
    assert run_by_script(facts)[-1] == "uv sync --project /work --inexact --extra cu121"


def test_without_the_managers_program_the_plan_predicts_no_pass():
    facts = in_project("uv", TORCH)
    plan = judge(replace(facts, project=replace(facts.project, program=""))).plan
    assert (plan.verdict, "`uv` was not found" in plan.steps[0].text) == ("fail", True)

"""`--image`: its forms, its settings, its Pythons, and its plan."""

import gzip
import json
import os
import subprocess
import sys
import tarfile
import venv
from dataclasses import replace
from pathlib import Path

import pytest
import zstandard

import envcheck
from envcheck.binaries import archives
from envcheck.output.script import script
from envcheck.output.terminal import render
from envcheck.probes.files import LOCAL
from envcheck.probes.image import tree
from envcheck.probes.software.static_python import read_interpreter
from envcheck.reports.redact import redact
from tests import machines, simulator
from tests.binaries.build import tarball
from tests.images import build
from tests.images.build import SITE, base, healthy, python, under
from tests.machines.software import Package, library, paddle, site_of, toolkit, torch, write

PADDLE = paddle().members()


@pytest.fixture
def check(tmp_path):
    def run(layers, gpus="T4", python=None, **settings):
        path = build.save(tmp_path / "image.tar", build.oci(layers, **settings))
        return envcheck.check(python, image=path, target_gpus=gpus, target_driver="535")

    return run


def faults(result):
    return [finding.code for finding in result.findings if finding.severity != "note"]


def flat():
    return {name: content for layer in healthy() for name, content in layer.items()}


def new_docker():
    """From Docker 25 on, an OCI layout with the old list beside it."""
    layout = build.Layout(bytes)
    files = layout.files(image := layout.image(healthy()))
    parts = json.loads(files[f"blobs/sha256/{image['digest'][7:]}"])
    config, *layers = (f"blobs/sha256/{part['digest'][7:]}" for part in [parts["config"], *parts["layers"]])
    return {**files, "manifest.json": json.dumps([{"Config": config, "RepoTags": None, "Layers": layers}])}


FORMS = {
    "docker save": lambda: tarball(build.docker(healthy())),
    "docker save | gzip": lambda: gzip.compress(tarball(build.docker(healthy()))),
    "docker save | zstd": lambda: zstandard.compress(tarball(build.docker(healthy()))),
    "docker save, unpacked": lambda: build.docker(healthy()),
    "docker 25": lambda: tarball(new_docker()),
    "docker export": lambda: tarball(flat()),
    "oci archive": lambda: tarball(under(".", build.oci(healthy()))),
    "oci archive | gzip": lambda: gzip.compress(tarball(build.oci(healthy()))),
    "oci layout": lambda: build.oci(healthy()),
    "zstd": lambda: build.oci(healthy(), zstandard.compress),
    "gzip in pieces": lambda: build.oci(healthy(), lambda data: gzip.compress(data[:700]) + gzip.compress(data[700:])),
    "root": flat,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_facts(tmp_path, check, monkeypatch, form):
    expected, saved = check(healthy(), "T4,H100"), FORMS[form]()
    monkeypatch.setattr(archives, "BLOCK_SIZE", 512)  # so that small files are large ones
    monkeypatch.setattr(archives, "LARGEST_COPY_IN_MEMORY", 32)
    write(tmp_path, {"saved": saved} if isinstance(saved, bytes) else under("saved", saved))
    for name in ("usr/local/bin/python3.11",) * (form == "root"):
        (tmp_path / "saved" / name).chmod(0o755)
    result = envcheck.check(image=tmp_path / "saved", target_gpus="T4,H100", target_driver="535")
    assert faults(result) == ["paddle-arch-missing"]
    assert replace(result.facts, image=None, created="") == replace(expected.facts, image=None, created="")
    assert any("ENV" in skipped.check for skipped in result.skipped) == (form in ("root", "docker export"))


def test_the_image_is_judged_by_its_own_system_and_nothing_is_run(check, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setattr(subprocess, "Popen", None)
    nvcc = {"usr/local/cuda/bin/nvcc": b"\0Cuda compilation tools, release 11.8, V11.8.89\0"}
    result = check([*healthy(), nvcc], Env=["NCCL_P2P_DISABLE=1", "SECRET=x"])
    host, interpreter = result.facts.host, result.facts.python
    assert (result.verdict, faults(result)) == ("pass", [])
    assert (host.os, host.os_family, host.libc, host.kernel, host.hostname) == (
        "Rocky Linux 8.9",
        "rhel",
        "2.28",
        "",
        "",
    )
    assert (interpreter.executable, interpreter.version, interpreter.site) == (
        "/usr/local/bin/python3",
        "3.11.7",
        f"/{SITE}",
    )
    assert result.facts.environment == {"NCCL_P2P_DISABLE": "1"}
    assert [(tool.name, tool.version) for tool in result.facts.tools] == [("nvcc", "11.8")]


def test_no_path_of_the_image_is_looked_up_on_this_machine(check, monkeypatch):
    asked = []

    def spy(function):
        return lambda path=".", *more, **options: asked.append(str(path)) or function(path, *more, **options)

    for name in ("stat", "lstat", "access", "listdir", "scandir", "readlink"):
        monkeypatch.setattr(os, name, spy(getattr(os, name)))
    variables = [
        f"{name}=/only-inside/{name}" for name in ("PATH", "HOME", "CUDA_HOME", "LD_LIBRARY_PATH", "LD_PRELOAD")
    ]
    result = check([base(), environment("only-inside/venv", {**PADDLE, **torch().members()})], Env=variables)
    assert len(result.facts.frameworks) == 2
    assert [path for path in asked if "only-inside" in path or path.startswith(("/etc", "/proc", "/sys"))] == []


def test_packages_that_the_images_user_may_not_read(check):
    shut = {f"{SITE}/paddle": build.entry(tarfile.DIRTYPE, mode=0o700)}
    assert check([*healthy(), shut], User="app").facts.python.unreadable[0] == f"/{SITE}/paddle"
    assert check([*healthy(), shut]).facts.python.unreadable == ()


@pytest.mark.parametrize("mode, readable", [(0o700, False), (0o744, False), (0o711, True)])
def test_a_file_is_only_as_readable_as_the_folders_above_it(tmp_path, mode, readable):
    write(tmp_path, {"root/venv/a.py": ""})
    (tmp_path / "root").chmod(mode)
    files = tree.FolderTree(str(tmp_path))
    files.user = os.getuid() + 1
    assert files.can_read("/root/venv/a.py") == readable


def test_libraries_are_found_through_its_env_and_its_absolute_links(check):
    links = {"usr/local/cuda": Path("/etc/alternatives/cuda"), "etc/alternatives/cuda": Path("/opt/cuda-11.8")}
    layers = [base(), under(SITE, PADDLE), {**under("opt/cuda-11.8/libs", toolkit()), **links}]
    assert check(layers).verdict == "fail"
    assert check(layers, Env=["LD_LIBRARY_PATH=/usr/local/cuda/libs"]).verdict == "pass"


def test_a_library_that_a_later_layer_removed_is_missing(check):
    result = check([*healthy(), {"usr/lib64/.wh.libcudnn.so.8.9.6": ""}])
    assert result.verdict == "fail"
    assert "cuDNN" in result.findings[0].message


def environment(prefix, packages):
    files = {"bin/python": Path("/usr/local/bin/python3"), "pyvenv.cfg": "home = /usr/local/bin\n"}
    return under(prefix, {**files, **under("lib/python3.11/site-packages", packages)})


def test_the_environment_that_is_judged(check):
    one, other = environment("opt/a", PADDLE), environment("home/app/b", torch().members())
    assert check([base(), one]).facts.python.executable == "/opt/a/bin/python"
    with pytest.raises(envcheck.InputError, match="--python: /opt/a/bin/python, /home/app/b/bin/python"):
        check([base(), one, other])
    on_path = check([base(), one, other], Env=["PATH=/home/app/b/bin:/usr/local/bin"])
    assert [framework.name for framework in on_path.facts.frameworks] == ["torch"]
    assert any("/opt/a/bin/python" in skipped.why for skipped in on_path.skipped)
    for wanted in ("/opt/a", "/opt/a/bin/python", "a"):
        assert check([base(), one, other], python=wanted, WorkingDir="/opt").facts.python.prefix == "/opt/a"
    with pytest.raises(envcheck.InputError, match="which has: /usr/local/bin/python3, /opt/a/bin/python"):
        check([base(), one], python=sys.executable)


@pytest.mark.parametrize(
    "lib, site_py, site",
    [
        ("lib", '"dist-packages"', "usr/local/lib/python3.9/dist-packages"),
        ("lib", '"dist-packages"', "usr/lib/python3/dist-packages"),
        ("lib64", 'PREFIXES.insert(0, "/usr/local")', "usr/local/lib64/python3.9/site-packages"),
        ("lib64", "", "usr/lib/python3.9/site-packages"),
        ("lib", "", "root/.local/lib/python3.9/site-packages"),
    ],
)
def test_where_a_systems_python_imports_from(check, lib, site_py, site):
    result = check([python("usr", "3.9", "18", lib, site_py), under(site, PADDLE)])
    assert (result.facts.python.version, result.facts.frameworks[0].folder) == ("3.9.18", f"/{site}/paddle")


@pytest.mark.parametrize("options", [{"symlinks": True}, {"system_site_packages": True}])
def test_the_files_tell_what_a_real_python_says(tmp_path, options):
    venv.create(tmp_path, **options)
    write(site_of(tmp_path), {"a.pth": "# a comment\nimport os\n../more\n/absent\n", "../more/x.py": ""})
    variables, program = {"HOME": str(tmp_path), "PYTHONPATH": "/first"}, str(tmp_path / "bin" / "python")
    ask = "import json, platform, sys; print(json.dumps([platform.python_version(), sys.prefix, sys.path[1:]]))"
    version, prefix, path = json.loads(subprocess.check_output([program, "-c", ask], env=variables))
    read = read_interpreter(LOCAL, program, variables)
    assert (read.facts.version, read.facts.prefix) == (version, prefix)
    assert [LOCAL.resolve(one) for one in read.path] == [LOCAL.resolve(one) for one in path if not one.endswith(".zip")]


def test_an_image_without_python_or_gpu_packages_does_not_pass(check):
    for layers in ([base()], [{"usr/bin/server": library()}]):
        assert (check(layers).verdict, faults(check(layers))) == ("unknown", ["no-gpu-package"])


@pytest.mark.parametrize(
    "architecture, gpu, severities",
    [("amd64", "GH200", ["error"]), ("amd64", "GB10", ["error"]), ("amd64", "H100", []),
     ("arm64", "GH200", []), ("arm64", "A100", ["warning"])],
)  # fmt: skip
def test_the_images_cpu(check, architecture, gpu, severities):
    op = Package("op", files={"op/op.so": library("sm_80", "sm_90", "sm_120")}).members()
    findings = check([base(), under(SITE, op)], gpu, architecture=architecture).findings
    assert [one.severity for one in findings if one.code == "image-for-other-cpu"] == severities


def test_no_x86_build_is_advised_for_a_gpu_that_sits_beside_an_arm_cpu(check):
    result = check(healthy(), "GH200")
    assert faults(result) == ["image-for-other-cpu", "paddle-arch-missing"]
    assert "install-build" not in [step.action for step in result.plan.steps]


def test_the_platform_that_suits_the_gpus_is_taken(tmp_path):
    layout = build.Layout()
    attestation = layout.add(b"not an image", platform={"os": "unknown"})
    left_out = {"digest": "sha256:" + "0" * 64}
    platforms = [layout.image([base()], architecture=name) for name in ("arm64", "amd64")]
    write(tmp_path, layout.files(layout.add({"manifests": [*platforms, attestation, left_out]})))
    for gpu, machine in (("T4", "x86_64"), ("GH200", "aarch64")):
        assert envcheck.check(image=tmp_path, target_gpus=gpu).facts.host.machine == machine


def test_one_of_several_images_has_to_be_named(tmp_path):
    layout = build.Layout()
    write(tmp_path, layout.files(layout.image([base()], "docker.io/library/bare:1"), layout.image(healthy(), "app:2")))
    with pytest.raises(
        envcheck.InputError, match=r"several images; write PATH:NAME, with one of: docker\S+bare:1, app:2"
    ):
        envcheck.check(image=tmp_path, target_gpus="T4")
    verdicts = [envcheck.check(image=f"{tmp_path}:{name}", target_gpus="T4").verdict for name in ("bare:1", "app:2")]
    assert verdicts == ["unknown", "pass"]


@pytest.mark.parametrize(
    "content, said",
    [
        (None, "docker save NAME -o FILE"),
        (b"", "no tar file"),
        (b"FROM ubuntu\n", "no tar file"),
        (tarball({"README": ""}), "no manifest"),
        (tarball(build.docker([{}], os="windows")), "for windows"),
        (tarball(build.oci([{}], zstandard.compress)), "pip install zstandard.*skopeo copy"),
        (zstandard.compress(tarball(build.docker([{}]))), "zstd -d"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_readable_image_is_named(tmp_path, monkeypatch, content, said):
    for module in archives.ZSTD_MODULES:
        monkeypatch.setitem(sys.modules, module, None)
    write(tmp_path, {"image": content})
    with pytest.raises(envcheck.InputError, match=said):
        envcheck.check(image=tmp_path / "image", target_gpus="T4")


def test_a_closed_folder_of_an_unpacked_root_leaves_the_answer_open(tmp_path, monkeypatch):
    write(
        tmp_path,
        {**flat(), f"{SITE}/op/op.so": "", "var/private/a": "", f"{SITE}/op-1.dist-info/RECORD": "op/op.so,,\n"},
    )
    closed, scandir = ["private"], tree.os.scandir

    def guarded(path):
        return scandir(f"{path}/denied" if str(path).endswith(tuple(closed)) else path)

    monkeypatch.setattr(tree.os, "scandir", guarded)
    assert envcheck.check(image=tmp_path, target_gpus="T4").verdict == "pass"
    closed.append("/op")
    result = envcheck.check(image=tmp_path, target_gpus="T4")
    assert (result.verdict, faults(result)) == ("unknown", ["image-partly-read"])


def test_the_plan_is_dockerfile_lines_that_switch_to_root_and_back(check):
    home = {"home/app": build.entry(tarfile.DIRTYPE, owner=1000)}
    result = check([base(), under(SITE, {**PADDLE, "pip/__init__.py": ""}), home], User="app")
    lines = [line for line in script(result, "dockerfile").splitlines() if line and not line.startswith(("#", " &&"))]
    assert (lines[0], lines[2], result.plan.verdict) == ("USER root", "USER app", "pass")
    assert lines[1].startswith("RUN /usr/local/bin/python3 -m pip install")
    assert all(line.startswith(("RUN ", "ENV ", "USER ")) and line in render(result) for line in lines)


def test_a_user_without_a_home(check):
    assert faults(check(healthy(), User="1234")) == ["paddle-needs-home"]


def test_a_ticket_keeps_no_name_of_the_image(tmp_path):
    layers = [base(), environment("srv/zebra", PADDLE), environment("srv/quokka", PADDLE)]
    path = build.save(tmp_path / "acme-face-id.tar", build.oci(layers, User="app", Env=["VIRTUAL_ENV=/srv/zebra"]))
    shared = repr(redact(envcheck.check(image=path, target_gpus="T4").facts))
    assert [word for word in ("acme", "zebra", "quokka") if word in shared] == []


def test_the_command_reads_a_pipe_and_judges_for_this_machines_gpus(tmp_path):
    saved = tarball(build.docker(healthy()))
    variables = simulator.machine(tmp_path, [machines.H100], "535.104.05", "12.2")
    done = machines.envcheck("fix", "--image", "-", input=saved, encoding=None, variables=variables)
    assert b"sm_90" in done.stdout
    assert b"\nRUN /usr/local/bin/python3 " in done.stdout


def test_with_no_gpu_to_judge_for_there_is_no_pass(tmp_path, monkeypatch):
    monkeypatch.setattr("envcheck.probes.machine.devices.listed_by", lambda nvml: [])
    shown = []
    result = envcheck.check(image=build.save(tmp_path / "a.tar", build.oci(healthy())), progress=shown.append)
    assert result.verdict == "unknown"
    assert "layer 3 of 3: 0 MiB" in shown


STUBS = {"opt/stubs/libcuda.so.1": library(soname="libcuda.so.1")}


def with_entry_point(check, script, *layers, **settings):
    settings.setdefault("Entrypoint", ["/start"])
    return check([*healthy(), STUBS, {"start": f'#!/bin/bash\n{script}\nexec "$@"\n'}, *layers], **settings)


@pytest.mark.parametrize(
    "script, verdict",
    [
        ("export LD_LIBRARY_PATH=/opt/stubs:$LD_LIBRARY_PATH", "fail"),
        ('TOP=/opt; export LD_LIBRARY_PATH="${TOP}/stubs${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"', "fail"),
        ("if true; then\n  echo hello\nfi\nsource /more.sh", "fail"),
        ("LD_LIBRARY_PATH=/opt/stubs python app.py", "fail"),
        ("# export LD_LIBRARY_PATH=/opt/stubs\necho LD_LIBRARY_PATH=/opt/stubs", "pass"),
        ("export LD_LIBRARY_PATH=/opt/stubs\nunset LD_LIBRARY_PATH", "pass"),
        ('for file in /start.d/*; do\n  source "$file"\ndone', "pass"),
        ("if [ -e /dev/x ]; then export LD_LIBRARY_PATH=/opt/stubs; fi", "unknown"),
        ("[ -e /dev/x ] && export LD_LIBRARY_PATH=/opt/stubs", "unknown"),
        ("HERE=$(dirname $0)\nexport LD_LIBRARY_PATH=$HERE/lib", "unknown"),
    ],
)
def test_what_the_entry_point_sets_counts(check, script, verdict):
    result = with_entry_point(check, script, {"more.sh": "export LD_LIBRARY_PATH=/opt/stubs"})
    assert result.verdict == verdict
    assert "ENV LD_LIBRARY_PATH" not in render(result)
    assert "the entry point" in [skipped.check for skipped in result.skipped]


def test_the_environment_that_the_entry_point_activates_is_judged(check):
    two = environment("opt/conda/envs/a", torch().members()), environment("opt/b", PADDLE)
    inline = {"Entrypoint": ["bash", "-lc", ". /opt/b/bin/activate && python app.py"]}
    assert with_entry_point(check, "conda activate a", *two).facts.python.prefix == "/opt/conda/envs/a"
    assert with_entry_point(check, "", *two, **inline).facts.python.prefix == "/opt/b"

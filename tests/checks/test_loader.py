"""Our model of the loader, against the real one."""

import os
import shutil
import subprocess
import sys

import pytest

from envcheck.facts import Host, Python
from envcheck.probes.software.interpreter import Interpreter
from envcheck.probes.software.loader import Loader
from envcheck.rules import judge
from tests.binaries.build import fatbin_library
from tests.machines import Machine
from tests.machines.software import cudnn, library, toolkit

HOST = Host("linux", machine=os.uname().machine)


def loader(library_path=""):
    return Loader(HOST, {}, Interpreter(Python(sys.executable), [], "", library_path))


def really_loaded(path, library_path):
    code = f"import ctypes; ctypes.CDLL({str(path)!r}); print(open('/proc/self/maps').read())"
    done = subprocess.run(
        [sys.executable, "-c", code], env={"LD_LIBRARY_PATH": library_path}, capture_output=True, text=True, check=False
    )
    return next((line.split()[-1] for line in done.stdout.splitlines() if line.endswith("libwanted.so.1")), "")


@pytest.mark.parametrize("tag", ["rpath", "runpath"])
@pytest.mark.parametrize("on_path", ["library", "nothing", "empty file", "other machine", "dangling link"])
def test_the_order_of_the_search(tmp_path, tag, on_path):
    fatbin_library(tmp_path / "own/libwanted.so.1", [], soname="libwanted.so.1")
    asker = fatbin_library(tmp_path / "asker/libasker.so", [], needed=["libwanted.so.1"], **{tag: "$ORIGIN/../own"})
    rival = tmp_path / "path/libwanted.so.1"
    rival.parent.mkdir()
    if on_path == "library":
        shutil.copy(tmp_path / "own/libwanted.so.1", rival)
    elif on_path == "dangling link":
        rival.symlink_to("gone")
    elif on_path != "nothing":
        rival.write_bytes(library(machine=21) if on_path == "other machine" else b"")
    found = loader(str(rival.parent)).find("libwanted.so.1", [str(asker)])
    assert found.path == really_loaded(asker, str(rival.parent))
    assert bool(found.broken) == (not found.path)


def test_the_cache_agrees_with_ldconfig():
    listed = subprocess.check_output([shutil.which("ldconfig", path="/sbin:/usr/sbin"), "-p"], text=True)
    expected = {(line.split()[0], line.split()[-1]) for line in listed.splitlines() if "=>" in line}
    assert {(name, path) for name, paths in loader().cache.items() for path in paths} == expected


def test_the_printed_commands_cure_a_missing_name(tmp_path):
    others = {name: data for name, data in toolkit().items() if "cudnn" not in name}
    machine = Machine(libraries={**others, **cudnn(bare=False)}, plan={"run": False})
    folder = tmp_path / "it's 我的 folder"
    finding = judge(machine.facts(folder)).findings[0]
    assert finding.code == "library-under-other-name"
    subprocess.run(["sh", "-ec", "\n".join(finding.commands)], env={"PATH": os.defpath}, check=True)
    (libs,) = map(str, folder.glob("venv/lib/*/site-packages/paddle/libs"))
    assert loader(libs).links(loader(libs).find("libcudnn.so").path).soname == "libcudnn.so.8"
    assert not (folder / "lib/libcudnn.so").exists()  # that folder is not the environment's


def test_a_preloaded_stub_shadows_the_hosts_driver(tmp_path):
    stub = fatbin_library(tmp_path / "stubs/libcuda.so", [], soname="libcuda.so.1")
    finding = judge(Machine(targets="T4", variables={"LD_PRELOAD": str(stub)}).facts(tmp_path)).findings[0]
    assert (finding.code, finding.severity, f"-e {stub} " in finding.commands[-1]) == ("stub-on-path", "error", True)

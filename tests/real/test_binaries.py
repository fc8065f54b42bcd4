"""The readers against real packages, and against what nvcc writes."""

import json
import shutil
import subprocess
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import pytest

from envcheck.analysis.architectures import serves
from envcheck.binaries import read_file, read_links
from envcheck.binaries.bundles import read_bundle
from tests import stacks

pytestmark = pytest.mark.real

TRUTH = json.loads(Path(__file__).with_name("binaries_truth.json").read_text())
each_file = pytest.mark.parametrize(
    "row", TRUTH["files"], ids=lambda row: f"{row['stack']}-{row['path'].split('/')[-1]}"
)


def site(stack):
    folder = stacks.fetch(stack)
    return next(folder.glob("[lL]ib/**/site-packages"), folder)


@lru_cache(maxsize=None)
def members(stack):
    path = str(next(stacks.fetch(stack).glob("*.whl")))
    wheel = read_bundle(path, lambda name: False, thorough=True)
    return {binary.path[len(path) + 1 :]: binary for binary in wheel.binaries}


def binary_of(row):
    if row["stack"].startswith("wheel-"):
        return members(row["stack"])[row["path"]]
    path = site(row["stack"]) / row["path"]
    assert path.stat().st_size == row["size"], f"not the file of {row['requirement']}"
    return read_file(str(path), thorough=True)


@each_file
def test_entry_counts_equal_cuobjdumps(row):
    binary = binary_of(row)
    assert (binary.status, binary.sass, binary.ptx) == ("read", row["sass"], row["ptx"])
    assert {group.ptx_isa for group in binary.groups if group.ptx} <= set(row["ptx_isa"])


@each_file
def test_the_cards_served(row):
    groups = binary_of(row).groups
    if "rule" not in row:  # only archives and libraries whose .nv_fatbin is a stub
        assert bool(groups) == row["path"].endswith(".a")
        return
    served = {}
    for arch in TRUTH["capabilities"]:
        kind = serves(groups, f"{arch // 10}.{arch % 10}").kind
        if kind != "none":
            served.setdefault("jit-partial" if kind == "partial" else kind, []).append(arch)
    assert served == row["rule"]


@pytest.mark.parametrize(
    "stack, path, toolkit",
    [
        ("wheel-paddle-1.7.1.post97", "paddle/fluid/core_avx.so", "9.0"),
        ("wheel-paddle-1.7.1.post107", "paddle/fluid/core_avx.so", "10.0"),
        ("wheel-paddle-2.3.2", "paddle/fluid/core_avx.so", "10.2"),
        ("wheel-paddle-2.4.2", "paddle/fluid/libpaddle.so", "10.2"),
        ("wheel-paddle-2.6.2-windows", "paddle/base/libpaddle.pyd", "11.8"),
        ("paddle-2.6.2", "paddle/libs/libphi.so", "11.8"),
    ],
)
def test_paddles_toolkit(stack, path, toolkit):
    (row,) = [row for row in TRUTH["files"] if (row["stack"], row["path"]) == (stack, path)]
    assert binary_of(row).toolkit == toolkit


@pytest.mark.parametrize(
    "wheel, installed",
    [("wheel-paddle-1.7.1.post97", "paddle-1.7.1"), ("wheel-paddle-2.6.2-windows", "windows-paddle-2.6.2")],
)
def test_a_wheel_reads_as_its_installed_files(wheel, installed):
    assert members(wheel)
    for name, member in members(wheel).items():
        assert member.status in ("read", "no-gpu-code")
        assert replace(read_file(str(site(installed) / name), thorough=True), path=member.path) == member


@pytest.mark.parametrize("stack", ["paddle-2.6.2", "torch-2.14.1"])
def test_every_library_is_healthy_and_linked_as_objdump_says(stack):
    paths = [str(path) for path in site(stack).rglob("*") if path.match("*.so") or path.match("*.so.[0-9]*")]
    assert len(paths) > 20
    for path in paths:
        assert read_file(path).status in ("read", "no-gpu-code"), path
        listing = subprocess.check_output(["objdump", "-p", path], text=True)
        rows = [line.split() for line in listing.splitlines() if line.strip()]
        links = read_links(path)
        for tag, values in [("NEEDED", links.needed), ("RPATH", links.rpath), ("RUNPATH", links.runpath)]:
            assert ":".join(values) == ":".join("".join(row[1:]) for row in rows if row[0] == tag), path
        versions = [row[3] for row in rows if len(row) == 4 and row[0].startswith("0x") and row[1] == "0x00"]
        assert sorted(name for names in links.needed_versions.values() for name in names) == sorted(versions), path


KERNEL = "__global__ void k() {}\nint main() { return 0; }\n"  # the smallest that must not be taken for empty
SM_80 = "-gencode arch=compute_80,code=sm_80"
SHARED = "-shared -Xcompiler -fPIC"


@pytest.fixture
def nvcc(tmp_path):
    if not shutil.which("nvcc"):
        pytest.skip("needs nvcc")

    def build(*commands, source=KERNEL):
        (tmp_path / "k.cu").write_text(source)
        for command in commands:
            subprocess.run(["nvcc", *command.split()], cwd=tmp_path, check=True)
        return read_file(str(tmp_path / "out"))

    return build


def targets(binary):
    assert binary.status == "read", binary.detail
    return [(group.sass, group.ptx) for group in binary.groups]


@pytest.mark.parametrize("kind", [SHARED, "", "-lib", "-c", "-cubin", "-fatbin", "-dc", "-rdc=true", "-lib -rdc=true"])
def test_each_kind_of_file(nvcc, kind):
    assert targets(nvcc(f"{kind} {SM_80} k.cu -o out")) == [(("80",), ())]


@pytest.mark.parametrize("mode", ["none", "speed", "balance", "size", "default"])
def test_each_compress_mode(nvcc, mode):
    command = f"-fatbin --compress-mode={mode} -Xfatbin -compress-all k.cu -o out"
    if mode == "none":
        command = command.replace("-Xfatbin -compress-all", "")
    sass, ptx = "-gencode arch=compute_75,code=sm_75", "-gencode arch=compute_75,code=compute_75"
    binary = nvcc(f"{command} {sass}")
    assert targets(binary) == [(("75",), ())]
    assert binary.groups[0].zstd == (mode not in ("none", "speed"))
    assert targets(nvcc(f"{command} {ptx}")) == [((), ("75",))]
    assert targets(nvcc(f"{command} {ptx}", source="")) == []
    assert targets(nvcc(f"{command} {sass} {ptx}", source="")) == []


@pytest.mark.parametrize("options", ["", "-Xfatbin -compress-all", "-G", "-G -Xfatbin -compress-all"])
def test_the_link_stub_is_not_code(nvcc, options):
    sm_90 = "-gencode arch=compute_90,code=sm_90"
    binary = nvcc(f"-c -Xcompiler -fPIC {options} {sm_90} k.cu", f"-shared {options} k.o -o out")
    assert binary.sass == {"sm_75": 1, "sm_90": 1}
    assert targets(binary) == [(("90",), ())]


@pytest.mark.parametrize("arch", ["75", "90a", "100f", "120"])
def test_suffixes(nvcc, arch):
    assert targets(nvcc(f"-fatbin -gencode arch=compute_{arch},code=sm_{arch} k.cu -o out")) == [((arch,), ())]
    assert targets(nvcc(f"-ptx -arch sm_{arch} k.cu -o out")) == [((), (arch,))]
    cubin = nvcc(f"-cubin -arch sm_{arch} k.cu -o out")
    assert targets(cubin) == [((arch,), ())]
    assert f"release {cubin.toolkit}," in subprocess.check_output(["nvcc", "--version"], text=True)


def test_lto_ir_runs_nowhere(nvcc):
    binary = nvcc("-dc -gencode arch=compute_80,code=lto_80 k.cu -o out")
    assert (binary.status, binary.groups, "LTO" in binary.detail) == ("unsupported", (), True)

"""`inspect` on what holds other files: each form gives the verdict of the file inside, or says that it was not read."""

import bz2
import gzip
import io
import lzma
import random
import sys
import tarfile
import zipfile

import pytest
import zstandard

from envcheck.api.files import read_files
from envcheck.binaries import archives
from envcheck.output.terminal import render
from envcheck.rules import judge
from tests.binaries import build
from tests.machines.software import Package, library, paddle, write

OP = library("sm_80")
WHEEL = Package("op", files={"op/op.so": OP}).members()
PACKERS = {"": bytes, ".gz": gzip.compress, ".bz2": bz2.compress, ".xz": lzma.compress, ".zst": zstandard.compress}


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as file:
        for name, data in members.items():
            file.writestr(name, data)
    return buffer.getvalue()


def conda(members):
    info = build.tarball({"info/index.json": '{"name": "op", "version": "1.0"}'})
    parts = {"pkg-op-1.0-0.tar.zst": build.tarball(members), "info-op-1.0-0.tar.zst": info}
    return zipped({name: zstandard.compress(data) for name, data in parts.items()}, zipfile.ZIP_STORED)


def inspect(folder, files, *gpus, name=None):
    write(folder, files)
    return judge(read_files([str(folder / (name or next(iter(files)).split("/")[0]))], gpus, None))


def faults(result):
    return [finding.code for finding in result.findings if finding.severity != "note"]


FORMS = {
    **{f"op.tar{ending}": pack(build.tarball({"./lib/op.so": OP, "README": "x"})) for ending, pack in PACKERS.items()},
    "no-ending": gzip.compress(build.tarball({"op.so": OP}, tarfile.GNU_FORMAT)),
    "op.so.gz": gzip.compress(OP),
    "op.conda": conda({"lib/op.so": OP}),
    "op.deb": build.archive({"debian-binary": b"2.0\n", "data.tar.xz": lzma.compress(build.tarball({"op.so": OP}))}),
    "artifact.zip": zipped({"dist/op.whl": zipped(WHEEL), "pure.whl": zipped(Package("pure").members())}),
    "wheels.tar.xz": lzma.compress(build.tarball({"a.zip": zipped({"op.whl": zipped(WHEEL)})})),
    "build/lib/op.so": OP,
    "wheelhouse/op.whl": zipped(WHEEL),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_is_judged_by_the_library_inside(tmp_path, name):
    assert inspect(tmp_path, {name: FORMS[name]}, "A100").verdict == "pass"
    assert faults(inspect(tmp_path, {name: FORMS[name]}, "T4")) == ["file-arch-missing"]
    assert inspect(tmp_path, {name: FORMS[name]}, "T4").verdict == "fail"


@pytest.mark.parametrize("name", [name for name in FORMS if "/" not in name])
def test_a_form_that_is_cut_short_is_damaged(tmp_path, name):
    kept = 1500 if name == "op.tar" else len(FORMS[name]) * 2 // 3
    assert faults(inspect(tmp_path, {name: FORMS[name][:kept]})) == ["file-damaged"]


@pytest.mark.parametrize("gpus", [(), ("A100",)])
@pytest.mark.parametrize(
    "files, why",
    [
        ({"op.conda": FORMS["op.conda"]}, "pip install zstandard"),
        ({"a.zip": zipped({"op.so": OP, "more.tar.zst": FORMS["op.tar.zst"]})}, "pip install zstandard"),
        ({"a/op.so": OP, "a/more.7z": b"7z\xbc\xaf\x27\x1c..."}, "unpack it"),
        ({"op.rpm": b"\xed\xab\xee\xdb..."}, "unpack it"),
        ({"a.zip": zipped({"b": zipped({"c": zipped({"d": zipped({"e": zipped(WHEEL)})})})})}, "limit of 4 archives"),
        ({"op.o": build.elf(build.gpu_sections([[build.entry("sm_80", kind=build.LTO)]]))}, "LTO"),
    ],
)
def test_what_was_not_opened_never_passes(tmp_path, monkeypatch, files, why, gpus):
    for module in archives.ZSTD_MODULES:
        monkeypatch.setitem(sys.modules, module, None)
    result = inspect(tmp_path, files, *gpus)
    assert (result.verdict, faults(result)) == ("unknown", ["file-not-read"])
    assert why in result.findings[0].message


def test_a_package_does_not_need_what_it_holds_under_a_longer_name(tmp_path):
    files = {"lib/libcublas.so.12.4": OP, "lib/op.so": library("sm_80", needed=["libcublas.so.12", "libcufft.so.11"])}
    assert "op needs   libcufft.so.11\n" in render(inspect(tmp_path, {"op.conda": conda(files)}))


def test_each_loose_file_of_a_folder_counts(tmp_path):
    files = {"ops/op1.so": library("sm_75", size=9000), "ops/op2.so": OP, "ops/cpu.so": library()}
    assert inspect(tmp_path, files, "T4").verdict == "fail"


def test_two_builds_of_one_package_do_not_stand_in_for_each_other(tmp_path):
    newer = Package("op", "2.0", {"op/op.so": library("sm_75", size=9000)}).members()
    result = inspect(tmp_path, {"w/op-1.0.whl": zipped(WHEEL), "w/op-2.0.whl": zipped(newer)}, "T4")
    assert result.verdict == "fail"


def test_an_environment_is_split_into_its_distributions(tmp_path):
    site = {**paddle().members(), **WHEEL, **Package("data", files={"data/test.gz": b"\x1f\x8b\x08cut"}).members()}
    result = inspect(tmp_path, {f"venv/lib/site-packages/{name}": data for name, data in site.items()}, "H100")
    assert {binary.package for binary in result.facts.binaries} == {"paddle", "op"}
    assert faults(result) == ["paddle-arch-missing", "file-arch-missing"]


def test_a_folder_without_gpu_code(tmp_path):
    result = inspect(tmp_path, {"src/a.py": "", "src/a.so": library(), "src/a.1.gz": gzip.compress(b"text")}, "T4")
    assert result.verdict == "unknown"
    assert "file-without-gpu-code" in [finding.code for finding in result.findings]


@pytest.mark.parametrize("ending", [".gz", ".zst"])
def test_large_members_take_one_pass(tmp_path, monkeypatch, ending):
    monkeypatch.setattr(archives, "BLOCK_SIZE", 1024)
    monkeypatch.setattr(archives, "LARGEST_COPY_IN_MEMORY", 1024)
    decoded, advance = [], archives._next_block
    monkeypatch.setattr(archives, "_next_block", lambda file: decoded.append(1) or advance(file))
    noise = random.Random(0).getrandbits(8 * 9000).to_bytes(9000, "big")
    large = build.shared_object(build.gpu_sections([["sm_80"]] * 30, payload=noise), needed=["libcudart.so.12"])
    data = build.tarball({f"op{letter}.so": large for letter in "abcd"})
    result = inspect(tmp_path, {f"a.tar{ending}": PACKERS[ending](data)})
    assert [(one.sass, one.linked) for one in result.facts.binaries] == [({"sm_80": 30}, ("libcudart.so.12",))] * 4
    assert len(decoded) <= len(data) / 1024 + 1


def test_a_bomb_is_refused_by_its_header(tmp_path):
    header = tarfile.TarInfo("zeros")
    header.size = 2 * archives.TAR_RATIO_FROM
    result = inspect(tmp_path, {"a.tgz": gzip.compress(header.tobuf())})
    assert "over the limit" in result.findings[0].message


def test_a_header_with_a_negative_size_is_damage(tmp_path):
    first, second = tarfile.TarInfo("a"), tarfile.TarInfo("b")
    second.size = -512
    data = first.tobuf() + second.tobuf(tarfile.GNU_FORMAT) + bytes(1024)
    assert faults(inspect(tmp_path, {"a.tar": data})) == ["file-damaged"]


def test_a_full_temporary_folder_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "LARGEST_COPY_IN_MEMORY", 1)
    monkeypatch.setattr(archives.tempfile, "TemporaryFile", lambda: open("/dev/full", "r+b"))  # noqa: SIM115
    assert "set TMPDIR" in inspect(tmp_path, {"op.whl": zipped(WHEEL)}).findings[0].message

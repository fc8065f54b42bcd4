import random
import struct
import tracemalloc
import zipfile
from dataclasses import replace

import pytest

from envcheck.binaries import archives, bundles, is_bundle
from envcheck.binaries.bundles import read_bundle
from tests.binaries import build

SECTIONS = {
    ".rodata": build.container(["sm_35"]),
    "__nv_relfatbin": build.container(["compute_70"]),
    ".cask_resource": b"data" + build.container(["sm_100f"]),
    **build.gpu_sections([["sm_70", "sm_80"], ["sm_90a"]], toolkit="11.8"),
}
NATIVE = {
    "p/core.so": build.shared_object(SECTIONS, needed=["libcudart.so.11.0"]),
    "p/core.pyd": build.pe(SECTIONS, ["a.dll"]),
    "p/bin/工具": build.shared_object({}, needed=["libz.so.1"]),
    "p/static.a": build.archive({"a.o/": build.elf(SECTIONS)}),
    "p/k.cubin": build.cubin(),
    "p/k.ptx": b".version 7.0\n.target sm_70\n.entry k() {}",
    "p/empty.so": b"",
    "p/cut.so": build.shared_object(SECTIONS)[:-1],
}
OTHERS = {"p/__init__.py": b"", "p/codes.txt": b"MZ Mozambique\n" * 9, "p.dist-info/METADATA": b"Name: p\xff"}
each_method = pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_STORED])


def is_metadata(name):
    return name.endswith("METADATA")


def failure(path):
    result = read_bundle(str(path), is_metadata)
    (binary,) = result.binaries
    assert (binary.path, result.texts, result.names) == (str(path), {}, [])
    return f"{binary.status}: {binary.detail}"


def with_directory_field(path, offset, value):
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, data.rindex(b"PK\1\2") + offset, value)
    path.write_bytes(data)
    return path


@each_method
@pytest.mark.parametrize("thorough", [False, True])
def test_members_read_as_their_unpacked_files(tmp_path, read, method, thorough):
    path = build.wheel(tmp_path / "p.whl", {"p/": b"", **NATIVE, **OTHERS}, method)
    result = read_bundle(str(path), is_metadata, thorough)
    assert result.binaries == [
        replace(read(data, name.split("/")[-1], thorough=thorough), path=f"{path}/{name}")
        for name, data in NATIVE.items()
    ]
    assert result.binaries[0].sass == {"sm_70": 1, "sm_80": 1, "sm_90a": 1}
    assert result.texts == {"p.dist-info/METADATA": "Name: p\ufffd"}
    assert result.names == [*NATIVE, *OTHERS]


def test_a_large_member_takes_little_memory(tmp_path):
    containers = [build.container(["sm_70", "sm_80"], size=200_000) + bytes(8)] * 120
    data = build.shared_object(build.gpu_sections(containers), needed=["libz.so.1"])
    path = build.wheel(tmp_path / "p.whl", {"a.so": data})
    tracemalloc.start()
    (binary,) = read_bundle(str(path), is_metadata).binaries
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (binary.sass, binary.linked) == ({"sm_70": 120, "sm_80": 120}, ("libz.so.1",))
    assert peak < len(data) / 4


def test_a_truncated_or_empty_wheel(tmp_path):
    path = build.wheel(tmp_path / "p.whl", NATIVE)
    data = path.read_bytes()
    for size in (len(data) - 1, len(data) // 2, 10, 0):
        path.write_bytes(data[:size])
        assert failure(path).startswith("damaged: not a whole zip")


@each_method
def test_a_changed_payload_fails_the_checksum(tmp_path, method):
    noise = bytes(random.Random(0).choices(range(256), k=100_000))
    library = build.shared_object(build.gpu_sections([["sm_70"]], payload=noise))
    path = build.wheel(tmp_path / "p.whl", {"a.so": library}, method)
    data = bytearray(path.read_bytes())
    data[50_000] ^= 1
    path.write_bytes(data)
    assert failure(path).startswith("damaged: a.so")


@each_method
@pytest.mark.parametrize("offset, value", [(24, 10), (24, 1 << 20), (20, 10), (20, 1 << 30), (42, 7)])
def test_a_directory_that_misstates_sizes_or_places(tmp_path, method, offset, value):
    path = build.wheel(tmp_path / "p.whl", {"a.so": NATIVE["p/core.so"]}, method)
    assert failure(with_directory_field(path, offset, value)).startswith("damaged")


def test_a_bomb_is_refused_before_it_is_unpacked(tmp_path):
    path = with_directory_field(build.wheel(tmp_path / "p.whl", {"a.so": bytes(99)}), 24, 4_000_000_000)
    assert failure(path) == "unsupported: over the limit of 100 times its size when unpacked"


@pytest.mark.parametrize("name", ["MAX_ZIP_MEMBERS", "MAX_ZIP_DIRECTORY", "MAX_ZIP_SIZE", "MAX_TEXTS_SIZE"])
def test_past_a_limit_the_wheel_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr(archives if hasattr(archives, name) else bundles, name, 2)
    assert failure(build.wheel(tmp_path / "p.whl", OTHERS)).startswith("unsupported: over the limit of 2 ")


def test_a_large_text_is_left_out(tmp_path, monkeypatch):
    monkeypatch.setattr(bundles, "MAX_TEXT_SIZE", 2)
    assert read_bundle(str(build.wheel(tmp_path / "p.whl", OTHERS)), is_metadata).texts == {}


def test_another_packing_method(tmp_path):
    path = build.wheel(tmp_path / "p.whl", {"a.so": b"x"})
    assert failure(with_directory_field(path, 8, zipfile.ZIP_BZIP2 << 16)).startswith("unsupported: a.so")


def test_wheels_are_known_by_name_or_by_content(tmp_path, write):
    assert is_bundle(str(build.wheel(tmp_path / "download", OTHERS)))
    assert is_bundle(write(b"", "broken.whl"))
    assert not is_bundle(write(NATIVE["p/core.so"]))

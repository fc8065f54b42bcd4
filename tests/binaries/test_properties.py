import contextlib
import gzip
from collections import Counter
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from envcheck.binaries import archives, formats
from envcheck.binaries.bundles import read_bundle
from envcheck.binaries.source import Damaged, Source, Unsupported
from tests.binaries import build

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)

FORMATS = {
    "elf": lambda containers: build.shared_object(
        build.gpu_sections(containers), ["libc.so.6"], "a.so", versions={"libc.so.6": {"GLIBC_2.17": False}}
    ),
    "pe": lambda containers: build.pe(build.gpu_sections(containers), ["a.dll"]),
    "archive": lambda containers: build.archive({"a.o/": build.elf(build.gpu_sections(containers))}),
    "fatbin": build.fatbin,
}
SAMPLES = {name: make([["sm_70", "compute_70"], ["sm_90a"]]) for name, make in FORMATS.items()}
SAMPLES.update(cubin=build.cubin(), ptx=b"// a\n.version 7.0\n.target sm_70\n.entry k() {}")

targets = st.builds(
    "{}_{}{}".format, st.sampled_from(["sm", "compute"]), st.integers(30, 130), st.sampled_from(["", "a", "f"])
)
containers = st.lists(st.lists(targets, min_size=1, max_size=4), min_size=1, max_size=4)
names = st.text(st.characters(min_codepoint=1, max_codepoint=0x9FFF, exclude_characters=":"), min_size=1, max_size=200)
patches = st.lists(st.tuples(st.integers(0, 1 << 16), st.binary(min_size=1, max_size=8)), min_size=1, max_size=4)


def source_of(data):
    return Source(lambda offset, size: data[offset : offset + size], len(data))


def corrupted(data, changes):
    data = bytearray(data)
    for offset, patch in changes:
        offset %= len(data)
        data[offset : offset + len(patch)] = patch
    return bytes(data)


@pytest.mark.parametrize("kind", FORMATS)
@seeded
@given(containers)
def test_what_was_built_is_read_back(kind, built):
    binary = formats.read_binary("a", source_of(FORMATS[kind](built)), thorough=False)
    ptx = {name.replace("sm", "compute"): count for name, count in binary.ptx.items()}
    assert {**binary.sass, **ptx} == Counter(target for container in built for target in container)
    groups = {
        frozenset([f"sm_{arch}" for arch in group.sass] + [f"compute_{arch}" for arch in group.ptx]): group.containers
        for group in binary.groups
    }
    assert groups == Counter(map(frozenset, built))


@seeded
@given(st.lists(names, max_size=4), names, st.lists(names, max_size=3))
def test_links_are_read_back(needed, soname, folders):
    links = formats.read_links(source_of(build.shared_object({}, needed, soname, runpath=":".join(folders))))
    assert (links.needed, links.soname, links.runpath) == (tuple(needed), soname, tuple(folders))


@pytest.mark.parametrize("kind", SAMPLES)
@seeded
@given(patches)
def test_corruption_gives_a_result(kind, changes):
    source = source_of(corrupted(SAMPLES[kind], changes))
    binary = formats.read_binary("a", source, thorough=True)
    assert bool(binary.detail) == (binary.status in ("damaged", "unsupported"))
    assert binary.status == "read" or not binary.groups
    with contextlib.suppress(Damaged, Unsupported):  # it also reads the symbol versions
        formats.read_links(source)


@seeded
@given(patches)
def test_a_corrupted_wheel_never_changes_the_answer(tmp_path_factory, changes):
    path = build.wheel(tmp_path_factory.getbasetemp() / "corrupted.whl", {"a.so": SAMPLES["elf"]})
    (healthy,) = read_bundle(str(path), bool).binaries
    path.write_bytes(corrupted(path.read_bytes(), changes))
    (binary,) = read_bundle(str(path), bool).binaries
    assert binary.status in ("damaged", "unsupported") or binary.groups == healthy.groups


@seeded
@given(st.binary(min_size=1, max_size=99), st.lists(st.tuples(st.integers(0, 99), st.integers(0, 99)), max_size=8))
def test_compressed_data_reads_as_its_bytes(seed, steps):
    data, offset = b"".join(seed[start:] for start in range(12)), 0
    with mock.patch.object(archives, "BLOCK_SIZE", 16):
        source = archives.decompressed(source_of(gzip.compress(data)))
        for skipped, size in steps:
            offset += skipped
            assert source.fetch(offset, size) == data[offset : offset + size]
            offset += size


@pytest.mark.parametrize("size", [b"\0\0\0\0", b"\0\0\2\0"])
def test_a_wheel_with_a_wrong_directory_size_is_damaged(tmp_path, size):
    path = build.wheel(tmp_path / "a.whl", {"a.so": SAMPLES["elf"]})
    path.write_bytes(corrupted(path.read_bytes(), [(-10, size)]))
    assert [binary.status for binary in read_bundle(str(path), bool).binaries] == ["damaged"]

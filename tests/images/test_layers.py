"""Layers become one tree, as an engine would apply them, and nothing in them leads out of it."""

import contextlib
import gzip
import os
import tarfile
from pathlib import Path

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from envcheck.binaries import archives
from envcheck.errors import InputError
from envcheck.probes.files import LOCAL
from envcheck.probes.image import layers, manifests
from envcheck.probes.image.opening import opened
from envcheck.probes.image.tree import FolderTree
from tests.binaries.build import tarball
from tests.images import build
from tests.machines.software import library, write

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)


@pytest.fixture
def tree(tmp_path):
    with contextlib.ExitStack() as stack:

        def open_layers(*stack_of_layers, **options):
            path = build.save(tmp_path / "image.tar", build.oci(stack_of_layers, **options))
            return stack.enter_context(opened(str(path), "x86_64"))[0]

        yield open_layers


def contents(files):
    return {path: files.read_text(path) for path in files.walk("/")}


def refusal(tmp_path, files):
    with pytest.raises(InputError) as caught, opened(str(build.save(tmp_path / "image.tar", files)), "x86_64"):
        pass
    return str(caught.value)


LOWER = {"a/old": "1", "a/sub/old": "1", "b": "1"}


@pytest.mark.parametrize(
    "upper, expected",
    [
        ({"b": "2"}, {"/a/old": "1", "/a/sub/old": "1", "/b": "2"}),
        ({"a": None}, {"/a/old": "1", "/a/sub/old": "1", "/b": "1"}),
        ({".wh.b": "", "a/.wh.sub": "", ".wh.absent": ""}, {"/a/old": "1"}),
        ({"a/.wh..wh..opq": "", "a/new": "2"}, {"/a/new": "2", "/b": "1"}),
        ({"a/sub/new": "2", "a/.wh..wh..opq": ""}, {"/a/sub/new": "2", "/b": "1"}),
        ({"b": "2", ".wh.b": "", "a/new": "2", ".wh.a": ""}, {"/a/new": "2", "/b": "2"}),
        ({"./.wh..wh..opq": ""}, {}),
        ({"a": "2", "b/new": "2"}, {"/a": "2", "/b/new": "2"}),
    ],
)
def test_an_upper_layer_replaces_and_hides(tree, upper, expected):
    assert contents(tree(LOWER, upper)) == expected


def test_a_folder_that_is_made_again_is_empty(tree):
    assert contents(tree(LOWER, {".wh.a": ""}, {"a/new": "3"})) == {"/a/new": "3", "/b": "1"}


def test_a_hard_link_keeps_its_content_when_the_original_goes(tree):
    link = build.entry(tarfile.LNKTYPE, "./a/op.so")
    files = tree({"a/op.so": library("sm_80")}, {"c.so": link}, {"a/op.so": "other"})
    assert (files.read_binary("/c.so").sass, files.read_bytes("/c.so")) == ({"sm_80": 1}, library("sm_80"))


@pytest.mark.parametrize("kind", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT, tarfile.USTAR_FORMAT])
def test_long_and_foreign_names(tree, kind):
    name = "/".join(["模型" * 5] * 4) + "/caf\udce9"
    link = {} if kind == tarfile.USTAR_FORMAT else {"link": Path(name)}
    files = tree(tarball({name: "x", **link}, kind))
    assert {files.read_text(path) for path in [name, *link]} == {"x"}


def escapes(secret):
    return {
        "etc/alternatives/cuda": Path("/usr/cuda-12"),
        "usr/cuda-12/version": "12",
        "usr/cuda": Path("/etc/alternatives/cuda"),
        "up": Path("../../../../../../.."),
        "absolute": secret,
        "relative": Path("../" * 20 + str(secret)),
        "folder": secret.parent,
        "loop": Path("loop"),
    }


@pytest.mark.parametrize("form", ["layers", "folder"])
def test_links_stay_within_the_root(tmp_path, tree, form):
    write(tmp_path, {"secret": "the host's"})
    write(tmp_path / "root", escapes(tmp_path / "secret"))
    files = tree(escapes(tmp_path / "secret")) if form == "layers" else FolderTree(str(tmp_path / "root"))
    assert files.resolve("/usr/cuda/version") == "/usr/cuda-12/version"
    assert files.read_text("/up/usr/cuda/../../../usr/cuda/version") == "12"
    for path in ("/absolute", "/relative", "/folder/secret", "/loop", "/../secret", f"/up/{tmp_path}/secret"):
        assert (files.exists(path), files.read_bytes(path), files.read_links(path)) == (False, b"", None)
    assert files.names_in("/folder") == []


def test_names_that_try_to_leave_the_root_land_inside_it(tmp_path, tree):
    write(tmp_path, {"secret": "the host's"})
    files = tree({"../../x": "1", "//y": "2", "out": tmp_path}, {"out/z": "3", "out/.wh.secret": ""})
    assert contents(files) == {"/x": "1", "/y": "2", f"{tmp_path}/z": "3"}
    assert sorted(os.listdir(tmp_path)) == ["image.tar", "secret"]
    link = build.entry(tarfile.LNKTYPE, f"../..{tmp_path}/secret")
    assert "leads to no file" in refusal(tmp_path, build.oci([{"stolen": link}]))


def test_a_manifest_cannot_name_a_file_outside(tmp_path):
    saved = build.docker([{"a": "1"}])
    layer = next(iter(saved))
    write(tmp_path, {"outside.tar": saved[layer]})
    write(tmp_path / "saved", {**saved, layer: tmp_path / "outside.tar"})
    with pytest.raises(InputError, match="layer 1 is missing"), opened(str(tmp_path / "saved"), "x86_64"):
        pass


NAMES = st.lists(st.sampled_from(["a", "b", "c", ".."]), min_size=1, max_size=3).map("/".join)


@seeded
@given(st.dictionaries(st.sampled_from(["a", "c", "b/a", "b/c", "b/b/a"]), st.none() | NAMES), st.lists(NAMES))
def test_relative_links_lead_where_the_systems_do(tmp_path_factory, links, asked):
    root = tmp_path_factory.mktemp("tree")
    start = root.joinpath(*"d" * 24)  # deep enough for every ".."
    write(start, {"keep": "", **{name: Path(target) if target else name for name, target in links.items()}})
    files = FolderTree(str(root))
    for path in (f"{start}/{name}" for name in asked):
        inside = path[len(str(root)) :]
        for question in ("is_file", "is_dir", "is_link", "read_bytes", "names_in"):
            assert getattr(files, question)(inside) == getattr(LOCAL, question)(path), (question, path)


def test_a_tree_answers_every_question_itself():
    """One that it inherited would be answered from this machine."""
    built_on_the_others = {"exists", "read_text", "paths_in", "walk"}
    questions = {name for name in vars(type(LOCAL)) if not name.startswith("_")} - built_on_the_others
    assert {name for name in questions if getattr(FolderTree, name) is getattr(type(LOCAL), name)} == set()


@pytest.mark.parametrize("pack", [gzip.compress, zstandard.compress, bytes])
def test_any_file_can_be_read_later_in_any_order(tree, monkeypatch, pack):
    monkeypatch.setattr(archives, "BLOCK_SIZE", 512)
    members = {f"data/{number}": f"{number}," * 40 * number for number in range(60)}
    files = tree(members, {"other": "x"}, pack=pack)
    for name in [*reversed(members), "other", *members]:
        assert files.read_text(name) == members.get(name, "x")


@pytest.mark.parametrize("form", [build.docker, build.oci, lambda layers: build.oci(layers, zstandard.compress)])
@seeded
@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_any_damage_to_a_layer_is_called_damage(tmp_path_factory, form, place, cut):
    files = form([{"a.so": library("sm_80"), "b": "text"}])
    name = min(files, key=lambda name: (b"{" in files[name][:2] if isinstance(files[name], bytes) else True, name))
    data, at = files[name], int(place * len(files[name]))
    files[name] = data[:at] if cut else data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :]
    assert "is damaged: layer 1 of 1" in refusal(tmp_path_factory.getbasetemp(), files)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_an_archive_that_is_cut_anywhere_is_damaged(tmp_path, pack):
    whole = tarball(build.docker([{"a": "1"}]))
    whole = pack(whole[: len(whole.rstrip(b"\0")) // 512 * 512 + 1024])
    for size in range(512, len(whole), 512) if pack is bytes else range(20, len(whole), 20):
        assert "is damaged" in refusal(tmp_path, whole[:size]), size


@pytest.mark.parametrize("listing", ["", "[1]", "[{}]", "[]", '[{"Config": 5}]', "[" * 100_000, '{"layers": 1}'])
def test_a_wrong_manifest_is_damage(tmp_path, listing):
    assert "is damaged" in refusal(tmp_path, {**build.docker([{}]), "manifest.json": listing})


@pytest.mark.parametrize(
    "module, name",
    [
        (layers, "MAX_ENTRIES"),
        (layers, "MAX_PATH"),
        (manifests, "MAX_LAYERS"),
        (manifests, "MAX_JSON_SIZE"),
        (archives, "MAX_TAR_SIZE"),
        (archives, "MAX_TAR_HEADER"),
    ],
)
def test_past_a_limit_the_image_is_refused(tmp_path, monkeypatch, module, name):
    monkeypatch.setattr(module, name, 2)
    assert "over the limit of 2 " in refusal(tmp_path, build.oci([{"é": ""}] * 3))


def test_a_bomb_is_refused_by_its_header(tmp_path):
    header = tarfile.TarInfo("zeros")
    header.size = 1 << 40
    assert "over the limit" in refusal(tmp_path, build.oci([header.tobuf()]))

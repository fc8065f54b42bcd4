"""What packages pin, which editions clash, and what their imports showed."""

from dataclasses import replace

import pytest

from envcheck.analysis import editions, imports, pins
from envcheck.facts import Dependency, Framework, Package, Run, Step
from envcheck.knowledge import breaks
from envcheck.specifiers import allows
from tests.facts import PADDLE, PYTHON, TORCH, WINDOWS, live, ops


def having(*requirements, **fields):
    return live(packages=tuple(Package(*one.split("==")) for one in requirements), **fields)


def imported(package, status="ok", detail="", **fields):
    return Run("import", steps=(Step("import", status, detail=detail),), package=package, **fields)


@pytest.mark.parametrize(
    ("specifier", "version", "allowed"),
    [
        ("==1.2", "1.2", True),
        ("==1.2", "1.3", False),
        (">=1.2,<2", "1.5rc1", True),
        ("<2", "2.1", False),
        ("<2", "odd", True),
        ("==2.6.2.post120", "2.6.2.post120", True),
        ("==2.6.2", "2.6.2.post120", False),
        ("==2.7.1", "2.7.1+cu128", True),
    ],
)
def test_specifiers(specifier, version, allowed):
    assert allows(specifier, version) is allowed


@pytest.mark.parametrize(
    ("version", "held"), [("2.6.2.post120", True), ("2.6.3", False), ("2.0.0rc1", True), ("0.0.0", False)]
)
def test_a_range_of_the_table_holds_each_build_of_a_release_but_no_development_build(version, held):
    assert breaks.Releases.parse("paddle<=2.6.2").holds(version) is held


def test_pins():
    requires = ("nvidia-cudnn-cu12==9.1", "nvidia-nccl-cu12", "torch>=2", "torchvision")
    packages = [Package(name, requires=requires) for name in ("paddlepaddle-gpu", "nvidia-x")]
    facts = live(frameworks=(PADDLE,), packages=(*packages, Package("any", requires=("torch",))))
    assert pins.pinned(facts, "paddle") == {"nvidia-cudnn-cu12": "==9.1", "nvidia-nccl-cu12": ""}
    assert pins.pinned(facts, "nvidia-x") == pins.pinned(facts, "absent") == {}
    assert [pins.on_torch(facts, name) for name in ("nvidia-x", "any", "absent")] == [">=2", "", None]
    names = ("nvidia-cuda-runtime", "nvidia-cuda-runtime-cu12", "nvidia-cublas-cu12")
    assert [pins.is_wheel_of(name, "cudart") for name in names] == [True, True, False]


@pytest.mark.parametrize(
    ("framework", "names", "clash"),
    [
        ("paddle", ["paddlepaddle-gpu"], False),
        ("paddle", ["paddlepaddle-gpu", "paddlepaddle"], True),
        ("jax", ["jax", "jax-cuda12-plugin"], False),
        ("jax", ["jax-cuda12-plugin", "jax-cuda13-plugin"], True),
    ],
)
def test_editions_that_clash(framework, names, clash):
    found = {edition.distribution for edition in editions.clashing(having(*names), framework)}
    assert found == (set(names) if clash else set())


def test_another_makers_accelerator_counts_only_without_a_cuda_build():
    rocm = replace(TORCH, gpu_build=False, accelerator="ROCm")
    stacks = [(rocm,), (rocm, PADDLE), (replace(rocm, accelerator=""),)]
    assert [editions.is_for_other_hardware(live(frameworks=one)) for one in stacks] == [True, False, False]


@pytest.mark.parametrize(
    ("run", "failed"),
    [
        (imported("x"), False),
        (imported("x", "error", "ValueError"), True),
        (imported("x", "skipped"), False),
        (imported("x", "hung"), False),
        (imported("x", "error", "Found no NVIDIA driver on your system"), False),
        (imported("x", "error", "Found no NVIDIA driver on your system", gpus=("0",)), True),
        (ops("paddle", end=Step("matmul", "error")), False),
    ],
)
def test_which_imports_failed(run, failed):
    facts = live(runs=(imported("other", "error"), run))
    assert imports.failures(facts)[1:] == [run] * failed


def test_an_import_speaks_for_each_edition_of_its_package():
    runs = (ops("paddle"), imported("opencv-python"), imported("broken", "error"))
    facts = live(frameworks=(PADDLE,), runs=runs)
    for name in ("paddle", "paddlepaddle-gpu", "opencv-python", "opencv-contrib-python"):
        assert imports.succeeded(facts, name)
    assert not imports.succeeded(facts, "broken")


@pytest.mark.parametrize(
    ("said", "module"),
    [("No module named 'a'\nNo module named 'b.c'", "b.c"), ("No module named yaml.", "yaml"), ("ValueError", "")],
)
def test_the_missing_module(said, module):
    assert imports.missing_module(imported("x", "error", said)) == module


def test_a_dependency_is_met_by_an_installed_version_that_it_allows():
    wanted = {"package": "x", "name": "numpy", "specifier": "<2"}
    assert [imports.is_met(Dependency(**wanted, installed=one)) for one in ("1.26", "2.0", "")] == [True, False, False]


OLD_OPENCV = ("opencv-python==4.6.0.66", "numpy==2.1.0")
ZLIB = having("pyclipper==1.4.0", frameworks=(PADDLE,))


@pytest.mark.parametrize(
    ("facts", "known"),
    [
        (having(*OLD_OPENCV), ["opencv-numpy-2"]),
        (having(*OLD_OPENCV, runs=(imported("opencv-python"),)), []),
        (having("torch==2.1.2", "numpy==2.1.0", runs=(ops("torch"),)), ["torch-numpy-2"]),
        (ZLIB, ["paddle-zlib"]),
        (replace(ZLIB, frameworks=(Framework("paddle", version="2.6.2"),), runs=(ops("paddle"),)), ["paddle-zlib"]),
        (replace(ZLIB, host=WINDOWS), []),
        (replace(ZLIB, python=replace(PYTHON, zlib_preloaded=True)), []),
        (replace(ZLIB, python=replace(PYTHON, startup_files=("envcheck-zlib-first",))), []),
    ],
)
def test_known_breaks_give_way_to_what_disproves_them(facts, known):
    assert [row.id for row in imports.known_breaks(facts)] == known


@pytest.mark.parametrize(
    ("facts", "status", "said", "remedy"),
    [
        (ZLIB, "crashed", "", "zlib"),
        (ZLIB, "error", "Error -2 while decompressing data", "zlib"),
        (ZLIB, "error", "ValueError", ""),
        (replace(ZLIB, host=WINDOWS), "crashed", "", ""),
        (replace(ZLIB, frameworks=()), "crashed", "", ""),
        (replace(ZLIB, python=replace(PYTHON, zlib_preloaded=True)), "crashed", "", ""),
    ],
)
def test_when_another_order_of_imports_is_worth_a_try(facts, status, said, remedy):
    assert imports.import_order_remedy(facts, imported("x", status, said)) == remedy


def test_a_failure_shows_a_break_by_its_words_or_by_the_retry_that_worked():
    by_words = imported("opencv-python", "error", "numpy.core.multiarray failed to import")
    assert imports.breaks_shown(having(*OLD_OPENCV), by_words)[0].id == "opencv-numpy-2"
    crash = imported("x", "crashed")
    for retry, shown in [(imported("x"), True), (crash, False), (imported("y"), False)]:
        facts = replace(ZLIB, runs=(crash, replace(retry, setting="import zlib")))
        assert ("paddle-zlib" in [row.id for row in imports.breaks_shown(facts, crash)]) is shown


def test_a_frameworks_break_is_found_by_its_distribution():
    assert imports.known_breaks(having("protobuf==4.25.0", frameworks=(replace(PADDLE, version="2.4.2"),)))


@pytest.mark.parametrize(
    ("installed", "shown"),
    [
        (OLD_OPENCV, ["opencv-numpy-2", "any-numpy-2-multiarray"]),
        (("opencv-python==4.12.0.88", "numpy==2.1.0"), ["any-numpy-2-multiarray"]),
        (("opencv-python==4.6.0.66", "numpy==1.26.4"), []),
    ],
)
def test_words_show_a_break_only_between_the_releases_that_it_names(installed, shown):
    run = imported("opencv-python", "error", "numpy.core.multiarray failed to import")
    assert [row.id for row in imports.breaks_shown(having(*installed), run)] == shown

"""A build serves a card only as well as its worst part does."""

from dataclasses import replace

import pytest

from envcheck.analysis import gpu_code
from envcheck.facts import Binary, Need
from envcheck.output import terminal
from envcheck.rules import judge
from tests.facts import PADDLE, TORCH, binary, code, gpu, outcome, target


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("80", "80", ("pass", [])),
        ("80", "70", ("fail", ["paddle-arch-missing"])),
        ("70", "80", ("fail", ["paddle-arch-missing"])),
    ],
)
def test_every_core_file_needs_code_for_the_card(first, second, expected):
    binaries = (
        binary("paddle", "paddle/libs/libphi.so", code(first)),
        binary("paddle", "paddle/base/libpaddle.so", code(second, weight=500)),
    )
    assert outcome(target("8.0", frameworks=(PADDLE,), binaries=binaries)) == expected


@pytest.mark.parametrize(("isas", "too_new"), [(("7.8", "8.2"), False), (("7.8", "8.4"), True), (("8.4", "7.8"), True)])
def test_the_driver_has_to_compile_the_newest_ptx(isas, too_new):
    groups = [code(ptx=[arch], isa=isa) for arch, isa in zip(("70", "75"), isas)]
    binaries = (binary("paddle", "paddle/libs/libphi.so", *groups),)
    verdict, codes = outcome(target("8.0", driver="535.104.05", frameworks=(PADDLE,), binaries=binaries))
    assert (verdict, "ptx-newer-than-driver" in codes) == ("fail" if too_new else "pass", too_new)


# As in vLLM 0.10.2, where the largest file is an optional one.
VLLM = (
    binary("vllm", "vllm/_C.abi3.so", code("70", "75", "80", "90", weight=250)),
    binary("vllm", "vllm/_flashmla_C.abi3.so", code("90a", weight=1)),
    binary("vllm", "vllm/vllm_flash_attn/_vllm_fa3_C.abi3.so", code("80", "90a", weight=500)),
)


@pytest.mark.parametrize("mode", ["target", "inspect"])
@pytest.mark.parametrize(("capability", "codes"), [("8.0", []), ("7.5", []), ("6.0", ["file-arch-missing"])])
def test_a_package_is_judged_by_its_main_code_installed_or_as_a_wheel(mode, capability, codes):
    facts = replace(target(capability, binaries=VLLM), mode=mode)
    assert outcome(facts) == ("fail" if codes else "pass", codes)
    assert ("NO CODE" in terminal.render(judge(facts))) == bool(codes)
    assert judge(facts, ignore=["file-arch-missing:vllm"]).verdict == "pass"


def test_a_note_that_asks_for_nothing_waits_for_verbose():
    cufile = binary("nvidia-cufile", "nvidia/cu13/lib/libcufile.so.0", code(ptx=["75"], isa="7.8"))
    result = judge(target("9.0", frameworks=(TORCH,), binaries=(cufile,)))
    assert "runs-by-jit" not in terminal.render(result)
    assert "runs-by-jit" in terminal.render(result, verbose=True)


FILES = {
    "paddle/libs/libphi.so": ("paddle", code("80", weight=10_000), "core"),
    "paddle/base/libpaddle.so": ("paddle", code("70", weight=99), "feature"),
    "paddle/libs/libflashattn.so": ("paddle", code("90", weight=50_000), "feature"),
    "paddle/libs/libcublas.so.11": ("paddle", code("75"), "core"),
    "nvidia/cublas/lib/libcublas.so.12": ("nvidia-cublas-cu12", code("90"), "feature"),
    "ext/ops_11.so": ("ext", code("75"), "core"),
    "ext/ops_12.so": ("ext", code("80", "90"), "core"),
    "ext/hopper.so": ("ext", code("90a", weight=9000), "feature"),
    "ext/tiny.so": ("ext", code(ptx=["50"], weight=89), "feature"),
    "cubins/a.cubin": ("cubins", code("80"), "core"),
    "cubins/b.cubin": ("cubins", code("90"), "core"),
    "optional/libflashattn.so": ("optional", code("90"), "feature"),
}
MANY = target(frameworks=(PADDLE,), binaries=tuple(binary(row[0], path, row[1]) for path, row in FILES.items()))


def test_the_role_of_each_file():
    assert [gpu_code.role(MANY, one) for one in MANY.binaries] == [row[2] for row in FILES.values()]
    assert [name for name in gpu_code.gpu_packages(MANY) if gpu_code.is_optional(MANY, name)] == [
        "nvidia-cublas-cu12",
        "optional",
    ]
    named = replace(MANY, mode="inspect")
    assert [gpu_code.role(named, one) for one in (MANY.binaries[2], MANY.binaries[-1])] == ["feature", "core"]
    assert [gpu_code.role(facts, Binary("/x.so")) for facts in (MANY, named)] == ["unknown", "core"]


@pytest.mark.parametrize(
    ("package", "served", "described"),
    [
        ("paddle", ["none", "native", "none"], "sm_80"),
        ("ext", ["native", "native", "native"], "sm_75"),
        ("cubins", ["none", "native", "native"], "sm_80"),
        ("optional", ["none", "none", "native"], "sm_90"),
        ("absent", ["unknown"] * 3, ""),
    ],
)
def test_a_package_serves_a_card_by_its_main_files_and_their_best_variant(package, served, described):
    assert [gpu_code.service(MANY, package, gpu(capability=one)).kind for one in ("7.5", "8.0", "9.0")] == served
    assert gpu_code.described(MANY, package) == described


def test_which_packages_use_the_gpu():
    facts = target(
        frameworks=(PADDLE, replace(TORCH, gpu_build=False)),
        binaries=(
            binary("torch", "torch/x.so", code("80")),
            binary("plain", "plain/x.so"),
            Binary("x", groups=(code("80"),)),
        ),
        needs=(Need("linked", "cublas", ()), Need("zipper", "z", ())),
    )
    assert gpu_code.gpu_packages(facts) == ["paddle", "linked"]
    assert gpu_code.described(facts, "paddle") == "sm_60 70 75 80 86 90"


def test_ptx_widens_a_files_reach_and_a_loose_file_has_no_role():
    files = [binary("ext", "ext/ptx.so", code(ptx=["70"])), binary("ext", "ext/sass.so", code("80", "90"))]
    facts = target(binaries=(*files, binary("ext", "ext/loose.so", code("70", weight=1), loose=True)))
    assert [gpu_code.role(facts, one) for one in facts.binaries] == ["core", "feature", "unknown"]

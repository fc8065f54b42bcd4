"""Which code runs on which card, and what it asks of the driver."""

from dataclasses import replace

import pytest

from envcheck.analysis import architectures, driver_needs
from envcheck.analysis.architectures import Service
from envcheck.analysis.driver_needs import Demand
from envcheck.facts import Binary, Need, Package
from tests.facts import LINUX, PADDLE, WINDOWS, binary, code, target


@pytest.mark.parametrize(
    ("arch", "card", "as_machine_code", "as_ptx"),
    [
        ("80", "8.0", "native", "jit"),
        ("80", "8.9", "native", "jit"),
        ("86", "8.0", "none", "none"),
        ("75", "8.0", "none", "jit"),
        ("90a", "9.0", "native", "jit"),
        ("100a", "10.3", "none", "none"),
        ("100f", "10.3", "native", "jit"),
        ("100f", "12.0", "none", "none"),
        ("87", "8.7", "native", "jit"),
        ("80", "8.7", "unknown", "jit"),
        ("87", "8.9", "none", "jit"),
        ("odd", "8.0", "none", "none"),
    ],
)
def test_one_target_on_one_card(arch, card, as_machine_code, as_ptx):
    kinds = [architectures.serves(architectures.declared([name]), card).kind for name in (arch, f"compute_{arch}")]
    assert kinds == [as_machine_code, as_ptx]


@pytest.mark.parametrize(
    ("groups", "expected"),
    [
        ((code("80", "86", weight=5), code("70", weight=95)), Service("native", 0.05, "86")),
        ((code("80", "86", weight=4), code("70", weight=96)), Service("unknown", 0.04)),
        ((code("80", weight=1), code("70", weight=99)), Service("unknown", 0.01)),
        ((code("80", weight=10), code("70", "75", weight=90)), Service("native", 0.1, "80")),  # cuDNN 9.1's cnn part
        ((code("80", weight=40), code("90", "100", weight=60)), Service("native", 0.4, "80")),
        ((code("80", weight=2), code(ptx=["70"], weight=98)), Service("jit", 1.0, "70")),
        ((code("80", weight=1), code("70", weight=199)), Service("none", 0.005)),
        ((code(ptx=["70", "80"], isa="7.8", weight=99), code("70", weight=1)), Service("jit", 0.99, "80", "7.8")),
        ((code(ptx=["70"], weight=98), code("70", weight=2)), Service("partial", 0.98, "70")),
        ((replace(code("70"), unknown_entries=True),), Service("unknown")),
        ((), Service("unknown")),
    ],
)
def test_a_files_code_counts_by_weight(groups, expected):
    assert architectures.serves(groups, "8.9") == expected


def test_a_description_leaves_out_strays_that_another_target_covers():
    groups = (code("80", "100", ptx=["80"], weight=950), code("86", "90", weight=49), code("70", weight=1))
    assert architectures.describe(groups) == "sm_80 90 100, PTX 80"
    assert architectures.describe(architectures.without_sass(groups)) == "PTX 80"


@pytest.mark.parametrize(
    ("fields", "cuda"),
    [
        ({"toolkit": "11.8", "linked": ("libcudart.so.12",), "groups": (code("120"),)}, "11.8"),
        ({"toolkit": "11.8", "groups": (code("120"),)}, "11.8"),
        ({"linked": ("libc.so.6", "libcudart.so.11.0"), "groups": (code("120"),)}, "11"),
        ({}, ""),
        ({"groups": (code("70"),)}, ""),
        ({"groups": (code("70", "80"),)}, "11"),
        ({"groups": (code("70", ptx=["70"], isa="8.0"),)}, "12"),
        ({"groups": (replace(code("70"), zstd=True),)}, "12"),
    ],
)
def test_the_cuda_that_a_file_was_built_with(fields, cuda):
    assert driver_needs.cuda_of_file(Binary("x.so", **fields)) == cuda


def test_the_cuda_of_each_package():
    facts = target(
        frameworks=(PADDLE,),
        packages=(Package("fast-cu12"),),
        binaries=(
            binary("paddle", "paddle/libs/libphi.so", code("80"), toolkit="12.0"),
            *(binary("both", f"both/{cuda}.so", code("80"), toolkit=cuda) for cuda in ("9.2", "12.1")),
            binary("fast-cu12", "fast/x.so", code("80"), toolkit="11.8"),
            binary("nvidia-spare", "nvidia/x.so", code("80"), toolkit="13.0"),
            binary("loaded", "loaded/x.so", code("80"), toolkit="13.0", loaded_by=("paddle",)),
            Binary("/named-cu12.so", toolkit="10.2"),
        ),
        needs=(Need("linked", "cudart", ("libcudart.so.12",)), Need("plain", "z", ())),
    )
    expected = {"paddle": "11.8", "both": "9.2", "fast-cu12": "12", "/named-cu12.so": "10.2", "linked": "12"}
    assert driver_needs.built_with(facts) == expected


@pytest.mark.parametrize(
    ("host", "drivers"), [(LINUX, ("520.61.05", "550.54.14", "450.80.02")), (WINDOWS, ("520.06", "551.61", "452.39"))]
)
def test_the_card_the_ptx_and_the_build_each_ask_for_a_driver(host, drivers):
    files = {"libphi.so": "8.4", "libflashattn.so": "8.7"}
    binaries = [binary("paddle", f"paddle/libs/{name}", code(ptx=["70"], isa=isa)) for name, isa in files.items()]
    facts = target("8.9", host=host, frameworks=(PADDLE,), binaries=tuple(binaries))
    about = [("card", "sm_89", "11.8"), ("ptx", "libphi.so", "12.4"), ("build", "paddle", "11.8")]
    assert list(driver_needs.demands(facts)) == [Demand(driver, *rest) for driver, rest in zip(drivers, about)]
    assert (driver_needs.lowest_driver(facts), driver_needs.lowest_driver(target())) == (drivers[1], "")

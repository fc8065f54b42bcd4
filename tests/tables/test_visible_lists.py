"""How CUDA_VISIBLE_DEVICES is read, what a user meant by one that CUDA misreads, and how one is written."""

import pytest

from envcheck.analysis import visible
from tests.facts import gpu, live


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *[(typed, "0,1") for typed in ("0，1", "0、1", "0 1", "0;1", "0.1", "0:1", "[0, 1]", '"0,1"', "０,１", "0-1")],
        ("0-3", "0,1,2,3"),
        ("0..2", "0,1,2"),
        ("0,2-3", "0,2,3"),
        ("0 - 2", "0,1,2"),
        ("cuda:1", "1"),
        ("GPU-ab-1 GPU-cd-2", "GPU-ab-1,GPU-cd-2"),
        *[(typed, "") for typed in ("", "0", "0, 1", "0,1,", "0\r", "-1", '"-1"', "0,-1", "all", "NoDevFiles")],
        ("GPU-ab-1,MIG-GPU-cd-2/1/0", ""),
    ],
)
def test_what_was_meant(typed, meant):
    assert ",".join(visible.meant(typed)) == meant


CARDS = (gpu("0", uuid="GPU-aa"), gpu("1", uuid="GPU-ab", mig="parent"), gpu("1:0", uuid="MIG-c", mig="instance"))


@pytest.mark.parametrize(
    ("value", "items", "rejected"),
    [
        ("1, 0", ["1", "0"], None),
        ("+1x,00", ["1", "0"], None),
        ("0,", ["0"], None),
        ("0,2,1", ["0"], "2"),
        ("0,GPU-ab", ["0"], "GPU-ab"),
        ("1,01", [], "01"),
        (" GPU-AA,MIG-c", ["GPU-AA", "MIG-c"], None),
        ("MIG-GPU-ab/1/0", ["MIG-GPU-ab/1/0"], None),
        ("GPU-a", [], "GPU-a"),
        ("MIG-", [], "MIG-"),
        ("GPU-aa,1", ["GPU-aa"], "1"),
    ],
)
def test_how_the_driver_reads_a_list(value, items, rejected):
    assert visible.select(value, CARDS) == (items, rejected)


BACKWARDS = (gpu("0", cuda_index=2), gpu("1"), gpu("2", cuda_index=0))


@pytest.mark.parametrize(
    ("cards", "own", "expected"),
    [
        ((gpu("0"), gpu("1"), gpu("2")), None, ["0,1"]),
        (BACKWARDS, None, ["PCI_BUS_ID", "0,1"]),
        (BACKWARDS, "5, 6,7x", ["6,7"]),
        (BACKWARDS, "GPU-a,GPU-b,GPU-c", ["GPU-b,GPU-c"]),
        ((gpu("1", cuda_index=1), gpu("2", cuda_index=0)), None, ["0,1"]),
        ((gpu("0", uuid="MIG-a", mig="instance"), gpu("1", uuid="GPU-b")), None, ["MIG-a,GPU-b"]),
        ((gpu("0", uuid="GPU-a", cuda_index=None), gpu("1", uuid="", cuda_index=None)), None, ["GPU-a,1"]),
    ],
)
def test_how_to_keep_the_first_two_cards(cards, own, expected):
    facts = live(*cards, environment={visible.VARIABLE: own} if own else {})
    assert list(visible.variables_to_keep(facts, cards[:2]).values()) == expected

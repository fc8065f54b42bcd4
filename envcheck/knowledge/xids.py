"""The Xid events that NVIDIA's driver writes to the kernel log."""

from __future__ import annotations

from . import load


def _field(number: int, name: str) -> str:
    return next((str(row[name]) for row in load("xids")["xids"] if row["number"] == number), "")


def kind(number: int) -> str:
    """hardware, firmware, application, link or notice. Empty for a number beyond the table."""
    return _field(number, "kind")


def is_hardware(number: int) -> bool:
    return kind(number) == "hardware"


def meaning(number: int) -> str:
    """A few English words. Empty for a number beyond the table."""
    return _field(number, "meaning")

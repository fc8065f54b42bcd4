"""What the formats have in common: names, markers, and what an address says about a build."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..facts.software import normalised
from ..tables.versions import short

VENDORS = ("torch", "paddle")
TORCHS = re.compile("torch(vision|audio)?|xformers")
FLAVOUR = re.compile(r"/(cpu|cu[0-9]{2,3}|rocm[0-9.]+|xpu|dcu)(?=/|$)")
WHEEL = re.compile(r"([A-Za-z0-9_.]+)-([0-9][^-]*)-[^/\\]*\.whl")


class Target(NamedTuple):
    """The machine that a list is read for."""

    python: str
    system: str  # linux or windows
    machine: str  # x86_64 or aarch64

    def meets(self, marker: str, **more: object) -> bool:
        """Raises ValueError for a marker that cannot be understood."""
        if not marker:
            return True
        from packaging.markers import Marker  # slow to import, and `pip freeze` has no markers

        windows = self.system == "windows"
        full = self.python if self.python != short(self.python) else f"{self.python}.9"  # a late patch is the usual
        values: dict[str, object] = {
            "python_version": short(self.python),
            "python_full_version": full,
            "implementation_version": full,
            "implementation_name": "cpython",
            "platform_python_implementation": "CPython",
            "os_name": "nt" if windows else "posix",
            "sys_platform": "win32" if windows else "linux",
            "platform_system": self.system.title(),
            "platform_machine": "AMD64" if windows and self.machine == "x86_64" else self.machine,
            "platform_release": "0",
            "extra": "",
        }
        try:
            return Marker(marker).evaluate({**values, **more})  # type: ignore[dict-item]
        except KeyError as error:
            raise ValueError(marker) from error


def flavour_of_index(address: str, framework: str) -> str:
    """cu121 for PyTorch's .../whl/cu121, and for a mirror of it; the same for Paddle's."""
    match = FLAVOUR.search(address) if framework in VENDORS and framework in address.lower() else None
    if framework == "torch" and address.endswith("/torch_stable.html") and not match:
        return "several"
    return match[1] if match else ""


def vendor_of(package: str) -> str:
    """The framework whose own index would serve it."""
    return "paddle" if package.startswith("paddlepaddle") else "torch" if TORCHS.fullmatch(package) else ""


def wheel_at(address: str) -> tuple[str, str]:
    """The name and the version in a wheel's path or address."""
    match = WHEEL.fullmatch(
        re.split(r"[/\\]", re.split("[#?]", address)[0].replace("%2B", "+").replace("%2b", "+"))[-1]
    )
    return (normalised(match[1]), match[2]) if match else ("", "")

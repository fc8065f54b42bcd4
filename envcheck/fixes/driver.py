"""Fixes that change the driver."""

from __future__ import annotations

from ..analysis import driver_needs
from ..facts import Facts
from ..findings import Fix
from ..knowledge import cuda, gpus
from ..knowledge.versions import parts
from ..text import Text
from .actions import InstallDriver
from .steps import fix_of

JETPACK = Text(
    "On Jetson the driver is part of JetPack: flash a release that matches the build.",
    "Jetson 的驱动属于 JetPack：请刷写与此安装包匹配的版本。",
)
NO_ONE_DRIVER = Text(
    "No one driver will do: {gpu} is supported up to branch {last}, and {lowest} or later is needed.",
    "没有一个驱动能同时满足：{gpu} 最高只支持 {last} 分支，而这里需要 {lowest} 或更新的版本。",
)


def newer_driver(facts: Facts, version: str = "") -> Fix:
    """A driver that runs this CUDA version, and still supports every GPU."""
    return driver_from(facts, cuda.driver_floor(version, cuda.driver_numbering(facts)) if version else "")


def driver_from(facts: Facts, lowest: str) -> Fix:
    if facts.host.jetson:
        return Fix(JETPACK)
    limits = [(gpus.architecture(gpu.capability).last_driver, gpu.name or gpu.label) for gpu in facts.visible_gpus]
    limits += [(gpus.last_driver_for(card.device_id), f"PCI {card.pci}") for card in facts.hardware.cards or ()]
    last, oldest = min((limit for limit in limits if limit[0]), key=lambda limit: limit[0], default=("", ""))
    numbering = cuda.driver_numbering(facts)
    needed = max([lowest, *(driver_needs.for_card(gpu, numbering).driver for gpu in facts.visible_gpus)], key=parts)
    if cuda.past_branch(needed, last):
        return Fix(NO_ONE_DRIVER(gpu=oldest, last=last, lowest=needed))
    if facts.saw("environment"):  # one reboot should do for all that is installed, not only for this finding
        needed = max(needed, driver_needs.lowest_driver(facts), key=parts)
    advised = "" if lowest else cuda.advised_branch()
    return fix_of(facts, InstallDriver(max(advised, needed, key=parts), last, oldest))

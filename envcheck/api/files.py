"""Facts about named wheels, libraries and folders."""

from __future__ import annotations

from dataclasses import replace
from typing import Iterable, Sequence

from ..facts import Facts
from ..probes import targets
from ..probes.inspection import add_files


def read_files(paths: Sequence[str], target_gpus: Iterable[str], target_driver: str | None) -> Facts:
    gpus, driver = targets.target_gpus(target_gpus), targets.target_driver(target_driver)
    return add_files(replace(Facts.new("inspect"), gpus=gpus, driver=driver), paths)

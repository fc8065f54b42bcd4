"""What a check is asked to do."""

from __future__ import annotations

from typing import Iterable, NamedTuple

from ..facts import Driver, Gpu


class Options(NamedTuple):
    python: str | None = None
    run: bool = True
    deep: bool = False
    timeout: float = 120
    expect_gpus: int | None = None
    target_gpus: tuple[Gpu, ...] = ()
    target_driver: Driver = Driver()
    imports: tuple[str, ...] = ()  # the user's own modules
    variables: Iterable[str] = ()  # those that the rules read
    image: bool = False  # the environment is an image's, so no GPU is asked even if there is no target

    @property
    def mode(self) -> str:
        for_targets = self.image or self.target_gpus or self.target_driver.version
        return "target" if for_targets else "live" if self.run else "no-run"

"""The Python API. Beside it, a module for each kind of input turns that into facts, and `judging` judges them.

Every command imports this file, so each function imports its own part.
"""

from __future__ import annotations

import os
from typing import BinaryIO, Callable, Iterable, Sequence, Union, cast

from ..errors import InputError
from ..facts import Facts
from ..findings import Finding, Skipped
from ..result import Plan, PlanStep, Result
from ..version import __version__
from .judging import Judging

__all__ = ["Facts", "Finding", "InputError", "Plan", "PlanStep", "Result", "Skipped", "__version__", "check", "explain"]

Source = Union[str, bytes, "os.PathLike[str]", BinaryIO]


def check(
    python: str | os.PathLike[str] | None = None,
    *,
    run: bool = True,
    deep: bool = False,
    timeout: float = 120,
    expect_gpus: int | None = None,
    target_gpus: Iterable[str] = (),
    target_driver: str | None = None,
    imports: Iterable[str] = (),
    image: str | os.PathLike[str] | None = None,
    lang: str = "en",
    strict: bool = False,
    ignore: Iterable[str] = (),
    progress: Callable[[str], None] | None = None,
) -> Result:
    """Check this machine, or judge an environment or a saved `image` for `target_gpus`. Bad input raises InputError."""
    from .environments import observe

    judging = Judging(lang, strict, ignore)
    facts = observe(
        python,
        run=run,
        deep=deep,
        timeout=timeout,
        expect_gpus=expect_gpus,
        target_gpus=target_gpus,
        target_driver=target_driver,
        imports=imports,
        image=image,
        progress=progress,
    )
    return judging(facts)


def explain(
    log: Source | Sequence[Source], *, lang: str = "en", strict: bool = False, ignore: Iterable[str] = ()
) -> Result:
    """Name the cause in a log. A str or bytes is the log itself; give a file as a Path, or opened in binary mode.

    A folder's Path, or a list, stands for the logs of one job.
    """
    from .logs import read_job

    judging = Judging(lang, strict, ignore)
    return judging(read_job(log if isinstance(log, (list, tuple)) else [cast(Source, log)]))

"""Facts about an installed environment, on this machine or in an image."""

from __future__ import annotations

import os
from typing import Callable, Iterable, Mapping

from ..errors import InputError
from ..facts import Facts
from ..probes import targets
from ..probes.collect import collect
from ..probes.files import LOCAL
from ..probes.options import Options
from ..probes.software.project import find_environment
from .judging import as_iterable, rule_variables

LONGEST_TIMEOUT = 86_400


def observe(
    python: str | os.PathLike[str] | None = None,
    *,
    run: bool = True,
    deep: bool = False,
    timeout: float = 120,
    expect_gpus: int | None = None,
    target_gpus: Iterable[str] = (),
    target_driver: str | None = None,
    progress: Callable[[str], None] | None = None,
    environment: Mapping[str, str] = os.environ,
    imports: Iterable[str] = (),
    image: str | os.PathLike[str] | None = None,
) -> Facts:
    gpus, driver = targets.target_gpus(as_iterable(target_gpus)), targets.target_driver(target_driver)
    refuse_bad_options(run, deep, timeout, expect_gpus)
    if expect_gpus is not None and (gpus or driver.version):
        raise InputError("--expect-gpus counts this machine's GPUs, so it cannot go with a target")
    options = Options(None if python is None else os.fspath(python), run, deep, timeout, expect_gpus, gpus, driver)
    options = options._replace(imports=_modules(imports, run), variables=rule_variables())
    if image is None:
        return collect(options, environment, progress=progress)
    if deep or options.imports or expect_gpus is not None:
        raise InputError("nothing in an image is run, so --image cannot go with --deep, --import or --expect-gpus")
    from ..probes.image.collect import collect_image

    return collect_image(os.fspath(image), options, progress)


def project_environment(variables: Mapping[str, str]) -> str:
    """The folder of the environment of the project in or above the working folder, if there is one."""
    return find_environment(LOCAL, LOCAL.working_folder(), variables)[1]


def refuse_bad_options(
    run: bool, deep: bool, timeout: float, expect_gpus: int | None, imports: Iterable[str] = ()
) -> None:
    if deep and not run:
        raise InputError("--deep cannot go with --no-run")
    if not 0 < timeout <= LONGEST_TIMEOUT:
        raise InputError(f"--timeout must be above 0 and at most {LONGEST_TIMEOUT} seconds")
    if expect_gpus is not None and expect_gpus < 0:
        raise InputError("--expect-gpus cannot be negative")
    _modules(imports, run)


def _modules(named: Iterable[str], run: bool) -> tuple[str, ...]:
    modules = tuple(dict.fromkeys(name.strip() for listed in as_iterable(named) for name in listed.split(",")))
    for module in modules:
        if not all(part.isidentifier() for part in module.split(".")):
            raise InputError(f"--import: {module!r} is not a module's name, such as cv2 or myapp.models")
    if modules and not run:
        raise InputError("--import cannot go with --no-run")
    return modules

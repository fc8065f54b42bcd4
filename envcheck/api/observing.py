"""Facts about a machine, an image, a requirements file or named files."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Callable, Iterable, Mapping, Sequence

from ..errors import InputError
from ..facts import Facts
from .judging import as_iterable

LONGEST_TIMEOUT = 86_400


def observe(
    python: str | os.PathLike[str] | None = None,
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
    from ..probes import targets
    from ..probes.collect import collect
    from ..probes.options import Options

    gpus, driver = targets.target_gpus(as_iterable(target_gpus)), targets.target_driver(target_driver)
    refuse_bad_options(run, deep, timeout, expect_gpus)
    if expect_gpus is not None and (gpus or driver.version):
        raise InputError("--expect-gpus counts this machine's GPUs, so it cannot go with a target")
    options = Options(None if python is None else os.fspath(python), run, deep, timeout, expect_gpus, gpus, driver)
    options = options._replace(imports=_modules(imports, run))
    if image is None:
        return collect(options, environment, progress=progress)
    if deep or options.imports or expect_gpus is not None:
        raise InputError("nothing in an image is run, so --image cannot go with --deep, --import or --expect-gpus")
    from ..probes.image.collect import collect_image

    return collect_image(os.fspath(image), options, progress)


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


def read_requirements(
    path: str | os.PathLike[str],
    python: str | os.PathLike[str] | None = None,
    target_gpus: Iterable[str] = (),
    target_driver: str | None = None,
    target_python: str | None = None,
    target_os: str | None = None,
) -> Facts:
    """The facts that installing a requirements file, a lock file or a conda export would leave."""
    from .. import requirements
    from ..fixes import as_listed

    source = requirements.read_source(os.fspath(path))
    stated = requirements.stated_python(source) if python is None else ""
    facts = _machine(
        python, target_gpus, target_driver, stated or None if target_python is None else target_python, target_os
    )
    listing = requirements.read_listing(
        source, requirements.Target(facts.python.version, facts.host.system, facts.host.machine)
    )
    is_assumed = python is None and target_python is None and not stated
    return as_listed.first_installed(facts, replace(listing, python_assumed=is_assumed))


def _machine(
    python: str | os.PathLike[str] | None,
    target_gpus: Iterable[str],
    target_driver: str | None,
    target_python: str | None,
    target_os: str | None,
) -> Facts:
    from ..probes import targets, unbuilt
    from ..probes.options import Options

    if python is not None and target_python is not None:
        raise InputError("--python cannot go with --target-python")
    gpus, driver = targets.target_gpus(as_iterable(target_gpus)), targets.target_driver(target_driver)
    options = Options(None if python is None else os.fspath(python), False, target_gpus=gpus, target_driver=driver)
    return unbuilt.collect_machine(options, unbuilt.target_python(target_python), target_os)


def read_files(paths: Sequence[str], target_gpus: Iterable[str], target_driver: str | None) -> Facts:
    from ..probes import targets
    from ..probes.inspection import add_files

    gpus, driver = targets.target_gpus(target_gpus), targets.target_driver(target_driver)
    return add_files(replace(Facts.new("inspect"), gpus=gpus, driver=driver), paths)


def observe_for_advice(
    python: str | None,
    target_gpus: Sequence[str],
    target_driver: str | None,
    target_python: str | None,
    target_os: str | None,
) -> Facts:
    """The user's environment if the advice is for one that is here; else only the machine that it will be on."""
    from ..probes import unbuilt

    python = python or (None if target_python else unbuilt.users_python())
    machine = _machine(python, target_gpus, target_driver, target_python, target_os)
    if not python or not machine.host.kernel:
        return replace(machine, python=replace(machine.python, executable="python"))
    facts = observe(python, run=False, target_gpus=target_gpus, target_driver=target_driver)
    if facts.python.externally_managed:  # the system's own is no place for it
        return replace(machine, python=replace(machine.python, executable="python"))
    return facts

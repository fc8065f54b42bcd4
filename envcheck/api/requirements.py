"""Facts about packages that are not installed yet, and the machine that they are for."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Iterable, Sequence

from .. import requirements
from ..errors import InputError
from ..facts import Facts
from ..fixes import predict
from ..probes import targets
from ..probes.collect import collect_machine
from ..probes.options import Options
from ..probes.software import interpreter
from ..rules.discovery import variables
from .environments import observe
from .judging import as_iterable


def read_requirements(
    path: str | os.PathLike[str],
    python: str | os.PathLike[str] | None = None,
    target_gpus: Iterable[str] = (),
    target_driver: str | None = None,
    target_python: str | None = None,
    target_os: str | None = None,
) -> Facts:
    """The facts that installing a requirements file, a lock file or a conda export would leave."""
    source = requirements.read_source(os.fspath(path))
    stated = requirements.stated_python(source) if python is None else ""
    facts = _machine(
        python, target_gpus, target_driver, stated or None if target_python is None else target_python, target_os
    )
    listing = requirements.read_listing(
        source, requirements.Target(facts.python.version, facts.host.system, facts.host.machine)
    )
    is_assumed = python is None and target_python is None and not stated
    return predict.of_listing(facts, replace(listing, python_assumed=is_assumed))


def _machine(
    python: str | os.PathLike[str] | None,
    target_gpus: Iterable[str],
    target_driver: str | None,
    target_python: str | None,
    target_os: str | None,
) -> Facts:
    if python is not None and target_python is not None:
        raise InputError("--python cannot go with --target-python")
    gpus, driver = targets.target_gpus(as_iterable(target_gpus)), targets.target_driver(target_driver)
    options = Options(None if python is None else os.fspath(python), False, target_gpus=gpus, target_driver=driver)
    options = options._replace(variables=variables())
    return collect_machine(options, targets.target_python(target_python), target_os)


def observe_for_advice(
    python: str | None,
    target_gpus: Sequence[str],
    target_driver: str | None,
    target_python: str | None,
    target_os: str | None,
) -> Facts:
    """The user's environment if the advice is for one that is here; else only the machine that it will be on."""
    python = python or (None if target_python else interpreter.active(os.environ) or None)
    machine = _machine(python, target_gpus, target_driver, target_python, target_os)
    if not python or not machine.host.kernel:
        return replace(machine, python=replace(machine.python, executable="python"))
    facts = observe(python, run=False, target_gpus=target_gpus, target_driver=target_driver)
    if facts.python.externally_managed:  # the system's own is no place for it
        return replace(machine, python=replace(machine.python, executable="python"))
    return facts

"""The facts of an image: those that `--no-run` would collect inside it, for GPUs outside."""

from __future__ import annotations

import os
import sys
from dataclasses import replace
from typing import Callable

from ...errors import InputError
from ...facts import Driver, Facts, Gpu, Image
from ...tables import gpus
from ..collect import survey
from ..machine import devices
from ..options import Options
from ..running.processes import Children
from ..running.runner import Runner
from . import pythons, system
from .opening import opened
from .tree import FolderTree

MOST_UNREADABLE = 5


def collect_image(path: str, options: Options, progress: Callable[[str], None] | None = None) -> Facts:
    """Without a target, the GPUs and the driver are those of this machine."""
    if sys.platform == "win32":
        raise InputError("--image needs Linux or macOS; on Windows, run envcheck in WSL")
    own_machine = ""
    if not options.target_gpus:
        targets, driver = _own_gpus(options.timeout)
        options = options._replace(
            target_gpus=targets, target_driver=options.target_driver if options.target_driver.version else driver
        )
        own_machine = os.uname().machine if targets else ""
    options = options._replace(run=False, image=True)
    needs_arm = any(gpus.needs_arm(gpu.name) for gpu in options.target_gpus)
    machine = own_machine or ("aarch64" if needs_arm else "x86_64")
    with opened(path, machine, progress) as (files, manifest):
        host, environment = system.enter(files, manifest)
        python, others = pythons.choose(files, environment, options.python)
        # A search may meet closed folders. Only those that the check itself needs leave its answer open.
        unreadable = files.unreadable if isinstance(files, FolderTree) else []
        unreadable.clear()
        with Children() as closed:  # so that no probe can start a program
            runner = Runner(closed, environment, options.timeout)
        facts = survey(options, runner, host, python)
    image = Image(
        path=path,
        user=manifest.user if files.user else "",
        has_settings=manifest.variables is not None,
        own_machine=own_machine,
        other_pythons=tuple(others),
        unreadable=tuple(dict.fromkeys(unreadable))[:MOST_UNREADABLE],
    )
    return replace(facts, image=image)


def _own_gpus(timeout: float) -> tuple[tuple[Gpu, ...], Driver]:
    with Children() as children:
        nvml = devices.ask_nvml(Runner(children, os.environ, timeout))
    models = {
        gpu.name: gpu.capability for gpu in devices.listed_by(nvml) if gpu.capability and gpu.mig in ("", "parent")
    }
    version = nvml.data.get("driver", {}).get("version", "")
    targets = tuple(Gpu(name, name, capability, source="target") for name, capability in models.items())
    return targets, Driver(version, "target") if version else Driver()

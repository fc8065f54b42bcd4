"""The facts of an image: those that `--no-run` would collect inside it, for GPUs outside."""

from __future__ import annotations

import os
import re
import sys
from dataclasses import replace
from typing import Callable

from ...errors import InputError
from ...facts import Driver, Facts, Gpu, Host, Image
from ...knowledge import gpus
from ..collect import survey
from ..machine import devices
from ..machine.host import can_hold_cache, os_release
from ..options import Options
from ..running.processes import Children
from ..running.runner import Runner
from . import pythons
from .entry_point import EntryPoint
from .manifests import Manifest
from .opening import opened
from .tree import WRITE, FolderTree, Tree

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
        host, environment = _enter(files, manifest)
        entry_point = EntryPoint(files, environment, manifest.command)
        python, others = pythons.choose(files, environment, options.python)
        # Unreadable folders count from here on: those met in the search for a Python do not affect the verdict.
        unreadable = files.unreadable if isinstance(files, FolderTree) else []
        unreadable.clear()
        with Children() as closed:  # so that no probe can start a program
            runner = Runner(closed, environment, options.timeout)
        facts = survey(options, runner, host, python)
    image = Image(
        path=path,
        user=manifest.user if files.user else "",
        has_settings=manifest.variables is not None,
        entry_scripts=tuple(entry_point.scripts),
        entry_sets=tuple(entry_point.sets),
        entry_unread=tuple(name for name, is_known in entry_point.sets.items() if not is_known),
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


DOCKERS_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def _enter(files: Tree, manifest: Manifest) -> tuple[Host, dict[str, str]]:
    """Sets the tree's user and working folder, as an engine would. With the host come the variables."""
    name, files.user, home = _account(files, manifest.user.partition(":")[0] or "0")
    files.folder = files.absolute(manifest.working_folder or "/")
    stated = (variable.partition("=") for variable in manifest.variables or ())
    environment = {"PATH": DOCKERS_PATH, "HOME": home, **{key: value for key, equals, value in stated if equals}}
    # A plan switches to root, unless the user has packages of their own, which root's pip would not see.
    files.writer = files.user if files.paths_in(f"{environment['HOME']}/.local/lib", "python") else 0
    system, family = os_release(files)
    machine = manifest.machine or _machine(files, environment["PATH"])
    host = Host(
        system="linux",
        os=system,
        os_family=family,
        machine=machine,
        libc=_glibc(files, machine),
        container="docker",
        shell="dockerfile",
        user=name,
        root=files.writer == 0,
        home=environment["HOME"],
        home_usable=can_hold_cache(files, environment["HOME"], lambda path: files.allows(files.user, path, WRITE)),
    )
    return host, environment


def _account(files: Tree, user: str) -> tuple[str, int, str]:
    """The name, uid and home of a user who is given by name or number."""
    for row in re.findall(
        r"^([^:\n]*):[^:\n]*:([0-9]{1,10}):[^:\n]*:[^:\n]*:([^:\n]*)", files.read_text("/etc/passwd"), re.MULTILINE
    ):
        if user in row[:2]:
            return row[0], int(row[1]), row[2] or "/"
    uid = int(user) if re.fullmatch("[0-9]{1,10}", user) else 0
    return ("root", 0, "/root") if uid == 0 else ("", uid, "/")


def _machine(files: Tree, path: str) -> str:
    programs = filter(None, (files.read_links(files.which(name, path)) for name in ("sh", "env", "python3")))
    return next((program.machine for program in programs), "")


def _glibc(files: Tree, machine: str) -> str:
    folders = (f"{prefix}/{name}" for name in (f"lib/{machine}-linux-gnu", "lib64", "lib") for prefix in ("", "/usr"))
    banners = (re.search(rb"release version ([0-9]+\.[0-9]+)", files.read_bytes(f"{one}/libc.so.6")) for one in folders)
    return next((banner[1].decode() for banner in banners if banner), "")

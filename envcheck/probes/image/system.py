"""The system that an image's programs would find: its variables, its user, its OS and its glibc."""

from __future__ import annotations

import re

from ...facts import Host
from ..machine.host import can_hold_cache, os_release
from .manifests import Manifest
from .tree import WRITE, Tree

DOCKERS_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def enter(files: Tree, manifest: Manifest) -> tuple[Host, dict[str, str]]:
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

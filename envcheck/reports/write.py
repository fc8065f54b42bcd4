"""Write a ticket so that a reader sees all of it or nothing."""

from __future__ import annotations

import os
import re
import socket
import time
from contextlib import suppress
from itertools import count
from typing import Iterable

from ..errors import InputError
from ..output.sanitize import one_line

STEM = "envcheck-report"


def check_destination(destination: str | None, inputs: Iterable[str] = ()) -> None:
    """Refuse, before a slow check, a file that has no folder or that is one of the inputs. "-" is standard input."""
    if destination is None or _is_folder(destination):
        return
    if not destination or "\0" in destination or not os.path.isdir(os.path.dirname(destination) or os.curdir):
        raise InputError("-o needs a file in a folder that exists, or a folder with / at its end")
    for name in inputs if os.path.isfile(destination) else ():
        with suppress(OSError):
            if os.path.samestat(os.stat(destination), os.stat(0 if name == "-" else name)):
                raise InputError(f"-o {one_line(destination)} would write over the input; name another file")


def save(text: str, destination: str | None) -> str:
    """Gives the path written. `destination` is a file to replace, a folder, or None for the current folder."""
    data = text.encode("utf-8", "replace")
    try:
        path = _new_path(destination) if destination is None or _is_folder(destination) else destination
        # Renaming would replace a device, a pipe or the shell's own descriptor.
        if path.startswith(("/dev/std", "/dev/fd/")) or (os.path.exists(path) and not os.path.isfile(path)):
            with open(path, "ab") as stream:
                stream.write(data)
        else:
            _replace(os.path.realpath(path), data)
    except OSError as error:
        where = "in the current folder" if destination is None else f"to {one_line(destination)}"
        raise InputError(f"cannot write the report {where}: {error.strerror}; name another place with -o") from None
    return path


def _is_folder(destination: str) -> bool:
    return destination.endswith(("/", os.sep)) or os.path.isdir(destination)


def _new_path(folder: str | None) -> str:
    """A fleet's folder needs the host in each name. The default file is meant for a public ticket, and has none."""
    now = time.strftime("%Y%m%d-%H%M%S")
    if folder is None:
        names = (f"{STEM}-{now}-{number}.md" if number > 1 else f"{STEM}-{now}.md" for number in count(1))
        return next(name for name in names if not os.path.lexists(name))
    os.makedirs(folder, exist_ok=True)
    host = re.sub(r"[^\w-]", "_", socket.gethostname().partition(".")[0])[:63]
    return os.path.join(folder, f"{STEM}-{host}-{now}-{os.urandom(3).hex()}.md")  # containers often share a host name


def _replace(path: str, data: bytes) -> None:
    # Hidden, so that DIR/* never matches it. Unlike tempfile's, its mode follows the umask, for a shared folder.
    temporary = os.path.join(os.path.dirname(path), f".{STEM}-{os.urandom(8).hex()}.tmp")
    try:
        with open(temporary, "xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())  # NFS tells of a full disk only now
        os.replace(temporary, path)
    finally:
        with suppress(OSError):
            os.remove(temporary)

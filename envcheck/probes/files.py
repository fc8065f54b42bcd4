"""Look at files that may be absent, unreadable, endless or not files at all."""

from __future__ import annotations

import os
import shutil
import stat
import sys
from typing import Iterator

from .. import binaries
from ..binaries import Links
from ..facts import Binary

LARGEST = 16 << 20


class Files:
    """This machine's files. The probes read through nothing else, so that a subclass with another root can show
    them an image or a recorded machine. Paths are spelled as a program under that root spells them. Nothing raises."""

    is_image = False

    def resolve(self, path: str) -> str:
        """With every link followed."""
        return os.path.realpath(path)

    def working_folder(self) -> str:
        try:
            return os.getcwd()
        except OSError:  # it was deleted
            return ""

    def absolute(self, path: str) -> str:
        return os.path.abspath(path)

    def is_file(self, path: str) -> bool:
        return os.path.isfile(path)

    def is_dir(self, path: str) -> bool:
        return os.path.isdir(path)

    def is_link(self, path: str) -> bool:
        return os.path.islink(path)

    def can_read(self, path: str) -> bool:
        """A folder must also let one in."""
        return os.access(path, os.R_OK) and (os.access(path, os.X_OK) or not os.path.isdir(path))

    def can_write(self, path: str) -> bool:
        return os.access(path, os.W_OK)

    def is_users_own(self, path: str) -> bool:
        """Windows gives no owner here, so there it means: in the home folder, or in the working folder."""
        if sys.platform == "win32":
            return self.exists(path) and path.startswith((os.path.expanduser("~"), self.working_folder()))
        try:
            return os.stat(path).st_uid == os.geteuid()
        except OSError:
            return False

    def size_of(self, path: str) -> int | None:
        try:
            return os.path.getsize(path)
        except (OSError, ValueError):
            return None

    def names_in(self, folder: str) -> list[str]:
        try:
            return sorted(os.listdir(folder))
        except (OSError, ValueError):
            return []

    def read_bytes(self, path: str, limit: int = LARGEST) -> bytes:
        try:
            if not stat.S_ISREG(os.stat(path).st_mode):  # opening a pipe would wait for ever
                return b""
            with open(path, "rb") as file:
                return file.read(limit)
        except (OSError, ValueError):
            return b""

    def read_binary(self, path: str, thorough: bool = False) -> Binary:
        return binaries.read_file(path, thorough)

    def read_links(self, path: str) -> Links | None:
        return binaries.read_links(path)

    def which(self, program: str, search_path: str | None) -> str:
        return shutil.which(program, path=search_path) or ""

    # The rest is built on the methods above.

    def exists(self, path: str) -> bool:
        return self.size_of(path) is not None

    def read_text(self, path: str, limit: int = LARGEST) -> str:
        return self.read_bytes(path, limit).decode(errors="replace")

    def paths_in(self, folder: str, prefix: str = "") -> list[str]:
        return [os.path.join(folder, name) for name in self.names_in(folder) if name.startswith(prefix)]

    def walk(self, folder: str) -> Iterator[str]:
        """Every file below a folder. Links to folders are not followed."""
        waiting = [folder]
        while waiting:
            for path in self.paths_in(waiting.pop()):
                if not self.is_dir(path):
                    yield path
                elif not self.is_link(path):
                    waiting.append(path)


LOCAL = Files()

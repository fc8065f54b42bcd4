"""Files under another root. Links are followed here, one step at a time, so that none can lead out of it."""

from __future__ import annotations

import contextlib
import os
import posixpath
import stat
from typing import ContextManager, Iterator

from ...binaries import Links, formats
from ...binaries.source import Damaged, Source, Unsupported, file_source, open_regular, why_unreadable
from ...facts import Binary
from ..files import LARGEST, Files

MAX_LINKS = 40  # in one path, as in Linux
READ, WRITE, ENTER = 4, 2, 1


class Node:
    """A file, a folder or a link. An image has hundreds of thousands, hence the slots."""

    __slots__ = ("children", "kind", "layer", "mode", "offset", "owner", "size", "stored_in", "target")

    def __init__(self, kind: str, mode: int = 0o755, owner: int = 0, size: int = 0, target: str = "") -> None:
        self.kind, self.mode, self.owner, self.size, self.target = kind, mode, owner, size, target
        self.children: dict[str, Node] | None = {} if kind == "folder" else None
        self.layer = 0  # the last that wrote it, or wrote within it
        self.stored_in = self.offset = 0  # the layer that holds its content, which for a hard link may be a lower one


class Tree(Files):
    is_image = True

    def __init__(self) -> None:
        self.top = Node("folder")
        self.user, self.folder = 0, "/"  # the uid that programs run as, and their working folder
        self.writer = 0  # the uid that a Dockerfile's further lines would run as

    def content(self, real: str, node: Node) -> ContextManager[Source]:
        """Of a regular file. It may raise OSError."""
        raise NotImplementedError

    def children(self, real: str, node: Node) -> dict[str, Node]:
        return node.children or {}

    def trace(self, path: str, follow: bool = True) -> tuple[str, list[Node]]:
        """The path without links, and the nodes from the root to it: none if it does not exist."""
        waiting = posixpath.join(self.folder, path).split("/")[::-1]
        reals, nodes, links = [""], [self.top], 0
        while waiting:
            name = waiting.pop()
            if name in ("", "."):
                continue
            if name == ".." and nodes[-1].kind == "folder":
                del reals[max(len(reals) - 1, 1) :], nodes[max(len(nodes) - 1, 1) :]  # the root is its own parent
                continue
            node = self.children(reals[-1], nodes[-1]).get(name)
            if node is None or links > MAX_LINKS:
                return posixpath.normpath("/".join([reals[-1], name, *reversed(waiting)])), []
            if node.kind == "link" and (follow or waiting):
                links += 1
                waiting += node.target.split("/")[::-1]
                if node.target.startswith("/"):
                    del reals[1:], nodes[1:]
            else:
                reals.append(f"{reals[-1]}/{name}")
                nodes.append(node)
        return reals[-1] or "/", nodes

    def find(self, path: str, follow: bool = True) -> tuple[str, Node | None]:
        real, nodes = self.trace(path, follow)
        return real, nodes[-1] if nodes and path else None

    def open(self, path: str) -> ContextManager[Source]:
        real, node = self.find(path)
        if not node or node.kind != "file":
            raise FileNotFoundError("not a regular file" if node else "No such file or directory")
        return self.content(real, node)

    def _kind(self, path: str, follow: bool = True) -> str:
        node = self.find(path, follow)[1]
        return node.kind if node else ""

    def allows(self, user: int, path: str, right: int) -> bool:
        """Groups are left out: a right that the group has counts as the user's, which raises no false alarm."""

        def has(node: Node, wanted: int) -> bool:
            granted = node.mode >> 6 if node.owner == user else node.mode >> 3 | node.mode
            return user == 0 or bool(granted & wanted)

        nodes = self.trace(path)[1]
        return bool(nodes) and has(nodes[-1], right) and all(has(node, ENTER) for node in nodes[:-1])

    def resolve(self, path: str) -> str:
        return self.trace(path)[0]

    def working_folder(self) -> str:
        return self.folder

    def absolute(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self.folder, path))

    def is_file(self, path: str) -> bool:
        return self._kind(path) == "file"

    def is_dir(self, path: str) -> bool:
        return self._kind(path) == "folder"

    def is_link(self, path: str) -> bool:
        return self._kind(path, follow=False) == "link"

    def can_read(self, path: str) -> bool:
        return self.allows(self.user, path, READ) and (self.allows(self.user, path, ENTER) or not self.is_dir(path))

    def can_write(self, path: str) -> bool:
        return self.allows(self.writer, path, WRITE)

    def is_users_own(self, path: str) -> bool:
        """Whoever built the image put all of it there."""
        return self.exists(path)

    def size_of(self, path: str) -> int | None:
        node = self.find(path)[1]
        return node.size if node else None

    def names_in(self, folder: str) -> list[str]:
        real, node = self.find(folder)
        return sorted(self.children(real.rstrip("/"), node)) if node else []

    def read_bytes(self, path: str, limit: int = LARGEST) -> bytes:
        try:
            with self.open(path) as source:
                return source.peek(0, limit)
        except OSError:
            return b""

    def read_binary(self, path: str, thorough: bool = False) -> Binary:
        try:
            with self.open(path) as source:
                return formats.read_binary(path, source, thorough)
        except OSError as error:
            return Binary(path, "unreadable", why_unreadable(error))

    def read_links(self, path: str) -> Links | None:
        with contextlib.suppress(OSError), self.open(path) as source:
            return links_of(source)
        return None

    def which(self, program: str, search_path: str | None) -> str:
        folders = [""] if "/" in program else (search_path or "").split(":")
        for path in (posixpath.join(folder, program) for folder in folders):
            node = self.find(path)[1]
            if node and node.kind == "file" and node.mode & 0o111:
                return path
        return ""


def links_of(source: Source) -> Links | None:
    with contextlib.suppress(Damaged, Unsupported):
        return formats.read_links(source)
    return None


class FolderTree(Tree):
    """An unpacked root. Only paths that hold no link are ever given to the system."""

    def __init__(self, root: str) -> None:
        super().__init__()
        self._root = os.path.abspath(root)
        self._listed: set[str] = set()
        self._closed: set[str] = set()
        self.unreadable: list[str] = []  # what this user may not open, and so was not seen

    def children(self, real: str, node: Node) -> dict[str, Node]:
        if node.children is not None and real not in self._listed:
            self._listed.add(real)
            try:
                with os.scandir(self._root + real) as entries:
                    node.children.update((entry.name, _node(entry)) for entry in entries)
            except OSError:
                self._closed.add(real)
        if real in self._closed:
            self.unreadable.append(real)
        return node.children or {}

    @contextlib.contextmanager
    def content(self, real: str, node: Node) -> Iterator[Source]:
        try:
            file = open_regular(self._root + real)
        except OSError:
            self.unreadable.append(real)
            raise
        with file:
            yield file_source(file)


def _node(entry: os.DirEntry[str]) -> Node:
    status = entry.stat(follow_symlinks=False)
    kind = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "link"}.get(
        stat.S_IFMT(status.st_mode), "other"
    )
    target = os.readlink(entry.path) if kind == "link" else ""
    return Node(kind, status.st_mode & 0o777, status.st_uid, status.st_size, target)

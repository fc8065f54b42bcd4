"""An image's layers, applied in order to a tree in memory. No file is unpacked.

A compressed layer is read once. The libraries, and the other files that a check will ask for, are read as they go by.
To read any other file, its whole layer has to be unpacked into a temporary file.
"""

from __future__ import annotations

import copy
import posixpath
import re
import tarfile
from contextlib import nullcontext
from dataclasses import replace
from typing import Callable, ContextManager, NamedTuple, Tuple

from ...binaries import Links, formats
from ...binaries.archives import SourceFile, Spool, Tarball, seekable
from ...binaries.source import Damaged, Source, limit
from ...facts import Binary
from ...knowledge.frameworks import descriptions
from .tree import Node, Tree, links_of

MAX_ENTRIES = 1_000_000
MAX_PATH = 4096

WHITEOUT, OPAQUE = ".wh.", ".wh..wh..opq"
LIBRARY = re.compile(r"\.so(?:\.[0-9]+)*\Z")
KEPT_FILES = (
    r"-info/(?:RECORD|METADATA|PKG-INFO|INSTALLER|direct_url\.json|top_level\.txt)|\.pth|/pyvenv\.cfg|/site\.py"
    r"|/__editable__\w*\.py|/conda-meta/[^/]+|/(?:patchlevel|host_config|cudnn|cudnn_version)\.h|/os-release"
    r"|/etc/(?:passwd|ld\.so\.cache)|\.sh|entrypoint[^/]*"
    r"|/bin/(?:python[0-9.]*|nvcc|[\w.-]*gcc[0-9-]*)|/lib(?:c|c-[0-9.]+|python[0-9.m]+|cuda|nvidia-ml)\.so[.0-9]*"
    r"|-packages/\w+/__init__\.py"
)
Place = Tuple[int, int]  # a layer's number, and an offset in it


class _Library(NamedTuple):
    binary: Binary
    searched: Binary  # as a thorough read gives it
    links: Links | None


class LayerTree(Tree):
    def __init__(self, spool: Spool) -> None:
        """`spool` takes the files that are kept."""
        super().__init__()
        self._spool, self._entries = spool, 0
        self._layers: list[Tarball] = []
        self._unpacked: dict[int, Source] = {}  # by layer
        self._libraries: dict[Place | None, _Library] = {}
        self._kept: dict[Place, Source] = {}
        self._cleared: set[Node] = set()  # the folders in which nothing of a lower layer is left
        build_files = (re.escape(file) for known in descriptions().values() for file in known.build_files)
        self._to_keep = re.compile(rf"(?:{'|'.join([KEPT_FILES, *build_files])})\Z")

    def apply(self, layer: Tarball, most: int, has_checksum: bool, progress: Callable[[], None]) -> None:
        """`most` limits its unpacked size."""
        self._layers.append(layer)
        self._cleared.clear()
        folder_name, folder = "", self.top
        for member in layer.members(most, has_checksum):
            limit(max(len(member.name), len(member.linkname)), MAX_PATH, "characters in a path")
            parent, name = posixpath.split(_within_root(member.name))
            if parent != folder_name:
                folder_name, folder = parent, self._folder(parent)
            assert folder.children is not None
            if name == OPAQUE:
                self._clear(folder)
            elif name.startswith(WHITEOUT):
                self._hide(folder.children, name[len(WHITEOUT) :])
            elif name:
                self._add(folder.children, name, member)
            if member.isfile() and layer.data.streamed:
                self._read_in_passing(layer, f"{parent}/{name}", member)
            progress()

    @property
    def _current(self) -> int:
        return len(self._layers) - 1

    def _new(self, node: Node) -> Node:
        self._entries += 1
        limit(self._entries, MAX_ENTRIES, "files")
        node.layer = self._current
        return node

    def _folder(self, path: str) -> Node:
        """Made if need be: a layer need not list the folders that it writes in."""
        real, nodes = self.trace(path)
        if not nodes or nodes[-1].kind != "folder":
            limit(len(real), MAX_PATH, "characters in a path")
            nodes = [self.top]
            for name in filter(None, real.split("/")):
                children = nodes[-1].children
                assert children is not None
                if name not in children or children[name].kind != "folder":
                    children[name] = self._new(Node("folder"))
                nodes.append(children[name])
        for node in nodes:
            node.layer = self._current
        return nodes[-1]

    def _add(self, siblings: dict[str, Node], name: str, member: tarfile.TarInfo) -> None:
        old = siblings.get(name)
        if member.isdir() and old and old.kind == "folder":
            old.mode, old.owner, old.layer = member.mode, member.uid, self._current
        elif member.islnk():
            original = self.find(_within_root(member.linkname), follow=False)[1]
            if not original or original.kind == "folder":
                raise Damaged(f"the hard link {member.name} leads to no file")
            siblings[name] = self._new(copy.copy(original))
        else:
            kind = "file" if member.isfile() else "folder" if member.isdir() else "link" if member.issym() else "other"
            siblings[name] = node = self._new(Node(kind, member.mode, member.uid, member.size, member.linkname))
            node.stored_in, node.offset = self._current, member.offset_data

    def _hide(self, siblings: dict[str, Node], name: str) -> None:
        """A whiteout hides only what lower layers wrote, wherever it stands in its own."""
        if name in siblings and siblings[name].layer < self._current:
            del siblings[name]
        elif name in siblings:
            self._clear(siblings[name])

    def _clear(self, folder: Node) -> None:
        waiting = [folder]
        while waiting:
            node = waiting.pop()
            if node.children and node not in self._cleared:
                self._cleared.add(node)
                for name in [name for name, child in node.children.items() if child.layer < self._current]:
                    del node.children[name]
                waiting += node.children.values()

    def _read_in_passing(self, layer: Tarball, path: str, member: tarfile.TarInfo) -> None:
        place, content = (self._current, member.offset_data), layer.content(member)
        if self._to_keep.search(path):
            self._kept[place] = self._spool.add(SourceFile(content))
        elif LIBRARY.search(path):
            with seekable(content) as source:
                binary = formats.read_binary(path, source, thorough=False)
                searched = formats.read_binary(path, source, thorough=True) if binary.unsearched else binary
                self._libraries[place] = _Library(binary, searched, links_of(source))

    def content(self, real: str, node: Node) -> ContextManager[Source]:
        number, layer = node.stored_in, self._layers[node.stored_in]
        if (number, node.offset) in self._kept:
            return nullcontext(self._kept[number, node.offset])
        if layer.is_compressed and number not in self._unpacked:
            self._unpacked[number] = self._spool.add(SourceFile(Tarball(layer.packed).data))
        return nullcontext(self._unpacked.get(number, layer.data).part(node.offset, node.size, real).as_file())

    def _place(self, path: str) -> Place | None:
        node = self.find(path)[1]
        return (node.stored_in, node.offset) if node and node.kind == "file" else None

    def read_binary(self, path: str, thorough: bool = False) -> Binary:
        known = self._libraries.get(self._place(path))
        if not known:
            return super().read_binary(path, thorough)
        return replace(known.searched if thorough else known.binary, path=path)

    def read_links(self, path: str) -> Links | None:
        known = self._libraries.get(self._place(path))
        return known.links if known else super().read_links(path)


def _within_root(name: str) -> str:
    """As an absolute path, in which ".." stops at the root."""
    return posixpath.normpath("/" + name.lstrip("/"))

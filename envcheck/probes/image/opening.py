"""From the path that the user gave to an image's files and settings."""

from __future__ import annotations

import contextlib
import os
import sys
from typing import Any, Callable, Iterator

from ...binaries.archives import NoZstd, SourceFile, Spool, Tarball, most_unpacked
from ...binaries.source import Damaged, Source, Unsupported, file_source, open_regular, why_unreadable
from ...errors import InputError
from ...text import size
from . import manifests
from .layers import LayerTree
from .manifests import Manifest
from .tree import FolderTree, Tree

Progress = Callable[[str], None]

PROGRESS_STEP = 32 << 20
KINDS = "what `docker save` writes, an OCI layout or archive, or an unpacked root"
CONVERT = "or convert it: skopeo copy oci-archive:FILE docker-archive:NEW.tar"


@contextlib.contextmanager
def opened(wanted: str, machine: str, progress: Progress | None = None) -> Iterator[tuple[Tree, Manifest]]:
    """`machine` picks among platforms. A fault of the image is an InputError, also if it shows only at a later read."""
    path, name = _split(wanted)
    try:
        with contextlib.ExitStack() as stack:
            spool = stack.enter_context(contextlib.closing(Spool()))
            outer = _outer(path, stack, spool, progress)
            if manifests.has_manifest(outer):
                manifest = manifests.choose(outer, name, machine)
                if manifest.system != "linux":
                    raise Unsupported(f"it is an image for {manifest.system}, and only those for Linux are read")
                yield _layers(outer, manifest, stack, spool, progress), manifest
            elif manifests.is_root(outer) and not name:
                yield outer, Manifest()
            else:
                raise Unsupported(f"it has no manifest; name {KINDS}")
    except Damaged as error:
        raise InputError(f"--image: {path!r} is damaged: {error}") from None
    except Unsupported as error:
        convert = f"; {CONVERT}" if isinstance(error, NoZstd) else ""
        raise InputError(f"--image: cannot read {path!r}: {error}{convert}") from None
    except OSError as error:
        raise InputError(f"--image: cannot read {path!r}: {why_unreadable(error)}") from None


def _split(wanted: str) -> tuple[str, str]:
    """PATH, or PATH:NAME."""
    ends = [len(wanted), *(index for index, character in enumerate(wanted) if character == ":")]
    for end in ends:
        if wanted[:end] == "-" or os.path.exists(wanted[:end]):
            return wanted[:end], wanted[end + 1 :]
    raise InputError(f"--image: {wanted!r}: no such file or folder; to save an image, run `docker save NAME -o FILE`")


def _outer(path: str, stack: contextlib.ExitStack, spool: Spool, progress: Progress | None) -> Tree:
    """The folder or archive itself."""
    if path != "-" and os.path.isdir(path):
        os.listdir(path)  # for its error
        return FolderTree(path)
    source = _source(path, stack, spool)
    if b"SIF_MAGIC" in source.peek(0, 64):
        raise Unsupported("it is Apptainer's format; unpack it with `apptainer build --sandbox FOLDER FILE`")
    try:
        archive = Tarball(source)
    except NoZstd:
        raise Unsupported("it is compressed with zstd; unpack it with `zstd -d`") from None
    if not archive.is_tar:
        raise Unsupported(f"it is no tar file; name {KINDS}")
    if archive.is_compressed:  # its manifest comes last, and says in which order to read the layers
        archive = Tarball(spool.add(SourceFile(archive.data), most_unpacked(source.size)))
    files = LayerTree(spool)
    files.apply(archive, most_unpacked(source.size), False, _meter(progress, "reading the archive", archive))
    return files


def _source(path: str, stack: contextlib.ExitStack, spool: Spool) -> Source:
    if path != "-" and os.path.isfile(path):
        return file_source(stack.enter_context(open_regular(path)))
    # A manifest comes after its layers, so a pipe cannot be read as it goes by.
    if path == "-" and sys.stdin and not sys.stdin.isatty():
        pipe: Any = sys.stdin.buffer
    elif path.startswith(("/dev/fd/", "/dev/stdin", "/proc/self/fd/")):
        pipe = stack.enter_context(open(path, "rb"))  # noqa: SIM115
    else:
        raise Unsupported("pipe an image in" if path == "-" else "it is no file or folder")
    return spool.add(pipe)


def _layers(
    outer: Tree, manifest: Manifest, stack: contextlib.ExitStack, spool: Spool, progress: Progress | None
) -> Tree:
    for number, blob in enumerate(manifest.layers, 1):
        if not outer.is_file(blob.path):
            raise Damaged(f"layer {number} is missing ({blob.path})")
    sources = {blob.path: stack.enter_context(outer.open(blob.path)) for blob in dict.fromkeys(manifest.layers)}
    packed = sum(source.size for source in sources.values())
    layers = [Tarball(sources[blob.path]) for blob in manifest.layers]  # first, so that a missing zstd shows at once
    files, left = LayerTree(spool), most_unpacked(packed)
    for number, (blob, layer) in enumerate(zip(manifest.layers, layers), 1):
        label, source = f"layer {number} of {len(layers)}", sources[blob.path]
        checksum = blob.sha256 or ("" if layer.is_compressed else blob.unpacked_sha256)
        try:
            files.apply(layer, left, bool(checksum), _meter(progress, label, layer))
            if checksum:
                manifests.verify("it", source, checksum)
        except Damaged as error:
            raise Damaged(f"{label}: {error}") from error
        left -= layer.position
    return files


def _meter(progress: Progress | None, label: str, layer: Tarball) -> Callable[[], None]:
    shown = -1

    def update() -> None:
        nonlocal shown
        if progress and layer.position // PROGRESS_STEP > shown:
            shown = layer.position // PROGRESS_STEP
            progress(f"{label}: {size(layer.position)}")

    return update

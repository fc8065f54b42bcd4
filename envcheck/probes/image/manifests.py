"""Find an image's settings and layers in what `docker save` writes, or in an OCI layout."""

from __future__ import annotations

import hashlib
import json
import re
from typing import Any, Iterator, NamedTuple

from ...binaries.archives import BLOCK_SIZE
from ...binaries.source import Damaged, Source, Unsupported, limit
from .tree import Tree

MAX_LAYERS = 500  # Docker's own limit is 127
MAX_MANIFESTS = 1000
MAX_WORDS = 100  # of its command that are looked at
MAX_JSON_SIZE = 8 << 20

MACHINES = {"amd64": "x86_64", "arm64": "aarch64"}
NAME_KEYS = ("io.containerd.image.name", "org.opencontainers.image.ref.name")


class Blob(NamedTuple):
    path: str  # in the archive or folder
    sha256: str = ""  # of the bytes as they are stored
    unpacked_sha256: str = ""


class Manifest(NamedTuple):
    names: tuple[str, ...] = ()
    system: str = "linux"
    machine: str = ""
    variables: tuple[str, ...] | None = None  # its Env; None for a bare root, which has no settings
    user: str = ""
    working_folder: str = ""
    command: tuple[str, ...] = ()  # its Entrypoint, then its Cmd
    layers: tuple[Blob, ...] = ()


def has_manifest(files: Tree) -> bool:
    listed = files.is_file("/manifest.json") or files.is_file("/index.json") or files.is_file("/oci-layout")
    return (listed or files.is_dir("/blobs/sha256")) and not is_root(files)


def is_root(files: Tree) -> bool:
    return files.is_dir("/etc") or files.is_dir("/usr")


def choose(files: Tree, name: str, machine: str) -> Manifest:
    """The image of that name, or the only one. Of several platforms, the one for this machine."""
    try:
        found = list(_docker(files) if files.is_file("/manifest.json") else _oci(files))
        if files.is_file("/manifest.json") and files.is_file("/index.json") and not _fits(found, machine):
            found += _oci(files)  # Docker's own list has only the platform that it runs on
    except (AttributeError, KeyError, TypeError, IndexError) as error:
        raise Damaged("its manifest or its settings lack a part, or have one of the wrong kind") from error
    if not found:
        raise Damaged("it lists no image whose parts are in it")
    named = [one for one in found if not name or any(name in _spellings(full) for full in one.names)]
    fitting = _fits(named, machine) or _fits(named, "x86_64") or named
    if len({one._replace(names=()) for one in fitting}) == 1:
        return fitting[0]
    names = ", ".join(dict.fromkeys(one.names[0] if one.names else "one without a name" for one in found))
    problem = "several images" if named else f"no image named {name!r}"
    raise Unsupported(f"it holds {problem}; write PATH:NAME, with one of: {names[:300]}")


def verify(what: str, source: Source, sha256: str) -> None:
    digest = hashlib.sha256()
    for offset in range(0, source.size, BLOCK_SIZE):
        digest.update(source.peek(offset, BLOCK_SIZE))
    if digest.hexdigest() != sha256:
        raise Damaged(f"{what} does not match its checksum")


def _fits(manifests: list[Manifest], machine: str) -> list[Manifest]:
    return [one for one in manifests if (one.system, one.machine) == ("linux", machine)]


def _spellings(name: str) -> set[str]:
    short = re.sub(r"^(?:docker\.io/(?:library/)?|localhost/)", "", name)
    return {name, short, name.rpartition(":")[2], re.sub(":latest$", "", name), re.sub(":latest$", "", short)}


def _docker(files: Tree) -> Iterator[Manifest]:
    entries = _json(files, Blob("manifest.json"))
    if isinstance(entries, dict):  # skopeo's and podman's `dir:` holds the registry's manifest, and blobs by their sums
        yield _from_registry(files, entries, (), "")
        return
    limit(len(entries), MAX_MANIFESTS, "images")
    for entry in entries:
        config = _json(files, _named_by_sum(entry["Config"]))
        yield _manifest(config, entry.get("RepoTags") or (), [_named_by_sum(path) for path in entry["Layers"] or ()])


def _named_by_sum(path: str) -> Blob:
    """A layer's name is its sum only under blobs/."""
    match = re.fullmatch(r"blobs/sha256/([0-9a-f]{64})|([0-9a-f]{64})\.json", path)
    return Blob(path, match[1] or match[2] if match else "")


def _oci(files: Tree) -> Iterator[Manifest]:
    waiting: list[tuple[Any, tuple[str, ...]]] = [(_json(files, Blob("index.json")), ())]
    count = 0
    while waiting:
        listing, names = waiting.pop(0)
        if "config" in listing:
            yield _from_registry(files, listing, names, "blobs/sha256/")
        for entry in listing.get("manifests") or ():
            count += 1
            limit(count, MAX_MANIFESTS, "images")
            notes, blob = entry.get("annotations") or {}, _blob(entry, "blobs/sha256/")
            is_attestation = (entry.get("platform") or {}).get(
                "os"
            ) == "unknown" or "io.containerd.manifest.subject" in notes
            if not is_attestation and files.is_file(blob.path):  # the other platforms are often listed, but left out
                waiting.append((_json(files, blob), names or tuple(notes[key] for key in NAME_KEYS if key in notes)))


def _from_registry(files: Tree, manifest: Any, names: tuple[str, ...], folder: str) -> Manifest:
    if any("encrypted" in layer.get("mediaType", "") for layer in manifest["layers"] or ()):
        raise Unsupported("its layers are encrypted")
    layers = [_blob(layer, folder) for layer in manifest["layers"] or ()]
    return _manifest(_json(files, _blob(manifest["config"], folder)), names, layers)


def _blob(descriptor: Any, folder: str) -> Blob:
    method, _, digits = descriptor["digest"].partition(":")
    return Blob(folder.replace("sha256", method) + digits, digits if method == "sha256" else "")


def _manifest(config: Any, names: Any, layers: list[Blob]) -> Manifest:
    limit(len(layers), MAX_LAYERS, "layers")
    settings, sums = config.get("config") or {}, (config.get("rootfs") or {}).get("diff_ids") or ()
    if sums and len(sums) != len(layers):
        raise Damaged(f"its settings count {len(sums)} layers, and its manifest {len(layers)}")
    for number, digest in enumerate(sums):
        if re.fullmatch("sha256:[0-9a-f]{64}", digest):
            layers[number] = layers[number]._replace(unpacked_sha256=digest[7:])
    architecture = _text(config.get("architecture"))
    return Manifest(
        names=tuple(map(_text, names)),
        system=_text(config.get("os")) or "linux",
        machine=MACHINES.get(architecture, architecture),
        variables=tuple(map(_text, settings.get("Env") or ())),
        user=_text(settings.get("User")),
        working_folder=_text(settings.get("WorkingDir")),
        command=tuple(map(_text, [*(settings.get("Entrypoint") or ()), *(settings.get("Cmd") or ())][:MAX_WORDS])),
        layers=tuple(layers),
    )


def _text(value: Any) -> str:
    if not isinstance(value, (str, type(None))):
        raise TypeError(value)
    return (value or "").encode(errors="replace").decode()  # JSON can spell half a character


def _json(files: Tree, blob: Blob) -> Any:
    if not files.is_file(blob.path):
        raise Damaged(f"{blob.path} is missing")
    with files.open(blob.path) as source:
        limit(source.size, MAX_JSON_SIZE, f"bytes in {blob.path}")
        if blob.sha256:
            verify(blob.path, source, blob.sha256)
        try:
            return json.loads(source.peek(0, source.size))
        except (ValueError, RecursionError) as error:
            raise Damaged(f"{blob.path} is not valid JSON") from error

"""The libraries that a framework loads, by the names and in the order that its description gives."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Iterable, Iterator

from ...facts import Framework, Need
from ...frameworks import Reader, reader
from ...knowledge import libraries
from ...knowledge.versions import major
from .frameworks import locate, matching_files
from .inventory import Inventory
from .process import Process


def framework_needs(framework: Framework, inventory: Inventory) -> list[Need]:
    """As a plain program would load them, unless a line that preloads libraries would make it find more."""
    if not framework.folder or framework.accelerator:
        return []
    own = reader(framework, "windows" if inventory.loader.windows else "linux")
    needs = _needs(own, inventory)
    for row in own.rows("preloads") if _count_missing(needs) else ():
        if "if_installed" not in row or matching_files(inventory.interpreter, framework, [row["if_installed"]]):
            preloaded = _needs(own, inventory, tuple(row["first"]))
            if _count_missing(preloaded) < _count_missing(needs):
                needs = [replace(need, via="preload") if need.via == "package" else need for need in preloaded]
    return [replace(need, wheel_via=_wheel_via(own, need, inventory)) for need in needs]


def _wheel_via(own: Reader, need: Need, inventory: Inventory) -> str:
    """The run path of the file that asks outranks what the description says of it."""
    if not libraries.pip_name(need.family, own.framework.cuda):
        return ""
    place = os.path.join("nvidia", *libraries.pip_place(need.family, own.framework.cuda, own.windows))
    run_path = [folder for tag in ("rpath", "runpath") for folder in inventory.loader.own_folders(need.needed_by, tag)]
    site = os.path.dirname(own.framework.folder)
    in_run_path = os.path.join(site, place) in map(os.path.normpath, run_path)
    return own.wheel_via(need.family, in_run_path)


def _count_missing(needs: Iterable[Need]) -> int:
    return sum(need.required and not need.found and need.family not in libraries.DRIVER_FAMILIES for need in needs)


def _needs(own: Reader, inventory: Inventory, preloaded: tuple[str, ...] = ()) -> list[Need]:
    framework, interpreter = own.framework, inventory.interpreter
    search = own.search(lambda name: inventory.files.read_bytes(os.path.join(framework.folder, name)))
    unknown = [os.path.join("nvidia", name) for name in search.never]

    def folders(places: Iterable[str]) -> list[str]:
        searched = (place for place in places if place != "pip" or own.searches_pip())
        found = (folder for place in searched for folder in _folders(place, framework, inventory))
        return [folder for folder in found if not any(name in folder for name in unknown)]

    process = Process(inventory, framework.name, folders(preloaded + search.first), folders(search.last))
    loaded = []
    for row in own.rows("loads"):
        at_import = not row.get("at_first_use")
        for path in (
            matching_files(interpreter, framework, row["files"])[:1] if at_import or framework.gpu_build else ()
        ):
            process.load(path, at_import)
            loaded.append(path)
    if framework.gpu_build:
        process.needs += _lost_files(own, inventory)
    askers = matching_files(interpreter, framework, own.description.table.get("opener", ())) or loaded
    for opened in own.opens() if framework.gpu_build and askers else ():
        if opened.names and not process.has_asked_for(opened.names[0]):
            first, last = process.first + folders(opened.search.first), process.last + folders(opened.search.last)
            process.open(opened.names, askers[0], opened.required, first, last)
    process.open_cudnn_parts()
    return process.needs


def _lost_files(own: Reader, inventory: Inventory) -> Iterator[Need]:
    """Those that its wheel installed for the GPU, and that are gone."""
    for row in own.rows("loads"):
        name = row["files"][0].rpartition("/")[2]
        if inventory.is_listed(name) and not matching_files(inventory.interpreter, own.framework, row["files"]):
            yield Need(own.framework.name, libraries.family_of(name), (name,), own.framework.name, bundled=True)


def _folders(place: str, framework: Framework, inventory: Inventory) -> list[str]:
    loader, python = inventory.loader, inventory.interpreter.facts
    if place == "pip":
        # Some libraries have one name under two CUDA majors. From 13 on, each major has a folder of its own.
        own = f"{os.sep}cu{major(framework.cuda)}{os.sep}"
        return sorted(inventory.pip_folders(), key=lambda folder: (own not in folder, f"{os.sep}cu1" in folder))
    if place == "conda":
        return [os.path.join(python.prefix, *(("Library", "bin") if loader.windows else ("lib",)))]
    if place == "cuda_home":
        subfolders = ("bin", "bin\\x64") if loader.windows else ("lib64", "lib")
        homes = filter(None, map(loader.environment.get, ("CUDA_PATH", "CUDA_HOME")))
        return [os.path.join(home, subfolder) for home in homes for subfolder in subfolders]
    return [place if place.startswith("/") else locate(inventory.interpreter, framework, place)]

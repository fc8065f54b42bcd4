"""Join what NVML and CUDA say of the driver and the GPUs."""

from __future__ import annotations

import os
from dataclasses import replace
from importlib.machinery import PathFinder
from typing import Any, Iterable, Mapping, Sequence

from ...analysis import visible
from ...facts import Driver, Facts, Gpu, Library, Step
from ...facts.codec import from_json
from ...knowledge import gpus as gpu_table
from ..running.runner import Answer, Runner
from ..software.inventory import Inventory
from .hardware import kernel_module


def ask_nvml(runner: Runner) -> Answer:
    module = PathFinder.find_spec("pynvml")
    origin = module.origin if module and module.origin else ""
    folder = os.path.dirname(os.path.dirname(origin) if origin.endswith("__init__.py") else origin)
    return runner.run("read_nvml", "nvml", request={"path": [folder]})


def driver_library(inventory: Inventory, family: str, loaded: str = "") -> tuple[Library | None, str]:
    """With what led the loader to it. `loaded` is the file that a worker really got."""
    names = {"cuda": ("libcuda.so.1", "nvcuda.dll"), "nvidia-ml": ("libnvidia-ml.so.1", "nvml.dll")}
    path, via, _, _ = inventory.loader.find(names[family][inventory.loader.windows])
    for preloaded in inventory.loader.preloaded:
        links = inventory.loader.links(preloaded)
        if links and links.soname == names[family][0]:
            path, via = preloaded, "LD_PRELOAD"
    if loaded and os.path.realpath(path) != loaded:
        path, via = loaded, ""
    return replace(inventory.describe(path), family=family) if path else None, via


def add_devices(facts: Facts, nvml: Answer, cuda: Answer, inventory: Inventory) -> Facts:
    loaded = cuda.data.get("load", {})
    libcuda, via = driver_library(inventory, "cuda", loaded.get("path", ""))
    module, is_open = kernel_module(inventory.files)
    versions = {
        "nvml": nvml.data.get("driver", {}).get("version", ""),
        "kernel module": module,
        "libcuda": libcuda.version if libcuda else "",
    }
    source = next((source for source, version in versions.items() if version), "")
    driver = Driver(
        version=versions.get(source, ""),
        source=source,
        api=loaded.get("api", ""),
        kernel_module=module,
        open_module=is_open,
        libcuda=libcuda,
        libcuda_via=via,
        nvml=driver_library(inventory, "nvidia-ml")[0],
        cuda_error=_code(cuda.run.step("init")),
        nvml_error=_code(nvml.run.step("init")),
        nvml_count=nvml.data.get("driver", {}).get("count"),
    )
    gpus = _joined(nvml, cuda, facts.environment.get("CUDA_VISIBLE_DEVICES"))
    pipes = facts.environment.get("CUDA_MPS_PIPE_DIRECTORY") or "/tmp/nvidia-mps"
    gpus = [replace(_with_capability(gpu), behind_mps=inventory.files.exists(f"{pipes}/control")) for gpu in gpus]
    return replace(facts, driver=driver, gpus=tuple(gpus), runs=(nvml.run, cuda.run))


def _code(step: Step | None) -> int | None:
    if step is None or step.status not in ("ok", "error"):
        return None
    return 0 if step.status == "ok" else step.code


def listed_by(nvml: Answer) -> list[Gpu]:
    return [_with_capability(from_json(Gpu, gpu)) for data in nvml.data.values() for gpu in data.get("gpus", ())]


def _joined(nvml: Answer, cuda: Answer, selection: str | None) -> list[Gpu]:
    listed = [from_json(Gpu, gpu) for data in nvml.data.values() for gpu in data.get("gpus", ())]
    gpus = {gpu.id: replace(gpu, source="nvml", visible=False) for gpu in listed}
    devices = {int(name.split()[1]): data for name, data in cuda.data.items() if name.startswith("device ")}
    for index, device in devices.items():
        unmatched = [gpu for gpu in gpus.values() if gpu.cuda_index is None]
        gpu = _same(device, unmatched) or _undescribed(device, devices.values(), listed)
        gpu = gpus[gpu.id] if gpu else Gpu(f"cuda{index}" if listed else str(index), source="cuda")
        is_instance = " MIG " in device["name"]
        gpus[gpu.id] = replace(
            gpu,
            visible=True,
            cuda_index=index,
            name=gpu.name or device["name"],
            capability=device["capability"],
            uuid=gpu.uuid or _spelled(device["uuid"], "MIG" if is_instance else "GPU"),
            pci=gpu.pci or device["pci"],
            memory_total=gpu.memory_total or device["memory_total"],
            compute_mode=device["compute_mode"] or gpu.compute_mode,
            mig=gpu.mig or "instance" * is_instance,
            integrated=device["integrated"],
        )
    # CUDA lists nothing at all while one card is sick, and beside a MIG instance it leaves out other GPUs.
    if cuda.run.failure or any(gpu.mig and gpu.visible for gpu in gpus.values()):
        for gpu in _selected(selection, listed, by_index=bool(cuda.run.failure)):
            gpus[gpu.id] = replace(gpus[gpu.id], visible=True)
    return list(gpus.values())


def _same(device: Mapping[str, Any], listed: Sequence[Gpu]) -> Gpu | None:
    """Never by index: CUDA puts the fastest card first."""
    match = next((gpu for gpu in listed if device["uuid"] and gpu.uuid[4:] == _spelled(device["uuid"])[4:]), None)
    if match and match.mig != "parent":
        return match
    # Drivers before 9.2 give no UUID, those before 11.4 give an instance its card's, and Jetson's NVML has its own.
    usable = [gpu for gpu in listed if gpu.mig != "parent"]
    if device["integrated"] and len(usable) == 1:
        return usable[0]
    return next((gpu for gpu in usable if device["pci"] and gpu.pci == device["pci"]), None)


def _undescribed(device: Mapping[str, Any], devices: Iterable[Mapping[str, Any]], listed: Sequence[Gpu]) -> Gpu | None:
    """NVML may count a card and tell nothing of it. Those are paired with CUDA's spare ones, in PCI order."""
    spare = sorted((one for one in devices if not _same(one, listed)), key=lambda one: str(one["pci"]))
    blank = [gpu for gpu in listed if not gpu.uuid and not gpu.pci]
    return next((gpu for one, gpu in zip(spare, blank) if one is device), None)


def _spelled(digits: str, prefix: str = "GPU") -> str:
    return digits and f"{prefix}-{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"


def _selected(selection: str | None, listed: Sequence[Gpu], by_index: bool) -> list[Gpu]:
    """`by_index` takes CUDA's indices for NVML's, which is a guess: only for when CUDA itself listed nothing."""
    usable = [gpu for gpu in listed if gpu.mig != "parent" and not gpu.lost]
    if selection is None:
        return usable
    items = visible.select(selection, listed).items
    uuids = tuple(item.lower() for item in items if "-" in item)
    return [gpu for gpu in usable if gpu.uuid.lower().startswith(uuids) or (by_index and gpu.id in items)]


def _with_capability(gpu: Gpu) -> Gpu:
    product = None if gpu.capability else gpu_table.find(gpu.name)  # an old NVML does not tell it
    return replace(gpu, capability=product.capability) if product else gpu


def selector(facts: Facts, *gpus: Gpu) -> dict[str, str | None]:
    """The variables that leave a worker these GPUs alone."""
    if len(facts.visible_gpus) == 1 and gpus[0].cuda_index is not None:
        return {}
    return {visible.VARIABLE: ",".join(visible.entry(facts, gpu) for gpu in gpus)}

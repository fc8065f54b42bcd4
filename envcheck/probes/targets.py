"""GPUs, drivers, Pythons and systems that are not here, as people write them."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Iterable

from ..errors import InputError
from ..facts import Driver, Gpu, Host
from ..knowledge import cuda, gpus
from ..knowledge.versions import major, older
from .options import Options

SYSTEMS = ("linux", "windows")
OLDEST_DRIVER = 340
COUNT = re.compile(
    r"^[0-9]{1,3} ?[x×*] ?|^gpu:|(:| ?[×*] ?| x ?|(?<=[0-9])x)[0-9]{1,2}$", re.IGNORECASE
)  # 8xH100, A100:8
IN_BRACKETS = re.compile(r".*\[(.*[A-Z].*)\].*")  # as lspci prints it: TU104GL [Tesla T4]


def target_gpus(names: Iterable[str]) -> tuple[Gpu, ...]:
    """Each name may be a list with commas."""
    names = [name.strip() for listed in names for name in re.split("[,，]", listed)]
    if names and not any(names):
        raise InputError("--target-gpu: name a GPU, such as T4, 'RTX 4090' or sm_75")
    return tuple({gpu.id: gpu for gpu in map(_gpu, filter(None, names))}.values())


def _gpu(name: str) -> Gpu:
    capability, product = gpus.capability_of(name), _product(name)
    if capability:
        return Gpu(gpus.sm(capability), "", capability, source="target")
    if product:
        label = re.sub("^Tesla ", "", product.name)
        return Gpu(label, label, product.capability, source="target")
    meant = gpus.candidates(name)
    listed = ", ".join(f"{one.name} ({gpus.sm(one.capability)})" for one in meant or gpus.near(name))
    if meant:
        raise InputError(f"--target-gpu: {name!r} is ambiguous; it could be {listed}")
    hint = f"did you mean {listed}? Or" if listed else "name a product such as T4, or"
    raise InputError(f"--target-gpu: {name!r} is not known; {hint} give its compute capability, such as sm_86")


def _product(name: str) -> gpus.Product | None:
    product = gpus.find(name) or gpus.find(COUNT.sub("", IN_BRACKETS.sub(r"\1", name)))
    rented = None if product else gpus.of_instance(name)
    if rented == "":
        raise InputError(f"--target-gpu: the instance type {name!r} has no NVIDIA GPU")
    return gpus.find(rented) if rented else product


def target_driver(version: str | None) -> Driver:
    if version is None:
        return Driver()
    match = re.fullmatch(r"[rR]?([0-9]{3,4}(\.[0-9]{1,3}){0,2})", version.strip())
    if not match or not OLDEST_DRIVER <= major(match[1]) < 2000:
        paired = cuda.paired_driver(version, "linux")
        hint = f"; CUDA {version} came with driver {paired}" if paired else ""
        raise InputError(f"--target-driver: {version!r} is no driver version such as 535 or 535.104.05{hint}")
    return Driver(version=match[1], source="target")


def with_forward_compatibility(driver: Driver, targets: Iterable[Gpu]) -> Driver:
    """A newer compat library on LD_LIBRARY_PATH lends its CUDA version to data-centre cards."""
    libcuda = driver.libcuda
    if not libcuda or (libcuda.origin, driver.libcuda_via) != ("compat", "LD_LIBRARY_PATH"):
        return driver
    lends = older(driver.version, libcuda.version) and not any(gpus.is_desktop(gpu.name) for gpu in targets)
    return replace(driver, api=cuda.api_of_driver(libcuda.version)) if lends else driver


def target_python(version: str | None) -> str:
    match = re.fullmatch(r"(?:python|py|cp)? ?([23])\.?([0-9]{1,2})(\.[0-9]{1,2})?", (version or "").strip().lower())
    if version is not None and not match:
        raise InputError(f"--target-python: {version!r} is no Python version such as 3.11")
    return f"{match[1]}.{match[2]}{match[3] or ''}" if match else ""


def target_host(own: Host, options: Options, system: str | None) -> Host:
    """This machine, unless the targets are of another OS or CPU. Then nothing else is known of them."""
    if system not in (None, *SYSTEMS):
        raise InputError(f"--target-os: {system!r} is not one of {', '.join(SYSTEMS)}")
    if options.mode != "target" and not system:
        return own
    on_arm = [gpu.name for gpu in options.target_gpus if gpus.needs_arm(gpu.name)]
    system = system or (own.system if own.system in SYSTEMS and not on_arm else "linux")
    machine = "aarch64" if on_arm else own.machine if system == own.system else "x86_64"
    if (system, machine) == (own.system, own.machine):
        return own
    return Host(system=system, machine=machine, shell="cmd" if system == "windows" else "")

"""What can tell two machines apart. Time, free memory, UUIDs and aliases always differ, and are left out."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import fields
from typing import Any, Iterable, Iterator

from ..analysis import gpu_code
from ..facts import Facts, Gpu, Library
from ..facts.software import file_name
from ..knowledge import builds, gpus, libraries
from ..text import SEMICOLON, Text, Words, joined, size
from .redact.aliases import ALIAS

# A trait's key is its place in the facts where it has one; what follows the first dot names a member.
LABELS = {
    "gpus": Text("GPUs", "GPU"),
    "code": Text("{name}'s code for the GPUs", "{name} 中适用于该 GPU 的代码"),
    "gpus.visible": Text("Visible GPUs", "可见的 GPU"),
    "gpus.memory": Text("GPU memory", "显存总量"),
    "gpus.mode": Text("GPU modes", "GPU 模式"),
    "gpus.health": Text("GPU health", "GPU 健康状况"),
    "driver.version": Text("Driver", "驱动"),
    "driver.api": Text("Driver's newest CUDA", "驱动支持的最高 CUDA"),
    "driver.kernel_module": Text("Driver's kernel module", "驱动内核模块"),
    "driver.libcuda": Text("Driver's libcuda", "驱动的 libcuda"),
    "driver.nvml": Text("Driver's NVML", "驱动的 NVML"),
    "framework": Text("{name} build", "{name} 构建版本"),
    "library": Text("{name} that loads", "实际加载的 {name}"),
    "package": Text("Package {name}", "软件包 {name}"),
    "tool": Text("{name}", "{name}"),
    "environment": Text("{name}", "{name}"),
    "run": Text("Failures in {name}", "{name} 测试的失败项"),
    "python.version": Text("Python", "Python"),
    "python.kind": Text("Python environment", "Python 环境类型"),
    "python.shadowing": Text("Files that hide a package", "遮蔽软件包的文件"),
    "host.os": Text("OS", "操作系统"),
    "host.kernel": Text("Kernel", "内核"),
    "host.libc": Text("glibc", "glibc"),
    "host.container": Text("Container", "容器"),
    "host.shm_size": Text("Size of /dev/shm", "/dev/shm 大小"),
    "hardware.cards": Text("Cards on the PCI bus", "PCI 总线上的显卡"),
    "hardware.xids": Text("Xid events", "Xid 事件"),
    "mode": Text("Kind of check", "检查方式"),
}
ALWAYS_DIFFER = {"hostname", "user", "home", "memory_available", "executable", "prefix", "source", "kernel_messages"}
UUID = re.compile(r"(?<=GPU-|MIG-)[0-9a-fA-F][0-9a-fA-F-]*")
HEALTH = ("lost", "ecc_uncorrected", "remap_pending", "remap_failed")
SERVICES = {
    "native": Text("{card}: machine code for sm_{arch}", "{card}：有 sm_{arch} 机器码"),
    "jit": Text("{card}: compiled from PTX", "{card}：需由 PTX 即时编译"),
    "partial": Text("{card}: only part, from PTX", "{card}：仅部分代码可由 PTX 编译"),
    "none": Text("{card}: missing (it has {built})", "{card}：缺失（仅有 {built}）"),
}


def traits(facts: Facts) -> dict[str, Words]:
    """By key, from the GPUs up. A trait that the machine lacks is left out."""
    found = (*_gpus(facts), *_software(facts), *_records(facts), *_runs(facts), ("mode", facts.mode))
    return {key: _general(value, facts) if isinstance(value, str) else value for key, value in found if value}


def label(key: str) -> Words:
    kind, _, name = key.partition(".")
    if key in LABELS:
        return LABELS[key]
    if kind in ("gpus", "mode") or kind not in LABELS:
        return key
    titles = {"library": libraries.title, "framework": builds.title, "code": builds.title}
    return LABELS[kind](name=titles[kind](name) if kind in titles else name)


def _general(text: str, facts: Facts) -> str:
    if len(facts.host.home) > 1:
        text = text.replace(facts.host.home + "/", "~/")
    return UUID.sub("*", ALIAS.sub("*", text)) if "-" in text else text


def _counted(values: Iterable[str]) -> str:
    return ", ".join(f"{count} x {value}" for value, count in sorted(Counter(filter(None, values)).items()))


def _gpus(facts: Facts) -> Iterator[tuple[str, Words]]:
    cards = facts.gpus
    yield "gpus", _counted(f"{gpu.name} ({gpus.sm(gpu.capability)})" if gpu.capability else gpu.name for gpu in cards)
    models = {gpu.capability: gpu for gpu in cards if gpu.capability}
    for package in gpu_code.gpu_packages(facts):
        served = list(filter(None, (_service(facts, package, gpu) for _, gpu in sorted(models.items()))))
        yield f"code.{package}", joined(served, SEMICOLON) if served else ""
    yield "gpus.visible", f"{len(facts.visible_gpus)}/{len(cards)}" if len(facts.visible_gpus) < len(cards) else ""
    yield "gpus.memory", ", ".join(sorted({_rounded(gpu.memory_total) for gpu in cards if gpu.memory_total}))
    modes = [gpu.compute_mode for gpu in cards if gpu.compute_mode != "default"]
    yield "gpus.mode", _counted([*modes, *(f"MIG {gpu.mig}" for gpu in cards if gpu.mig)])
    faults = [name for gpu in cards for name in HEALTH if getattr(gpu, name)]
    yield "gpus.health", _counted([*faults, *(reason for gpu in cards for reason in gpu.slowdown)])


def _service(facts: Facts, package: str, gpu: Gpu) -> Words:
    service = gpu_code.service(facts, package, gpu)
    if service.kind not in SERVICES:
        return ""
    built = gpu_code.described(facts, package) if service.kind == "none" else ""
    return SERVICES[service.kind](card=gpus.sm(gpu.capability), arch=service.arch, built=built)


def _software(facts: Facts) -> Iterator[tuple[str, Words]]:
    for each in facts.frameworks:
        build = "CPU" if each.gpu_build is False else each.cuda and f"CUDA {each.cuda}"
        yield (
            f"framework.{each.name}",
            ", ".join(filter(None, [each.version, build, each.cudnn and f"cuDNN {each.cudnn}"])),
        )
    loaded: dict[str, set[Words]] = {}
    for need in facts.needs:
        copy = _general(_library(need.found), facts) if need.found else Text("not found", "未找到")
        loaded.setdefault(need.family, set()).add(copy)
    for family, copies in loaded.items():
        yield f"library.{family}", joined(sorted(copies, key=str))
    yield from ((f"package.{package.name}", package.version or "?") for package in facts.packages)
    yield "overlaps", ", ".join(sorted({overlap.winner or "?" for overlap in facts.overlaps}))
    yield from ((f"tool.{tool.name}", tool.version) for tool in facts.tools if tool.active)
    yield from ((f"environment.{name}", value or '""') for name, value in sorted(facts.environment.items()))


def _library(library: Library) -> str:
    """A system library is known by its folder. The others move with their environment."""
    folder = library.path[: -len(file_name(library.path)) - 1]
    return f"{library.version or library.soname} ({folder if library.origin == 'system' else library.origin})".strip()


def _records(facts: Facts) -> Iterator[tuple[str, Words]]:
    """Field by field, so that a new field is compared too."""
    hardware = facts.hardware
    summed = {
        "shm_size": _rounded(facts.host.shm_size) if facts.host.shm_size else "",
        "cards": _counted(f"{card.device_id:04x} ({card.driver or '-'})" for card in hardware.cards or ()),
        "nodes": ", ".join(f"{node.path} {node.access}" for node in hardware.nodes if node.access != "ok"),
        "xids": ", ".join(map(str, sorted({xid.number for xid in hardware.xids or ()}))),
        "acs_bridges": str(len(hardware.acs_bridges or ()) or ""),
    }
    for name in ("driver", "python", "host", "hardware"):
        record = getattr(facts, name)
        for field in fields(record):
            if field.name not in ALWAYS_DIFFER:
                value = summed[field.name] if field.name in summed else _shown(getattr(record, field.name))
                yield f"{name}.{field.name}", value


def _shown(value: Any) -> str:
    if isinstance(value, Library):
        return _library(value)
    if isinstance(value, tuple):
        return ", ".join(sorted(map(_shown, value)))
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _rounded(count: int) -> str:
    """Twin machines differ by a few pages."""
    return f"{count / 2**30:.0f} GiB" if count >= 2**30 else size(count)


def _runs(facts: Facts) -> Iterator[tuple[str, Words]]:
    failures: dict[str, list[str]] = {}
    for run in facts.runs:
        if step := run.failure:
            number = "" if step.code is None else f" {step.code}"
            failures.setdefault(run.kind, []).append(f"{step.name} ({step.status}{number})")
    yield from ((f"run.{kind}", _counted(steps)) for kind, steps in failures.items())

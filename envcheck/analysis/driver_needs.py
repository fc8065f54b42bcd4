"""What a package asks of the driver."""

from __future__ import annotations

import re
from typing import Iterator, NamedTuple

from ..facts import Binary, Facts, Gpu
from ..knowledge import cuda, gpus, libraries
from ..knowledge.versions import major, parts
from . import architectures, gpu_code


class Demand(NamedTuple):
    driver: str
    kind: str  # card, build or ptx
    subject: str  # the GPU's label, or the package
    cuda: str


def cuda_of_file(binary: Binary) -> str:
    linked = next(filter(None, map(libraries.cuda_of, binary.linked)), "")
    if binary.toolkit or linked or not binary.groups:
        return binary.toolkit or linked
    # With compressed code and a static runtime, it is at least as new as its newest target, PTX and compression.
    main = binary.groups[0]
    signs = [gpus.architecture(gpus.capability_of(f"sm_{arch}")).first_toolkit for arch in main.sass]
    signs += [cuda.toolkit_of_ptx(main.ptx_isa), cuda.cuda_of_feature("zstd") * main.zstd]
    newest = major(max(signs, key=parts))
    return str(newest) if newest >= 11 else ""


def built_with(facts: Facts) -> dict[str, str]:
    """The CUDA of each package, and of each file named on its own. One with variants for several needs the oldest."""
    found = {framework.name: framework.cuda for framework in facts.gpu_frameworks}
    versions: dict[str, list[str]] = {}
    for binary in facts.binaries:
        if not gpu_code.is_spare(facts, binary) and not binary.loaded_by:
            versions.setdefault(binary.package or binary.path, []).append(cuda_of_file(binary))
    for need in facts.needs:
        versions.setdefault(need.package, []).append(libraries.cuda_of(need.names[0]) if need.names else "")
    for name, listed in versions.items():
        if not facts.framework(name):
            in_name = re.search(r"-cu(?:da)?(1[1-9])", name) if facts.package(name) else None
            found[name] = in_name[1] if in_name else min(filter(None, listed), key=parts, default="")
    return {name: version for name, version in found.items() if version}


def demands(facts: Facts) -> Iterator[Demand]:
    system = cuda.driver_numbering(facts)
    for gpu in facts.gpus:
        yield for_card(gpu, system)
        for binary in facts.binaries:
            service = architectures.serves(binary.groups, gpu.capability)
            if service.kind == "jit" and gpu_code.role(facts, binary) != "feature":
                toolkit = cuda.toolkit_of_ptx(service.ptx_isa)
                yield Demand(cuda.paired_driver(toolkit, system), "ptx", binary.name, toolkit)
    for name, version in built_with(facts).items():
        yield Demand(cuda.driver_floor(version, system), "build", name, version)


def for_card(gpu: Gpu, system: str) -> Demand:
    toolkit = gpus.architecture(gpu.capability).first_toolkit
    return Demand(cuda.paired_driver(toolkit, system), "card", gpu.label, toolkit)


def lowest_driver(facts: Facts) -> str:
    return max((demand.driver for demand in demands(facts)), key=parts, default="")

"""Install NVIDIA's libraries through a framework's own extra, such as tensorflow[and-cuda]."""

from __future__ import annotations

from dataclasses import replace
from typing import Iterable, Sequence

from ..facts import Facts, Framework, Library, Need
from ..queries import pins
from ..specifiers import Requirement, allows, parse
from ..tables import builds, cuda, libraries
from ..tables.frameworks import description
from ..tables.versions import major, older
from ..text import Text
from . import shell
from .actions import Install
from .installer import is_condas
from .predict import met_by

WITH_LIBRARIES = Text("{requirement}, which brings NVIDIA's libraries", "{requirement}（会一并安装 NVIDIA 的库）")
NEWEST = "99"
ON_CUBLAS = ("cublas", "cusolver", "cusparse")


def extra_pin(framework: Framework, family: str) -> Requirement:
    """The wheel that its extra installs for a library. Where the extra only implies it, any version will do."""
    name = libraries.pip_name(family, framework.cuda)
    return next((pin for pin in map(parse, framework.extra_pins) if pin.name == name), Requirement(name))


def is_lacking(facts: Facts, pin: Requirement) -> bool:
    wheel = facts.package(pin.name)
    return bool(pin.name) and not (wheel and allows(pin.specifier, wheel.version))


def can_use(facts: Facts, framework: Framework) -> bool:
    """Not where it would replace the framework itself, or a wheel that another package pins or shares files with."""
    own = facts.package(framework.distribution)
    if not framework.extras or is_condas(facts, framework.distribution) or (own and not own.from_index):
        return False
    changed = {pin.name for pin in map(parse, framework.extra_pins) if is_lacking(facts, pin)}
    others = (one.name for one in facts.packages if one.name != framework.distribution)
    pinned = any(changed.intersection(pins.pinned(facts, name)) for name in others)
    return not pinned and not (has_rival(facts, framework, "cudnn") or has_rival(facts, framework, "nccl"))


def has_rival(facts: Facts, framework: Framework, family: str) -> bool:
    """Whether the extra's wheel would overwrite the files of another CUDA's."""
    name = libraries.pip_name(family, framework.cuda)
    is_brought = any(pin.startswith(name) for pin in framework.extra_pins) and not facts.package(name)
    return is_brought and any(pins.is_wheel_of(one.name, family) for one in facts.packages)


def cudnn_for_gpus(facts: Facts, framework: Framework) -> tuple[str, ...]:
    """An extra takes the newest cuDNN that it may, which has dropped old GPUs."""
    pin, lowest = extra_pin(framework, "cudnn"), libraries.cudnn_cards(NEWEST)[0]
    last = libraries.cudnn_wheel(framework.cudnn, framework.cuda, facts.host.system)
    is_needed = any(older(gpu.capability, lowest) for gpu in facts.visible_gpus) and is_lacking(facts, pin)
    return (f"{pin.name}=={last}",) if is_needed and last and allows(pin.specifier, last) else ()


def uncompressed_libraries(facts: Facts, built_with: str, wished: Iterable[str]) -> list[str]:
    """An extra takes the newest cuBLAS, whose code an old driver may not be able to unpack. These are pins from before
    that, with the libraries that link it, as a release of torch has them together. They must fit the `wished` pins."""
    if major(built_with) != 12 or not older(cuda.driver_api(facts), cuda.cuda_of_feature("zstd")):
        return []
    wishes = list(map(parse, wished))
    model = next(
        one for one in builds.all_builds("torch") if one.pins and major(one.cuda) == 12 and not one.advised_cuda
    )
    offered = [one for one in map(parse, model.pins) if any(pins.is_wheel_of(one.name, name) for name in ON_CUBLAS)]
    wanted = [one for one in offered if "cublas" in one.name or any(wish.name == one.name for wish in wishes)]
    fits = all(allows(wish.specifier, one.version) for one in wanted for wish in wishes if wish.name == one.name)
    return list(map(str, wanted)) if fits else []


def install_extra(facts: Facts, framework: Framework, needs: Sequence[Need]) -> Install:
    """`needs` are all of the framework's. A library that it will still not find is left for the plan's next round."""
    edition = description(framework.name).edition(framework.plugin or framework.distribution)
    requirement = edition.requirement(framework.version, framework.extras) if edition else ""
    families = {need.family for need in needs}
    held_back = cudnn_for_gpus(facts, framework) if "cudnn" in families else ()
    if "cublas" in families and is_lacking(facts, extra_pin(framework, "cublas")):
        held_back += tuple(uncompressed_libraries(facts, framework.cuda, framework.extra_pins))
    exact = {pin.name: pin for pin in map(parse, held_back)}
    wheels = [(need, extra_pin(framework, need.family)) for need in needs if need.required]
    coming = [(need, exact.get(pin.name, pin)) for need, pin in wheels if is_lacking(facts, pin)]
    added = [(need, from_wheel(facts, framework, need, pin)) for need, pin in coming]
    # A link in the folder of another wheel keeps the library's own RUNPATH valid.
    searched = next((shell.folder_of(library.path) for need, library in added if need.wheel_via == "search"), "")
    return Install(
        (requirement, *held_back),
        WITH_LIBRARIES(requirement=requirement),
        brings=tuple(dict.fromkeys(str(pin) for _, pin in coming)),
        adds=tuple(library for _, library in added),
        meets=tuple(after_wheel(need, library, searched) for need, library in added),
    )


def from_wheel(facts: Facts, framework: Framework, need: Need, pin: Requirement) -> Library:
    place = libraries.pip_place(need.family, framework.cuda, facts.host.system == "windows")
    path = shell.within(facts.host, facts.python.site or "site-packages", "nvidia", *place, need.names[0])
    version = pin.version or libraries.suffix_of(need.names[0])
    return Library(need.family, path, version, need.names[0], "pip", pin.name, str(major(framework.cuda)))


def after_wheel(need: Need, library: Library, link_folder: str) -> Need:
    """A need once its wheel is installed."""
    if need.via in ("LD_LIBRARY_PATH", "LD_PRELOAD") and need.found:
        return need
    if not need.wheel_via:
        return replace(need, link_folder=link_folder or need.link_folder)
    return replace(met_by(need, library), via=need.wheel_via if need.wheel_via == "preload" else "")

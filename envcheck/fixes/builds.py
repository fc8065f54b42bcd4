"""Fixes that change a framework's build."""

from __future__ import annotations

from dataclasses import replace

from ..facts import Facts
from ..findings import Fix, Manual
from ..queries import pins
from ..specifiers import parse
from ..tables import builds, gpus
from ..tables.builds import Build
from ..tables.frameworks import description
from ..tables.versions import major, older, parts, short
from ..text import SEMICOLON, Text, Words, joined, sentences
from . import choose, shell
from .actions import PLANNED, Install, InstallBuild
from .driver import driver_from
from .editions import edition_of, install_edition
from .installer import is_condas
from .steps import fix_of

BUILD_AND_PYTHON = Text(
    "No official build for Python {python} suits this machine. In a new environment with Python {wanted}, "
    "install {build}.",
    "没有适合本机的 Python {python} 官方构建。请新建 Python {wanted} 环境，并在其中安装 {build}。",
)
ALSO_DRIVER = Text("It needs driver {driver} or later.", "它需要 {driver} 或更新的驱动。")
NOT_MEASURED = Text(
    "Its architectures were not measured ({origin}), so run envcheck again afterwards.",
    "它支持的架构未经实测（{origin}），装好后请再运行一次 envcheck。",
)
ORIGINS = {
    "sibling": Text("they are those of another patch of this release", "取自同一版本的另一个补丁版本"),
    "preset": Text("they come from its build scripts", "来自其构建脚本"),
    "reported": Text("they come from users' reports", "来自用户报告"),
}
NO_BUILD = Text(
    "No official {title} build that we know suits this GPU, driver, Python and OS together. Look for another "
    "release, or build it from source.",
    "已知的 {title} 官方构建都无法同时适配这里的 GPU、驱动、Python 和操作系统。请查看是否有其他版本，或从源码编译。",
)
ONLY_IN_WSL = Text(
    "No official {title} build for Windows suits this machine, but one for Linux does: use WSL2.",
    "{title} 的官方 Windows 版本都不适合本机，但 Linux 版本可以：请使用 WSL2。",
)
NO_BUILD_FOR_ALL = Text(
    "No one official {title} build that we know serves all of these GPUs. Keep separate environments: {builds}.",
    "已知的 {title} 官方构建中没有一个能同时支持这些 GPU。请分别建立环境：{builds}。",
)
BUILD_FOR = Text("{build} for {gpus}", "{gpus} 使用 {build}")
REINSTALL = Text("Install the package again, from where it came.", "从原来的来源重新安装该软件包。")
AGAIN = Text("{name} again", "{name}（重新安装）")
WITH_COMPANIONS = Text("{build}, with {companions}", "{build}，以及配套的 {companions}")
CONDA_BUILD = Text("conda-forge's build of {title} for CUDA {cuda}", "conda-forge 上适用于 CUDA {cuda} 的 {title}")
CONDA_CHANNEL = Text("Make conda-forge the first channel.", "请将 conda-forge 设为第一个 channel。")
CONDA_CHOOSES = Text(
    "conda picks the CPU build on a machine without a driver, unless CONDA_OVERRIDE_CUDA is set.",
    "在没有驱动的机器上，除非设置了 CONDA_OVERRIDE_CUDA，否则 conda 会选择 CPU 版本。",
)


def another_build(facts: Facts, name: str) -> Fix:
    build = choose.least_change(facts, name, replacing=True)
    return install_build(facts, build) if build else no_build(facts, name)


def no_build(facts: Facts, name: str) -> Fix:
    """There may still be one for each kind of card. Installing it here would break the others, so it has no command."""
    cards: dict[str, list[str]] = {}
    for gpu in {gpu.capability: gpu for gpu in facts.visible_gpus}.values():
        build = choose.least_change(replace(facts, gpus=(gpu,)), name)
        if build:
            cards.setdefault(build.name, []).append(gpu.name or gpu.label)
    in_wsl = replace(facts, host=replace(facts.host, system="linux", wsl=True))
    if not cards and facts.host.system == "windows" and choose.least_change(in_wsl, name):
        return Fix(ONLY_IN_WSL(title=builds.title(name)))
    if not cards:
        return Fix(NO_BUILD(title=builds.title(name)))
    each = joined((BUILD_FOR(build=build, gpus=joined(names)) for build, names in cards.items()), SEMICOLON)
    return Fix(NO_BUILD_FOR_ALL(title=builds.title(name), builds=each))


def install_build(facts: Facts, build: Build) -> Fix:
    objections = {objection.kind: objection.detail for objection in choose.objections(build, facts)}
    if "python" in objections:
        return _in_new_environment(facts, build, objections.get("driver", ""))
    installed = facts.framework(build.framework)
    from_conda = installed is not None and is_condas(facts, installed.distribution)
    install = _from_conda(facts, build) if from_conda else _from_index(facts, build)
    if "driver" not in objections and facts.driver.source != PLANNED:
        if facts.for_targets and not facts.driver.version:
            also_driver = ALSO_DRIVER(driver=choose.driver_for(build, facts))
            install = replace(install, remark=sentences(also_driver, install.remark))
        return fix_of(facts, install)
    driver = driver_from(install.apply(facts), choose.driver_for(build, facts))
    return fix_of(facts, *driver.actions, install, remark="" if driver.actions else driver.text)


def _unmeasured(build: Build) -> Words:
    return "" if build.archs_from == "measured" else NOT_MEASURED(origin=ORIGINS[build.archs_from])


def _in_new_environment(facts: Facts, build: Build, driver: str) -> Fix:
    """Another environment is not this one's to plan, so this stays text."""
    host, wanted, folder = facts.host, build.pythons[-1], f"{build.framework}-env"
    text = BUILD_AND_PYTHON(python=short(facts.python.version), wanted=wanted, build=build.name)
    python, programs = (f"py -{wanted}", "Scripts") if host.system == "windows" else (f"python{wanted}", "bin")
    arguments = " ".join(shell.quote(word, host) for word in (build.requirement, *_index(facts, build)))
    install = f"{shell.within(host, folder, programs, 'python')} -m pip install {arguments}"
    also_driver = ALSO_DRIVER(driver=driver) if driver else ""
    return Fix(sentences(text, also_driver, _unmeasured(build)), Manual(f"{python} -m venv {folder}", install))


def _index(facts: Facts, build: Build) -> tuple[str, ...]:
    """None where the default index has the build, so that the user's own mirror serves it."""
    system = "windows" if facts.host.system == "windows" else "linux"
    return tuple(build.pip_arguments.format(system=system).split())


def _from_index(facts: Facts, build: Build) -> InstallBuild:
    edition = edition_of(build)
    if edition:
        return install_edition(facts, build, edition)
    companions = builds.companions(build.framework, build.version)
    moved = {name: version for name, version in companions.items() if facts.package(name)}
    requirements = (build.requirement, *(f"{name}=={version}" for name, version in moved.items()))
    named = joined(f"{name} {version}" for name, version in moved.items())
    return InstallBuild(
        requirements,
        what=WITH_COMPANIONS(build=build.name, companions=named) if moved else build.name,
        index=_index(facts, build),
        replaces=_in_the_way(facts, build, moved),
        build=build,
        remark=_unmeasured(build),
    )


def _from_conda(facts: Facts, build: Build) -> InstallBuild:
    """conda-forge has builds of its own. The official one for the same CUDA stands in for it in the prediction."""
    installed = facts.framework(build.framework)
    now, wanted = parts(installed.version if installed else ""), parts(build.version)
    # Without a bound, conda keeps the release that is there.
    bound = f">={short(build.version)}" if now < wanted else f"{'==' if now == wanted else '<='}{build.version}"
    name = builds.conda_name(builds.distributions(build.framework)[0], gpu=True)
    companions = [one for one in builds.companions(build.framework, build.version) if is_condas(facts, one)]
    remark = CONDA_CHOOSES if installed and not installed.gpu_build else ""
    return InstallBuild(
        (name + bound, *companions, _conda_cuda(facts, build)),
        what=CONDA_BUILD(title=builds.title(build.framework), cuda=major(build.cuda)),
        conda=True,
        build=build._replace(pins=()),
        remark=sentences(CONDA_CHANNEL if facts.listing else "", remark),
    )


def _conda_cuda(facts: Facts, build: Build) -> str:
    """A release has builds for several CUDAs, and the older ones have no code for a new GPU."""
    firsts = (gpus.first_toolkit_of_generation(gpu.capability) for gpu in facts.visible_gpus)
    first, series = max(firsts, key=parts, default=""), major(build.cuda)
    return f"cuda-version>={first},<{series + 1}" if older(f"{series}.0", first) else f"cuda-version=={series}.*"


def _in_the_way(facts: Facts, build: Build, companions: dict[str, str]) -> tuple[str, ...]:
    """What the installer would not replace by itself: another edition, another flavour of the same version, and the
    wheels of the old CUDA, some of which share their files with the new ones."""
    installed, own = facts.framework(build.framework), builds.distributions(build.framework)
    if not installed:
        return ()
    present = [name for name in own if facts.package(name)] or own
    wanted, version = parse(build.requirement).name, build.release
    versions = {wanted: version, **companions}
    alike = [one.name for one in facts.packages if one.version.partition("+")[0] == versions.get(one.name)]
    names = [*present, *alike] if present != [wanted] else alike
    if major(installed.cuda) != major(build.cuda):
        others = {name for one in facts.packages if one.name not in own for name in pins.pinned(facts, one.name)}
        pinned = [name for owner in present for name in pins.pinned(facts, owner)]
        names += [name for name in pinned if facts.package(name) and name not in others]
    return tuple(dict.fromkeys(names))


def companion(facts: Facts, framework: str, package: str) -> Fix | None:
    """The release of a package such as torchvision that goes with the installed framework, from the same index."""
    installed = facts.framework(framework)
    version = builds.companions(framework, short(installed.version, 3)).get(package) if installed else None
    if not installed or not version:
        return None
    build, own = builds.known(installed, builds.platform(facts.host)), facts.package(installed.distribution)
    from_vendor = build is not None and own is not None and "+" in own.version
    index = tuple(build.pip_arguments.split()) if build and from_vendor else ()
    return fix_of(facts, Install((f"{package}=={version}",), index=index))


def reinstall(facts: Facts, package: str) -> Fix:
    """With a command only where it would bring back the same build: not an unknown vendor's, or one's own."""
    framework = facts.framework(package)
    build = builds.known(framework, builds.platform(facts.host)) if framework else None
    installed = facts.package(framework.distribution if framework else package)
    if not installed or installed.name.startswith("-") or not installed.version:
        return Fix(REINSTALL)
    has_flavours = framework and framework.gpu_build and not description(framework.name).has_one_build_each
    build = build if has_flavours else None
    unknown_build = has_flavours and (not build or facts.host.machine != "x86_64")
    if not installed.by_conda and (unknown_build or not installed.from_index):
        return Fix(REINSTALL)
    wanted = build.requirement if build and not installed.by_conda else f"{installed.name}=={installed.version}"
    index = _index(facts, build) if build else ()
    plugin = description(package).edition(framework.plugin) if framework else None
    parts_of_it = filter(None, map(facts.package, (plugin.distribution, *plugin.parts) if plugin else ()))
    requirements = (wanted, *(f"{one.name}=={one.version}" for one in parts_of_it))
    return fix_of(facts, Install(requirements, AGAIN(name=installed.name), index, reinstall=True))

"""What a list of packages leaves open, and the command that would settle it."""

from __future__ import annotations

import re
from typing import Any, Iterator

from ...facts import Facts, Need
from ...facts.software import UNSEEN
from ...findings import NOTE, WARNING, Draft, Fix, Manual, Rule
from ...fixes import builds as fixes
from ...fixes.supply import wanted_suffix
from ...queries import listed, support
from ...queries.listed import Match
from ...tables import builds, libraries, wheels
from ...tables.versions import short
from ...text import Text, joined

UNPINNED = Rule(
    "requirement-not-pinned",
    "python-package",
    WARNING,
    Text(
        "{name} is not pinned to one release, so its build is not known",
        "{name} 没有固定到某个版本，无法确定会安装哪个构建",
    ),
    Text("Pin it, or judge what a resolver picks:", "请固定其版本，或检查解析器选出的结果："),
    Text(
        "envcheck resolves nothing. The verdict is unknown until each package with GPU code has one version.",
        "envcheck 不做依赖解析。只有每个含 GPU 代码的软件包都有确定的版本，才能给出结论。",
    ),
)

NOT_CATALOGUED = Rule(
    "requirement-not-in-catalogue",
    "python-package",
    WARNING,
    Text("{name} is not in envcheck's catalogue of builds", "envcheck 的构建目录中没有 {name}"),
    Text("Download its wheel, and judge the bytes:", "请下载它的 wheel，直接检查文件内容："),
    Text(
        "A list is judged by what was measured in the official wheels. Of any other build nothing is known, so the "
        "verdict is unknown. Once it has been judged another way, --ignore this code.",
        "依赖清单依据官方 wheel 的实测数据判断。对其他构建一无所知，因此结论为无法确定。"
        "用其他方式确认之后，可以 --ignore 此代码。",
    ),
)
OWN_FILE = Text("{name} comes from a file or an address of its own", "{name} 来自单独指定的文件或地址")
NO_FLAVOUR = Text(
    "{name} has builds for several CUDA versions, and the list does not say which",
    "{name} 有多个 CUDA 版本的构建，而清单没有指明是哪一个",
)
NAME_INDEX = Text("Name its index in the file, such as:", "请在文件中写明其索引，例如：")
FROM_CONDA = Text(
    "conda's build of {name} is not in envcheck's catalogue", "envcheck 的构建目录中没有 conda 版的 {name}"
)
CHECK_INSTALLED = Text("Create the environment, and check that:", "请先创建该环境，再检查它：")
UNDER_EXTRA = Text(
    "{name} is only under an extra or a group, and was not judged", "{name} 只出现在某个 extra 或依赖组中，未作判断"
)
EXPORT = Text("Export the list with that extra:", "请连同该 extra 导出清单：")
EXPORTS = {
    "uv": "uv export --extra NAME",
    "poetry": "poetry export --extras NAME",
    "pylock": "uv export --extra NAME",
}

NO_PACKAGE = Rule(
    "requirements-lack-gpu-package",
    "python-package",
    WARNING,
    Text(
        "{file} names no package with GPU code, so there is nothing to judge",
        "{file} 中没有含 GPU 代码的软件包，无从判断",
    ),
    Text(
        "If another package brings one, judge what a resolver picks:",
        "如果它由其他软件包间接引入，请检查解析器选出的结果：",
    ),
    Text("With no such package, a pass would mean nothing.", "没有这类软件包时，“通过”毫无意义。"),
)

FROM_SYSTEM = Rule(
    "libraries-left-to-system",
    "library-missing",
    WARNING,
    Text(
        "{title} will look for {libraries} on the system, which a list of packages does not show",
        "{title} 会在系统中查找 {libraries}，而依赖清单看不出系统里是否有",
    ),
    Text(
        "Check the image or the installed environment too. If they are known to be there, add "
        "`--ignore libraries-left-to-system`.",
        "请同时检查镜像或装好的环境。如果确定系统中已有，可加上 `--ignore libraries-left-to-system`。",
    ),
    Text(
        "The verdict is unknown: the same list works on one base image and fails on another.",
        "结论为无法确定：同一份清单在某个基础镜像上能运行，在另一个上却可能失败。",
    ),
)
OR_EXTRA = Text("Or have pip bring them: {requirement}", "也可以让 pip 安装它们：{requirement}")

NOT_MEASURED = Rule(
    "build-not-measured",
    "arch-not-built",
    NOTE,
    Text("the architectures of {name} were not measured: {source}", "{name} 支持的架构未经实测：{source}"),
    Text("Run envcheck again once it is installed.", "装好后请再运行一次 envcheck。"),
    Text(
        "The catalogue measures the last patch of each release on the default index.",
        "构建目录实测的是默认索引上每个版本的最后一个补丁版本。",
    ),
)


def check_gaps(facts: Facts) -> Iterator[Draft]:
    if not facts.listing:
        return
    matches = listed.matches(facts)
    is_judged = bool(facts.frameworks or support.gpu_packages(facts))
    yield from (_gap(facts, match, is_judged) for match in matches if match.gap not in ("", "platform"))
    if not is_judged and not any(match.gap for match in matches):
        yield NO_PACKAGE.found(facts.listing.file, fix=Manual(_compiling(facts)), file=facts.listing.file)


def _gap(facts: Facts, match: Match, is_judged: bool) -> Draft:
    entry, kind = match.entry, facts.listing.format if facts.listing else ""
    name = f"{entry.name} {entry.version}".strip()
    common: dict[str, Any] = {"package": wheels.framework_of(entry.name) or entry.name, "name": name}
    if match.gap == "extra" or (match.gap == "unpinned" and kind in EXPORTS):
        rule = NOT_CATALOGUED._replace(message=UNDER_EXTRA) if match.gap == "extra" else UNPINNED
        fix = Fix(EXPORT, Manual(f"{EXPORTS[kind]} | envcheck --requirements - {_targets(facts)}".strip()))
        return rule.found(entry.name, severity=NOTE if is_judged and match.gap == "extra" else "", fix=fix, **common)
    if entry.origin == "conda":
        fix = Fix(CHECK_INSTALLED, Manual(f"envcheck --python ENVIRONMENT {_targets(facts, False)}".strip()))
        rule = UNPINNED if match.gap == "unpinned" else NOT_CATALOGUED._replace(message=FROM_CONDA)
        return rule.found(entry.name, fix=fix, **common)
    if match.gap == "unpinned":
        return UNPINNED.found(entry.name, fix=Manual(_compiling(facts)), **common)
    if match.gap == "flavour":
        own = (one for one in wheels.releases(entry.name) if one.version == entry.version and one.pip_arguments)
        index = [f"--extra-index-url {one.pip_arguments.split()[-1]}" for one in own][:1]
        return NOT_CATALOGUED.found(entry.name, message=NO_FLAVOUR, fix=Fix(NAME_INDEX, Manual(*index)), **common)
    fetching = (
        [] if match.gap == "file" else [f"pip download --no-deps --dest wheels {entry.name}{_pin(entry.version)}"]
    )
    commands = [*fetching, f"envcheck inspect {'wheels' if fetching else 'WHEEL'} {_targets(facts, False)}".strip()]
    return NOT_CATALOGUED.found(
        entry.name, message=OWN_FILE if match.gap == "file" else None, fix=Manual(*commands), **common
    )


def _pin(version: str) -> str:
    return f"=={version}" if re.fullmatch(r"[\w.+]+", version) else ""


def _targets(facts: Facts, with_system: bool = True) -> str:
    """The options that name the same machine."""
    cards = ",".join(dict.fromkeys(re.sub(r"[^\w.-]", "", gpu.name) or gpu.id for gpu in facts.visible_gpus))
    options = [f"--target-gpu {cards}"] * bool(cards) + [f"--target-driver {facts.driver.version}"] * bool(
        facts.driver.version
    )
    system = [
        f"--target-python {short(facts.python.version)}",
        *["--target-os windows"] * (facts.host.system == "windows"),
    ]
    return " ".join(options + system * with_system)


def _compiling(facts: Facts) -> str:
    file = facts.listing.file if facts.listing and facts.listing.format == "pip" else ""
    platform = "windows" if facts.host.system == "windows" else f"{facts.host.machine}-manylinux_2_28"
    resolving = f"--python-version {short(facts.python.version)} --python-platform {platform}"
    shown = file if re.fullmatch(r"[\w./\\:-]+", file) else "requirements.txt"
    return f"uv pip compile {shown} {resolving} | envcheck --requirements - {_targets(facts)}"


def check_left_to_system(facts: Facts) -> Iterator[Draft]:
    for entry, build, *_ in listed.matches(facts):
        package = wheels.framework_of(entry.name) or entry.name
        unseen = [need for need in facts.needs if need.package == package and need.source == UNSEEN]
        if build and unseen:
            has_extra = build.extras and not listed.asks_for_system(facts)
            yield FROM_SYSTEM.found(
                package,
                package=package,
                fix=Fix(FROM_SYSTEM.fix, OR_EXTRA(requirement=build.requirement) if has_extra else ""),
                title=builds.title(package),
                libraries=joined(dict.fromkeys(_library(facts, need) for need in unseen)),
            )


def _library(facts: Facts, need: Need) -> str:
    if need.family == "cudnn":
        return f"cuDNN {wanted_suffix(facts, need.package, need.family)}"
    return libraries.title("cublas" if need.family == "cublaslt" else need.family)


def check_measured(facts: Facts) -> Iterator[Draft]:
    for entry, build, *_ in listed.matches(facts):
        if build and wheels.framework_of(entry.name) and build.archs_from != "measured" and facts.gpus:
            name, origin = f"{entry.name} {entry.version}", fixes.ORIGINS[build.archs_from]
            yield NOT_MEASURED.found(entry.name, package=build.framework, name=name, source=origin)

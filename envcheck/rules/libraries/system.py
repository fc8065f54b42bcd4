"""What a framework needs of the operating system and the CPU."""

from __future__ import annotations

import re
from typing import Iterator

from ...analysis import gpu_state
from ...facts import Facts, Need
from ...facts.software import file_name
from ...findings import ERROR, Draft, Fix, Rule
from ...fixes.supply import supply, system_library_from_conda
from ...knowledge import builds, libraries
from ...knowledge.versions import parts
from ...text import Text
from .loading import NEEDED_BY

VISUAL_CPP = re.compile(r"vcruntime|msvcp|vcomp|concrt")

MISSING = Rule(
    "system-library-missing",
    "host-abi",
    ERROR,
    Text("{title} needs the system library {name}, which is not installed", "{title} 需要系统库 {name}，但它没有安装"),
    Text(
        "Install it. Without root, conda can, with its lib folder on LD_LIBRARY_PATH.",
        "请安装它。没有 root 权限时可用 conda 安装，并把其 lib 目录加入 LD_LIBRARY_PATH。",
    ),
    Text(
        "Slim images lack libraries that wheels take for granted, such as libgomp. New systems lack OpenSSL 1.1, "
        "which Paddle 2.5.0 and 2.5.1 are linked to.",
        "精简镜像缺少 wheel 默认存在的库，如 libgomp。新系统则缺少 Paddle 2.5.0 和 2.5.1 所链接的 OpenSSL 1.1。",
    ),
)
INSTALL_VISUAL_CPP = Text(
    "Install Microsoft's Visual C++ Redistributable: https://aka.ms/vs/17/release/vc_redist.x64.exe",
    "请安装微软的 Visual C++ 运行库：https://aka.ms/vs/17/release/vc_redist.x64.exe",
)
FIND_IT = Text(
    "Install the package that provides it, and put its folder on the loader's path.",
    "请安装提供该库的软件包，并把其目录加入库搜索路径。",
)

TOO_OLD = Rule(
    "system-library-too-old",
    "host-abi",
    ERROR,
    Text("{title} needs {version}, which this {name} lacks", "{title} 需要 {version}，而这里的 {name} 不提供它"),
    Text(
        "Use a newer system or container image: glibc cannot be upgraded safely on its own.",
        "请改用更新的系统或容器镜像：glibc 无法安全地单独升级。",
    ),
    Text(
        "A library built on a newer system asks for symbol versions that an older glibc or libstdc++ does not have. "
        "In a conda environment, conda's own libstdc++ is the one that counts.",
        "在较新系统上编译的库会要求旧版 glibc 或 libstdc++ 所没有的符号版本。"
        "在 conda 环境中，起作用的是 conda 自带的 libstdc++。",
    ),
)
NEWER_LIBSTDCXX = Text("Install a newer libstdc++.", "安装更新的 libstdc++。")


def is_system_library(need: Need) -> bool:
    """One that neither NVIDIA nor the package itself supplies."""
    known = libraries.system_packages(need.family) or VISUAL_CPP.match(need.family)
    return bool(known) or not (libraries.is_nvidia(need.family) or need.bundled or need.broken)


def check_system_libraries(facts: Facts) -> Iterator[Draft]:
    unmet = [need for need in facts.needs if need.required and not need.found and is_system_library(need)]
    for need in unmet:
        with_ssl = need.family == "crypto" and any(other.family == "ssl" for other in unmet)
        if not with_ssl and not gpu_state.ops_passed_anywhere(facts, need.package):
            yield MISSING.found(
                need.names[0],
                package=need.package,
                fix=_install(facts, need),
                evidence=[NEEDED_BY(file=file_name(need.needed_by), name=need.names[0])],
                title=builds.title(need.package),
                name=need.names[0],
            )


def _install(facts: Facts, need: Need) -> Fix:
    if libraries.system_packages(need.family):
        return supply(facts, [need])
    return Fix(INSTALL_VISUAL_CPP if VISUAL_CPP.match(need.family) else FIND_IT)


def check_symbol_versions(facts: Facts) -> Iterator[Draft]:
    worst: dict[tuple[str, str], tuple[str, Need]] = {}
    for need in facts.needs:
        for version in need.missing_versions if need.required else ():
            key = (need.package, "stdc++" if need.family in ("stdc++", "gcc_s", "gomp") else "c")
            worst[key] = max((version, need), worst.get(key, (version, need)), key=lambda pair: _age(pair[0]))
    for (package, family), (version, need) in worst.items():
        newer = Fix(NEWER_LIBSTDCXX, *system_library_from_conda(facts, need, "libstdcxx-ng"))
        yield TOO_OLD.found(
            need.names[0],
            package=package,
            fix=newer if family == "stdc++" else None,
            evidence=[NEEDED_BY(file=file_name(need.needed_by), name=version), need.found.path if need.found else ""],
            title=builds.title(package),
            version=version,
            name=need.names[0],
        )


def _age(version: str) -> tuple[str, tuple[int, ...]]:
    kind, _, number = version.rpartition("_")
    return kind, parts(number)

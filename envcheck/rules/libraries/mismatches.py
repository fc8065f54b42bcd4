"""A CUDA library that is found, but is the wrong copy: of another major, or too old."""

from __future__ import annotations

from typing import Iterator

from ...analysis import gpu_state, pins
from ...facts import Facts, Library, Need
from ...facts.software import file_name
from ...findings import ERROR, NOTE, WARNING, Draft, Fix, Rule
from ...fixes.actions import Install
from ...fixes.linking import BEFORE_LINKS
from ...fixes.shell import folder_of
from ...fixes.steps import fix_of
from ...fixes.supply import off_the_path, supply, wanted_suffix
from ...knowledge import builds, libraries
from ...knowledge.versions import major, older, parts
from ...text import Text
from .loading import cuda_needs, described, ops_ran_with

LOADS = Text("it loads {copy}", "它加载的是 {copy}")

WRONG_MAJOR = Rule(
    "library-wrong-major",
    "library-conflict",
    ERROR,
    Text(
        "{title} was built with CUDA {cuda}, but its {name} leads to {soname}",
        "{title} 基于 CUDA {cuda} 编译，但它找到的 {name} 实际是 {soname}",
    ),
    Text("Put the right one first on the loader's path.", "把正确的版本放到库搜索路径的最前面。"),
    Text(
        "A bare name leads to whichever version is first on the path. NVIDIA promises nothing across majors. If the "
        "ops ran with it, this is only a note.",
        "不带版本号的名字会指向搜索路径上最靠前的任意版本，而 NVIDIA 不保证跨主版本兼容。"
        "若算子已用它运行成功，则仅作提示。",
    ),
)

LACKS_SYMBOL = Rule(
    "library-lacks-symbol",
    "library-conflict",
    ERROR,
    Text(
        "{title} cannot load {user}: its {library} {version} is too old for it",
        "{title} 无法加载 {user}：所用的 {library} {version} 对它来说太旧",
    ),
    Text("Install NVIDIA's libraries from one CUDA release.", "请安装同一 CUDA 版本的 NVIDIA 库。"),
    Text(
        "cuSOLVER and cuSPARSE call functions of the cuBLAS and nvJitLink of their own CUDA release, but their wheels "
        "accept any version. With an older one they fail to load, with `undefined symbol`.",
        "cuSOLVER 和 cuSPARSE 会调用同一 CUDA 版本中 cuBLAS 和 nvJitLink 的函数，但它们的 wheel 不限制版本。"
        "遇到更旧的版本时会因 `undefined symbol` 而无法加载。",
    ),
    explains=("pip-library-shadowed",),
)
NO_SYMBOL = Text("{file} needs {symbol}, which {copy} lacks", "{file} 需要 {symbol}，而 {copy} 中没有")

SHADOWED = Rule(
    "pip-library-shadowed",
    "library-conflict",
    WARNING,
    Text(
        "{via} gives {title} {library} {version} in place of pip's newer {wanted}",
        "{via} 使 {title} 加载了 {library} {version}，而不是 pip 安装的较新版本 {wanted}",
    ),
    Text(
        "Take that folder out of {via}: pip's libraries need no system CUDA.",
        "把该目录从 {via} 中去掉：使用 pip 提供的库时不需要系统的 CUDA。",
    ),
    Text(
        "An older copy of the same name comes first. The usual symptom is `undefined symbol` at import.",
        "同名的旧版本排在了前面，常见症状是导入时出现 `undefined symbol`。",
    ),
    explains=("cudnn-wrong-major", "cudnn-older-than-build", "cudnn-for-other-cuda"),
)


def check_majors(facts: Facts) -> Iterator[Draft]:
    for framework in facts.frameworks:
        needs = [need for need in cuda_needs(facts) if need.package == framework.name and need.family != "cudnn"]
        certain = ERROR if libraries.are_sonames_confirmed(framework.cuda) else WARNING
        for need in sorted(needs, key=lambda need: not need.required):
            wanted = wanted_suffix(facts, need.package, need.family)
            got = libraries.suffix_of(need.found.soname) if need.found else ""
            if need.found and need.names[0].endswith(".so") and wanted and got and got != wanted:
                yield WRONG_MAJOR.found(
                    libraries.title(need.family),
                    package=need.package,
                    severity=certain if need.required and not ops_ran_with(facts, need) else NOTE,
                    fix=supply(facts, [need]),
                    evidence=[described(need.found)],
                    title=builds.title(need.package),
                    cuda=framework.cuda,
                    name=need.names[0],
                    soname=need.found.soname,
                )
                break  # its other libraries come from the same wrong toolkit


def check_symbols(facts: Facts) -> Iterator[Draft]:
    lacking = {(need.package, need.family): need for need in cuda_needs(facts) if need.missing_symbol}
    for need in lacking.values():
        if need.found and not gpu_state.ops_passed_anywhere(facts, need.package):
            yield LACKS_SYMBOL.found(
                libraries.title(need.family),
                package=need.package,
                severity=ERROR if need.required else NOTE,
                fix=_newer_copy(facts, need, need.found),
                evidence=[NO_SYMBOL(file=file_name(need.needed_by), symbol=need.missing_symbol, copy=need.found.path)],
                explained_by=["nvidia-pin-unmet"],
                title=builds.title(need.package),
                user=libraries.title(libraries.family_of(need.needed_by)),
                library=libraries.title(need.family),
                version=need.found.version,
            )


def _newer_copy(facts: Facts, need: Need, old: Library) -> Fix | None:
    """Within a major, the newest serves every older caller."""
    if need.via in BEFORE_LINKS:
        return fix_of(facts, *off_the_path(facts, old))
    wheel = facts.package(old.package)
    newest = f"{old.package}>{wheel.version},<{major(wheel.version) + 1}" if wheel else ""
    return fix_of(facts, Install((newest,))) if newest else None


def check_shadowing(facts: Facts) -> Iterator[Draft]:
    seen = set()
    for need in cuda_needs(facts):
        found = need.found
        if not found or need.via not in (*BEFORE_LINKS, "PATH") or len(parts(found.version)) < 2:
            continue
        names = [name for name in pins.pinned(facts, need.package) if pins.is_wheel_of(name, need.family)]
        names = names or [libraries.pip_name(need.family, found.cuda or libraries.cuda_of(found.soname))]
        wheel = facts.package(names[0])
        place = (need.package, folder_of(found.path))
        is_newer = wheel and major(wheel.version) == major(found.version) and older(found.version, wheel.version)
        if wheel and is_newer and place not in seen and not need.names[0].endswith(".so"):
            seen.add(place)
            yield SHADOWED.found(
                libraries.title(need.family),
                package=need.package,
                severity=NOTE if ops_ran_with(facts, need) else WARNING,
                fix=Fix(*off_the_path(facts, found)),
                evidence=[LOADS(copy=described(found))],
                via=need.via,
                title=builds.title(need.package),
                library=libraries.title(need.family),
                version=found.version,
                wanted=wheel.version,
            )

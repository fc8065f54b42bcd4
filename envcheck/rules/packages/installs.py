"""The installed packages: the wrong one, a damaged one, or one that is too new."""

from __future__ import annotations

from typing import Iterator

from ...analysis import gpu_code, gpu_state
from ...facts import Facts
from ...facts.software import file_name
from ...findings import ERROR, NOTE, WARNING, Draft, Rule
from ...fixes.actions import Install
from ...fixes.packages import reinstall
from ...knowledge import builds, libraries
from ...text import Text, Words
from ..libraries.loading import BROKEN, NEEDED_BY
from ..libraries.system import is_system_library

DAMAGED = Rule(
    "package-damaged",
    "python-package",
    ERROR,
    Text("the files of {title} are damaged or incomplete", "{title} 的文件已损坏或不完整"),
    Text("Install the package again.", "重新安装该软件包。"),
    Text(
        "A full disk, an interrupted install, or the removal of a package that shared its folder leaves such files.",
        "磁盘写满、安装中断，或卸载了与它共用目录的软件包，都会造成这种情况。",
    ),
    explains=("architectures-unknown",),
)
NO_FOLDER = Text("it is listed as installed, but cannot be found", "它显示为已安装，但找不到对应的目录")

SHADOWED = Rule(
    "module-shadowed",
    "python-package",
    WARNING,
    Text("{path} is imported in place of the installed package", "被导入的是 {path}，而不是已安装的软件包"),
    Text("Rename it, or start your program from another folder.", "请重命名该文件，或从其他目录启动程序。"),
    Text(
        "Python looks in a script's folder and in PYTHONPATH before it looks at the installed packages.",
        "Python 会先在脚本所在目录和 PYTHONPATH 中查找，之后才查找已安装的软件包。",
    ),
)

PYNVML = Rule(
    "pynvml-deprecated",
    "python-package",
    NOTE,
    Text(
        "the pynvml distribution is deprecated, and hides or warns about NVIDIA's module of that name",
        "pynvml 发行包已弃用，它会遮蔽 NVIDIA 的同名模块或在导入时发出警告",
    ),
    Text("Replace it with NVIDIA's own.", "改用 NVIDIA 官方的软件包。"),
    Text(
        "The module `pynvml` comes from the distribution nvidia-ml-py.", "`pynvml` 模块应由 nvidia-ml-py 发行包提供。"
    ),
)


def check_damage(facts: Facts) -> Iterator[Draft]:
    if not facts.saw("environment"):
        return
    signs: dict[str, list[tuple[bool, Words]]] = {}
    for framework in facts.frameworks:
        if not framework.folder:
            signs[framework.name] = [(True, NO_FOLDER)]
    for binary in facts.binaries:
        if binary.status in ("damaged", "unreadable"):
            is_core = libraries.role_of(binary.path).role == "core" and not gpu_code.is_spare(facts, binary)
            signs.setdefault(binary.package or binary.name, []).append((is_core, f"{binary.path}: {binary.detail}"))
    for need in facts.needs:
        known = libraries.is_nvidia(need.family) or is_system_library(need)
        if need.required and not need.found and not known:
            line = (
                BROKEN(path=need.broken)
                if need.broken
                else NEEDED_BY(file=file_name(need.needed_by), name=need.names[0])
            )
            signs.setdefault(need.package, []).append((True, line))
    loaded = {binary.package or binary.name for binary in facts.binaries if binary.loaded_by}
    for package, found in signs.items():
        fatal = any(is_fatal for is_fatal, _ in found) and not gpu_state.ops_passed_anywhere(facts, package)
        yield DAMAGED.found(
            package,
            package="" if package in loaded else package,
            severity=ERROR if fatal else WARNING,
            fix=reinstall(facts, package),
            evidence=[line for _, line in found[:4]],
            title=builds.title(package),
        )


def check_shadowed_modules(facts: Facts) -> Iterator[Draft]:
    for path in facts.python.shadowing:
        yield SHADOWED.found("Python", path=path)


def check_pynvml(facts: Facts) -> Iterator[Draft]:
    if facts.package("pynvml") and not facts.saw("log-only"):
        yield PYNVML.found("pynvml", fix=Install(("nvidia-ml-py",), replaces=("pynvml",), reinstall=True))

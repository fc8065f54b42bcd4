"""What a package needs while a program runs, besides libraries on the loader's path."""

from __future__ import annotations

from typing import Iterator

from ...analysis import editions, gpu_state
from ...facts import Facts, Need
from ...findings import ERROR, NOTE, WARNING, Draft, Fix, Rule
from ...fixes.actions import Expose, Install, InstallSystemPackage, SetVariable
from ...fixes.packages import for_application
from ...fixes.steps import fix_of
from ...knowledge import builds, libraries, loading
from ...knowledge.versions import major, short
from ...text import Text, joined

NEEDS_PRELOAD = Rule(
    "libraries-need-preload",
    "library-missing",
    WARNING,
    Text(
        "{title} falls back to the CPU unless the program first runs `{line}`",
        "除非程序先执行 `{line}`，否则 {title} 会退回到 CPU",
    ),
    Text(
        "Put that line before the first session. Or, for every program:",
        "请在创建第一个会话之前执行这一行。若要对所有程序生效：",
    ),
    Text(
        "ONNX Runtime does not look in the folders of NVIDIA's wheels. It finds their libraries only once "
        "`preload_dlls()` or PyTorch has loaded them, or when they are on the loader's path. Under an application "
        "that asks for the GPU and does neither, this is an error.",
        "ONNX Runtime 不会到 NVIDIA wheel 的目录中查找库。只有先由 `preload_dlls()` 或 PyTorch 加载，"
        "或把这些目录加入库搜索路径，它才能找到。若有应用请求 GPU 却两者都不做，则为错误。",
    ),
)
NOT_PRELOADED = Text(
    "{title} falls back to the CPU under {users}, which does not run `{line}`",
    "{users} 不会执行 `{line}`，因此 {title} 会退回到 CPU",
)

NO_VARIANT = Rule(
    "package-lacks-cuda-variant",
    "library-missing",
    ERROR,
    Text(
        "{title} {version} has no {name}, the library that it loads {why}",
        "{title} {version} 缺少 {name}，而{why}它要加载的正是这个库",
    ),
    Text(
        "Install a release of {title} that has it, or a PyTorch for another CUDA.",
        "请安装带有该库的 {title} 版本，或改用基于其他 CUDA 的 PyTorch。",
    ),
    Text(
        "bitsandbytes holds one library for each CUDA version, and loads the one for PyTorch's. Without it the import "
        "only logs an error, and the first quantised layer fails.",
        "bitsandbytes 为每个 CUDA 版本各带一个库，并加载与 PyTorch 对应的那个。缺少它时导入只会记录一条错误，"
        "到第一个量化层才会失败。",
    ),
    explains=("package-import-failed",),
)
BESIDE_TORCH = Text("beside this PyTorch", "搭配此 PyTorch 时")
BY_VARIABLE = Text("because {name} is set", "由于设置了 {name}，")

COMPILER_FILE = Rule(
    "compiler-file-missing",
    "toolchain",
    WARNING,
    Text(
        "{title} compiles kernels as it runs, and finds no {name} for them",
        "{title} 会在运行时编译核函数，但找不到所需的 {name}",
    ),
    Text("Install the CUDA Toolkit.", "请安装 CUDA Toolkit。"),
    Text(
        "TensorFlow and JAX need the toolkit's libdevice for functions such as a sine, and CuPy needs its headers. "
        "If the ops ran without, this is only a note.",
        "TensorFlow 和 JAX 编译正弦等函数时需要 CUDA Toolkit 的 libdevice，CuPy 则需要其头文件。"
        "若算子已运行成功，则仅作提示。",
    ),
)

NO_C_COMPILER = Rule(
    "triton-cannot-compile",
    "toolchain",
    NOTE,
    Text(
        "Triton cannot start without {missing}; {users} will fail",
        "缺少 {missing} 时 Triton 无法启动，{users} 会失败",
    ),
    Text("Install a C compiler and this Python's headers.", "请安装 C 编译器和该 Python 的头文件。"),
    Text(
        "At its first use Triton builds a C module, with $CC, gcc or clang, against Python.h. Slim images have "
        "neither. Beside a package that cannot do without Triton, such as vLLM, this is a warning.",
        "Triton 首次使用时会用 $CC、gcc 或 clang 编译一个依赖 Python.h 的 C 模块，而精简镜像两者都没有。"
        "若环境中有离不开 Triton 的软件包（如 vLLM），则为警告。",
    ),
)


def check_preloading(facts: Facts) -> Iterator[Draft]:
    for framework in facts.gpu_frameworks:
        line = editions.preload_line(facts, framework)
        if line:
            fix = fix_of(facts, *_put_on_path(facts, framework.name))
            title = builds.title(framework.name)
            users = [package.name for package in facts.packages if package.skips_preload]
            yield NEEDS_PRELOAD.found(
                framework.name,
                package=framework.name,
                severity=ERROR if users else WARNING,
                message=NOT_PRELOADED if users else None,
                fix=Fix(NEEDS_PRELOAD.fix, fix),
                title=title,
                line=line,
                users=joined(users),
            )


def _put_on_path(facts: Facts, package: str) -> Iterator[Expose]:
    preloaded = [need.found for need in facts.needs if need.package == package and need.via == "preload" and need.found]
    by_family = {library.family: library for library in reversed(preloaded)}
    return (Expose(library, put_first=True, package=package) for library in reversed(list(by_family.values())))


def _unmet(facts: Facts) -> list[Need]:
    return [need for need in facts.needs if not need.found]


def check_variants(facts: Facts) -> Iterator[Draft]:
    for need in _unmet(facts):
        package = facts.package(need.package)
        if need.family == loading.VARIANT and package:
            unset = SetVariable(need.via, None)
            yield NO_VARIANT.found(
                package.name,
                package=package.name,
                fix=fix_of(facts, unset) if need.via else for_application(facts, package.name),
                title=package.name,
                version=package.version,
                name=need.names[0],
                why=BY_VARIABLE(name=need.via) if need.via else BESIDE_TORCH,
            )


def check_compiler_files(facts: Facts) -> Iterator[Draft]:
    """Not while a library is missing too: that is the finding, and its plan goes on to these."""
    lacking = {need.package for need in _unmet(facts) if need.required and libraries.pip_component(need.family)}
    for need in _unmet(facts):
        row, framework = loading.compiler_file(need.family), facts.framework(need.package)
        if row and framework and need.package not in lacking:
            wheel = row["wheels"].get(str(major(framework.cuda)))
            install = Install((wheel,), reinstall=bool(facts.package(wheel))) if wheel else None
            yield COMPILER_FILE.found(
                need.names[0],
                package=need.package,
                severity=NOTE if _compiled_anyway(facts, need.package) else WARNING,
                fix=fix_of(facts, install) if install else None,
                title=builds.title(need.package),
                name=need.names[0],
            )


def _compiled_anyway(facts: Facts, framework: str) -> bool:
    failed = any(run.kind == framework and run.failure for run in facts.runs)
    return gpu_state.ops_passed_anywhere(facts, framework) and not failed


def check_triton(facts: Facts) -> Iterator[Draft]:
    unmet = [need for need in _unmet(facts) if need.family in (loading.C_COMPILER, loading.PYTHON_HEADERS)]
    if unmet:
        package = unmet[0].package
        users = [name for row in loading.rows("compilers", package) for name in row["needed_by"] if facts.package(name)]
        yield NO_C_COMPILER.found(
            package,
            package=package,
            severity=WARNING if users else NOTE,
            fix=_system_packages(facts, unmet),
            missing=joined(dict.fromkeys(need.names[0] for need in unmet)),
            users=joined(users or ["torch.compile"]),
        )


def _system_packages(facts: Facts, unmet: list[Need]) -> Fix | None:
    family, python = "debian" if facts.host.os_family == "ubuntu" else facts.host.os_family, short(facts.python.version)
    names = {
        "debian": {loading.C_COMPILER: "build-essential", loading.PYTHON_HEADERS: f"python{python}-dev"},
        "rhel": {loading.C_COMPILER: "gcc", loading.PYTHON_HEADERS: "python3-devel"},
    }.get(family)
    if not names:
        return None
    return fix_of(facts, *(InstallSystemPackage(names[one.family], family, one.family) for one in unmet))

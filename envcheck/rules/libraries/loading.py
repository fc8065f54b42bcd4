"""The CUDA libraries that a package needs and does not find."""

from __future__ import annotations

from typing import Iterator, Sequence

from ...analysis import gpu_state
from ...facts import Facts, Library, Need
from ...facts.software import UNSEEN, file_name
from ...findings import ERROR, NOTE, WARNING, Draft, Rule
from ...fixes.shell import folder_of
from ...fixes.supply import fitting_copies, supply, wanted_suffix
from ...knowledge import builds, libraries, loading
from ...knowledge.frameworks import description
from ...text import Text, Words, joined

MOST_APART = 2  # when more libraries are missing, they have one cause and get one finding
ESSENTIAL = ("cudart", "cublas", "nvrtc")

MOST_FOLDERS = 3
SEARCHED = Text("searched: {folders}", "已搜索：{folders}")
BROKEN = Text("{path} is in the way, and is no library that can be loaded", "{path} 排在前面，但它不是可加载的库")
UNLOADABLE = Text(
    "{title} needs {library}, and its {name} is damaged", "{title} 需要 {library}，但找到的 {name} 已损坏"
)
OTHER_COPY = Text("not the one that it needs: {copy}", "不是它所需的版本：{copy}")
NEEDED_BY = Text("{file} needs {name}", "{file} 需要 {name}")
SEVERAL = Text("{title} needs {libraries}, and finds none of them", "{title} 需要 {libraries}，但都找不到")
NOT_FOUND = Text("not found: {names}", "未找到：{names}")

MISSING = Rule(
    "library-not-found",
    "library-missing",
    ERROR,
    Text("{title} needs {library}, and finds no {name}", "{title} 需要 {library}，但找不到 {name}"),
    Text("Install it.", "请安装它。"),
    Text(
        "Paddle opens cuDNN and cuBLAS at first use, so its import succeeds without them and `ldd` shows nothing. "
        "The first convolution or matrix product then fails.",
        "Paddle 在首次使用时才打开 cuDNN 和 cuBLAS，因此缺少它们也能导入成功，`ldd` 也看不出来。"
        "直到第一次卷积或矩阵乘法才会失败。",
    ),
)

LINKED_MISSING = Rule(
    "linked-library-missing",
    "library-missing",
    ERROR,
    Text(
        "{title} cannot load without {name} ({library}), which is not on the loader's path",
        "缺少 {name}（{library}）时 {title} 无法加载，而它不在库搜索路径中",
    ),
    Text("Install it.", "请安装它。"),
    Text(
        "The file is linked to this library, by a name that carries its major version. A library of another CUDA "
        "major does not count, as with a CUDA 12 build in a CUDA 11 image.",
        "该文件链接了这个库，库名中带有主版本号。"
        "其他 CUDA 主版本的库无法替代，例如在 CUDA 11 镜像中使用 CUDA 12 的构建。",
    ),
)

OTHER_NAME = Rule(
    "library-under-other-name",
    "library-missing",
    ERROR,
    Text("{title} opens {name}, and only {present} is there", "{title} 要打开的是 {name}，而那里只有 {present}"),
    Text("Create a symbolic link of that name to the library that is there.", "请创建该名称的软链接，指向已有的库。"),
    Text(
        "Up to 2.6, Paddle asks for libraries by their bare names. pip's wheels, runtime packages and runtime images "
        "have only the names with a version.",
        "2.6 及更早的 Paddle 按不带版本号的名字查找库，"
        "而 pip 的 wheel、runtime 软件包和 runtime 镜像只提供带版本号的名字。",
    ),
)

NOT_ON_PATH = Rule(
    "library-not-on-path",
    "library-missing",
    ERROR,
    Text(
        "{title} finds no {name}: {library} is in {folder}, where it does not look",
        "{title} 找不到 {name}：{library} 位于 {folder}，但它不会去那里查找",
    ),
    Text("Put that folder on the loader's path.", "把该目录加入库搜索路径。"),
    Text(
        "A library that is installed is not thereby found. On Linux, CUDA_HOME, PATH and an activated conda "
        "environment play no part in the search.",
        "库已安装不等于能被找到。在 Linux 上，CUDA_HOME、PATH 和已激活的 conda 环境都不参与库的查找。",
    ),
)

NOT_IN_LIST = Rule(
    "requirements-lack-libraries",
    "library-missing",
    ERROR,
    Text(
        "{title} needs {library}, and nothing in the list installs it",
        "{title} 需要 {library}，但清单中没有任何软件包提供它",
    ),
    Text("Add NVIDIA's wheel of it.", "请添加 NVIDIA 提供的对应 wheel。"),
    Text(
        "The list is a whole environment, and this machine has none "
        "of its own. If the machines that will run it have them, as a CUDA base image does, --ignore this code.",
        "该清单是完整的环境，而本机也没有这些库。"
        "如果实际运行的机器上已有（例如 CUDA 基础镜像），可以 --ignore 此代码。",
    ),
)

OPTIONAL_MISSING = Rule(
    "optional-library-missing",
    "library-missing",
    NOTE,
    Text(
        "{title} finds no {libraries}, which only some programs use",
        "{title} 找不到 {libraries}，只有部分程序会用到它们",
    ),
    Text(
        "Install one if a program asks for it. Training on several GPUs needs NCCL.",
        "程序用到时再安装即可。多卡训练需要 NCCL。",
    ),
    Text(
        "These are opened only by the ops that need them: solvers, sparse and Fourier ops, and collectives. "
        "For a package other than a framework this is a warning, since what it needs them for is not known.",
        "只有用到它们的算子才会打开这些库：求解器、稀疏运算、傅里叶变换和集合通信。"
        "对框架以外的软件包这是警告，因为无法知道它用这些库做什么。",
    ),
)


def cuda_needs(facts: Facts) -> list[Need]:
    return [
        need
        for need in facts.needs
        if libraries.is_nvidia(need.family) and need.family not in libraries.DRIVER_FAMILIES
        if need.source != UNSEEN
    ]


def ops_ran_with(facts: Facts, need: Need) -> bool:
    """Whether the framework's last op that tests this library passed; where none tests it, whether all did."""
    tests = [op for op in description(need.package).ops if gpu_state.LAYERS.get(op) == libraries.title(need.family)]
    return (
        gpu_state.ran_anywhere(facts, need.package, tests[-1])
        if tests
        else gpu_state.ops_passed_anywhere(facts, need.package)
    )


def described(library: Library) -> str:
    return f"{library.path} ({library.version or library.soname})" if library.path else library.version


def check_frameworks_find_libraries(facts: Facts) -> Iterator[Draft]:
    for framework in facts.frameworks:
        unmet = [need for need in cuda_needs(facts) if need.package == framework.name and not need.found]
        required = {need.family: need for need in reversed(unmet) if need.required and not ops_ran_with(facts, need)}
        if "cublas" in required:
            required.pop("cublaslt", None)  # they come together
        lacking = list(reversed(list(required.values())))
        if len(lacking) > MOST_APART:
            yield _several_not_found(facts, lacking)
        else:
            yield from (_not_found(facts, need, ERROR) for need in lacking)
        optional = [libraries.title(need.family) for need in unmet if not need.required]
        if optional and not required:
            title = builds.title(framework.name)
            yield OPTIONAL_MISSING.found(framework.name, title=title, libraries=", ".join(optional))


def check_others_find_libraries(facts: Facts) -> Iterator[Draft]:
    """One finding for a package. Where it has variants for several CUDA versions, any that loads will do."""
    needs = [need for need in cuda_needs(facts) if not facts.framework(need.package)]
    needs = [need for need in needs if not loading.rows("toolkit_users", need.package)]  # they have their own rule
    for package in dict.fromkeys(need.package for need in needs):
        own = [need for need in needs if need.package == package]
        met = {need.family for need in own if need.found}
        unmet = [
            need for need in own if need.family not in met or (libraries.is_part(need.names[0]) and not need.found)
        ]
        vital = [need for need in unmet if need.required or need.family in ESSENTIAL]
        if vital:
            core = any(libraries.role_of(need.needed_by).role == "core" for need in vital)
            is_described = loading.rows("opens", package) or loading.rows("libraries_apart", package)
            severity = ERROR if core or is_described or not facts.gpu_frameworks else WARNING
            each = {libraries.pip_component(need.family): need for need in reversed(vital)}
            lacking = list(reversed(list(each.values())))
            first = _not_found(facts, lacking[0], severity, lacking)
            yield first._replace(evidence=tuple(dict.fromkeys([*first.evidence, *map(_needed_by, unmet[:8])])))
        elif unmet:
            titles = ", ".join(dict.fromkeys(libraries.title(need.family) for need in unmet))
            yield OPTIONAL_MISSING.found(package, package=package, severity=WARNING, title=package, libraries=titles)


def _several_not_found(facts: Facts, lacking: Sequence[Need]) -> Draft:
    first = _not_found(facts, lacking[0], ERROR, lacking)
    titles = joined(dict.fromkeys(libraries.title(need.family) for need in lacking))
    return first._replace(
        message=SEVERAL(title=builds.title(lacking[0].package), libraries=titles),
        evidence=(NOT_FOUND(names=", ".join(need.names[0] for need in lacking)), *first.evidence),
    )


def _needed_by(need: Need) -> Words:
    return NEEDED_BY(file=file_name(need.needed_by), name=need.names[0])


def _not_found(facts: Facts, need: Need, severity: str, together: Sequence[Need] = ()) -> Draft:
    """`together` are all the needs that its fix should meet."""
    name, library = max(need.names, key=lambda one: bool(libraries.suffix_of(one))), libraries.title(need.family)
    copies = [copy for copy in facts.libraries if copy.family == need.family and not libraries.is_part(name)]
    fitting = fitting_copies(facts, need) if copies else []
    on_path = [copy for copy in fitting if folder_of(copy.path) in need.searched]
    evidence: list[Words] = [_needed_by(need) if need.linked or libraries.is_part(name) else ""]
    evidence.append(BROKEN(path=need.broken) if need.broken else "")
    rule, values = LINKED_MISSING if need.linked else MISSING, {}
    if fitting:
        copy = (on_path or fitting)[0]
        evidence.append(described(copy))
        values = {"present": file_name(copy.path), "folder": folder_of(copy.path)}
        rule = rule if need.linked else OTHER_NAME if on_path else NOT_ON_PATH
    else:
        evidence.append(SEARCHED(folders=_first_few(need.searched)) if need.searched else "")
        evidence += [OTHER_COPY(copy=described(copy)) for copy in copies[:3]]
    return (NOT_IN_LIST if facts.listing else rule).found(
        library,
        package=need.package,
        severity=severity,
        message=UNLOADABLE if need.broken and not fitting else None,
        fix=supply(facts, together or [need]),
        evidence=evidence,
        explained_by=["cudnn-wrong-major"] if libraries.is_part(name) else [],
        name=name,
        title=builds.title(need.package),
        library=f"{library} {wanted_suffix(facts, need.package, 'cudnn')}".strip() if library == "cuDNN" else library,
        present=values.get("present"),
        folder=values.get("folder"),
    )


def _first_few(folders: tuple[str, ...]) -> Words:
    """The JSON has them all."""
    first, more = ", ".join(folders[:MOST_FOLDERS]), len(folders) - MOST_FOLDERS
    return (
        Text("{first} and {more} more", "{first} 及另外 {more} 个目录")(first=first, more=more) if more > 0 else first
    )

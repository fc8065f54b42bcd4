"""NVIDIA's wheels, and the packages that fight over them."""

from __future__ import annotations

from typing import Iterator

from ...analysis import gpu_code, gpu_state, pins
from ...facts import Facts
from ...findings import ERROR, NOTE, WARNING, Draft, Rule
from ...fixes.actions import Install
from ...fixes.packages import companion
from ...knowledge import builds
from ...specifiers import allows
from ...text import AND, Text, joined

OVERLAP = Rule(
    "nvidia-packages-overlap",
    "library-conflict",
    WARNING,
    Text("{packages} install the same files, and overwrite one another", "{packages} 安装的文件相同，会互相覆盖"),
    Text("Remove them all, then install only the one that is needed.", "先全部卸载，再只安装需要的那个。"),
    Text(
        "NVIDIA's wheels for different CUDA majors have different names, so pip installs both, but cuDNN and NCCL "
        "keep their file names. If the copy on disk is not the one that a framework needs, this is an error.",
        "NVIDIA 针对不同 CUDA 主版本的 wheel 名称不同，pip 会把它们都装上，但 cuDNN 和 NCCL 的文件名不变。"
        "若磁盘上留下的不是框架所需的那份，则为错误。",
    ),
    explains=("cudnn-wrong-major", "cudnn-older-than-build", "cudnn-for-other-cuda"),
)
WINNER = Text("{path} is now that of {package}", "{path} 现在来自 {package}")

PIN_UNMET = Rule(
    "nvidia-pin-unmet",
    "library-conflict",
    WARNING,
    Text("{title} does not have the NVIDIA packages that it asks for", "{title} 所要求的 NVIDIA 软件包没有得到满足"),
    Text("Install the versions that it names.", "安装它指定的版本。"),
    Text(
        "Frameworks pin NVIDIA's wheels exactly. Installing another package can replace them, and an older one may "
        "lack symbols. If the ops ran, this is only a note.",
        "框架会精确锁定 NVIDIA wheel 的版本。安装其他软件包可能把它们替换掉，而较旧的版本可能缺少符号。"
        "若算子已运行成功，则仅作提示。",
    ),
)
WANTS = Text("it asks for {requirement}; installed: {version}", "它要求 {requirement}；已安装：{version}")
NONE = Text("none", "无")

OTHER_TORCH = Rule(
    "extension-for-other-torch",
    "python-package",
    WARNING,
    Text(
        "{title} was built for torch{wanted}; installed: {installed}",
        "{title} 是为 torch{wanted} 编译的；已安装：{installed}",
    ),
    Text("Install the release of {title} that goes with this torch.", "请安装与此 torch 配套的 {title} 版本。"),
    Text(
        "A compiled extension works only with the torch that it names. With another, its import ends in `undefined "
        "symbol` or `operator does not exist`.",
        "编译好的扩展只能配合它所指定的 torch 使用，否则导入时会报 `undefined symbol` 或 `operator does not exist`。",
    ),
)


def _all_pins(facts: Facts) -> dict[str, dict[str, str]]:
    return {package: found for package in gpu_code.gpu_packages(facts) if (found := pins.pinned(facts, package))}


def check_overlaps(facts: Facts) -> Iterator[Draft]:
    for overlap in facts.overlaps:
        wanted = [
            (package, name, found[name])
            for package, found in _all_pins(facts).items()
            for name in overlap.packages
            if name in found and facts.framework(package)
        ]
        losers = [package for package, name, _ in wanted if overlap.winner and name != overlap.winner]
        broken = [package for package in losers if not gpu_state.ops_passed_anywhere(facts, package)]
        keep = wanted[0][1] + wanted[0][2] if wanted else overlap.winner or overlap.packages[-1]
        yield OVERLAP.found(
            "nvidia-*",
            severity=ERROR if broken else WARNING,
            fix=Install((keep,), replaces=overlap.packages),
            evidence=[WINNER(path=overlap.path, package=overlap.winner) if overlap.winner else overlap.path],
            packages=joined(overlap.packages, AND),
        )


def check_pins(facts: Facts) -> Iterator[Draft]:
    for package, found in _all_pins(facts).items():
        installed = {name: facts.package(name) for name in found}
        unmet = [name for name, wheel in installed.items() if not wheel or not allows(found[name], wheel.version)]
        if not unmet:
            continue
        absent = not any(installed[name] for name in unmet)
        yield PIN_UNMET.found(
            package,
            package=package,
            severity=NOTE if gpu_state.ops_passed_anywhere(facts, package) else WARNING,
            fix=Install(tuple(name + found[name] for name in unmet)),
            evidence=[
                WANTS(requirement=name + found[name], version=wheel.version if wheel else NONE)
                for name, wheel in installed.items()
                if name in unmet
            ][:6],
            explained_by=["library-missing"] if absent else [],
            title=builds.title(package),
        )


def check_extensions_of_torch(facts: Facts) -> Iterator[Draft]:
    torch = facts.framework("torch")
    for package in gpu_code.gpu_packages(facts):
        specifier = pins.on_torch(facts, package)
        if specifier is not None and not (torch and allows(specifier, torch.version)):
            installed = torch.version if torch else NONE
            yield OTHER_TORCH.found(
                package,
                package=package,
                severity=ERROR if facts.listing else "",  # no installer accepts such a list
                fix=companion(facts, "torch", package),
                title=package,
                wanted=specifier,
                installed=installed,
            )

"""Files given to `envcheck inspect` whose GPU code cannot be judged."""

from __future__ import annotations

from typing import Iterator

from ..facts import Facts
from ..findings import ERROR, NOTE, WARNING, Draft, Rule
from ..text import Text

DAMAGED = Rule(
    "file-damaged",
    "python-package",
    ERROR,
    Text("{path} is damaged: {why}", "{path} 已损坏：{why}"),
    Text("Download or build it again.", "请重新下载或编译。"),
    Text(
        "Its structure is cut short or contradicts itself, so nothing can be said about its GPU code.",
        "文件结构被截断或自相矛盾，无法判断其中的 GPU 代码。",
    ),
    explains=("architectures-unknown",),
)

NOT_READ = Rule(
    "file-not-read",
    "python-package",
    WARNING,
    Text("{path} was not read: {why}", "未能读取 {path}：{why}"),
    Text(
        "Name a library, program, cubin or PTX file that you may read, or a folder, wheel, zip file, tarball or conda "
        "package that holds some. Unpack any other archive first.",
        "请指定你有权读取的库、可执行文件、cubin 或 PTX 文件，或包含它们的目录、wheel、zip、tar 包或 conda 包。"
        "其他格式的压缩包请先解压。",
    ),
    Text(
        "The file is of a kind that envcheck does not read, or it may not be opened.",
        "envcheck 不支持这种文件，或无权打开它。",
    ),
)

NO_CODE = Rule(
    "file-without-gpu-code",
    "cpu-build",
    NOTE,
    Text("{path} holds no GPU code that can be judged", "{path} 中没有可供判断的 GPU 代码"),
    Text(
        "Check that this is the GPU build. Some packages compile their kernels only when they run.",
        "请确认这是 GPU 版本。有些软件包直到运行时才编译核函数。",
    ),
    Text(
        "The file is whole, and has no fat binary with code. With a target, the verdict is then unknown.",
        "文件完好，但没有含代码的 fat binary。若指定了目标 GPU，则结论为未知。",
    ),
)


def named_files(facts: Facts) -> dict[str, list[str]]:
    """The statuses within each file or wheel that was inspected. A status with code in it is "read"."""
    named: dict[str, list[str]] = {}
    for binary in facts.binaries if facts.saw("named-files") else ():
        status = "no-gpu-code" if binary.status == "read" and not binary.groups else binary.status
        named.setdefault(binary.package or binary.path, []).append(status)
    return named


def check_named_files(facts: Facts) -> Iterator[Draft]:
    named = named_files(facts)
    for binary in facts.binaries if named else ():
        if binary.status == "damaged":
            yield DAMAGED.found(binary.name, path=binary.path, why=binary.detail)
        elif binary.status in ("unsupported", "unreadable") and "read" not in named[binary.package or binary.path]:
            yield NOT_READ.found(binary.name, path=binary.path, why=binary.detail)
    for name, statuses in named.items():
        if set(statuses) == {"no-gpu-code"} and facts.gpus:
            yield NO_CODE.found(name, path=name)

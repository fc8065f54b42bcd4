"""An image that is judged for GPUs which are not here: its CPU, its driver libraries and its variables."""

from __future__ import annotations

import operator
import re
from typing import Iterator

from ..analysis import gpu_code
from ..facts import Facts, Gpu, Library
from ..findings import ERROR, NOTE, WARNING, Draft, Fix, Rule
from ..fixes import shell
from ..fixes.supply import off_the_path
from ..knowledge import cuda, gpus
from ..knowledge.versions import differ, major, older, parts
from ..text import Text, joined

PLATFORMS = {"x86_64": "linux/amd64", "aarch64": "linux/arm64"}

OTHER_CPU = Rule(
    "image-for-other-cpu",
    "host-abi",
    ERROR,
    Text(
        "this image is for {built} CPUs, but the CPU beside {gpus} is {wanted}",
        "此镜像适用于 {built} CPU，而 {gpus} 所在机器的 CPU 是 {wanted}",
    ),
    Text(
        "Build it with `--platform {platform}`, from a base image and packages for that CPU.",
        "请用 `--platform {platform}` 重新构建，并使用适用于该 CPU 的基础镜像和软件包。",
    ),
    Text(
        "GH200, GB200, GB10 and Jetson come only with an Arm CPU, on which an x86 program fails with `exec format "
        "error`. An Arm image, as a Mac builds by default, is a warning for other cards: few sit in Arm servers.",
        "GH200、GB200、GB10 和 Jetson 只搭配 Arm CPU，x86 程序在其上会报 `exec format error`。"
        "Arm 镜像（Mac 默认构建的就是）用于其他显卡时给出警告：这些显卡很少装在 Arm 服务器中。",
    ),
)
USUALLY_X86 = Text("x86_64 in nearly every machine", "x86_64（绝大多数机器如此）")

PARTLY_READ = Rule(
    "image-partly-read",
    "python-package",
    WARNING,
    Text("this user may not read all of the image's files", "当前用户无权读取镜像中的部分文件"),
    Text(
        "Run envcheck as the user who unpacked the image, or name the saved archive.",
        "请以解包镜像的用户身份运行 envcheck，或改为指定保存的镜像文件。",
    ),
    Text(
        "An unpacked root keeps its owners and modes. What lies in a closed folder may decide the answer.",
        "解包后的根目录保留了原有的属主和权限。无法打开的目录中的内容可能影响结论。",
    ),
)


ENTRY_POINT = Rule(
    "image-entry-point-unread",
    "library-conflict",
    WARNING,
    Text(
        "the image's entry point sets {names} in a way that only running it would tell",
        "镜像的入口脚本设置了 {names}，其取值只有实际运行才能确定",
    ),
    Text(
        "Run envcheck in the container, as the entry point's command, or set the variable with ENV.",
        "请在容器内把 envcheck 作为入口脚本的命令运行，或改用 ENV 设置该变量。",
    ),
    Text(
        "envcheck follows an entry point's plain assignments. It cannot follow a condition or a command's output, and "
        "these variables decide which libraries, packages and GPUs a program gets.",
        "envcheck 能跟踪入口脚本中的普通赋值，但无法跟踪条件分支或命令的输出，"
        "而这些变量决定了程序使用哪些库、软件包和 GPU。",
    ),
)
IN_ENTRY_POINT = Text(
    "Take {path}'s folder out of what the entry point sets. An ENV line would not undo that.",
    "请在入口脚本的设置中去掉 {path} 所在的目录。ENV 设置无法抵消它。",
)


def check_entry_point(facts: Facts) -> Iterator[Draft]:
    if facts.image and facts.image.entry_unread:
        names = joined(facts.image.entry_unread)
        yield ENTRY_POINT.found(facts.image.path, evidence=facts.image.entry_scripts, names=names)


def _off_the_path(facts: Facts, library: Library) -> Fix:
    if facts.image and any(name.startswith("LD_") for name in facts.image.entry_sets):
        return Fix(IN_ENTRY_POINT(path=library.path))
    return Fix(*off_the_path(facts, library))


def check_image_cpu(facts: Facts) -> Iterator[Draft]:
    built, own = facts.host.machine, facts.image.own_machine if facts.image else ""
    for gpu in facts.gpus if built and facts.saw("image") else ():
        wanted = own or ("aarch64" if gpus.needs_arm(gpu.name) else "")
        if wanted and wanted != built:
            platform = PLATFORMS.get(wanted, f"linux/{wanted}")
            yield OTHER_CPU.found(gpu=gpu.id, rank=-2, built=built, wanted=wanted, platform=platform)
        elif not wanted and built != "x86_64" and facts.image and gpu.name:
            platform = PLATFORMS["x86_64"]
            yield OTHER_CPU.found(gpu=gpu.id, severity=WARNING, built=built, wanted=USUALLY_X86, platform=platform)


def check_image_was_read(facts: Facts) -> Iterator[Draft]:
    if facts.image and facts.image.unreadable:
        yield PARTLY_READ.found(facts.image.path, evidence=facts.image.unreadable)


COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt, "=": operator.eq}

NO_PACKAGE = Rule(
    "no-gpu-package",
    "python-package",
    WARNING,
    Text(
        "{python} has no package with GPU code, so there is nothing to judge",
        "{python} 中没有含 GPU 代码的软件包，无从判断",
    ),
    Text(
        "Run envcheck after the install step, and name the right interpreter with --python.",
        "请在安装步骤之后运行 envcheck，并用 --python 指定正确的解释器。",
    ),
    Text(
        "Target mode judges the installed packages. With none, a pass would mean nothing.",
        "目标模式检查的是已安装的软件包。没有软件包时，“通过”毫无意义。",
    ),
)

STUB = Rule(
    "stub-on-path",
    "library-conflict",
    ERROR,
    Text(
        "the toolkit's stub {path} would be loaded in place of the host's driver",
        "CUDA Toolkit 中的 stub 库 {path} 会取代宿主机的驱动被加载",
    ),
    Text(
        "Keep the stub's folder off LD_LIBRARY_PATH, and delete links to it once the build is done. To link against "
        "it, use LIBRARY_PATH.",
        "不要把 stub 目录放进 LD_LIBRARY_PATH，构建完成后删除指向它的链接。链接时请改用 LIBRARY_PATH。",
    ),
    Text(
        "A stub's every call fails with error 34. Under the bare name libcuda.so it affects only programs that ask "
        "for that name, as Paddle does for some ops; then this is a warning.",
        "stub 的每个调用都返回错误 34。"
        "若它只以 libcuda.so 为名，则仅影响按该名字查找的程序（Paddle 的部分算子如此），此时为警告。",
    ),
)

SHADOWS_HOST = Rule(
    "image-driver-shadows-host",
    "driver-mismatch",
    ERROR,
    Text(
        "the image's own driver library {version} would be loaded in place of the host's",
        "镜像自带的驱动库 {version} 会取代宿主机的驱动库被加载",
    ),
    Text(
        "Take its folder off LD_LIBRARY_PATH, or remove it from the image. The container runtime brings the right one.",
        "把它的目录从 LD_LIBRARY_PATH 中去掉，或从镜像中删除它。容器运行时会提供正确的驱动库。",
    ),
    Text(
        "libcuda must match the host's kernel module. A cuda-compat library may be newer, but only on data-centre "
        "cards, and never older. One that is not on LD_LIBRARY_PATH may or may not win, and gets a warning.",
        "libcuda 必须与宿主机的内核模块匹配。cuda-compat 库可以更新（仅限数据中心显卡），但绝不能更旧。"
        "不在 LD_LIBRARY_PATH 上的副本未必会生效，因此给出警告。",
    ),
    explains=("driver-too-old-for-build",),
)

REQUIREMENT = Rule(
    "image-requires-newer-driver",
    "driver-too-old",
    WARNING,
    Text(
        "with driver {driver}, the container runtime would refuse to start this image on {gpus}",
        "驱动为 {driver} 时，容器运行时会拒绝在 {gpus} 上启动此镜像",
    ),
    Text(
        "Use a base image for an older CUDA, or lift the condition with `ENV NVIDIA_DISABLE_REQUIRE=true`.",
        "请改用基于较旧 CUDA 的基础镜像，或用 `ENV NVIDIA_DISABLE_REQUIRE=true` 取消该限制。",
    ),
    Text(
        "NVIDIA's base images set NVIDIA_REQUIRE_CUDA, which the runtime checks before it starts a container.",
        "NVIDIA 的基础镜像设置了 NVIDIA_REQUIRE_CUDA，运行时会在启动容器前检查它。",
    ),
    variables=("NVIDIA_REQUIRE_CUDA", "NVIDIA_DISABLE_REQUIRE"),
)

NO_COMPUTE = Rule(
    "image-lacks-compute",
    "driver-missing",
    WARNING,
    Text(
        "NVIDIA_DRIVER_CAPABILITIES={value} does not ask for the CUDA driver",
        "NVIDIA_DRIVER_CAPABILITIES={value} 没有请求 CUDA 驱动",
    ),
    Text("Set it to compute,utility.", "请把它设为 compute,utility。"),
    Text(
        "The container runtime brings libcuda only for the `compute` capability.",
        "只有请求了 `compute` 能力，容器运行时才会提供 libcuda。",
    ),
)

HIDES_GPUS = Rule(
    "image-hides-gpus",
    "no-visible-device",
    NOTE,
    Text(
        "{name}={value} is set here, and would hide the host's GPUs", "这里设置了 {name}={value}，它会隐藏宿主机的 GPU"
    ),
    Text("Make sure that it is not an ENV line of the image.", "请确认它不是镜像中的 ENV 设置。"),
    Text(
        "A build step may hide GPUs on purpose, but an ENV line stays in the image.",
        "构建步骤可以有意隐藏 GPU，但 ENV 设置会保留在镜像中。",
    ),
)


def check_something_to_judge(facts: Facts) -> Iterator[Draft]:
    if facts.saw("image") and not gpu_code.gpu_packages(facts) and not facts.frameworks:
        yield NO_PACKAGE.found("Python", python=facts.python.executable or Text("the image", "该镜像"))


def check_stubs(facts: Facts) -> Iterator[Draft]:
    libcuda = facts.driver.libcuda
    if facts.saw("image") and libcuda and libcuda.origin == "stub":
        severity = ERROR if facts.driver.libcuda_via.startswith("LD_") else WARNING
        yield STUB.found("driver", severity=severity, fix=_off_the_path(facts, libcuda), path=libcuda.path)
    elif not libcuda or libcuda.origin != "stub":
        paddle = facts.framework("paddle")
        for stub in facts.libraries:
            if stub.origin == "stub" and off_the_path(facts, stub):
                severity = WARNING if facts.saw("image") or (paddle and paddle.gpu_build) else NOTE
                yield STUB.found("driver", severity=severity, fix=_off_the_path(facts, stub), path=stub.path)


def check_image_driver(facts: Facts) -> Iterator[Draft]:
    driver, libcuda = facts.driver, facts.driver.libcuda
    if not facts.saw("image") or not libcuda or not libcuda.version or driver.api:
        return
    wins, is_compat = driver.libcuda_via.startswith("LD_"), libcuda.origin == "compat"
    if driver.version and not differ(libcuda.version, driver.version):
        return
    if not is_compat and (facts.hardware.card_nodes or not facts.host.container):
        return  # this machine's own driver, which is neither asked nor missed
    desktops = any(gpus.is_desktop(gpu.name) for gpu in facts.gpus)
    unfit = older(libcuda.version, driver.version) or (bool(driver.version) and desktops)
    if is_compat and not (wins or unfit):
        return
    yield SHADOWS_HOST.found(
        "driver",
        severity=ERROR if wins and is_compat and unfit else WARNING,
        fix=_off_the_path(facts, libcuda),
        evidence=[libcuda.path],
        version=libcuda.version,
    )


def check_container_variables(facts: Facts) -> Iterator[Draft]:
    if not facts.saw("image"):
        return
    capabilities = facts.environment.get("NVIDIA_DRIVER_CAPABILITIES")
    if capabilities and not {"compute", "all"} & {name.strip() for name in capabilities.split(",")}:
        yield NO_COMPUTE.found("driver", value=shell.quote(capabilities))
    for name, hiding in (("CUDA_VISIBLE_DEVICES", ("", "-1")), ("NVIDIA_VISIBLE_DEVICES", ("none",))):
        if facts.environment.get(name) in hiding:
            yield HIDES_GPUS.found(name, name=name, value=shell.quote(facts.environment[name]))
    alternatives = facts.environment.get("NVIDIA_REQUIRE_CUDA", "").split()
    lifted = facts.environment.get("NVIDIA_DISABLE_REQUIRE", "").lower() in ("1", "true")
    for gpu in facts.gpus if alternatives and facts.driver.version and not lifted else ():
        if not any(all(_may_hold(facts, gpu, one) for one in option.split(",")) for option in alternatives):
            evidence = [f"NVIDIA_REQUIRE_CUDA: {alternatives[0]}"]
            yield REQUIREMENT.found(gpu=gpu.id, evidence=evidence, driver=facts.driver.version)


def _may_hold(facts: Facts, gpu: Gpu, condition: str) -> bool:
    """A condition that we cannot judge holds."""
    match = re.fullmatch(r"(cuda|driver|arch|brand)([<>]?=|[<>])(\S+)", condition)
    if not match:
        return True
    if match[1] == "brand":
        return not gpu.name or match[3].startswith("geforce") == bool(re.match(r"(GTX|RTX) [1-5]0[5-9]0", gpu.name))
    version = facts.driver.version
    newest = f"{version}.999" if parts(version) == (major(version),) else version
    actual = {"cuda": cuda.api_of_driver(version), "driver": newest, "arch": gpu.capability}[match[1]]
    return bool(COMPARISONS[match[2]](parts(actual), parts(match[3])))

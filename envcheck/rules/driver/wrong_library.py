"""A libcuda that is not the driver's own: a stub, a forward-compatibility copy, or one of another version."""

from __future__ import annotations

from ...facts import Facts, Library
from ...findings import ERROR, Draft, Fix, Manual, Rule
from ...fixes import shell
from ...fixes.actions import Expose
from ...fixes.supply import off_the_path
from ...knowledge.versions import differ
from ...text import Text, Words

STUB, MISMATCH, COMPAT_UNSUPPORTED = 34, 803, 804
NVML_MISMATCH = 18
WSL_LIBRARIES = "/usr/lib/wsl/lib"

STUB_LOADED = Rule(
    "driver-stub-loaded",
    "library-conflict",
    ERROR,
    Text("the toolkit's stub is loaded in place of the driver", "加载的是 CUDA Toolkit 中的 stub 库，而不是真正的驱动"),
    Text(
        "Take the stub's folder off the loader's path, or delete the link to it.",
        "把 stub 所在目录从库搜索路径中去掉，或删除指向它的链接。",
    ),
    Text(
        "lib64/stubs/libcuda.so exists only to link against on machines without a driver. Its every call gives "
        "error 34.",
        "lib64/stubs/libcuda.so 只用于在没有驱动的机器上完成链接，它的每个调用都返回错误 34。",
    ),
)

COMPAT_STALE = Rule(
    "compat-library-stale",
    "driver-mismatch",
    ERROR,
    Text(
        "a forward-compatibility library that does not fit this driver is loaded in its place",
        "加载了与当前驱动不匹配的前向兼容（compat）库",
    ),
    Text(
        "Take its folder off the loader's path, or remove the cuda-compat package.",
        "把它的目录从库搜索路径中去掉，或卸载 cuda-compat 软件包。",
    ),
    Text(
        "A cuda-compat package works only over an older driver of a supported branch. Otherwise CUDA gives error 803.",
        "cuda-compat 只能配合受支持分支的较旧驱动使用，否则 CUDA 返回错误 803。",
    ),
    explains=("driver-too-old-for-build",),
)

COMPAT_REFUSED = Rule(
    "compat-library-unsupported",
    "driver-mismatch",
    ERROR,
    Text(
        "a forward-compatibility library is loaded, which this GPU may not use",
        "加载了前向兼容（compat）库，但该 GPU 不支持这种用法",
    ),
    Text(
        "Take its folder off the loader's path, or remove the cuda-compat package. If the build needs a newer "
        "driver, update the real one.",
        "把它的目录从库搜索路径中去掉，或卸载 cuda-compat 软件包。如果构建需要更新的驱动，请升级真正的驱动。",
    ),
    Text(
        "Forward compatibility is for data-centre cards. On GeForce cards CUDA gives error 804. So does a driver "
        "that was upgraded without a reboot.",
        "前向兼容只适用于数据中心显卡，在 GeForce 显卡上 CUDA 返回错误 804。升级驱动后未重启也会出现该错误。",
    ),
)

VERSIONS_DIFFER = Rule(
    "driver-version-mismatch",
    "driver-mismatch",
    ERROR,
    Text(
        "the driver's libraries and its kernel module are of different versions", "驱动的用户态库与内核模块版本不一致"
    ),
    Text(
        "Reboot: the driver was probably upgraded while the old module stayed loaded. If that does not help, "
        "remove every NVIDIA driver package and install one.",
        "请重启：很可能是驱动已升级而旧模块仍在运行。若重启无效，请卸载所有 NVIDIA 驱动软件包后只安装一个。",
    ),
    Text(
        "libcuda, NVML and the kernel module must be of exactly one version. nvidia-smi says `Driver/library "
        "version mismatch`, and CUDA gives error 803 or 804.",
        "libcuda、NVML 和内核模块的版本必须完全相同。"
        "否则 nvidia-smi 报 `Driver/library version mismatch`，CUDA 返回错误 803 或 804。",
    ),
)
REMOVE_OTHER_COPY = Text(
    "Remove this copy of the driver's library, so that the host's own is loaded.",
    "删除这份驱动库，使宿主机自己的驱动库得以加载。",
)
KERNEL_MODULE = Text("kernel module {version}", "内核模块 {version}")

WSL_LINUX_DRIVER = Rule(
    "wsl-linux-driver",
    "driver-mismatch",
    ERROR,
    Text("a Linux driver inside WSL hides the Windows one", "WSL 内安装的 Linux 驱动遮蔽了 Windows 驱动"),
    Text(
        "Remove the Linux driver's packages. Install cuda-toolkit-*, never cuda or cuda-drivers. Meanwhile:",
        "卸载 Linux 驱动软件包。只安装 cuda-toolkit-*，不要安装 cuda 或 cuda-drivers。临时办法：",
    ),
    Text(
        "WSL2 uses the Windows driver, through /usr/lib/wsl/lib. A Linux libcuda finds no kernel module there.",
        "WSL2 通过 /usr/lib/wsl/lib 使用 Windows 驱动。Linux 版 libcuda 在其中找不到内核模块。",
    ),
)


def named(library: Library | None) -> str:
    return f"{library.path} {library.version}".strip() if library else ""


def wrong_library(facts: Facts) -> Draft | None:
    driver, host = facts.driver, facts.host
    libcuda, code = driver.libcuda, driver.cuda_error
    origin = libcuda.origin if libcuda else ""
    evidence: list[Words] = [named(libcuda)]
    evidence += [KERNEL_MODULE(version=driver.kernel_module)] if driver.kernel_module else []
    off_path = Fix(*off_the_path(facts, libcuda))
    if code == STUB or origin == "stub":
        return STUB_LOADED.found("driver", fix=off_path, evidence=evidence, rank=-1)
    if host.wsl and libcuda and libcuda.version and origin != "wsl":
        windows_own = Expose(Library("cuda", f"{WSL_LIBRARIES}/libcuda.so.1"), put_first=True)
        return WSL_LINUX_DRIVER.found("driver", fix=windows_own, evidence=evidence)
    if code == COMPAT_UNSUPPORTED and (origin == "compat" or driver.nvml_error != NVML_MISMATCH):
        return COMPAT_REFUSED.found("driver", fix=off_path, evidence=evidence)
    if code == MISMATCH and origin == "compat":
        return COMPAT_STALE.found("driver", fix=off_path, evidence=evidence)
    differs = libcuda is not None and origin != "compat" and differ(libcuda.version, driver.kernel_module)
    if code == MISMATCH or driver.nvml_error == NVML_MISMATCH or differs:
        # If NVML agrees with the module, the host's driver is whole, and this libcuda is a stray.
        stray = differs and (bool(host.container) or driver.nvml_error == 0)
        reboot = None if host.container or host.system == "windows" else Manual(shell.as_root(host, "reboot"))
        evidence += facts.hardware.kernel_messages[-1:]
        return VERSIONS_DIFFER.found(
            "driver", fix=Fix(REMOVE_OTHER_COPY, off_path) if stray else reboot, evidence=evidence
        )
    return None

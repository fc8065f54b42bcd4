"""For every rule: a machine that it fires on, with all that is then expected, and a twin on which it is quiet.

A twin stands just across the rule's boundary: the same machine, but for the one thing that the rule turns on.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from pathlib import Path

from envcheck.api.files import read_files
from envcheck.facts import DeviceNode, Image, Library, Run, Step
from tests.binaries.build import ZSTD, gpu_sections, shared_object
from tests.machines import A100, GTX_1080, H100, RTX_4090, SMALL, T4, V100, Machine, trees
from tests.machines import frameworks as made_up
from tests.machines.software import (
    LAUNCHER,
    MODERN_ARCHS,
    PADDLE_ARCHS,
    Package,
    cudnn,
    library,
    paddle,
    pip_cublas,
    pip_cudnn,
    site_of,
    toolkit,
    torch,
    under,
    versioned,
    write,
)
from tests.simulator import Fault, Gpu, pci, uuid

NO_RUN, DEEP, IMPATIENT = {"run": False}, {"deep": True}, {"timeout": 4}
HEALTHY = Machine()
KERNELS_ONLY = Machine(packages=[])
STATIC = Machine(plan=NO_RUN)
WITH_NUMPY = replace(STATIC, packages=[paddle(), Package("numpy", "1.26.4")])
IMAGE = Machine(targets="T4", target_driver="535", tree=trees.DOCKER, plan=NO_RUN)
FOR_HOPPER = replace(IMAGE, targets="H100", packages=[Package("op", files={"op/op.so": library("sm_90")})])
TORCH = [torch(), pip_cudnn(), pip_cublas()]
TORCH_IMAGE = replace(IMAGE, packages=TORCH, libraries={}, targets="A100", target_driver="560")
PAIR = Machine(gpus=[A100, A100], packages=[], simulated={"peer_access": True})
NCCL_PAIR = Machine(gpus=[SMALL, SMALL], packages=[], libraries={}, simulated={"nccl": True}, plan=DEEP)
NO_MODULE = Machine(gpus=[], packages=[], faults=[Fault("nvmlInit_v2", action=9), Fault("nvmlInitWithFlags", action=9)])
NCCL_BY_BARE_NAME = {"lib/libnccl.so": Path("../driver/libnccl.so.2")}  # the simulator's
SLOW_CARD = Machine(gpus=[Gpu(start_seconds=0.6)], packages=[], plan={"timeout": 20})
FIRST_CARD_ALONE = {"CUDA_VISIBLE_DEVICES": "1"}  # of two: the simulated CUDA counts backwards
K80 = Gpu("Tesla K80", "3.7", 11441)
MPS_CARD = Machine(
    gpus=[Gpu(compute_mode="exclusive", used_mib=30)], packages=[], more_tree={"tmp/nvidia-mps/control": ""}
)
LAUNCHED = replace(NCCL_PAIR, packages=[paddle(files=LAUNCHER)], libraries=toolkit(), files=NCCL_BY_BARE_NAME)
OLD_PADDLE = paddle("1.7.1.post97", targets=["sm_60", "sm_70"])
OLD_TOOLKIT = {**cudnn("7.6.5"), "libcublas.so": library(soname="libcublas.so.9.0")}
SYSTEM_LIBC = Path(re.search(r"/\S+/libc[.-]\S+", Path("/proc/self/maps").read_text())[0])
NVCC = "echo 'Cuda compilation tools, release {0}, V{0}.89'"


@dataclass(frozen=True)
class Files:
    """For `envcheck inspect`."""

    files: dict
    targets: str = "T4"
    driver: str | None = "580"

    def facts(self, folder):
        write(folder, self.files)
        return read_files([str(folder / name) for name in self.files], [self.targets], self.driver)


@dataclass(frozen=True)
class Case:
    code: str
    fires: Machine | Files
    quiet: Machine | Files | None = None
    verdict: str = "fail"
    says: tuple = ()  # somewhere in the finding
    beside: tuple = ()  # the other errors and warnings; there must be no more
    severity: str = ""  # if not the rule's usual one
    instead: str = ""  # the twin's one error or warning, where another rule begins at the boundary


def faulty(call, action, gpu=None, base=KERNELS_ONLY, **changes):
    return replace(base, faults=[Fault(call, gpu, action)], **changes)


def nvml_fails(code):
    return [Fault("nvmlInit_v2", action=code), Fault("nvmlInitWithFlags", action=code)]


def with_zlib(preloaded):
    return lambda facts: replace(facts, python=replace(facts.python, zlib_preloaded=preloaded))


def stand_in(fault, **changes):
    return Machine(variables={"STAND_IN_FAULT": fault}, **changes)


def one(gpu, **changes):
    return Machine(gpus=[replace(gpu, **changes)], packages=[])


def host(**changes):
    return lambda facts: replace(facts, host=replace(facts.host, **changes))


def device_nodes(access):
    nodes = (DeviceNode("/dev/nvidiactl", access), DeviceNode("/dev/nvidia0", access))
    return lambda facts: replace(facts, hardware=replace(facts.hardware, nodes=nodes))


def without(files, prefix):
    return {name: content for name, content in files.items() if not name.startswith(prefix)}


def extension(*targets, name="ext/_C.so", **links):
    return Package("ext", files={name: library(*targets, **links)})


def on_path(folder, files, base=IMAGE, **changes):
    files = {f"{folder}/{name}": content for name, content in files.items()}
    return replace(base, files=files, variables={"LD_LIBRARY_PATH": f"{{folder}}/{folder}:{{path}}"}, **changes)


def libcuda(version):
    return {f"libcuda.so.{version}": library(soname="libcuda.so.1"), "libcuda.so.1": Path(f"libcuda.so.{version}")}


def zlibwapi(found):
    need = {"family": "zlibwapi", "names": ("zlibwapi.dll",), "found": found, "required": False}
    return lambda facts: replace(facts, needs=(*facts.needs, replace(facts.needs[0], **need)))


def not_started(kind):
    refused = Run(kind, steps=(Step("start", "error", detail="[Errno 24] Too many open files"),))
    return lambda facts: replace(facts, runs=(facts.run("nvml"), refused))


def unreadable(name):
    return lambda facts: replace(facts, python=replace(facts.python, unreadable=(f"{facts.python.site}/{name}",)))


def showing(devices, base=PAIR):
    return replace(base, variables={"CUDA_VISIBLE_DEVICES": devices})


def xid(number):
    return replace(
        KERNELS_ONLY, more_tree=trees.kernel_log(f"NVRM: Xid (PCI:{pci(0)[:-2]}): {number}, pid=7, name=job, x")
    )


NO_GPU = [
    Case(
        "driver-not-installed",
        Machine(driver=None, packages=[], tree=trees.cards(driver="")),
        Machine(driver=None, packages=[], tree={**trees.cards(driver=""), **trees.DOCKER}),
        instead="container-without-gpus",
        says=("libcuda.so.1",),
    ),
    Case(
        "driver-not-installed",
        Machine(driver=None, packages=[], tree=trees.healthy(1, "550.54.14")),
        replace(KERNELS_ONLY, simulated={"nvml": False}),
        says=("550.54.14", "user-space"),
    ),
    Case(
        "no-nvidia-card",
        Machine(driver=None, packages=[]),
        Machine(driver=None, packages=[], tree=trees.WSL),
        instead="driver-not-installed",
        says=("no NVIDIA driver", "--target-gpu"),
    ),
    Case("no-nvidia-card", replace(NO_MODULE, tree={}), replace(KERNELS_ONLY, tree={})),
    Case(
        "container-without-gpus",
        Machine(driver=None, packages=[], tree=trees.DOCKER),
        replace(KERNELS_ONLY, more_tree=trees.DOCKER),
        says=("--gpus all", "--target-gpu", "no NVIDIA driver"),
    ),
    Case(
        "container-without-gpus",
        replace(NO_MODULE, tree={**trees.DOCKER, **trees.nodes(0)}),
        replace(NO_MODULE, tree={**trees.DOCKER, **trees.nodes(1)}),
        instead="no-gpu-found",
    ),
    Case(
        "container-lacks-compute",
        replace(KERNELS_ONLY, more_tree=trees.DOCKER, files={"driver/libcuda.so.1": Path("x")}),
        replace(KERNELS_ONLY, more_tree=trees.DOCKER, variables={"NVIDIA_DRIVER_CAPABILITIES": "compute"}),
        says=("compute,utility",),
    ),
    Case(
        "container-lost-gpus",
        replace(NO_MODULE, faults=nvml_fails(999), more_tree=trees.DOCKER),
        replace(NO_MODULE, faults=nvml_fails(999), more_tree=trees.cards()),
        instead="no-gpu-found",
    ),
    Case(
        "container-lost-gpus",
        replace(NO_MODULE, more_tree=trees.DOCKER, edit=device_nodes("blocked")),
        replace(NO_MODULE, more_tree=trees.DOCKER, edit=device_nodes("denied")),
        instead="device-permission-denied",
    ),
    Case(
        "device-permission-denied",
        replace(NO_MODULE, edit=device_nodes("denied")),
        replace(NO_MODULE, more_tree=trees.cards(), edit=device_nodes("ok")),
        instead="no-gpu-found",
        says=("/dev/nvidiactl",),
    ),
    Case(
        "driver-stub-loaded",
        faulty("cuInit", 34, driver_folder="lib64/stubs"),
        replace(KERNELS_ONLY, more_tree={"usr/local/cuda/lib64/stubs/libcuda.so": library()}),
        says=("export LD_LIBRARY_PATH=",),
    ),
    Case(
        "compat-library-stale",
        faulty("cuInit", 803, driver_folder="cuda/compat", more_tree=trees.module("570.26")),
        replace(KERNELS_ONLY, driver_folder="cuda/compat", more_tree=trees.module("470.57.02")),
    ),
    Case(
        "compat-library-unsupported",
        faulty("cuInit", 804, driver_folder="cuda/compat", gpus=[RTX_4090]),
        replace(one(A100), driver_folder="cuda/compat", more_tree=trees.module("470.57.02")),
    ),
    Case(
        "driver-version-mismatch",
        replace(
            KERNELS_ONLY, faults=[Fault("cuInit", action=804), *nvml_fails(18)], more_tree=trees.module("535.54.03")
        ),
        replace(KERNELS_ONLY, driver="535.54.03"),
        says=("535.54.03", "535.104.05", "reboot"),
    ),
    Case("driver-version-mismatch", faulty("cuInit", 803), faulty("cuInit", 801), instead="cuda-init-failed"),
    Case(
        "wsl-linux-driver",
        replace(NO_MODULE, tree=trees.WSL),
        replace(KERNELS_ONLY, tree=trees.WSL),
        says=("/usr/lib/wsl/lib",),
    ),
    Case(
        "fabric-manager-down",
        faulty("cuInit", 802, gpus=[A100] * 2, more_tree=trees.nvswitch(manager=False)),
        replace(PAIR, more_tree=trees.nvswitch()),
        says=("no nv-fabricmanager process",),
    ),
    Case("mps-failed", faulty("cuInit", 805), faulty("cuInit", 811), instead="cuda-init-failed", says=("805",)),
    Case(
        "mps-failed",
        faulty("cuDevicePrimaryCtxRetain", 808),
        replace(KERNELS_ONLY, more_tree=MPS_CARD.more_tree),
        says=("808",),
    ),
    Case(
        "uvm-unavailable",
        faulty("cuInit", 999),
        faulty("cuInit", 999, tree=trees.WSL, driver_folder="usr/lib/wsl/lib"),
        instead="cuda-init-failed",
        says=("rmmod nvidia_uvm",),
    ),
    Case(
        "uvm-unavailable",
        faulty("cuInit", 999, tree={**trees.cards(), **trees.module(), **trees.nodes(uvm=False)}),
        replace(KERNELS_ONLY, tree={**trees.cards(), **trees.module(), **trees.nodes(uvm=False)}),
        says=("nvidia-modprobe",),
    ),
    Case(
        "mig-without-instances",
        replace(
            one(A100, mig=1),
            faults=[Fault("cuInit", action=100), Fault("nvmlDeviceGetMigDeviceHandleByIndex", action=6)],
        ),
        one(A100, mig=1),
    ),
    Case(
        "no-gpu-found",
        Machine(gpus=[], packages=[], more_tree=trees.cards()),
        replace(KERNELS_ONLY, more_tree=trees.cards(2)),
    ),
    Case(
        "cuda-init-failed",
        faulty("cuInit", 3),
        faulty("cuInit", 100),
        instead="no-gpu-found",
        says=("CUDA_ERROR_NOT_INITIALIZED",),
    ),
    Case(
        "nvml-failed",
        replace(KERNELS_ONLY, faults=nvml_fails(999)),
        replace(KERNELS_ONLY, simulated={"nvml": False}),
        "pass",
    ),
    Case(
        "nouveau-holds-card",
        replace(NO_MODULE, tree=trees.cards(driver="nouveau")),
        replace(KERNELS_ONLY, tree={**trees.cards(2, driver="nouveau"), **trees.healthy(1, "535.104.05")}),
        says=("blacklist nouveau",),
    ),
    Case(
        "card-passed-through",
        replace(NO_MODULE, tree=trees.cards(driver="vfio-pci")),
        replace(KERNELS_ONLY, tree={**trees.cards(2, driver="vfio-pci"), **trees.healthy(1, "535.104.05")}),
    ),
    Case(
        "module-built-for-other-kernel",
        replace(NO_MODULE, tree={**trees.cards(driver=""), **trees.module_on_disk("6.8.0-40-generic")}),
        replace(
            NO_MODULE,
            tree={**trees.cards(driver=""), **trees.module_on_disk("6.8.0-40-generic"), **trees.module_on_disk()},
        ),
        instead="kernel-module-not-loaded",
        says=(trees.KERNEL, "6.8.0-40-generic", "dkms"),
    ),
    Case(
        "secure-boot-blocks-module",
        replace(NO_MODULE, tree={**trees.cards(driver=""), **trees.module_on_disk(), **trees.SECURE_BOOT}),
        replace(KERNELS_ONLY, more_tree=trees.SECURE_BOOT),
    ),
    Case(
        "kernel-module-not-loaded",
        replace(NO_MODULE, tree={**trees.cards(driver=""), **trees.module_on_disk()}),
        replace(NO_MODULE, tree={**trees.cards(driver=""), **trees.module_on_disk(), **trees.module()}),
        instead="no-gpu-found",
    ),
    Case(
        "wrong-kernel-module",
        Machine(gpus=[], packages=[], more_tree=trees.cards(device="0x2b85")),
        replace(KERNELS_ONLY, more_tree={**trees.cards(device="0x2b85"), **trees.module(is_open=True)}),
        says=("open",),
    ),
]

DRIVER = [
    Case(
        "driver-too-old-for-build",
        Machine(driver="440.33.01", api="10.2", variables={"STAND_IN_FAULT": "count=zeros"}),
        Machine(driver="450.80.02", api="11.0"),
        says=("450.80.02", "440.33.01", "finds no GPU", "2.5.2.post102"),
    ),
    Case(
        "driver-too-old-for-build", replace(IMAGE, target_driver="450.80.01"), replace(IMAGE, target_driver="450.80.02")
    ),
    Case(
        "driver-too-old-for-build", replace(TORCH_IMAGE, target_driver="520"), replace(TORCH_IMAGE, target_driver="525")
    ),
    Case(
        "driver-too-old-for-card",
        replace(IMAGE, targets="RTX 4090", target_driver="470"),
        replace(IMAGE, targets="RTX 4090", target_driver="520"),
        says=("520.61.05",),
    ),
    Case(
        "driver-dropped-card",
        replace(IMAGE, targets="V100", target_driver="595"),
        replace(IMAGE, targets="V100", target_driver="580.95.05"),
        says=("580",),
    ),
    Case(
        "driver-dropped-card",
        replace(NO_MODULE, driver="595.45.04", api="13.2", tree=trees.cards(1, "0x1db6", "")),
        replace(NO_MODULE, driver="580.95.05", api="13.0", tree=trees.cards(1, "0x1db6", "")),
        instead="kernel-module-not-loaded",
    ),
    Case("lowest-driver", replace(IMAGE, targets="T4,4090", target_driver=None), IMAGE, "pass", ("is 520.61.05",)),
    Case(
        "driver-too-old-for-compression",
        replace(TORCH_IMAGE, packages=[torch(flags=ZSTD, unpacked=9000), *TORCH[1:]], target_driver="535"),
        replace(TORCH_IMAGE, packages=[torch(flags=ZSTD, unpacked=9000), *TORCH[1:]], target_driver="550"),
        "pass",
    ),
]

VISIBILITY = [
    Case(
        "visible-devices-hide-all",
        showing("0,0", replace(PAIR, simulated={"nvml": False})),
        showing("0,1", replace(PAIR, simulated={"nvml": False})),
    ),
    *(
        Case("visible-devices-hide-all", showing(value), replace(showing(twin), plan=NO_RUN), says=("unset",))
        for value, twin in {
            "": "0",
            "-1": "1",
            "2": "1",
            "all": "1,0",
            "0,0": "0,1",
            "GPU-deadbeef": uuid(0)[:12],
        }.items()
    ),
    Case(
        "visible-devices-cut-short",
        replace(PAIR, variables={"CUDA_VISIBLE_DEVICES": "1,5,0"}),
        replace(PAIR, variables={"CUDA_VISIBLE_DEVICES": "1, 0"}),
        "pass",
        ("up to 5",),
    ),
    Case(
        "visible-devices-hide-some",
        replace(PAIR, variables={"CUDA_VISIBLE_DEVICES": "0"}),
        PAIR,
        "pass",
        ("hides GPU 0",),
    ),
    Case(
        "selected-gpus-invalid",
        Machine(variables={"FLAGS_selected_gpus": "1"}),
        Machine(variables={"FLAGS_selected_gpus": "0"}),
    ),
    Case(
        "selected-gpus-hide-some",
        Machine(gpus=[T4, T4], variables={"FLAGS_selected_gpus": "1"}),
        replace(STATIC, gpus=[T4, T4], variables={"FLAGS_selected_gpus": "1,0"}),
        verdict="pass",
    ),
    Case("fewer-gpus-than-expected", replace(PAIR, plan={"expect_gpus": 3}), replace(PAIR, plan={"expect_gpus": 2})),
    Case(
        "fewer-gpus-than-expected",
        replace(PAIR, gpus=[A100, replace(A100, used_mib=81900)], plan={"expect_gpus": 2}),
        replace(PAIR, gpus=[A100, replace(A100, used_mib=81900)], plan={"expect_gpus": 1}),
        instead="gpu-busy",
        says=("1 busy",),
        beside=("gpu-busy",),
    ),
]

CODE = [
    Case(
        "paddle-arch-missing",
        Machine(gpus=[T4, H100]),
        Machine(gpus=[T4, A100]),
        says=("GPU 1", "sm_90", "test kernels ran", "error(209)", "2.6.2.post120"),
    ),
    Case("paddle-arch-missing", replace(IMAGE, targets="P100"), IMAGE, says=("sm_60",)),
    Case(
        "torch-arch-missing",
        replace(TORCH_IMAGE, targets="V100", packages=[torch("2.7.1", "12.8"), *TORCH[1:]]),
        TORCH_IMAGE,
        says=("torch==2.7.1", "CUDA 12.6"),
    ),
    Case("file-arch-missing", Files({"ext.so": library("sm_80")}), Files({"ext.so": library("sm_80")}, "A10")),
    Case(
        "file-arch-missing",
        replace(IMAGE, packages=[paddle(), extension("sm_80")]),
        replace(
            IMAGE,
            packages=[
                paddle(),
                Package("ext", files={"ext/cu11.so": library("sm_75"), "ext/cu13.so": library("sm_80")}),
            ],
        ),
        says=("ext has no code",),
    ),
    Case(
        "file-arch-missing",
        replace(IMAGE, libraries={**toolkit(), **versioned("cublas", "11.11.3", "sm_80")}),
        IMAGE,
        says=("cuBLAS",),
    ),
    Case(
        "feature-arch-missing",
        Machine(packages=[paddle(files={"paddle/libs/libflashattn.so": library("sm_80")})]),
        replace(STATIC, packages=[paddle(files={"paddle/libs/libflashattn.so": library("sm_75")})]),
        verdict="pass",
        says=("flash attention",),
    ),
    Case(
        "arch-partly-built",
        Files({"a.so": shared_object(gpu_sections([["sm_70"], ["compute_70"]]))}, "A100"),
        Files({"a.so": shared_object(gpu_sections([["compute_75"], ["compute_70"]]))}, "A100"),
        "pass",
    ),
    Case(
        "runs-by-jit",
        Files({"ext.so": library("sm_80", "compute_75:9.0")}),
        Files({"ext.so": library("sm_75")}),
        "pass",
    ),
    Case(
        "ptx-newer-than-driver",
        Files({"ext.so": library("sm_80", "compute_75:8.4")}, driver="535"),
        Files({"ext.so": library("sm_80", "compute_75:8.2")}, driver="535"),
        says=("12.4", "550.54.14"),
    ),
    Case(
        "jit-setting-blocks-code",
        replace(STATIC, variables={"CUDA_FORCE_PTX_JIT": "1"}),
        replace(STATIC, variables={"CUDA_FORCE_PTX_JIT": "0", "CUDA_DISABLE_PTX_JIT": "1"}),
    ),
    Case(
        "served-by-older-arch",
        Machine(gpus=[RTX_4090]),
        replace(STATIC, gpus=[Gpu("NVIDIA A10", "8.6")]),
        verdict="pass",
        says=("sm_86",),
    ),
    Case(
        "toolkit-predates-card",
        replace(IMAGE, packages=[OLD_PADDLE], libraries=OLD_TOOLKIT, targets="2080ti"),
        replace(IMAGE, packages=[OLD_PADDLE], libraries=OLD_TOOLKIT, targets="V100"),
        "pass",
        ("sm_70", "Turing"),
    ),
    Case(
        "architectures-unknown",
        replace(IMAGE, packages=[paddle(targets=[])]),
        Machine(packages=[paddle(files={"paddle/libs/libphi.so": library()})]),
        "unknown",
    ),
]

LIBRARIES = [
    Case(
        "library-not-found",
        replace(STATIC, libraries=without(toolkit(), "libcudnn")),
        replace(STATIC, libraries=without(toolkit(), "libcusolver")),
        says=("nvidia-cudnn-cu11==8",),
    ),
    Case(
        "library-not-found",
        stand_in(
            "conv2d=raise:The third-party dynamic library (libcudnn.so) that Paddle needs",
            libraries=without(toolkit(), "libcudnn"),
        ),
        Machine(libraries=without(toolkit(), "libcudnn")),
        says=("third-party dynamic library",),
    ),
    Case(
        "library-not-found",
        replace(STATIC, libraries=without(toolkit(), "libcudnn_cnn_train")),
        replace(STATIC, libraries=toolkit(cudnn_version="8.6.0")),
        says=("cnn_train",),
    ),
    Case(
        "library-not-found",
        replace(STATIC, libraries={**without(toolkit(), "libcudnn"), **cudnn("9.1.0", bare=False)}),
        replace(STATIC, libraries={**toolkit(), **cudnn("9.1.0", bare=False)}),
        says=("not the one that it needs",),
    ),
    Case(
        "library-under-other-name",
        replace(STATIC, libraries={**without(toolkit(), "libcudnn"), **cudnn(bare=False)}),
        replace(
            STATIC, packages=[paddle("3.3.1", "12.6", "9.5.1", MODERN_ARCHS), pip_cudnn(), pip_cublas()], libraries={}
        ),
        says=("opens libcudnn.so, and only libcudnn.so.8 is there", "ln -s"),
    ),
    Case(
        "library-not-on-path",
        replace(
            STATIC,
            libraries=without(toolkit(), "libcublas"),
            more_tree=versioned("cublas", "11.11.3", folder="usr/local/cuda/lib64/"),
        ),
        replace(STATIC, libraries=without(toolkit(), "libcudnn"), more_tree=cudnn(folder="usr/local/cuda/lib64/")),
        says=("paddle/libs/libcublas.so",),
    ),
    Case(
        "linked-library-missing",
        replace(TORCH_IMAGE, packages=TORCH[:2]),
        TORCH_IMAGE,
        says=("libcublas.so.12", "nvidia-cublas-cu12==12.6.4.1"),
    ),
    Case(
        "linked-library-missing",
        replace(IMAGE, packages=[extension("sm_75", needed=["libcublas.so.12"])]),
        replace(IMAGE, packages=[extension("sm_75", needed=["libcublas.so.11", "libcuda.so.1"])]),
        says=("11.11.3",),
    ),
    Case(
        "optional-library-missing",
        Machine(libraries=without(toolkit(), "libnccl")),
        replace(
            STATIC, libraries=without(toolkit(), "libnccl"), more_tree=versioned("nccl", "2.19.3", folder="usr/lib/")
        ),
        verdict="pass",
        says=("NCCL",),
    ),
    Case("library-wrong-major", replace(STATIC, libraries=toolkit(cublas="12.1.3")), STATIC, says=("libcublas.so.12",)),
    Case(
        "library-wrong-major",
        Machine(libraries=toolkit(cublas="12.1.3")),
        Machine(libraries=toolkit(cublas="11.2.0")),
        verdict="pass",
        severity="note",
    ),
    Case(
        "pip-library-shadowed",
        replace(TORCH_IMAGE, packages=[torch(tag="runpath"), *TORCH[1:]], libraries=versioned("cublas", "12.1.3")),
        replace(TORCH_IMAGE, libraries=versioned("cublas", "12.1.3")),
        "pass",
        ("12.1.3", "12.6.4.1"),
    ),
    Case("cudnn-wrong-major", replace(STATIC, libraries=toolkit(cudnn_version="9.1.0")), STATIC),
    Case(
        "cudnn-wrong-major",
        stand_in("conv2d=raise:CUDNN error(3)", libraries=toolkit(cudnn_version="7.6.5")),
        stand_in("conv2d=raise:CUDNN error(3)", libraries=toolkit(cudnn_version="8.6.0")),
        instead="framework-op-failed",
        says=("CUDNN error(3)",),
    ),
    Case(
        "cudnn-older-than-build",
        replace(STATIC, libraries=toolkit(cudnn_version="8.4.1")),
        replace(STATIC, libraries=toolkit(cudnn_version="8.6.0")),
        "pass",
    ),
    Case(
        "cudnn-for-other-cuda",
        replace(STATIC, libraries={**toolkit(), **cudnn("8.9.7", "sm_75", toolkit="12.2")}),
        replace(STATIC, libraries={**toolkit(), **cudnn("8.9.7", "sm_75", toolkit="11.8")}),
        "pass",
    ),
    Case(
        "cudnn-unfit-for-card",
        replace(
            TORCH_IMAGE,
            targets="V100",
            packages=[torch(targets=["sm_70"], cudnn="9.13.0.50"), pip_cudnn("9.13.0.50", 12, "sm_75"), pip_cublas()],
        ),
        replace(TORCH_IMAGE, targets="V100", packages=[torch(targets=["sm_70"]), *TORCH[1:]]),
        says=("9.10.2",),
    ),
    Case(
        "zlibwapi-missing",
        replace(STATIC, edit=zlibwapi(None)),
        replace(STATIC, edit=zlibwapi(Library("zlibwapi", "C:/cudnn/bin/zlibwapi.dll"))),
        verdict="pass",
    ),
]

PACKAGES = [
    Case(
        "system-library-missing",
        replace(STATIC, packages=[paddle(needed=["libgomp.so.1"])]),
        Machine(packages=[paddle(needed=["libgomp.so.1"])]),
        says=("libgomp",),
    ),
    Case(
        "system-library-missing",
        stand_in(
            "import=raise:libssl.so.1.1: cannot open shared object file",
            packages=[paddle("2.5.1", needed=["libssl.so.1.1", "libcrypto.so.1.1"])],
        ),
        replace(
            STATIC,
            packages=[paddle("2.5.1", needed=["libssl.so.1.1"])],
            libraries={**toolkit(), "libssl.so.1.1": library()},
        ),
        says=("libssl.so.1.1",),
    ),
    Case(
        "system-library-too-old",
        replace(
            STATIC,
            packages=[paddle(needed=["libc.so.6"], versions={"libc.so.6": {"GLIBC_9.99": False}})],
            more_tree={"lib/libc.so.6": SYSTEM_LIBC},
        ),
        replace(
            STATIC,
            packages=[paddle(needed=["libc.so.6"], versions={"libc.so.6": {"GLIBC_2.17": False}})],
            more_tree={"lib/libc.so.6": SYSTEM_LIBC},
        ),
        says=("GLIBC_9.99",),
    ),
    Case("cpu-lacks-avx", replace(STATIC, more_tree={"proc/cpuinfo": "flags\t: sse2 avx_vnni\n"}), STATIC),
    Case(
        "paddle-needs-home",
        Machine(variables={"HOME": "/dev/null"}),
        replace(STATIC, variables={"HOME": "{folder}/not/made/yet"}),
        says=("export HOME=",),
        severity="error",
    ),
    Case(
        "paddle-zlib-clash",
        replace(STATIC, packages=[paddle(), Package("pyclipper", "1.4.0")], edit=with_zlib(preloaded=False)),
        replace(STATIC, packages=[paddle(), Package("pyclipper", "1.4.0")], edit=with_zlib(preloaded=True)),
        says=("envcheck-zlib-first.pth", "inflateReset2"),
    ),
    Case(
        "known-break",
        replace(STATIC, packages=[paddle(), Package("paddleocr", "3.0.0"), Package("paddlex", "3.0.0")]),
        replace(STATIC, packages=[paddle(), Package("paddleocr", "2.10.0")]),
        says=("paddleocr 3.0.0 and paddlex 3.0.0", "set_optimization_level", "paddlepaddle-gpu==3."),
    ),
    Case(
        "package-import-failed",
        Machine(packages=[paddle(), Package("paddleseg", files={"paddleseg/__init__.py": "import yaml"})]),
        Machine(packages=[paddle(), Package("paddleseg", files={"paddleseg/__init__.py": "import json"})]),
        says=("No module named 'yaml'", "install pyyaml"),
    ),
    Case(
        "framework-cpu-build",
        Machine(packages=[paddle(cuda=None)]),
        replace(STATIC, packages=[Package("paddlepaddle-tools")]),
        says=("paddlepaddle-gpu==2.6.2",),
    ),
    Case("framework-cpu-build", replace(IMAGE, packages=[paddle(), torch(cuda=None)]), IMAGE, "pass", severity="note"),
    Case(
        "editions-overlap",
        Machine(packages=[paddle(), paddle(cuda=None)]),
        replace(STATIC, packages=[paddle(), Package("paddleocr", "2.10.0")]),
        says=("uninstall -y paddlepaddle-gpu paddlepaddle", "CPU build is in effect"),
    ),
    Case(
        "editions-overlap",
        Machine(packages=[paddle(cuda=None), paddle()]),
        replace(STATIC, packages=[paddle(cuda=None)]),
        instead="framework-cpu-build",
        verdict="pass",
        severity="warning",
    ),
    Case(
        "python-package-too-new",
        replace(STATIC, packages=[paddle("2.6.1"), Package("numpy", "2.1.0")]),
        replace(STATIC, packages=[paddle(), Package("numpy", "2.1.0"), Package("protobuf", "5.1")]),
        "pass",
        ("'numpy<2'",),
        severity="warning",
    ),
    Case(
        "python-package-too-new",
        stand_in(
            "import=raise:Descriptors cannot be created directly.",
            packages=[paddle("2.4.2"), Package("protobuf", "4.25.0")],
        ),
        replace(STATIC, packages=[paddle("2.4.2"), Package("protobuf", "3.20.0")]),
        says=("Descriptors",),
        severity="error",
    ),
    Case(
        "package-damaged",
        replace(STATIC, packages=[paddle(files={"paddle/libs/libphi.so": library(*PADDLE_ARCHS)[:-99]})]),
        STATIC,
        says=("libphi.so", "--force-reinstall"),
    ),
    Case(
        "package-damaged",
        replace(STATIC, packages=[Package("paddlepaddle-gpu", "2.6.2")]),
        replace(STATIC, packages=[paddle(), Package("odd", files={"odd/libempty.so": b""})]),
        says=("cannot be found",),
    ),
    Case(
        "module-shadowed",
        replace(STATIC, files={"work/paddle.py": ""}, variables={"PYTHONPATH": "{folder}/work"}),
        replace(STATIC, files={"work/train.py": ""}, variables={"PYTHONPATH": "{folder}/work"}),
        "pass",
    ),
    Case(
        "package-hidden",
        replace(WITH_NUMPY, files=under("work", Package("numpy", "1.24.0")), variables={"PYTHONPATH": "{folder}/work"}),
        replace(WITH_NUMPY, files=under("work", Package("numpy", "1.26.4")), variables={"PYTHONPATH": "{folder}/work"}),
        "pass",
        ("1.24.0 comes from PYTHONPATH", "1.26.4"),
    ),
    Case(
        "package-installed-twice",
        replace(STATIC, packages=[*WITH_NUMPY.packages, Package("numpy", "1.24.0")]),
        WITH_NUMPY,
        "pass",
    ),
    Case(
        "pynvml-deprecated",
        replace(STATIC, packages=[Package("pynvml", "13.0.1")]),
        replace(STATIC, packages=[Package("nvidia-ml-py", "13.580.82", {"pynvml.py": ""})]),
        verdict="pass",
    ),
    Case(
        "nvidia-packages-overlap",
        replace(TORCH_IMAGE, packages=[*TORCH, pip_cudnn("9.1.0.70", 11, size=9)]),
        replace(TORCH_IMAGE, packages=[*TORCH, pip_cudnn("8.9.6.50", 11)]),
        says=("now that of nvidia-cudnn-cu11", "nvidia-cudnn-cu12==9.5.1.17"),
        severity="error",
    ),
    Case("nvidia-pin-unmet", replace(TORCH_IMAGE, packages=[*TORCH[:2], pip_cublas("12.4.5.8")]), TORCH_IMAGE, "pass"),
    Case(
        "frameworks-share-environment",
        replace(
            TORCH_IMAGE,
            packages=[*TORCH, paddle("3.2.0", "12.6", "9.5", MODERN_ARCHS, requires=["nvidia-cudnn-cu12==9.9.0.52"])],
        ),
        TORCH_IMAGE,
        "fail",
    ),
]

IMAGES = [
    Case("no-gpu-package", replace(IMAGE, packages=[]), IMAGE, "unknown"),
    Case(
        "stub-on-path",
        on_path("stubs", {"libcuda.so.1": library()}),
        replace(IMAGE, more_tree={"usr/local/cuda/lib64/stubs/libcuda.so": library()}),
    ),
    Case(
        "stub-on-path",
        on_path("stubs", {"libcuda.so": library()}),
        replace(IMAGE, files={"stubs/libcuda.so": library()}),
        verdict="pass",
        severity="warning",
    ),
    Case("image-driver-shadows-host", on_path("compat", libcuda("520.61.05")), on_path("compat", libcuda("550.54.15"))),
    Case(
        "image-driver-shadows-host",
        on_path("compat", libcuda("550.54.15"), targets="RTX 4090"),
        replace(IMAGE, more_tree={f"usr/local/cuda/compat/{k}": v for k, v in libcuda("520.61.05").items()}),
    ),
    Case(
        "image-requires-newer-driver",
        replace(IMAGE, variables={"NVIDIA_REQUIRE_CUDA": "cuda>=12.4 brand=tesla,driver>=470,driver<471"}),
        replace(IMAGE, variables={"NVIDIA_REQUIRE_CUDA": "cuda>=12.4 brand=tesla,driver>=535,driver<536"}),
        "pass",
    ),
    Case(
        "image-lacks-compute",
        replace(IMAGE, variables={"NVIDIA_DRIVER_CAPABILITIES": "utility"}),
        replace(IMAGE, variables={"NVIDIA_DRIVER_CAPABILITIES": "compute,utility"}),
        "pass",
    ),
    Case("file-damaged", Files({"a.so": library("sm_75")[:-9]}), Files({"a.so": library("sm_75")})),
    Case("file-not-read", Files({"notes.txt": "words"}), Files({"a.so": library("sm_75")}), "unknown"),
    Case("file-without-gpu-code", Files({"a.so": library()}), Files({"a.so": library("sm_75")}), "unknown"),
]

RUNS = [
    Case(
        "kernel-wrong-result",
        faulty("check_float", "wrong", 1, PAIR),
        faulty("check_float", "wrong", 1, PAIR, variables=FIRST_CARD_ALONE),
        says=("GPU 1", "check_float", "CUDA_VISIBLE"),
    ),
    Case(
        "kernel-wrong-result",
        faulty("fill_pattern", "wrong", gpus=[SMALL], plan=DEEP),
        faulty("fill_pattern", "wrong", gpus=[SMALL]),
        says=("pattern",),
    ),
    Case(
        "kernel-failed",
        faulty("cuLaunchKernel", 719, 0, PAIR),
        faulty("cuLaunchKernel", 719, 1, PAIR, variables=FIRST_CARD_ALONE),
        says=("GPU 0", "719"),
    ),
    Case(
        "kernel-failed",
        faulty("cuInit", 999, 1, PAIR),
        faulty("cuInit", 999, 1, PAIR, variables=FIRST_CARD_ALONE),
        says=("GPU 1",),
    ),
    Case("gpu-hung", faulty("cuCtxSynchronize", "hang", 1, PAIR, plan=IMPATIENT), SLOW_CARD, says=("GPU 1",)),
    Case(
        "driver-crashed",
        faulty("cuLaunchKernel", "crash", 1, PAIR),
        faulty("cuLaunchKernel", "crash", 1, PAIR, variables=FIRST_CARD_ALONE),
        says=("GPU 1", "SIGSEGV"),
    ),
    Case(
        "driver-crashed",
        faulty("cuInit", "crash"),
        faulty("cuInit", 3),
        instead="cuda-init-failed",
        says=("listed the GPUs",),
    ),
    Case("slow-start", faulty("cuInit", "hang", plan=IMPATIENT), SLOW_CARD, verdict="unknown", says=("--timeout",)),
    Case(
        "slow-start",
        stand_in("import=hang", plan=IMPATIENT),
        stand_in("import=exit"),
        instead="framework-import-failed",
        verdict="unknown",
    ),
    Case("nothing-ran", faulty("cuModuleLoadData", 221), faulty("cuModuleLoadData", 223, base=HEALTHY), "unknown"),
    Case(
        "framework-import-failed",
        stand_in("import=raise:No module named 'setuptools'"),
        stand_in("import=flood"),
        says=("install setuptools",),
    ),
    Case("framework-import-failed", Machine(numpy=False), replace(STATIC, numpy=False), says=("install numpy",)),
    Case(
        "framework-import-failed",
        replace(stand_in("import=crash"), targets="T4"),
        replace(stand_in("import=raise:libcuda.so.1: cannot open shared object file"), targets="T4"),
        says=("SIGSEGV",),
    ),
    Case(
        "framework-op-failed",
        stand_in("matmul=raise:CUBLAS error(13)"),
        stand_in("float16=raise:CUBLAS error(13)"),
        instead="half-precision-failed",
        says=("is cuBLAS", "CUBLAS error(13)"),
    ),
    Case("framework-op-failed", stand_in("grad=nan"), stand_in("grad=rounded"), says=("is cuDNN", "conv-backward")),
    Case("framework-op-failed", stand_in("add=zeros"), stand_in("add=flood"), says=("is Paddle", "wrong result")),
    Case("framework-op-failed", stand_in("rand=zeros"), stand_in("rand=rounded"), says=("random",)),
    Case(
        "framework-op-failed",
        stand_in("conv2d=on-cpu"),
        replace(stand_in("conv2d=on-cpu"), targets="T4"),
        says=("CPU instead of the GPU",),
    ),
    Case(
        "framework-op-failed",
        stand_in("sum=exit"),
        stand_in("import=exit"),
        instead="framework-import-failed",
        says=("exit status 255",),
    ),
    Case(
        "framework-op-failed",
        stand_in("sum=hang", plan=IMPATIENT),
        stand_in("matmul=hang", plan=IMPATIENT),
        instead="slow-start",
        says=("hung",),
    ),
    Case(
        "framework-op-failed",
        stand_in("count=zeros"),
        replace(stand_in("count=zeros"), targets="T4"),
        says=("finds no GPU",),
    ),
    Case("framework-cpu-op-failed", replace(stand_in("matmul=nan"), targets="T4"), Machine(targets="T4")),
    Case(
        "half-precision-failed",
        stand_in("bfloat16=raise:no kernel", gpus=[A100]),
        stand_in("bfloat16=raise:no kernel"),
        "pass",
    ),
]

MACHINE = [
    Case("vgpu-unlicensed", faulty("cuDevicePrimaryCtxRetain", 102), one(T4, vgpu="licensed"), says=("nvidia-gridd",)),
    Case("vgpu-unlicensed", one(T4, vgpu="unlicensed"), one(T4, vgpu="licensed"), "pass", severity="warning"),
    Case(
        "mig-hides-gpus",
        replace(PAIR, gpus=[replace(A100, mig=2), A100]),
        showing(uuid(1), replace(PAIR, gpus=[replace(A100, mig=2), A100])),
        "pass",
        ("sees only GPU 0:0", "GPU 0:1, GPU 1"),
    ),
    Case(
        "process-limit-too-low",
        faulty("cuInit", 2, edit=host(limits={"-v": 4_000_000})),
        faulty("cuInit", 2),
        says=("ulimit -v 4000000", "OUT_OF_MEMORY"),
        instead="cuda-init-failed",
    ),
    Case(
        "process-limit-too-low",
        stand_in("import=raise:libphi.so: failed to map segment from shared object", edit=host(limits={"-v": 150_000})),
        stand_in("import=raise:it is broken", edit=host(limits={"-v": 150_000})),
        instead="framework-import-failed",
    ),
    Case(
        "test-not-started",
        replace(KERNELS_ONLY, more_tree=trees.DOCKER, edit=not_started("devices")),
        replace(KERNELS_ONLY, more_tree=trees.DOCKER, edit=host(limits={"-n": 16})),
        "unknown",
        ("Too many open files",),
    ),
    Case(
        "files-not-readable",
        replace(STATIC, packages=[Package("paddlepaddle-gpu", "2.6.2")], edit=unreadable("paddle")),
        replace(STATIC, packages=[Package("paddlepaddle-gpu", "2.6.2")]),
        says=("chmod -R a+rX", "Permission denied"),
        severity="error",
        instead="package-damaged",
    ),
    Case(
        "launcher-failed",
        replace(LAUNCHED, variables={"STAND_IN_FAULT": "all_reduce=raise:NCCL error(2)"}),
        LAUNCHED,
        says=("paddle.distributed.launch", "all-reduce step", "NCCL error(2)", "CPU back end too"),
    ),
    Case(
        "gpu-busy",
        replace(PAIR, gpus=[replace(A100, used_mib=81800), A100]),
        replace(PAIR, gpus=[replace(A100, used_mib=70000), A100]),
        "pass",
        ("hold 79.9 GiB", "CUDA_VISIBLE_DEVICES="),
    ),
    Case(
        "gpu-busy",
        one(T4, compute_mode="exclusive", used_mib=900),
        Machine(gpus=[Gpu(compute_mode="exclusive")]),
        "unknown",
        ("exclusively",),
    ),
    Case(
        "gpu-busy",
        one(T4, compute_mode="prohibited"),
        replace(PAIR, gpus=[A100, replace(A100, compute_mode="prohibited")], variables=FIRST_CARD_ALONE),
        verdict="unknown",
        says=("prohibited",),
    ),
    Case(
        "gpu-busy",
        replace(one(T4, used_mib=15300), simulated={"nvml": False}),
        replace(one(T4, used_mib=15000), simulated={"nvml": False}),
        verdict="unknown",
    ),
    Case(
        "gpu-busy",
        stand_in("multiply=raise:Out of memory error on GPU 0. Cannot allocate 256B"),
        Machine(gpus=[Gpu(used_mib=14000)]),
        verdict="unknown",
    ),
    Case(
        "allocator-asks-too-much",
        replace(
            STATIC,
            gpus=[Gpu(used_mib=9000)],
            variables={"FLAGS_allocator_strategy": "naive_best_fit", "FLAGS_initial_gpu_memory_in_mb": "8000"},
        ),
        replace(STATIC, gpus=[Gpu(used_mib=9000)], variables={"FLAGS_fraction_of_gpu_memory_to_use": "0.99"}),
        "pass",
    ),
    Case(
        "gpu-lost",
        replace(PAIR, gpus=[A100, replace(A100, lost=True)]),
        faulty("nvmlDeviceGetHandleByIndex", 4, 1, PAIR),
        says=("GPU 1",),
    ),
    Case("ecc-errors", one(A100, ecc_uncorrected=3), one(A100, unsupported=True), "pass"),
    Case(
        "row-remap-pending",
        one(A100, remap_pending=True),
        replace(PAIR, gpus=[A100, replace(A100, remap_pending=True)], variables=FIRST_CARD_ALONE),
        verdict="pass",
    ),
    Case(
        "row-remap-failed",
        one(A100, remap_failed=True, ecc_uncorrected=9),
        one(A100, remap_pending=True),
        instead="row-remap-pending",
    ),
    Case(
        "hardware-slowdown",
        one(A100, slowdown=["thermal"]),
        faulty("nvmlDeviceGetCurrentClocksThrottleReasons", "wrong"),
        verdict="pass",
    ),
    Case("hardware-xid", xid(48), xid(31), "pass", ("Xid 48", "GPU 0")),
    Case(
        "peer-copy-failed",
        faulty("cuMemcpyPeer", "wrong", 1, PAIR, more_tree=trees.acs_and_iommu()),
        replace(PAIR, more_tree=trees.acs_and_iommu()),
        says=("NCCL_P2P_DISABLE=1", "translated", trees.BRIDGE),
    ),
    Case(
        "peer-copy-failed",
        faulty("cuMemcpyPeer", "hang", 1, PAIR, plan=IMPATIENT),
        faulty("cuMemcpyPeer", "hang", 1, PAIR, gpus=[A100, replace(A100, used_mib=900)]),
        says=("hung",),
    ),
    Case(
        "all-reduce-failed",
        replace(
            NCCL_PAIR,
            plan={**DEEP, **IMPATIENT},
            faults=[Fault("ncclAllReduce", action="hang", unless="NCCL_P2P_DISABLE=1")],
        ),
        NCCL_PAIR,
        says=("works with NCCL_P2P_DISABLE=1", 'setdefault("NCCL_P2P_DISABLE", "1")'),
    ),
    Case(
        "all-reduce-failed",
        replace(NCCL_PAIR, faults=[Fault("ncclCommInitAll", action=2, unless="NCCL_SHM_DISABLE=1")]),
        replace(
            NCCL_PAIR,
            faults=[Fault("ncclCommInitAll", action=2, unless="NCCL_SHM_DISABLE=1")],
            variables={"NCCL_SHM_DISABLE": "1"},
        ),
        says=('setdefault("NCCL_SHM_DISABLE", "1")',),
    ),
    Case(
        "all-reduce-failed",
        faulty("ncclAllReduce", "wrong", base=NCCL_PAIR),
        faulty("ncclAllReduce", "wrong", 2, NCCL_PAIR, gpus=[SMALL] * 3, variables={"CUDA_VISIBLE_DEVICES": "1,2"}),
        says=("also with",),
    ),
    Case(
        "small-shared-memory",
        replace(PAIR, edit=host(shm_size=64 << 20)),
        replace(PAIR, edit=host(shm_size=1 << 30)),
        "pass",
    ),
    Case("mixed-gpu-models", replace(PAIR, gpus=[T4, A100]), PAIR, "pass"),
    Case("fp16-slow", one(GTX_1080), one(V100), "pass"),
    Case("no-bf16", one(T4), one(A100), "pass"),
    Case(
        "nvcc-rejects-gcc",
        replace(STATIC, tools={"nvcc": NVCC.format("11.8"), "gcc": "echo 'gcc (Ubuntu 1.2.3) 13.2.0'"}),
        replace(STATIC, tools={"nvcc": NVCC.format("11.8"), "gcc": "echo 'gcc (GCC) 11.4.0'"}),
        "pass",
        ("13.2.0",),
    ),
    Case(
        "nvcc-lacks-card",
        replace(one(V100), tools={"nvcc": NVCC.format("13.0")}),
        replace(one(V100), tools={"nvcc": NVCC.format("12.9")}),
        "pass",
    ),
    Case(
        "nvcc-differs-from-framework",
        replace(STATIC, tools={"nvcc": NVCC.format("12.2")}),
        replace(STATIC, tools={"nvcc": NVCC.format("11.2")}),
        "pass",
    ),
    Case(
        "nvcc-test-failed",
        replace(one(SMALL), plan=DEEP, tools={"nvcc": f'test "$1" = --version && {NVCC.format("12.2")}'}),
        replace(one(SMALL), plan=DEEP),
        "pass",
    ),
]

WRONG_FFT = {**toolkit(), **versioned("cufft", "11.0"), **versioned("cublas", "11.11.3", "sm_80")}
ONNX = Package(
    "onnx-gpu",
    files={"o/libonnxruntime_providers_cuda.so": library("sm_75", needed=["libcudnn.so.8", "libcublas.so.11"])},
)
VISION = Package("vision", files={"vision/_C.so": library("sm_80")}, requires=["torch (==2.5.1)"])
EDITABLE = Package(
    "ext",
    files={
        "ext-1.0.dist-info/direct_url.json": '{"dir_info": {"editable": true}}',
        "ext-1.0.dist-info/top_level.txt": "ext",
    },
)
HALF_DAMAGED = Package("ext", files={"ext/a.so": library("sm_75"), "ext/b.so": library("sm_75")[:-9]})

# Where one finding could hide another, or the obvious reading is the wrong one.
TRAPS = [
    Case(
        "framework-cpu-build",
        Machine(packages=[paddle(cuda=None), extension("sm_75")]),
        replace(STATIC, packages=[paddle(), extension("sm_75")]),
        says=("CPU build",),
    ),
    Case(
        "file-arch-missing",
        replace(IMAGE, libraries=WRONG_FFT),
        replace(IMAGE, libraries=WRONG_FFT, targets="A100"),
        says=("cuBLAS",),
    ),
    Case(
        "framework-op-failed",
        stand_in("matmul=raise:CUBLAS_STATUS_ALLOC_FAILED"),
        stand_in("matmul=raise:CUBLAS_STATUS_ALLOC_FAILED", gpus=[Gpu(used_mib=9000)]),
        instead="gpu-busy",
        says=("is cuBLAS",),
    ),
    Case(
        "framework-op-failed",
        stand_in("matmul=nan", packages=[paddle(), HALF_DAMAGED]),
        Machine(packages=[paddle(), HALF_DAMAGED]),
        instead="package-damaged",
        beside=("package-damaged",),
    ),
    Case(
        "gpu-busy",
        faulty("cuDevicePrimaryCtxRetain", 46),
        faulty("cuDevicePrimaryCtxRetain", 999),
        instead="kernel-failed",
        verdict="unknown",
        says=("looked free", "reset"),
    ),
    Case(
        "gpu-busy",
        MPS_CARD,
        replace(MPS_CARD, gpus=[Gpu(used_mib=30)]),
        verdict="unknown",
        says=("cuDevicePrimaryCtxRetain",),
    ),
    Case(
        "hardware-xid",
        xid(94),
        replace(
            KERNELS_ONLY, more_tree=trees.kernel_log("NVRM: Xid (PCI:0000:ca:00): 94, x"), edit=device_nodes("blocked")
        ),
        "pass",
    ),
    Case(
        "system-library-missing",
        replace(STATIC, packages=[paddle(needed=["libmpi.so.40"])]),
        replace(
            STATIC, packages=[paddle(needed=["libmpi.so.40"])], libraries={**toolkit(), **versioned("mpi", "40.1")}
        ),
        says=("that provides it",),
    ),
    Case(
        "package-damaged",
        replace(STATIC, packages=[paddle(files={"paddle/libs/libphi.so": Path("gone")})]),
        replace(
            STATIC,
            packages=[paddle(files={"paddle/libs/libphi.so": Path("x"), "paddle/libs/x": library(*PADDLE_ARCHS)})],
        ),
    ),
    Case(
        "library-under-other-name",
        stand_in("matmul=raise:The third-party dynamic library (libcuda.so) that"),
        stand_in("matmul=raise:The third-party dynamic library (libcudart.so) that"),
        instead="framework-op-failed",
        says=("opens libcuda.so,", "ln -s"),
    ),
    Case(
        "library-not-found",
        replace(STATIC, libraries={**toolkit(), "libcublas.so": b""}, edit=lambda facts: replace(facts, libraries=())),
        replace(STATIC, more_tree={"usr/lib/libcublas.so": b""}),
        says=("damaged",),
    ),
    Case(
        "cudnn-wrong-major",
        replace(STATIC, libraries=without(toolkit(cudnn_version="9.1.0"), "libcudnn_graph")),
        replace(STATIC, libraries=without(toolkit(), "libcudnn_ops_infer")),
        instead="library-not-found",
    ),
    Case(
        "linked-library-missing",
        replace(IMAGE, packages=[ONNX], libraries={}),
        replace(IMAGE, packages=[ONNX]),
        says=("nvidia-cudnn-cu11==8.", "nvidia-cublas-cu11"),
    ),
    Case(
        "driver-not-installed",
        Machine(driver=None, packages=[], tree=trees.cards(1, "0x102d", "")),
        replace(one(K80), driver="470.256.02", api="11.4", more_tree=trees.cards(1, "0x102d")),
        says=("470",),
    ),
    Case(
        "driver-too-old-for-build",
        replace(IMAGE, packages=[extension("sm_75", "sm_120")], target_driver="470"),
        replace(IMAGE, packages=[extension("sm_75", "sm_86")], target_driver="470"),
        says=("CUDA 12",),
    ),
    Case(
        "extension-for-other-torch",
        replace(TORCH_IMAGE, packages=[*TORCH, VISION]),
        replace(TORCH_IMAGE, packages=[torch("2.5.1+cu124"), *TORCH[1:], VISION]),
        "pass",
    ),
    Case(
        "some-kernels-lack-arch",
        Files({"a.so": shared_object(gpu_sections([["sm_75"], ["sm_80"]]))}),
        Files({"a.so": library("sm_75", "sm_80")}),
        "pass",
    ),
    Case(
        "file-arch-missing",
        replace(
            IMAGE,
            packages=[paddle(), EDITABLE],
            files={"src/ext/_C.so": library("sm_80")},
            variables={"PYTHONPATH": "{folder}/src"},
        ),
        replace(
            IMAGE,
            packages=[paddle(), EDITABLE],
            files={"src/ext/_C.so": library("sm_75")},
            variables={"PYTHONPATH": "{folder}/src"},
        ),
    ),
    Case(
        "paddle-arch-missing",
        replace(
            IMAGE,
            targets="H100",
            files={"store/libphi.so": library(*PADDLE_ARCHS)},
            packages=[paddle(files={"paddle/libs/libphi.so": Path("../../../../../../store/libphi.so")})],
        ),
        replace(
            IMAGE,
            targets="H100",
            files={"store/libphi.so": library(*MODERN_ARCHS)},
            packages=[paddle(files={"paddle/libs/libphi.so": Path("../../../../../../store/libphi.so")})],
        ),
        says=("libphi.so holds",),
    ),
    Case(
        "paddle-arch-missing",
        Machine(gpus=[Gpu("Quadro K620", "5.0", 2048), A100]),
        replace(STATIC, gpus=[Gpu("Quadro K620", "5.0", 2048), A100], variables={"CUDA_VISIBLE_DEVICES": "0"}),
        says=(
            "export CUDA_DEVICE_ORDER=PCI_BUS_ID",
            "export CUDA_VISIBLE_DEVICES=1",
        ),
    ),
    Case("image-hides-gpus", replace(IMAGE, variables={"CUDA_VISIBLE_DEVICES": ""}), IMAGE, "pass"),
    Case(
        "image-for-other-cpu",
        replace(FOR_HOPPER, targets="GH200"),
        FOR_HOPPER,
        says=("--platform linux/arm64",),
    ),
    Case(
        "image-partly-read",
        replace(IMAGE, edit=lambda facts: replace(facts, image=Image("root", unreadable=("/opt/venv",)))),
        replace(IMAGE, edit=lambda facts: replace(facts, image=Image("root"))),
        "unknown",
    ),
]


def image_of(*packages, **changes):
    flat = [one for item in packages for one in (item if isinstance(item, list) else [item])]
    return replace(TORCH_IMAGE, **{"packages": flat, "target_driver": "580", **changes})


def with_tensorflow_run(compiled):
    ops = ("import", "elementwise", "reduction", "random", "matmul", "conv-forward", "conv-backward")
    run = Run("tensorflow", steps=(*map(Step, ops), Step("compiled", compiled, detail="JIT compilation failed")))
    return lambda facts: replace(facts, runs=(run,))


def together(*statuses):
    """How the import goes after PyTorch's, and after Paddle's."""
    orders = zip(("import torch", "import paddle"), statuses)
    runs = [Run("together", steps=(Step("import", status),), setting=line) for line, status in orders]
    return lambda facts: replace(facts, runs=(*facts.runs, *runs))


def with_old_cublas(facts):
    lacking = {"cublas": "cublasSetEnvironmentMode"}
    return replace(facts, needs=tuple(replace(one, missing_symbol=lacking.get(one.family, "")) for one in facts.needs))


PIP_CUDNN = str(site_of("{folder}/venv") / "nvidia/cudnn/lib")
SYSTEM_CUDA_12 = (*made_up.SONAMES.values(), "libcublas.so.12")
WHEELS = made_up.wheels()
XPU = replace(paddle("3.1.0", cuda=None), name="paddlepaddle-xpu")
TENSORRT = {"STAND_IN_TENSORRT_BUILT": "8.5.3"}
FRAMEWORKS = [
    Case(
        "library-not-found",
        image_of(made_up.tensorflow()),
        image_of(made_up.tensorflow(), WHEELS),
        says=("finds none of them", "libcusolver.so.11", "'tensorflow[and-cuda]==2.22.0'"),
    ),
    Case(
        "library-not-on-path",
        image_of(made_up.tensorflow("2.21.0", unsearched=["cusolver"]), WHEELS),
        image_of(made_up.tensorflow(), WHEELS),
        says=("ln -s ", "libcusolver"),
    ),
    Case(
        "library-not-found",
        image_of(made_up.cupy(), made_up.wheels(without=["cusolver"])),
        image_of(made_up.cupy(), WHEELS),
        says=("'cupy-cuda12x[ctk]==14.3.0'",),
    ),
    Case(
        "library-not-found",
        image_of(TORCH, made_up.ctranslate2()),
        image_of(TORCH, made_up.ctranslate2("4.5.0", "9.5.1"), variables={"LD_LIBRARY_PATH": PIP_CUDNN}),
        says=("libcudnn_ops_infer.so.8", "nvidia-cudnn-cu12==8.9.7.*", "--target", "ctranslate2.libs"),
    ),
    Case(
        "cudnn-older-than-build",
        image_of(made_up.jax(), made_up.wheels("9.7.1.26")),
        image_of(made_up.jax(), made_up.wheels("9.8.0.87")),
        says=("'jax[cuda12]==0.10.2'",),
        severity="error",
    ),
    Case(
        "framework-parts-differ",
        image_of(made_up.jax("0.6.2"), WHEELS),
        image_of(made_up.jax("0.6.2", "0.6.2"), WHEELS),
        says=("jax-cuda12-plugin 0.10.2", "'jax[cuda12]==0.6.2'"),
    ),
    Case(
        "framework-kept-on-cpu",
        image_of(made_up.jax(), WHEELS, variables={"JAX_PLATFORMS": "cpu"}),
        image_of(made_up.jax(), WHEELS, variables={"JAX_PLATFORMS": "cuda,cpu"}),
        says=("unset JAX_PLATFORMS",),
    ),
    Case(
        "editions-overlap",
        image_of(made_up.onnxruntime(), made_up.onnxruntime(gpu=False), WHEELS),
        image_of(TORCH, made_up.onnxruntime(gpu=False)),
        says=("the CPU build is in effect",),
    ),
    Case(
        "libraries-need-preload",
        image_of(made_up.onnxruntime(), WHEELS),
        image_of(
            made_up.onnxruntime(),
            libraries={**cudnn("9.5.1"), **{name: library(soname=name) for name in SYSTEM_CUDA_12}},
        ),
        "pass",
        says=("onnxruntime.preload_dlls()",),
    ),
    Case(
        "libraries-need-preload",
        image_of(made_up.onnxruntime(), WHEELS, made_up.application("rapidocr", "'CUDAExecutionProvider'")),
        image_of(
            made_up.onnxruntime(),
            WHEELS,
            made_up.application("rapidocr", "CUDAExecutionProvider preload_dlls"),
            libraries={**cudnn("9.5.1"), **{name: library(soname=name) for name in SYSTEM_CUDA_12}},
        ),
        severity="error",
        says=("under rapidocr",),
    ),
    Case(
        "keras-backend-missing",
        image_of(TORCH, made_up.application("keras", "")),
        image_of(TORCH, made_up.application("keras", ""), files={"home/.keras/keras.json": '{"backend": "torch"}'}),
        says=("KERAS_BACKEND to torch",),
    ),
    Case(
        "package-cannot-compile",
        image_of(made_up.application("numba-cuda", "")),
        image_of(made_up.application("numba-cuda", ""), WHEELS),
        says=("numba-cuda[cu12]==3.0",),
    ),
    Case(
        "xla-failed",
        image_of(made_up.tensorflow(), WHEELS, edit=with_tensorflow_run("error")),
        image_of(made_up.tensorflow(), WHEELS, edit=with_tensorflow_run("ok")),
        "pass",
    ),
    Case(
        "frameworks-fail-together",
        replace(HEALTHY, edit=together("error", "crashed")),
        replace(HEALTHY, edit=together("ok", "ok")),
    ),
    Case(
        "frameworks-fail-together",
        replace(HEALTHY, edit=together("ok", "error")),
        replace(HEALTHY, edit=together("ok", "ok")),
        "pass",
        severity="warning",
        says=("`import torch`",),
    ),
    Case(
        "image-entry-point-unread",
        replace(IMAGE, edit=lambda facts: replace(facts, image=Image("root", entry_unread=("LD_PRELOAD",)))),
        replace(IMAGE, edit=lambda facts: replace(facts, image=Image("root", entry_sets=("LD_PRELOAD",)))),
        "unknown",
    ),
    Case(
        "compiler-file-missing",
        image_of(made_up.jax(), [one for one in WHEELS if one != made_up.NVCC]),
        image_of(made_up.jax(), WHEELS),
        "pass",
        says=("libdevice.10.bc", "nvidia-cuda-nvcc-cu12"),
    ),
    Case(
        "package-lacks-cuda-variant",
        image_of(TORCH, made_up.bitsandbytes("0.44.1", 124, 125)),
        image_of(TORCH, made_up.bitsandbytes("0.50.0", 124, 128)),
        says=("libbitsandbytes_cuda126.so", "bitsandbytes==0.45.5"),
    ),
    Case(
        "triton-cannot-compile",
        image_of(TORCH, Package("triton"), Package("vllm")),
        image_of(TORCH, Package("triton"), Package("vllm"), tools={"gcc": "echo 12.2.0"}),
        "pass",
        says=("without gcc; vllm will fail",),
        severity="warning",
    ),
    Case(
        "library-lacks-symbol",
        image_of(made_up.cupy(), WHEELS, edit=with_old_cublas),
        image_of(made_up.cupy(), WHEELS),
        says=("cublasSetEnvironmentMode", "'nvidia-cublas-cu12>12.6.4.1,<13'"),
    ),
    Case("framework-not-cuda", replace(NO_MODULE, driver=None, packages=[XPU]), STATIC, "unknown", says=("for XPU",)),
    Case(
        "paddle-tensorrt-unusable",
        Machine(variables={**TENSORRT, "STAND_IN_TENSORRT_LOADS": ""}),
        Machine(variables={**TENSORRT, "STAND_IN_TENSORRT_LOADS": "8.6.1"}),
        "pass",
        says=("built with 8.5.3, and finds none",),
    ),
    Case("framework-op-failed", stand_in("predictor=zeros"), STATIC, says=("predictor test gave a wrong result",)),
]

CASES = FRAMEWORKS + TRAPS + NO_GPU + DRIVER + VISIBILITY + CODE + LIBRARIES + PACKAGES + IMAGES + RUNS + MACHINE

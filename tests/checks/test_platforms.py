"""WSL, Jetson, NVSwitch, Kubernetes and Slurm, answering as these public reports show.

WSL2: microsoft/WSL 11277 and 11865. Windows: XuehaiPan/nvitop 55, NVIDIA/nvidia-docker 1458, and nvml.h.
Jetson: XuehaiPan/nvitop 168, anduril/jetpack-nixos 118. vGPU: NVIDIA AI Enterprise's page on licensing.
NVSwitch: wilicc/gpu-burn 92, NVIDIA/nccl-tests 260. Kubernetes: GoogleCloudPlatform/compute-gpu-installation 46.
Slurm: NVIDIA/nvidia-container-toolkit 211, determined-ai/determined 7648.
"""

from dataclasses import replace

import pytest

from envcheck.facts import DeviceNode
from envcheck.output import terminal
from envcheck.rules import judge
from tests.facts import finding, outcome
from tests.machines import A100, H100, T4, Machine, trees
from tests.simulator import Fault, Gpu

from .cases import KERNELS_ONLY, NO_MODULE, faulty, nvml_fails
from .test_rules import assert_replays

ORIN = Machine(
    [Gpu("Orin", "8.7", 30000, integrated=True, unsupported=True)], "540.4.0", "12.6", packages=[], tree=trees.JETSON
)
ON_WSL = replace(KERNELS_ONLY, driver="552.22", api="12.4", driver_folder="usr/lib/wsl/lib", tree=trees.WSL)
SLURM = {"SLURM_JOB_ID": "7"}
POD = {"KUBERNETES_SERVICE_HOST": "127.0.0.1"}


def nodes(**access):
    given = tuple(DeviceNode(f"/dev/{name}", state) for name, state in access.items())
    return lambda facts: replace(facts, hardware=replace(facts.hardware, nodes=given))


# Each with its one error, words that its fix must have, and words that would mislead.
BROKEN = {
    "WSL is refused the GPU": (
        replace(ON_WSL, faults=[Fault("cuInit", action=100), *nvml_fails(17)]), "no-gpu-found", "WDDM", "kernel log",
    ),
    "WSL 1": (Machine(driver=None, packages=[], tree=trees.WSL_1), "driver-not-installed", "--set-version", "reboot"),
    "the driver crashes in WSL": (
        faulty("cuInit", "crash", base=ON_WSL), "driver-crashed", "In Windows", "install the driver again",
    ),
    "a Jetson user outside the video group": (
        faulty("cuInit", 999, base=ORIN, edit=nodes(nvmap="denied", nvidiactl="ok", nvidia0="ok")),
        "device-permission-denied", "video", "nvidia_uvm",
    ),
    "a Jetson has no nvidia_uvm to reload": (faulty("cuInit", 999, base=ORIN), "cuda-init-failed", "reboot", "uvm"),
    "a Jetson without its CUDA library": (replace(ORIN, driver=None), "driver-not-installed", "JetPack", "libcuda1"),
    "a container on a Jetson": (
        replace(ORIN, driver=None, tree={"proc/sys/kernel/osrelease": "5.15.148-tegra\n", **trees.DOCKER}),
        "container-without-gpus", "--runtime nvidia", "--gpus all",
    ),
    "part of an NVSwitch board in a virtual machine": (
        faulty("cuInit", 802, gpus=[H100], more_tree=trees.VIRTUAL), "fabric-manager-down", "hypervisor", "systemctl",
    ),
    "a pod without a GPU": (
        Machine(driver=None, packages=[], variables=POD), "container-without-gpus", "nvidia.com/gpu", "docker run",
    ),
    "Google's Kubernetes mounts the driver off the path": (
        replace(KERNELS_ONLY, driver_folder="root/usr/local/nvidia/lib64", variables={**POD, "LD_LIBRARY_PATH": ""}),
        "driver-not-installed", "/usr/local/nvidia/lib64", "without GPUs",
    ),
    "Slurm hides the cards by a variable": (
        replace(KERNELS_ONLY, variables={**SLURM, "CUDA_VISIBLE_DEVICES": "NoDevFiles"}),
        "visible-devices-hide-all", "--gres=gpu", "unset",
    ),
    "Slurm hides the cards by a cgroup": (
        replace(NO_MODULE, more_tree=trees.cards(), variables=SLURM, edit=nodes(nvidiactl="ok", nvidia0="blocked")),
        "device-permission-denied", "--gres=gpu", "video",
    ),
}  # fmt: skip

SOUND = {
    "Slurm gives one card of two by a cgroup": replace(
        KERNELS_ONLY,
        more_tree=trees.cards(2),
        variables={**SLURM, "CUDA_VISIBLE_DEVICES": "0"},
        edit=nodes(nvidiactl="ok", nvidia0="blocked", nvidia1="ok"),
    ),
    "a pod with one card of an NVSwitch board": replace(
        KERNELS_ONLY,
        gpus=[A100],
        more_tree={**trees.cards(8), **trees.nvswitch(manager=False)},
        variables={**POD, "NVIDIA_VISIBLE_DEVICES": "void"},
    ),
    "a Jetson whose NVML does not start": replace(ORIN, faults=nvml_fails(9)),
}


@pytest.mark.parametrize("name", BROKEN)
def test_the_fix_suits_the_platform(name, tmp_path):
    machine, code, needed, misleading = BROKEN[name]
    facts = machine.facts(tmp_path)
    assert outcome(facts) == ("fail", [code]), terminal.render(judge(facts))
    found = finding(facts, code)
    said = " ".join([found.message, found.fix, *found.commands]).lower()
    assert (needed.lower() in said, misleading.lower() in said) == (True, False), said
    assert_replays(facts, judge(facts))


@pytest.mark.parametrize("name", SOUND)
def test_no_false_alarm(name, tmp_path):
    assert outcome(SOUND[name].facts(tmp_path)) == ("pass", [])


def test_in_a_job_nobody_is_told_to_take_the_other_jobs_cards(tmp_path):
    facts = replace(KERNELS_ONLY, gpus=[T4, T4], variables={**SLURM, "CUDA_VISIBLE_DEVICES": "1"}).facts(tmp_path)
    assert "ask Slurm" in finding(facts, "visible-devices-hide-some").fix

"""Targets as drivers, hypervisors, schedulers and clouds name them."""

import pytest

from envcheck import InputError
from envcheck.knowledge import gpus, load
from envcheck.probes.targets import target_gpus

NAMES = {
    "3.0": "K2000|g2.2xlarge",
    "3.5": "GeForce GTX TITAN|GT 710",
    "3.7": "p2.xlarge|Standard_NC6|Standard_NC24r_Promo",
    "5.0": "MX130|M2000M",
    "5.2": "GRID M60-2Q|g3s.xlarge|Standard_NV12s_v3|GTX TITAN X",
    "5.3": "Tegra X1",
    "6.0": "Standard_NC6s_v2|ecs.gn5-c4g1.xlarge|GRID P100X-16Q",
    "6.1": "MX330|P106-100|Quadro P3200|P4|ecs.gn5i-c2g1.large|Standard_ND6s",
    "7.0": "GRID V100D-32Q|GRID V100DX-16C|GRID V100S-4Q|p3dn.24xlarge|Standard_NC6s_v3|ecs.gn6v-c8g1.2xlarge"
    "|gpu:v100:2",
    "7.5": "GTX 1630|T400E|T550|NVIDIA CMP 40HX|NVIDIA DGX Display|Matrox D-Series D2450|nvidia-tesla-t4-vws|TITAN RTX"
    "|Tesla-T4-SHARED|TU104GL [Tesla T4]|GRID RTX6000P-6Q|g4dn.xlarge|ml.g4dn.12xlarge|g5g.xlarge"
    "|Standard_NC4as_T4_v3|ecs.gn6i-c4g1.xlarge|T4x2|GRID T4-2B4",
    "8.0": "A800 40GB Active|A800 80GB PCIe LC|AX800|A100-PG509-200|PG506-232|PG509-210|A100:8|GRID A100DX-7-80C"
    "|p4d.24xlarge|a2-highgpu-1g|Standard_ND96asr_v4|Standard_NC24ads_A100_v4"
    "|ecs.ebmgn7e.32xlarge"
    "|4 x A100 80GB"
    "|NVIDIA-A100-SXM4-40GB-MIG-1g.5gb",
    "8.6": "A10M|MX570 A|RTX A4000H|CMP 90HX|A2|g5.xlarge|G5|Standard_NV36ads_A10_v5|ecs.gn7i-c8g1.2xlarge"
    "|GRID RTXA5000-8Q|ecs.sgn7i-vws-m2.xlarge|NVIDIA A10-24Q|NVIDIA RTXA6000-48Q|RTX 3050 Laptop GPU|2*3090",
    "8.7": "Orin (nvgpu)",
    "8.9": "RTX 3050 A Laptop GPU|RTX 2000E Ada Generation|L40S-48Q|g6.xlarge|g6e.xlarge|g2-standard-4"
    "|ecs.gn8is-4x.16xlarge|NVIDIA RTX6000-Ada-48Q|RTX 4090 x 8",
    "9.0": "H20 NVL16|H100L-94C|H100XM-80C|nvidia-h100-mega-80gb|8xH100|8×H800|L20Z|p5.48xlarge|p5en.48xlarge"
    "|a3-megagpu-8g|Standard_ND96isr_H100_v5|ecs.gn8v.4xlarge",
    "10.0": "B100|DRIVE P2021|p6-b200.48xlarge|a4-highgpu-8g|GB200 NVL72",
    "10.3": "NVIDIA B300 SXM6 AC|a4x-maxgpu-4g-metal",
    "10.7": "VR200|Rubin",
    "12.0": "RTX PRO 500 Blackwell Generation Laptop GPU|RTX PRO 3000 Blackwell|RTX PRO 6000D"
    "|g7e.2xlarge|g4-standard-48",
}


@pytest.mark.parametrize(("name", "capability"), [(one, cc) for cc, names in NAMES.items() for one in names.split("|")])
def test_a_name_gives_its_capability(name, capability):
    assert [gpu.capability for gpu in target_gpus([name])] == [capability]


@pytest.mark.parametrize("name", ["g4ad.xlarge", "trn1.2xlarge", "Standard_ND96isr_MI300X_v5", "Standard_NV8as_v4"])
def test_an_instance_with_another_makers_accelerator_is_refused(name):
    with pytest.raises(InputError, match="no NVIDIA GPU"):
        target_gpus([name])


@pytest.mark.parametrize("name", ["m5.large", "n1-standard-8", "8x", "TITAN", "Standard_D2s_v5"])
def test_what_names_no_one_gpu_is_refused(name):
    with pytest.raises(InputError):
        target_gpus([name])


def test_every_product_and_instance_is_found():
    for row in load("gpus")["products"]:
        for name in row.get("servers", []) + row.get("desktops", []):
            assert gpus.find(name).capability == row["capability"], name
    assert [row for row in load("instances")["instances"] if row["gpu"] and not gpus.find(row["gpu"])] == []


def test_which_gpus_come_with_an_arm_cpu():
    names = ["GH200", "H200", "NVIDIA GB10", "B200", "Jetson Orin Nano", "T4G", "T4", "sm_90"]
    assert [name for name in names if gpus.needs_arm(name)] == ["GH200", "NVIDIA GB10", "Jetson Orin Nano", "T4G"]

"""A card is there, but NVIDIA's kernel module does not drive it."""

from __future__ import annotations

from ...facts import Facts
from ...findings import ERROR, Draft, Fix, Manual, Rule
from ...fixes import shell
from ...fixes.driver import newer_driver
from ...knowledge import cuda, gpus
from ...text import Text

REBUILD_RAM_DISK = {"ubuntu": "update-initramfs -u", "debian": "update-initramfs -u", "arch": "mkinitcpio -P"}
INSTALL_HEADERS = {
    "ubuntu": "apt install linux-headers-$(uname -r)",
    "debian": "apt install linux-headers-$(uname -r)",
    "rhel": "yum install kernel-devel-$(uname -r)",
}

NOUVEAU = Rule(
    "nouveau-holds-card",
    "driver-missing",
    ERROR,
    Text("the nouveau module holds the card, so NVIDIA's cannot", "显卡被 nouveau 模块占用，NVIDIA 模块无法接管"),
    Text("Bar nouveau, rebuild the initial RAM disk, and reboot.", "禁用 nouveau，重建 initramfs，然后重启。"),
    Text(
        "nouveau is the kernel's own driver for NVIDIA cards. It has no CUDA.",
        "nouveau 是内核自带的 NVIDIA 显卡驱动，不支持 CUDA。",
    ),
)

PASSED_THROUGH = Rule(
    "card-passed-through",
    "no-visible-device",
    ERROR,
    Text("the card is bound to {driver}, for a virtual machine", "显卡已绑定到 {driver}，供虚拟机使用"),
    Text(
        "Run this in that virtual machine, or give the card back to the host.",
        "请在该虚拟机中运行，或把显卡交还给宿主机。",
    ),
    Text(
        "A card that is set aside for pass-through is invisible to the host's driver.",
        "预留给直通的显卡对宿主机驱动不可见。",
    ),
)

OTHER_KERNEL = Rule(
    "module-built-for-other-kernel",
    "driver-missing",
    ERROR,
    Text(
        "there is no NVIDIA module for the running kernel {kernel}, only for {others}",
        "正在运行的内核 {kernel} 没有对应的 NVIDIA 模块，只有 {others} 有",
    ),
    Text("Build it for this kernel, or boot the other one.", "为当前内核编译该模块，或改用另一个内核启动。"),
    Text(
        "The module is compiled for each kernel. After an upgrade DKMS does so, if the new kernel's headers are there.",
        "该模块需要针对每个内核单独编译。内核升级后，只要装有新内核的头文件，DKMS 就会自动编译。",
    ),
)

SECURE_BOOT = Rule(
    "secure-boot-blocks-module",
    "driver-missing",
    ERROR,
    Text(
        "the NVIDIA module is installed but not loaded, and Secure Boot is on",
        "NVIDIA 模块已安装但未加载，且 Secure Boot 处于开启状态",
    ),
    Text(
        "If loading it says `Key was rejected`, enrol its key with mokutil, install your distribution's signed "
        "module, or switch Secure Boot off.",
        "如果加载时提示 `Key was rejected`，请用 mokutil 登记其密钥、改为安装发行版已签名的模块，或关闭 Secure Boot。",
    ),
    Text(
        "With Secure Boot the kernel loads only modules whose key it knows.",
        "开启 Secure Boot 后，内核只加载密钥已登记的模块。",
    ),
)

WRONG_KIND = Rule(
    "wrong-kernel-module",
    "driver-missing",
    ERROR,
    Text(
        "the card at {pci} needs the {kind} kernel module, and the other one is loaded",
        "位于 {pci} 的显卡需要 {kind} 内核模块，而加载的是另一种",
    ),
    Text("Install the driver with the {kind} module, and reboot.", "安装使用 {kind} 模块的驱动，然后重启。"),
    Text(
        "Blackwell cards work only with the open module, and Maxwell, Pascal and Volta only with the proprietary one.",
        "Blackwell 显卡只能使用开源（open）模块；Maxwell、Pascal 和 Volta 只能使用闭源（proprietary）模块。",
    ),
)

NOT_LOADED = Rule(
    "kernel-module-not-loaded",
    "driver-missing",
    ERROR,
    Text(
        "an NVIDIA card is there, but the driver's kernel module is not loaded",
        "存在 NVIDIA 显卡，但驱动的内核模块没有加载",
    ),
    Text(
        "Load it. If that fails, the kernel log says why; install the driver again.",
        "请加载该模块。若加载失败，内核日志会给出原因；可重新安装驱动。",
    ),
    Text(
        "The driver's libraries are installed, but they need the kernel module to reach the card.",
        "驱动的用户态库已安装，但它们需要通过内核模块才能访问显卡。",
    ),
)


def why_not_driven(facts: Facts) -> Draft | None:
    host, hardware, cards = facts.host, facts.hardware, facts.hardware.cards or ()
    if not cards or host.wsl or host.jetson:
        return None
    evidence = [f"PCI {card.pci}: 10de:{card.device_id:04x} {card.driver}".strip() for card in cards[:4]]
    evidence += hardware.kernel_messages[-2:]

    def as_root(*commands: str) -> Manual:
        return Manual(*(shell.as_root(host, command) for command in commands if command))

    if "nvidia" in hardware.modules or facts.driver.kernel_module:
        return _wrong_kind(facts, evidence)
    if all(card.driver in ("vfio-pci", "pci-stub") for card in cards):
        return PASSED_THROUGH.found("driver", evidence=evidence, driver=cards[0].driver)
    if any(card.driver == "nouveau" for card in cards):
        bar = "sh -c 'echo blacklist nouveau > /etc/modprobe.d/blacklist-nouveau.conf'"
        barred = as_root(bar, REBUILD_RAM_DISK.get(host.os_family, "dracut --force"))
        rest = as_root("reboot") if hardware.module_kernels else newer_driver(facts)
        return NOUVEAU.found("driver", fix=Fix(NOUVEAU.fix, barred, rest), evidence=evidence)
    if hardware.module_kernels and host.kernel not in hardware.module_kernels:
        fix = as_root(INSTALL_HEADERS.get(host.os_family, ""), "dkms autoinstall", "modprobe nvidia")
        others = ", ".join(hardware.module_kernels)
        return OTHER_KERNEL.found("driver", fix=fix, evidence=evidence, kernel=host.kernel, others=others)
    if hardware.module_kernels and hardware.secure_boot:
        return SECURE_BOOT.found("driver", fix=as_root("modprobe nvidia"), evidence=evidence)
    if not facts.driver.libcuda:
        return None
    dropped = all(cuda.past_branch(facts.driver.version, gpus.last_driver_for(card.device_id)) for card in cards)
    return NOT_LOADED.found(
        "driver",
        fix=as_root("modprobe nvidia"),
        evidence=evidence,
        explained_by=["driver-dropped-card"] if dropped else [],
    )


def _wrong_kind(facts: Facts, evidence: list[str]) -> Draft | None:
    loaded = {True: "open", False: "proprietary", None: ""}[facts.driver.open_module]
    for card in facts.hardware.cards or ():
        kind = gpus.module_for(card.device_id)
        if loaded and kind and kind != loaded:
            fix = Fix(*newer_driver(facts).actions, Manual())
            return WRONG_KIND.found("driver", fix=fix, evidence=evidence, pci=card.pci, kind=kind)
    return None

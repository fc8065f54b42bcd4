"""The driver's version against the builds and the cards."""

from __future__ import annotations

from typing import Iterator

from ...analysis import driver_needs, gpu_code, gpu_state
from ...facts import Facts
from ...facts.software import file_name
from ...findings import ERROR, GPUS, NOTE, WARNING, Draft, Fix, Rule
from ...fixes import builds as fixes
from ...fixes import choose
from ...fixes.driver import driver_from, newer_driver
from ...knowledge import builds, cuda, gpus
from ...knowledge.versions import older
from ...text import Text, joined

TOO_OLD_FOR_BUILD = Rule(
    "driver-too-old-for-build",
    "driver-too-old",
    ERROR,
    Text(
        "{title} was built with CUDA {cuda}, which needs driver {floor} or later; {driver}",
        "{title} 基于 CUDA {cuda} 编译，需要 {floor} 或更新的驱动；{driver}",
    ),
    Text("Install a newer driver, or a build for an older CUDA.", "安装更新的驱动，或改用基于较旧 CUDA 的构建。"),
    Text(
        "Each CUDA major has a lowest driver; below it every call fails with error 35. From CUDA 11 on, any driver "
        "of the same major will do. Only the CUDA that the package was built with counts, not nvcc's.",
        "每个 CUDA 主版本都有最低驱动要求，低于它时所有调用都会返回错误 35。"
        "从 CUDA 11 起，同一主版本内的驱动都可以使用。"
        "起作用的是软件包编译时的 CUDA 版本，而不是 nvcc 的版本。",
    ),
)
ALSO_TOO_OLD = Text("It is also too old for {others}.", "对于 {others}，该驱动同样太旧。")
THIS_IS = Text("this one is {version}", "当前为 {version}")
THIS_RUNS = Text("this one runs CUDA up to {api}", "当前驱动最高支持 CUDA {api}")
OR_NEWER_DRIVER = Text(
    "To keep the present build, update the driver instead.", "如果想保留现有的安装包，也可以改为升级驱动。"
)
CARD_ENDS_EARLIER = Text("No driver that new serves this card.", "这么新的驱动已不再支持该显卡。")

TOO_OLD_FOR_CARD = Rule(
    "driver-too-old-for-card",
    "driver-too-old",
    ERROR,
    Text(
        "driver {driver} does not know {gpus}; the first that does is {first}",
        "驱动 {driver} 不支持 {gpus}；最早支持它的驱动是 {first}",
    ),
    Text("Install a newer driver.", "安装更新的驱动。"),
    Text(
        "A driver cannot run a card that came out after it. A card's first driver is taken to be the one released "
        "with the first CUDA toolkit that could compile for it.",
        "驱动无法支持在它之后发布的显卡。这里把最早能为该显卡编译代码的 CUDA Toolkit 所配套的驱动视为它的第一个驱动。",
    ),
)

DROPPED_CARD = Rule(
    "driver-dropped-card",
    "driver-mismatch",
    ERROR,
    Text(
        "driver {driver} no longer serves {card}; the last branch that does is {last}",
        "驱动 {driver} 已不再支持 {card}；最后支持它的分支是 {last}",
    ),
    Text("Install a driver of that branch.", "安装该分支的驱动。"),
    Text(
        "NVIDIA drops old cards from new drivers: Kepler after branch 470; Maxwell, Pascal and Volta after 580.",
        "NVIDIA 的新驱动会停止支持旧显卡：470 分支之后不再支持 Kepler，580 之后不再支持 Maxwell、Pascal 和 Volta。",
    ),
    explains=("mig-without-instances", "no-gpu-found", "cuda-init-failed"),
)

LOWEST = Rule(
    "lowest-driver",
    "driver-too-old",
    NOTE,
    Text("the lowest driver that will do is {driver}", "可用的最低驱动版本是 {driver}"),
    Text(
        "Name the hosts' driver version with --target-driver to check it.",
        "可用 --target-driver 检查宿主机的实际驱动。",
    ),
    Text(
        "With no --target-driver, this is the oldest driver that knows every target card, starts every package, "
        "and compiles the PTX that they depend on.",
        "未指定 --target-driver 时，给出同时满足以下条件的最旧驱动："
        "支持所有目标显卡、能启动所有软件包、能编译它们依赖的 PTX。",
    ),
)
DEMANDS = {
    "card": Text("{subject} needs {driver}", "{subject} 需要 {driver}"),
    "build": Text("{subject}, built with CUDA {cuda}, needs {driver}", "{subject}（基于 CUDA {cuda}）需要 {driver}"),
    "ptx": Text("the PTX in {subject} needs {driver}", "{subject} 中的 PTX 需要 {driver}"),
}
NO_LATER_THAN = Text("{subject} needs branch {last} or an earlier one", "{subject} 需要 {last} 或更早的分支")

COMPRESSION = Rule(
    "driver-too-old-for-compression",
    "driver-too-old",
    WARNING,
    Text(
        "the GPU code of {title} is compressed in a way that drivers before {first} may not read",
        "{title} 的 GPU 代码所用的压缩格式，{first} 之前的驱动可能无法读取",
    ),
    Text("Install a newer driver.", "安装更新的驱动。"),
    Text(
        "Recent toolkits can compress GPU code with zstd, which NVIDIA supports from CUDA 12.4's driver on. Users "
        "report error 200, `device kernel image is invalid`, on older ones.",
        "较新的 CUDA Toolkit 可以用 zstd 压缩 GPU 代码，NVIDIA 从 CUDA 12.4 配套的驱动起才支持。"
        "据用户报告，更旧的驱动会出现错误 200（`device kernel image is invalid`）。",
    ),
)


def check_driver_against_builds(facts: Facts) -> Iterator[Draft]:
    """One driver is one fault, however many packages it is too old for. Each file that the user names is its own."""
    drafts = sorted(_too_old_for_builds(facts), key=lambda draft: draft.severity != ERROR)
    if len(drafts) < 2 or facts.saw("named-files"):
        yield from drafts
        return
    first, built = drafts[0], driver_needs.built_with(facts)
    others = joined(f"{builds.title(one.package)} (CUDA {built[one.package]})" for one in drafts[1:])
    yield first._replace(package="", evidence=(*first.evidence, ALSO_TOO_OLD(others=others)))


def _too_old_for_builds(facts: Facts) -> Iterator[Draft]:
    driver = facts.driver
    if driver.libcuda and driver.libcuda.origin == "stub" and facts.saw("machine"):
        return
    too_old = {
        name: built for name, built in driver_needs.built_with(facts).items() if not cuda.driver_runs(facts, built)
    }
    for name, built in too_old.items():
        framework = facts.framework(name)
        if gpu_state.ran_anywhere(facts, name, "elementwise") or (not framework and any(map(facts.framework, too_old))):
            continue
        matters = framework or not facts.gpu_frameworks or gpu_code.core_binaries(facts, name)
        said = THIS_IS(version=driver.version)
        if driver.api and (not driver.version or older(driver.api, cuda.api_of_driver(driver.version))):
            said = THIS_RUNS(api=driver.api)
        yield TOO_OLD_FOR_BUILD.found(
            "driver",
            package=name,
            severity=ERROR if matters else WARNING,
            fix=_newer_driver_or_older_build(facts, name, built),
            evidence=[f"{driver.libcuda.path}: CUDA {driver.api}" if driver.libcuda and driver.api else ""],
            title=builds.title(file_name(name)),
            cuda=built,
            floor=cuda.driver_floor(built, cuda.driver_numbering(facts)),
            driver=said,
        )


def _newer_driver_or_older_build(facts: Facts, name: str, built: str) -> Fix:
    floor = cuda.driver_floor(built, cuda.driver_numbering(facts))
    if facts.framework(name) and any(cuda.past_branch(floor, last) for last in choose.last_drivers(facts)):
        other = fixes.another_build(facts, name)
        return Fix(CARD_ENDS_EARLIER, other)
    newer = newer_driver(facts, built)
    build = choose.best(facts, name, allow=choose.AS_IT_IS) if facts.framework(name) else None
    if not build:
        return newer
    other = fixes.install_build(facts, build)  # the way that needs no root
    return Fix(other, OR_NEWER_DRIVER)


def check_driver_knows_cards(facts: Facts) -> Iterator[Draft]:
    """Only for target GPUs: a real driver that lists a card supports it."""
    for gpu in facts.gpus if facts.driver.source == "target" else ():
        first = driver_needs.for_card(gpu, cuda.driver_numbering(facts)).driver
        if older(facts.driver.version, first) and not gpus.architecture(gpu.capability).tegra:
            fix = driver_from(facts, driver_needs.lowest_driver(facts))
            yield TOO_OLD_FOR_CARD.found(gpu=gpu.id, fix=fix, driver=facts.driver.version, first=first)


def check_driver_still_serves_cards(facts: Facts) -> Iterator[Draft]:
    version = facts.driver.version
    for gpu in facts.visible_gpus:
        last = gpus.architecture(gpu.capability).last_driver
        if cuda.past_branch(version, last) and not gpu_state.kernels_passed(facts, gpu):
            yield DROPPED_CARD.found(gpu=gpu.id, fix=newer_driver(facts), driver=version, card=GPUS, last=last)
    for card in facts.hardware.cards or () if facts.saw("machine") else ():
        last = gpus.last_driver_for(card.device_id)
        if not card.driver and cuda.past_branch(version, last):
            sure = gpus.is_confirmed_pci(card.device_id) or bool(facts.hardware.kernel_messages)
            yield DROPPED_CARD.found(
                "driver",
                severity=ERROR if sure and not facts.gpus else WARNING,
                fix=newer_driver(facts),
                evidence=facts.hardware.kernel_messages[-1:],
                driver=version,
                card=f"PCI {card.pci} (10de:{card.device_id:04x})",
                last=last,
            )


def check_lowest_driver(facts: Facts) -> Iterator[Draft]:
    if not facts.for_targets or not facts.gpus or facts.driver.version:
        return
    found = [demand for demand in dict.fromkeys(driver_needs.demands(facts)) if demand.driver]
    evidence = [
        DEMANDS[demand.kind](subject=builds.title(file_name(demand.subject)), driver=demand.driver, cuda=demand.cuda)
        for demand in found
    ]
    for gpu in facts.gpus:
        last = gpus.architecture(gpu.capability).last_driver
        evidence += [NO_LATER_THAN(subject=gpu.label, last=last)] if last else []
    if found:
        yield LOWEST.found("driver", evidence=evidence, driver=driver_needs.lowest_driver(facts))


def check_compression(facts: Facts) -> Iterator[Draft]:
    needed = cuda.cuda_of_feature("zstd")
    if not older(cuda.driver_api(facts), needed):
        return
    first = cuda.paired_driver(needed, cuda.driver_numbering(facts))
    for name, built in driver_needs.built_with(facts).items():
        files = [one for one in facts.binaries if name in (one.package or one.path, *one.loaded_by)]
        packed = [
            binary.path
            for binary in files
            if binary.groups and binary.groups[0].zstd and gpu_code.role(facts, binary) != "feature"
        ]
        if packed and cuda.driver_runs(facts, built) and not gpu_state.ops_passed_anywhere(facts, name):
            fix, title = driver_from(facts, first), builds.title(file_name(name))
            yield COMPRESSION.found("driver", package=name, fix=fix, evidence=packed[:3], title=title, first=first)

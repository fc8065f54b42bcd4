"""cuDNN against the build and the cards."""

from __future__ import annotations

from typing import Iterator

from ...analysis import gpu_code, gpu_state, pins
from ...facts import Facts, Framework, Library, Need
from ...findings import ERROR, NOTE, WARNING, Draft, Fix, Manual, Rule
from ...fixes.supply import for_gpus, supply
from ...knowledge import builds, libraries
from ...knowledge.frameworks import description
from ...knowledge.versions import major, older, short
from ...specifiers import allows
from ...text import Text
from .loading import described, ops_ran_with

INSTALL = Text("Install the cuDNN that it was built for.", "请安装与编译时一致的 cuDNN 版本。")

WRONG_MAJOR = Rule(
    "cudnn-wrong-major",
    "cudnn-mismatch",
    ERROR,
    Text(
        "{title} was built with cuDNN {built}, but loads cuDNN {loaded}",
        "{title} 基于 cuDNN {built} 编译，但加载的是 cuDNN {loaded}",
    ),
    INSTALL,
    Text(
        "Each cuDNN major removes functions and changes others. Paddle takes whatever libcudnn.so leads to, and says "
        "nothing about a newer one. If the convolutions ran with it, this is only a note.",
        "cuDNN 的每个主版本都会删改函数。Paddle 会加载 libcudnn.so 所指向的任何版本，且对更新的版本不作提示。"
        "若卷积已用它运行成功，则仅作提示。",
    ),
    explains=("cudnn-unfit-for-card",),
)

OLDER = Rule(
    "cudnn-older-than-build",
    "cudnn-mismatch",
    WARNING,
    Text(
        "{title} was built with cuDNN {built}, but loads the older {loaded}",
        "{title} 基于 cuDNN {built} 编译，但加载的是更旧的 {loaded}",
    ),
    INSTALL,
    Text(
        "NVIDIA promises that a newer minor version works, but not an older one. The patch level does not matter. "
        "TensorFlow and JAX refuse an older one, so for them this is an error.",
        "NVIDIA 保证更新的次版本可用，但不保证更旧的。补丁版本号无关紧要。"
        "TensorFlow 和 JAX 会拒绝更旧的版本，因此对它们而言这是错误。",
    ),
)

OTHER_CUDA = Rule(
    "cudnn-for-other-cuda",
    "cudnn-mismatch",
    WARNING,
    Text(
        "{title} was built with CUDA {cuda}, but loads a cuDNN for CUDA {other}",
        "{title} 基于 CUDA {cuda} 编译，但加载的 cuDNN 适用于 CUDA {other}",
    ),
    INSTALL,
    Text(
        "cuDNN has the same file names for every CUDA. One for another major wants that major's cuBLAS and driver.",
        "适用于不同 CUDA 的 cuDNN 文件名相同。其他主版本的 cuDNN 需要对应主版本的 cuBLAS 和驱动。",
    ),
)

UNFIT = Rule(
    "cudnn-unfit-for-card",
    "cudnn-mismatch",
    ERROR,
    Text(
        "cuDNN {loaded} does not serve {gpus}: it is for compute capability {limits}",
        "cuDNN {loaded} 不支持 {gpus}：它支持的计算能力为 {limits}",
    ),
    INSTALL,
    Text(
        "cuDNN 7 ends at Turing. cuDNN 8.8 drops Kepler, and 9.12 drops Maxwell, Pascal and Volta.",
        "cuDNN 7 最高支持 Turing。cuDNN 8.8 起不再支持 Kepler，9.12 起不再支持 Maxwell、Pascal 和 Volta。",
    ),
)
FROM = Text("{lowest} and later", "{lowest} 及以上")
BETWEEN = Text("{lowest} to {highest}", "{lowest} 至 {highest}")

ZLIBWAPI = Rule(
    "zlibwapi-missing",
    "library-missing",
    WARNING,
    Text(
        "cuDNN {loaded} probably needs zlibwapi.dll, which is not on PATH",
        "cuDNN {loaded} 很可能需要 zlibwapi.dll，但 PATH 中没有它",
    ),
    Text(
        "Put a 64-bit zlibwapi.dll beside cuDNN, or install cuDNN 8.9.4 or later.",
        "把 64 位的 zlibwapi.dll 放到 cuDNN 所在目录，或安装 8.9.4 及更新的 cuDNN。",
    ),
    Text(
        "On Windows, cuDNN from about 8.3 to 8.9.3 loads this file at the first convolution, and ends the process "
        "without it. The exact range is not confirmed.",
        "在 Windows 上，大约 8.3 至 8.9.3 的 cuDNN 会在第一次卷积时加载该文件，缺少它时直接结束进程。"
        "确切的版本范围尚未证实。",
    ),
)


def _loaded(facts: Facts) -> Iterator[tuple[Framework, Need, Library]]:
    for framework in facts.frameworks:
        need = next((need for need in facts.needs if (need.package, need.family) == (framework.name, "cudnn")), None)
        if need and need.found and major(need.found.version):
            yield framework, need, need.found


def check_cudnn_against_build(facts: Facts) -> Iterator[Draft]:
    for framework, need, cudnn in _loaded(facts):
        known = builds.known(framework, facts.host)
        built = framework.cudnn or (known.cudnn if known else "")
        specifier = pins.pinned(facts, framework.name).get(cudnn.package)
        installed = facts.package(cudnn.package)
        is_own_pin = specifier is not None and installed is not None and allows(specifier, installed.version)
        if built and major(built) != major(cudnn.version):
            rule, severity = WRONG_MAJOR, WARNING if facts.saw("log-only") and older(built, cudnn.version) else ERROR
        elif cudnn.cuda and framework.cuda and major(cudnn.cuda) != major(framework.cuda):
            rule, severity = OTHER_CUDA, WARNING
        elif older(cudnn.version, short(built)) and not is_own_pin:  # some releases pin an older one themselves
            rule, severity = OLDER, ERROR if description(framework.name).refuses_older_cudnn else WARNING
        else:
            continue
        yield rule.found(
            "cuDNN",
            package=framework.name,
            severity=NOTE if ops_ran_with(facts, need) else severity,
            fix=supply(facts, [need]),
            evidence=[described(cudnn) if cudnn.path else ""],
            title=builds.title(framework.name),
            built=built,
            loaded=cudnn.version,
            cuda=framework.cuda,
            other=cudnn.cuda,
        )


def check_cudnn_against_cards(facts: Facts) -> Iterator[Draft]:
    for framework, _, cudnn in _loaded(facts):
        lowest, highest = libraries.cudnn_cards(cudnn.version)
        for gpu in facts.visible_gpus:
            unfit = not libraries.cudnn_serves(cudnn.version, gpu.capability)
            lacks_code = gpu_code.service(facts, framework.name, gpu).kind == "none"  # a new build will bring a cuDNN
            if unfit and not lacks_code and not gpu_state.ops_passed(facts, framework.name, gpu):
                yield UNFIT.found(
                    gpu=gpu.id,
                    package=framework.name,
                    fix=for_gpus(facts, framework.name, "cudnn"),
                    evidence=[described(cudnn) if cudnn.path else ""],
                    loaded=cudnn.version,
                    limits=(BETWEEN if highest else FROM)(lowest=lowest, highest=highest),
                )


def check_zlibwapi(facts: Facts) -> Iterator[Draft]:
    for framework, need, cudnn in _loaded(facts):
        absent = (one for one in facts.needs if one.package == framework.name and not one.found)
        if any(one.family == "zlibwapi" for one in absent) and not ops_ran_with(facts, need):
            fix = Fix(*supply(facts, [Need(framework.name, "cudnn", ())]).actions, Manual())
            yield ZLIBWAPI.found("cuDNN", package=framework.name, fix=fix, loaded=cudnn.version)

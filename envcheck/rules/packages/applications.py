"""What an application needs besides its import: a back end, or a compiler."""

from __future__ import annotations

from typing import Iterator

from ...analysis import imports
from ...facts import Facts
from ...findings import ERROR, Draft, Rule
from ...fixes.actions import Install, SetVariable
from ...fixes.steps import fix_of
from ...knowledge import builds, libraries, loading
from ...text import Text, joined

BACKEND = Rule(
    "keras-backend-missing",
    "python-package",
    ERROR,
    Text(
        "Keras would load {chosen} as its back end, but only {installed} is installed",
        "Keras 会加载 {chosen} 作为后端，但环境中只安装了 {installed}",
    ),
    Text("Choose the back end that is installed.", "请选用已安装的后端。"),
    Text(
        "Keras 3 takes its back end from KERAS_BACKEND, else from ~/.keras/keras.json, else it takes TensorFlow. It "
        "does not look at what is installed. If your program sets the variable itself, --ignore this.",
        "Keras 3 依次从 KERAS_BACKEND、~/.keras/keras.json 读取后端，都没有时使用 TensorFlow，而不看实际安装了什么。"
        "若你的程序会自行设置该变量，可用 --ignore 忽略此项。",
    ),
    variables=("KERAS_BACKEND",),
)

NO_TOOLKIT = Rule(
    "package-cannot-compile",
    "library-missing",
    ERROR,
    Text("{title} cannot compile kernels: it finds no {names}", "{title} 无法编译核函数：找不到 {names}"),
    Text("Install it with the extra for your CUDA.", "请安装它对应 CUDA 版本的 extra。"),
    Text(
        "Numba's CUDA target compiles each kernel as the program runs, with parts of the CUDA Toolkit. Only its "
        "extras, such as numba-cuda[cu12], install them.",
        "Numba 的 CUDA 后端在程序运行时借助 CUDA Toolkit 的部分组件编译核函数。"
        "只有它的 extra（如 numba-cuda[cu12]）才会安装这些组件。",
    ),
)


def check_keras_backend(facts: Facts) -> Iterator[Draft]:
    """Not in a list of packages, which says nothing of the variables that its program will have."""
    chosen, usable = imports.keras_backend(facts), imports.usable_keras_backend(facts)
    if chosen != usable and facts.saw("environment"):
        yield BACKEND.found(
            "keras",
            package="keras",
            fix=fix_of(facts, SetVariable("KERAS_BACKEND", usable)),
            chosen=builds.title(chosen),
            installed=builds.title(usable),
        )


def check_toolkit_parts(facts: Facts) -> Iterator[Draft]:
    for package in facts.packages:
        for row in loading.rows("toolkit_users", package.name):
            needs = [need for need in facts.needs if need.package == package.name]
            nvrtc = next((need for need in needs if need.family == "nvrtc"), None)
            unmet = [need.names[-1] for need in needs if not need.found and need.family in ("nvrtc", *row["files"])]
            if nvrtc and unmet:
                cuda = nvrtc.found.cuda if nvrtc.found and nvrtc.found.cuda else libraries.cuda_of(nvrtc.names[-1])
                extra = f"{package.name}[cu{cuda}]=={package.version}"
                # The extra brings these too. Named, they also serve a release from before it had that extra.
                wheels = [libraries.pip_name("nvrtc", cuda)]
                wheels += [loading.compiler_file(family)["wheels"].get(cuda, "") for family in row["files"]]
                fix = fix_of(facts, Install((extra, *filter(None, wheels)), extra))
                yield NO_TOOLKIT.found(
                    package.name, package=package.name, fix=fix, title=package.name, names=joined(unmet)
                )

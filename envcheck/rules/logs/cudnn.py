"""A cuDNN that does not fit the build, where that follows from the versions in a log."""

from __future__ import annotations

from ...facts import Event
from ...findings import Draft, Fix
from ...fixes.actions import Install
from ...fixes.steps import fix_of
from ...knowledge import builds
from ...knowledge.libraries import cudnn_wheel, pip_name
from ...knowledge.versions import major, older, short
from ...text import Text
from . import libraries
from .log_view import CERTAIN, LIKELY, POSSIBLE, LogView

BUILT_WITH = Text(
    "This build was compiled with cuDNN {cudnn}: install that release, and take other copies off {variable}.",
    "该版本编译时使用的是 cuDNN {cudnn}：请安装该版本，并从 {variable} 中移除其他副本。",
)
IN_CONDA = Text(
    "If conda installed the framework, install `cudnn>={cudnn}` with conda instead.",
    "若框架由 conda 安装，请改用 conda 安装 `cudnn>={cudnn}`。",
)
FUSED = Text(
    "Paddle's fused convolution fails with later cuDNN releases. Install the very cuDNN that this build was compiled "
    "with{cudnn}, or upgrade to Paddle 3, which brings its own. Turning the predictor's IR optimisation off "
    "avoids it too (switch_ir_optim(False), or ir_optim=False).",
    "Paddle 的融合卷积在较新的 cuDNN 上会失败。请安装与编译时完全一致的 cuDNN{cudnn}，"
    "或升级到自带 cuDNN 的 Paddle 3。"
    "关闭预测器的 IR 优化（switch_ir_optim(False) 或 ir_optim=False）也能避开。",
)


def another_cudnn(view: LogView) -> list[Draft]:
    """A crash or a failed cuDNN call, and a cuDNN other than the one that Paddle was built with."""
    paddle, printed = view.facts.framework("paddle"), view.all("paddle-cudnn")
    build = builds.known(paddle, view.facts.host)
    failed = [event for event in view.all("gpu-call-failed") if "of_cudnn" in event.values]
    failed += view.all("crash", "wrong-results")
    # Paddle's wheels have cuDNN 7 up to CUDA 10, and cuDNN 9 from CUDA 12.3 on.
    expected = {major(build.cudnn) for build in view.possible_builds}
    expected = expected or ({7} if older(view.stated_cuda, "11.0") else {8} if older(view.cuda, "12.3") else {8, 9})
    stated = printed or view.all("says-cudnn")
    found = {major(event.values.get("loaded") or event.values["version"]) for event in stated}
    brings_its_own = paddle and major(paddle.version) >= 3 and not printed
    if failed and (paddle or view.framework == "paddle") and found and not found & expected and not brings_its_own:
        fix = _install(view, str(min(expected)))
        return _report(
            view,
            failed[0],
            stated[0],
            confidence=LIKELY if printed and failed[0].signature != "wrong-results" else POSSIBLE,
            fix=fix,
        )
    if view.has("fused-convolution") and failed:
        fix = Fix(FUSED(cudnn=f" ({short(build.cudnn)})" if build else ""))
        return _report(view, "fused-convolution", confidence=LIKELY if build and stated else POSSIBLE, fix=fix)
    built = view.log.value("cudnn-unfit", "built")
    return _report(view, "cudnn-unfit", confidence=CERTAIN, fix=_install(view, short(built))) if built else []


def _install(view: LogView, cudnn: str) -> Fix:
    cuda, text = view.stated_cuda or "12", BUILT_WITH(cudnn=cudnn, variable=view.library_path)
    usual = cudnn_wheel(cudnn, cuda, view.facts.host.system)
    if usual and older(usual, cudnn):  # the usual one is held back for old cards, and too old for this build
        install = Install((f"{pip_name('cudnn', cuda)}~={cudnn}",))
        return Fix(text, fix_of(view.facts, install), IN_CONDA(cudnn=cudnn))
    name = libraries.cudnn_file(view, major(cudnn), by_paddle=view.framework == "paddle")
    # cuDNN for CUDA 12 began with 8.8, so a build with an earlier 8 is one for CUDA 11, whatever the machine has.
    is_for_11 = view.framework != "paddle" and major(cudnn) == 8 and older(cudnn, "8.8")
    supply = libraries.wheels(view, [name], "11.8") if is_for_11 else libraries.supply(view, name)
    return Fix(text, supply)


def _report(view: LogView, *signs: str | Event, confidence: str, fix: Fix) -> list[Draft]:
    return view.report("log-cudnn-mismatch", *signs, confidence=confidence, fix=fix, explained_by=["cudnn-mismatch"])

"""Why pip found no release: from the requirement, the index and the versions that it lists."""

from __future__ import annotations

from ...findings import Draft, Fix
from ...tables.versions import older
from ...text import Text
from .log_view import LogView

NO_RELEASE = Text("pip found no release of `{package}` that fits", "pip 没有找到 `{package}` 的合适版本")
UNREACHABLE = Text(
    "pip did not reach its index. Check the proxy (https_proxy) and the certificates, or name a mirror with -i.",
    "pip 没有连上索引。请检查代理（https_proxy）和证书，或用 -i 指定镜像源。",
)
ONLY_INDEX = Text(
    "-i makes the framework's index the only one, and that lacks `{package}` for this system. Repeat the command with "
    "`--extra-index-url https://pypi.org/simple`, or with a mirror of it.",
    "-i 使框架自己的索引成为唯一的索引，而其中没有适用于本系统的 `{package}`。请在原命令后加上 "
    "`--extra-index-url https://pypi.org/simple`（或其镜像）重试。",
)
NONE_AT_ALL = Text(
    "The index has no `{package}` for this Python and system. Most often the Python is too new, or a 32-bit one: use a "
    "64-bit Python that the project lists. Otherwise check the name, and whether it has an index of its own.",
    "索引中没有适用于当前 Python 和系统的 `{package}`。多半是 Python 太新或是 32 位的："
    "请使用该项目支持的 64 位 Python。否则请检查包名，以及它是否有自己的索引。",
)
TOO_OLD = Text(
    "That release is older than this Python, for which `{package}` begins at {oldest}. Make an environment with an "
    "earlier Python, or change the requirement to {oldest} or later.",
    "该版本比当前 Python 更早，适用于此 Python 的 `{package}` 从 {oldest} 开始。请用较早的 Python 新建环境，"
    "或把依赖改为 {oldest} 及以上。",
)
TOO_NEW = Text(
    "For this Python, system and index, `{package}` ends at {newest}. Later releases need a newer Python or glibc, or "
    "an index that has them: use that, or change the requirement to {newest}.",
    "在当前 Python、系统和索引下，`{package}` 最高只到 {newest}。更新的版本需要更新的 Python 或 glibc，或其他索引："
    "请换用，或把依赖改为 {newest}。",
)
NOT_LISTED = Text(
    "The index has `{package}` from {oldest} to {newest}, but not that release or build. Take one that pip lists.",
    "索引中有 {oldest} 到 {newest} 的 `{package}`，但没有所要求的版本或构建。请从 pip 列出的版本中选择。",
)


def not_found(view: LogView) -> list[Draft]:
    events = view.all("says-no-release")[-1:]
    if not events or not view.has("no-wheel") or (view.has("wheel-elsewhere") and not view.has("index-unreachable")):
        return []
    values = {"oldest": "", "wanted": "", **events[0].values}
    values.setdefault("newest", values["oldest"])
    if not values["oldest"]:
        is_dependency = "needed_by" in values or values["package"].startswith("nvidia")
        fix = (
            UNREACHABLE
            if view.has("index-unreachable")
            else ONLY_INDEX
            if view.has("says-index") and is_dependency
            else NONE_AT_ALL
        )
    elif older(values["newest"], values["wanted"]):
        fix = TOO_NEW
    else:
        fix = TOO_OLD if older(values["wanted"], values["oldest"]) or values.get("operator") == "<" else NOT_LISTED
    return view.report("log-not-installable", *events, message=NO_RELEASE(**values), fix=Fix(fix(**values)))

"""The facts at a glance, and the verdict in words. The terminal and the ticket both show these."""

from __future__ import annotations

from typing import Iterator

from ..analysis import driver_needs, gpu_code, gpu_state
from ..facts import Facts, Framework, Host, Library
from ..findings import ERROR, WARNING
from ..knowledge import builds, cuda, libraries
from ..knowledge.versions import major, short
from ..result import Result
from ..text import AND, SEMICOLON, Text, Words, joined, listed

SYSTEM = Text("System", "系统")
COMPILERS = {"gcc": "GCC", "clang": "Clang", "cmake": "CMake"}
COMMA = Text(", ", "，")
NOT_FOUND = Text("not found", "未找到")
NOT_FOUND_BY = Text("not found by {title}", "{title} 找不到它")
INSTALLED_IN_VAIN = Text(
    "not found by {title}, although {versions} is installed", "{title} 找不到它，但已安装 {versions}"
)
FOR = Text("{line}  (for {titles})", "{line}（供 {titles} 使用）")
SHOULD_RUN = Text(
    "this should run. It is a prediction: nothing ran on a GPU",
    "预计可以运行。这只是推断：没有在 GPU 上实际运行",
)
VERDICTS = {"pass": Text("PASS", "通过"), "fail": Text("FAIL", "未通过"), "unknown": Text("UNKNOWN", "无法确定")}


def _listed(*parts: Words) -> Text:
    return joined(filter(None, parts), COMMA)


def summary(facts: Facts) -> list[tuple[Words, Words]]:
    lines: list[tuple[Words, Words]] = [("Python", _python(facts)), (Text("Driver", "驱动"), _driver(facts))]
    lines += [(builds.title(framework.name), _framework(facts, framework)) for framework in facts.frameworks]
    lines += [(Text("Imported", "已导入"), _imported(facts)), *_libraries(facts), ("nvcc", _nvcc(facts))]
    return [(label, value) for label, value in lines if value and value != _listed()]


def system(host: Host) -> Words:
    libraries = [f"glibc {host.libc}" * bool(host.libc), f"GLIBCXX_{host.libstdcxx}" * bool(host.libstdcxx)]
    return _listed(host.os or host.system, host.kernel, host.machine, *libraries, "AVX" * bool(host.avx))


def compilers(facts: Facts) -> Iterator[tuple[Words, Words]]:
    """With `summary` and `system`, these give all that Paddle's issue template asks for."""
    for name, title in COMPILERS.items() if facts.saw("environment") else ():
        versions = [tool.version or "?" for tool in facts.tools if tool.name == name and tool.active]
        yield title, _listed(*versions) if versions else NOT_FOUND


def _python(facts: Facts) -> Words:
    host = facts.host
    if facts.listing:
        system = _listed(host.system.title(), "Arm" * (host.machine == "aarch64"))
        listed = Text("{version}  ({system}), with the packages of {file}", "{version}（{system}），软件包来自 {file}")
        return listed(version=facts.python.version, system=system, file=facts.listing.file)
    if not facts.python.executable:
        return facts.python.version
    place = _listed(
        host.os,
        "WSL2" * host.wsl,
        "Jetson" * bool(host.jetson),
        Text("in the image", "镜像内") if facts.image else Text("in a container", "容器内") if host.container else "",
    )
    if place == _listed():  # a log seldom names the system
        return f"{facts.python.version}  {facts.python.executable}".strip()
    return Text("{version}  {path}  ({place})", "{version}  {path}（{place}）")(
        version=facts.python.version, path=facts.python.executable, place=place
    )


def _driver(facts: Facts) -> Words:
    driver, api = facts.driver, cuda.driver_api(facts)
    if not driver.version and not api:
        lowest = driver_needs.lowest_driver(facts) if facts.for_targets and facts.gpus else ""
        if lowest:
            return Text("not given; {lowest} or later will do", "未指定；需要 {lowest} 或更新")(lowest=lowest)
        return NOT_FOUND if facts.saw("machine") else ""
    # From CUDA 11 on, a driver runs every toolkit of its major.
    ceiling = f"{major(api)}.x" if major(api) >= 11 else api
    runs = Text("runs CUDA up to {ceiling}", "最高可运行 CUDA {ceiling}")(ceiling=ceiling) if api else ""
    version = f"{driver.version} (CUDA {api})" if driver.version and api else driver.version or f"CUDA {api}"
    libcuda = driver.libcuda.version if driver.libcuda and facts.saw("machine") else ""
    other = f"libcuda {libcuda}" if libcuda and libcuda != driver.version else ""
    target = Text("{version} (the target)", "{version}（目标驱动）")(version=driver.version)
    return _listed(target if driver.source == "target" else version, other, runs)


def _framework(facts: Facts, framework: Framework) -> Words:
    name = f"{framework.distribution} {framework.version}".strip()
    plugin = facts.package(framework.plugin)
    name = f"{name} + {plugin.name} {plugin.version}" if plugin else name
    if framework.accelerator:
        return _listed(
            name, Text("a build for {device}, not CUDA", "{device} 版本，不是 CUDA 版本")(device=framework.accelerator)
        )
    if framework.gpu_build is False:
        return _listed(name, Text("a CPU build", "CPU 版本"))
    toolkit = [f"CUDA {framework.cuda}"] * bool(framework.cuda) + [f"cuDNN {short(framework.cudnn)}"] * bool(
        framework.cudnn
    )
    built = Text("built with {toolkit}", "基于 {toolkit} 编译")(toolkit=joined(toolkit, AND))
    archs = gpu_code.described(facts, framework.name)
    return _listed(
        name, built if toolkit else "", Text("code for {archs}", "含 {archs} 的代码")(archs=archs) if archs else ""
    )


def _libraries(facts: Facts) -> Iterator[tuple[Words, Words]]:
    for family in ("cudnn", "cublas"):
        firsts = {need.package: need for need in reversed(facts.needs) if need.family == family}
        users: dict[Words, list[str]] = {}
        for framework in facts.frameworks:
            if framework.name in firsts:
                line = _copy(firsts[framework.name].found) or _absent(facts, family, builds.title(framework.name))
                users.setdefault(line, []).append(builds.title(framework.name))
        if not facts.frameworks:
            users = {_copy(library): [] for library in [one for one in facts.libraries if one.family == family][:1]}
        for line, titles in users.items():
            whose = FOR(line=line, titles=joined(titles))
            yield libraries.title(family), whose if len(users) > 1 and isinstance(line, str) else line


def _copy(library: Library | None) -> str:
    return f"{library.version}  {library.path}".strip() if library else ""


def _absent(facts: Facts, family: str, title: str) -> Text:
    if facts.listing:
        return Text("left to the system", "需由系统提供")
    versions = dict.fromkeys(copy.version for copy in facts.libraries if copy.family == family and copy.version)
    if versions:
        return INSTALLED_IN_VAIN(title=title, versions=joined(versions))
    return NOT_FOUND_BY(title=title) if len(facts.frameworks) > 1 else NOT_FOUND


def _imported(facts: Facts) -> Words:
    names = dict.fromkeys(run.package for run in facts.runs if run.package and run.did("import") and not run.setting)
    return joined(names)


def _nvcc(facts: Facts) -> Words:
    version = next((tool.version for tool in facts.tools if tool.name == "nvcc" and tool.active), "")
    return _listed(version, Text("used only to compile extensions", "仅用于编译扩展")) if version else ""


def verdict_line(result: Result) -> Words:
    errors, warnings = (sum(one.severity == severity for one in result.findings) for severity in (ERROR, WARNING))
    counts = _listed(
        Text("{count} error" + "s" * (errors > 1), "{count} 个错误")(count=errors) if errors else "",
        Text("{count} warning" + "s" * (warnings > 1), "{count} 个警告")(count=warnings) if warnings else "",
    )
    if result.verdict == "fail":
        body = counts if errors else Text("{counts}, with --strict", "{counts}（--strict）")(counts=counts)
    else:
        said = _passed(result.facts) if result.verdict == "pass" else _open(result.facts)
        if warnings and said == SHOULD_RUN:
            said = Text("no error is predicted, and nothing ran on a GPU", "预计没有错误，但没有在 GPU 上实际运行")
        body = joined([said, counts] if warnings and not result.facts.saw("log-only") else [said], SEMICOLON)
    return Text("{verdict}: {body}.", "{verdict}：{body}。")(verdict=VERDICTS[result.verdict], body=body)


def _passed(facts: Facts) -> Text:
    if facts.cluster and len(facts.cluster.nodes) > 1:
        return Text(
            "the nodes met, and no fault was found that would stop the job", "各节点已会合，没有发现会阻碍任务的问题"
        )
    if facts.cluster:
        return Text("the job has one node, so there is no link to try", "任务只有一个节点，没有需要测试的链路")
    if facts.saw("log-only"):
        return Text("the environment is not to blame", "问题不在环境")
    if facts.saw("named-files") and not facts.gpus:
        return Text(
            "the files were read; name a --target-gpu to judge them", "文件已读取；指定 --target-gpu 即可判断能否运行"
        )
    if not facts.saw("runs"):
        return SHOULD_RUN
    proven = [gpu for gpu in facts.visible_gpus if gpu_state.proven(facts, gpu)]
    if not proven:  # the errors that say why were ignored
        return Text("no error is left to report", "没有需要报告的错误")
    count = Text("{count} GPU" + "s" * (len(proven) > 1), "{count} 个 GPU")(count=len(proven))
    titles = [builds.title(framework.name) for framework in facts.gpu_frameworks]
    if not titles:
        return Text(
            "the test kernels ran on {count}. No GPU build of a framework is installed",
            "测试核函数已在 {count} 上运行。没有安装 GPU 版的框架",
        )(count=count)
    return Text("{titles} ran on {count}", "{titles} 已在 {count} 上正常运行")(titles=listed(titles), count=count)


def _open(facts: Facts) -> Text:
    if facts.saw("log-only"):
        return Text("this log does not show a cause", "这份日志没有显示出原因")
    return Text(
        "no error was found, but envcheck cannot tell whether this will run", "没有发现错误，但无法确定能否运行"
    )

"""What this user may not do: a ulimit that kept a worker from running, or installed files that may not be read."""

from __future__ import annotations

import re
from typing import Iterator

from ...analysis import gpu_state
from ...facts import Facts
from ...findings import ERROR, WARNING, Draft, Fix, Manual, Rule
from ...fixes import shell
from ...text import Text
from ..steps import quoted

RAISE = Text(
    "Raise the limit. If that is not permitted, ask the administrator, or the scheduler for more.",
    "请提高该限制。若没有权限，请联系管理员，或向调度系统申请更多资源。",
)

TOO_LOW = Rule(
    "process-limit-too-low",
    "oom-occupied",
    ERROR,
    Text("a limit of this shell or job is too low: {limits}", "当前 shell 或作业的资源限制过低：{limits}"),
    RAISE,
    Text(
        "CUDA and the frameworks map many gigabytes of addresses that they never use, start threads, and open many "
        "files. Under a low ulimit they fail with `out of memory` on an empty card, or cannot be imported.",
        "CUDA 和框架会映射大量并不实际使用的地址空间，还要启动线程、打开许多文件。"
        "ulimit 过低时，它们会在空闲的显卡上报 `out of memory`，或者无法导入。",
    ),
    explains=(
        "framework-import-failed", "framework-op-failed", "framework-cpu-op-failed", "kernel-failed", "driver-crashed",
        "package-import-failed", "gpu-busy", "nvml-failed",
    ),
)  # fmt: skip

NOT_STARTED = Rule(
    "test-not-started",
    "oom-occupied",
    WARNING,
    Text(
        "the system would not start a process for a test, so the verdict is open",
        "系统拒绝为测试启动进程，因此无法给出结论",
    ),
    Text(
        "Free some memory or end some processes, see the limits of this shell or container, and try again.",
        "请释放一些内存或结束一些进程，检查当前 shell 或容器的资源限制，然后重试。",
    ),
    Text(
        "envcheck runs each test in a process of its own. One that could not start says nothing about the GPU.",
        "envcheck 在单独的进程中运行每项测试。进程无法启动，并不能说明 GPU 的状况。",
    ),
)


def check_limits(facts: Facts) -> Iterator[Draft]:
    limits = ", ".join(f"ulimit {letter} {limit}" for letter, limit in facts.host.limits.items())
    raised = Manual(
        *(f'ulimit -S {letter} "$(ulimit -H {letter})"' for letter in ("-v", "-u", "-n") if letter in facts.host.limits)
    )
    for run in facts.runs:
        if gpu_state.not_started(run.failure):
            fix = Fix(RAISE, raised) if limits else None
            yield NOT_STARTED.found("ulimit", fix=fix, evidence=[*quoted(run), limits])
        elif gpu_state.hit_a_limit(facts, run):
            yield TOO_LOW.found("ulimit", fix=raised, evidence=quoted(run), run=run, limits=limits)


LIBRARY_SYMPTOMS = ("library-not-found", "linked-library-missing", "library-not-on-path")

NOT_READABLE = Rule(
    "files-not-readable",
    "python-package",
    WARNING,
    Text("this user has no permission to read installed files", "当前用户没有权限读取已安装的文件"),
    Text(
        "Have their owner make them readable. Installing again would not help.",
        "请文件的所有者开放读取权限。重新安装无济于事。",
    ),
    Text(
        "`sudo pip install` under umask 077 leaves files that only root may read. To Python such a package looks "
        "empty or missing. If something fails for it, this is an error.",
        "在 umask 077 下执行 `sudo pip install`，装出的文件只有 root 能读。在 Python 看来，这样的软件包是空的或不存在。"
        "若因此出错，则为错误。",
    ),
    explains=(
        "package-damaged", "architectures-unknown", "framework-import-failed", "framework-op-failed",
        "framework-cpu-op-failed", "package-import-failed", *LIBRARY_SYMPTOMS,
    ),
)  # fmt: skip


def check_permissions(facts: Facts) -> Iterator[Draft]:
    paths = facts.python.unreadable
    if not paths:
        return
    # Whatever was installed under the same umask is unreadable too, so the command covers all of site-packages.
    # It opens no other folder: the paths may come from a stranger's ticket.
    places = dict.fromkeys(site[0] for path in paths if (site := re.match(r".*?/(site|dist)-packages(?=/|\Z)", path)))
    chmod = " ".join(["chmod -R a+rX", *(shell.quote(shell.path(place), facts.host) for place in places)])
    draft = NOT_READABLE.found(
        "Python",
        severity=ERROR if facts.python.site in paths else "",
        fix=Manual(shell.as_root(facts.host, chmod)) if places and facts.host.system != "windows" else None,
        evidence=[f"{path}: Permission denied" for path in paths[:4]],
    )
    hides_a_library = any("/nvidia" in path or path == need.broken for path in paths for need in facts.needs)
    kept = (code for code in draft.explains if hides_a_library or code not in LIBRARY_SYMPTOMS)
    yield draft._replace(explains=tuple(kept))

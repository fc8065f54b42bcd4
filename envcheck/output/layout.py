"""What is shown of a finding and of a plan, in the terminal and in a ticket alike. A style only adds the markup."""

from __future__ import annotations

import re
from typing import Callable, Iterator, NamedTuple, Sequence

from ..findings import Finding
from ..result import Plan, Result
from ..text import Text, say
from .sanitize import one_line
from .script import dockerfile_lines

SEVERITIES = {"error": Text("error", "错误"), "warning": Text("warning", "警告"), "note": Text("note", "提示")}
CONFIDENCES = {
    "certain": Text(" (certain)", "（确定）"),
    "likely": Text(" (likely)", "（很可能）"),
    "possible": Text(" (possible)", "（有可能）"),
}
CHECKS = {
    "each node alone": "各节点自身",
    "other links": "其余链路",
    "all-reduce between nodes": "节点间的 all-reduce",
    "NCCL between nodes": "节点间的 NCCL 通信",
    "RDMA traffic": "RDMA 通信",
    "test kernels": "测试核函数",
    "memory pattern": "显存读写测试",
    "framework ops": "框架算子",
    "ops on a GPU": "的 GPU 算子",
    "import": "的导入",
    "driver version": "驱动版本",
    "architectures": "GPU 架构",
    "health and free memory": "健康状况和空闲显存",
    "peer copies": "点对点拷贝",
    "other packages": "其他软件包",
    "other environments": "其他 Python 环境",
    "the image's ENV": "镜像的 ENV",
    "cause": "原因",
    "files": "文件内容",
}
COLON = Text(": ", "：")
FIX = Text("Fix: ", "解决方法：")


class Style(NamedTuple):
    label: Callable[[str, Finding], str]  # from the word for its severity
    words: Callable[[str], str]
    evidence: Callable[[Sequence[str]], str]
    commands: Callable[[Sequence[str], int], str]  # with the columns that plain text indents them by
    indent: str = ""


def headline(finding: Finding, lang: str, style: Style) -> str:
    label = style.label(SEVERITIES[finding.severity].say(lang), finding)
    return label + say(CONFIDENCES.get(finding.confidence, ""), lang) + COLON.say(lang) + style.words(finding.message)


def whole_finding(finding: Finding, result: Result, style: Style) -> Iterator[str]:
    """With its fix, unless the plan holds that."""
    yield headline(finding, result.lang, style)
    evidence = [line for line in dict.fromkeys((finding.place, *finding.evidence)) if line]
    if evidence:
        yield style.evidence(evidence)
    if not shown_plan(result).covers(finding):
        if finding.fix:
            yield style.indent + FIX.say(result.lang) + style.words(finding.fix)
        if finding.commands:
            yield style.commands(_safe_to_paste(finding.commands, result), 4)


def shown_plan(result: Result) -> Plan:
    """Without an environment to change, or with nothing but advice, each finding shows its own fix."""
    applies = any(step.action != "advice" for step in result.plan.steps)
    return result.plan if applies and (result.facts.saw("environment") or result.facts.listing) else Plan()


def plan_steps(result: Result, style: Style) -> Iterator[str]:
    for number, step in enumerate(shown_plan(result).steps, 1):
        yield f"{style.indent}{number}. {style.words(step.text)}"
        in_image = result.facts.image and not step.manual
        lines = dockerfile_lines(result.facts, step.commands) if in_image else step.commands
        if lines:
            yield style.commands(_safe_to_paste(lines, result), 7)


def _safe_to_paste(commands: Sequence[str], result: Result) -> list[str]:
    """In a redacted report a private package is called word-1, which anyone could publish."""
    has_alias = result.facts.redacted and any(re.search(r"\bword-[0-9]", command) for command in commands)
    return [("# " if has_alias else "") + one_line(command) for command in commands]


def skipped_lines(result: Result) -> Iterator[str]:
    lang = result.lang
    by_reason: dict[str, list[str]] = {}
    for skipped in result.skipped:
        by_reason.setdefault(skipped.why, []).append(_check_name(skipped.check, lang))
    for why, checks in by_reason.items():
        line = Text("Not checked: {checks} ({why})", "未检查：{checks}（{why}）")(checks=", ".join(checks), why=why)
        yield one_line(why if result.facts.saw("log-only") else line.say(lang))


def _check_name(check: str, lang: str) -> str:
    """In JSON these names stay as they are, for programs to match."""
    for name, chinese in CHECKS.items():
        if lang == "zh" and check.endswith(name):
            return check[: -len(name)] + chinese
    return check

"""The support ticket: a result as one Markdown file, which `envcheck replay` reads back."""

from __future__ import annotations

from typing import Iterator

from ..facts import Facts, Log, Quote
from ..findings import NOTE
from ..output import layout, overview, tables
from ..output.sanitize import one_line
from ..result import Result
from ..text import Text, joined, say, sentences
from .markdown import code, fenced, inline, json_block, table
from .read import MARK, START

ISSUE_BODY = 65_536  # the most characters that GitHub takes
MOST_LOG_LINES = 40  # that are shown of one log; the JSON has the rest

MARKDOWN = layout.Style(
    label=lambda severity, finding: f"**{severity.capitalize()}** {code(finding.code)}",
    words=inline,
    evidence=lambda lines: "\n".join(f"- {code(line)}" for line in lines),
    commands=lambda lines, _: fenced("\n".join(lines), "sh"),
)
KINDS = {
    "user-names": Text("user names", "用户名"),
    "host-names": Text("host names", "主机名"),
    "folder-names": Text("private folder names", "私有目录名"),
    "ip-addresses": Text("IP addresses", "IP 地址"),
    "mac-addresses": Text("MAC addresses", "MAC 地址"),
    "gpu-uuids": Text("GPU UUIDs", "GPU UUID"),
    "tokens": Text("URL queries", "URL 中的查询参数"),
    "unknown-words": Text("words that are not known to be public", "无法确认可以公开的词"),
    "url-credentials": Text("URL credentials", "URL 中的凭据"),
}
REDACTED = Text(
    "Replaced with aliases: {kinds}. In a command, put the real name back in place of an alias such as `dir-1`.",
    "以下内容已替换为别名：{kinds}。执行命令前，请把 `dir-1` 这类别名换回真实名称。",
)
NO_FREE_TEXT = Text(
    "Of logs and failed imports, only known messages and their values are shown; the rest is `...`. "
    "If the full error holds nothing private, you can paste it yourself.",
    "日志和导入错误只显示已知的消息及其数值，其余内容以 `...` 代替。如果完整报错不含隐私，你可以自行粘贴。",
)
NOT_REDACTED = Text(
    "Nothing in this report was replaced. It may hold user names, host names and private paths: look it over before "
    "you post it.",
    "本报告未做任何脱敏，可能包含用户名、主机名和私有路径，发布前请先检查。",
)
TOO_LONG = Text(
    "This report is too long for the body of a GitHub issue. Attach it as a file.",
    "本报告超过了 GitHub issue 正文的长度上限，请作为附件上传。",
)
FOLDED = Text("All facts, for <code>envcheck replay</code>", "全部事实数据，供 <code>envcheck replay</code> 使用")


def ticket(result: Result) -> str:
    """It shows what it is given: redact the result first."""
    # A log may quote another report, which `replay` must not take for a second one.
    shown = [START.sub("...", block) for block in _blocks(result) if block]
    blocks = [MARK, *shown, json_block(result.to_json(compact=True)).replace("<!--", "\\u003c!--"), "</details>"]
    if sum(len(block) + 2 for block in blocks) > ISSUE_BODY:
        blocks.insert(3, TOO_LONG.say(result.lang))
    return "\n\n".join(blocks) + "\n"


def privacy_notice(facts: Facts) -> Text:
    kinds = [KINDS[kind] for kind in KINDS if kind in facts.redacted]
    if not kinds:
        return NOT_REDACTED
    has_errors = facts.logs or any(run.failure for run in facts.runs)
    return sentences(REDACTED(kinds=joined(kinds)), NO_FREE_TEXT if has_errors else "")


def _blocks(result: Result) -> Iterator[str]:
    facts, lang = result.facts, result.lang
    yield "## " + Text("envcheck report", "envcheck 报告").say(lang)
    yield Text("**Verdict:** ", "**结论**：").say(lang) + inline(say(overview.verdict_line(result), lang))
    if result.findings:
        yield "### " + Text("Findings", "检查结果").say(lang)
    for finding in result.findings:
        if finding.severity != NOTE:
            yield from layout.whole_finding(finding, result, MARKDOWN)
    # A note takes one line, as in the terminal. Its fix is in the JSON.
    yield "\n".join(f"- {layout.headline(one, lang, MARKDOWN)}" for one in result.findings if one.severity == NOTE)
    if layout.shown_plan(result).steps:
        yield "### " + Text("Plan", "修复方案").say(lang)
        yield from layout.plan_steps(result, MARKDOWN)
    yield "### " + Text("Environment", "环境信息").say(lang)
    yield from _environment(facts, lang)
    yield "\n".join(f"- {inline(line)}" for line in layout.skipped_lines(result))
    for log in facts.logs:
        yield from _log(log, lang)
    yield "### " + Text("Privacy", "隐私").say(lang)
    yield privacy_notice(facts).say(lang)
    yield f"<details>\n<summary>{FOLDED.say(lang)}</summary>"


def _environment(facts: Facts, lang: str) -> Iterator[str]:
    versions = [*overview.summary(facts), (overview.SYSTEM, overview.system(facts.host)), *overview.compilers(facts)]
    yield table([say(cell, lang) for cell in row] for row in [(Text("Field", "项目"), Text("Value", "值")), *versions])
    for found in tables.of(facts):
        yield table([say(cell, lang) for cell in row] for row in [found.headers, *found.rows])


def _numbered(quote: Quote) -> str:
    place = f"{quote.file}:{quote.line}" if quote.file else str(quote.line)
    return f"{one_line(place):>6}  {one_line(quote.text)}"


def _log(log: Log, lang: str) -> Iterator[str]:
    yield "### " + Text("From the log {name}", "日志 {name} 中的相关内容")(name=inline(log.name)).say(lang)
    # Lines that only state a version are the first to be left out.
    events = sorted(log.events, key=lambda event: event.signature.startswith("says-"))
    lines: dict[tuple[str, int], Quote] = {}
    for quote in (quote for event in events for quote in (event.quote, *event.frames)):
        place = quote.file, quote.line
        lines[place] = max(lines.get(place, quote), quote, key=lambda one: len(one.text))
    quotes = list(lines.values())[:MOST_LOG_LINES]
    if quotes:
        yield fenced("\n".join(map(_numbered, sorted(quotes, key=lambda quote: (quote.file, quote.line)))))
    else:
        yield Text("No line of it was recognised.", "其中没有可识别的内容。").say(lang)

import re
from dataclasses import replace
from random import Random

import pytest

from envcheck.facts import Facts, Run, Step
from envcheck.findings import Finding
from envcheck.output.sanitize import UNPRINTABLE
from envcheck.reports import markdown
from envcheck.reports.read import parse_saved
from envcheck.reports.redact import redact
from envcheck.reports.redact.aliases import KINDS as ALIAS_KINDS
from envcheck.reports.redact.aliases import UUIDS
from envcheck.reports.ticket import ISSUE_BODY, KINDS, TOO_LONG, ticket
from envcheck.rules import judge

from .generate import readable_facts, soup
from .machines import log_of, machine


def outside_fences(text):
    """The lines that Markdown would read as markup. Every fence has to close."""
    lines, fence = [], ""
    for line in text.split("\n"):
        if fence:
            fence = "" if re.fullmatch(f" {{0,3}}{fence}+ *", line) else fence
        elif line.startswith("```"):
            fence = re.match("`+", line)[0]
        else:
            lines.append(line)
    assert not fence
    return lines


def test_the_verdict_and_findings_lead_then_what_paddles_template_asks_then_the_facts():
    text = re.sub(" +", " ", ticket(judge(redact(machine("H100", count=2)))))
    order = ["**Verdict:**", "`paddle-arch-missing`", "| Python | 3.11.7 ", "<details>", '{"schema_version":1']
    assert sorted(order, key=text.index) == order
    for row in (
        "| Paddle | paddlepaddle-gpu 2.6.2, built with CUDA 11.8 and cuDNN 8.6",
        "| System | Ubuntu 22.04, 5.15.0-91-generic, x86_64, glibc 2.35 |",
        "| GCC | 11.4.0 |",
        "| Clang | not found |",
        "| CMake | not found |",
        "| nvcc | 11.8, ",
        "| cuDNN | 8.9.7.29 ",
        "| Driver | 535.104.05 ",
        "| 1 | NVIDIA H100 PCIe | 9.0 |",
    ):
        assert row in text


def test_a_librarys_parts_do_not_repeat_its_version():
    facts = machine()
    part = replace(facts.needs[0], found=replace(facts.needs[0].found, version="8"))
    assert re.findall(r"\| cuDNN +\| (\S+)", ticket(judge(replace(facts, needs=(*facts.needs, part))))) == ["8.9.7.29"]


def test_every_heading_is_translated():
    facts = replace(machine("H100"), logs=(log_of("RuntimeError: x"), log_of()))
    text = ticket(judge(redact(facts), "zh"))
    headings = [line for line in outside_fences(text) if line.startswith(("#", "**", "<summary>"))]
    assert len(headings) > 6 and all(re.search("[\u4e00-\u9fff]", line) for line in headings)


def test_it_says_what_was_replaced_or_that_nothing_was():
    assert set(KINDS) == {*ALIAS_KINDS.values(), UUIDS}
    assert "aliases: user names, host names, private folder names" in ticket(judge(redact(machine())))
    assert "Nothing in this report was replaced" in ticket(judge(machine()))


def test_a_logs_lines_are_shown_with_their_numbers():
    text = ticket(judge(replace(machine(), logs=(log_of("first", "second"),))))
    assert "train.log\n\n```text\n     1  first\n     2  second\n```" in text


def test_facts_with_nothing_in_them():
    assert parse_saved(ticket(judge(Facts("live"))).encode()).facts == Facts("live")


def test_a_report_too_long_to_paste_says_so_and_stays_whole():
    facts = replace(machine(), runs=(Run("paddle", steps=(Step("import"),), output="x" * ISSUE_BODY),))
    text = ticket(judge(facts))
    assert TOO_LONG.en in text[:500] and parse_saved(text.encode()).facts == facts
    assert TOO_LONG.en not in ticket(judge(machine(count=8)))


@pytest.mark.parametrize("seed", range(20))
def test_text_from_the_machine_stays_text(seed):
    random = Random(seed)
    facts = readable_facts(random)
    words = [soup(random, 30) for _ in range(4)]
    finding = Finding("a-code", "toolchain", "error", "", words[0], words[1], (words[2],), (words[3],))
    text = ticket(replace(judge(facts, random.choice(["en", "zh"])), findings=(finding,)))
    assert not UNPRINTABLE.search(text)
    assert parse_saved(text.encode()).facts == facts
    lines = outside_fences(text)
    tags = [line for line in lines if "<" in re.sub(r"\\.|(`+)(?!`).*?(?<!`)\1(?!`)|<https?://[^<> ]+>", "", line)]
    assert [line[:9] for line in tags] == ["<!-- envc", "<details>", "<summary>", "</details"]
    for block in "\n".join(lines).split("\n\n"):
        if block.startswith("|"):
            assert len({re.sub(r"\\.", "", row).count("|") for row in block.split("\n")}) == 1


def test_a_fence_outgrows_backticks_that_an_escape_kept_apart():
    assert markdown.fenced("``\x1b[0m`") == "````text\n```\n````"
    assert markdown.code("`a\n<b>") == "`` `a <b> ``"


@pytest.mark.parametrize(
    ("text", "escaped"),
    [
        ("run `ls -l <x>` on sm_90", "run `ls -l <x>` on sm_90"),
        ("![a](b) <b> *c* __init__ `", r"!\[a\](b) \<b\> \*c\* \_\_init\_\_ &#96;"),
        ("ask @marta about #12", "ask `@marta` about `#12`"),
        ("see https://a.org/b_c。www.x<i> ftp://y", r"see <https://a.org/b_c>。www&#46;x\<i\> ftp&#58;//y"),
        ("a\n# b\x1b[31m", "a # b"),
    ],
)
def test_inline_text(text, escaped):
    assert markdown.inline(text) == escaped

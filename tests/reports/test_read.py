import gzip
import html
import io
import json
import quopri
import re
import textwrap
import zipfile
from dataclasses import replace
from email.message import EmailMessage

import pytest

from envcheck.errors import InputError
from envcheck.reports import read
from envcheck.reports.read import parse_saved, read_saved
from envcheck.reports.ticket import ticket
from envcheck.result import SCHEMA_VERSION
from envcheck.rules import judge

from .machines import log_of, machine

FACTS = replace(machine("H100", user="张伟"), logs=(log_of("RuntimeError: 显存不足，请减小批大小"),))
RESULT = judge(FACTS, "zh")
TICKET = ticket(RESULT)
JSON = json.dumps(RESULT.to_json(), indent=2, ensure_ascii=False)


def with_keys(**keys):
    return json.dumps({**RESULT.to_json(), **keys})


@pytest.mark.parametrize("report", [TICKET, JSON], ids=["ticket", "json"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "gbk"])
@pytest.mark.parametrize(
    "paste",
    [
        lambda text: text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: f"It fails {{again}}:\n\n{text}\nThanks!",
        lambda text: textwrap.indent(text, "> "),
        lambda text: textwrap.indent(text, "  > >"),
        lambda text: f"{text}\nOn Monday you wrote:\n" + textwrap.indent(text, "> "),
    ],
)
def test_a_report_is_found_however_it_was_pasted(report, encoding, paste):
    assert parse_saved(paste(report).encode(encoding)).facts == FACTS


@pytest.mark.parametrize(
    "text",
    [json.dumps(RESULT.to_json(), sort_keys=True), f"here: `{with_keys()}` ok?", with_keys(added_later=[1])],
    ids=["sorted", "inline", "unknown key"],
)
def test_json_that_another_tool_touched(text):
    assert parse_saved(text.encode()).facts == FACTS


def prefixed(prefix):
    return lambda text: "".join(prefix.format(number % 60) + line for number, line in enumerate(text.splitlines(True)))


def folded(width):
    """As fold(1) does it, by bytes."""
    return lambda text: re.sub(rb"(.{%d})(?=.)" % width, rb"\1\n", text.encode())


def mailed(encoding):
    def mail(text):
        message = EmailMessage()
        message["Subject"] = "it fails"
        message.set_content(text, cte=encoding)
        return bytes(message)

    return mail


def zipped(text):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("README", "see the report")
        archive.writestr("report.md", text)
    return data.getvalue()


ARRIVALS = {
    "kubectl": prefixed("2026-03-12T09:00:{:02}.123456789Z "),
    "srun": prefixed("12: "),
    "padded": prefixed("[{:3}] "),
    "compose": prefixed("paddleocr  | "),
    "buildkit": prefixed("#7 1.{} "),
    "journal": prefixed("Mar 12 09:00:{:02} wren envcheck[12]: "),
    "unknown prefix": prefixed("[job 17/step {}] "),
    "one line": lambda text: text.replace("\n", " "),
}
OTHER_FORMS = {
    "fold 80": folded(80),
    "mail": lambda text: "\n".join(textwrap.fill(line, 72) for line in text.split("\n")),
    "issue": lambda text: json.dumps({"title": "it fails", "body": text, "comments": [{"body": "me too"}]}),
    "notebook": lambda text: json.dumps({"cells": [{"outputs": [{"text": text.splitlines(True)}]}]}, indent=1),
    "docker": lambda text: "".join(
        json.dumps({"log": row, "stream": "stdout"}) + "\n" for row in text.splitlines(True)
    ),
    "quoted-printable": lambda text: quopri.encodestring(text.encode()),
    "whole mail": mailed("quoted-printable"),
    "base64 mail": mailed("base64"),
    "curly quotes": lambda text: re.sub(r'"([^"]*)"', r"“\1”", text),
    "html": lambda text: f"<pre>{html.escape(text)}</pre>",
    "zip": zipped,
}
NAMED_AS = {
    "wrapped": ["fold 80", "mail", "quoted-printable"],
    "inside other JSON": ["issue", "notebook", "docker"],
    "encoded mail": ["whole mail", "base64 mail"],
    "curled": ["curly quotes"],
    "web page": ["html"],
    "zip archive": ["zip"],
}


def arrived(form, text):
    data = {**ARRIVALS, **OTHER_FORMS}[form](text)
    return data if isinstance(data, bytes) else data.encode()


@pytest.mark.parametrize("report", [TICKET, JSON], ids=["ticket", "json"])
@pytest.mark.parametrize("form", ARRIVALS)
def test_a_report_as_it_really_arrives(report, form):
    assert parse_saved(arrived(form, report)).facts == FACTS


@pytest.mark.parametrize("report", [TICKET, JSON], ids=["ticket", "json"])
@pytest.mark.parametrize(("words", "form"), [(words, form) for words, forms in NAMED_AS.items() for form in forms])
def test_another_form_is_named(report, words, form):
    with pytest.raises(InputError, match=words):
        parse_saved(arrived(form, report))


OTHER = ticket(judge(machine()))


@pytest.mark.parametrize("form", ARRIVALS)
@pytest.mark.parametrize(
    "second",
    [OTHER, OTHER[:-400], OTHER[:300], "and now: " + json.dumps(judge(machine()).to_json())],
    ids=["whole", "cut", "cut before its JSON", "inline"],
)
def test_a_second_report_is_never_passed_over(form, second):
    for text in (f"{TICKET}\n{second}", f"{second}\n{TICKET}"):
        with pytest.raises(InputError, match="several"):
            parse_saved(arrived(form, text))


def test_gzip_is_read_within_the_limit_and_its_damage_is_named(tmp_path):
    path, packed = tmp_path / "report.md.gz", gzip.compress(TICKET.encode())
    path.write_bytes(packed)
    assert read_saved(str(path)).facts == FACTS
    for data, words in ((gzip.compress(b" " * (read.MOST_BYTES + 1), 1), "larger than"), (packed[:-200], "damaged")):
        path.write_bytes(data)
        with pytest.raises(InputError, match=words):
            read_saved(str(path))


def test_no_break_spaces_from_a_web_page():
    assert parse_saved(JSON.replace(" ", "\xa0").encode()).facts == FACTS


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(TICKET.encode("utf-16"))))
    assert read_saved("-").facts == FACTS


REFUSED = {
    "upgrade envcheck": [with_keys(schema_version=SCHEMA_VERSION + 1, facts="of another shape")],
    "cut short": [
        TICKET[:300],
        TICKET[:-400],
        TICKET[:-400] + "\n```\n</details>\nPlease help",
        TICKET[: TICKET.index('"gpus"')] + "```\n",
        JSON[:-3],
    ],
    "damaged at line": [JSON.replace('"verdict":', '"verdict"'), JSON[:-2] + ",\n}"],
    "gpus: expected list": [with_keys(facts={"mode": "live", "gpus": 3})],
    "no valid schema_version": [with_keys(schema_version="1"), with_keys(schema_version=True), '{"facts": {}}'],
    "no facts": ['{"schema_version": 1, "groups": []}'],
    "is empty": ["", " \n"],
    "no envcheck report": ["Segmentation fault", "[1]", '{"a": 1}', "\x7fELF\0\0\1"],
    "several reports": [TICKET + ticket(judge(machine()))],
    "larger than 16 MiB": [" " * read.MOST_BYTES + JSON],
    "levels deep": ['{"schema_version":1,"facts":' + "[" * n + "]" * n + "}" for n in (read.MOST_DEPTH, 200_000)],
    "more than 4096 items": [with_keys(facts={"mode": "live", "gpus": [{"id": "0"}] * (read.MOST_ITEMS + 1)})],
    "more than 256 GPUs": [with_keys(facts={"mode": "live", "gpus": [{"id": "0"}] * (read.MOST_GPUS + 1)})],
    "digits": ['{"schema_version":' + "9" * 1_000_000 + "}"],
    "more than 50 reports": ['{"schema_version"\n' * 100_000],
}


@pytest.mark.parametrize(
    ("text", "words"), [pytest.param(text, words, id=words) for words, texts in REFUSED.items() for text in texts]
)
def test_a_refusal_is_one_line_that_names_the_file_and_the_cause(tmp_path, text, words):
    path = tmp_path / "report.md"
    path.write_text(text, encoding="utf-8")
    with pytest.raises(InputError) as refusal:
        read_saved(str(path))
    assert str(refusal.value).startswith(f"{path} ")
    assert words in str(refusal.value)[len(str(path)) :] and "\n" not in str(refusal.value)


@pytest.mark.parametrize("name", ["missing.md", "."])
def test_a_path_that_cannot_be_read(tmp_path, name):
    with pytest.raises(InputError, match="cannot read"):
        read_saved(str(tmp_path / name))


def test_a_log_cannot_pose_as_the_report():
    forged = '{"schema_version":1,"facts":{"mode":"log"}}'
    facts = replace(machine(), logs=(log_of(forged, f"x\n{forged}", name=f"\n{forged}"),))
    text = ticket(judge(facts))
    assert parse_saved(text.encode()).facts == facts
    with pytest.raises(InputError, match="cut short"):
        parse_saved(text[: text.index("<details>")].encode())


@pytest.mark.parametrize(
    "change",
    [
        {"mode": "alive"},
        {"runs": [{"kind": "kernels", "steps": [{"name": "launch", "status": "fine"}]}]},
        {"binaries": [{"path": "a.so", "status": "fine"}]},
    ],
)
def test_an_unknown_word_that_decides_the_verdict_is_refused(change):
    with pytest.raises(InputError, match="holds the unknown"):
        parse_saved(with_keys(facts={**RESULT.to_json()["facts"], **change}).encode())


def test_a_job_of_absurd_size_is_judged_in_bounded_memory():
    cluster = {"launch": {"size": 2**40}, "ranks": [{"host": "a", "rank": 0, "size": 2**40}]}
    facts = parse_saved(with_keys(facts={"mode": "cluster", "cluster": cluster}).encode()).facts
    assert max(len(finding.nodes) for finding in judge(facts).findings) == read.MOST_ITEMS


def test_a_log_whose_values_are_gone_gives_unknown_and_no_traceback():
    log = {"name": "a.log", "events": [{"signature": "exception", "quote": {"line": 1, "text": "KeyError"}}]}
    assert judge(parse_saved(with_keys(facts={"mode": "log", "logs": [log]}).encode()).facts).verdict == "unknown"

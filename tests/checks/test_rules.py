import json
import re
from importlib import import_module
from string import Formatter

import pytest

from envcheck.facts import Facts
from envcheck.findings import CAUSES, SEVERITIES, Rule
from envcheck.output import terminal
from envcheck.reports.read import parse_saved
from envcheck.reports.redact import redact
from envcheck.reports.ticket import ticket
from envcheck.rules import all_rules, judge
from envcheck.rules.discovery import checks, module_names, modules
from envcheck.rules.driver import versions as driver
from envcheck.text import Text
from tests.cluster.cases import CASES as CLUSTER_CASES
from tests.logs.cases import CASES as LOG_CASES
from tests.requirements.cases import CASES as LISTING_CASES
from tests.requirements.cases import OF_PROJECTS

from .cases import CASES, HEALTHY

CHINESE = re.compile("[\u4e00-\u9fff]")


def codes(result):
    return [(finding.code, finding.severity) for finding in result.findings]


def assert_replays(facts, result):
    assert codes(judge(parse_saved(ticket(judge(redact(facts))).encode()).facts)) == codes(result)
    assert parse_saved(json.dumps(result.to_json()).encode()).facts == facts


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.code)
def test_rule_fires(case, tmp_path):
    facts = case.fires.facts(tmp_path)
    result = judge(facts)
    shown = terminal.render(result, verbose=True)
    found = [finding for finding in result.findings if finding.code == case.code]
    assert len(found) == 1, shown
    assert found[0].severity == (case.severity or all_rules()[case.code].severity), shown
    others = [one.code for one in result.findings if one.severity != "note" and one.code != case.code]
    assert (result.verdict, others) == (case.verdict, list(case.beside)), shown
    said = "\n".join([found[0].subject, found[0].message, found[0].fix, *found[0].evidence, *found[0].commands])
    assert [words for words in case.says if words not in said] == [], shown
    assert_replays(facts, result)
    assert [check for check in set(checks()) - set(checks(facts)) if list(check(facts))] == [], "see ONLY_FOR"
    pointed_to = {name for check in checks(facts) for draft in check(facts) for name in draft.explained_by}
    assert pointed_to <= {*all_rules(), *CAUSES, ""}

    chinese = judge(facts, "zh")
    for english, finding in zip(result.findings, chinese.findings):
        assert CHINESE.search(finding.message)
        assert CHINESE.search(finding.fix)
        assert (finding.code, finding.commands) == (english.code, english.commands)
    assert "\0" not in shown + terminal.render(chinese, verbose=True)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.code)
def test_rule_is_quiet_on_the_twin(case, tmp_path):
    assert case.quiet not in (None, HEALTHY), "give this case a twin at the rule's boundary"
    facts = case.quiet.facts(tmp_path)
    result = judge(facts, strict=True)
    assert case.code not in [finding.code for finding in result.findings], terminal.render(result)
    others = [finding.code for finding in result.findings if finding.severity != "note"]
    assert (result.verdict, others) == (("fail", [case.instead]) if case.instead else ("pass", [])), terminal.render(
        result
    )


def test_every_rule_has_an_explanation_a_firing_case_and_a_quiet_one():
    # envcheck-bug has the test below.
    assert set(all_rules()) == {case.code for case in CASES} | set(LOG_CASES) | set(CLUSTER_CASES) | {
        *LISTING_CASES,
        *OF_PROJECTS,
    } | {"envcheck-bug"}
    for rule in all_rules().values():
        assert rule.cause in CAUSES
        assert rule.severity in SEVERITIES
        assert len(rule.explanation.en) > 30
        assert "{" not in rule.explanation.en


def test_no_code_is_used_twice():
    declared = {id(rule): rule.code for topic in modules() for rule in vars(topic).values() if isinstance(rule, Rule)}
    assert len(declared) == len(set(declared.values()))


def test_a_rule_that_raises_is_our_bug_and_the_others_still_run(tmp_path, monkeypatch):
    facts = HEALTHY.facts(tmp_path)
    before = codes(judge(facts))
    monkeypatch.setattr(driver, "check_compression", lambda facts: 1 / 0)
    result = judge(facts)
    assert codes(result) == [("envcheck-bug", "warning"), *before]
    assert "ZeroDivisionError" in result.findings[0].evidence[0]
    assert result.verdict == "unknown"


@pytest.mark.parametrize("mode", ["live", "no-run", "target", "inspect", "log"])
def test_no_rule_raises_on_empty_facts(mode):
    for check in checks():
        assert all(draft.severity != "error" for draft in check(Facts(mode)))


def texts_in(value):
    if isinstance(value, Text):
        yield value
    elif isinstance(value, (tuple, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)


def test_every_text_is_translated_with_the_same_placeholders():
    packages = [f"envcheck.{name}" for name in ("rules", "fixes", "output", "reports")]
    worded = [import_module(f"{package}.{name}") for package in packages for name in module_names(package)]
    texts = {
        text for module in worded for name, value in vars(module).items() if name.isupper() for text in texts_in(value)
    }
    assert len(texts) > 500
    for text in texts:
        english, chinese = ({field for _, field, _, _ in Formatter().parse(side) if field} for side in text)
        assert english == chinese, text
        has_words = len(re.findall(r"\b[a-z]{3,}\b", re.sub(r"\{.*?\}|glibc", "", text.en))) > 0
        assert CHINESE.search(text.zh) or not has_words, text


def test_the_symptoms_that_a_cause_names_exist():
    named = {code for rule in all_rules().values() for code in rule.explains}
    assert len(named) > 10
    assert named - set(all_rules()) == set()

"""The result for a ticket. Its verdict and findings are those of the true facts; only their words are redacted."""

from __future__ import annotations

from dataclasses import replace
from typing import Callable

from ...facts import Facts
from ...findings import Finding, Rule
from ...result import Result
from . import redact


def redacted_result(true: Result, judge: Callable[[Facts], Result], rule_named: Callable[[str], Rule]) -> Result:
    """No text of `true` is copied. All of it is worded again from the redacted facts, so nothing private reaches it."""
    worded = judge(redact(true.facts))
    if (worded.verdict, [*map(_identity, worded.findings)]) == (true.verdict, [*map(_identity, true.findings)]):
        return worded
    # An alias stands where a rule looked. A finding that is lost with it gets its rule's general words.
    spare = list(worded.findings)
    findings = []
    for finding in true.findings:
        twin = next((other for other in spare if _identity(other) == _identity(finding)), None)
        if twin:
            spare.remove(twin)
        findings.append(twin or _in_general(finding, rule_named(finding.code), worded.lang))
    return Result(true.verdict, tuple(findings), worded.skipped, replace(worded.facts, incomplete=True), worded.lang)


def _identity(finding: Finding) -> tuple[str, ...]:
    return finding.code, finding.cause, finding.severity, finding.confidence


def _in_general(finding: Finding, rule: Rule, lang: str) -> Finding:
    message, fix = ("" if "{" in text else text for text in (rule.message.say(lang), rule.fix.say(lang)))
    message = message or rule.explanation.say(lang)
    return Finding(finding.code, finding.cause, finding.severity, "", message, fix, confidence=finding.confidence)

"""The rules, for `envcheck rules`."""

from __future__ import annotations

import re
from typing import Any, Iterable

from ..findings import FACTS, Rule, cause_order
from ..text import Text
from .layout import COLON, FIX, SEVERITIES


def generic(text: Text, lang: str) -> str:
    """A rule's wording with nothing filled in."""
    return re.sub(r"\{(\w+)[^}]*\}", lambda match: f"<{match[1].replace('gpus', 'GPU')}>", text.say(lang))


def in_order(rules: Iterable[Rule]) -> list[Rule]:
    return sorted(rules, key=lambda rule: (rule.origin != FACTS, cause_order(rule.code, rule.cause), rule.code))


def listing(rules: Iterable[Rule], lang: str) -> str:
    from tabulate import tabulate

    rows = [[rule.code, rule.cause, rule.severity, generic(rule.message, lang)] for rule in in_order(rules)]
    return tabulate(rows, tablefmt="plain", disable_numparse=True) + "\n"


def page(rule: Rule, lang: str) -> str:
    headline = f"{SEVERITIES[rule.severity].say(lang)}[{rule.code}]{COLON.say(lang)}{generic(rule.message, lang)}"
    cause = Text("Cause: ", "原因类别：").say(lang) + rule.cause
    return f"{headline}\n{cause}\n\n{rule.explanation.say(lang)}\n\n{FIX.say(lang)}{generic(rule.fix, lang)}\n"


def as_json(rule: Rule, lang: str) -> dict[str, Any]:
    return {
        "code": rule.code,
        "cause": rule.cause,
        "severity": rule.severity,
        "message": generic(rule.message, lang),
        "explanation": rule.explanation.say(lang),
        "fix": generic(rule.fix, lang),
    }

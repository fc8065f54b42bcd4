"""`envcheck rules`: the list of rules, or one rule's page."""

from __future__ import annotations

from argparse import Namespace

from ..api.judging import rule_named
from ..findings import CAUSES
from ..output import rule_book
from ..result import SCHEMA_VERSION
from ..rules import all_rules
from . import console


def main(options: Namespace) -> int:
    lang, code = console.language(options), options.code
    if code is not None and code not in CAUSES:
        chosen = [rule_named(code)]
        text = rule_book.page(chosen[0], lang)
    else:
        chosen = rule_book.in_order(rule for rule in all_rules().values() if code in (None, rule.cause))
        text = rule_book.listing(chosen, lang)
    if options.json:
        console.show_json({"schema_version": SCHEMA_VERSION, "rules": [rule_book.as_json(one, lang) for one in chosen]})
    else:
        console.show(text)
    return 0

"""The arguments that say how facts are judged: language, strictness, and what to ignore."""

from __future__ import annotations

import re
from typing import Iterable, Iterator

from ..errors import InputError
from ..facts import Facts
from ..facts.software import normalised
from ..findings import CAUSES, Finding, Rule
from ..result import Result
from ..text import LANGUAGES


class Judging:
    """How facts are judged. It is made first, so that a bad argument fails before the slow part."""

    def __init__(self, lang: str = "en", strict: bool = False, ignore: Iterable[str] = ()) -> None:
        if lang not in LANGUAGES:
            raise InputError(f"--lang: {lang!r} is not one of {', '.join(LANGUAGES)}")
        self.lang, self.strict = lang, strict
        self.ignore = {
            _ignored(name.strip()) for listed in as_iterable(ignore) for name in listed.split(",") if name.strip()
        }

    def __call__(self, facts: Facts) -> Result:
        from ..rules import judge  # not at the top, so that a check's workers can start first

        return judge(facts, self.lang, self.strict, self.ignore)

    def ignores(self, finding: Finding) -> bool:
        """For a saved finding whose facts cannot be judged again."""
        scopes = ("", f":{normalised(finding.package)}")
        return any(name + scope in self.ignore for name in (finding.code, finding.cause) for scope in scopes)


def _ignored(entry: str) -> str:
    """CODE or CODE:PACKAGE, with the package spelled as pip compares names."""
    code, colon, package = entry.partition(":")
    if code not in CAUSES:
        rule_named(code)
    if colon and not re.fullmatch(r"[\w.-]+", package):
        raise InputError(f"--ignore: {entry!r} needs a package's name after the colon")
    return code + colon + normalised(package)


def rule_named(code: str) -> Rule:
    from ..rules import all_rules

    rules = all_rules()
    if code not in rules:
        import difflib

        near = " or ".join(difflib.get_close_matches(code, rules, n=2))
        raise InputError(f"no rule is named {code!r}; " + (f"did you mean {near}?" if near else "see `envcheck rules`"))
    return rules[code]


def rule_variables() -> Iterator[str]:
    """Those that the rules for a machine declare. The rules are loaded when the first one is asked for."""
    from ..rules import all_rules

    for rule in all_rules(Facts("live")).values():
        yield from rule.variables


def as_iterable(values: Iterable[str]) -> Iterable[str]:
    """A lone string stands for itself, not for its characters."""
    return [values] if isinstance(values, str) else values

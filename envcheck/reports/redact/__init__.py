"""Replace with aliases all that is not known to be harmless. docs/tickets.md says what is."""

from __future__ import annotations

import re
from dataclasses import replace

from ...facts import Facts
from .addresses import hide_addresses
from .aliases import Aliases
from .paths import hide_path, starts_path
from .stretches import only_stretches
from .uuids import Uuids
from .values import hide_value, hide_values
from .vocabulary import NUMBER, VERSION, is_plain_word
from .walk import Place, rewrite, strings
from .words import hide_words

__all__ = ["redact"]

# Only these fields are trusted: they hold the words of envcheck, NVIDIA or the system. A new field is private.
NAMES = {
    "Facts": "redacted",
    "Host": "os kernel machine libc jetson",
    "Hardware": "modules module_kernels acs_bridges",
    "Gpu": "name uuid",
    "Event": "signature",
}
NAME = re.compile(r"[\w ()/:.+-]*")
RELEASE = re.compile(r"([0-9]{1,2}(?:\.[0-9]+)*(?:\.?(?:post|dev|rc|a|b)[0-9]*)*)(|\+.*)")
PATHS = {"path", "executable", "prefix", "folder", "home", "shadowing", "searched", "needed_by", "broken"}
PROSE = {"detail", "output", "text"}
PATH_VARIABLE = re.compile(r"(?:PATH|HOME|PREFIX|DIR|DIRECTORY|ROOT|PRELOAD)(?:_V[0-9_]+)?$", re.IGNORECASE)
# A colon parts the items of a list, unless it follows a drive letter.
LIST_ITEM = re.compile(r'(?:[A-Za-z]:(?=[/\\]))?[^:;"]+')
PRELOAD_ITEM = re.compile(r"[^: ]+")


def redact(facts: Facts) -> Facts:
    """One secret has one alias throughout."""
    redactor = _Redactor(facts)
    facts = replace(facts, logs=tuple(only_stretches(log, redactor.hide_values) for log in facts.logs))
    facts = rewrite(rewrite(facts, redactor.change), Uuids(redactor.aliases, facts.gpus).change)
    return replace(facts, redacted=tuple(sorted({*facts.redacted, *redactor.aliases.kinds})))


def _is_path(place: Place, text: str) -> bool:
    """Whether all of it is one, spaces included."""
    if place.field in PATHS:
        return "://" not in text
    return not place.key and place.field not in PROSE and starts_path(text) and not re.search("[:\n]", text[2:])


class _Redactor:
    def __init__(self, facts: Facts) -> None:
        found = strings(facts)
        self.aliases = Aliases((text for _, text in found), fold_case=facts.host.system == "windows")
        for kind, name in (("user", facts.host.user), ("host", facts.host.hostname)):
            alias = self.aliases.of(kind, name)
            for form in (name, name.rpartition("\\")[2].partition(".")[0]):  # without the domain
                if not is_plain_word(form) and not NUMBER.fullmatch(form):
                    self.aliases.add_own_name(form, alias)
        stated = (text for place, text in found if place.field in ("version", "cuda", "cudnn", "values"))
        self.versions = set(filter(VERSION.fullmatch, stated))

    def change(self, place: Place, text: str) -> str:
        if place.record == "Host" and place.field in ("user", "hostname"):
            return self.aliases.of(place.field[:4], text)
        if (
            place.field in NAMES.get(place.record, "").split()
            and NAME.fullmatch(text)
            and not self.aliases.has_own_name(text)
        ):
            return text
        if place.field == "version" and (version := RELEASE.fullmatch(text)):
            return version[1] + hide_words(version[2], self.aliases)  # a local label can name a company
        if place.field == "values" and place.key and text.isdigit():
            return text  # a pattern read it, so its meaning is known
        text = hide_addresses(text, self.aliases, self.versions)
        if _is_path(place, text):
            return hide_path(text, self.aliases)
        if place.key and PATH_VARIABLE.search(place.key) and "://" not in text:
            items = PRELOAD_ITEM if place.key.endswith("PRELOAD") else LIST_ITEM
            return items.sub(lambda item: hide_path(item[0], self.aliases), text)
        if place.key and place.field != "values":
            text = hide_value(place.key, text, self.aliases)
        return hide_words(hide_values(text, self.aliases), self.aliases)

    def hide_values(self, text: str) -> str:
        return hide_values(hide_addresses(text, self.aliases, self.versions), self.aliases)

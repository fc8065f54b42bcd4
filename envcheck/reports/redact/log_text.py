"""Cut text from a log down to the fixed words of known messages, and their typed values. The rest can be anything."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from typing import Callable, Iterator, Mapping, Tuple, cast

from ...facts import Event
from ...knowledge import load
from ...logs.clean import plain
from ...logs.families import failing_lines
from ...logs.passage import Passage, Placed
from ...logs.search_index import index
from ...logs.statements import statements
from ...output.sanitize import printable
from . import vocabulary

Span = Tuple[int, int]

GAP = "..."
WORD = re.compile(r"\w(?:[\w.+-]*\w)?", re.ASCII)
PUNCTUATION = re.compile(r"""[\s:;,.'"`()\[\]=*\\]{0,8}|\s*""")
SIDE = r"\s*(?:-?[0-9]{1,13}|[*?]|None)?\s*"
# The values in a phrase of matrix/phrases.json: the form of each, and for a name, whether it is public.
FORMS = {
    "n": r"-?[0-9]{1,9}(?:\.[0-9]{1,6})?",  # shorter than a telephone number
    "elements": r"[0-9]{1,13}",
    "size": r"[0-9]{1,15}(?:\.[0-9]{1,6})? ?(?:[KMGT]i?B|bytes)",
    "shape": rf"(?:torch\.Size\()?[\[(]{SIDE}(?:[,x]{SIDE}){{0,7}}[\])]\)?|[0-9]{{1,9}}(?:x[0-9]{{1,9}}){{1,4}}",
    "version": r"[0-9]{1,4}(?:\.[0-9]{1,3}){1,3}(?:\.?(?:post|dev|rc|a|b)[0-9]{1,8})?(?:\+c[pu][u0-9]{1,3})?",
    "library": r"[\w.+-]{1,100}\.(?:so(?:\.[0-9]{1,4}){0,4}|dll|pyd)",
    "exception": r"[A-Z]\w{1,50}(?:Error|Exception|Warning)|Exception",
    "name": r"<\w+>|\w(?:[\w.:/\\-]{0,200}\w)?",
}
PUBLIC: dict[str, Callable[[str], bool]] = {
    "library": vocabulary.is_library,
    "exception": vocabulary.is_exception,
    "name": vocabulary.is_identifier,
    "module": vocabulary.is_module,
}
LONGEST_WORD = 300
FIRST_WORDS = 3  # of a phrase must be there. Releases word the rest differently, and a terminal cuts it


@lru_cache(maxsize=256)  # the events of a line share its text
def recognised(text: str) -> str:
    """With `...` for all else, however long."""
    if not text:
        return ""
    text = printable(text)
    passage = Passage(list(range(text.count("\n") + 1)), text, plain(text))
    pieces, done = [], 0
    for start, end in sorted({*_of_rows(passage), *_of_statements(passage), *_of_phrases(passage.text)}):
        if end > done:
            pieces += [_left_out(text[done:start]), text[max(start, done) : end]]
            done = end
    return "".join([*pieces, _left_out(text[done:])]).strip()


def _left_out(text: str) -> str:
    if PUNCTUATION.fullmatch(text):
        return text
    closing = text[: len(text) - len(text.lstrip("'\"`)]"))][:2]
    return closing + (f" {GAP}\n" if "\n" in text else f" {GAP} ")


def _of_rows(passage: Passage) -> Iterator[Span]:
    """The messages that `explain` knows."""
    for pattern in index().candidates(passage.squeezed):
        for match in pattern.matches(passage):
            yield from pattern.fixed_spans(passage, match)
            yield from _words(passage.text, match.start, match.end, match.values, lambda word: False)


def _of_statements(passage: Passage) -> Iterator[Span]:
    """What the text says of versions and cards, and the words that put a failing line in a family."""
    for event in chain(*statements(passage), *failing_lines(passage)):
        start, match = cast(Placed, event.quote).place, event.quote.match
        if not re.search(r"[/\\]", match):  # a user or a folder may be named like a package
            values = without_private_releases(event).values
            yield from _words(passage.text, start, start + len(match), values, vocabulary.is_term)


def without_private_releases(event: Event) -> Event:
    """pip lists the releases on an index, which may be a company's own."""
    if event.signature != "says-no-release" or vocabulary.is_public(event.values.get("package", "")):
        return event
    hidden: dict[str, str] = {name: GAP for name in ("wanted", "oldest", "newest") if name in event.values}
    return replace(event, values={**event.values, **hidden})


def _words(text: str, start: int, end: int, values: Mapping[str, str], is_kept: Callable[[str], bool]) -> list[Span]:
    """Of one match: its values if they are numbers or public, and the other words that `is_kept`."""
    read = {word for value in values.values() for word in WORD.findall(value)}

    def is_value(word: str) -> bool:
        is_number = word in values.values() and re.fullmatch("[0-9.]+", word)
        return bool(is_number) or (word.startswith(tuple(read)) and vocabulary.is_public(word))

    words = WORD.finditer(text, max(start - LONGEST_WORD, 0), end + LONGEST_WORD)  # a match may end inside one
    return [word.span() for word in words if start <= word.start() < end and (is_value(word[0]) or is_kept(word[0]))]


def _of_phrases(text: str) -> Iterator[Span]:
    """Common errors that `explain` needs no row for. One name that is not public hides all values of its phrase."""
    for expression, kinds in _phrases():
        for found in expression.finditer(text):
            values = [(kind, group) for group, kind in enumerate(kinds, 1) if found[group]]
            are_public = all(PUBLIC[kind](found[group]) for kind, group in values if kind in PUBLIC)
            edges = [found.start(), *(edge for _, group in values if not are_public for edge in found.span(group))]
            spans = zip(edges[::2], [*edges[1::2], found.end()])
            yield from (span for span in spans if are_public or re.search(r"[A-Za-z]{2}", text[slice(*span)]))


@lru_cache(maxsize=None)
def _phrases() -> list[tuple[re.Pattern[str], list[str]]]:
    """Each with the kinds of its values."""
    compiled = []
    for phrase in chain(*load("phrases")["phrases"].values()):
        words = [re.sub(r"\{(.*?)\}|.", _expression, word) for word in re.findall(r"(?:\{.*?\}|\S)+", phrase)]
        first, rest = r"\s*".join(words[:FIRST_WORDS]), words[FIRST_WORDS:]
        whole = first + "".join(rf"(?:\s*{word}" for word in rest) + ")?" * len(rest)
        expression = re.compile(rf"(?<![\w-]){whole}(?!(?<=\w)\w|(?<=[0-9])\.[0-9])", re.ASCII)
        compiled.append((expression, re.findall(r"\{(\w+)\}", phrase)))
    return compiled


def _expression(part: re.Match[str]) -> str:
    if part[1] is None:
        return {"'": "['\"`]?", "/": r"[/\\]+"}.get(part[0], re.escape(part[0]))
    if "|" in part[1]:
        return f"(?:{'|'.join(map(re.escape, part[1].split('|')))})"
    return f"({FORMS.get(part[1], FORMS['name'])})"

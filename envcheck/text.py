"""A sentence in each of our languages, and text out of a user's file."""

from __future__ import annotations

from typing import Any, Iterable, NamedTuple, Union

LANGUAGES = ("en", "zh")
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_32", "gb18030"]
# Colours, cursor moves, window titles and links, and the switch back to ASCII.
ESCAPES = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|\(B)"


class Text(NamedTuple):
    """Call it to fill its `{placeholders}`. A value that is itself a Text is taken in the same language."""

    en: str
    zh: str

    def __call__(self, **values: Any) -> Text:
        return Text(*(self.say(lang).format_map(_Values(lang, values)) for lang in LANGUAGES))

    def say(self, lang: str) -> str:
        return self.zh if lang == "zh" else self.en


AND = Text(" and ", " 和 ")
SEMICOLON = Text("; ", "；")

Words = Union[Text, str]  # a plain string, such as a line from the machine, is the same in every language


class _Values:
    def __init__(self, lang: str, values: dict[str, Any]) -> None:
        self.lang, self.values = lang, values

    def __getitem__(self, name: str) -> Any:
        value = self.values[name]
        return value.say(self.lang) if isinstance(value, Text) else value


def say(words: Words, lang: str) -> str:
    return words.say(lang) if isinstance(words, Text) else words


def joined(parts: Iterable[Words], separator: Text = Text(", ", "、")) -> Text:  # noqa: B008
    items = list(parts)
    return Text(*(separator.say(lang).join(say(item, lang) for item in items) for lang in LANGUAGES))


def listed(parts: Iterable[Words]) -> Text:
    """A, B and C."""
    *first, last = [*parts] or [""]
    return joined([joined(first), last], AND) if first else joined([last])


def sentences(*parts: Words) -> Text:
    return joined((part for part in parts if part), Text(" ", ""))


def size(count: float) -> str:
    return f"{count / 2**30:.1f} GiB" if count >= 2**30 else f"{count / 2**20:.0f} MiB"


def encoding_of(data: bytes) -> str:
    """The codec of a file, or of its first whole lines."""
    import charset_normalizer

    # The default threshold rejects Chinese beside a traceback. A charset that a log mentions is not its own.
    best = charset_normalizer.from_bytes(data, threshold=0.5, cp_isolation=ENCODINGS, preemptive_behaviour=False).best()
    return best.encoding if best else "utf_8"


def decode(data: bytes) -> str:
    return data.decode(encoding_of(data), errors="replace").lstrip("\ufeff")

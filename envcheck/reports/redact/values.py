"""The values in command lines, key=value lists and mappings. Each is hidden unless it is known to be harmless."""

from __future__ import annotations

import re

from .aliases import ALIAS, Aliases
from .paths import URL, starts_path
from .vocabulary import HAN, VERSION, is_public, is_setting, listed, names_product

QUOTE = r"""(?:\\{0,3}["'“”‘’]){0,2}"""  # escaped in JSON, doubled in CSV
NAME = r"(?<![\w.-])[\w.-]{1,80}"
# Under these labels even an ordinary word, a version or a package's name is hidden.
SECRET = (
    r"pass(?:w(?:or)?d|phrase|code)|(?<!ward )(?<![a-z])(?:pass|pwd?|[as]k|pin|otp|auth)|secret|credentials?|cookie"
    r"|bearer|authorization|(?<!pad_)(?<![be]os_)(?<!unk_)token|(?:api|access|[_-])key|密码|口令|密钥|令牌|验证码"
)
KINDS = {
    "token": re.compile(rf"(?:{SECRET})$", re.IGNORECASE),
    "user": re.compile(r"(?:user_?(?:name)?|logname|login|account|账号|帐号|用户名?)$", re.IGNORECASE),
    "host": re.compile(r"(?:host_?(?:name)?|node_?(?:name|list)|master_addr|主机名)$", re.IGNORECASE),
}
# What may stand between such a label and its value in a sentence, a tag or a pair.
IS = rf""" is | ?[是为][ :：]*|>|["'], ?(?=["'])| (?=["'0-9])|(?<=word|[A-Z_]{{4}}) |(?<=[{HAN}]) ?(?=[!-~])"""
FORMS = {
    "url": f"(?P<url>{URL.pattern})",  # paths.py has its parts
    "--name value, also in Python's list": r"""(?<![^\s"'\[(,])(?P<flag>--?[A-Za-z][\w.-]{0,60})"""
    rf"""(?:[ ]{{1,4}}|{QUOTE},[ ]?(?=\\*["']))(?!{QUOTE}--?[A-Za-z])""",
    "name=value": rf"(?P<assigned>{NAME}){QUOTE}\]?[ ]{{0,40}}(?:=>|:=|[=＝](?!=))[ \t]{{0,4}}",
    "'name': value": rf"""(?P<key>{NAME})(?=\\*["'“”‘’]){QUOTE}[ ]?:[ ]{{0,4}}""",
    "name: value": rf"(?P<said>{NAME})[ ]{{0,40}}(?::(?!:)|：)[ \t]{{0,40}}",
    "the password is value": rf"(?P<told>(?i:{SECRET}|user|账号|用户名))(?:{IS})",
    "Bearer value": r"(?P<scheme>\b(?:Bearer|Basic))[ ](?=\S{8})",
}
LABEL = re.compile("|".join(FORMS.values()))
VALUE = re.compile(
    r"""(?P<quote>""(?=[^\s,}])|\\{0,3}["'])(?P<quoted>.{0,500}?)(?P=quote)(?![^\s,;:.)\]}/>"'\\])"""
    r"|[“‘](?P<curly>[^\n”’]{0,2000})[”’]"
    r"|[\[(](?P<list>[^\n\[\](){}=:]{0,500})[\])](?![^\s,;.)\]}])"
    # It ends at a space or at the next label, and leaves the closing marks to the text around it.
    r"""|(?!\{["'\\ ]|[\[(]+[{"'])(?P<bare>[^\s，。]{1,300}?)"""
    r"""(?=[,;&][A-Za-z_][\w.-]{0,60}=|[,;:.)\]}"']{0,8}(?:[\s，。]|$))"""
)
PHRASE = re.compile(r"(?P<bare>[^\s\"'](?:(?![,;] |[，。]| [\w-]+[=:]).)*)")
LAST_WORD = re.compile(r"[\"']?(?:[,}]|[ \r]*(?:\n|$))")
VARIABLE = re.compile(r"(?:[A-Z][A-Z_]{2,60}|arch|device)=[^=]")
ITEM = re.compile(r"""[^\s,:/\\"'<>=]+""")


def hide_values(text: str, aliases: Aliases) -> str:
    pieces, done, at = [], 0, 0
    while label := LABEL.search(text, at):
        at, form = label.end(), str(label.lastgroup)
        if form == "url":
            continue
        name = label[form].lstrip("-")
        kind = "token" if form == "scheme" else _private_kind(name)
        if not kind and form == "said" and not _is_key(name):
            continue
        several_words = kind == "token" and (form == "said" or label[0].endswith(" is "))
        found = (several_words and PHRASE.match(text, at)) or VALUE.match(text, at)
        if not found:
            continue
        start, end = found.span(str(found.lastgroup))
        value = text[start:end]
        if not kind and form == "flag" and VARIABLE.match(value):  # -e NAME=value has a label of its own
            continue
        if not kind and form == "said" and not _is_entry(value, text, found.end()):
            continue
        if kind or not is_harmless(name, value):
            pieces += [text[done:start], aliases.of(kind or "token", value)]
            done, at = end, found.end()
    return "".join(pieces) + text[done:]


def hide_value(label: str, value: str, aliases: Aliases) -> str:
    kind = _private_kind(label)
    return aliases.of(kind or "token", value) if kind or not is_harmless(label, value) else value


def _private_kind(label: str) -> str:
    return next((kind for kind, ending in KINDS.items() if ending.search(label)), "")


def _is_key(label: str) -> bool:
    """A colon also stands in sentences, times and places in a file. There, each word is judged alone."""
    is_name = re.fullmatch(r"[^\W\d][\w-]+", label) and not ALIAS.fullmatch(label)
    return bool(is_name) and not label.endswith(("Error", "Exception", "Warning"))


def _is_entry(value: str, text: str, end: int) -> bool:
    return not VERSION.fullmatch(value) and (value.isdigit() or bool(LAST_WORD.match(text, end)))


def is_harmless(label: str, value: str) -> bool:
    """If so, its words, its path or its URL are still redacted as they would be in a sentence."""
    if is_setting(label) or starts_path(value) or URL.match(value):
        return True
    items = ITEM.findall(value)
    if names_product(value):
        return "/" in value or all(map(is_public, items))
    return all(_is_harmless_item(item) for item in items)


def _is_harmless_item(item: str) -> bool:
    is_version = VERSION.fullmatch(item) and item.count(".") > 1  # 12.4 could be any number
    return bool(is_version or ALIAS.fullmatch(item) or item.lower() in listed("constants"))

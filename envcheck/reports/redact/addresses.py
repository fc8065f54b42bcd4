"""IP and MAC addresses. cuRAND 10.3.0.86 has an address's form, so the words around it decide."""

from __future__ import annotations

import ipaddress
import re
from typing import Container

from .aliases import Aliases

MAC = re.compile(
    r"(?<![0-9a-z])(?:[0-9a-f]{2}(?::[0-9a-f]{2}){5,19}|[0-9a-f]{2}(?:-[0-9a-f]{2}){5}|(?:enx|wlx)[0-9a-f]{12})"
    r"(?![0-9a-z])",
    re.IGNORECASE,
)
# Addresses in use start with 2, 3 or f. That spares PCI addresses and C++'s c10::.
IPV6 = re.compile(r"(?<![0-9a-z])[23f][0-9a-f]{3}(?::[0-9a-f]{0,4}){2,7}(?![0-9a-z])", re.IGNORECASE)
IPV4 = re.compile(r"(?<![0-9])(?<![0-9]\.)(?<!\.so\.)[0-9]{1,3}(?:\.[0-9]{1,3}){3}(?![0-9]|\.[0-9])")
CLUE = re.compile(
    r"(?P<network>://|@|addr|host|connect|socket|endpoint|server|proxy|peer|地址|\b(?:ip|inet|ping|eth[0-9]|node)\b)"
    r"|version|版本|release|kernel|wsl|==|>=|<=|~=|nvidia|\bcu[a-z]{2}|\bnv[a-z]{3}|\blib[a-z]|tensorrt|opencv|\bv$"
    r"|expect(?:ing|ed) [0-9.]{7,15},? (?:but )?got|expect(?:ing|ed)",
    re.IGNORECASE | re.ASCII,
)
PORT = re.compile(r"(?::|<|['\"], ?| port )[0-9]{2,5}(?![0-9.])")
SUFFIX = re.compile(r"[-_+.](?:cu|post|dev|py|microsoft)")
GAP = re.compile(r"[\w.-]{0,30}[ :=|/\\\"'(\[,]{0,60}(?:(?:is|was|v) ?)?[(\"']?", re.ASCII)
CLUE_REACH = 80


def hide_addresses(text: str, aliases: Aliases, versions: Container[str]) -> str:
    """`versions` are those that the report states elsewhere."""

    def ipv4(match: re.Match[str]) -> str:
        private = _tells_of_a_machine(match[0]) and not _is_version(match, versions)
        return aliases.of("ip", match[0]) if private else match[0]

    text = IPV6.sub(lambda match: aliases.of("ip", match[0]) if _tells_of_a_machine(match[0]) else match[0], text)
    text = MAC.sub(lambda match: aliases.of("mac", match[0].lower()), text)
    return IPV4.sub(ipv4, text)


def _tells_of_a_machine(text: str) -> bool:
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return False
    return not (address.is_loopback or address.is_unspecified)


def _is_version(match: re.Match[str], versions: Container[str]) -> bool:
    text, (start, end) = match.string, match.span()
    if PORT.match(text, end):
        return False
    first, second, third, _ = map(int, match[0].split("."))
    if first > 30:
        return False
    if match[0] in versions or SUFFIX.match(text, end):
        return True
    before = text[max(start - CLUE_REACH, 0) : start].rpartition("\n")[2]
    for clue in list(CLUE.finditer(before))[-1:]:
        if clue["network"]:
            return False
        if GAP.fullmatch(before, clue.end()):
            return True
    # With no clue: the small numbers of a release, outside the private network 10.
    return first != 10 and first < 14 and second < 30 and third < 10

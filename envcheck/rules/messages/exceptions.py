"""The exception that ended a program, judged by its class, its place and its words when no pattern knows it."""

from __future__ import annotations

import re
from typing import Any

from ...facts import Event
from ...findings import Draft, Fix
from ...tables import messages
from ...text import Text
from . import packages
from .case import BY_EXCEPTION, FRAMEWORKS, LIKELY, POSSIBLE, RULES, Case

EXCEPTION = "log-python-exception"
IF_RIGHT = Text("If they are right, the fault lies in a package.", "若它们没有问题，则问题在软件包。")

ABOUT_THE_STACK = re.compile(
    r"(?<![/\\_])(cuda|cudnn|cublas|nccl|gpu|nvidia|driver|device(?!$)|version|kernel\b)", re.I
)
# These pass on a failure that happened elsewhere.
PASSED_ON = re.compile(
    r"\b(died|dead|exited|terminated|killed|abort|signal|root cause|see above|initiali[sz]ation failed|timed? ?out"
    r"|in user code|internal|broken pipe|failed to (start|init|import))",
    re.I,
)
ABOUT_DATA = re.compile(
    r"shape|\bdim|\b[0-9]-?D\b|\bsize|\baxis|tensor|dtype|data type|\bind(ex|ices)|label|batch|length|divisible"
    r"|sequence|\bpath|\bfile|director|exist|config|dataset|image|argument|\binput|variable|NoneType|empty"
    r"|implemented for|路径|文件|不存在|数据|参数",
    re.I,
)
# Wherever these are raised, they come from data, files or settings.
OF_DATA = re.compile(
    r"(Unicode\w+|JSONDecode|FileNotFound|FileExists|Permission|IsADirectory|NotADirectory|Scanner|Parser|Unpickling"
    r"|ZeroDivision|Recursion|HFValidation|InvalidArgument|OutOfRange|LinAlg|Connection|HTTP|URL|SSL|Proxy)Error"
)
# Within a package, these may also be a clash of versions or its own check of the machine.
OF_CODE = re.compile(r"(Key|Index|Name|UnboundLocal|Type|Value|Attribute|Assertion|Syntax|Indentation|Overflow)Error")
NO_ATTRIBUTE = re.compile(r"'([\w.-]+)'(?: object)? has no attribute")
BAD_CALL = re.compile(r"positional arg|unexpected keyword|incompatible (function|constructor) arguments")
PLAIN_OBJECTS = ("NoneType", "list", "dict", "tuple", "str", "int", "float", "bool", "bytes", "numpy.ndarray")
# An attribute missing from one of these means that the code has the wrong object.
PLAIN_VALUES = ("numpy.", "torch.Size", "torch.dtype", "torch.device", "torch.return_types", "pandas.", "cv2.")


def _message(event: Event) -> str:
    return event.quote.text.partition(event.values["kind"])[2]


def _blames_packages(event: Event) -> bool:
    """A released package has no syntax error or bad call of its own: it meets another Python or package."""
    kind, owner = event.values["kind"], NO_ATTRIBUTE.search(_message(event))
    lacks_attribute = kind == "AttributeError" and owner is not None and owner[1] not in PLAIN_OBJECTS
    unfit = (
        kind in ("SyntaxError", "NameError", "UnboundLocalError")
        or lacks_attribute
        or (kind == "TypeError" and bool(BAD_CALL.search(_message(event))))
    )
    return kind == "ImportError" or (event.values["place"] == "package" and unfit)


def _owning_package(event: Event) -> str:
    """Python names a compiled class with its package. What such a class lacks, another release of it has."""
    owner = NO_ATTRIBUTE.search(_message(event)) if event.values["kind"] == "AttributeError" else None
    if not owner or "." not in owner[1] or owner[1].startswith(PLAIN_VALUES):
        return ""
    package = owner[1].partition(".")[0]
    return package if package in FRAMEWORKS or messages.supplier(package) else ""


def _blames_program(event: Event) -> str:
    """How sure that is. Empty if it does not."""
    kind, message, own = event.values["kind"], _message(event), event.values["place"] == "own"
    if OF_DATA.fullmatch(kind) or kind == "cv2.error" or "[Errno 28]" in message:
        return LIKELY
    if PASSED_ON.search(message):
        return ""
    if OF_CODE.fullmatch(kind):
        # A package checks its input on purpose with these two. The others are accidents, often of versions.
        checked = kind in ("ValueError", "AssertionError") and ABOUT_DATA.search(message)
        return LIKELY if own or checked else POSSIBLE
    return POSSIBLE if ABOUT_DATA.search(message) else ""


def last_exception(case: Case) -> list[Draft]:
    if case.has("vague") or case.unknown_failures:
        return []
    # Paddle words its checks of the machine in the same way as those of a tensor.
    checks = [event for event in case.all("operator-check") if not ABOUT_THE_STACK.search(event.quote.text)]
    return case.report("log-tensor-misuse", *checks, confidence=POSSIBLE, rank=BY_EXCEPTION) + _by_class(case)


def _by_class(case: Case) -> list[Draft]:
    if not case.raised:
        return []
    last = next((event for event in case.raised if event.values["kind"] == "ImportError"), case.raised[-1])
    raiser, caller = (last.values.get(role, "") for role in ("raiser", "caller"))
    if _blames_packages(last) and case.outlived(last):
        return []
    owner = _owning_package(last)
    if owner and not case.outlived(last):
        user = next((name for name in (raiser, caller) if name != owner), "")
        return packages.skew(case, last, owner, user, confidence=LIKELY, rank=BY_EXCEPTION)
    if _blames_packages(last) and raiser and caller:
        return packages.skew(case, last, raiser, caller, confidence=LIKELY, rank=BY_EXCEPTION)
    upgrade = packages.upgrade(case, raiser)
    if _blames_packages(last):
        details: dict[str, Any] = {"message": packages.SOME_PACKAGE, "fix": upgrade, "rank": BY_EXCEPTION}
        return case.report(packages.VERSIONS, last, confidence=POSSIBLE, **details)
    confidence = "" if ABOUT_THE_STACK.search(_message(last)) else _blames_program(last)
    if not confidence:
        return []
    fix = Fix(RULES[EXCEPTION].fix, IF_RIGHT, upgrade) if upgrade and confidence == POSSIBLE else None
    return case.report(EXCEPTION, last, confidence=confidence, fix=fix, kind=last.values["kind"], rank=BY_EXCEPTION)

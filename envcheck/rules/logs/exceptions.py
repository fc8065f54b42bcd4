"""The exception that ended a program, judged by its class, its place and its words when no pattern knows it."""

from __future__ import annotations

import re
from typing import Any

from ...facts import Event
from ...findings import EXCEPTION, Draft, Fix
from ...tables import messages
from ...text import Text
from . import packages
from .log_view import FRAMEWORKS, LIKELY, POSSIBLE, RULES, LogView

IN_PROGRAM = "log-python-exception"
IN_PACKAGE = Text("`{name}` failed in its own code ({kind})", "`{name}` 在其自身代码中出错（{kind}）")
IF_IT_STAYS = Text(
    "If the error stays, check the settings that you give it, and report the traceback to that project.",
    "若错误依旧，请检查传给它的设置，并把回溯反馈给该项目。",
)
OR_GO_BACK = Text(
    "If the error stays, go back to the releases from before the upgrade.", "若错误依旧，请退回升级前的版本。"
)
IF_RIGHT = Text("If they are right, the fault lies in a package.", "若它们没有问题，则问题在软件包。")

# Wherever these are raised, they come from data, files or settings.
OF_DATA = re.compile(
    r"(Unicode\w+|JSONDecode|FileNotFound|FileExists|Permission|IsADirectory|NotADirectory|Scanner|Parser|Unpickling"
    r"|ZeroDivision|Recursion|HFValidation|InvalidArgument|OutOfRange|LinAlg|Connection|HTTP|URL|SSL|Proxy)Error"
)
# A package raises these where it has met a case that it was not written for.
OF_PACKAGE = ("AssertionError", "NotImplementedError", "RuntimeError")
# Within a package, these may also be a clash of versions or its own check of the machine.
OF_CODE = re.compile(r"(Key|Index|Name|UnboundLocal|Type|Value|Attribute|Assertion|Syntax|Indentation|Overflow)Error")


def _blames_packages(event: Event) -> bool:
    """A released package has no syntax error or bad call of its own: it meets another Python or package."""
    kind = event.values["kind"]
    unfit = kind in ("SyntaxError", "NameError", "UnboundLocalError") or {"odd_object", "bad_call"} & {*event.values}
    return kind == "ImportError" or (event.values["place"] == "package" and bool(unfit))


def _owning_package(event: Event) -> str:
    """Python names a compiled class with its package. What such a class lacks, another release of it has."""
    package = event.values.get("class_of", "")
    return package if package in FRAMEWORKS or messages.supplier(package) else ""


def _blames_program(event: Event) -> str:
    """How sure that is. Empty if it does not."""
    kind, own = event.values["kind"], event.values["place"] == "own"
    if OF_DATA.fullmatch(kind) or kind == "cv2.error":
        return LIKELY
    if "passed_on" in event.values:
        return ""
    if OF_CODE.fullmatch(kind):
        # A package checks its input on purpose with these two. The others are accidents, often of versions.
        checked = kind in ("ValueError", "AssertionError") and "of_data" in event.values
        return LIKELY if own or (checked and "in_binding" not in event.values) else POSSIBLE
    return POSSIBLE if "of_data" in event.values else ""


def last_exception(view: LogView) -> list[Draft]:
    if view.has("vague") or view.unknown_failures:
        return []
    # Paddle words its checks of the machine in the same way as those of a tensor.
    checks = [event for event in view.all("operator-check") if "of_stack" not in event.values]
    return view.report("log-tensor-misuse", *checks, confidence=POSSIBLE, origin=EXCEPTION) + _by_class(view)


def _by_class(view: LogView) -> list[Draft]:
    if not view.raised:
        return []
    last = next((event for event in view.raised if event.values["kind"] == "ImportError"), view.raised[-1])
    raiser, caller = (last.values.get(role, "") for role in ("raiser", "caller"))
    if _blames_packages(last) and view.outlived(last):
        return []
    owner = _owning_package(last)
    if owner and not view.outlived(last):
        user = next((name for name in (raiser, caller) if name != owner), "")
        return packages.skew(view, last, owner, user, confidence=LIKELY, origin=EXCEPTION)
    if _blames_packages(last) and raiser and caller:
        return packages.skew(view, last, raiser, caller, confidence=LIKELY, origin=EXCEPTION)
    if _blames_packages(last):
        fix = packages.upgrade(view, last, raiser)
        return view.report(
            packages.VERSIONS, last, confidence=POSSIBLE, message=packages.SOME_PACKAGE, fix=fix, origin=EXCEPTION
        )
    details: dict[str, Any] = {"kind": last.values["kind"], "origin": EXCEPTION}
    owner = next((name for name in (raiser, caller) if name not in FRAMEWORKS), "")
    upgrade = packages.upgrade(view, last, owner)
    confidence = "" if "of_stack" in last.values else _blames_program(last)
    # A clone's user edits its settings and feeds it data all day. An installed package should cope with both.
    is_vague = not {"of_data", "cloned", "of_stack", "passed_on"} & {*last.values}
    is_own_fault = upgrade and owner == raiser and is_vague and last.values["kind"] in OF_PACKAGE
    is_new = upgrade and view.has("after-upgrade") and confidence != LIKELY and "passed_on" not in last.values
    if (is_own_fault or is_new) and not view.outlived(last):
        fix = Fix(upgrade, OR_GO_BACK if is_new else IF_IT_STAYS)
        return view.report(
            packages.VERSIONS, last, confidence=POSSIBLE, message=IN_PACKAGE, fix=fix, name=owner, **details
        )
    if not confidence:
        return []
    fix = Fix(RULES[IN_PROGRAM].fix, IF_RIGHT, upgrade) if upgrade and confidence == POSSIBLE else None
    return view.report(IN_PROGRAM, last, confidence=confidence, fix=fix, **details)

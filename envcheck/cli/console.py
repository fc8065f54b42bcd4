"""The terminal: its language, its encoding, and a line of progress."""

from __future__ import annotations

import contextlib
import json
import os
import sys
import threading
from argparse import Namespace
from typing import Any, Callable, Iterator, TextIO

from ..errors import InputError
from ..output.sanitize import one_line

CHINESE = 0x04  # Windows' primary language id
PROGRESS_WIDTH = 60


def locale_language() -> str:
    locale = next(filter(None, map(os.environ.get, ("LC_ALL", "LC_MESSAGES", "LANG"))), "")
    if locale.partition(".")[0] not in ("C", "POSIX"):
        locale = os.environ.get("LANGUAGE") or locale
    if not locale and sys.platform == "win32":
        import ctypes

        return "zh" if ctypes.windll.kernel32.GetUserDefaultUILanguage() & 0x3FF == CHINESE else "en"
    return "zh" if locale.lower().startswith("zh") else "en"


def readable_language(lang: str) -> str:
    """English, where Chinese would come out as question marks."""
    try:
        "中文".encode(getattr(sys.stdout, "encoding", None) or "utf-8")
    except (UnicodeError, LookupError):
        return "en"
    return lang


def language(options: Namespace) -> str:
    return str(options.lang) if options.json else readable_language(options.lang)


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty() and os.environ.get("TERM") != "dumb"


def has_colour(stream: TextIO | None = None) -> bool:
    understood = sys.platform != "win32" or "WT_SESSION" in os.environ
    return understood and is_terminal(stream or sys.stdout) and not os.environ.get("NO_COLOR")


def _write(stream: TextIO | None, text: str) -> None:
    if stream is None:
        return
    encoding = getattr(stream, "encoding", None) or "utf-8"
    try:
        stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
        stream.flush()
    except OSError:
        # Or Python would try again as it exits, and print a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        raise


def show(text: str) -> None:
    try:
        _write(sys.stdout, text)
    except BrokenPipeError:
        pass  # the reader has seen enough; the exit status is still the verdict
    except OSError as error:
        raise InputError(f"cannot write the output: {error.strerror}") from None


def show_json(value: Any) -> None:
    show(json.dumps(value, indent=1) + "\n")


def tell(text: str) -> None:
    with contextlib.suppress(OSError):
        _write(sys.stderr, text)


def ask_to_paste(what: str) -> None:
    if is_terminal(sys.stdin):
        tell(f"Paste the {what}, then press {'Ctrl-Z and Enter' if os.name == 'nt' else 'Ctrl-D'}.\n")


@contextlib.contextmanager
def progress() -> Iterator[Callable[[str], None] | None]:
    if not is_terminal(sys.stderr):
        yield None
        return
    lock = threading.Lock()

    def update(text: str) -> None:
        with lock:
            tell(f"\r{one_line(text)[:PROGRESS_WIDTH]:<{PROGRESS_WIDTH}}\r")

    try:
        yield update
    finally:
        update("")

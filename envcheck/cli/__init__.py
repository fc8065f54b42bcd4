"""Arguments in, exit status out."""

from __future__ import annotations

import atexit
import contextlib
import gc
import signal
import sys
from importlib import import_module
from typing import Sequence

from ..errors import InputError
from ..output.sanitize import one_line
from . import console
from .arguments import parse

BAD_INPUT, UNKNOWN, BY_SIGNAL = 2, 3, 128
YOUNG_OBJECTS = 50_000  # between two garbage collections; Python's own is 700


class Terminated(KeyboardInterrupt):
    """Ends the workers as Ctrl-C does."""


def _terminate(number: int, frame: object) -> None:
    raise Terminated(number)


def main(arguments: Sequence[str] | None = None) -> int:
    with contextlib.suppress(ValueError):  # only the main thread may set a handler
        for number in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
            if signal.getsignal(number) == signal.SIG_DFL:  # nohup has its reasons
                signal.signal(number, _terminate)
    if arguments is None:  # the process is ours, and makes many objects that last but few cycles
        gc.set_threshold(YOUNG_OBJECTS)
        atexit.register(gc.freeze)  # nor need they be searched for cycles as it ends
    verbose = False
    try:
        options = parse(sys.argv[1:] if arguments is None else arguments)
        options.lang, verbose = options.lang or console.locale_language(), options.verbose
        return int(import_module(f".{options.command}", __name__).main(options))
    except InputError as error:
        console.tell(f"envcheck: {one_line(str(error))}\n")
        return BAD_INPUT
    except KeyboardInterrupt as interruption:
        console.tell("envcheck: interrupted\n")
        return BY_SIGNAL + int(interruption.args[0] if isinstance(interruption, Terminated) else signal.SIGINT)
    except MemoryError:
        console.tell("envcheck: out of memory; see whether `ulimit -v` or the container's limit is very low\n")
        return UNKNOWN
    except Exception as error:
        if verbose:
            import traceback

            console.tell(traceback.format_exc())
        # Python's own exit status, 1, would read as a verdict.
        console.tell(f"envcheck: a bug in envcheck, please report it with the output of -v: {one_line(repr(error))}\n")
        return UNKNOWN

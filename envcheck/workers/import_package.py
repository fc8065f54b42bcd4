"""Import one package. If that works, try the further imports, each as a step of its own.

This file also runs on Python 2.7. It imports nothing that loads zlib, which would hide Paddle 2.6's crash.
"""

import os
import socket
import sys
import traceback

import channel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List

MOST_CAUSES = 4
MOST_MISSING = 12


def leave_home(home, with_working_folder):
    # type: (str, bool) -> None
    """Only now that Python has started: it needed the real home to find the user's own site-packages."""
    for name in ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA") if sys.platform == "win32" else ("HOME",):
        os.environ[name] = home
    # Our own modules, such as `ops`, must not stand in for anyone's.
    ours = os.path.dirname(os.path.abspath(channel.__file__))
    sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != ours]
    del sys.modules["channel"]
    del sys.argv[1:]
    if with_working_folder:
        sys.path.insert(0, "")
    else:
        os.chdir(home)


def report_crashes():
    # type: () -> None
    try:
        import faulthandler
    except ImportError:
        return
    faulthandler.enable(all_threads=False)


def describe(error, trace):
    # type: (Any, Any) -> Dict[str, Any]
    """The messages of an exception and its causes, the first cause first, and the files on the way to each."""
    messages, files = [], []  # type: List[Any], List[str]
    while error is not None and len(messages) < MOST_CAUSES:
        message = "".join(traceback.format_exception_only(type(error), error))  # type: Any
        messages.insert(0, message.decode("utf-8", "replace") if isinstance(message, bytes) else message)
        while trace:
            files.append(trace.tb_frame.f_code.co_filename)
            trace = trace.tb_next
        hidden = getattr(error, "__suppress_context__", False)
        error = getattr(error, "__cause__", None) or (None if hidden else getattr(error, "__context__", None))
        trace = getattr(error, "__traceback__", None)
    return {"detail": "".join(messages), "data": {"files": files}}


def stay_offline(message):
    # type: (str) -> None
    """Some packages look for updates or fetch models as they load."""
    look_up = socket.getaddrinfo

    def only_this_host(host, *more, **options):
        # type: (Any, *Any, **Any) -> Any
        if host not in (None, "", "localhost", "127.0.0.1", "::1", "0.0.0.0", socket.gethostname()):
            raise socket.gaierror(socket.EAI_NONAME, message)
        return look_up(host, *more, **options)

    socket.getaddrinfo = only_this_host


def stand_in():
    # type: () -> Any
    """All that it returns is false. Asked whether an optional package is there, it must not have that imported."""
    from unittest import mock

    class StandIn(mock.MagicMock):
        def __init__(self, *arguments, **options):
            # type: (*Any, **Any) -> None
            mock.MagicMock.__init__(self, *arguments, **options)
            self.__bool__ = lambda _: False

    return StandIn(__spec__=None, __path__=[])


def also_missing(code, error):
    # type: (str, Any) -> List[str]
    """An import stops at the first absent module. With a stand-in for each, it shows the next."""
    names = []  # type: List[str]
    while type(error).__name__ == "ModuleNotFoundError" and error.name and len(names) < MOST_MISSING:
        if error.name in sys.modules or ("." in error.name and error.name.partition(".")[0] not in names):
            break
        names.append(error.name)
        sys.modules[error.name] = stand_in()
        try:
            eval(compile(code, "<envcheck>", "exec"), {"sys": sys})
            break
        except BaseException as following:
            error = following
    return names[1:]


def ran(results, name, code, may_retry=False):
    # type: (channel.Channel, str, str, bool) -> bool
    results.send(begin=name)
    try:
        eval(compile(code, "<envcheck>", "exec"), {"sys": sys, "__name__": "envcheck"})
    except BaseException as error:  # a package may raise SystemExit
        failure = error
        results.send(end=name, status="error", **describe(error, sys.exc_info()[2]))
        if may_retry:
            results.step("missing", lambda: {"modules": also_missing(code, failure)})
        return False
    results.send(end=name, status="ok")
    return True


def work(results, request):
    # type: (channel.Channel, Dict[str, Any]) -> None
    leave_home(request["home"], request["with_working_folder"])
    stay_offline(request["no_network"])
    report_crashes()
    # The user's own module is never run on stand-ins: it may be a script, and it has the working folder.
    if ran(results, "import", request["code"], may_retry=not request["with_working_folder"]):
        for statement in request["further"]:
            ran(results, statement, statement)


if __name__ == "__main__":
    channel.serve(work)

"""Give an event the row that its values choose: an Xid by its number, a symbol by its owner."""

from __future__ import annotations

import re
from dataclasses import replace

from ...facts import Event
from ...knowledge import libraries, xids
from ...knowledge.versions import major, older

FELL_OFF_THE_BUS = 79
# Whose an undefined symbol is decides which of two files is the wrong one.
OWNERS = {
    "driver": re.compile(r"(cu|nvml)[A-Z]"),
    "framework": re.compile(
        r"_Z[A-Z]{0,5}[0-9]+(c10|at|torch|caffe2|paddle|phi|common|tensorflow|tsl)[0-9L]|_?Py|THP?[A-Z]"
    ),
    "glibc": re.compile(r"_dl_|__libc_|shm_(open|unlink)|clock_gettime|pthread_|__\w+_finite"),
    "libstdcxx": re.compile(r"_Z[A-Z]{0,5}S[a-z]|__cxa_"),
}


def classified(event: Event) -> Event:
    values = event.values
    if event.signature == "xid":
        number = major(values["number"])  # a ticket may hold any text here
        row = "gpu-lost" if number == FELL_OFF_THE_BUS else f"xid-{xids.kind(number)}"
        return replace(event, signature=row, values={**values, "meaning": xids.meaning(number)})
    if event.signature == "undefined-symbol":
        owner = next((owner for owner, start in OWNERS.items() if start.match(values["symbol"])), "library")
        return replace(event, signature=f"symbol-of-{owner}")
    if event.signature in ("library-required", "library-not-found", "library-tried"):
        # The unversioned libcuda.so is a link for developers, which a working driver may lack.
        name = values["library"]
        if libraries.family_of(name) in libraries.DRIVER_FAMILIES and not name.endswith(".so"):
            return replace(event, signature="driver-library-missing")
    if event.signature == "nvml-failed" and "bare" in values:
        return replace(event, signature="nvml-without-reason")
    if event.signature == "says-no-release":
        return replace(event, values=_with_what_pip_wanted(values))
    return event


def _with_what_pip_wanted(values: dict[str, str]) -> dict[str, str]:
    """Whether it is some package's dependency, and on which side of the releases that pip lists."""
    wanted, oldest = values.get("wanted", ""), values.get("oldest", "")
    newest = values.get("newest", oldest)
    marks = {
        "dependency": "needed_by" in values or values["package"].startswith("nvidia"),
        "wanted_later": older(newest, wanted),
        "wanted_earlier": oldest and (older(wanted, oldest) or values.get("operator") == "<"),
    }
    values = {**values, "requirement": values["package"], "newest": newest}
    return {**values, **{name: "yes" for name, holds in marks.items() if holds}}

"""Installed files that are sound, but that this user may not read."""

from __future__ import annotations

import re
from typing import Iterator

from ...facts import Facts
from ...findings import ERROR, WARNING, Draft, Manual, Rule
from ...fixes import shell
from ...text import Text

LIBRARY_SYMPTOMS = ("library-not-found", "linked-library-missing", "library-not-on-path")

NOT_READABLE = Rule(
    "files-not-readable",
    "python-package",
    WARNING,
    Text("this user has no permission to read installed files", "当前用户没有权限读取已安装的文件"),
    Text(
        "Have their owner make them readable. Installing again would not help.",
        "请文件的所有者开放读取权限。重新安装无济于事。",
    ),
    Text(
        "`sudo pip install` under umask 077 leaves files that only root may read. To Python such a package looks "
        "empty or missing. If something fails for it, this is an error.",
        "在 umask 077 下执行 `sudo pip install`，装出的文件只有 root 能读。在 Python 看来，这样的软件包是空的或不存在。"
        "若因此出错，则为错误。",
    ),
    explains=(
        "package-damaged", "architectures-unknown", "framework-import-failed", "framework-op-failed",
        "framework-cpu-op-failed", "package-import-failed", *LIBRARY_SYMPTOMS,
    ),
)  # fmt: skip


def check_permissions(facts: Facts) -> Iterator[Draft]:
    paths = facts.python.unreadable
    if not paths:
        return
    # All that was installed with them is as shut as they are, so it is the whole of site-packages that is opened.
    places = dict.fromkeys(re.sub(r"(?<=-packages)/.*", "", path) for path in paths)
    chmod = " ".join(["chmod -R a+rX", *(shell.quote(place, facts.host) for place in places)])
    draft = NOT_READABLE.found(
        "Python",
        severity=ERROR if facts.python.site in paths else "",
        fix=Manual(shell.as_root(facts.host, chmod)) if facts.host.system != "windows" else None,
        evidence=[f"{path}: Permission denied" for path in paths[:4]],
    )
    hides_a_library = any("/nvidia" in path or path == need.broken for path in paths for need in facts.needs)
    kept = (code for code in draft.explains if hides_a_library or code not in LIBRARY_SYMPTOMS)
    yield draft._replace(explains=tuple(kept))

"""Whether the main question has an answer. If not, and there is no error, the verdict is `unknown`."""

from __future__ import annotations

from typing import Callable

from ..analysis import editions, gpu_code, gpu_state
from ..facts import Facts
from ..findings import NOTE, Draft
from .named_files import named_files

Ignored = Callable[[Draft], bool]

LEAVE_OPEN = (
    "slow-start",
    "test-not-started",
    "architectures-unknown",
    "frameworks-not-tried-together",
    "file-not-read",
    "image-partly-read",
    "image-entry-point-unread",
    "cluster-check-unfinished",
    "envcheck-bug",
)
OPEN_IN_LISTING = (
    "requirement-not-pinned",
    "requirement-not-in-catalogue",
    "requirements-lack-gpu-package",
    "libraries-left-to-system",
    "framework-not-listed",
    "requirement-needs-cap",
    "resolver-not-asked",
)


def is_answered(facts: Facts, drafts: list[Draft], ignored: Ignored) -> bool:
    if any(draft.code in LEAVE_OPEN for draft in drafts):
        return False
    if facts.cluster:
        return bool(facts.cluster.nodes) and all(node.verdict in ("", "pass") for node in facts.cluster.nodes)
    if facts.saw("log-only"):
        from .logs import confidence

        return confidence.answered(facts, drafts)
    if editions.is_for_other_hardware(facts):
        return False
    if facts.listing and (_leaves_open(drafts, ignored) or not facts.saw("machine")):
        return not _leaves_open(drafts, ignored)
    if facts.saw("named-files"):
        return not facts.gpus or all("read" in statuses for statuses in named_files(facts).values())
    if facts.saw("image"):
        return bool(gpu_code.gpu_packages(facts)) and bool(facts.gpus or facts.driver.version or not facts.image)
    if not facts.saw("runs"):
        return facts.driver.cuda_error == 0 and not all(gpu_state.busy(facts, gpu) for gpu in facts.visible_gpus)
    return any(gpu_state.proven(facts, gpu) for gpu in facts.visible_gpus)


def _leaves_open(drafts: list[Draft], ignored: Ignored) -> bool:
    """A user who ignores a gap in a requirements file says that they know what fills it."""
    return any(draft.code in OPEN_IN_LISTING and draft.severity != NOTE and not ignored(draft) for draft in drafts)


def is_answered_after(predicted: Facts, drafts: list[Draft], ignored: Ignored) -> bool:
    """Whether the facts that a plan predicts give a verdict. Nothing is known of GPUs that no driver has listed."""
    has_gpus = bool(predicted.visible_gpus) or not predicted.saw("machine")
    return (
        has_gpus
        and not _leaves_open(drafts, ignored)
        and not editions.is_for_other_hardware(predicted)
        and not any(draft.code in LEAVE_OPEN for draft in drafts)
    )

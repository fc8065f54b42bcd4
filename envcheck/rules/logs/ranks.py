"""What one of a job's logs shows by itself, and what is said of the ranks that only followed."""

from __future__ import annotations

from typing import Iterator, Sequence

from ...facts import Facts
from ...findings import NOTE, Finding
from ...logs.ranks import Failure
from ...text import Text, joined
from .log_view import POSSIBLE, RULES, LogView

NAMED = 4  # of the later logs

LATER = Text(
    "{first} failed first, and is taken as the cause. These failed later or only lost it, and are left out: {later}",
    "{first} 最先失败，因此视为根因。以下日志失败得更晚，或只是与它失去了联系，已略过：{later}",
)
AND_MORE = Text("{count} more", "另外 {count} 个")


def failure_in(facts: Facts, findings: Sequence[Finding]) -> Failure | None:
    view = LogView(facts, facts.logs[0])
    finding = next((one for one in findings if one.severity != NOTE), None)
    evidence = "\n".join(finding.evidence) if finding else ""
    # Versions that do not fit are stated in every rank's log, and are no failure of one.
    quoted = [one for one in view.log.events if one.quote.text in evidence and not one.signature.startswith("says-")]
    firm = finding and finding.confidence != POSSIBLE and (view.failures or finding.code in RULES)
    events = (quoted[::-1] if firm else []) or view.failures or (quoted if finding else [])
    if not events:
        return None
    lost_others = finding is not None and finding.cause == "multi-gpu-comm"
    stopped = not firm and any("stopped" in event.values for event in view.log.events)
    code = finding.code if finding and firm else ""
    return Failure(code, events[0].quote.line, follows=lost_others or stopped or not (firm or view.failures))


def left_out(facts: Facts) -> Iterator[Text]:
    for log in facts.logs:
        if log.failed_later:
            more = len(log.failed_later) - NAMED
            names: list[Text | str] = [*log.failed_later[:NAMED], *([AND_MORE(count=more)] if more > 0 else [])]
            yield LATER(first=log.name, later=joined(names))

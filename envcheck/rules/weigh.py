"""One cause, one finding: fold symptoms into their causes, join GPUs, and put the root cause first."""

from __future__ import annotations

from ..findings import ERROR, NOTE, SEVERITIES, WARNING, Draft, Rule, cause_order
from ..text import Text

BUG = Rule(
    "envcheck-bug",
    "not-environment",
    WARNING,
    Text(
        "envcheck's own check `{check}` failed, so its question is unanswered",
        "envcheck 自身的检查 `{check}` 出错，该项没有结论",
    ),
    Text(
        "This is a bug in envcheck. Please report it, with the file that `envcheck report` writes.",
        "这是 envcheck 的缺陷。请反馈给我们，并附上 `envcheck report` 生成的文件。",
    ),
    Text(
        "One of envcheck's rules raised an exception. The other rules still ran. Since the broken one might have "
        "found an error, the verdict cannot be a pass.",
        "envcheck 的某条规则抛出了异常，其余规则仍已执行。出错的规则本可能发现错误，因此结论不会是通过。",
    ),
)


def weigh(drafts: list[Draft]) -> list[Draft]:
    return sorted(_join_gpus(_fold_symptoms(sorted(drafts, key=_order))), key=_order)


def _order(draft: Draft) -> tuple[bool, int, int, int]:
    return draft.severity != ERROR, draft.rank, SEVERITIES.index(draft.severity), cause_order(draft.code, draft.cause)


def _explains(cause: Draft, symptom: Draft) -> bool:
    return (
        (_names(cause, symptom) or cause.cause in symptom.explained_by)
        and cause.code != symptom.code
        and (cause.severity != NOTE or symptom.severity == NOTE or _excuses(cause, symptom))
        and (not cause.gpus or not symptom.gpus or cause.gpus == symptom.gpus)
        and (not cause.package or not symptom.package or cause.package == symptom.package)
    )


def _names(cause: Draft, symptom: Draft) -> bool:
    return symptom.code in cause.explains or cause.code in symptom.explained_by


def _excuses(note: Draft, symptom: Draft) -> bool:
    """A note can show that a warning, or a log's message, is harmless. It never hides an error of this machine."""
    return _names(note, symptom) and (symptom.severity != ERROR or bool(symptom.confidence))


def _fold_symptoms(drafts: list[Draft]) -> list[Draft]:
    kept, symptoms = dict(enumerate(drafts)), {code for draft in drafts for code in draft.explains}
    for number in reversed(range(len(drafts))):
        symptom = kept[number]
        if not symptom.explained_by and symptom.code not in symptoms:
            continue
        root = next((other for other, cause in kept.items() if _explains(cause, symptom)), None)
        if root is not None:
            kept[root] = _absorb(kept[root], kept.pop(number))
    return list(kept.values())


def _absorb(cause: Draft, symptom: Draft) -> Draft:
    if symptom.severity == NOTE and cause.severity != NOTE:
        return cause
    # A prediction that explains a real failure is no longer a "may". A note stays one: it says "harmless".
    severity = NOTE if cause.severity == NOTE else min(cause.severity, symptom.severity, key=SEVERITIES.index)
    return cause._replace(
        severity=severity,
        evidence=tuple(dict.fromkeys(symptom.evidence + cause.evidence)),
        confidence=cause.confidence or symptom.confidence,
        runs=cause.runs + symptom.runs,
    )


def _join_gpus(drafts: list[Draft]) -> list[Draft]:
    joined: dict[Draft, Draft] = {}
    for draft in drafts:
        key = draft._replace(gpus=(), evidence=(), explained_by=(), runs=())
        first = joined.setdefault(key, draft)
        joined[key] = first._replace(
            gpus=tuple(dict.fromkeys(first.gpus + draft.gpus)),
            evidence=tuple(dict.fromkeys(first.evidence + draft.evidence)),
            runs=tuple(dict.fromkeys(first.runs + draft.runs)),
        )
    return list(joined.values())

"""Put a draft into one language, with the names of its GPUs and its package."""

from __future__ import annotations

from ..facts import Facts
from ..findings import GPUS, NOTE, Draft, Finding
from ..fixes.steps import commands_of
from ..text import Text, Words, joined, say


def finding_of(draft: Draft, facts: Facts, lang: str) -> Finding:
    gpus = [gpu for gpu in facts.gpus if gpu.id in draft.gpus]
    names = joined(_with_model(gpu.label, gpu.name) for gpu in gpus) if gpus else Text("the GPU", "该 GPU")

    def spoken(words: Words) -> str:
        return say(words, lang).replace(GPUS, names.say(lang))

    return Finding(
        code=draft.code,
        cause=draft.cause,
        severity=draft.severity,
        subject=", ".join(gpu.label for gpu in gpus) or draft.subject,
        message=spoken(draft.message),
        fix=spoken(draft.fix),
        commands=commands_of(facts, draft.actions),
        evidence=tuple(map(spoken, draft.evidence)),
        confidence=draft.confidence,
        place=_place(draft, facts) if facts.listing else "",
        package=package_of(draft, facts),
        minor=draft.minor and draft.severity == NOTE,
        nodes=draft.nodes,
        link=draft.link,
        setting=draft.setting,
    )


def package_of(draft: Draft, facts: Facts) -> str:
    return draft.package or (draft.subject if facts.package(draft.subject) else "")


def _place(draft: Draft, facts: Facts) -> str:
    from ..fixes.edit_steps import place_of  # only a requirements file needs it

    return place_of(facts, draft)


def _with_model(label: str, model: str) -> str:
    return f"{label} ({model})" if model and model != label else label

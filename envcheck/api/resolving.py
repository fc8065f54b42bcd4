"""`--resolve`: judge what uv resolves, and keep only a plan that resolves too."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Callable, Mapping

from ..facts import Facts, Listing, Remark
from ..fixes import predict
from ..queries import listed
from ..requirements.resolver import NoSolution, NotAsked, resolved
from ..specifiers import allows
from ..tables import wheels
from .judging import Judging

MOST_CANDIDATES = 4
MOST_LOOSENINGS = 8
Resolver = Callable[[Listing], Listing]


def with_resolution(facts: Facts, addresses: Mapping[str, str], judging: Judging, timeout: float) -> Facts:
    """A lock is resolved already, so only its plan is asked about."""
    assert facts.listing

    def resolver(listing: Listing) -> Listing:
        return resolved(facts, listing, addresses, timeout)

    try:
        if all(entry.direct and entry.written is None for entry in facts.listing.entries):
            facts = predict.of_listing(facts, resolver(facts.listing))
    except NoSolution as reason:
        facts = _remarked(facts, Remark("requirements-do-not-resolve", detail=_short(reason)))
    except NotAsked as reason:
        return _remarked(facts, Remark("resolver-not-asked", detail=str(reason)))
    try:
        return _with_plan_that_locks(facts, judging, resolver)
    except NotAsked as reason:
        return _remarked(facts, Remark("resolver-not-asked", detail=str(reason)))


def _with_plan_that_locks(facts: Facts, judging: Judging, resolver: Resolver) -> Facts:
    """The nearest builds as the project stands; else the nearest of all, with the pins in its way moved too."""
    trial, nearest = facts, None
    for _ in range(MOST_CANDIDATES):
        planned = judging(trial).predicted
        assert trial.listing
        if not planned or not planned.listing or planned.listing.entries == trial.listing.entries:
            break
        try:
            return _with_moves(trial, planned, resolver(planned.listing), judging)
        except NoSolution as reason:
            nearest = nearest or (planned, reason)
        new = _builds(planned) - _builds(facts)
        if not new or new <= set(trial.listing.refused):
            break
        trial = replace(trial, listing=replace(trial.listing, refused=(*trial.listing.refused, *sorted(new))))
    return _with_looser_pins(facts, *nearest, judging, resolver) if nearest else facts


def _with_looser_pins(facts: Facts, planned: Facts, reason: NoSolution, judging: Judging, resolver: Resolver) -> Facts:
    assert facts.listing and planned.listing
    listing, first_reason = planned.listing, _short(reason)
    # The plan's own lines stay.
    movable = {one.name: one for one in listing.entries if one.direct and one in facts.listing.entries}
    for _ in range(MOST_LOOSENINGS):
        named = [movable.pop(name) for name in dict.fromkeys(re.findall(r"[\w.-]+", str(reason))) if name in movable]
        free = {one.name: replace(one, specifier="", written=None) for one in named}
        if not free:
            break
        listing = replace(listing, entries=tuple(free.get(one.name, one) for one in listing.entries))
        try:
            return _with_moves(facts, planned, resolver(listing), judging)
        except NoSolution as next_reason:
            reason = next_reason
    return _remarked(facts, Remark("plan-does-not-resolve", detail=first_reason))


def _with_moves(facts: Facts, planned: Facts, locked: Listing, judging: Judging) -> Facts:
    """Notes each pin that has to differ from the plan's: for it to resolve, or for what it resolves to to pass."""
    assert facts.listing and planned.listing
    cured = judging(predict.of_listing(facts, locked)).predicted
    final = cured.listing if cured and cured.listing else locked
    wanted = {
        one.name: one.specifier if one.written is None else one.written for one in planned.listing.entries if one.direct
    }
    moved = (
        one
        for one in final.entries
        if one.version and one.direct and (one.name not in wanted or not allows(wanted[one.name], one.version))
    )
    return _remarked(facts, *(Remark("requirement-blocks-plan", one.name, detail=one.version) for one in moved))


def _builds(facts: Facts) -> set[str]:
    builds = (one.build for one in listed.matches(facts) if one.build and wheels.framework_of(one.entry.name))
    return {f"{build.distribution}=={build.version}+{build.flavour}" for build in builds}


def _remarked(facts: Facts, *remarks: Remark) -> Facts:
    assert facts.listing
    return replace(facts, listing=replace(facts.listing, remarks=(*facts.listing.remarks, *remarks)))


def _short(reason: NoSolution) -> str:
    return str(reason).partition(" hint: ")[0][:600]

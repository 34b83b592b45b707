"""Describes the changes to a site in a form that can be applied later, on top of other workers' changes."""

from dataclasses import replace
from typing import TypedDict

from silkline.model.links import State
from silkline.model.sites import Site


class SiteDelta(TypedDict, total=False):
    """The changes that recording and settling make to a site. Its pace and health change only under its lock."""

    counts: dict[str, int]
    requests: dict[str, int]
    harvested: int
    yields: dict[str, float]
    flags: list[str]  # those of `_FLAGS` that have become true
    wake: float
    check_at: float


_FLAGS = ("seeded", "has_traps", "has_fresh")


def as_draft(site: Site) -> Site:
    """Return a copy of the site on which to make changes for `delta_between`.

    Its schedule is blank, so that a wake is recorded even if it seems needless: the site may just be running dry.
    """
    return replace(
        site, counts=dict(site.counts), ready_at=None, waits_for=None, wait_code=None, check_at=None, has_fresh=False
    )


def delta_between(site: Site, draft: Site, now: float) -> SiteDelta:
    """Return what was changed in `draft`, which `as_draft` made from `site`."""
    before = as_draft(site)
    delta: SiteDelta = {}
    if counts := {
        state.value: n - before.counts[state] for state, n in draft.counts.items() if n != before.counts[state]
    }:
        delta["counts"] = counts
    if draft.requests != before.requests:
        delta["requests"] = {traffic: n - before.requests.get(traffic, 0) for traffic, n in draft.requests.items()}
    if draft.harvested != before.harvested:
        delta["harvested"] = draft.harvested - before.harvested
    if draft.mix != before.mix:
        delta["yields"] = {name: each for name, each in _yields(draft).items() if _yields(before).get(name) != each}
    if flags := [name for name in _FLAGS if getattr(draft, name) and not getattr(before, name)]:
        delta["flags"] = flags
    if draft.ready_at is not None or draft.check_at is not None:
        delta["wake"] = now
    if draft.check_at is not None:
        delta["check_at"] = draft.check_at
    return delta


def apply_delta(site: Site, delta: SiteDelta) -> None:
    for state, change in delta.get("counts", {}).items():
        site.counts[State(state)] += change
    if requests := delta.get("requests"):
        site.requests = site.requests | {name: site.requests.get(name, 0) + n for name, n in requests.items()}
    site.harvested += delta.get("harvested", 0)
    if yields := delta.get("yields"):
        site.mix = [site.mix[0] if site.mix else {}, _yields(site) | yields]
    for name in delta.get("flags", ()):
        setattr(site, name, True)
    if "wake" in delta:
        site.wake(delta["wake"])
    if "check_at" in delta:
        site.expect_check(delta["check_at"])


def _yields(site: Site) -> dict[str, float]:
    return site.mix[1] if site.mix else {}

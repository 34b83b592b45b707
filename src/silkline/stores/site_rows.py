"""The statements on `sites` and `queues`, and the conversion between their rows and a `Site`."""

from dataclasses import fields
from typing import Any, NamedTuple

from sqlalchemy import (
    Executable,
    Integer,
    Row,
    Select,
    Text,
    bindparam,
    func,
    or_,
    select,
    true,
    union_all,
    update,
)

from silkline.model.links import State
from silkline.model.partition import site_bucket
from silkline.model.site_deltas import apply_delta
from silkline.model.sites import Pace, Site
from silkline.stores.site_delta_table import DELTAS_OF_QUEUE, DUE_SITES, parse_deltas
from silkline.stores.statements import among, batch, for_dialect
from silkline.stores.tables import leases, queues, site_deltas, sites


class SiteFilter(NamedTuple):
    """Selects the sites that one worker may claim. A site need match only one of the fields."""

    buckets: str  # one character for each bucket: "1" if the worker owns it, else "0"
    worker: int  # matches the sites that were handed to this worker
    overdue_before: float  # matches any site that became ready before this time

    def matches(self, site: Site) -> bool:
        is_in_bucket = site.handed_to is None and self.buckets[site_bucket(site.key)] == "1"
        is_overdue = site.ready_at is not None and site.ready_at < self.overdue_before
        return is_in_bucket or site.handed_to == self.worker or is_overdue


_PACE_COLUMNS = [field.name for field in fields(Pace)]
_QUEUE_COLUMNS = [field.name for field in fields(Site) if field.name in queues.c]

SITE_KEYS = batch(site=Text, bucket=Integer)
OF_CRAWL = queues.c.crawl_id == bindparam("crawl")
_connections = select(func.count()).where(leases.c.site == sites.c.site, leases.c.released_at.is_(None))
_BUSY = _connections.scalar_subquery().label("busy")
_JOINED = sites.join(queues, queues.c.site == sites.c.site)
ALL = select(queues, *(sites.c[name] for name in _PACE_COLUMNS), _BUSY, DELTAS_OF_QUEUE.label("deltas"))
ALL = ALL.select_from(_JOINED).where(OF_CRAWL)
IN_USE = or_(*(queues.c[state.value] > 0 for state in State if state is not State.REJECTED))
BY_KEY = ALL.where(among(queues.c.site, select(SITE_KEYS.c.site)))
LOCK = (
    select(sites.c.site).where(among(sites.c.site, select(SITE_KEYS.c.site))).order_by(sites.c.site).with_for_update()
)
TRY_LOCK = LOCK.order_by(None).with_for_update(skip_locked=True)
ADD_SITES = for_dialect(
    lambda insert: (
        insert(sites).from_select(["site"], select(SITE_KEYS.c.site).where(true()), False).on_conflict_do_nothing()
    )
)
_new_queues = select(bindparam("crawl", type_=Integer), SITE_KEYS).where(true())
ADD_QUEUES = for_dialect(
    lambda insert: (
        insert(queues).from_select(["crawl_id", "site", "bucket"], _new_queues, False).on_conflict_do_nothing()
    )
)
_CLAIMABLE = or_(
    queues.c.handed_to.is_(None) & (func.substr(bindparam("buckets", type_=Text), queues.c.bucket + 1, 1) == "1"),
    queues.c.handed_to == bindparam("worker"),
    queues.c.ready_at < bindparam("overdue_before"),
)
READY = select(queues.c.site).select_from(_JOINED).where(OF_CRAWL, queues.c.ready_at <= bindparam("now"))
READY = READY.order_by(queues.c.ready_at).limit(bindparam("count"))
NEXT = select(queues.c.site, queues.c.ready_at, queues.c.waits_for).where(OF_CRAWL, queues.c.ready_at.is_not(None))
NEXT = NEXT.order_by(queues.c.ready_at).limit(1)
_OWN_DELTAS = func.substr(bindparam("buckets", type_=Text), site_deltas.c.bucket + 1, 1) == "1"


def _lock_for_leasing(ready: Select[str], with_deltas: Select[str]) -> Executable:
    free = (
        ready.with_for_update(of=sites, skip_locked=True),
        TRY_LOCK,
        select(sites.c.site).where(among(sites.c.site, with_deltas)).with_for_update(skip_locked=True),
    )
    return union_all(*(select(each.subquery()) for each in free))


LOCK_FOR_LEASING = _lock_for_leasing(READY, DUE_SITES)
FILTERED: dict[Executable, Executable] = {
    READY: READY.where(_CLAIMABLE),
    NEXT: NEXT.where(_CLAIMABLE),
    LOCK_FOR_LEASING: _lock_for_leasing(READY.where(_CLAIMABLE), DUE_SITES.where(_OWN_DELTAS)),
}
OTHER_CRAWLS_TURN = select(func.min(queues.c.next_turn)).where(
    queues.c.site == bindparam("key"), ~OF_CRAWL, queues.c.ready_at.between(bindparam("since"), bindparam("until"))
)
SEEDED = select(queues.c.site).where(OF_CRAWL, queues.c.seeded | DELTAS_OF_QUEUE.contains('"seeded"'))
SAVE_PACE = update(sites).where(sites.c.site == bindparam("key"))
SAVE_QUEUE = update(queues).where(OF_CRAWL, queues.c.site == bindparam("key"))


def site_from(row: Row[*tuple[Any, ...]]) -> Site:
    site = stored_site(row)
    for _, delta in parse_deltas(row.deltas):
        apply_delta(site, delta)
    return site


def stored_site(row: Row[*tuple[Any, ...]]) -> Site:
    columns = row._asdict()
    return Site(
        key=columns["site"],
        pace=Pace(*(columns[name] for name in _PACE_COLUMNS)),
        busy=columns["busy"],
        counts={state: columns[state] for state in State},
        **{name: columns[name] for name in _QUEUE_COLUMNS},
    )


def columns_of(site: Site) -> tuple[dict[str, Any], dict[str, Any]]:
    pace = {name: getattr(site.pace, name) for name in _PACE_COLUMNS} | {"free_at": list(site.pace.free_at)}
    queue = {name: getattr(site, name) for name in _QUEUE_COLUMNS}
    return pace, queue | {state.value: count for state, count in site.counts.items()}

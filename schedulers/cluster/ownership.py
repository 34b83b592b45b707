"""Which sites and links this worker may lease, by the crawl's partition scheme."""

from collections.abc import Sequence

from silkline.model.links import Link
from silkline.model.partition import rank_workers, site_bucket, url_bucket
from silkline.model.sites import Site
from silkline.rules.schema import Partition
from silkline.stores.lease_table import WorkerRow
from silkline.stores.site_table import SiteFilter

_NEGLECTED_AFTER = 0.5  # seconds that a site has been ready without its owner coming for it
_WINDOW_FOR_EACH_WORKER = 8


class Ownership:
    """A scheme only spreads the work. Leases keep it right, so workers may briefly disagree on who is there."""

    def __init__(self, options: Partition, me: WorkerRow) -> None:
        self.options = options
        self.me = me
        self.workers: dict[int, WorkerRow] = {}
        self.other_crawls = False
        self._rankings: list[list[int]] = []
        self._overloaded: frozenset[int] = frozenset()
        self._buckets = ""

    @property
    def is_alone(self) -> bool:
        return len(self.workers) < 2

    @property
    def hands_off(self) -> bool:
        return self.options.scheme == "handoff" and self.options.max_handoffs > 0 and not self.is_alone

    def update(self, everyone: Sequence[WorkerRow]) -> None:
        """`everyone` are the workers of every crawl in the database."""
        workers = {worker.id: worker for worker in (self.me, *everyone) if worker.crawl_id == self.me.crawl_id}
        self.other_crawls = any(worker.id not in workers for worker in everyone)
        changed, self.workers = workers.keys() != self.workers.keys(), workers
        if self.is_alone:
            return
        if changed:
            self._rankings = rank_workers(list(workers))
        overloaded = frozenset(each.id for each in workers.values() if self.hands_off and each.load >= each.capacity)
        if changed or overloaded != self._overloaded:
            self._overloaded = overloaded
            self._buckets = "".join(
                "01"[self._is_among_owners(ranking) or ranking[0] in overloaded] for ranking in self._rankings
            )

    def site_filter(self, now: float) -> SiteFilter | None:
        """None when any site may have links for this worker."""
        if self.is_alone or self.options.scheme == "url":
            return None
        return SiteFilter(self._buckets, self.me.id, now - _NEGLECTED_AFTER if self.hands_off else 0.0)

    def window(self) -> int:
        """How many more links of a site to look at, as some belong to others."""
        return _WINDOW_FOR_EACH_WORKER * len(self.workers) if self.options.scheme == "url" and not self.is_alone else 0

    def may_take(self, link: Link) -> bool:
        if self.options.scheme == "url" and not self.is_alone:
            return self._rankings[url_bucket(link.url.key)][0] == self.me.id
        return not self.is_handoff(link.url.site) or link.handoffs < self.options.max_handoffs

    def is_handoff(self, site: str) -> bool:
        return self.hands_off and not self._is_among_owners(self.ranking(site))

    def ranking(self, site: str) -> list[int]:
        return self._rankings[site_bucket(site)]

    def forget_departed(self, site: Site) -> None:
        if not self.hands_off or site.handed_to not in self.workers:
            site.handed_to = None

    def _is_among_owners(self, ranking: list[int]) -> bool:
        return self.me.id in ranking[: self.options.workers_per_host]

"""Decides which sites and links this worker may lease, by the crawl's partition scheme."""

from collections.abc import Sequence

from silkline.model.links import Link
from silkline.model.partition import rank_workers, site_bucket, url_bucket
from silkline.model.sites import Site
from silkline.rules.schema import Partition
from silkline.stores.lease_table import WorkerRow
from silkline.stores.site_rows import SiteFilter

_NEGLECT_SECONDS = 0.5  # a site that has been ready this long without its owner serving it is open to others
_LOOKAHEAD_PER_WORKER = 8


class Ownership:
    """This worker's share of the crawl.

    Partitioning only spreads the work. Leases ensure correctness, so workers may briefly disagree on who is alive.
    """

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

    def update(self, all_workers: Sequence[WorkerRow]) -> None:
        """Recompute this worker's share. `all_workers` are those of every crawl in the database."""
        workers = {worker.id: worker for worker in (self.me, *all_workers) if worker.crawl_id == self.me.crawl_id}
        self.other_crawls = any(worker.id not in workers for worker in all_workers)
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
        """Return a filter for the sites that this worker may serve, or None if it may serve any."""
        if self.is_alone or self.options.scheme == "url":
            return None
        return SiteFilter(self._buckets, self.me.id, now - _NEGLECT_SECONDS if self.hands_off else 0.0)

    def lookahead(self) -> int:
        """Return how many extra links of a site to read, since some belong to other workers."""
        return _LOOKAHEAD_PER_WORKER * len(self.workers) if self.options.scheme == "url" and not self.is_alone else 0

    def may_take(self, link: Link) -> bool:
        if self.options.scheme == "url" and not self.is_alone:
            return self._rankings[url_bucket(link.url.key)][0] == self.me.id
        return not self.is_handoff(link.url.site) or link.handoffs < self.options.max_handoffs

    def is_handoff(self, site: str) -> bool:
        """Return True if serving `site` would be a handoff, because this worker is not one of its owners."""
        return self.hands_off and not self._is_among_owners(self.ranking(site))

    def ranking(self, site: str) -> list[int]:
        """Return the workers' ids in order of preference for `site`."""
        return self._rankings[site_bucket(site)]

    def clear_stale_handoff(self, site: Site) -> None:
        """Cancel the site's handoff if its worker has left, or if handoffs are off."""
        if not self.hands_off or site.handed_to not in self.workers:
            site.handed_to = None

    def _is_among_owners(self, ranking: list[int]) -> bool:
        return self.me.id in ranking[: self.options.workers_per_host]

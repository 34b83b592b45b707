"""The `silkline/` entries of Scrapy's stats."""

from collections import Counter, deque
from collections.abc import Iterator

from scrapy.statscollectors import StatsCollector

from silkline.model.links import State
from silkline.model.pages import with_topic_label
from silkline.recording import Batch, FetchResult
from silkline.stores.store import Store


class CrawlStats:
    """Counts what this worker commits and settles. The store's threads count, and the event loop publishes."""

    def __init__(self) -> None:
        self._collector: StatsCollector | None = None
        self._unpublished: deque[Counter[str]] = deque()

    def publish_to(self, collector: StatsCollector) -> None:
        self._collector = collector

    def count_committed(self, batch: Batch) -> None:
        if self._collector:
            counts = Counter(key for result in batch.results for key in _committed_keys(result))
            counts["checks/failed"] += sum(each.outcome.state is not State.QUEUED for each in batch.inconclusive)
            counts["sites/paused"] += sum(each.outcome.paused_its_site for each in batch.fetches)
            self._unpublished.append(+counts)

    def count_settled(self, batch: Batch) -> None:
        if self._collector:
            changes = (f"pages/{each.change}" for each in batch.results if each.change)
            copies = (f"duplicates/{each.copy.kind}" for each in batch.results if each.copy)
            self._unpublished.append(Counter([*changes, *copies]))

    def count_both(self, batch: Batch) -> None:
        self.count_committed(batch)
        self.count_settled(batch)

    def publish(self) -> None:
        while self._collector and self._unpublished:
            for key, count in self._unpublished.popleft().items():
                self._collector.inc_value(f"silkline/{key}", count)

    def publish_totals(self, store: Store) -> None:
        """Publish how many links the whole crawl has in each state."""
        if self._collector:
            with store.read() as transaction:
                for state, count in transaction.reports.totals().items():
                    self._collector.set_value(f"silkline/links/{state}", count)


def _committed_keys(result: FetchResult) -> Iterator[str]:
    outcome = result.outcome
    yield f"fetches/{outcome.state}"
    if outcome.state is State.STORED and not outcome.page:
        yield "pages/unchanged"
    if outcome.page:
        yield from (f"labels/{label}" for label in with_topic_label(outcome.page.labels, outcome.page.relevance))

"""Gives each fetched page a value from 0 to 1, and keeps the harvest rate."""

from silkline.model.links import State
from silkline.model.pages import ON_TOPIC
from silkline.recording import Batch, FetchResult
from silkline.schedulers.grading.topic_judge import TopicJudge, text_of
from silkline.stores.store import Transaction

_NEW_INDEX_VALUE = 0.5
_NEW_LISTING_VALUE_WITH_TOPIC = 0.25  # a sitemap lists all of its site, on topic or not


class PageValues:
    """With a topic, a page's value is its relevance. Without one, it is 1 for a page that is new and not junk."""

    def __init__(self, judge: TopicJudge | None) -> None:
        self._judge = judge

    def assess(self, transaction: Transaction, batch: Batch) -> None:
        """Set `value` on each result."""
        for result in batch.results_to_learn_from():
            result.value = self._value_of(transaction, result)

    def count_harvest(self, transaction: Transaction, batch: Batch) -> None:
        """Count the new and changed pages towards the harvest rates of their sites and of the run."""
        hits_beyond_seeds = []
        for result in batch.results_to_learn_from():
            link, is_hit = result.link, self._is_hit(result.value, is_index=result.is_index)
            if result.is_first and result.outcome.page:
                transaction.sites[link.url.site].harvested += is_hit
                if link.parent_id:
                    hits_beyond_seeds.append(is_hit)
            elif not result.is_first and result.change:
                was_hit = self._is_hit(link.value or 0.0, is_index=link.is_index)
                transaction.sites[link.url.site].harvested += is_hit - was_hit
        if hits_beyond_seeds:
            transaction.crawl.record_harvest(hits_beyond_seeds)

    def _value_of(self, transaction: Transaction, result: FetchResult) -> float:
        link, outcome, page, is_index = result.link, result.outcome, result.outcome.page, result.is_index
        still_lists = is_index and outcome.state is State.SKIPPED
        if not result.is_first and (still_lists or (outcome.state is State.STORED and (is_index or not page))):
            return 1.0 if link.value is None else link.value
        if outcome.listing:
            return _NEW_LISTING_VALUE_WITH_TOPIC if self._judge else _NEW_INDEX_VALUE
        if not page or page.labels or result.is_copy:
            return 0.0
        if self._judge and page.relevance is not None:
            result.topic_text = text_of(page, outcome.reading)
            self._judge.offer_to_sample(transaction, link, result.topic_text, page.relevance)
            return page.relevance
        return _NEW_INDEX_VALUE if is_index else float(result.is_novel or not result.is_first)

    def _is_hit(self, value: float, *, is_index: bool) -> bool:
        return value >= ON_TOPIC and (bool(self._judge) or not is_index)

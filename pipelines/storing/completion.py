"""The last pipeline: hands each fetch to the worker, to be committed."""

from collections.abc import Callable
from typing import Any

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem
from scrapy.http import Response
from twisted.python.failure import Failure

from silkline.errors import describe
from silkline.fetching.component import Component, has_item_consumers
from silkline.fetching.request_meta import lease_of
from silkline.model.fetches import Fetch, Outcome
from silkline.model.links import Retry, State


class CompletionPipeline(Component):
    """Completes each fetch's lease, and passes its page on as a dict for Scrapy's feed exports (`-o`)."""

    def __init__(self, crawler: Crawler, complete: Callable[[Fetch], None]) -> None:
        self._complete = complete
        # A project's own pipelines and spider middlewares can drop an item or raise. Its lease must still end.
        crawler.signals.connect(self._on_item_dropped, signals.item_dropped)
        crawler.signals.connect(self._on_item_error, signals.item_error)
        crawler.signals.connect(self._on_spider_error, signals.spider_error)
        self._has_item_consumers = has_item_consumers(crawler)

    def process_item(self, item: Fetch) -> dict[str, Any]:
        self._complete(item)
        if item.outcome.page is None:
            raise DropItem("recorded, but not a page", log_level="DEBUG")
        return item.outcome.page.record() if self._has_item_consumers else {"url": item.outcome.page.url}

    def _on_item_dropped(self, item: object, exception: Exception) -> None:
        if isinstance(item, Fetch):
            self._complete_without_page(item, State.SKIPPED, f"a pipeline dropped it: {describe(exception)}", None)

    def _on_item_error(self, item: object, failure: Failure) -> None:
        if isinstance(item, Fetch) and failure.value:
            self._complete_without_page(
                item, State.FAILED, f"a pipeline raised {describe(failure.value)}", Retry.NEXT_RUN
            )

    def _on_spider_error(self, response: Response | Failure | None, failure: Failure) -> None:
        if (request := getattr(response, "request", None)) and failure.value:
            reason = f"a spider middleware raised {describe(failure.value)}"
            self._complete(Fetch(lease_of(request), Outcome(State.FAILED, reason, Retry.NEXT_RUN)))

    def _complete_without_page(self, item: Fetch, state: State, reason: str, retry: Retry | None) -> None:
        outcome = Outcome(state, reason, retry, item.outcome.edges) if item.outcome.page else item.outcome
        self._complete(Fetch(item.lease, outcome))

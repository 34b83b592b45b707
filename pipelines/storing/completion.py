"""The last pipeline: hands each fetch to the worker, to be committed."""

from collections.abc import Callable
from typing import Any

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem
from scrapy.http import Response
from twisted.python.failure import Failure

from silkline.errors import describe
from silkline.fetching.component import Component, is_run_by_cli
from silkline.fetching.request_meta import lease_of
from silkline.model.fetches import Fetch, Outcome
from silkline.model.links import Retry, State


class CompletionPipeline(Component):
    """Passes each page on as a plain dict, which is what Scrapy's feed exports (`-o`) then write."""

    def __init__(self, crawler: Crawler, complete: Callable[[Fetch], None]) -> None:
        self._complete = complete
        # A project's own pipelines and spider middlewares can end an item's way early. Its lease must still end.
        crawler.signals.connect(self._dropped, signals.item_dropped)
        crawler.signals.connect(self._pipeline_failed, signals.item_error)
        crawler.signals.connect(self._spider_failed, signals.spider_error)
        self._has_readers = not is_run_by_cli(crawler)

    def process_item(self, item: Fetch) -> dict[str, Any]:
        self._complete(item)
        if item.outcome.page is None:
            raise DropItem("recorded, but not a page", log_level="DEBUG")
        return item.outcome.page.record() if self._has_readers else {"url": item.outcome.page.url}

    def _dropped(self, item: object, exception: Exception) -> None:
        if isinstance(item, Fetch):
            self._without_page(item, State.SKIPPED, f"a pipeline dropped it: {describe(exception)}", None)

    def _pipeline_failed(self, item: object, failure: Failure) -> None:
        if isinstance(item, Fetch) and failure.value:
            self._without_page(item, State.FAILED, f"a pipeline raised {describe(failure.value)}", Retry.NEXT_RUN)

    def _spider_failed(self, response: Response | Failure | None, failure: Failure) -> None:
        if (request := getattr(response, "request", None)) and failure.value:
            reason = f"a spider middleware raised {describe(failure.value)}"
            self._complete(Fetch(lease_of(request), Outcome(State.FAILED, reason, Retry.NEXT_RUN)))

    def _without_page(self, item: Fetch, state: State, reason: str, retry: Retry | None) -> None:
        outcome = Outcome(state, reason, retry, item.outcome.edges) if item.outcome.page else item.outcome
        self._complete(Fetch(item.lease, outcome))

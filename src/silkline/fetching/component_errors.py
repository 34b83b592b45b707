"""Names the Scrapy component that raised an error, fails its page, and stops a run in which every page fails."""

import logging
from traceback import walk_tb
from typing import Any

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.logformatter import LogFormatter, LogFormatterResult
from scrapy.utils.python import global_object_name
from twisted.python.failure import Failure

from silkline.errors import SilklineError, describe
from silkline.fetching.request_meta import lease_of
from silkline.fetching.shutdown import Shutdown
from silkline.model.fetches import Lease
from silkline.text import one_line

logger = logging.getLogger(__name__)

_MAX_ERRORS_IN_A_ROW = 100
_METHOD_KINDS = {
    "export_item": "feed exporter",
    "process_item": "pipeline",
    "process_request": "downloader middleware",
    "process_response": "downloader middleware",
    "process_exception": "downloader middleware",
    "process_spider_input": "spider middleware",
    "process_spider_output": "spider middleware",
    "process_spider_output_async": "spider middleware",
    "process_spider_exception": "spider middleware",
}


class UnstorablePage(Exception):
    """The user's pipelines have made something of a page that cannot be stored. The message names them."""


class ComponentErrors:
    """Fails the fetch on which a pipeline, a middleware or a callback raised. The next run tries it again."""

    def __init__(self, crawler: Crawler, shutdown: Shutdown) -> None:
        self._crawler = crawler
        self._shutdown = shutdown
        self._in_a_row = 0
        crawler.signals.connect(self._on_error, signals.item_error)
        crawler.signals.connect(self._on_error, signals.spider_error)

    def record(self, lease: Lease, error: BaseException) -> None:
        """Fail the lease's fetch. Only its first error counts."""
        if lease.handling.error:
            return
        lease.handling.error = reason = blame(error)
        self._crawler.stats.inc_value("silkline/component_errors")
        self._in_a_row += 1
        if self._in_a_row == _MAX_ERRORS_IN_A_ROW:
            self._shutdown.fail(
                SilklineError(f"{self._in_a_row} pages in a row have failed. On the last, {reason.rstrip('.')}.")
            )

    def log_and_record(self, lease: Lease, error: BaseException) -> None:
        """Like `record`, for an error that Scrapy will not log."""
        logger.error("%s", _sentence(error, lease.url.href), exc_info=error, extra={"spider": self._crawler.spider})
        self.record(lease, error)

    def record_success(self) -> None:
        """Note that a page has passed through every component, and the feeds."""
        self._in_a_row = 0

    def _on_error(self, response: Response | Failure | None, failure: Failure) -> None:
        if (request := getattr(response, "request", None)) and (lease := lease_of(request)) and failure.value:
            self.record(lease, failure.value)


class PageLogFormatter(LogFormatter):
    """Names the component in the log line of an error, and logs a page by its URL and not with its whole text."""

    def scraped(self, item: Any, response: Response | Failure | None, spider: Spider) -> LogFormatterResult:
        return super().scraped(_shortened(item), response, spider)

    def dropped(
        self, item: Any, exception: BaseException, response: Response | Failure | None, spider: Spider
    ) -> LogFormatterResult:
        return super().dropped(_shortened(item), exception, response, spider)

    def item_error(
        self, item: Any, exception: BaseException, response: Response | Failure | None, spider: Spider
    ) -> LogFormatterResult:
        request = getattr(response, "request", None)
        return _error_line(exception, request.url if request else "an item from start()")

    def spider_error(
        self, failure: Failure, request: Request, response: Response | Failure, spider: Spider
    ) -> LogFormatterResult:
        assert failure.value
        return _error_line(failure.value, request.url)


def culprit(error: BaseException) -> str | None:
    """Return the innermost component or callback in the error's traceback, as in "the pipeline shop.Prices"."""
    found, is_in_callback = None, False
    for frame, _ in walk_tb(error.__traceback__):
        owner, method = frame.f_locals.get("self"), frame.f_code.co_name
        if owner is not None and method in _METHOD_KINDS and not _is_manager(owner):
            found, is_in_callback = f"the {_METHOD_KINDS[method]} {global_object_name(type(owner))}", False
        elif isinstance(owner, Spider) and not is_in_callback:  # the callback, and not the methods that it calls
            found, is_in_callback = f"the callback {global_object_name(type(owner))}.{method}", True
    return found


def blame(error: BaseException) -> str:
    """Return a clause that says which component raised what."""
    if isinstance(error, UnstorablePage):
        return one_line(str(error))
    return f"{culprit(error) or 'a Scrapy component'} raised {describe(error)}"


def _is_manager(owner: object) -> bool:
    return hasattr(owner, "component_name")


def _sentence(error: BaseException, url: str) -> str:
    return f"On {url}, {blame(error)}"


def _error_line(error: BaseException, url: str) -> LogFormatterResult:
    return {"level": logging.ERROR, "msg": "%(sentence)s", "args": {"sentence": _sentence(error, url)}}


def _shortened(item: Any) -> Any:
    return f"the page {item['url']}" if isinstance(item, dict) and "text_hash" in item and "url" in item else item

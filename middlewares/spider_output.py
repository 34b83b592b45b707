"""The spider middlewares on either side of the user's: they turn fetches into pages, and tell pages from items."""

import asyncio
from collections.abc import AsyncIterator
from copy import deepcopy
from typing import Any

from itemadapter import ItemAdapter
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.http import HtmlResponse, Response

from silkline.fetching.component import Component
from silkline.fetching.component_errors import ComponentErrors
from silkline.fetching.page_items import PageItems
from silkline.fetching.request_meta import lease_of, outputs_of, page_lease_of, set_parent
from silkline.model.fetches import Fetch, Lease, NoPage, Outcome
from silkline.model.links import State
from silkline.model.pages import Page
from silkline.schedulers.grading.topic_judge import TopicJudge


class PageMiddleware(Component):
    """Replaces each `Fetch` by what the user's code may see of it.

    That is nothing, unless it has a new or changed page: then the output of `parse_page`, and last the page as a dict.
    """

    def __init__(self, crawler: Crawler, topic_judge: TopicJudge | None, component_errors: ComponentErrors) -> None:
        spider: Any = crawler.spider
        self._parse_page = spider.parse_page
        self._has_callback = not spider.parse_page.__module__.startswith("silkline.")
        self._topic_judge = topic_judge
        self._component_errors = component_errors

    async def process_spider_output(self, response: Response, result: AsyncIterator[Any]) -> AsyncIterator[Any]:
        async for output in result:
            if not isinstance(output, Fetch):
                yield output
                continue
            handling = output.lease.handling
            handling.outcome = outcome = await assess(output, self._topic_judge)
            if outcome.page:
                async for each in self._offer(output.lease, outcome.page, response):
                    yield each

    async def _offer(self, lease: Lease, page: Page, response: Response) -> AsyncIterator[Any]:
        handling, item, closing = lease.handling, page.record(), None
        item |= {"fields": dict(page.fields), "headers": dict(page.headers), "details": deepcopy(page.details)}
        handling.dropped = "a spider middleware dropped it"  # until the pipelines get it
        try:
            result = self._parse_page(_as_read(response, page), item) if self._has_callback else None
            async for output in outputs_of(result):
                if output is not item:  # the page comes once, also if the callback yields it
                    yield output
        except CloseSpider as request_to_close:
            closing = request_to_close
        except Exception as error:
            self._component_errors.record(lease, error)  # a spider middleware may hide it from Scrapy
            raise
        if not handling.is_requested_again:
            handling.is_page_yielded = True
            yield item
        if closing:
            raise closing


class OutputMiddleware(Component):
    """Ties the output that has passed all spider middlewares to its lease: the page, and each request."""

    def __init__(self, page_items: PageItems) -> None:
        self._page_items = page_items

    async def process_spider_output(self, response: Response, result: AsyncIterator[Any]) -> AsyncIterator[Any]:
        request = response.request
        lease = lease_of(request) if request else None
        page_has_passed = False
        try:
            async for output in result:
                if request and lease and isinstance(output, Request):
                    if page_lease_of(request) and (output.callback, output.url) == (request.callback, request.url):
                        lease.handling.is_requested_again = True
                        continue
                    set_parent(output, request)
                elif lease and not page_has_passed and _is_page(output, lease):
                    page_has_passed = True
                    self._page_items.expect(output, lease.handling)
                yield output
        except CloseSpider:
            if lease and lease.handling.dropped and not page_has_passed:
                lease.handling.outcome = NoPage.put_back().outcome
            raise


async def assess(fetch: Fetch, topic_judge: TopicJudge | None) -> Outcome:
    """Return the fetch's outcome without its page if that has not changed, and otherwise with its relevance set."""
    link, check, outcome = fetch.lease.link, fetch.lease.check, fetch.outcome
    if link and (page := outcome.page):
        if outcome.page_digest() == (check and check.digest):
            return Outcome(State.STORED, "checked, and unchanged", edges=outcome.edges, headers=page.validators)
        if topic_judge and not page.is_media:  # in a thread, as it blocks while the classifier is being fitted
            page.relevance = await asyncio.to_thread(topic_judge.judge, link, page, outcome.reading)
    return outcome


def _as_read(response: Response, page: Page) -> Response:
    """Return the response with the HTML that the page was read from: rendered, and with its frames."""
    if page.is_document or page.is_media:
        return response
    return response.replace(cls=HtmlResponse, body=page.body, encoding=page.encoding)


def _is_page(item: Any, lease: Lease) -> bool:
    """A spider middleware may have copied the page. Items that came before it are the user's, whatever they hold."""
    page = lease.handling.outcome and lease.handling.outcome.page
    return bool(
        page and lease.handling.is_page_yielded and ItemAdapter.is_item(item) and ItemAdapter(item).get("id") == page.id
    )

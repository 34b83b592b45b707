"""The spider middleware through which the durable scheduler sees where each request comes from."""

from collections.abc import AsyncIterator, Iterable, Iterator
from typing import Any, Self

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from silkline.fetching.component import DURABLE_SCHEDULER
from silkline.schedulers.logins.login_tracker import LoginTracker


class LoginWatcher:
    """Reports the output of `start()` and of each callback to `tracker`, and passes it on unchanged."""

    def __init__(self) -> None:
        self.tracker: LoginTracker | None = None  # set by the scheduler, which is built later

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if crawler.settings["SCHEDULER"] != DURABLE_SCHEDULER:
            raise NotConfigured
        return cls()

    async def process_start(self, start: AsyncIterator[Any]) -> AsyncIterator[Any]:
        if self.tracker:
            self.tracker.is_starting = True
        try:
            async for output in start:
                if self.tracker:
                    self.tracker.note_start(has_ended=False)
                yield output
        finally:
            if self.tracker:
                self.tracker.note_start(has_ended=True)

    def process_spider_output(self, response: Response, result: Iterable[Any]) -> Iterator[Any]:
        for output in result:
            yield self._note(response, output)
        self._note(response, None)

    async def process_spider_output_async(self, response: Response, result: AsyncIterator[Any]) -> AsyncIterator[Any]:
        async for output in result:
            yield self._note(response, output)
        self._note(response, None)

    def _note(self, response: Response, output: Any) -> Any:
        if self.tracker:
            self.tracker.note_output(response, output)
        return output

"""Gives each page to the crawl file's page sinks."""

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from silkline.errors import SilklineError
from silkline.fetches import Fetch, NoPage, Outcome
from silkline.links import Retry, State
from silkline.runtime.fetching.component import Component


class SinkPipeline(Component):
    """It comes before the page is stored, so a crash can make a sink see a page twice, but never miss one."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        if not self.worker.sinks:
            raise NotConfigured

    async def process_item(self, item: Fetch) -> Fetch:
        if not item.outcome.page:
            return item
        try:
            async with self.worker.until_stopped():
                problem = await self.worker.sinks.write(item.outcome.page)
        except NoPage as cut_short:
            return Fetch(item.lease, cut_short.outcome)
        except SilklineError as error:
            self.worker.fail(error)
            return Fetch(item.lease, NoPage.put_back().outcome)
        if problem:  # the page's links are still followed: the fault costs this URL alone
            return Fetch(item.lease, Outcome(State.FAILED, problem, Retry.NEXT_RUN, item.outcome.edges))
        return item

"""Gives each page its relevance to the crawl file's topic."""

import asyncio

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from silkline.fetching.component import Component
from silkline.model.fetches import Fetch


class TopicPipeline(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        if self.worker.frontier.learner.judge is None:
            raise NotConfigured

    async def process_item(self, item: Fetch) -> Fetch:
        judge, link, page = self.worker.frontier.learner.judge, item.lease.link, item.outcome.page
        if judge and link and page and not page.is_media:  # in a thread: it waits while the classifier is being fitted
            page.relevance = await asyncio.to_thread(judge.judge, link, page, item.outcome.reading)
        return item

"""Scores each page's relevance to the crawl file's topic."""

import asyncio

from scrapy.exceptions import NotConfigured

from silkline.fetching.component import Component
from silkline.model.fetches import Fetch
from silkline.schedulers.grading.topic_judge import TopicJudge


class TopicPipeline(Component):
    """Sets `relevance` on each page other than media. Enabled only when the crawl has a topic."""

    def __init__(self, topic_judge: TopicJudge | None) -> None:
        if topic_judge is None:
            raise NotConfigured
        self._judge = topic_judge

    async def process_item(self, item: Fetch) -> Fetch:
        link, page = item.lease.link, item.outcome.page
        if link and page and not page.is_media:  # in a thread, as it blocks while the classifier is being fitted
            page.relevance = await asyncio.to_thread(self._judge.judge, link, page, item.outcome.reading)
        return item

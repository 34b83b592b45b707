"""The spider that a Scrapyd job runs."""

from typing import Any

from scrapy import Spider
from scrapy.crawler import Crawler

from silkline.crawl.section_checks import spider_class
from silkline.deploy.unpacking import unpacked
from silkline.fetching.component import build_or_exit
from silkline.rules.crawl_file import CrawlFile
from silkline.spiders.focused import FocusedSpider


class DeployedSpider(Spider):
    """Stands in for the spider of the crawl file in the egg, which is known only once that is unpacked.

    It needs no arguments, since Scrapyd would log them.
    """

    name = FocusedSpider.name

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **arguments: Any) -> Any:
        with unpacked() as path:
            crawler.spidercls = spider = build_or_exit(lambda: spider_class(CrawlFile(path), FocusedSpider))
            spider.update_settings(crawler.settings)
            return spider.from_crawler(crawler, *args, **{**arguments, "config": str(path)})

"""A crawl from Scrapy's stock parts, with its queue in memory."""

import sys
from urllib.parse import urlsplit

from scrapy.crawler import CrawlerProcess
from scrapy.http import HtmlResponse
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule

from benchmarks.others.keeping import Keeper

SETTINGS = {
    "ASYNCIO_EVENT_LOOP": "uvloop.Loop",
    "CONCURRENT_REQUESTS_PER_DOMAIN": 4,
    "COOKIES_ENABLED": False,  # its middleware downloads the public suffix list
    "DOWNLOAD_DELAY": 0,
    "LOG_LEVEL": "WARNING",
    "REMOTE_CONTROL_ENABLED": False,
    "ROBOTSTXT_OBEY": True,
    "TELNETCONSOLE_ENABLED": False,
}


def without_fragment(href: str) -> str:
    """So that a page's many links into one other page make one request."""
    return href.partition("#")[0]


class StockSpider(CrawlSpider):
    name = "stock"

    def __init__(self, keeper: Keeper, seeds: list[str]) -> None:
        hosts = [urlsplit(seed) for seed in seeds]
        links = LinkExtractor(r"\.html$", allow_domains=[host.netloc for host in hosts], process_value=without_fragment)
        self.rules = [Rule(links, callback="parse_start_url", follow=True)]
        super().__init__(keeper=keeper, start_urls=seeds, allowed_domains=[host.hostname for host in hosts])

    def parse_start_url(self, response: HtmlResponse) -> None:
        self.keeper.keep(response.url, lambda: response.text)


if __name__ == "__main__":
    process = CrawlerProcess(SETTINGS)
    process.crawl(StockSpider, Keeper(sys.argv[1]), sys.argv[2:])
    process.start()

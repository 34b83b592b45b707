"""The crawl that `speed` compares with: Scrapy's stock parts, trafilatura for the text, and SQLite for the pages."""

import sqlite3
from urllib.parse import urlsplit

import trafilatura
from scrapy.http import HtmlResponse
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule


class PlainSpider(CrawlSpider):
    name = "plain"
    rules = (Rule(LinkExtractor(allow=r"\.html(#|$)"), callback="keep", follow=True),)
    custom_settings = {  # noqa: RUF012
        "CONCURRENT_REQUESTS_PER_DOMAIN": 4,
        "COOKIES_ENABLED": False,
        "JOBDIR": "queue",
        "LOG_LEVEL": "WARNING",
        "REMOTE_CONTROL_ENABLED": False,
        "ROBOTSTXT_OBEY": True,
        "TELNETCONSOLE_ENABLED": False,
    }

    def __init__(self, seeds: str) -> None:
        super().__init__(start_urls=seeds.split())
        self.allowed_domains = [urlsplit(seed).hostname for seed in self.start_urls]
        self.pages = sqlite3.connect("plain.db", isolation_level=None)
        for statement in ("PRAGMA journal_mode = WAL", "PRAGMA synchronous = NORMAL", "CREATE TABLE pages (url, text)"):
            self.pages.execute(statement)

    def keep(self, response: HtmlResponse) -> None:
        self.pages.execute("INSERT INTO pages VALUES (?, ?)", (response.url, trafilatura.extract(response.text)))

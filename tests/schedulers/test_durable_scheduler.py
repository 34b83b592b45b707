"""An existing Scrapy project that adopts only the scheduler."""

import json
import signal
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
import scrapy

from silkline.schedulers.request_json import from_json, to_json
from tests.support.local_web import Answer, moved, page, robots, star, tree
from tests.support.product import BIN, wait_until

PROJECT = """
import json
import scrapy
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule

ADDONS = {"silkline.addons.DurableScheduler": 0}
SPIDER_MODULES = ["own"]
ITEM_PIPELINES = {"own.Slow": 300}
TELNETCONSOLE_ENABLED = REMOTE_CONTROL_ENABLED = COOKIES_ENABLED = False
LOG_LEVEL = "INFO"

class Slow:
    async def process_item(self, item):
        import asyncio
        await asyncio.sleep(0.02)
        with open("items.jsonl", "a") as file:
            print(json.dumps(item), file=file)
        return item

class Whole(CrawlSpider):
    name = "whole"
    rules = [Rule(LinkExtractor(), callback="parse_start_url", errback="failed", follow=True)]
    async def start(self):
        yield scrapy.Request(self.url + "/")
    def parse_start_url(self, response):
        yield {"url": response.url}
    def failed(self, failure):
        yield {"failed": failure.request.url, "why": str(failure.value)}

class Listed(scrapy.Spider):
    name = "listed"
    async def start(self):
        for n in range(12):
            yield scrapy.Request(f"{self.url}/{n}", self.keep, dont_filter=True)
    def keep(self, response):
        yield {"url": response.url}

class Varied(scrapy.Spider):
    name = "varied"
    async def start(self):
        yield scrapy.Request(self.url + "/")
    def parse(self, response):
        yield response.follow("/low", self.note, priority=-1, meta={"unsaved": object()})
        yield response.follow("/post", self.note, method="POST", body=b"\\xff=1",
                              cb_kwargs={"pair": (1, 2)}, meta={"m": [1]})
        yield response.follow("/twice", self.note, dont_filter=True)
        yield response.follow("/twice", self.note, dont_filter=True)
        yield response.follow("/once", self.note)
        yield response.follow("/once", self.note)
        yield response.follow("/missing", errback=self.failed)
        yield response.follow("/raises", self.broken)
        yield response.follow("/high", self.note, priority=9)
        yield scrapy.Request("data:,local", self.note)
    def note(self, response, pair=None):
        yield {"url": response.url, "pair": repr(pair), "m": response.meta.get("m")}
    def failed(self, failure):
        yield {"failed": failure.value.response.status}
    def broken(self, response):
        raise ValueError("broken")
"""


@pytest.fixture
def own(project):
    (project.folder / "scrapy.cfg").write_text("[settings]\ndefault = own\n")
    (project.folder / "own.py").write_text(PROJECT)
    return project


def command(spider, site, *settings):
    return [str(BIN / "scrapy"), "crawl", spider, "-a", f"url={site.url}", *(f"--set={each}" for each in settings)]


def items(project):
    return [json.loads(line) for line in (project.folder / "items.jsonl").read_text().splitlines()]


def test_requests_keep_all_that_the_spider_gave_them(web, own):
    site = web.site({path: page(path) for path in ("/", "/low", "/post", "/twice", "/once", "/raises", "/high")})
    done = own.execute(*command("varied", site, "CONCURRENT_REQUESTS_PER_DOMAIN=1"))
    assert [hit.path for hit in site.hits] == [
        "/",
        "/high",
        "/post",
        "/twice",
        "/twice",
        "/once",
        "/missing",
        "/raises",
        "/low",
    ]
    assert (site.hits[2].method, site.hits[2].body) == ("POST", b"\xff=1")
    assert {"url": site.url + "/post", "pair": "(1, 2)", "m": [1]} in items(own)
    assert {"failed": 404} in items(own)
    assert len(items(own)) == 8
    assert "/low is kept in memory only" in done.stderr
    assert "Spider closed (finished)" in done.stderr


def test_it_is_polite_and_leaves_retries_and_redirects_to_the_project(web, own):
    site = web.site(
        {**star(4), "/robots.txt": robots("User-agent: *\nCrawl-delay: 0.3\nDisallow: /0"), "/new": page("new")}
    )
    site.pages["/1"] = moved("/new")
    site.pages["/2"] = lambda hit: (
        page("2") if site.asked().count("/2") > 1 else Answer(status=429, headers={"Retry-After": "1"})
    )
    own.execute(*command("whole", site, "ROBOTSTXT_OBEY=1"))
    assert [hit.path for hit in site.hits] == ["/robots.txt", "/", "/1", "/new", "/2", "/3", "/2"]
    assert min(site.rests()) >= 0.295
    assert site.rests()[4] >= 0.995
    assert {"failed": site.url + "/0", "why": "robots.txt disallows it"} in items(own)


@pytest.mark.parametrize("database", ["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def test_kills_and_stops_lose_no_request_and_no_item(web, own, database, request):
    site = web.site(tree(200))
    settings = [f"SILKLINE_LINKS={request.getfixturevalue('postgres').new_database()}"] if database != "sqlite" else []
    settings += ['FEEDS={"feed.jsonl": {"format": "jsonl"}}', "CONCURRENT_REQUESTS=8"]  # what a kill may repeat
    for mark, stop in ((10, signal.SIGKILL), (70, signal.SIGINT), (130, signal.SIGKILL)):
        process = own.start(command=command("whole", site, *settings))
        wait_until(lambda mark=mark: len(site.hits) >= mark)
        process.send_signal(stop)
        process.wait(30)
    own.execute(*command("whole", site, *settings))
    assert {item["url"] for item in items(own)} == {site.url + path for path in site.pages}
    fed = {json.loads(line)["url"] for line in (own.folder / "feed.jsonl").read_text().splitlines()}
    assert len(fed) == 200
    assert len(site.hits) <= 200 + 2 * 8
    assert "Traceback" not in own.log()


def test_start_requests_are_repeated_by_a_new_crawl_but_not_by_a_resumed_one(web, own):
    site = web.site(star(12))
    first = own.execute(*command("listed", site, "CLOSESPIDER_PAGECOUNT=4", "DOWNLOAD_DELAY=0.05"))
    assert "requests are kept for the next run" in first.stderr
    assert "will not be repeated" in own.execute(*command("listed", site)).stderr
    assert len(site.hits) == 12
    own.execute(*command("listed", site))
    assert len(site.hits) == 24


def test_a_request_that_cannot_be_restored_is_reported_and_kept(web, own):
    site = web.site(star(12))
    own.execute(*command("listed", site, "CLOSESPIDER_PAGECOUNT=2", "DOWNLOAD_DELAY=0.2"))
    (own.folder / "own.py").write_text(PROJECT.replace("keep", "renamed"))
    assert "could not be restored" in own.execute(*command("listed", site)).stderr
    (own.folder / "own.py").write_text(PROJECT)
    own.execute(*command("listed", site))
    assert len(site.hits) == 12


@dataclass
class LinkCandidate:
    name: str


class Product(scrapy.Item):
    price = scrapy.Field()


@pytest.mark.parametrize(
    "value",
    [
        *({1: (b"\x00", {2})}, {"__silkline__": "bytes"}, [Decimal("1.10"), date(2026, 1, 2)], "\ud800\x00"),
        *(datetime(2026, 1, 2, tzinfo=UTC), LinkCandidate("a"), Product(price=LinkCandidate("b"))),
    ],
    ids=lambda value: type(value).__name__,
)
def test_values_come_back_as_they_were(value):
    spider = scrapy.Spider("any")
    request = from_json(
        to_json(scrapy.http.JsonRequest("http://a.test/", data={}, cb_kwargs={"v": value}), spider), spider
    )
    assert (type(request), type(request.cb_kwargs["v"]), request.cb_kwargs["v"]) == (
        scrapy.http.JsonRequest,
        type(value),
        value,
    )


def test_a_stored_request_cannot_name_code_to_run():
    stored = {
        "url": "http://a.test/",
        "meta": {"__silkline__": "item", "class": "subprocess.Popen", "value": {"args": "true"}},
    }
    with pytest.raises(ValueError, match="not an item class"):
        from_json(json.dumps(stored), scrapy.Spider("any"))

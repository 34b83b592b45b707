"""A Scrapy project's own downloader and spider middlewares, and Scrapy's cache, under the focused spider."""

import gzip

from tests.support.local_web import Answer, linking, new_address, page, robots, star
from tests.support.scrapy_project import errors_in


def with_middleware(scrapy_project, code, order=543, **settings):
    return scrapy_project.write(code, DOWNLOADER_MIDDLEWARES={"mine.Mine": order, **settings})


def test_responses_have_scrapys_types(web, project, scrapy_project):
    pages = {
        "/zipped": Answer(gzip.compress(page("zipped").encode()), headers={"Content-Encoding": "gzip"}),
        "/latin": Answer(page("café").encode("latin-1"), headers={"Content-Type": "text/html; charset=latin-1"}),
        "/cut": Answer("<html><title>cut</title><meta", headers={"Content-Type": "text/html"}),
        "/feed": Answer("<rss><title>feed</title></rss>", headers={"Content-Type": "application/rss+xml"}),
    }
    site = web.site({"/": linking(*pages), "/robots.txt": robots(""), **pages})
    project.write(seeds=[site.url + "/"])
    code = """
        class Mine:
            def process_response(self, request, response):
                note(response.css("title::text").get(), type(response).__name__)
                assert request.headers["User-Agent"].startswith(b"silkline")
                return response
    """
    assert errors_in(with_middleware(scrapy_project, code).crawl()) == []
    html = dict.fromkeys(("links", "zipped", "café", "cut"), "HtmlResponse")
    assert dict(scrapy_project.notes()) == {None: "TextResponse", "feed": "XmlResponse", **html}


def test_ignore_request_skips_a_page_and_an_error_fails_it(web, project, scrapy_project):
    site = web.site(star(5))
    project.write(seeds=[site.url + "/"])
    code = """
        class Mine:
            def process_request(self, request):
                if request.url.endswith("/0"):
                    raise IgnoreRequest("not this one")
                if request.url.endswith("/1"):
                    raise ValueError("early")

            def process_response(self, request, response):
                if request.url.endswith("/2"):
                    raise IgnoreRequest
                if request.url.endswith("/3"):
                    raise ValueError("late")
                return response
    """
    log = with_middleware(scrapy_project, code).crawl()
    assert [project.fate(f"{site.url}/{n}")[0] for n in range(5)] == ["skipped", "failed"] * 2 + ["stored"]
    assert "mine.Mine ignored it: IgnoreRequest: not this one" in project.fate(site.url + "/0")[1]
    assert sorted(errors_in(log)) == [
        f"On {site.url}/{n}, the downloader middleware mine.Mine raised ValueError: {when}"
        for n, when in ((1, "early"), (3, "late"))
    ]
    scrapy_project.write("").crawl()
    assert len(project.pages()) == 6


def test_a_rewritten_request_is_judged_by_the_url_that_is_really_requested(web, project, scrapy_project):
    mirror = web.site({"/ok": page("mirrored"), "/robots.txt": robots("User-agent: *\nDisallow: /no")})
    private = web.site({"/": page("private")}, address=new_address(allowed=False))
    site = web.site(star(5) | {"/robots.txt": robots("User-agent: *\nDisallow: /no"), "/print": page("for print")})
    targets = [site.url + "/print", site.url + "/no", mirror.url + "/ok", mirror.url + "/no", private.url + "/"]
    project.write(seeds=[site.url + "/"], politeness={"connections": 1})
    code = f"""
        class Mine:
            def process_request(self, request):
                if request.url[-2:] in ("/0", "/1", "/2", "/3", "/4"):
                    return request.replace(url={targets}[int(request.url[-1])])
    """
    with_middleware(scrapy_project, code, order=1000).crawl()
    assert sorted(each["title"] for each in project.pages().values()) == ["for print", "links", "mirrored"]
    assert project.fate(site.url + "/1") == project.fate(site.url + "/3") == ("skipped", "robots.txt disallows it")
    assert (sorted(site.asked()), mirror.asked(), private.hits) == (["/", "/print"], ["/ok"], [])


def test_a_resent_request_and_a_middlewares_own_download_keep_the_pace(web, project, scrapy_project):
    answers = iter([Answer("Wait", headers={"Set-Cookie": "waited=1"}), page("second try")])
    site = web.site({"/": lambda hit: next(answers), "/token": "t0ken"})
    project.write(seeds=[site.url + "/"], politeness={"delay": "0.2s", "connections": 1})
    code = """
        class Mine:
            token = None

            @classmethod
            def from_crawler(cls, crawler):
                cls.crawler = crawler
                return cls()

            async def process_request(self, request):
                if request.url.endswith("/"):
                    if not self.token:
                        own = scrapy.Request(request.url + "token", meta=request.meta)
                        self.token = (await self.crawler.engine.download_async(own)).text
                    request.headers["X-Token"] = self.token

            def process_response(self, request, response):
                return request.replace(dont_filter=True) if response.body == b"Wait" else response
    """
    with_middleware(scrapy_project, code).crawl()
    assert site.asked() == ["/token", "/", "/"]
    assert min(site.rests()) >= 0.2
    assert (site.hits[-1].headers["x-token"], site.hits[-1].headers["cookie"]) == ("t0ken", "waited=1")
    assert project.pages()[site.url + "/"]["title"] == "second try"


def test_a_middleware_can_set_the_user_agent_cookies_and_proxy(web, project, scrapy_project):
    proxy, site = web.site(), web.site()
    proxy.otherwise = lambda hit: page("by proxy")
    project.write(seeds=[site.url + "/"])
    code = f"""
        class Mine:
            def process_request(self, request):
                request.headers.setdefault("User-Agent", "mine/1")
                request.cookies = {{"consent": "yes"}}
                request.meta["proxy"] = "{proxy.url}"
    """
    with_middleware(scrapy_project, code, **{"scrapy.downloadermiddlewares.useragent.UserAgentMiddleware": None})
    scrapy_project.crawl()
    assert site.hits == []
    assert {(hit.headers["user-agent"], hit.headers["cookie"]) for hit in proxy.hits} == {("mine/1", "consent=yes")}
    assert project.pages()[site.url + "/"]["title"] == "by proxy"


def test_the_http_cache_answers_without_the_site_or_its_delay_and_keeps_no_secret(web, project, scrapy_project):
    site = web.site(star(3))
    project.write(seeds=[site.url + "/"], network={"headers": {"X-Key": "s3cret"}})
    scrapy_project.write("", HTTPCACHE_ENABLED=True).crawl()
    site.hits.clear()
    project.write(name="again", seeds=[site.url + "/"], politeness={"delay": "1h"})
    scrapy_project.crawl()
    assert (site.hits, len(project.pages()), scrapy_project.stats()["httpcache/hit"]) == ([], 4, 5)
    cached = list(project.folder.glob(".scrapy/**/request_headers"))
    assert len(cached) == 5
    assert not any(b"s3cret" in file.read_bytes() for file in cached)


def test_a_spider_middleware_can_copy_and_drop_pages_and_add_requests(web, project, scrapy_project):
    site = web.site(star(3) | {"/extra": page("extra"), "/robots.txt": robots("User-agent: *\nDisallow: /no")})
    project.write(seeds=[site.url + "/"])
    code = """
        class Mine:
            async def process_spider_output(self, response, result):
                async for page in result:
                    if page["title"] == "/2":
                        raise ValueError("broken")
                    if page["title"] != "/1":
                        yield {**page, "fields": {"by": "mine"}}
                if response.url.endswith("/0"):
                    yield response.follow("/extra")
                    yield response.follow("/no")
    """
    log = scrapy_project.write(code, SPIDER_MIDDLEWARES={"mine.Mine": 543}).crawl()
    assert {each["title"]: each["fields"] for each in project.pages().values()} == {
        title: {"by": "mine"} for title in ("links", "/0", "extra")
    }
    assert project.fate(site.url + "/1") == ("skipped", "a spider middleware dropped it")
    assert errors_in(log) == [f"On {site.url}/2, the spider middleware mine.Mine raised ValueError: broken"]
    assert project.fate(site.url + "/no") == ("skipped", "robots.txt disallows it")


def test_a_page_that_close_spider_interrupts_in_a_spider_middleware_is_put_back(web, project, scrapy_project):
    site = web.site({"/": page("home")})
    project.write(seeds=[site.url + "/"])
    code = """
        class Mine:
            async def process_spider_output(self, response, result):
                async for page in result:
                    raise CloseSpider("quota")
                    yield
    """
    scrapy_project.write(code, SPIDER_MIDDLEWARES={"mine.Mine": 543}).crawl()
    assert project.fate(site.url + "/")[0] == "queued"


def test_no_request_comes_before_the_components_are_open_and_none_sees_a_missing_robots_txt(
    web, project, scrapy_project
):
    site = web.site(star(1))
    project.write(seeds=[site.url + "/"])
    code = """
        import asyncio

        class Slow:
            async def open_spider(self):
                await asyncio.sleep(0.3)
                note("open")

        class Mine:
            def process_response(self, request, response):
                note(response.status)
                return response
    """
    scrapy_project.write(code, DOWNLOADER_MIDDLEWARES={"mine.Mine": 543}, ITEM_PIPELINES={"mine.Slow": 1}).crawl()
    assert scrapy_project.notes() == ["open", 200, 200, 200]

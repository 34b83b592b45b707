"""A subclass of FocusedSpider, with its own items and requests."""

import pytest

from tests.support.local_web import Answer, linking, moved, new_address, page, robots, star
from tests.support.product import wait_until
from tests.support.scrapy_project import errors_in

PRICES = """
class Prices(FocusedSpider):
    name = "prices"

    def parse_page(self, response, page):
        if page["depth"]:
            yield scrapy.http.JsonRequest(
                response.urljoin("/api"), data={"of": page["title"]}, callback=self.parse_price,
                cb_kwargs={"title": response.css("title::text").get()},
            )

    def parse_price(self, response, title):
        yield {"title": title, "price": response.json()["price"]}
"""
SOON = {"min": "0.01s", "max": "0.01s"}


def price_list(hit):
    return Answer(b'{"price": %s}' % hit.body, headers={"Content-Type": "application/json"})


def priced(*titles):
    return [{"title": title, "price": {"of": title}} for title in titles]


def by_title(items):
    return sorted(items, key=lambda item: item["title"])


def test_its_items_reach_the_feed_and_its_requests_keep_the_pace(web, project, scrapy_project):
    site = web.site(star(3) | {"/api": price_list})
    project.write(seeds=[site.url + "/"], politeness={"delay": "0.1s", "connections": 1})
    log = scrapy_project.write(PRICES).crawl("prices")
    assert by_title(scrapy_project.own_items()) == priced("/0", "/1", "/2")
    assert min(site.rests()) >= 0.1
    assert len(project.pages()) == project.status()[0]["stored"] == 4
    assert not any(word in log for word in ("WARNING", "ERROR"))


def test_its_requests_outlive_a_kill_and_an_edit_of_the_crawl_file(web, project, scrapy_project):
    site = web.site(star(6) | {"/api": lambda hit: Answer(delay=30)})
    project.write(seeds=[site.url + "/"], politeness={"connections": 2})
    process = scrapy_project.write(PRICES).start("prices")
    wait_until(lambda: "/api" in site.asked())
    process.kill()
    process.wait()
    site.pages["/api"] = price_list
    project.write(seeds=[site.url + "/"], deny=["/nothing"])
    scrapy_project.crawl("prices")
    assert by_title(scrapy_project.own_items()) == priced(*(f"/{n}" for n in range(6)))


def test_a_changed_page_makes_its_requests_again(web, project, scrapy_project):
    site = web.site(star(2) | {"/api": price_list})
    project.write(seeds=[site.url + "/"], recrawl=SOON)
    scrapy_project.write(PRICES).crawl("prices")
    site.pages["/1"] = page("/1", "<p>Now it is cheaper than it has ever been.</p>")
    scrapy_project.crawl("prices")
    assert by_title(scrapy_project.own_items()) == priced("/0", "/1", "/1")


def test_its_requests_fail_redirect_and_retry_as_in_scrapy_and_under_the_guards(web, project, scrapy_project):
    private = web.site({"/": "secret"}, address=new_address(allowed=False))
    flaky = iter([Answer(status=500), "at last"])
    site = web.site({"/": page("home"), "/robots.txt": robots("User-agent: *\nDisallow: /no"), "/there": "there"})
    site.pages |= {"/moved": moved("/there"), "/to-no": moved("/no/2"), "/flaky": lambda hit: next(flaky)}
    project.write(seeds=[site.url + "/"])
    code = f"""
        class Own(FocusedSpider):
            name = "own"

            async def parse_page(self, response, page):
                for url in ("/moved", "/flaky", "/missing", "/no/1", "/to-no", "{private.url}/", "file:///etc/hosts"):
                    yield response.follow(url, self.got, errback=self.failed, meta=response.meta)

            def got(self, response):
                note(response.url, response.text)

            def failed(self, failure):
                note(failure.request.url, failure.type.__name__)
    """
    log = scrapy_project.write(code).crawl("own")
    assert {url.removeprefix(site.url): result for url, result in scrapy_project.notes()} == {
        "/there": "there",
        "/flaky": "at last",
        "/missing": "HttpError",
        "/no/1": "IgnoreRequest",
        "/no/2": "IgnoreRequest",
        private.url + "/": "DownloadFailedError",
        "file:///etc/hosts": "IgnoreRequest",
    }
    assert (private.hits, [path for path in site.asked() if path.startswith("/no")], errors_in(log)) == ([], [], [])


def test_credentials_and_cookies_stay_with_their_host_and_out_of_stored_requests(web, project, scrapy_project):
    other = web.site({"/": "elsewhere"})
    site = web.site({"/": page("home"), "/out": moved(other.url + "/"), "/later": "later"})
    project.write(seeds=[site.url + "/"], network={"headers": {"X-Key": "s3cret"}})
    code = """
        class Own(FocusedSpider):
            name = "own"

            def parse_page(self, response, page):
                return response.follow("/out", self.got, cookies={"currency": "EUR"})

            def got(self, response):
                if response.text == "elsewhere":
                    yield scrapy.Request(response.meta["redirect_urls"][0].replace("out", "later"), self.got)
    """
    scrapy_project.write(code).crawl("own")
    sent = {hit.path: (hit.headers.get("x-key"), hit.headers.get("cookie")) for hit in site.hits}
    assert sent["/out"] == sent["/later"] == ("s3cret", "currency=EUR")
    assert not {"x-key", "cookie"} & other.hits[-1].headers.keys()
    assert not any(b"s3cret" in file.read_bytes() for file in project.folder.glob("silkline-data/*/crawl.db*"))


def test_a_request_without_a_callback_is_a_link_and_a_start_url_is_a_seed(web, project, scrapy_project):
    second = web.site({"/": linking("/more"), "/more": page("more")})
    site = web.site({"/": page("home"), "/list": "/b /denied", "/a": page("a"), "/b": page("b")})
    project.write(seeds=[site.url + "/"], deny=["denied"])
    code = f"""
        class Own(FocusedSpider):
            name = "own"
            start_urls = ["{second.url}/"]

            def parse_page(self, response, page):
                if page["title"] == "home":
                    yield response.follow("/a")
                    yield response.follow("/list", self.parse_list)

            def parse_list(self, response):
                yield from response.follow_all(response.text.split())
    """
    scrapy_project.write(code).crawl("own")
    assert sorted(each["title"] for each in project.pages().values()) == ["a", "b", "home", "links", "more"]
    assert project.fate(site.url + "/denied")[0] == "rejected"

    site.pages["/denied"] = page("allowed now")
    project.write(seeds=[site.url + "/"])
    scrapy_project.crawl("own")
    assert project.fate(site.url + "/denied")[0] == "stored"


def test_start_requests_are_made_in_each_run_and_the_idle_signal_can_add_more(web, project, scrapy_project):
    site = web.site({"/": page("home"), "/start": "start", "/next": "next", "/idle": "idle"})
    project.write(seeds=[site.url + "/"])
    code = f"""
        class Own(FocusedSpider):
            name = "own"
            config = "crawl.yaml"

            def __init__(self, **arguments):
                super().__init__(**arguments)
                self.parts = ["/idle"]

            async def start(self):
                self.crawler.signals.connect(self.idle, signals.spider_idle)
                yield scrapy.Request("{site.url}/start", self.got)

            def idle(self):
                if self.parts:
                    url = "{site.url}" + self.parts.pop()
                    self.crawler.engine.crawl(scrapy.Request(url, self.got, dont_filter=True))

            def got(self, response):
                if response.text == "start":
                    yield response.follow("/next", self.got)
    """
    scrapy_project.write(code).crawl("own")
    project.execute(*scrapy_project.command("own")[:3])
    assert sorted(site.asked()) == ["/", "/idle", "/idle", "/next", "/next", "/start", "/start"]


def test_an_error_in_a_callback_costs_its_page_or_request_until_the_next_run(web, project, scrapy_project):
    site = web.site(star(2) | {"/api": price_list})
    project.write(seeds=[site.url + "/"])
    broken = PRICES.replace('if page["depth"]:', 'if page["depth"] / (page["title"] != "/0"):')
    log = scrapy_project.write(broken.replace('["price"]', '["cost"]')).crawl("prices")
    assert sorted(errors_in(log)) == [
        f"On {site.url}/0, the callback mine.Prices.parse_page raised ZeroDivisionError: division by zero",
        f"On {site.url}/api, the callback mine.Prices.parse_price raised KeyError: 'cost'",
    ]
    assert project.fate(site.url + "/0")[0] == "failed"
    scrapy_project.write(PRICES).crawl("prices")
    assert by_title(scrapy_project.own_items()) == priced("/0", "/1")


def test_an_item_made_from_the_page_is_not_taken_for_it_and_close_spider_keeps_the_page(web, project, scrapy_project):
    site = web.site(star(50))
    project.write(seeds=[site.url + "/"])
    code = """
        class Own(FocusedSpider):
            name = "own"

            def parse_page(self, response, page):
                yield {**page, "title": "an item"}
                page["fields"]["seen"] = "yes"
                yield page
                raise CloseSpider("enough")
    """
    scrapy_project.write(code).crawl("own")
    assert [item["title"] for item in scrapy_project.items()] == ["an item", "links"]
    assert [(each["title"], each["fields"]) for each in project.pages().values()] == [("links", {"seen": "yes"})]
    assert scrapy_project.stats()["finish_reason"] == "enough"


@pytest.mark.parametrize("delay", ["0s", "0.6s"], ids=["in flight", "waiting"])
def test_a_direct_download_may_be_cancelled(web, project, scrapy_project, delay):
    site = web.site(star(1) | {"/slow": Answer(delay=1)})
    project.write(seeds=[site.url + "/"], politeness={"delay": delay, "connections": 1})
    code = """
        import asyncio

        class Own(FocusedSpider):
            name = "own"

            async def parse_page(self, response, page):
                try:
                    if not page["depth"]:
                        await asyncio.wait_for(self.crawler.engine.download_async(response.follow("/slow")), 0.3)
                except TimeoutError:
                    note("too slow")
    """
    scrapy_project.write(code).crawl("own")
    assert (scrapy_project.notes(), len(project.pages()), site.asked().count("/")) == (["too slow"], 2, 1)


def test_own_requests_use_the_login_which_is_never_cached(web, project, scrapy_project):
    sessions, form = [], "<form method=post><input name=user><input name=pw type=password></form>"

    def log_in(hit):
        sessions.extend([f"sid={len(sessions)}"] * (hit.method == "POST"))
        return Answer(page("welcome"), headers={"Set-Cookie": sessions[-1]}) if hit.method == "POST" else form

    def members_only(hit):
        has_expired = hit.path == "/second" and len(sessions) < 2
        return moved("/login") if has_expired or hit.headers.get("cookie") not in sessions else page(hit.path)

    site = web.site({"/login": log_in, **dict.fromkeys(("/", "/first", "/second"), members_only)})
    login = {"form": {"url": site.url + "/login", "fields": {"user": "me", "pw": "s3cret"}}}
    project.write(seeds=[site.url + "/"], politeness={"connections": 1}, sites={site.host: {"login": login}})
    code = f"""
        class Own(FocusedSpider):
            name = "own"

            async def start(self):
                yield scrapy.Request("{site.url}/first", self.got)

            def got(self, response):
                note(response.css("title::text").get())
                yield response.follow("/second", self.got)
    """
    scrapy_project.write(code, HTTPCACHE_ENABLED=True, HTTPCACHE_IGNORE_HTTP_CODES=[302]).crawl("own")
    assert (scrapy_project.notes(), len(sessions)) == (["/first", "/second"], 2)
    assert not any(b"s3cret" in file.read_bytes() for file in project.folder.glob(".scrapy/**/request_body"))


def test_a_callback_can_have_its_page_retried_and_an_errback_can_add_links(web, project, scrapy_project):
    answers = iter([page("empty"), page("full")])
    site = web.site({"/": lambda hit: next(answers), "/robots.txt": robots("User-agent: *\nDisallow: /no")})
    site.pages["/other"] = page("other")
    project.write(seeds=[site.url + "/"], deny=["other"])
    code = """
        from scrapy.downloadermiddlewares.retry import get_retry_request

        class Own(FocusedSpider):
            name = "own"

            def parse_page(self, response, page):
                if page["title"] == "empty":
                    return get_retry_request(response.request, spider=self)
                return response.follow("/no", self.failed, errback=self.failed)

            def failed(self, failure):
                yield scrapy.Request(failure.request.url.replace("/no", "/other"))
    """
    scrapy_project.write(code).crawl("own")
    project.write(seeds=[site.url + "/"])
    scrapy_project.crawl("own")
    assert [item["title"] for item in scrapy_project.items()] == ["full", "other"]

"""A site whose pages need a login, and a Scrapy project whose spiders log in to it in the usual ways."""

import json
import secrets
import threading
from urllib.parse import parse_qsl

from tests.support.local_web import Answer, linking, moved, tree

PROJECT = """
import json
import scrapy
import tldextract
from scrapy.downloadermiddlewares import cookies

cookies._split_domain = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)  # or it downloads its list

ADDONS = {"silkline.addons.DurableScheduler": 0}
SPIDER_MODULES = ["own"]
DOWNLOADER_MIDDLEWARES = {"own.Bearer": 500}
FEEDS = {"items.jsonl": {"format": "jsonl"}}
TELNETCONSOLE_ENABLED = REMOTE_CONTROL_ENABLED = False
CONCURRENT_REQUESTS_PER_DOMAIN = 2
LOG_LEVEL = "INFO"
ACCOUNT = {"user": "ann", "password": "sesame"}

class Bearer:
    def process_request(self, request):
        if token := getattr(self.crawler.spider, "shared_token", None):
            request.headers["Authorization"] = token
    @classmethod
    def from_crawler(cls, crawler):
        cls.crawler = crawler
        return cls()

class Members(scrapy.Spider):
    def options(self):
        return {}
    def enter(self, response):
        yield scrapy.Request(self.url + "/", self.read, dont_filter=True, **self.options())
    def read(self, response):
        yield {"url": response.url}
        yield from response.follow_all(css="a", callback=self.read, **self.options())
    def fill(self, response):
        yield scrapy.FormRequest.from_response(response, formdata=ACCOUNT, callback=self.read)

class Post(Members):
    name = "post"
    async def start(self):
        yield scrapy.FormRequest(self.url + "/api", formdata=ACCOUNT, callback=self.enter)

class Form(Members):
    name = "form"
    async def start(self):
        yield scrapy.Request(self.url + "/door", self.fill)

class Welcome(Members):
    name = "welcome"
    def __init__(self, url):
        super().__init__(start_urls=[url + "/welcome"])
    def parse(self, response):
        yield from response.follow_all(css="a", callback=self.fill)

class Middleware(Members):
    name = "middleware"
    custom_settings = {"COOKIES_ENABLED": False}
    async def start(self):
        yield scrapy.Request(self.url + "/guest", self.keep)
    def keep(self, response):
        self.shared_token = response.json()["token"]
        return self.enter(response)

class Header(Members):
    name = "header"
    custom_settings = {"COOKIES_ENABLED": False}
    async def start(self):
        yield scrapy.http.JsonRequest(self.url + "/api", data=ACCOUNT, callback=self.keep)
    def keep(self, response):
        self.token = response.json()["token"]
        return self.enter(response)
    def options(self):
        return {"headers": {"Authorization": self.token}}

class Inline(Header):
    name = "inline"
    async def start(self):
        login = scrapy.http.JsonRequest(self.url + "/api", data=ACCOUNT)
        for request in self.keep(await self.crawler.engine.download_async(login)):
            yield request

class Marked(Members):
    name = "marked"
    async def start(self):
        yield scrapy.Request(self.url + "/guest", self.enter, meta={"silkline_login": True})

class Anonymous(Members):
    name = "anonymous"
    async def start(self):
        for request in self.enter(None):
            yield request
"""


class MembersSite:
    """`refusal` is the status for a stranger; 302 leads to the form. The form keeps its session's cookie."""

    def __init__(self, web, refusal=403, *, csrf=True, count=14, delay=0.0):
        self.site = web.site()
        self.site.otherwise = self._answer
        self.url, self.pages = self.site.url, tree(count)
        self.sessions, self.logins, self.served, self.refused = set(), 0, [], []
        self.password = "sesame"
        self.stalls_at = lambda hit: False  # then `stalled` is set, and the answer waits for `go_on`
        self.stalled, self.go_on = threading.Event(), threading.Event()
        self._refusal, self._csrf, self._delay = refusal, csrf, delay

    def _answer(self, hit):
        if not self.go_on.is_set() and self.stalls_at(hit):
            self.stalled.set()
            self.go_on.wait(60)
        session = hit.headers.get("authorization") or hit.headers.get("cookie", "").removeprefix("sid=")
        if hit.path in self.pages:
            if session in self.sessions:
                self.served.append(hit.path)
                return Answer(self.pages[hit.path], delay=self._delay)
            self.refused.append(hit.path)
            return moved(f"/door?next={hit.path}") if self._refusal == 302 else Answer(status=self._refusal)
        if hit.path == "/welcome":
            return linking("/door")
        if hit.path == "/robots.txt":
            return Answer(status=404)
        return self._log_in(hit, session)

    def _log_in(self, hit, session):
        new = secrets.token_hex(8)
        cookie = {"Set-Cookie": f"sid={new}; Path=/"}
        if hit.method == "GET" and hit.path != "/guest":
            hidden = f'<input type="hidden" name="csrf" value="{new}">' * self._csrf
            form = f'<form method="post" action="/door">{hidden}<input name="user"><input name="password"></form>'
            return Answer(form, headers=cookie)
        fields = json.loads(hit.body) if hit.body.startswith(b"{") else dict(parse_qsl(hit.body.decode()))
        is_forged = hit.path == "/door" and (not session or (self._csrf and fields.get("csrf") != session))
        if hit.method == "POST" and (is_forged or fields["password"] != self.password):
            self.refused.append(hit.path)
            return Answer(status=403)
        self.logins += 1
        self.sessions.add(session if hit.path == "/door" else new)
        return moved("/") if hit.path == "/door" else Answer(json.dumps({"token": new}), headers=cookie)

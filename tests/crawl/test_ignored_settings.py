"""The start-up warning about settings that have no effect, and the enforcement of those that silkline needs."""

import re

import pytest
from scrapy.settings import default_settings

from silkline.crawl.ignored_settings import describe_ignored
from silkline.crawl.project_settings import settings_for
from silkline.rules.crawl_file import CrawlFile
from silkline.spiders.focused import FocusedSpider
from tests.support.local_web import robots, star
from tests.support.product import BIN

# Every other setting of Scrapy's must be named in the warning, so a new release's settings fail a test here.
OBEYED = re.compile(
    r"(AWS|CLOSESPIDER|FEED|FILES|GCS|HTTPCACHE|IMAGES|LOG|LOGSTATS|MAIL|MEMDEBUG|MEMUSAGE|PERIODIC_LOG|REMOTE_CONTROL"
    r"|SPIDER_CONTRACTS|SPIDER_LOADER|STATS|STATSMAILER|TELNETCONSOLE|TWISTED_REACTOR|EXTENSIONS)(_\w+)?"
    r"|ADDONS|ASYNCIO_EVENT_LOOP|BOT_NAME|COMMANDS_MODULE|CONCURRENT_REQUESTS|DEFAULT_DROPITEM_LOG_LEVEL"
    r"|DEFAULT_ITEM_CLASS|DOWNLOADER|DOWNLOADER_MIDDLEWARES|DOWNLOADER_STATS|EDITOR|FEEDS|FORCE_CRAWLER_PROCESS"
    r"|FTP_USER|FTP_PASSWORD|ITEM_PIPELINES|ITEM_PROCESSOR|NEWSPIDER_MODULE|REACTOR_THREADPOOL_MAXSIZE"
    r"|REQUEST_FINGERPRINTER_CLASS|SPIDER_MIDDLEWARES|SPIDER_MODULES|TEMPLATES_DIR"
)


@pytest.fixture
def warning(tmp_path):
    def describe(values=None, spider=FocusedSpider, text=""):
        (tmp_path / "news.yaml").write_text(f"seeds: [https://www.example.com/]\n{text}")
        crawl_file = CrawlFile(tmp_path / "news.yaml")
        settings = settings_for(crawl_file, spider)
        settings.setdict(values, "project")
        return describe_ignored(settings, spider, crawl_file)

    return describe


def test_every_setting_of_scrapys_is_obeyed_or_named(warning):
    names = [name for name in dir(default_settings) if name.isupper() and not OBEYED.fullmatch(name)]
    values = {name: {"a": 1} if isinstance(getattr(default_settings, name), dict) else "odd" for name in names}
    assert set(names) - set(re.findall(r"\w+", warning(values))) == set()
    assert "odd" not in warning(values)


def test_what_agrees_with_the_crawl_is_not_named(warning):
    class Agreeing(FocusedSpider):
        allowed_domains = ("example.com",)
        download_delay = 2

    values = {"ROBOTSTXT_OBEY": "True", "COOKIES_ENABLED": 1, "DOWNLOAD_DELAY": "2", "AUTOTHROTTLE_ENABLED": False}
    values |= {"USER_AGENT": "mybot/1", "RETRY_ENABLED": True, "DEPTH_LIMIT": 3, "DOWNLOAD_HANDLERS": {}}
    text = "politeness: {delay: 2s, user_agent: mybot/1}\nlimits: {depth: 3}\nscrapy: {LOG_STDOUT: false}"
    assert warning() is None
    assert warning(values, Agreeing, text) is None


def test_each_name_comes_with_what_to_use(warning):
    class Ported(FocusedSpider):
        allowed_domains = ("example.org",)
        http_user = "me"

        def parse(self, response): ...

    values = {"ROBOTSTXT_OBEY": False, "DOWNLOAD_DELAY": 0, "RETRY_TIMES": 5, "RETRY_HTTP_CODES": [500]}
    values["ADDONS"] = {"silkline.addons.Duplicates": 1, "silkline.addons.DurableScheduler": None}
    values["DOWNLOADER_MIDDLEWARES"] = {"scrapy.downloadermiddlewares.cookies.CookiesMiddleware": None}
    assert warning(values, Ported, "scrapy: {LOG_STDOUT: true}").splitlines() == [
        "These have no effect on the focused crawl, which follows the keys of news.yaml:",
        "  DOWNLOAD_DELAY: use politeness.delay.",
        "  RETRY_HTTP_CODES, RETRY_TIMES: applies only to your code's own requests, not to the crawl's pages; "
        "silkline retries those by itself.",
        "  ROBOTSTXT_OBEY: robots.txt is always obeyed, as silkline reads it.",
        "  the add-on silkline.addons.Duplicates: use dedup.",
        "  switching off CookiesMiddleware: cookies are always kept; to supply some, use login under sites.",
        "  the spider's http_user: use login.basic under sites.",
        "  the spider's allowed_domains: use scope.",
        "  the spider's parse(): it gets only your code's own requests; for the crawl's pages, use parse_page().",
        "  LOG_STDOUT: Scrapy reads this before the crawl file, so only a Scrapy project can set it.",
    ]


SETTINGS = """
ADDONS = {"own.Browser": 0, "silkline.addons.DurableScheduler": 1}
SPIDER_MODULES = ["own"]
DOWNLOADER_MIDDLEWARES = {"silkline.middlewares.politeness.robots.RobotsMiddleware": None}

from silkline.spiders.focused import FocusedSpider

class Browser:
    def update_settings(self, settings):
        settings["DOWNLOAD_HANDLERS"]["http"] = "absent.Handler"
        settings.set("CONCURRENT_ITEMS", 50, "addon")

class Own(FocusedSpider):
    name = "own"
    custom_settings = {"ITEM_PIPELINES_BASE": {}}

    @classmethod
    def from_crawler(cls, crawler, **arguments):
        spider = super().from_crawler(crawler, **arguments)
        crawler.settings.set("DOWNLOAD_DELAY", 600, "spider")
        return spider
"""


def test_no_route_displaces_a_required_component_and_each_is_named_once(web, project):
    site = web.site(star(2) | {"/robots.txt": robots("User-agent: *\nDisallow: /1")})
    project.write(seeds=[site.url + "/"], scrapy={"DOWNLOADER_MIDDLEWARES_BASE": {"absent.Middleware": 1}})
    (project.folder / "scrapy.cfg").write_text("[settings]\ndefault = own\n")
    (project.folder / "own.py").write_text(SETTINGS)
    arguments = ["-a", "config=crawl.yaml", "-L", "WARNING", "-s", "SCHEDULER=scrapy.core.scheduler.Scheduler"]
    log = project.execute(BIN / "scrapy", "crawl", "own", *arguments).stderr
    assert sorted(site.asked()) == ["/", "/0"]
    assert len(project.pages()) == 2
    assert log.count("WARNING") == 1
    names = "DOWNLOAD_HANDLERS CONCURRENT_ITEMS ITEM_PIPELINES_BASE DOWNLOAD_DELAY DOWNLOADER_MIDDLEWARES_BASE"
    for name in (*names.split(), "SCHEDULER", "RobotsMiddleware", "DurableScheduler"):
        assert re.findall(r"\w+", log).count(name) == 1, name

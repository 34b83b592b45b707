"""Scrapy's stats and signals in a focused crawl."""

from collections import Counter

from tests.support.local_web import Answer, article, linking, robots
from tests.support.scrapy_project import errors_in

LISTENER = """
class Listener:
    @classmethod
    def from_crawler(cls, crawler):
        cls.handlers = {name: lambda name=name: note(name) for name in vars(signals) if not name.startswith("_")}
        for name, handler in cls.handlers.items():
            crawler.signals.connect(handler, getattr(signals, name))
        return cls()
"""


def test_the_usual_stats_and_signals_and_silklines_own(web, project, scrapy_project):
    site = web.site({"/": linking("/a", "/copy", "/missing", "/no"), "/a": article("a"), "/copy": article("a")})
    site.pages["/robots.txt"] = robots("User-agent: *\nDisallow: /no")
    project.write(seeds=[site.url + "/"])
    scrapy_project.write(LISTENER, EXTENSIONS={"mine.StatsFile": 0, "mine.Listener": 0}).crawl()
    expected = {
        "finish_reason": "finished",
        "downloader/request_count": 5,
        "downloader/response_status_count/200": 4,
        "downloader/response_status_count/404": 1,
        "response_received_count": 5,
        "httperror/response_ignored_status_count/404": 1,
        "item_scraped_count": 3,
        "item_dropped_count": None,
        "log_count/ERROR": None,
        "robotstxt/request_count": 1,
        "robotstxt/forbidden": 1,
        "scheduler/dequeued": 5,
        "silkline/pages/new": 3,
        "silkline/duplicates/exact": 1,
        "silkline/fetches/failed": 1,
        "silkline/links/skipped": 1,
        "silkline/links/queued": 0,
    }
    assert {key: scrapy_project.stats().get(key) for key in expected} == expected
    sent = Counter(scrapy_project.notes())
    assert [sent[name] for name in ("spider_idle", "item_scraped", "response_received", "bytes_received")] == [
        1,
        3,
        5,
        5,
    ]
    assert sent["request_scheduled"] == 5


def test_a_run_without_a_seed_has_its_own_finish_reason_and_an_error(web, project, scrapy_project):
    site = web.site({"/": Answer(status=403)})
    project.write(seeds=[site.url + "/"])
    (error,) = errors_in(scrapy_project.crawl())
    assert error.startswith(f"No seed could be fetched. {site.url}/: HTTP 403")
    assert scrapy_project.stats()["finish_reason"] == "no_seed_fetched"

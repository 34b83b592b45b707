"""Dates in sitemaps and feeds decide what is too old and what is due."""

import time
from datetime import UTC, datetime, timedelta

from silkline.model.links import Edge
from silkline.model.urls import parse
from silkline.schedulers.revisits.listed_dates import newly_dated
from tests.support.listings import rss, sitemap, xml
from tests.support.local_web import Answer, article, link_list


def ago(**duration):
    return (datetime.now(UTC) - timedelta(**duration)).isoformat()


def test_dates_that_all_change_at_once_are_ignored():
    before = [Edge(parse(f"http://a.test/{n}"), modified=100.0) for n in range(20)]
    assert newly_dated(before, [edge._replace(modified=200.0) for edge in before]) == []
    assert newly_dated(before, [before[0]._replace(modified=200.0), *before[1:]]) == [before[0]._replace(modified=200)]


def test_dates_decide_what_is_too_old_and_what_is_due(web, project):
    site = web.site({f"/{name}": article(name) for name in ("old", "still", "edited")})
    site.pages["/edited"] = article("edited", after=link_list("/old"))
    dates = {"/old": ago(days=100), "/still": ago(days=1), "/edited": ago(days=1)}

    def answer(hit):
        tag = f'"{hash(tuple(dates.values()))}"'
        body = sitemap({site.url + path: at for path, at in dates.items()})
        return Answer(status=304) if hit.headers.get("if-none-match") == tag else xml(body, ETag=tag)

    def crawl():
        site.hits.clear()
        project.crawl()
        return [(hit.path, hit.status) for hit in site.hits if hit.path != "/robots.txt"]

    site.pages["/map"] = answer
    site.pages["/feed"] = xml(rss(f"<link>/still</link><pubDate>{ago(days=900)}</pubDate>"))
    (project.folder / "policy.py").write_text(
        "class Policy:\n    def interval(self, page):\n        return 0 if page.url.endswith('map') else 10**6\n"
    )
    options = {
        "limits": {"max_age": "90d"},
        "recrawl": {"min": "100ms"},
        "plugins": {"revisit_policy": "policy.Policy"},
    }
    project.write(seeds=[f"{site.url}/map", f"{site.url}/feed"], politeness={"connections": 1}, **options)
    assert sorted(crawl()) == [("/edited", 200), ("/feed", 200), ("/map", 200), ("/still", 200)]
    assert project.fate(f"{site.url}/old") == ("rejected", "a sitemap or feed dates it before limits.max_age (90d)")
    assert crawl() == [("/map", 304)]
    time.sleep(1)  # dates are read to the second
    dates |= {"/edited": ago(seconds=0), "/old": ago(seconds=0)}
    assert sorted(crawl()) == [("/edited", 200), ("/map", 200), ("/old", 200)]

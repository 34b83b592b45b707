"""Politeness as the servers see it. Only lower bounds on time are asserted, so a slow machine cannot fail these."""

import time
from email.utils import formatdate

import pytest
from scrapy.http import Response

from silkline.middlewares.politeness.pace import retry_after
from tests.support.local_web import Answer, Web, robots, star
from tests.support.product import Project

CLOCK_SLACK = 0.005


def refusing_once(site, answer):
    pages, site.pages = site.pages, {}
    site.otherwise = lambda hit: answer if len(site.hits) == 3 else pages.get(hit.path, Answer(status=404))
    return site


def max_in_flight(site):
    return max(sum(other.began <= hit.began < other.ended for other in site.hits) for hit in site.hits)


@pytest.fixture(scope="module")
def sites(tmp_path_factory):
    with Web() as web:
        sites = {
            "usual": web.site(star(8, delay=0.05)),
            "own delay": web.site(star(2)),
            "crawl delay": web.site({**star(2), "/robots.txt": robots("User-agent: *\nCrawl-delay: 0.7")}),
            "retry after": refusing_once(web.site(star(3)), Answer(status=429, headers={"Retry-After": "2"})),
            "overloaded": refusing_once(web.site(star(3)), Answer(status=503)),
            "parallel": web.site(star(9, delay=0.5)),
        }
        project = Project(tmp_path_factory.mktemp("polite"))
        project.write(
            seeds=[site.url + "/" for site in sites.values()],
            politeness={"delay": "0.2s", "connections": 1},
            sites={
                sites["own delay"].host: {"politeness": {"delay": "0.5s"}},
                sites["parallel"].host: {"politeness": {"delay": "0s", "connections": 3}},
            },
        ).crawl()
        assert len(project.pages()) == 9 + 3 + 3 + 4 + 4 + 10
        yield sites


@pytest.mark.parametrize(("name", "delay"), [("usual", 0.2), ("own delay", 0.5), ("crawl delay", 0.7)])
def test_the_delay_follows_every_response(sites, name, delay):
    assert min(sites[name].rests()) >= delay - CLOCK_SLACK


def test_retry_after_holds_the_whole_site(sites):
    assert sites["retry after"].rests()[2] >= 2 - CLOCK_SLACK


def test_an_overloaded_site_gets_longer_delays(sites):
    assert min(sites["overloaded"].rests()[2:]) >= 0.4


def test_concurrent_requests_match_the_connections_option(sites):
    assert (max_in_flight(sites["usual"]), max_in_flight(sites["parallel"])) == (1, 3)


def test_the_rate_holds_over_all_sites(web, project):
    sites = [web.site(star(4)) for _ in range(4)]
    began = time.monotonic()
    project.write(seeds=[site.url + "/" for site in sites], limits={"rate": "10/s"}).crawl()
    starts = sorted(hit.began for site in sites for hit in site.hits)
    assert len(starts) == 24
    assert all(start >= began + (n - 1) / 10 for n, start in enumerate(starts))
    assert starts[-1] - starts[4] >= 1.5


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "120"}, 120),
        ({"Retry-After": formatdate(1090, usegmt=True), "Date": formatdate(1000, usegmt=True)}, 90),
        ({"Retry-After": formatdate(1000, usegmt=True)}, 0),
        ({"Retry-After": "9" * 400}, 86_400),
        ({"Retry-After": "nan"}, 0),
        ({"Retry-After": "soon"}, 0),
    ],
)
def test_retry_after_is_parsed_and_capped(headers, seconds):
    assert retry_after(Response("http://a.test/", headers=headers)) == seconds

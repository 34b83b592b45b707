"""Stops, kills and a failing store."""

import resource
import signal
import sqlite3

import pytest

from tests.support.local_web import Answer, linking, page, star, tree
from tests.support.product import wait_until


def test_kills_lose_nothing(web, project):
    sites = [web.site(tree(150)) for _ in range(3)]
    project.write(seeds=[site.url + "/" for site in sites])

    def requests():
        return sum(len(site.asked()) for site in sites)

    for mark in (5, 120, 260):
        process = project.start()
        wait_until(lambda mark=mark: requests() >= mark)
        process.kill()
        process.wait()
    project.crawl()
    assert project.pages().keys() == {site.url + path for site in sites for path in site.pages}
    assert requests() <= 450 + 3 * (12 + 32 + 12)  # only what was under way, or waiting for its batch, is repeated


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_does_not_wait_for_a_hanging_server_and_the_next_run_resumes(web, project, stop):
    site = web.site({"/": linking("/hang"), "/hang": Answer(delay=600)})
    process = project.write(seeds=[site.url + "/"], network={"timeout": "10m"}).start()
    wait_until(lambda: "/hang" in site.asked())
    process.send_signal(stop)
    assert process.wait(20) == 0
    assert "Stopped: 1 new page" in project.log()
    assert project.fate(site.url + "/hang")[0] == "queued"
    site.pages["/hang"] = page("at last")
    project.crawl()
    assert site.asked() == ["/", "/hang", "/hang"]
    assert len(project.pages()) == 2


def test_each_run_stops_at_its_page_limit(web, project):
    site = web.site(star(20))
    project.write(seeds=[site.url + "/"], stop_after={"pages": 7})
    for total in (7, 14):
        [summary] = project.lines("crawl")
        assert (summary["ended"], summary["new_pages"], len(site.asked())) == ("stop_after.pages", 7, total)


def test_a_run_stops_at_its_time_limit(web, project):
    site = web.site({"/": linking("/hang"), "/hang": Answer(delay=600)})
    [summary] = project.write(seeds=[site.url + "/"], stop_after={"time": "2s"}, network={"timeout": "10m"}).lines(
        "crawl"
    )
    assert (summary["ended"], summary["failed"], summary["fetching"]) == ("stop_after.time", 0, 0)


def test_a_store_that_cannot_grow_stops_the_crawl_and_keeps_what_it_had(web, project):
    site = web.site(tree(300))
    project.write(seeds=[site.url + "/"])
    done = project.crawl(status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1_500_000, 1_500_000)))
    assert "the disk is full" in done.stderr.splitlines()[-1]
    kept = project.pages()
    assert 0 < len(kept) < 300
    site.hits.clear()
    project.crawl()
    assert len(project.pages()) == 300
    assert not kept.keys() & {site.url + path for path in site.asked()}


@pytest.mark.slow
def test_a_locked_store_stops_the_crawl(web, project):
    site = web.site(star(40))
    process = project.write(seeds=[site.url + "/"], politeness={"delay": "0.1s", "connections": 1}).start()
    wait_until(lambda: len(site.asked()) > 3)
    other = sqlite3.connect(project.folder / "silkline-data/crawl/crawl.db", isolation_level=None)
    other.execute("BEGIN IMMEDIATE")
    assert process.wait(60) == 1
    other.close()
    assert "locked by another program" in project.log().splitlines()[-1]
    project.write(seeds=[site.url + "/"]).crawl()
    assert len(project.pages()) == 41

"""A project's spider that logs in gets every page under the durable scheduler, however its runs end."""

import json
import signal
import sqlite3
from contextlib import closing

import pytest

from tests.schedulers.logins.members_site import PROJECT, MembersSite
from tests.support.local_web import Answer, star
from tests.support.product import BIN, wait_until


@pytest.fixture
def own(project):
    (project.folder / "scrapy.cfg").write_text("[settings]\ndefault = own\n")
    (project.folder / "own.py").write_text(PROJECT)
    return project


def command(spider, site, *settings):
    return [str(BIN / "scrapy"), "crawl", spider, "-a", f"url={site.url}", *(f"--set={each}" for each in settings)]


def scraped(project, site):
    lines = (project.folder / "items.jsonl").read_text().splitlines()
    return [json.loads(line)["url"].removeprefix(site.url) for line in lines]


def interrupt(project, spider, site, stop=signal.SIGKILL, at=None):
    site.stalls_at = at or (lambda hit: len(site.served) >= 5)
    process = project.start(command=command(spider, site))
    assert site.stalled.wait(60), project.log()
    process.send_signal(stop)
    wait_until(lambda: process.poll() is not None or "Closing spider" in project.log())
    site.go_on.set()
    process.wait(30)


def stop_early(project, spider, site):
    project.execute(*command(spider, site, "CLOSESPIDER_ITEMCOUNT=3", "DOWNLOAD_DELAY=0.02"))
    assert len(site.served) < len(site.pages)


@pytest.mark.parametrize(
    ("spider", "options", "stop", "expire"),
    [
        ("post", {"refusal": 403}, signal.SIGKILL, False),
        ("form", {"refusal": 302}, signal.SIGKILL, True),
        ("form", {"refusal": 401, "csrf": False}, signal.SIGINT, False),
        ("header", {"refusal": 401}, signal.SIGKILL, True),
    ],
)
def test_an_interrupted_spider_logs_in_again_and_gets_every_page(web, own, spider, options, stop, expire):
    site = MembersSite(web, **options)
    interrupt(own, spider, site, stop)
    if expire:
        wait_until(lambda: all(hit.ended for hit in site.site.hits))
        site.sessions.clear()
    done = own.execute(*command(spider, site))
    assert set(scraped(own, site)) == set(site.pages)
    assert len(scraped(own, site)) <= 14 + 3  # two in flight, and the page that the login leads to
    assert (site.logins, site.refused) == (2, [])
    assert "left for the next run" not in done.stderr
    assert "sesame" not in done.stderr


@pytest.mark.parametrize("spider", ["post", "welcome", "middleware", "inline", "marked"])
def test_each_way_of_logging_in_is_repeated_once_and_nothing_else_is(web, own, spider):
    site = MembersSite(web)
    stop_early(own, spider, site)
    assert site.logins == 1
    site.sessions.clear()
    own.execute(*command(spider, site))
    assert sorted(scraped(own, site)) == sorted([*site.pages, *["/"] * (spider == "welcome")])
    assert (site.logins, site.refused) == (2, [])


@pytest.mark.parametrize("step", [("POST", "/door"), ("GET", "/")])
def test_a_login_that_was_killed_halfway_starts_again_from_its_form(web, own, step):
    site = MembersSite(web)
    interrupt(own, "form", site, at=lambda hit: (hit.method, hit.path) == step)
    own.execute(*command("form", site))
    assert sorted(scraped(own, site)) == sorted(site.pages)
    assert site.refused == []


def test_a_stop_during_the_repeated_login_loses_nothing(web, own):
    site = MembersSite(web)
    stop_early(own, "form", site)
    interrupt(own, "form", site, signal.SIGINT, at=lambda hit: hit.method == "POST")
    assert "Traceback" not in own.log()
    assert "Could not log in" not in own.log()
    own.execute(*command("form", site))
    assert (set(scraped(own, site)), site.refused) == (set(site.pages), [])


def test_the_repeated_login_is_polite(web, own):
    site = MembersSite(web, count=6)
    stop_early(own, "form", site)
    site.site.hits.clear()
    own.execute(*command("form", site, "DOWNLOAD_DELAY=0.1", "ROBOTSTXT_OBEY=1"))
    assert [hit.path for hit in site.site.hits[:4]] == ["/robots.txt", "/door", "/door", "/"]
    assert min(site.site.rests()) >= 0.095


@pytest.mark.parametrize("refusal", [403, 302])
def test_a_run_whose_login_fails_loses_nothing(web, own, refusal):
    site = MembersSite(web, refusal)
    stop_early(own, "form", site)
    site.password = "changed"
    log = own.execute(*command("form", site)).stderr
    assert "Could not log in again" in log
    assert "were refused, and are kept for the next run" in log
    site.password = "sesame"
    own.execute(*command("form", site))
    assert set(scraped(own, site)) >= set(site.pages)


def test_a_refused_request_is_kept_once_and_does_not_keep_the_crawl_unfinished(web, own):
    site = web.site({**star(2), "/1": Answer(status=403)})
    for _ in range(2):
        log = own.execute(*command("anonymous", site, "RETRY_HTTP_CODES=403", "RETRY_TIMES=1")).stderr
        assert "1 requests were refused" in log
    assert sorted(site.asked()) == ["/", "/", "/0", "/1", "/1", "/1"]


@pytest.mark.parametrize("spider", ["post", "welcome"])
def test_a_queue_from_before_logins_were_noted_resumes(web, own, spider):
    site = MembersSite(web)
    stop_early(own, spider, site)
    with closing(sqlite3.connect(own.folder / "silkline-data" / spider / "crawl.db")) as store, store:
        assert store.execute("SELECT 1 FROM links WHERE request LIKE '%silkline_route%'").fetchall()
        store.execute("UPDATE links SET request = json_remove(request, '$.meta.silkline_route')")
    own.execute(*command(spider, site))
    assert (set(scraped(own, site)), site.refused) == (set(site.pages), [])


@pytest.mark.slow
@pytest.mark.parametrize("spider", ["form", "header"])
def test_each_process_logs_in_for_itself(web, own, postgres, spider):
    site = MembersSite(web, count=60, delay=0.05)
    # A process that is busy hands its site over to the others.
    crawl = command(spider, site, f"SILKLINE_LINKS={postgres.new_database()}", "CONCURRENT_REQUESTS=1")
    processes = [own.start(command=crawl) for _ in range(2)]
    wait_until(lambda: site.logins >= 2)
    processes.append(own.start(command=crawl))
    processes[0].kill()
    assert [process.wait(60) for process in processes] == [-signal.SIGKILL, 0, 0]
    assert (set(scraped(own, site)), site.refused) == (set(site.pages), [])
    assert 2 <= site.logins <= 3
    assert len(site.served) <= 60 + 4

"""Real worker processes on one store, with kills, freezes and database restarts."""

import os
import signal
import time

import psutil
import pytest

from tests.support.local_web import Answer, star, tree
from tests.support.product import Project, wait_until

CLOCK_SLACK = 0.005


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def store(request):
    return {} if request.param == "sqlite" else {"links": request.getfixturevalue("postgres").new_database()}


def requests(sites):
    return sum(len(site.asked()) for site in sites)


def all_urls(sites):
    return {site.url + path for site in sites for path in site.pages}


def assert_polite(sites, delay):
    assert min(rest for site in sites for rest in site.rests()) >= delay - CLOCK_SLACK


@pytest.mark.parametrize("scheme", ["handoff", "url"])
def test_workers_fetch_each_page_once_and_never_early(web, project, store, scheme):
    sites = [web.site(tree(25)) for _ in range(10)]
    politeness = {"delay": "0.25s", "connections": 1}
    project.write(seeds=[site.url + "/" for site in sites], store=store, partition=scheme, politeness=politeness)
    process = project.start("--workers", "3")
    wait_until(lambda: requests(sites) > 10)
    assert process.wait(120) == 0
    assert "250 new pages" in project.log()
    assert (project.pages().keys(), requests(sites)) == (all_urls(sites), 250)
    assert_polite(sites, 0.25)


def test_a_killed_worker_is_replaced_and_status_lists_live_workers(web, project, store):
    sites = [web.site({**star(2), "/0": Answer(delay=600)}) for _ in range(12)]
    project.write(seeds=[site.url + "/" for site in sites], store=store, network={"timeout": "10m"})
    process = project.start("--workers", "2", "--capacity", "6")

    def workers():
        return {line["pid"]: line["load"] for line in project.lines("status", "--workers")}

    wait_until(lambda: list(workers().values()) == [6, 6])
    [helper] = workers().keys() - {process.pid}
    os.kill(helper, signal.SIGKILL)
    wait_until(lambda: list((now := workers()).values()) == [6, 6] and helper not in now)
    assert "6 of 6" in project.run("status").stdout
    family = psutil.Process(process.pid).children()
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 0
    assert not any(child.is_running() for child in family)
    assert (workers(), sum(site["fetching"] for site in project.status())) == ({}, 0)


def test_the_page_limit_is_for_all_workers_together(web, project, store):
    sites = [web.site(star(20, delay=0.6)) for _ in range(6)]
    project.write(
        seeds=[site.url + "/" for site in sites], store=store, stop_after={"pages": 50}, politeness={"connections": 1}
    )
    project.crawl("--workers", "2")
    assert len(project.pages()) == requests(sites) == 50


@pytest.mark.slow
class TestOnPostgresql:
    @pytest.fixture
    def busy(self, web, project, postgres):
        """Ten sites under a delay, on a fresh database."""
        sites = [web.site(tree(40)) for _ in range(10)]
        politeness = {"delay": "0.2s", "connections": 1}
        project.write(
            seeds=[site.url + "/" for site in sites], store={"links": postgres.new_database()}, politeness=politeness
        )
        return sites

    def test_commands_that_start_together_migrate_once_and_share_the_crawl(self, project, busy):
        processes = [project.start() for _ in range(3)]
        assert [process.wait(120) for process in processes] == [0, 0, 0], project.log()
        assert (project.pages().keys(), requests(busy)) == (all_urls(busy), 400)
        assert_polite(busy, 0.2)

    @pytest.mark.parametrize("mode", ["fast", "immediate"])
    def test_a_restart_of_the_database_loses_nothing(self, project, postgres, busy, mode):
        process = project.start("--workers", "2")
        wait_until(lambda: requests(busy) > 150)
        try:
            postgres.stop(mode)
            wait_until(lambda: "waiting for the store" in project.log())
        finally:
            postgres.start()
        assert process.wait(120) == 0, project.log()
        assert (project.pages().keys(), requests(busy)) == (all_urls(busy), 400)
        assert_polite(busy, 0.2)

    def test_a_killed_worker_loses_nothing(self, project, busy):
        doomed, survivor = project.start(), project.start()
        wait_until(lambda: requests(busy) > 150)
        doomed.kill()
        assert survivor.wait(120) == 0
        assert project.pages().keys() == all_urls(busy)
        assert_polite(busy, 0.2)

    def test_a_worker_that_is_frozen_past_its_leases_does_no_harm_on_its_return(self, web, project, postgres):
        sites = [web.site(star(3, delay=1.5)) for _ in range(12)]
        pacer = web.site(star(40))  # keeps the crawl going
        project.write(
            seeds=[site.url + "/" for site in (*sites, pacer)],
            store={"links": postgres.new_database()},
            politeness={"delay": "0.2s", "connections": 1},
            sites={pacer.host: {"politeness": {"delay": "0.7s"}}},
        )
        frozen = project.start()
        wait_until(lambda: all(len(site.asked()) >= 2 for site in sites))
        frozen.send_signal(signal.SIGSTOP)
        other = project.start()
        wait_until(lambda: all(len(site.asked()) > len(set(site.asked())) for site in sites[:1]))
        frozen.send_signal(signal.SIGCONT)
        assert [frozen.wait(120), other.wait(120)] == [0, 0], project.log()
        pages = project.pages()
        assert pages.keys() == all_urls([*sites, pacer])
        assert max(int(page["cursor"]) for page in pages.values()) == len(pages)  # none was stored twice
        assert_polite(sites, 0.2)

    def test_export_after_misses_nothing_while_workers_write(self, web, project, postgres):
        sites = [web.site(tree(150)) for _ in range(8)]
        project.write(seeds=[site.url + "/" for site in sites], store={"links": postgres.new_database()})
        process, taken, cursor = project.start("--workers", "2"), [], "0"
        wait_until(lambda: requests(sites))
        running = True
        while running:
            running = process.poll() is None
            taken += project.lines("export", "--all", "--after", cursor)
            cursor = taken[-1]["cursor"] if taken else cursor
        assert sorted(line["url"] for line in taken) == sorted(all_urls(sites))

    def test_two_crawls_share_a_site(self, web, postgres, tmp_path_factory):
        site, url = web.site(star(200)), postgres.new_database()
        projects = [Project(tmp_path_factory.mktemp("crawl")) for _ in range(2)]
        try:
            for project, name, weight in zip(projects, ("heavy", "light"), (3, 1), strict=True):
                politeness = {"delay": "0.1s", "connections": 1, "user_agent": name}
                project.write(
                    name=name, seeds=[site.url + "/"], store={"links": url}, weight=weight, politeness=politeness
                ).start()
            wait_until(lambda: len({hit.headers["user-agent"] for hit in site.hits}) == 2)
            time.sleep(1.5)  # for each to see the other's heartbeat
            start = len(site.hits)
            wait_until(lambda: len(site.hits) > start + 60)
        finally:
            for project in projects:
                project.close()
        agents = [hit.headers["user-agent"] for hit in site.hits[start : start + 60]]
        assert 38 <= agents.count("heavy") <= 52
        assert_polite([site], 0.1)

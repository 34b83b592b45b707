"""When links are leased, and what happens to leases."""

import pytest

from silkline.model.fetches import Outcome
from silkline.model.links import Retry, State
from silkline.schedulers.cluster.liveness import SILENT_SECONDS
from tests.simulation import page_at, redirect

SEEDS = [f"http://a.test/{n}" for n in range(40)]
BUSY = Outcome(State.FAILED, "HTTP 503", Retry.SOON)


def pause(sim):
    turn = sim.turn()
    assert not turn.leases
    return round(turn.pause.seconds, 1), turn.pause.reason


def die_and_restart(sim, **options):
    sim.frontier = None
    sim.now += SILENT_SECONDS + 1
    sim.restart(**options)


def test_robots_txt_is_leased_first_and_alone_and_the_delay_follows(sim):
    sim.restart(seeds=SEEDS, politeness={"delay": "2s"})
    [lease] = sim.turn().leases
    assert lease.url.href == "http://a.test/robots.txt"
    sim.answer([lease])
    assert pause(sim) == (2, "a.test: the delay between requests")


def test_connections_hold_over_all_workers(sim):
    options = {"seeds": SEEDS, "politeness": {"connections": 3}, "partition": {"scheme": "host", "workers_per_host": 2}}
    other = sim.restart(**options).join(**options)
    mine, theirs = sim.lease(room=2), sim.lease(other)
    assert [len(mine), len(theirs)] == [2, 1]
    assert len({lease.url for lease in mine + theirs}) == 3


def test_crawl_delay_means_one_connection(sim):
    sim.robots = b"User-agent: *\nCrawl-delay: 7"
    sim.restart(seeds=SEEDS, politeness={"connections": 4})
    assert sim.lease() == []
    assert pause(sim) == (7, "a.test: Crawl-delay of 7s in robots.txt")
    sim.now += 7
    assert len(sim.lease()) == 1


def test_retry_after_outlives_a_restart(sim):
    sim.restart(seeds=SEEDS)
    sim.answer(sim.lease(), outcome=BUSY, status=429, retry_after=300)
    sim.now += 5
    assert pause(sim.restart(seeds=SEEDS)) == (295, "a.test: the site sent Retry-After")


def test_an_edited_delay_applies_to_a_wait_in_progress(sim):
    assert sim.restart(politeness={"delay": "5h"}).lease() == []
    assert pause(sim.restart(politeness={"delay": "3s"}))[0] == 3


def test_a_robots_txt_that_moves_keeps_the_pace_of_the_site_it_moves_to(sim):
    sim.restart(seeds=["http://a.test/", "http://b.test/"], politeness={"delay": "2s"})
    sim.answer(sim.turn().leases, outcome=redirect("http://c.test/robots.txt"))
    [first] = sim.turn().leases
    sim.answer([first])
    sim.now += 1.5
    assert (first.url.host, pause(sim)[0]) == ("c.test", 0.5)
    assert len(sim.run()) == 2


def test_sites_take_turns(sim):
    hosts = ["a.test", "b.test", "c.test"]
    sim.restart(seeds=[f"http://{host}/{n}" for host in hosts for n in range(3)])
    sim.answer(sim.lease())
    order = []
    for _ in range(6):
        sim.now += 0.1
        leases = sim.lease(room=1)
        order += [lease.url.host for lease in leases]
        sim.answer(leases)
    assert sorted(order[:3]) == sorted(order[3:]) == hosts


@pytest.mark.parametrize("options", [{"limits": {"rate": "2/s"}}, {"sites": {"test": {"limits": {"rate": "2/s"}}}}])
def test_the_rate_is_a_ceiling_over_sites(sim, options):
    began = sim.now
    sim.restart(seeds=[f"http://{n}x.test/" for n in range(10)], **options).run()
    assert sim.now - began == pytest.approx(9.5, abs=0.1)  # twenty requests, with robots.txt


def test_a_failure_is_tried_four_times_in_thirteen_seconds_and_again_in_the_next_run(sim):
    sim.web = {"/": ["/flaky"], "/flaky": BUSY}
    began = sim.now
    assert sim.restart().run() == ["/", *["/flaky"] * 4]
    assert sim.now - began == pytest.approx(13, abs=0.1)
    assert sim.fate("/flaky") == ("failed", "HTTP 503, on 4 tries")
    sim.web["/flaky"] = []
    assert sim.restart().run() == ["/flaky"]


def test_a_site_that_is_down_is_paused_with_its_queue_intact_until_the_next_run(sim):
    sim.restart(seeds=SEEDS)
    for _ in range(16):
        sim.answer(sim.lease(), outcome=Outcome(State.FAILED, "refused", Retry.SOON), status=None)
    sim.now += 40
    assert pause(sim) == (560, "a.test: the site seems to be down (refused)")
    assert len(sim.restart(seeds=SEEDS).run()) == 40


def test_robots_txt_is_read_again_after_a_day_and_the_old_copy_holds_if_that_fails(sim):
    sim.robots = b"User-agent: *\nDisallow: /1"
    sim.restart(seeds=SEEDS)
    sim.answer(sim.lease())
    sim.robots, sim.now = BUSY, sim.now + 24 * 3600
    [lease] = sim.lease()
    assert (lease.robots.problem, lease.rules.allows(SEEDS[1])) == ("HTTP 503 (asking for robots.txt)", False)


def test_a_disallowed_link_is_looked_at_again_with_the_next_robots_txt(sim):
    sim.restart()
    sim.answer(sim.lease(), outcome=Outcome(State.SKIPPED, "disallowed", Retry.NEW_ROBOTS))
    assert sim.restart().run() == []
    sim.now += 24 * 3600
    assert sim.run() == ["/"]


def test_a_dead_workers_link_is_leased_again_after_a_full_delay(sim):
    options = {"politeness": {"delay": "2s"}}
    sim.restart(**options).lease()
    sim.now += 2
    assert len(sim.lease()) == 1
    die_and_restart(sim, **options)
    assert sim.fate("/")[0] == "queued"
    assert pause(sim)[0] == 2


def test_a_result_for_a_revoked_lease_is_ignored(sim):
    frozen = sim.restart().frontier
    stale = sim.lease()
    die_and_restart(sim)
    sim.run()
    [before] = sim.stored()
    sim.answer(stale, frozen, Outcome(State.FAILED, "too late"))
    assert (sim.fate("/")[0], sim.stored()) == ("stored", [before])
    sim.check_counts()


def test_a_page_that_kills_its_worker_is_tried_alone_and_only_then_failed(sim):
    options = {"seeds": SEEDS[:2], "politeness": {"connections": 2}}
    sim.restart(**options)
    rounds = []
    for _ in range(5):
        rounds.append([lease.url.path for lease in sim.lease()])
        die_and_restart(sim, **options)
    assert rounds == [["/0", "/1"]] * 3 + [["/0"]] * 2
    assert sim.run() == ["/1"]
    assert sim.fate("/0")[0] == "failed"


def test_a_clean_stop_counts_against_no_link(sim):
    for _ in range(8):
        assert len(sim.restart().lease()) == 1
    assert sim.restart().run() == ["/"]


def test_a_page_that_the_store_refuses_does_not_fail_its_batch(sim):
    sim.web = {"/1": ["/child"]}
    sim.restart(seeds=SEEDS[:2], politeness={"connections": 2})
    leases = sim.lease()
    sim.web["/0"] = Outcome(State.STORED, "", page=page_at(leases[0].url, title="\ud800"))
    sim.answer(leases)
    sim.run()
    assert [sim.fate(path)[0] for path in ("/0", "/1", "/child")] == ["failed", "stored", "stored"]

"""Workers that die, freeze or lose their connection, in a simulated crawl."""

import pytest

from silkline.errors import SilklineError
from tests.schedulers.cluster.simulated_workers import ONE_SITE, join_workers


def test_leases_that_a_worker_never_received_are_returned(sim):
    sim.restart().lease()
    sim.held[sim.frontier].clear()  # the commit went through, and its answer was lost
    sim.beat()
    assert sim.run() == ["/"]


def test_a_dead_worker_of_another_crawl_does_not_keep_a_site(sim):
    other = sim.join("other", seeds=ONE_SITE)
    assert len(sim.lease(other)) == 1
    del sim.held[other]
    assert sim.restart().lease() == []
    sim.now += 30
    sim.beat()
    assert sim.run() == ["/"]


def test_a_lease_that_a_removed_worker_took_returns(sim):
    removed, _ = join_workers(sim, 2, partition={"scheme": "host", "workers_per_host": 2})[::-1]
    removed.leave()
    assert len(sim.lease(removed)) == 1
    del sim.held[removed]
    sim.beat()
    assert sim.run() == ["/"]


def test_missed_heartbeats_during_a_store_outage_remove_no_worker(sim):
    first, second = join_workers(sim, 2, partition={"scheme": "host", "workers_per_host": 2})
    leases = sim.lease(second)
    sim.now += 30
    first._heartbeat._last -= 30
    sim.beat()
    sim.answer(leases, second)
    assert sim.fate("/")[0] == "stored"


def test_a_worker_that_missed_an_edit_does_not_come_back(sim):
    frozen = sim.join()
    sim.now += 30
    sim.restart(limits={"depth": 0})
    sim.parts[frozen].upkeep.due_at = 0
    with pytest.raises(SilklineError, match="edited crawl file"):
        sim.turn(frozen)


def test_a_worker_that_was_away_rejoins_before_it_leases(sim):
    away, _ = join_workers(sim, 2, partition={"scheme": "host", "workers_per_host": 2})[::-1]
    away.leave()
    away._heartbeat._last -= 30
    assert len(away.lease([], 1, set()).leases) == 1
    with sim.store.read() as transaction:
        assert away.me.id in {worker.id for worker in transaction.leases.workers()}

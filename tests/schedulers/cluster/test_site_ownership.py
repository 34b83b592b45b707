"""How workers, and crawls, share sites."""

from collections import Counter
from itertools import pairwise

import pytest

from silkline.model.fetches import NoPage
from silkline.model.partition import rank_workers
from tests.schedulers.cluster.simulated_workers import ONE_SITE, join_workers

MANY_SITES = [f"http://site{n}.test/" for n in range(60)]


def run_workers(sim, workers, **visits):
    """Workers take turns until none gets a lease. Return the index of the worker that fetched each URL."""
    fetched = {}
    while True:
        leases = {worker: sim.lease(worker, room=1) for worker in workers}
        if not any(leases.values()):
            sim.check_counts()
            return fetched
        for worker, held in leases.items():
            fetched |= {lease.url: workers.index(worker) for lease in held}
            sim.answer(held, worker, **{name: values[workers.index(worker)] for name, values in visits.items()})


def test_a_worker_that_joins_takes_buckets_and_moves_no_others():
    before, after = rank_workers([11, 22, 33]), rank_workers([11, 22, 33, 44])
    moved = [new[0] for old, new in zip(before, after, strict=True) if old[0] != new[0]]
    assert set(moved) == {44}
    assert 0.2 < len(moved) / len(before) < 0.3


@pytest.mark.parametrize("scheme", ["host", "handoff"])
def test_each_site_stays_with_one_worker(sim, scheme):
    seeds = [site + path for site in MANY_SITES for path in ("1", "2")]
    fetched = run_workers(sim, join_workers(sim, 3, seeds=seeds, partition=scheme))
    assert len(fetched) == 120
    assert len({(url.site, worker) for url, worker in fetched.items()}) == 60
    assert set(fetched.values()) == {0, 1, 2}


@pytest.mark.parametrize(
    ("partition", "busy"), [("host", 1), ({"scheme": "host", "workers_per_host": 2}, 2), ("url", 4)], ids=str
)
def test_how_many_workers_one_site_gets(sim, partition, busy):
    fetched = run_workers(sim, join_workers(sim, 4, seeds=ONE_SITE, partition=partition, politeness={"connections": 8}))
    assert (len(fetched), len(set(fetched.values()))) == (120, busy)


def test_the_sites_of_a_worker_that_left_go_to_the_others(sim):
    first, second = join_workers(sim, 2, seeds=MANY_SITES, partition="host")
    second.leave()
    del sim.held[second]
    sim.beat()
    assert len(run_workers(sim, [first])) == 60


@pytest.mark.parametrize(("max_handoffs", "total"), [(1, 4), (0, 2)])
def test_an_overloaded_owner_hands_off(sim, max_handoffs, total):
    workers = join_workers(
        sim, 2, capacity=2, seeds=ONE_SITE, politeness={"connections": 8}, partition={"max_handoffs": max_handoffs}
    )
    for worker in workers * 2:
        sim.lease(worker, room=2 - len(sim.held[worker]))
        sim.beat()
    assert sum(map(len, sim.held.values())) == total


def test_a_link_is_handed_off_only_so_often(sim):

    workers = join_workers(sim, 2, partition={"max_handoffs": 2})
    owner, [lease] = next((worker, leases) for worker in workers if (leases := sim.lease(worker)))
    [other] = set(workers) - {owner}
    sim.answer([lease], owner, NoPage.put_back().outcome)
    taken = []
    for _ in range(3):
        sim.now += 1  # the owner neglects the site
        taken.append(len(leases := sim.lease(other)))
        sim.answer(leases, other, NoPage.put_back().outcome)
    assert (taken, len(sim.lease(owner))) == ([1, 1, 0], 1)


@pytest.mark.parametrize("nearest", [0, 1, 2])
def test_a_site_moves_to_the_nearest_machine(sim, nearest):
    workers = join_workers(sim, 3, machines=["east", "west", "north"], seeds=ONE_SITE)
    fetched = run_workers(sim, workers, connect_time=[0.01 if n == nearest else 0.2 for n in range(3)])
    assert set(fetched.values()) == {0, 1, 2}  # each machine probed the site
    assert set(list(fetched.values())[15:]) == {nearest}


def test_a_slightly_nearer_machine_gets_only_one_probe(sim):
    fetched = run_workers(
        sim, join_workers(sim, 2, machines=["east", "west"], seeds=ONE_SITE), connect_time=[0.100, 0.095]
    )
    assert sorted(Counter(fetched.values()).values()) == [1, 119]


def test_the_page_limit_holds_over_all_workers(sim):
    workers = join_workers(sim, 3, seeds=MANY_SITES, stop_after={"pages": 10})
    assert len(run_workers(sim, workers)) == 10
    assert [sim.turn(worker).finish_reason for worker in workers] == ["stop_after.pages"] * 3


def test_no_worker_finishes_while_another_holds_a_lease(sim):
    workers = join_workers(sim, 2)
    owner, leases = next((worker, leases) for worker in workers if (leases := sim.lease(worker)))
    [other] = set(workers) - {owner}
    assert sim.turn(other).finish_reason is None
    sim.answer(leases, owner)
    assert [sim.turn(worker).finish_reason for worker in (owner, other)] == ["finished"] * 2


@pytest.mark.parametrize("greedy_first", [True, False])
def test_crawls_share_a_site_by_weight_and_never_raise_its_rate(sim, greedy_first):
    options = {"seeds": ONE_SITE, "politeness": {"delay": "1s"}}
    crawls = {sim.join("crawl", weight=3, **options): "heavy", sim.join("light", **options): "light"}
    times = []
    for _ in range(42):
        sim.beat()
        for frontier in list(crawls)[:: 1 if greedy_first else -1] * 2:
            leases = sim.turn(frontier).leases
            times += [(sim.now, crawls[frontier]) for _ in leases]
            sim.answer(leases, frontier)
            sim.now += 0.031
        sim.now += 0.9
    assert min(later - earlier for (earlier, _), (later, _) in pairwise(times)) >= 0.99
    shares = Counter(name for _, name in times)
    assert shares["heavy"] / shares["light"] == pytest.approx(3, abs=0.6)

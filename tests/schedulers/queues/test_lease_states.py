"""Workers that lease, answer, stop, freeze and wake in any order, over the real store."""

import itertools
import math
from collections import Counter

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test
from sqlalchemy import select

from silkline.model.fetches import NoPage, Outcome
from silkline.model.links import Retry, State
from silkline.schedulers.cluster import heartbeat
from silkline.schedulers.cluster.liveness import SILENT_SECONDS
from silkline.stores.database import Database
from silkline.stores.tables import leases, links
from tests.simulation import Simulation
from tests.support.hypothesis_settings import seeded

CONNECTIONS = 3
WEB = {
    f"http://{host}/{n}": [f"http://{host}/{child}" for child in (0, 3 * n + 1, 3 * n + 2, 3 * n + 3) if child < 7]
    for host in ("b.test", "c.test")
    for n in range(7)
}
OPTIONS = {
    "seeds": [url for url in WEB if url.endswith(("/0", "/2", "/3"))],
    "politeness": {"connections": CONNECTIONS},
    "partition": {"scheme": "host", "workers_per_host": 2},
}
OUTCOMES = {"page": None, "busy": Outcome(State.FAILED, "HTTP 503", Retry.SOON), "put back": NoPage.put_back().outcome}
MAX_FREEZES = 4  # a link whose worker dies five times is given up
either = st.integers(0, 1)


class Leases(RuleBasedStateMachine):
    """Workers' ids are random and decide who gets what, so no rule's arguments depend on the state."""

    def __init__(self, database, folder):
        super().__init__()
        self.sim = Simulation(database, folder)
        self.sim.web = WEB
        self.workers = [self.sim.restart(**OPTIONS).frontier, self.sim.join(**OPTIONS)]
        self.held = {worker: [] for worker in self.workers}
        self.frozen, self.freezes, self.stored = [], 0, set()
        self.sim.beat()

    @rule(which=either, room=st.integers(1, 6))
    def lease(self, which, room):
        granted = self.sim.lease(self.workers[which], room)
        assert len(granted) <= room
        self.held[self.workers[which]] += granted

    @rule(which=either, count=st.integers(1, 3), outcome=st.sampled_from(["page", *OUTCOMES]))
    def answer(self, which, count, outcome):
        held = self.held[self.workers[which]]
        answered, held[-count:] = held[-count:], []
        self.sim.answer(answered, self.workers[which], OUTCOMES[outcome])
        self.stored |= {lease.url.href for lease in answered if outcome == "page"}

    @rule(seconds=st.sampled_from([1, 10]))
    def wait(self, seconds):
        self.sim.now += seconds
        self.sim.beat()

    @rule(which=either)
    def stop_and_start_another(self, which):
        self.workers[which].leave()
        self._replace(which)

    @rule(which=either)
    def freeze(self, which):
        if self.freezes < MAX_FREEZES:
            self.freezes += 1
            self.frozen.append((self.workers[which], self._replace(which)))
            self.wait(0.6 * SILENT_SECONDS)
            self.wait(0.6 * SILENT_SECONDS)

    @rule()
    def wake_and_report_too_late(self):
        if self.frozen:
            before, (worker, stale) = self._states(), self.frozen.pop()
            self.sim.held[worker] = set()
            self.sim.answer(stale, worker)
            worker.leave()
            del self.sim.held[worker]
            assert self._states() == before

    @invariant()
    def the_store_and_the_workers_agree(self):
        held = [lease for some in self.held.values() for lease in some]
        with self.sim.database.read() as connection:
            assert sorted(connection.scalars(select(leases.c.token))) == sorted(lease.token for lease in held)
        states = self._states()
        assert sorted(url for url in states if states[url] == State.FETCHING) == sorted(each.url.href for each in held)
        assert {url for url in states if states[url] == State.STORED} == self.stored
        assert max(Counter(lease.site for lease in held).values(), default=0) <= CONNECTIONS
        self.sim.check_counts()

    def teardown(self):
        """Whatever went before, one more run fetches just what is missing."""
        try:
            for worker in self.workers:
                worker.leave()
            self.sim.frontier = None
            self.sim.now += 3600
            assert sorted(self.sim.restart(**OPTIONS).run()) == sorted(WEB.keys() - self.stored)
            assert sorted(each.page.url for each in self.sim.stored()) == sorted(WEB)
        finally:
            self.sim.database.close()

    def _replace(self, which):
        """Replace a worker with a new one. Return the old one's leases."""
        gone = self.workers[which]
        del self.sim.held[gone]
        self.workers[which] = self.sim.join(**OPTIONS)
        self.held[self.workers[which]] = []
        self.sim.beat()
        return self.held.pop(gone)

    def _states(self):
        with self.sim.database.read() as connection:
            return dict(connection.execute(select(links.c.url, links.c.state)).all())


@pytest.mark.parametrize(("kind", "runs"), [("sqlite", 10), pytest.param("postgresql", 2, marks=pytest.mark.slow)])
def test_every_page_is_stored_once_whatever_the_workers_do(request, monkeypatch, tmp_path, kind, runs):
    # Or a stall of this machine would excuse a frozen worker.
    monkeypatch.setattr(heartbeat, "_OUTAGE_GAP_SECONDS", math.inf)
    numbers = itertools.count()

    def machine():
        if kind == "sqlite":
            return Leases(Database.in_file(tmp_path / f"{next(numbers)}.db"), tmp_path)
        return Leases(Database.on_server(request.getfixturevalue("postgres").new_database()), tmp_path)

    run_state_machine_as_test(machine, settings=seeded(runs, stateful_step_count=30))

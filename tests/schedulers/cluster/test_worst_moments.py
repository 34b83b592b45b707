"""Workers on PostgreSQL that are held, or killed, in the middle of a transaction. Triggers choose the moment."""

import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psycopg
import pytest

from silkline.schedulers import background_loops
from silkline.stores.database import Database
from silkline.stores.database_errors import TransactionInterrupted
from silkline.stores.store import Store
from silkline.stores.versions import migrate
from tests.support.local_web import article, link_list, paragraphs, star
from tests.support.product import ROOT, wait_until

pytestmark = pytest.mark.slow

SITES, DELAY, CLOCK_SLACK = 12, 0.3, 0.005
LEASING, UPDATING_A_SITE = "INSERT ON silkline.leases", "UPDATE ON silkline.sites"
COMMITTING, SETTLING = "INSERT ON silkline.unsettled", "INSERT ON silkline.pages"
MOMENTS = [LEASING, UPDATING_A_SITE, COMMITTING, SETTLING]

_WAIT_AT_GATE = """
CREATE FUNCTION public.wait_at_gate() RETURNS trigger LANGUAGE plpgsql
AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(TG_ARGV[0]::bigint); RETURN NULL; END'
"""
_AT_GATE = """
SELECT pid, application_name FROM pg_locks JOIN pg_stat_activity USING (pid)
WHERE locktype = 'advisory' AND NOT granted AND classid = 0 AND objid = %s AND datname = current_database()
"""


class Cluster:
    """Sites in pairs with the same stories. Each page links to the next, so a lost link takes the rest with it."""

    def __init__(self, web, project, url):
        self.project, self.url, self.workers = project, url, {}
        self.sites, self.length = [web.site() for _ in range(SITES)], 10_000
        for number, site in enumerate(self.sites):
            site.otherwise = lambda hit, pair=number // 2: self._story(pair, hit.path)
        project.write(
            seeds=[site.url + "/0" for site in self.sites],
            store={"links": "${LINKS}"},
            politeness={"delay": f"{DELAY}s", "connections": 1},
            traps={"exempt": ["."]},
            limits={"depth": 10_000},
        )
        self.connection, self._started = psycopg.connect(url, autocommit=True), 0
        project.env["LINKS"] = url
        with closing(Database.on_server(url)) as database:
            migrate(database)
        self.connection.execute(_WAIT_AT_GATE)
        for number, moment in enumerate(MOMENTS):
            for gate, when in ((2 * number, "IMMEDIATE"), (2 * number + 1, "DEFERRED")):
                self.connection.execute(
                    f"CREATE CONSTRAINT TRIGGER gate_{gate} AFTER {moment} INITIALLY {when} "
                    f"FOR EACH ROW EXECUTE FUNCTION public.wait_at_gate({gate})"
                )

    def add_worker(self):
        self._started += 1
        self.project.env["LINKS"] = f"{self.url}?application_name={self._started}"
        self.workers[str(self._started)] = self.project.start()

    @contextmanager
    def held(self, moment, *, at_commit=False):
        """Hold up every transaction that comes to the moment. Yield the first one's backend, and its worker's name."""
        gate = 2 * MOMENTS.index(moment) + at_commit
        self.connection.execute("SELECT pg_advisory_lock(%s)", [gate])
        waiting = []
        wait_until(lambda: waiting.extend(self.connection.execute(_AT_GATE, [gate])) or waiting)
        yield waiting[0]
        self.connection.execute("SELECT pg_advisory_unlock(%s)", [gate])

    def heartbeats(self):
        return dict(self.connection.execute("SELECT pid, heartbeat_at FROM silkline.workers"))

    def requests(self):
        return sum(len(site.asked()) for site in self.sites)

    def finish(self):
        """End the chains, and return the pages, after checking that none is missing and that the sites were spared."""
        self.length = max(len(set(site.asked())) for site in self.sites) + 1
        assert [worker.wait(120) for worker in self.workers.values()] == [0] * len(self.workers), self.project.log()
        pages = self.project.pages()
        assert pages.keys() == {f"{site.url}/{n}" for site in self.sites for n in range(self.length + 1)}
        assert min(rest for site in self.sites for rest in site.rests()) >= DELAY - CLOCK_SLACK
        return pages

    def _story(self, pair, path):
        if not (number := path[1:]).isdigit():
            return ""
        following = link_list(f"/{int(number) + 1}") if int(number) < self.length else ""
        return article(f"Story {pair} {number}", paragraphs(f"{pair} {number}", 4), after=following)


@pytest.fixture
def cluster(web, project, postgres):
    cluster = Cluster(web, project, postgres.new_database())
    with cluster.connection:
        yield cluster


def test_a_kill_in_any_transaction_loses_nothing_and_doubles_nothing(project, cluster):
    exported = []

    def export_the_rest():
        exported.extend(project.look("export", "--all", "--after", exported[-1]["cursor"] if exported else "0"))

    cluster.add_worker()
    for moment in MOMENTS:
        for is_committed in (False, True):  # the server may finish a commit whose worker is dead
            cluster.add_worker()
            wait_until(lambda: cluster.heartbeats().keys() == {each.pid for each in cluster.workers.values()})
            with cluster.held(moment, at_commit=is_committed) as (backend, name):
                (worker := cluster.workers.pop(name)).kill()
                worker.wait()
                if not is_committed:
                    cluster.connection.execute("SELECT pg_terminate_backend(%s, 5000)", [backend])
                export_the_rest()
    pages = cluster.finish()
    export_the_rest()

    assert {line["url"] for line in exported} == pages.keys()
    assert sorted(change["url"] for change in project.look("changes")) == sorted(pages)
    assert sum(site["stored"] for site in project.status()) == len(pages)
    for one, other in zip(cluster.sites[::2], cluster.sites[1::2], strict=True):
        for number in range(cluster.length + 1):
            first, second = f"{one.url}/{number}", f"{other.url}/{number}"
            assert (pages[first]["duplicate_of"], pages[second]["duplicate_of"]) in ((None, first), (second, None))


def test_fetching_and_heartbeats_go_on_while_settling_is_held_up(cluster):
    cluster.add_worker()
    cluster.add_worker()
    wait_until(lambda: len(cluster.heartbeats()) == 2)
    with cluster.held(SETTLING):
        requests, exported = cluster.requests(), len(cluster.project.pages())
        wait_until(lambda: cluster.requests() > requests + 5 * SITES, 30)
        assert len(cluster.project.pages()) == exported
        assert min(cluster.heartbeats().values()) > time.time() - 3
    cluster.finish()


def test_heartbeats_go_on_while_leasing_or_a_commit_is_held_up(cluster):
    cluster.add_worker()
    for moment in (LEASING, COMMITTING):
        with cluster.held(moment):
            later = time.time() + 1.5
            wait_until(lambda later=later: min(cluster.heartbeats().values()) > later, 10)
    cluster.finish()


def test_what_a_killed_run_left_unsettled_is_reported_and_not_fetched_again(project, cluster):
    cluster.add_worker()
    with cluster.held(SETTLING) as (backend, name):
        (worker := cluster.workers.pop(name)).kill()
        worker.wait()
        cluster.connection.execute("SELECT pg_terminate_backend(%s, 5000)", [backend])
    [url] = cluster.connection.execute(
        "SELECT url FROM silkline.links JOIN silkline.unsettled ON link_id = links.id"
    ).fetchone()
    assert "not yet exported or searched" in project.run("status").stdout
    assert "not yet exported or searched" in project.run("export").stderr
    assert project.look("explain", url)[0]["waits_for"] == "a worker to settle it"
    cluster.add_worker()
    cluster.finish()
    assert [site.url + path for site in cluster.sites for path in site.asked()].count(url) == 1
    assert project.run("export").stderr == ""


def test_a_transaction_that_has_stalled_in_its_pipeline_is_ended(postgres, monkeypatch):
    monkeypatch.setattr("silkline.stores.database._IDLE_SECONDS", 1)
    with closing(Store.open(Database.on_server(postgres.new_database()), "crawl")) as store:

        def stall():
            with store.write(pipelined=True) as frozen:
                assert frozen.try_lock("settling")
                frozen.leases.remove(range(50_000))  # too long for libpq to hold back
                wait_until(store.database.end_stalled_transactions, 10)
                wait_until(is_free, 10)

        def is_free():
            with store.write() as other:
                return other.try_lock("settling")

        with pytest.raises(TransactionInterrupted):
            stall()


class HangsOnce:
    def __init__(self):
        background_loops._STUCK_SECONDS = 1

    def reject(self, link):
        with suppress(FileExistsError):
            Path("hung").touch(exist_ok=False)
            time.sleep(600)


def test_a_worker_in_which_a_plugin_hangs_stops_its_heartbeat(web, project, postgres):
    project.env["PYTHONPATH"] = str(ROOT)
    plugins, store = {"link_filters": [f"{__name__}.HangsOnce"]}, {"links": postgres.new_database()}
    project.write(seeds=[web.site(star(2)).url + "/"], store=store, plugins=plugins).start()
    wait_until(lambda: "Recording is stuck" in project.log())
    wait_until(lambda: project.look("status", "--workers")[0]["silent_for"] > 2.5, 15)

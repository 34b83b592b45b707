"""Workers on two hosts. One loses the database for longer than its leases last, but still reaches the sites."""

import math
import threading
import time
from contextlib import ExitStack, closing

import pytest

from tests.conftest import started
from tests.servers import Postgres
from tests.support.local_web import Web, link_list, page
from tests.support.namespaces import NoNamespaces, two_hosts
from tests.support.product import Project, wait_until

pytestmark = pytest.mark.slow

DATABASE, WEB = "10.77.1", "10.77.2"
FAR_CLIENT = f"{WEB}.2"
SITES, DELAY, CLOCK_SLACK = 16, 1.0, 0.005
LEASE_SECONDS, HEARTBEAT_SLACK = 20, 3


class Chains:
    """Sites on which each page links to the next until `end()`, so a link that is lost takes the rest with it."""

    def __init__(self, web, host):
        self.before_answer = lambda site, hit: None
        self.sites, self._last = [], {}
        for number in range(10, 10 + SITES):
            host.ip("address", "add", f"{WEB}.{number}/24", "dev", "web")
            self.sites.append(site := web.site({"/robots.txt": ""}, address=f"{WEB}.{number}"))
            site.otherwise = lambda hit, site=site: self._answer(site, hit)

    def end(self):
        self._last = {site: len(set(site.asked())) + 1 for site in self.sites}

    def urls(self):
        return {f"{site.url}/{number}" for site, last in self._last.items() for number in range(last + 1)}

    def hits(self, *, far, after):
        hits = (hit for site in self.sites for hit in site.hits)
        return [hit for hit in hits if (hit.client == FAR_CLIENT) == far and hit.began > after]

    def _answer(self, site, hit):
        self.before_answer(site, hit)
        number = int(hit.path[1:])
        return page(site.url + hit.path, link_list(f"/{number + 1}") if number < self._last.get(site, math.inf) else "")


@pytest.fixture
def hosts():
    with ExitStack() as stack:
        try:
            pair = stack.enter_context(two_hosts(database=DATABASE, web=WEB))
        except NoNamespaces as reason:
            pytest.skip(str(reason))  # in CI too, where containers often lack the right
        yield pair


@pytest.fixture
def cluster(hosts, tmp_path):
    """The near host has the database and the sites, and the test runs there."""
    near, _ = hosts
    with near.entered(), ExitStack() as stack:
        postgres = stack.enter_context(started(lambda: Postgres(address=f"{DATABASE}.1")))
        chains, project = Chains(stack.enter_context(Web()), near), stack.enter_context(closing(Project(tmp_path)))
        project.write(
            seeds=[site.url + "/0" for site in chains.sites],
            store={"links": postgres.new_database()},
            politeness={"delay": f"{DELAY}s", "connections": 1},
        )
        yield project, chains


def test_a_worker_that_is_cut_off_past_its_leases_is_replaced_and_rejoins(hosts, cluster):
    (near, far), (project, chains) = hosts, cluster
    stayer = project.start()
    with far.entered():
        leaver = project.start()

    def workers():
        return {line["pid"] for line in project.look("status", "--workers")}

    wait_until(lambda: chains.hits(far=True, after=0) and chains.hits(far=False, after=0))
    assert workers() == {stayer.pid, leaver.pid}

    # Cut while the far worker waits for a page, so that it is left with a result that it cannot record.
    once, in_flight = threading.Lock(), []

    def cut(site, hit):
        if hit.client == FAR_CLIENT and once.acquire(blocking=False):
            near.ip("link", "set", "database", "down")
            in_flight.append((site, hit, time.monotonic()))

    chains.before_answer = cut
    wait_until(lambda: in_flight)
    [(site, unrecorded, cut_at)] = in_flight
    wait_until(lambda: site.asked().count(unrecorded.path) == 2 and site.asked()[-1] != unrecorded.path)
    [_, repeated] = [hit for hit in site.hits if hit.path == unrecorded.path]
    assert repeated.client != FAR_CLIENT
    assert repeated.began - cut_at > LEASE_SECONDS - HEARTBEAT_SLACK
    assert workers() == {stayer.pid}
    assert chains.hits(far=True, after=cut_at + HEARTBEAT_SLACK) == []
    cursor = project.pages()[site.url + unrecorded.path]["cursor"]

    near.ip("link", "set", "database", "up")
    back_at = time.monotonic()
    wait_until(lambda: len(chains.hits(far=True, after=back_at)) >= 3 or leaver.poll() is not None)
    assert workers() == {stayer.pid, leaver.pid}, project.log()
    chains.end()
    assert [stayer.wait(60), leaver.wait(60)] == [0, 0], project.log()

    pages = project.pages()
    assert pages.keys() == chains.urls()
    assert pages[site.url + unrecorded.path]["cursor"] == cursor, "the late result was stored too"
    assert sorted(change["url"] for change in project.look("changes")) == sorted(pages)
    assert sum(each["stored"] for each in project.status()) == len(pages)
    for each in chains.sites:
        assert min(each.rests()) >= DELAY - CLOCK_SLACK
        assert len(each.asked()) - len(set(each.asked())) <= 1  # only a fetch that was in flight is repeated

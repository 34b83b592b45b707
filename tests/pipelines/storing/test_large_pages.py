"""A page that the search server will not take holds up no other, and overload refuses none."""

from uuid import uuid4

import pytest

from silkline.pipelines.storing import relay as relay_module
from silkline.pipelines.storing.relay import Relay
from silkline.stores.page_table import NewPage
from silkline.stores.search.server_index import SearchServer
from tests.servers import SearchProxy

pytestmark = pytest.mark.slow


@pytest.fixture
def proxy(opensearch):
    with SearchProxy(opensearch.url) as proxy:
        yield proxy


@pytest.fixture(params=["", "opensearch+"], ids=["elasticsearch", "opensearch"])
def outbox(request, sqlite_sim, proxy):
    """Returns a function that queues pages with texts of these sizes, in order, and returns a relay for them."""

    def fill(*sizes):
        sim = sqlite_sim
        sim.search = SearchServer(request.param + proxy.url, f"test-{uuid4().hex}")
        sim.search.prepare()
        sim.restart(seeds=[f"http://a.test/{n}" for n in range(len(sizes))]).run()
        for stored, size in zip(sim.stored(), sizes, strict=True):
            stored.page.text = "silk " * (size // 5)
            with sim.store.write() as transaction:
                transaction.pages.save([NewPage(stored.link.id, stored.page, None)])
        proxy.calls.clear()
        return Relay(sim.store, sim.search)

    return fill


def unsent_and_refused(sim, relay, rounds):
    for _ in range(rounds):
        relay.send_batch()
    with sim.store.read() as transaction:
        return transaction.outbox.count_unsent(), [reason for reason, *_ in transaction.outbox.refusals()]


def test_a_page_over_the_servers_memory_limit_is_refused_alone(sqlite_sim, outbox):
    relay = outbox(100, 9_000_000, 100, 100)
    unsent, [reason] = unsent_and_refused(sqlite_sim, relay, 1)
    assert (unsent, "too large for the server" in reason, relay.finish()) == (0, True, True)


def test_a_batch_that_keeps_getting_429_is_split(sqlite_sim, proxy, outbox):
    relay, proxy.busy_above = outbox(*[5000] * 16), 15_000
    assert unsent_and_refused(sqlite_sim, relay, 12) == (0, [])


def test_pages_that_get_429_alone_wait_and_let_later_ones_pass(sqlite_sim, proxy, outbox, monkeypatch):
    monkeypatch.setattr(relay_module, "_PAGES_PER_BATCH", 3)
    relay, proxy.busy_above = outbox(*[50_000] * 4, *[100] * 8), 40_000
    assert unsent_and_refused(sqlite_sim, relay, 20) == (4, [])
    assert "429" in relay.problem
    assert relay.stalled_since is not None
    proxy.busy_above = None
    assert unsent_and_refused(sqlite_sim, relay, 2) == (0, [])


def test_an_overloaded_server_gets_one_call_at_a_time_and_refuses_nothing(sqlite_sim, proxy, outbox):
    relay, proxy.status = outbox(*[100] * 7, 500_000), 429
    assert unsent_and_refused(sqlite_sim, relay, 20) == (8, [])
    assert len(proxy.calls) == 20
    proxy.status = None
    assert unsent_and_refused(sqlite_sim, relay, 1) == (0, [])

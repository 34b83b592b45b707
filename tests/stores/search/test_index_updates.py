"""The search index follows the store, in the search file and on a server."""

from uuid import uuid4

import pytest

from silkline.errors import StoreError
from silkline.model.fetches import Outcome
from silkline.model.links import Edge, State
from silkline.model.urls import parse
from silkline.stores.search.server_index import SearchServer
from tests.simulation import redirect
from tests.support.local_web import link_list
from tests.support.searching import (
    ALWAYS_DUE,
    ENGINES,
    HOME,
    anchor,
    crawl_badger_pages,
    found_paths,
    html,
    search,
    simulated,
    stored,
)

slow = pytest.mark.slow


@pytest.fixture(params=["file", pytest.param("file-postgresql", marks=slow), ENGINES[1]])
def crawl(request, tmp_path):
    with simulated(request, tmp_path) as sim:
        yield sim


def revisit(sim):
    sim.now += 7200
    sim.restart(recrawl=ALWAYS_DUE).run()


def test_a_search_sees_each_change(crawl):
    crawl.web = {"/": html(0, after=link_list("/a", "/b")), "/a": html(1, "badger"), "/b": html(2, "badger")}
    crawl.restart(recrawl=ALWAYS_DUE)
    assert found_paths(crawl, "badger") == []
    crawl.run(most=2)
    assert found_paths(crawl, "badger") == ["/a"]
    crawl.run()
    assert sorted(found_paths(crawl, "badger")) == ["/a", "/b"]
    crawl.web |= {"/a": html(1, "stoat"), "/b": Outcome(State.FAILED, "HTTP 404")}
    revisit(crawl)
    assert (search(crawl, "badger").total, found_paths(crawl, "stoat")) == (0, ["/a"])
    crawl.web["/b"] = html(2, "badger")
    crawl.now += 100 * 86400
    revisit(crawl)
    assert found_paths(crawl, "badger") == ["/b"]


def test_anchor_text_counts_whenever_and_however_its_link_is_found(crawl):
    crawl.web = {
        "/": html(0, after=anchor("/target", "early") + anchor("/late", "on")),
        "/target": html(1),
        "/late": html(2, after=anchor("/target", "later") + anchor("/moved", "detour")),
        "/moved": redirect("/again"),
        "/again": redirect("/target"),
    }
    crawl.restart(recrawl=ALWAYS_DUE).run(most=2)
    assert (found_paths(crawl, "early"), found_paths(crawl, "later")) == (["/target"], [])
    crawl.run(most=3)
    assert (found_paths(crawl, "early later"), found_paths(crawl, "detour")) == (["/target"], [])
    crawl.run()
    assert found_paths(crawl, "detour") == ["/target"]
    crawl.web["/late"] = html("changed", after=anchor("/target", "Early") + anchor("/moved", "bypass"))
    revisit(crawl)
    assert (found_paths(crawl, "later OR detour"), found_paths(crawl, "early bypass")) == ([], ["/target"])
    crawl.web["/late"] = Outcome(State.FAILED, "HTTP 404")
    revisit(crawl)
    assert (found_paths(crawl, "bypass"), found_paths(crawl, "early")) == ([], ["/target"])


def test_anchor_text_from_a_menu_counts_once_and_from_spam_not_at_all(sqlite_sim):
    sqlite_sim.web = {f"/{n}": html(n, after=anchor("/shop", "lamps")) for n in range(20)}
    sqlite_sim.web |= {f"http://{name}.test/": html(name, after=anchor(HOME + "/maker", "lamps")) for name in "bc"}
    sqlite_sim.web["/spam"] = stored("/spam", labels=["hidden_text"])
    sqlite_sim.web["/spam"].edges = [Edge(parse(HOME + "/fake"), "lamps")]
    sqlite_sim.restart(seeds=[parse(href, HOME).href for href in sqlite_sim.web]).run()
    assert found_paths(sqlite_sim, "lamps") == ["/maker", "/shop"]


@slow
def test_a_missing_index_or_server_is_an_error_and_not_an_empty_result(sqlite_sim, opensearch):
    sqlite_sim.search = SearchServer("opensearch+" + opensearch.url, f"test-{uuid4().hex}")
    sqlite_sim.search.prepare()
    crawl_badger_pages(sqlite_sim, 1)
    assert found_paths(sqlite_sim, "badger") == ["/0"]
    opensearch.request("DELETE", f"/{sqlite_sim.search.index}")
    with pytest.raises(StoreError, match="no such index"):
        found_paths(sqlite_sim, "badger")
    sqlite_sim.store.search = None
    with pytest.raises(StoreError, match=r"set store\.pages"):
        found_paths(sqlite_sim, "badger")


def test_pages_that_have_not_been_migrated_are_not_looked_for_on_the_server(sqlite_sim, web):
    crawl_badger_pages(sqlite_sim, 1)
    sqlite_sim.store.search = SearchServer(web.site().url, "never-asked")
    with pytest.raises(StoreError, match="silkline migrate"):
        found_paths(sqlite_sim, "badger")

"""Ranking a stored crawl, and the effect on link priorities and revisits."""

import networkx as nx
import pytest
from sqlalchemy import event, select

from silkline.analytics.link_analysis import crawl_ranking
from silkline.analytics.link_analysis.crawl_ranking import RankedPages
from silkline.model.fetches import Outcome
from silkline.model.links import Edge, Relation, State
from silkline.model.urls import parse
from silkline.reports.explanation import explain
from silkline.schedulers import standings
from silkline.stores import graph_reading, transitions
from silkline.stores.tables import checks, links, ranks
from tests.simulation import page_at, redirect
from tests.support.local_web import article, link_list, paragraphs
from tests.support.watching import watch

BUDGET = {"recrawl": {"min": "1s", "max": "1d", "budget": "1/s"}}


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    for module, name in (
        (graph_reading, "_SOURCES_PER_BATCH"),
        (crawl_ranking, "_ROWS_PER_BATCH"),
        (standings, "_LINKS_PER_BATCH"),
    ):
        monkeypatch.setattr(module, name, 4)
    monkeypatch.setattr(standings, "_SECONDS_PER_TURN", 60)


def url(path):
    return parse(path, "http://a.test/")


def column(sim, wanted):
    """By path, for the links that have a row in its table."""
    statement = select(links.c.url, wanted).where(links.c.id == wanted.table.c.link_id)
    with sim.database.read() as connection:
        rows = connection.execute(statement.where(links.c.crawl_id == sim.store.crawl))
        return {href.removeprefix("http://a.test"): value for href, value in rows}


def rank(sim):
    RankedPages(sim.store).rank()
    return {path: score for path, score in column(sim, ranks.c.pagerank).items() if score}


def pagerank_of(edges):
    return pytest.approx(nx.pagerank(nx.DiGraph(edges), tol=1e-12, max_iter=1000), abs=1e-8)


def test_the_graph_has_only_stored_pages_and_followed_links(sim):
    idle = [Edge(url("/c"), relation=each) for each in Relation if each not in (Relation.ANCHOR, Relation.REDIRECT)]
    sim.web = {
        "/": ["/a", "/old", "/older", "/", "/loop", "/missing", "/c", "/junk", "/photo", "http://elsewhere.test/"],
        "/photo": Outcome(State.STORED, "stored", page=page_at(url("/photo"), details={"sha256": "0"})),
        "/older": redirect("/old"),
        "/old": redirect("/b"),
        "/loop": redirect("/pool"),
        "/pool": redirect("/loop"),
        "/missing": Outcome(State.FAILED, "HTTP 404"),
        "/a": Outcome(State.STORED, "stored", edges=[Edge(url("/older")), *idle], page=page_at(url("/a"))),
        "/b": ["/old", "/"],
        "/junk": Outcome(State.STORED, "stored", edges=[Edge(url("/a"))], page=page_at(url("/junk"), labels=["empty"])),
    }
    sim.restart().run()
    assert rank(sim) == pagerank_of({"/": ["/a", "/b", "/c", "/junk"], "/a": ["/b"], "/b": ["/"], "/junk": ["/a"]})


def test_a_new_ranking_leaves_other_crawls_alone(sim):
    hourly = {"recrawl": {"min": "1h", "max": "1h"}}
    sim.web = {"/": link_list("/a", "/b", "/c"), **{path: article(path) for path in ("/a", "/b", "/c")}}
    other = sim.join(name="other")
    while leases := sim.lease(other):
        sim.answer(leases, other)
    other.leave()
    sim.restart(**hourly).run()
    RankedPages(other._store).rank()
    assert len(rank(sim)) == 4
    sim.web |= {"/a": Outcome(State.FAILED, "HTTP 410"), "/c": redirect("/b")}
    sim.now += 3601
    sim.restart(**hourly).run()
    assert rank(sim) == pagerank_of({"/": ["/b"]})
    with sim.database.read() as connection:
        assert len(connection.execute(select(ranks)).all()) == 4 + 2


def half_crawled(sim, **options):
    """Leave twelve similar links queued, and one more that a much cited page links to. Return the twelve."""
    pages = [f"/{n}" for n in range(12)]
    sim.web = {f"{path}/": ["/cited/", f"/next{path}"] for path in pages} | {"/cited/": ["/next/favourite"]}
    sim.restart(seeds=[f"http://a.test{path}" for path in sim.web], **options).run(len(sim.web))
    return [f"/next{path}" for path in pages]


@pytest.mark.parametrize("options", [{}, {"topic": {"keywords": ["text"]}}], ids=["patterns", "topic"])
def test_waiting_links_are_graded_by_a_new_ranking(sim, options):
    others = half_crawled(sim, order="graded", **options)

    def grade(path):
        return explain(sim.crawl_file, sim.store, url(path))

    with sim.store.write() as transaction:  # so that only the ranking can tell them apart
        waiting = list(transaction.links.by_url(map(url, ["/next/favourite", *others])).values())
        transaction.sites.open(["test.a"])
        transaction.links.apply(transitions.update(link, evidence=None) for link in waiting)
        sim.parts[sim.frontier].learner.regrade(transaction, [link._replace(evidence=None) for link in waiting])
    before = grade("/next/favourite")
    assert before["level"] == grade(others[0])["level"]
    rank(sim)
    sim.beat()
    after = grade("/next/favourite")
    assert after["level"] < before["level"] == grade(others[0])["level"]
    assert after["standing"] > 2
    assert "pagerank" not in after
    assert any("standing in the link graph" in each for each in after["evidence"])


@pytest.mark.parametrize("order", ["graded", "pagerank", "breadth"])
def test_the_next_run_begins_with_the_link_that_ranks_highest(sim, order):
    half_crawled(sim, order=order)
    options = {"seeds": [f"http://a.test{path}" for path in sim.web], "order": order}
    with sim.store.write() as transaction:
        favourite = transaction.links.by_url([url("/next/favourite")]).popitem()[1]
        transaction.links.apply(
            [transitions.update(favourite, cash=0.425, priority=2**25)]
        )  # like the others, but last
    rank(sim)
    assert (sim.restart(**options).run(1) == ["/next/favourite"]) == (order != "breadth")


def test_a_page_that_ranks_high_is_checked_more_often(sim):
    paths = [f"/{n}" for n in range(8)]
    sim.web = {"/": link_list(*paths)}
    sim.web |= {path: article(path, paragraphs(path, 4)) + '<a href="/0">Cited</a>' for path in paths}
    sim.restart(watch=True, **BUDGET)
    watch(sim, 27)

    def waits():
        due, visited = column(sim, checks.c.due_at), column(sim, checks.c.visited_at)
        return {path: due[path] - visited[path] for path in paths}

    def speed_up():
        """How much sooner the cited page is due than the median page."""
        return sorted(waits().values())[4] / waits()["/0"]

    assert speed_up() == pytest.approx(1, abs=0.4)
    rank(sim)
    sim.beat()
    assert speed_up() > 2  # the visit that was already planned
    visits = [lease.url.path for _, lease in watch(sim, 30)]
    assert visits.count("/0") >= 2 * visits.count("/5") > 0


def test_a_crawl_that_was_never_ranked_does_not_look_for_ranks(sim):
    statements = []
    sim.web = {"/": link_list("/a", "/b"), "/a": article("A"), "/b": article("B")}
    sim.restart(order="graded", watch=True, **BUDGET).beat()
    sim.parts[sim.frontier].upkeep.due_at = float("inf")
    event.listen(sim.database._engine, "before_cursor_execute", lambda *call: statements.append(call[2]))
    assert len(watch(sim, 8)) > 3
    assert [each for each in statements if "rank" in each] == []

"""Runs the production pipelines, steps of recording and store, on a clock that the test moves, with no network."""

import asyncio
import time
from collections import Counter
from contextlib import nullcontext
from datetime import UTC, datetime
from random import Random
from unittest import mock

import yaml
from scrapy.utils.misc import load_object
from sqlalchemy import select, text

from silkline.crawl.assembly import FrontierParts
from silkline.crawl.scrapy_settings import ITEM_PIPELINES
from silkline.fetching.page_items import PageItems
from silkline.middlewares.spider_output import assess
from silkline.model.fetches import Download, Fetch, Handling, NoPage, Outcome
from silkline.model.links import Edge, State
from silkline.model.pages import Page
from silkline.model.urls import parse
from silkline.pipelines.page_pipeline import EditPipeline, EntryPipeline
from silkline.pipelines.storing.completion import CompletionPipeline
from silkline.pipelines.storing.sinks import SinkPipeline
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.seed_survey import SeedSurvey
from silkline.schedulers.cluster import liveness
from silkline.spiders.reading.reader_options import page_reader_for
from silkline.stores import versions
from silkline.stores.store import Store
from silkline.stores.tables import links, metadata

_LOOP = asyncio.new_event_loop()


class Simulation:
    """`web` maps a URL to HTML, to the hrefs on its page, or to an Outcome. `otherwise` does so for other URLs."""

    def __init__(self, database, folder):
        self.database, self.folder = database, folder
        self.now = 1_800_000_000.0
        database.now = lambda connection: self.now
        self.web = {}
        self.otherwise = lambda path: []
        self.robots = b""
        self.fetched = []
        self.frontier = self.store = self.search = None
        self.held = {}  # each worker's tokens, by its frontier
        self.parts, self._pipelines = {}, {}

    def join(self, name="crawl", capacity=64, machine=None, watch=False, **options):
        """A new worker. The first of a run calls `restart`."""
        options["politeness"] = {"delay": "0s", **options.get("politeness", {})}
        options.setdefault("recrawl", {"min": "300d", "max": "300d"})
        path = self.folder / f"{name}.yaml"
        path.write_text(yaml.safe_dump({"seeds": ["http://a.test/"], "order": "breadth", **options}))
        self.crawl_file = crawl_file = CrawlFile(path)
        store = Store.open(self.database, name, self.search)
        self.store = store if name == "crawl" else self.store
        with mock.patch.object(liveness, "_machine", return_value=machine) if machine else nullcontext():
            parts = FrontierParts(store, crawl_file, [], capacity, Random(len(self.held)))
        frontier = parts.frontier
        self.held[frontier], self.parts[frontier], self._pipelines[frontier] = set(), parts, pipelines_of(parts)
        parts.join(SeedSurvey(crawl_file), watch=watch)
        return frontier

    def restart(self, **options):
        if self.frontier:
            self.parts[self.frontier].upkeep.finish()
            self.frontier.leave()
            del self.held[self.frontier]
        self.frontier, self.fetched = None, []
        self.frontier = self.join(**options)
        return self

    def turn(self, frontier=None, room=64, fetches=()):
        """Record and settle the fetches, then lease. A heartbeat comes with each real second."""
        frontier = frontier or self.frontier
        parts, held = self.parts[frontier], self.held[frontier]
        if fetches:
            self.commit(fetches, frontier)
            parts.upkeep.settle_all()
        if time.monotonic() >= parts.upkeep.due_at:
            parts.heartbeat.beat()
        parts.upkeep.take_turn()
        turn = frontier.lease([], room, held)
        held |= {lease.token for lease in turn.leases}
        return turn

    def commit(self, fetches, frontier=None):
        """Update the fetches' sites and commit them. On PostgreSQL that leaves them unsettled."""
        frontier = frontier or self.frontier
        parts, held = self.parts[frontier], self.held[frontier]
        frontier.lease([each for each in fetches if not (self.database.embedded and each.lease.link)], 0, held)
        parts.heartbeat.fetches += len(fetches)
        parts.commit([], [fetch for fetch in fetches if fetch.lease.link])
        held -= {fetch.lease.token for fetch in fetches}

    def beat(self):
        """Let every worker write its heartbeat and see the others."""
        for frontier in [*self.held] * 2:
            self.parts[frontier].upkeep.due_at = 0
            self.turn(frontier, room=0)

    def lease(self, frontier=None, room=64):
        """Leases for pages. robots.txt is answered on the way."""
        frontier, leases = frontier or self.frontier, []
        while True:
            turn = self.turn(frontier, room - len(leases))
            leases += [lease for lease in turn.leases if lease.link]
            if robots := [lease for lease in turn.leases if not lease.link]:
                self.answer(robots, frontier)
            elif turn.sleep > 0 or turn.leases:
                return leases

    def answer(self, leases, frontier=None, outcome=None, **download):
        self.turn(frontier, 0, self.fetches_of(leases, frontier, outcome, **download))

    def fetches_of(self, leases, frontier=None, outcome=None, **download):
        """The leases' fetches, as they leave the pipelines."""
        frontier = frontier or self.frontier
        fetches = [Fetch(lease, outcome or self._outcome(lease)) for lease in leases]
        for lease in leases:
            lease.is_sent = True
            lease.download = Download(time.monotonic(), **{"status": 200, **download})
        if fetches:
            _LOOP.run_until_complete(run_pipelines(self.parts[frontier], self._pipelines[frontier], fetches))
        return fetches

    def run(self, most=10_000):
        """Fetch until nothing is due within a minute. Gives the paths fetched since the last restart."""
        while len(self.fetched) < most:
            turn = self.turn(room=1)
            self.answer(turn.leases)
            if not turn.leases:
                if turn.finish_reason:
                    break
                self.now += max(turn.pause.seconds, 0) + 1e-6
        self.check_counts()
        return [url.removeprefix("http://a.test") for url in self.fetched]

    def link(self, href):
        with self.store.read() as transaction:
            return transaction.reports.link(parse(href, "http://a.test/"))

    def fate(self, href):
        link = self.link(href)
        return link.state, link.reason

    def stored(self, after=0):
        with self.store.read() as transaction:
            return list(transaction.pages.after(after, include_hidden=True, bodies=True))

    def check_counts(self):
        with self.store.read() as transaction:
            kept = {
                (site.key, state): n for site in transaction.sites.in_use() for state, n in site.counts.items() if n
            }
        with self.database.read() as connection:
            counted = Counter(
                map(
                    tuple,
                    connection.execute(select(links.c.site, links.c.state).where(links.c.crawl_id == self.store.crawl)),
                )
            )
        assert kept == {key: n for key, n in counted.items() if key[0] in {site for site, _ in kept}}

    def _outcome(self, lease):
        if lease.link is None:
            return (
                self.robots if isinstance(self.robots, Outcome) else Outcome(State.SKIPPED, "", robots_body=self.robots)
            )
        self.fetched.append(lease.url.href)
        path = lease.url.href.removeprefix("http://a.test")
        found = self.web[path] if path in self.web else self.otherwise(path)
        if isinstance(found, Outcome):
            return found
        if isinstance(found, str):
            return self._read(lease, found)
        edges = [Edge(parse(href, lease.url.href), f"to {href}") for href in found]
        return Outcome(State.STORED, "stored", edges=edges, page=page_at(lease.url))

    def _read(self, lease, html):
        return page_reader_for(self.crawl_file, lease.link).read({"content-type": ["text/html"]}, html.encode())


def pipelines_of(parts):
    """Build the crawl's pipelines for pages, except those that serve the user's components and sinks."""
    parts.page_items = PageItems()
    pipelines = map(load_object, sorted(ITEM_PIPELINES, key=ITEM_PIPELINES.get))
    not_simulated = (EntryPipeline, EditPipeline, SinkPipeline, CompletionPipeline)
    return [pipeline.from_parts(parts) for pipeline in pipelines if pipeline not in not_simulated]


async def run_pipelines(parts, pipelines, fetches):
    for fetch in fetches:
        fetch.outcome = await assess(fetch, parts.topic_judge)
        for pipeline in pipelines if fetch.outcome.page else ():
            await pipeline.process_page(Handling(outcome=fetch.outcome), fetch.outcome.page.record())


def go_back_to(database, revision):
    """An empty store, as the migrations up to `revision` make it."""
    versions.migrate(database)
    with database.write() as connection:
        for name in [*metadata.tables, versions.VERSION_TABLE]:
            connection.execute(text(f"DROP TABLE {name}"))
        versions.upgrade(connection, revision)


def redirect(href):
    return NoPage.redirect("HTTP 302", parse(href, "http://a.test/")).outcome


def page_at(url, **changes):
    values = {"title": "Title", "text": f"Text of {url.href}", "headings": [(1, "Title")], "language": "en"}
    values |= {"published_at": None, "fields": {}, "links": {}, "labels": [], "content_type": "text/html"}
    values |= {"headers": {}, "body": b"<p>Body", "encoding": "utf-8", "depth": 0, **changes}
    return Page(id=url.id, url=url.href, fetched_at=datetime(2026, 1, 1, tzinfo=UTC), **values)

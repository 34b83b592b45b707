"""Builds pages and simulated crawls for search tests, and searches them."""

import sqlite3
from contextlib import closing, contextmanager
from uuid import uuid4

import pytest

from silkline.model.fetches import Outcome
from silkline.model.links import State
from silkline.model.urls import parse
from silkline.pipelines.storing.indexing import FILE_NAME
from silkline.reports.searching import Searcher
from silkline.stores.database import Database
from silkline.stores.search.server_index import SearchServer
from tests.simulation import Simulation, page_at
from tests.support.local_web import words

slow = pytest.mark.slow
ENGINES = ["file", pytest.param("opensearch", marks=slow), pytest.param("elasticsearch-postgresql", marks=slow)]
HOME = "http://a.test"
ALWAYS_DUE = {"min": "1h", "max": "1h"}


@contextmanager
def simulated(request, folder):
    engine, fixture = request.param, request.getfixturevalue
    on_server = engine.endswith("postgresql")
    database = Database.on_server(fixture("postgres").new_database()) if on_server else Database.in_file(folder / "db")
    sim = Simulation(database, folder)
    if not engine.startswith("file"):
        url = "opensearch+" + fixture("opensearch").url if engine == "opensearch" else fixture("elasticsearch_url")
        sim.search = SearchServer(url, f"test-{uuid4().hex}")
        sim.search.prepare()
    with closing(database):
        yield sim


def search(sim, text, **options):
    with closing(Searcher(sim.crawl_file, sim.store)) as searcher:
        return searcher.search(text, **options)


def found_paths(sim, text, **options):
    return [hit.url.removeprefix(HOME) for hit in search(sim, text, **options).hits]


def link_id(sim, path):
    with sim.store.read() as transaction:
        [link] = transaction.links.by_url([parse(HOME + path)]).values()
    return link.id


def html(key, text="", *, title="Note", heading="Part", lang="en", day=None, after=""):
    """Pages of one length, which are not duplicates of each other."""
    meta = f'<meta name="date" content="{day}">' if day else ""
    body = f"<article><h2>{heading}</h2><p>{text} {words(key, 60)}</p></article>{after}"
    return f'<html lang="{lang}"><head><title>{title}</title>{meta}</head><body>{body}</body></html>'


def anchor(href, text, rel=""):
    return f'<nav><a href="{href}" rel="{rel}">{text}</a></nav>'


def stored(path, **changes):
    return Outcome(State.STORED, "stored", page=page_at(parse(HOME + path), **changes))


def crawl_badger_pages(sim, count, **options):
    sim.otherwise = lambda path: html(path, "badger")
    sim.restart(seeds=[f"{HOME}/{n}" for n in range(count)], **options).run()
    return sim.crawl_file.data_folder / FILE_NAME


def indexed_count(project):
    """Count the pages in the search file directly, since a search would first bring it up to date."""
    with closing(sqlite3.connect(project.folder / "silkline-data/crawl" / FILE_NAME)) as connection:
        return connection.execute("SELECT count(*) FROM documents").fetchone()[0]

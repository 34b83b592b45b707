"""Median query time at 10,000 and 100,000 pages; or what it costs to index a crawl that has been run.

Usage: python -m benchmarks.search [SEARCH_SERVER_URL | CRAWL_FILE]
"""

import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from uuid import uuid4

import numpy as np

from benchmarks.prose import STOP_WORDS, VOCABULARY, drawn
from silkline.crawl.storage import open_store
from silkline.model.links import Edge, LinkCandidate, Verdict
from silkline.model.urls import parse
from silkline.pipelines.storing.indexing import Indexer
from silkline.pipelines.storing.relay import Relay
from silkline.reports.searching import Searcher
from silkline.rules.crawl_file import CrawlFile
from silkline.stores.page_table import NewPage
from silkline.stores.store import Store
from tests.simulation import page_at
from tests.support.product import Project

SIZES = (10_000, 100_000)
WORDS_A_PAGE, LINKS_A_PAGE, SITES = 500, 10, 100
QUERIES = 30  # of each kind

random = np.random.default_rng(1)


def add_pages(store: Store, numbers: range) -> None:
    """Straight into the store: a crawl of this size would take most of the time."""
    urls = [parse(f"http://site{n % SITES}.test/{'-'.join(drawn(random, 2, STOP_WORDS))}/{n}") for n in numbers]
    titles = [" ".join(drawn(random, 4, STOP_WORDS)) for _ in urls]
    with store.write() as transaction:
        transaction.sites.open({url.site for url in urls})
        ids = transaction.links.add([LinkCandidate(url, Verdict(True, "made up"), 0, 0) for url in urls])
        pages, edges = [], {}
        for url, title in zip(urls, titles, strict=True):
            text = drawn(random, WORDS_A_PAGE)
            headings = [(2, " ".join(text[start : start + 3])) for start in (0, 150, 300)]
            pages.append(NewPage(ids[url.key], page_at(url, title=title, text=" ".join(text), headings=headings), None))
            edges[ids[url.key]] = [Edge(urls[n], titles[n]) for n in set(random.integers(len(urls), size=LINKS_A_PAGE))]
        transaction.edges.replace(edges, ids)
        transaction.pages.save(pages)


def queries() -> Iterator[tuple[str, list[str]]]:
    for kind, form in [
        ("one word", "{}"),
        ("two words", "{} {}"),
        ("three words", "{} {} {}"),
        ("a phrase", '"{} {}"'),
        ("exclusion and site", "{} -{} site:site7.test"),
    ]:
        yield kind, [form.format(*drawn(random, 3, STOP_WORDS)) for _ in range(QUERIES)]
    yield "a word on every page", list(VOCABULARY[:5])


def report(searcher: Searcher, asked: list[tuple[str, list[str]]]) -> None:
    searcher.search("warm")
    for kind, texts in asked:
        seconds, cpu, totals = [], [], []
        for text in texts:
            began, cpu_began = time.perf_counter(), time.process_time()
            totals.append(searcher.search(text).total)
            seconds.append(time.perf_counter() - began)
            cpu.append(time.process_time() - cpu_began)
        seconds, cpu, totals = map(statistics.median, (seconds, cpu, totals))
        print(f"  {kind:22}{seconds * 1000:6.0f} ms, {cpu * 1000:5.0f} ms of CPU here, {totals:7,.0f} matches")


def index(indexer: Indexer, pages: int, new: int) -> None:
    began = time.process_time()
    indexer.catch_up()
    indexer.file.close()  # which empties its log into it
    cost, megabytes = (time.process_time() - began) / new, indexer.file.path.stat().st_size / 1e6
    print(f"{pages:,} pages: {cost * 1000:.2f} ms of CPU to index each, a search file of {megabytes:.0f} MB")


def main(server: str | None) -> None:
    asked, done = list(queries()), 0
    with tempfile.TemporaryDirectory() as folder:
        options = {"store": {"pages": server, "index": f"benchmark-{uuid4().hex}"}} if server else {}
        crawl_file = CrawlFile(Project(Path(folder)).write(seeds=["http://site0.test/"], **options).file)
        store = open_store(crawl_file)
        indexer = Indexer(crawl_file, store)
        for size in SIZES:
            for start in range(done, size, 1000):
                add_pages(store, range(start, start + 1000))
            while store.search and not (relay := Relay(store, store.search, worker=0)).finish():
                time.sleep(relay.send_batch())
            index(indexer, size, size - done)
            report(Searcher(crawl_file, store), asked)
            done = size
        if store.search:
            print(f"The index {store.search.index} is left on the server.")


def index_again(path: Path) -> None:
    crawl_file = CrawlFile(path, fetching=False)
    store = open_store(crawl_file)
    indexer = Indexer(crawl_file, store)
    indexer.file.discard()
    with store.read() as transaction:
        count = sum(1 for _ in transaction.pages.after(0, include_hidden=True, bodies=False))
    index(indexer, count, count)


if __name__ == "__main__":
    argument = sys.argv[1] if len(sys.argv) > 1 else None
    if argument and "://" not in argument:
        index_again(Path(argument))
    else:
        main(argument)

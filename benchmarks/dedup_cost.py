"""What duplicate detection costs for each page, and whether that grows with the collection.

Usage: python -m benchmarks.dedup_cost [--sizes 10000 100000] [FOLDER...]

The folders hold real sites. Each is read as the crawl reads it, and what gets a label is listed.
"""

import argparse
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.prose import paragraph
from benchmarks.reprint_methods import admit
from silkline.model.fetches import NoPage
from silkline.model.fingerprints import Kind
from silkline.model.links import Link, State
from silkline.model.readings import Block, Reading
from silkline.model.urls import parse
from silkline.rules.crawl_file import CrawlFile
from silkline.spiders.reading.reader_options import page_reader_for
from silkline.stores.database import Database
from silkline.stores.store import Store

TIMED_PAGES, PAGES_A_TURN = 4800, 240


def detect(store: Store, readings: Sequence[Reading]) -> tuple[float, float]:
    """Runs all three stages and commits. Gives the seconds of CPU, and of the clock."""
    cpu, clock = time.process_time(), time.perf_counter()
    admit(store, readings, Kind)
    return time.process_time() - cpu, time.perf_counter() - clock


def on_real_sites(folders: Sequence[Path], store: Store, scratch: Path) -> None:
    (scratch / "crawl.yaml").write_text("seeds: [http://site0.test/]")
    crawl_file, sites, began = CrawlFile(scratch / "crawl.yaml"), [], time.process_time()
    for number, folder in enumerate(folders):
        sites.append([])
        for path in sorted(folder.rglob("*.html")):
            link = Link(0, parse(f"http://site{number}.test/{path.relative_to(folder)}"), State.FETCHING, 0)
            try:
                outcome = page_reader_for(crawl_file, link).read({"content-type": ["text/html"]}, path.read_bytes())
            except NoPage:
                continue
            sites[-1] += [outcome.reading] if outcome.reading else []
    reading_cpu = time.process_time() - began
    places = [(place / len(site), reading) for site in sites for place, reading in enumerate(site)]
    readings = [reading for _, reading in sorted(places, key=lambda each: each[0])]
    cpu, _ = detect(store, readings)
    with store.read() as transaction:
        for found in transaction.reports.duplicates():
            print(f"  {found.kind} {found.score:.2f} {found.id} of {found.original}")
    each = 1000 * cpu / len(readings)
    print(f"{len(readings):,} real pages: {each:.2f} ms of CPU a page, {cpu / reading_cpu:.2f} of what reading takes")


def made_up(count: int, first: int, rng: np.random.Generator) -> list[Reading]:
    """Pages of some 600 words on 100 sites, each with its site's notice. One in ten is a part of the one before."""
    readings: list[Reading] = []
    for number in range(first, first + count):
        site = rng.integers(100)
        if number % 10 == 9 and readings:
            blocks = list(readings[-1].blocks[2:7])
        else:
            blocks = [Block(paragraph(rng, sentences)) for sentences in (3, 4) * 5]
        notice = Block(f"Everything that site {site} prints is its own, and none of it may be copied without leave.")
        url = parse(f"http://site{site}.test/{number}")
        readings.append(Reading(blocks=[*blocks, notice], title=f"Page {number}", url=url))
    return readings


def as_it_grows(sizes: Sequence[int], stores: Sequence[Store]) -> None:
    """The stores take turns at the timed pages, so that a change in the machine's speed falls on all alike."""
    rng = np.random.default_rng(1)
    for size, store in zip(sizes, stores, strict=True):
        for first in range(0, size, PAGES_A_TURN):
            detect(store, made_up(min(size - first, PAGES_A_TURN), first, rng))
    turns = [made_up(PAGES_A_TURN, max(sizes) + first, rng) for first in range(0, TIMED_PAGES, PAGES_A_TURN)]
    timings = [[detect(store, pages) for store in stores] for pages in turns]
    costs = [[sum(each) for each in zip(*of_store, strict=True)] for of_store in zip(*timings, strict=True)]
    for size, cost in zip(sizes, costs, strict=True):
        cpu, clock = (1000 * seconds / TIMED_PAGES for seconds in cost)
        print(f"{size:>9,} pages stored: {cpu:.2f} ms of CPU and {clock:.2f} ms in all for one more")
    print(f"last to first: {costs[-1][0] / costs[0][0]:.2f} times the CPU, {costs[-1][1] / costs[0][1]:.2f} the time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--sizes", nargs="*", type=int, default=[10_000, 100_000])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:

        def new_store(name: object) -> Store:
            return Store.open(Database.in_file(Path(scratch, f"{name}.db")), "crawl")

        detect(new_store("imports"), made_up(1, 0, np.random.default_rng(0)))
        if options.folders:
            on_real_sites(options.folders, new_store("real"), Path(scratch))
        if options.sizes:
            as_it_grows(options.sizes, list(map(new_store, options.sizes)))


if __name__ == "__main__":
    main()

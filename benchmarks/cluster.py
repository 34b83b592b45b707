"""Pages a second, and statements and database CPU for each page, as workers are added and the database moves away.

Usage: python -m benchmarks.cluster [WORKERS...]
"""

import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path
from random import Random
from typing import NamedTuple

import psutil

from benchmarks.latency_relay import behind_latency
from benchmarks.workers import CAPACITY, COUNTING_WORKER
from silkline.stores.database import Database
from silkline.stores.store import Store
from tests.servers import Postgres
from tests.simulation import Simulation
from tests.support.local_web import Answer, Web, article, link_list, paragraphs
from tests.support.product import Project, wait_until

LATENCY = 1.0  # so that two cores can feed many workers
SITES, SECONDS, WARM_UP_SECONDS = 200, 12, 6
ROUND_TRIPS_MS = (0, 1, 5)
SETTLED_PAGES = 2000


class Counters(NamedTuple):
    seconds: float
    pages: int
    statements: int
    database_cpu: float
    idle_cpu: float


def story(url: str, origins: list[str]) -> str:
    """Some 500 words, with links to its own site, to two others, and to one popular site that is out of scope."""
    rng = Random(url)
    hrefs = [f"{origin}/{rng.randrange(10_000)}" for origin in [""] * 12 + rng.choices(origins, k=2)]
    return article(url, paragraphs(url, 8), after=link_list(*hrefs, f"http://127.0.0.1:9/{rng.random()}"))


def cpu_of(postgres: Postgres) -> float:
    server, seconds = psutil.Process(postgres.pid), 0.0
    for process in (server, *server.children()):
        with suppress(psutil.NoSuchProcess):
            seconds += sum(process.cpu_times()[:4])
    return seconds


def crawl(postgres: Postgres, port: int, workers: int) -> Counters:
    """Return how the counters grow over a stretch of steady crawling."""
    with Web() as web, tempfile.TemporaryDirectory() as folder, closing(Project(Path(folder))) as project:
        sites = [web.site({"/robots.txt": Answer(status=404)}) for _ in range(SITES)]
        origins, url = [site.url for site in sites], postgres.new_database()
        for site in sites:
            site.otherwise = lambda hit, site=site: Answer(story(site.url + hit.path, origins), delay=LATENCY)
        project.write(
            seeds=[origin + "/0" for origin in origins],
            store={"links": url.replace(f":{postgres.port}/", f":{port}/")},
            politeness={"delay": "1s", "connections": 1},
            render="never",
        )

        def joined() -> int:
            with store.read() as transaction:
                return sum(worker.fetches > CAPACITY for worker in transaction.leases.workers())

        def read() -> Counters:
            pages, statements = sum(len(site.asked()) for site in sites), (project.folder / "statements").stat().st_size
            return Counters(time.monotonic(), pages, statements, cpu_of(postgres), psutil.cpu_times().idle)

        with closing(Store.open(Database.on_server(url), "crawl")) as store:
            command = [sys.executable, "-c", COUNTING_WORKER, "crawl", "crawl.yaml", "--capacity", str(CAPACITY)]
            for _ in range(workers):
                project.start(command=command)
            wait_until(lambda: time.sleep(0.5) or joined() == workers, 180)
        time.sleep(WARM_UP_SECONDS)
        before = read()
        time.sleep(SECONDS)
        return Counters(*(after - start for start, after in zip(before, read(), strict=True)))


def settling(postgres: Postgres, port: int) -> float:
    """Return the pages a second that one worker settles when it does nothing else, in full batches."""
    url, origins = postgres.new_database(), [f"http://site{n}.test" for n in range(SITES)]
    with tempfile.TemporaryDirectory() as folder:
        sim = Simulation(Database.on_server(url.replace(f":{postgres.port}/", f":{port}/")), Path(folder))
        sim.otherwise = lambda href: story(href, origins)
        sim.restart(seeds=[origin + "/0" for origin in origins], order="graded", capacity=SITES)
        pages, seconds = 0, 0.0
        while pages < SETTLED_PAGES:
            sim.now += 1
            sim.commit(sim.fetches_of(leases := sim.lease(room=SITES)))
            began = time.perf_counter()
            sim.parts[sim.frontier].upkeep.settle_all()
            pages, seconds = pages + len(leases), seconds + time.perf_counter() - began
        sim.database.close()
    return pages / seconds


def main(counts: list[int]) -> None:
    print("| Round trip | Workers | Pages a second | Of their capacity | Statements a page | ", end="")
    print("Database CPU a page | Machine idle |")
    with Postgres() as postgres:
        for milliseconds in ROUND_TRIPS_MS:
            with behind_latency(postgres.port, milliseconds / 1000) as port:
                for workers in counts:
                    seconds, pages, statements, cpu, idle = crawl(postgres, port, workers)
                    share = pages / seconds / (workers * CAPACITY / LATENCY)
                    print(
                        f"| {milliseconds} ms | {workers} | {pages / seconds:.1f} | {share:.0%} | "
                        f"{statements / pages:.0f} | {1000 * cpu / pages:.1f} ms | "
                        f"{idle / seconds / psutil.cpu_count():.0%} |",
                        flush=True,
                    )
                print(f"At {milliseconds} ms one worker settles {settling(postgres, port):.0f} pages a second.")


if __name__ == "__main__":
    main([int(argument) for argument in sys.argv[1:]] or [1, 2, 4, 8, 16])

"""The partition schemes side by side, on PostgreSQL and slow sites.

Usage: python -m benchmarks.workers
"""

import signal
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from silkline.stores.database import Database
from silkline.stores.store import Store
from tests.servers import Postgres
from tests.support.local_web import Answer, Web, page
from tests.support.product import Project, wait_until

CAPACITY = 4
LATENCY = 0.5  # so a worker can do eight pages a second
SECONDS = 8
LAYOUTS = {"200 sites": (200, 1), "4 sites": (4, 8), "1 site": (1, 32)}  # sites, and connections to each
SCHEMES = {
    "host": "host",
    "host, 3 workers a host": {"scheme": "host", "workers_per_host": 3},
    "url": "url",
    "handoff": "handoff",
}

# A worker that appends a byte to a file for each statement that it sends.
COUNTING_WORKER = """
import os, sqlalchemy
from silkline.cli.app import main
tally = os.open("statements", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
sqlalchemy.event.listen(sqlalchemy.Engine, "after_cursor_execute", lambda *_: os.write(tally, b"."))
main()
"""


class Result(NamedTuple):
    pages_a_second: float
    idle_share: float  # of workers that held no lease, over many samples
    statements_a_url: float


def run(postgres: Postgres, workers: int, scheme: object, site_count: int, connections: int) -> Result:
    with Web() as web, tempfile.TemporaryDirectory() as folder:
        sites = [web.site() for _ in range(site_count)]
        for site in sites:
            site.pages["/robots.txt"] = Answer(status=404)
            site.otherwise = lambda hit: Answer(page(hit.path), delay=LATENCY)
        project, url = Project(Path(folder)), postgres.new_database()
        seeds = [f"{site.url}/{n}" for site in sites for n in range(3000 // site_count)]
        (project.folder / "seeds.txt").write_text("\n".join(seeds))
        options = {"store": {"links": url}, "partition": scheme, "politeness": {"connections": connections}}
        project.write(seeds={"file": "seeds.txt"}, **options)
        store = Store.open(Database.on_server(url), "crawl")

        def joined() -> list:
            with store.read() as transaction:
                return transaction.leases.workers()

        def progress() -> tuple[float, int, int]:
            pages = sum(len(site.asked()) for site in sites)
            return time.monotonic(), pages, (project.folder / "statements").stat().st_size

        command = [sys.executable, "-c", COUNTING_WORKER, "crawl", "crawl.yaml", "--capacity", str(CAPACITY)]
        try:
            processes = [project.start(command=command) for _ in range(workers)]
            wait_until(lambda: len(joined()) == workers and progress()[1])
            time.sleep(2 + workers)  # for the last of them to import Scrapy
            start, idle = progress(), []
            while time.monotonic() < start[0] + SECONDS:
                idle += [worker.load == 0 for worker in joined()]
                time.sleep(0.1)
            seconds, pages, statements = (after - before for before, after in zip(start, progress(), strict=True))
            for process in processes:
                process.send_signal(signal.SIGINT)
        finally:
            project.close()
            store.close()
        return Result(pages / seconds, statistics.mean(idle), statements / pages)


def main() -> None:
    with Postgres() as postgres:
        print(f"{'4 workers on':13}{'scheme':24}pages/s  idle workers  statements a URL")
        for layout, shape in LAYOUTS.items():
            for name, scheme in SCHEMES.items():
                rate, idle, statements = run(postgres, 4, scheme, *shape)
                print(f"{layout:13}{name:24}{rate:7.1f}  {idle:12.0%}  {statements:16.0f}", flush=True)


if __name__ == "__main__":
    main()

"""What an open dashboard, and the samples behind its charts, cost on a large store.

Usage: python -m benchmarks.dashboard [LINKS [SITES]]
"""

import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from sqlalchemy import insert

from silkline.crawl.storage import open_store
from silkline.rules.crawl_file import CrawlFile
from silkline.schedulers.progress_samples import ProgressSampler
from silkline.stores.tables import links
from tests.support.dashboard_client import Dashboard

BATCH, SECONDS, REFRESH = 50_000, 60, 2


def fill(store, count, sites):
    """Few links have failed, so finding them takes a whole scan."""
    with store.write() as transaction:
        transaction.sites.open(f"test.s{n}" for n in range(sites))
    for start in range(0, count, BATCH):
        rows = [
            {"site": f"test.s{n % sites}", "key": n, "url": f"http://s{n % sites}.test/{n}"}
            | {"state": "queued" if n % 5000 else "failed", "reason": "HTTP 404"}
            for n in range(start, min(start + BATCH, count))
        ]
        with store.database.write() as connection:
            connection.execute(insert(links).values(crawl_id=store.crawl, priority=0, first_seen=0), rows)
    with store.write() as transaction:
        transaction.sites.reset()


def cpu_of(work):
    began = time.process_time()
    work()
    return time.process_time() - began


def main(count=1_000_000, sites=5000):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "crawl.yaml"
        path.write_text("seeds: [http://s0.test/]")
        store = open_store(CrawlFile(path))
        fill(store, count, sites)
        sampler, samples, refreshes = ProgressSampler(store), [], []
        with Dashboard(path) as dashboard:
            first = cpu_of(lambda: dashboard.page("/"))
            for n in range(SECONDS // REFRESH):
                with store.write() as transaction:  # as a running crawl would, so that no answer stays true
                    transaction.sites.open(["test.s0"])
                    transaction.sites["test.s0"].requests = {"Coverage-GET": n}
                time.sleep(REFRESH)
                samples.append(cpu_of(sampler.take_if_due))
                refreshes.append(cpu_of(lambda: dashboard.page("/")))
    print(f"{count:,} links on {sites:,} sites. CPU for the first view: {first * 1000:.0f} ms")
    print(f"A refresh: median {median(refreshes) * 1000:.0f} ms; in all {sum(refreshes) / SECONDS:.1%} of a core")
    print(f"Sampling: {sum(samples) / SECONDS:.2%} of a core")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

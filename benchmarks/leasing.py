"""What a lease costs on PostgreSQL as the queue grows a hundredfold. Nothing is requested.

Usage: python -m benchmarks.leasing [LINKS]
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from sqlalchemy import text

from silkline.stores.database import Database
from tests.servers import Postgres
from tests.simulation import Simulation

SITES = 5000
LEASES_AT_ONCE = 32
ROUNDS = 150

# Straight into the table, since crawling for five million links would take most of an hour.
FILL = """
INSERT INTO links (crawl_id, site, key, url, state, reason, depth, priority, first_seen)
SELECT crawl_id, site, hashtextextended(site || n, 0), url || n, 'queued', 'in scope', 1 + n % 5, 2 + 2 * (n % 5), 0
FROM generate_series(2, :each) AS n, (SELECT * FROM links) AS seeds
"""


def filled(url: str, links: int, folder: Path) -> Simulation:
    sim = Simulation(Database.on_server(url), folder)
    (folder / "seeds.txt").write_text("\n".join(f"http://site{n}.test/" for n in range(SITES)))
    sim.restart(seeds={"file": "seeds.txt"})
    with sim.database.write() as connection:
        connection.execute(text(FILL), {"each": links // SITES})
        connection.execute(text("UPDATE queues SET queued = :each"), {"each": links // SITES})
        origins = "SELECT rtrim(url, '/'), 1e12, '', 0, 0, crawl_id FROM links WHERE depth = 0"
        connection.execute(
            text(f"INSERT INTO robots_files (origin, expires_at, body, attempts, hops, crawl_id) {origins}")
        )
    return sim


def one_round(sim: Simulation) -> tuple[float, float]:
    sim.now += 0.1
    began = time.perf_counter()
    leases = sim.turn(room=LEASES_AT_ONCE).leases
    leased = time.perf_counter()
    assert len(leases) == LEASES_AT_ONCE
    sim.answer(leases)
    return leased - began, time.perf_counter() - leased


def main(most: int) -> None:
    with Postgres() as postgres, tempfile.TemporaryDirectory() as folder:
        sims = {links: filled(postgres.new_database(), links, Path(folder)) for links in (most // 100, most)}
        rounds = [[one_round(sim) for sim in sims.values()] for _ in range(ROUNDS)]  # in turns, so that noise hits both
        medians = [[1000 * statistics.median(each[n][step] for each in rounds) for step in (0, 1)] for n in (0, 1)]
        for links, (leasing, completing) in zip(sims, medians, strict=True):
            print(
                f"{links:>9,} links: {leasing:.1f} ms to lease {LEASES_AT_ONCE}, {completing:.1f} ms to complete them"
            )
        ratios = [large / small for small, large in zip(*medians, strict=True)]
        print("leasing costs {:.2f} times as much, and completing {:.2f}".format(*ratios))
        with sims[most].database.read() as connection:
            size = connection.execute(text("SELECT pg_total_relation_size('links')")).scalar_one()
        print(f"a link takes {size / most:.0f} bytes, with its indexes")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 5_000_000)

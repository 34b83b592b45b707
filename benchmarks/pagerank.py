"""Time and peak memory of `silkline rank` on a large store, from reading the edges to storing the scores.

Usage: python -m benchmarks.pagerank [EDGES] [POSTGRESQL_URL]
"""

import sys
import tempfile
from pathlib import Path

from sqlalchemy import text

from benchmarks.measure import measure
from silkline.crawl.storage import open_store
from silkline.model.urls import parse
from silkline.rules.crawl_file import CrawlFile
from tests.support.product import Project

LINKS_A_PAGE = 10
MOVED_EVERY = 50  # pages; each has a redirect that leads to it

# Straight into the tables, since crawling a million pages would take hours. Pages are 1 to :pages, then come as
# many waiting links, then the redirects. A target is a product of two pseudo-random shares, so few pages get most.
NUMBERS = "WITH RECURSIVE numbers(n) AS (SELECT CAST(1 AS BIGINT) UNION ALL SELECT n + 1 FROM numbers WHERE n < {})"
FILL = [
    f"""{NUMBERS.format("2 * :pages + :pages / :moved")}
    INSERT INTO links (id, crawl_id, site, key, url, state, reason, depth, priority, first_seen)
    SELECT n, :crawl, 'test.site' || (n % 1000), n, 'http://site' || (n % 1000) || '.test/' || n,
        CASE WHEN n <= :pages THEN 'stored' WHEN n <= 2 * :pages THEN 'queued' ELSE 'redirected' END, '', 1, 0, 0
    FROM numbers""",
    """INSERT INTO pages (link_id, crawl_id, cursor, first_cursor, hidden, depth, fetched_at, changed_at, content_type,
        encoding, text_hash, title, labels, fields, relevance)
    SELECT id, :crawl, id, id, false, 1, 0, 0, 'text/html', 'utf-8', '', 'Page ' || id, '[]', '{}', id % 10 / 10.0
    FROM links WHERE id <= :pages""",
    f"""{NUMBERS.format(":pages * :each")}
    INSERT INTO edges (source_id, position, target_id, relation, anchor)
    SELECT 1 + (n - 1) / :each, (n - 1) % :each,
        1 + (n * n % 1000003) * (n * 7919 % 999983 * n % 999983) / 1000000 * :pages / 1000003, 'a', 'Some words'
    FROM numbers""",
    "INSERT INTO edges SELECT id, :each, id + :pages, 'a', 'Next', NULL FROM links WHERE id <= :pages",
    """INSERT INTO edges SELECT id * :moved, :each + 1, 2 * :pages + id, 'a', 'Moved', NULL
    FROM links WHERE id <= :pages / :moved""",
    "INSERT INTO edges SELECT id, 0, id - 2 * :pages, 'r', '', NULL FROM links WHERE id > 2 * :pages",
    "UPDATE links SET key = :key WHERE id = 1000",
]
ALIKE = "http://site0.test/1000"


def main(edges: int, url: str | None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder)).write(seeds=[ALIKE], **({"store": {"links": url}} if url else {}))
        store = open_store(CrawlFile(project.file))
        sizes = {"pages": edges // LINKS_A_PAGE, "each": LINKS_A_PAGE, "moved": MOVED_EVERY}
        with store.database.write() as connection:
            for statement in FILL:
                connection.execute(text(statement), sizes | {"crawl": store.crawl, "key": parse(ALIKE).key})
        store.close()
        for arguments in ([], ["--like", ALIKE]):
            cost = measure(project.command("rank", "--limit", "3", *arguments), project.folder)
            print(" ".join(["$ silkline rank FILE", *arguments]), project.log(), sep="\n", end="")
            print(f"{cost.seconds:.0f} s, {cost.cpu:.0f} s of CPU, peak {cost.peak_mb:.0f} MB\n")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000_000, sys.argv[2] if len(sys.argv) > 2 else None)

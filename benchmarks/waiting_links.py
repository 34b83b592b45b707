"""Peak memory of a crawl with many links waiting, beside one with few.

Usage: python -m benchmarks.waiting_links [LINKS]
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.measure import measure
from tests.support.local_web import Web, link_list, page
from tests.support.product import Project

SITES = 100
LINKS_A_PAGE = 1000


def crawl_until(waiting: int, web: Web) -> None:
    """Every page links to a thousand new ones, so the queue outgrows the crawl at once."""
    sites = [web.site() for _ in range(SITES)]
    for site in sites:
        site.otherwise = lambda hit: page(hit.path, link_list(*(f"{hit.path}{n}/" for n in range(LINKS_A_PAGE))))
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder))
        project.write(seeds=[site.url + "/" for site in sites], stop_after={"pages": waiting // LINKS_A_PAGE + 2})
        for run in ("filling", "resumed"):
            cost = measure(project.command("crawl"), project.folder)
            queued = sum(site["queued"] for site in project.status())
            print(f"{run}: {queued:>9,} links waiting, peak {cost.peak_mb:.0f} MB, {cost.cpu:.1f} s of CPU")
            project.write(seeds=[site.url + "/" for site in sites], stop_after={"pages": 10})


if __name__ == "__main__":
    most = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    with Web() as shared_web:
        for count in (most // 100, most):
            crawl_until(count, shared_web)

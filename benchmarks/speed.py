"""What a whole crawl of real sites costs, start-up included, beside a hand-built Scrapy crawl in the same run.

Usage: python -m benchmarks.speed FOLDER...      Each folder holds an index.html, and is served on loopback.
"""

import sqlite3
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import Cost, measure
from tests.product import BIN, Project
from tests.web import Web


def report(name: str, pages: int, cost: Cost) -> None:
    each = 1000 * cost.cpu / pages
    print(f"{name}: {pages:,} pages, {each:.1f} ms of CPU a page, {cost.seconds:.0f} s, peak {cost.peak_mb:.0f} MB")


def main(folders: list[Path]) -> None:
    with Web() as web, tempfile.TemporaryDirectory() as scratch:
        seeds = []
        for folder in folders:
            site = web.site()
            site.serve_folder(folder)
            seeds.append(site.url + "/index.html")
        project = Project(Path(scratch)).write(seeds=seeds, rules=[{"follow": r"\.html$"}])
        ours = measure(project.command("crawl"), project.folder)
        spider = Path(__file__).with_name("plain_scrapy.py")
        plain = measure(
            [str(BIN / "scrapy"), "runspider", str(spider), "-a", f"seeds={' '.join(seeds)}"], project.folder
        )
        report("silkline", sum(site["stored"] for site in project.status()), ours)
        report(
            "plain Scrapy",
            *sqlite3.connect(project.folder / "plain.db").execute("SELECT count(*) FROM pages").fetchone(),
            plain,
        )
        print(f"{plain.cpu / ours.cpu:.1f} times less CPU, {plain.seconds / ours.seconds:.1f} times less time")


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]] or sys.exit(__doc__))

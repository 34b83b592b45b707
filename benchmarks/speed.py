"""What a whole crawl of real sites costs, start-up included, beside Scrapy and Crawlee in the same run.

Usage: python -m benchmarks.speed FOLDER...      Each folder holds an index.html, and is served on loopback.
"""

import json
import re
import sqlite3
import sys
import tempfile
from contextlib import closing
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from benchmarks.measure import Cost, mean_cost, measure
from tests.support.local_web import Answer, Hit, Site, Web
from tests.support.product import ROOT, Project

ABSOLUTE = re.compile(rb"""https?://|(?<==["'])//""")
LIBRARIES = ("scrapy", "crawlee", "trafilatura", "datasketch")
OTHERS = {
    "Scrapy, links only": ("with_scrapy", "links"),
    "Scrapy, text and MinHash": ("with_scrapy", "text"),
    "Scrapy, fast text and MinHash": ("with_scrapy", "fast-text"),
    "Crawlee, links only": ("with_crawlee", "links"),
    "Crawlee, fast text and MinHash": ("with_crawlee", "fast-text"),
}


class Run(NamedTuple):
    cost: Cost
    pages: int
    with_text: int


def serve(web: Web, folder: Path, outside: Site) -> str:
    """Gives the seed. Absolute URLs, in links and in text, are bent toward a site that no crawler should ask."""

    def read(hit: Hit) -> Answer:
        path = folder / unquote(urlsplit(hit.path).path).lstrip("/")
        if not path.is_file():
            return Answer(status=404)
        return Answer(ABSOLUTE.sub(f"{outside.url}/".encode(), path.read_bytes()))

    site = web.site()
    site.otherwise = read
    return f"{site.url}/index.html"


def run_silkline(seeds: list[str], render: str = "never") -> Run:
    """None of the others starts a browser."""
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder)).write(seeds=seeds, rules=[{"follow": r"\.html$"}], render=render)
        cost = measure(project.command("crawl"), project.folder)
        # Through a file, since `measure` needs this process to stay small.
        measure(project.command("export", "--all", "--output", "pages.jsonl"), project.folder)
        with (project.folder / "pages.jsonl").open("rb") as lines:
            texts = [bool(json.loads(line)["text"]) for line in lines]
    return Run(cost, len(texts), sum(texts))


def run_other(module: str, work: str, seeds: list[str]) -> Run:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "benchmarks").symlink_to(ROOT / "benchmarks")  # for `-m` to find
        cost = measure([sys.executable, "-m", f"benchmarks.others.{module}", work, *seeds], folder)
        with closing(sqlite3.connect(folder / "pages.db")) as pages:
            return Run(cost, *pages.execute("SELECT count(*), count(text) FROM pages").fetchone())


def report(runs: dict[str, Run]) -> None:
    print("| | Pages | With text | CPU a page | Time | Peak memory | CPU against silkline |")
    print("|---|---|---|---|---|---|---|")
    each = {name: 1000 * run.cost.cpu / max(run.pages, 1) for name, run in runs.items()}
    for name, (cost, pages, with_text) in runs.items():
        figures = f"{each[name]:.1f} ms | {cost.seconds:.0f} s | {cost.peak_mb:.0f} MB"
        print(f"| {name} | {pages:,} | {with_text:,} | {figures} | {each[name] / each['silkline']:.1f} |")


def main(folders: list[Path]) -> None:
    if not all(map(find_spec, LIBRARIES)):
        sys.exit("The other crawlers are not installed. Run: uv pip install --group benchmarks")
    for folder in folders:
        if not (folder / "index.html").is_file():
            sys.exit(f"{folder} has no index.html.\n\n{__doc__}")
    with Web() as web:
        outside = web.site()
        seeds = [serve(web, folder, outside) for folder in folders]
        ours, theirs = [run_silkline(seeds)], {}
        for name, (module, work) in OTHERS.items():  # in turns, since the machine's speed drifts
            print(f"Running {name}", file=sys.stderr)
            theirs[name] = run_other(module, work, seeds)
            ours.append(run_silkline(seeds))
            if outside.hits:
                sys.exit(f"A crawler left the sites, for {outside.hits[0].path}")
        sampling = {"silkline, with `render: auto`": run_silkline(seeds, "auto")}
    fewest = min(ours, key=lambda run: run.pages)
    report({"silkline": fewest._replace(cost=mean_cost(run.cost for run in ours)), **sampling, **theirs})
    print("\nsilkline's row is the mean of runs with", ", ".join(f"{run.cost.cpu:.1f}" for run in ours), "s of CPU.")
    print(", ".join(f"{library} {version(library)}" for library in LIBRARIES))


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]] or sys.exit(__doc__))

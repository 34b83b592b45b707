"""Whether a page costs more in a crawl of ten times the size: CPU, time, memory and disk.

Usage: python -m benchmarks.scale [PAGES [SITES]]      Of the large crawl; 200,000 and 1,000 by default.

The small crawl is repeated beside the large one for as long as that runs, so that both meet the same machine.
"""

import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from subprocess import Popen
from typing import NamedTuple

import psutil

from benchmarks.many_sites import ManySites
from benchmarks.measure import Cost, mean_cost, measure
from tests.support.product import Project

TIMES = 10
FILES = ("crawl.db", "search.db")


class Run(NamedTuple):
    pages: int
    cost: Cost
    disk: list[int]  # bytes of each of FILES


def crawl(sites: ManySites, started=lambda process: None) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder))
        (project.folder / "seeds.txt").write_text("\n".join(sites.origins))
        project.file.write_text("seeds: {file: seeds.txt}\npoliteness: {delay: 0s}\n")
        cost = measure(project.command("crawl"), project.folder, started)
        disk = [sum(path.stat().st_size for path in project.folder.rglob(f"{name}*")) for name in FILES]
        stored = sum(site["stored"] for site in project.lines("status"))
        if stored != sites.pages:
            print(f"{project.log()}The crawl stored only {stored:,} of {sites.pages:,} pages.")
    return Run(stored, cost, disk)


def show_progress(sites: ManySites, started: Popen) -> None:
    """A line for each tenth of the crawl, since a mean would hide a cost that grows only near the end."""
    process, pages_before, cpu_before = psutil.Process(started.pid), 0, 0.0
    for tenth in range(1, TIMES + 1):
        while (pages := sites.pages_served.value) < max(sites.pages * tenth // TIMES, pages_before + 1):
            if process.status() == psutil.STATUS_ZOMBIE:
                return
            time.sleep(0.1)
        cpu, megabytes = sum(process.cpu_times()[:2]), process.memory_info().rss / 2**20
        each = 1000 * (cpu - cpu_before) / (pages - pages_before)
        print(f"Up to page {pages:,}: {each:.2f} ms of CPU a page, {megabytes:.0f} MB", flush=True)
        pages_before, cpu_before = pages, cpu


def figures(pages: int, cost: Cost, disk: list[int]) -> list[float]:
    return [1000 * cost.cpu / pages, 1000 * cost.seconds / pages, cost.peak_mb, *(size / 1000 / pages for size in disk)]


def main(pages: int = 200_000, site_count: int = 1000) -> None:
    each = pages // TIMES // site_count or sys.exit(f"It takes at least {TIMES} pages for each site.")
    with ManySites(site_count, each) as few, ManySites(site_count, TIMES * each) as many, ThreadPoolExecutor() as pool:
        running, small_runs = pool.submit(crawl, many, lambda process: show_progress(many, process)), []
        while not (small_runs and running.done()):
            small_runs.append(crawl(few))
            print(f"  A small crawl: {1000 * small_runs[-1].cost.cpu / few.pages:.2f} ms of CPU a page", flush=True)
        large = figures(*running.result())
    small_runs = small_runs[:-1] or small_runs  # the last had the machine to itself at its end
    small = figures(*small_runs[0]._replace(cost=mean_cost(run.cost for run in small_runs)))
    print(f"\nPages of {many.bytes_served.value / many.pages_served.value / 1000:.1f} KB on {site_count:,} sites.\n")
    print("| Pages | CPU a page | Time a page | Peak memory | `crawl.db` a page | `search.db` a page |")
    print("|---|---|---|---|---|---|")
    row = "| {} | {:.2f} ms | {:.2f} ms | {:.0f} MB | {:.1f} KB | {:.1f} KB |"
    print(row.format(f"{few.pages:,}, mean of {len(small_runs)}", *small))
    print(row.format(f"{many.pages:,}", *large))
    print("| Ratio |", *(f"{after / before:.2f} |" for before, after in zip(small, large, strict=True)))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

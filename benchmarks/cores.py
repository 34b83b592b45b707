"""One worker's whole crawl of real sites on one core, and on two.

Usage: python -m benchmarks.cores FOLDER...      Each folder holds an index.html, and is served on loopback.
"""

import os
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import Cost, mean_cost, measure
from benchmarks.speed import serve
from tests.support.local_web import Web
from tests.support.product import Project

ROUNDS = 2
CONNECTIONS = (4, 32)  # to each site
SETUPS = {
    "One core": (1, {}),
    "Two cores, `reader_processes: 1`": (2, {"reader_processes": 1}),
    "Two cores": (2, {}),
}


def crawl(seeds: list[str], connections: int, cores: int, options: dict[str, int]) -> Cost:
    allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    with tempfile.TemporaryDirectory() as folder:
        rules, politeness = [{"follow": r"\.html$"}], {"connections": connections}
        project = Project(Path(folder)).write(
            seeds=seeds, rules=rules, politeness=politeness, render="never", **options
        )
        return measure(["taskset", "--cpu-list", allowed, *project.command("crawl")], project.folder)


def compare(seeds: list[str], connections: int) -> None:
    rounds = [[crawl(seeds, connections, *setup) for setup in SETUPS.values()] for _ in range(ROUNDS)]  # against drift
    costs = [mean_cost(each) for each in zip(*rounds, strict=True)]
    for name, cost in zip(SETUPS, costs, strict=True):
        speed = costs[0].seconds / cost.seconds
        print(f"| {connections} | {name} | {cost.seconds:.1f} s | {cost.cpu:.1f} s | {speed:.2f} |", flush=True)


def main(folders: list[Path]) -> None:
    print("| Connections | | Time | CPU | Speed |")
    with Web() as web:
        outside = web.site()
        seeds = [serve(web, folder, outside) for folder in folders]
        for connections in CONNECTIONS:
            compare(seeds, connections)


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]] or sys.exit(__doc__))

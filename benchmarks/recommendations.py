"""Every method's hit rate on the Wikispeedia click paths, and with --scale its cost on a large made-up crawl.

python -m benchmarks.recommendations FOLDER [--subject Science] [--trials 2000]
python -m benchmarks.recommendations --scale 100000
"""

import argparse
import bz2
import json
import lzma
import resource
import time
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from benchmarks.wikispeedia import NOT_PROSE
from silkline.analytics.link_analysis.hits import without_menus
from silkline.analytics.recommendations.blend import METHODS, Blend
from silkline.analytics.recommendations.content_based import term_weights
from silkline.analytics.recommendations.evaluation import Experiment, hit_rate, hold_out_sessions
from silkline.analytics.recommendations.training_data import Clickstream, TrainingData, UtilityMatrix


def training_data_of(clickstream: Clickstream, links: csr_array, texts) -> TrainingData:
    pages = links.shape[0]
    links, terms = without_menus(links, np.zeros(pages, int)), cache(lambda: term_weights(texts, pages))
    return TrainingData(
        UtilityMatrix.from_visits(clickstream, pages),
        clickstream.next_clicks(pages),
        links,
        terms,
        np.ones(pages, bool),
    )


def wikispeedia(folder: Path, subject: str) -> tuple[TrainingData, Clickstream]:
    """A click on Back is left out, as a browser's cache keeps it from an access log."""
    with bz2.open(folder / "pages.jsonl.bz2", "rt", encoding="utf-8") as file:
        rows = sorted(map(json.loads, file), key=lambda row: row["id"])
    rows = [row for row in rows if not subject or any(c.startswith(f"subject.{subject}") for c in row["categories"])]
    numbers = {row["id"]: n for n, row in enumerate(rows)}
    edges = {(n, numbers[to]) for n, row in enumerate(rows) for to in row["links"] if numbers.get(to, n) != n}
    links = csr_array((np.ones(len(edges)), tuple(np.array(sorted(edges)).T)), shape=(len(rows), len(rows)))
    texts = ["\n".join(p for p in (row["text"] or "").split("\n\n") if not NOT_PROSE.search(p)) for row in rows]
    with lzma.open(folder / "clicks.jsonl.xz", "rt", encoding="utf-8") as file:
        games = sorted(map(json.loads, file), key=lambda game: game["time"])
    views = np.array([(numbers[id], n) for n, game in enumerate(games) for id in game["path"] if id in numbers])
    clickstream = Clickstream(
        views[:, 0], views[:, 1], np.unique([game["visitor"] for game in games], return_inverse=True)[1]
    )
    return training_data_of(clickstream, links, texts), clickstream


def made_up(pages: int) -> tuple[TrainingData, Clickstream]:
    """As many visitors as pages. Each has two sessions of 5 views, and each page 20 links and 300 words."""
    random = np.random.default_rng(0)

    def skewed(count: int) -> np.ndarray:
        return (pages * random.random(count) ** 3).astype(int)

    cells = np.repeat(np.arange(pages), 20), skewed(20 * pages)
    links = csr_array((np.ones(20 * pages, bool), cells), shape=(pages, pages)).astype(float)
    clickstream = Clickstream(skewed(10 * pages), np.repeat(np.arange(2 * pages), 5), np.tile(np.arange(pages), 2))
    return training_data_of(
        clickstream, links, (" ".join(map("w{}".format, skewed(300).tolist())) for _ in range(pages))
    ), clickstream


def compare(experiment: Experiment) -> None:
    data, trials = experiment.data, (experiment.related, experiment.recommend)
    began = time.process_time()
    data.terms()
    print(f"{data.pages:,} pages, read in {time.process_time() - began:.1f} s; trials: {[*map(len, trials)]}")
    no_logs = replace(data, utility=UtilityMatrix(csr_array((0, data.pages))), next_clicks=0 * data.next_clicks)
    print(f"{'method':16}{'related':>9}{'recommend':>11}{'fit, s':>8}{'answer, ms':>12}")
    for name, make in {**METHODS, "blend, no logs": lambda _: Blend(no_logs)}.items():
        began = time.process_time()
        method, fitted = make(data), time.process_time()
        related, recommend = (hit_rate(method, each, data.is_eligible, 10) for each in trials)
        answer = 1000 * (time.process_time() - fitted) / sum(map(len, trials))
        print(f"{name:16}{related:9.3f}{recommend:11.3f}{fitted - began:8.1f}{answer:12.1f}", flush=True)
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("folder", type=Path, nargs="?", help="holds pages.jsonl.bz2 and clicks.jsonl.xz")
    source.add_argument("--scale", type=int, metavar="PAGES")
    parser.add_argument("--subject", default="", help="only its articles")
    parser.add_argument("--trials", type=int)
    given = parser.parse_args()
    data = made_up(given.scale) if given.scale else wikispeedia(given.folder, given.subject)
    compare(hold_out_sessions(*data, max_trials=given.trials or (20 if given.scale else 2000)))

"""Recall and precision of duplicate detection, by kind of reprint, beside simpler methods.

Usage: python -m benchmarks.reprints [--english PAGES] [--chinese REVISIONS] [--edits REVISIONS...] [--errors]

PAGES is Wikispeedia as .jsonl.bz2, with `title` and `text`. REVISIONS is a .jsonl.xz of Markdown, with `page`, `text`
and a `role` that is latest, previous or year_older. Reprints are made of the English and Chinese articles.

A reprint is found if labels tie it to its original, in either direction. A label is right if both its pages come from
one article. Each simpler method gets the setting with its best F1 on the very collection that it is scored on.
"""

import argparse
import random
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from benchmarks.reprint_methods import Baselines, Labels, detected, shared
from benchmarks.reprint_texts import ORIGINAL, Page, chinese_articles, english_articles, made_reprints, real_edits
from silkline.model.fingerprints import Kind

ALL = "all"


class Score:
    def __init__(self, pages: Sequence[Page], labels: Labels) -> None:
        def root(place: int) -> int:
            while place in labels:
                place = labels[place]
            return place

        def kind_of(copy: int) -> str:
            return pages[labels[copy] if pages[copy].kind == ORIGINAL else copy].kind

        originals = {page.family: place for place, page in enumerate(pages) if page.kind == ORIGINAL}
        reprints = [place for place, page in enumerate(pages) if originals.get(page.family, place) != place]
        self.missed = [pages[place] for place in reprints if root(place) != root(originals[pages[place].family])]
        wrong = [copy for copy, original in labels.items() if pages[copy].family != pages[original].family]
        self.wrong = [(pages[copy], pages[labels[copy]]) for copy in wrong]
        self.reprints = _from_row([pages[place].kind for place in reprints])
        self.found = self.reprints - _from_row([page.kind for page in self.missed])
        self.labels = _from_row([kind_of(copy) for copy in labels])
        self.right = self.labels - _from_row([kind_of(copy) for copy in wrong])

    def f1(self) -> float:
        recall, precision = self.found[ALL] / self.reprints[ALL], self.right[ALL] / max(self.labels[ALL], 1)
        return 2 * recall * precision / (recall + precision or 1)

    def cell(self, kind: str) -> str:
        if not self.reprints[kind]:
            return f"{self.labels[kind] - self.right[kind]} false"
        precision = f"{self.right[kind] / self.labels[kind]:.3f}" if self.labels[kind] else "-"
        return f"{self.found[kind] / self.reprints[kind]:.3f} / {precision}"


def _from_row(kinds: Sequence[str]) -> Counter[str]:
    return Counter(kinds) + Counter({ALL: len(kinds)})


def compare(name: str, pages: Sequence[Page], *, errors: bool) -> None:
    readings = [page.reading for page in pages]
    baselines, settings = Baselines(readings), []
    scores = {
        "All stages": Score(pages, detected(readings, list(Kind))),
        "Tree alone": Score(pages, detected(readings, [Kind.PARTIAL])),
    }
    for method, trials in {
        "MinHash LSH": baselines.minhash_lsh(),
        "MinHash, tuned": baselines.minhash_tuned(),
        "Paragraphs": baselines.paragraphs(),
        "Long sentences": baselines.long_sentences(),
    }.items():
        tried = ((setting, Score(pages, labels)) for setting, labels in trials)
        setting, scores[method] = max(tried, key=lambda each: each[1].f1())
        settings.append(f"{method}: {setting}.")
    ours, counts = scores["All stages"], Counter(page.kind for page in pages)
    counts[ALL] = ours.reprints[ALL]
    kinds = sorted(
        counts, key=lambda kind: (kind == ALL, not ours.reprints[kind], kind.rstrip("%0123456789"), len(kind))
    )
    print(f"## {name}: {len(pages):,} pages, recall / precision\n")
    rows = [[kind, str(counts[kind]), *(score.cell(kind) for score in scores.values())] for kind in kinds]
    for row in [["Kind", "Pages", *scores], ["---"] * (2 + len(scores)), *rows]:
        print("|", " | ".join(row), "|")
    print(f"\n{' '.join(settings)}")
    shares = [shared(copy.reading, original.reading) for copy, original in ours.wrong]
    least = f" Each such copy has {min(shares):.0%} or more of its shingles in its original." if shares else ""
    print(f"With all stages, {len(shares)} of {ours.labels[ALL]:,} labels tie different pages.{least}\n", flush=True)
    if errors:
        for page in ours.missed:
            print(f"- missed: {page.family}, {page.kind}")
        for (copy, original), share in zip(ours.wrong, shares, strict=True):
            print(f"- false ({share:.0%}): {copy.family}, {copy.kind}, of {original.family}, {original.kind}")
        print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--english", type=Path, metavar="PAGES")
    parser.add_argument("--chinese", type=Path, metavar="REVISIONS")
    parser.add_argument("--edits", nargs="+", type=Path, default=[], metavar="REVISIONS")
    parser.add_argument("--articles", type=int, default=1500, help="the most to use of each language")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--errors", action="store_true", help="list the detector's misses and false labels")
    options = parser.parse_args()
    if not (options.english or options.chinese or options.edits):
        parser.error("give at least one of --english, --chinese and --edits")
    for name, path, read in (
        ("English", options.english, english_articles),
        ("Chinese", options.chinese, chinese_articles),
    ):
        if path:
            pages = made_reprints(read(path), options.articles, random.Random(options.seed))
            compare(f"{name} reprints", pages, errors=options.errors)
    for path in options.edits:
        compare(f"Real edits in {path.name}", real_edits(path, random.Random(options.seed)), errors=options.errors)


if __name__ == "__main__":
    main()

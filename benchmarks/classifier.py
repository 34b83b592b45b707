"""Cross-validated F1 of the page classifier on labelled pages.

    python -m benchmarks.classifier pages.tar.xz KEYWORD [KEYWORD ...]

The archive holds HTML files in positive/ and negative/, each named by its percent-encoded URL. In each of five folds
the other pages are either examples or, without their labels, the sample of a crawl. A site's pages share a fold.
"""

import argparse
import time
from pathlib import Path
from random import Random
from urllib.parse import unquote

from sklearn.metrics import precision_recall_fscore_support
from sklearn.model_selection import StratifiedGroupKFold

from benchmarks.data_sets import files_in
from silkline.content.document import HtmlDocument
from silkline.decoding import decode_html
from silkline.model.pages import ON_TOPIC
from silkline.model.urls import parse, split
from silkline.plugins import PageText, Topic
from silkline.schedulers.grading.classifier import TopicClassifier
from silkline.schedulers.grading.page_sample import SAMPLE_PAGES_PER_CLASS
from silkline.schedulers.grading.vocabulary import page_terms

ALL = None
SETTINGS = {  # whether keywords are given, and how many relevant and irrelevant examples
    "all labels": (False, ALL, ALL),
    "10 relevant, 10 irrelevant": (False, 10, 10),
    "5 relevant": (False, 5, 0),
    "keywords": (True, 0, 0),
    "keywords, 5 relevant": (True, 5, 0),
}


def read_pages(path: Path) -> dict[PageText, bool]:
    pages = {}
    for file, body in files_in(path):
        if url := parse(unquote(file.name)):
            document = HtmlDocument(url, *decode_html(body, "text/html"))
            text = "\n".join(block.text for block in document.blocks())
            pages[PageText(url=url.href, title=document.title, text=text)] = file.parent.name == "positive"
    return pages


def report(name: str, labels: dict[PageText, bool], keywords: list[str], relevant: int, irrelevant: int) -> None:
    pages = sorted(labels, key=lambda page: page.url)
    Random(1).shuffle(pages)
    truth, sites = [labels[page] for page in pages], [split(page.url).site for page in pages]
    verdicts, fitting, judging = {}, 0.0, 0.0
    for train, test in StratifiedGroupKFold(5).split(pages, truth, sites):
        known, held_out = [pages[n] for n in train], [pages[n] for n in test]
        topic = Topic(
            keywords=keywords,
            relevant=[page for page in known if labels[page]][:relevant],
            irrelevant=[page for page in known if not labels[page]][:irrelevant],
        )
        page_terms.cache_clear()
        classifier, began = TopicClassifier(), time.process_time()
        classifier.fit(topic, known[: 2 * SAMPLE_PAGES_PER_CLASS])
        fitted = time.process_time()
        verdicts |= zip(held_out, classifier.relevance(held_out), strict=True)
        fitting, judging = fitting + fitted - began, judging + time.process_time() - fitted
    accepted = [verdicts[page] >= ON_TOPIC for page in pages]
    precision, recall, f1, _ = precision_recall_fscore_support(truth, accepted, average="binary", zero_division=0)
    print(f"{name:28}{precision:10.3f}{recall:8.3f}{f1:8.3f}{fitting / 5:8.2f}{1000 * judging / len(pages):11.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("keywords", nargs="+", metavar="KEYWORD")
    options = parser.parse_args()
    labels = read_pages(options.file)
    print(f"{len(labels)} pages, {sum(labels.values())} of them relevant")
    print(f"{'given':28}{'precision':>10}{'recall':>8}{'F1':>8}{'fit s':>8}{'ms a page':>11}")
    for name, (has_keywords, relevant, irrelevant) in SETTINGS.items():
        report(name, labels, options.keywords if has_keywords else [], relevant, irrelevant)


if __name__ == "__main__":
    main()

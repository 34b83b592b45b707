"""How good and how costly each way of extracting the main text is, on labelled pages.

    python -m benchmarks.extraction pages.jsonl.xz [more.jsonl.xz ...]

Each row of a file has `html`, the `text` wanted from it and, optionally, a `type` of page. Texts are compared by
their runs of four words, and precision and recall are averaged over pages. CPU includes parsing, and is also given
as a multiple of the whole-page text's, which depends much less on the machine.
"""

import argparse
import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import harmonic_mean, mean
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser

from benchmarks.data_sets import rows_in
from silkline.content.elements import ElementIndex
from silkline.content.main_text import main_text
from silkline.content.precise import precise_text
from silkline.model.readings import Block

SHINGLE_LENGTH = 4
HAN = "\u4e00-\u9fff"
WORD = re.compile(rf"[{HAN}]|[^\W{HAN}]+")  # Chinese has no spaces, so each character counts as a word

Extractor = Callable[[str], list[Block]]


class Page(NamedTuple):
    html: str
    text: str


class Result(NamedTuple):
    precision: float
    recall: float
    cpu_ms: float


def whole_page(html: str) -> list[Block]:
    tree = LexborHTMLParser(html)
    tree.strip_tags(["head", "script", "style"])
    return [Block(tree.text(separator=" "))]


def fast(html: str) -> list[Block]:
    tree = LexborHTMLParser(html)
    title = tree.css_first("title")
    return main_text(ElementIndex(tree), title.text() if title else "")


def precise(html: str) -> list[Block]:
    return precise_text(html, fast(html))


EXTRACTORS: dict[str, Extractor] = {"whole page": whole_page, "fast": fast, "precise": precise}


def shingles(text: str) -> Counter[tuple[str, ...]]:
    words = WORD.findall(text)
    return Counter(tuple(words[start : start + SHINGLE_LENGTH]) for start in range(len(words) - SHINGLE_LENGTH + 1))


def measure(extract: Extractor, pages: list[Page]) -> Result:
    extract(pages[0].html)  # whatever is loaded on first use is no cost of a page
    started = time.process_time()
    extracted = [extract(page.html) for page in pages]
    cpu_ms = (time.process_time() - started) * 1000 / len(pages)

    precisions, recalls = [], []
    for page, blocks in zip(pages, extracted, strict=True):
        got, wanted = shingles("\n".join(block.text for block in blocks)), shingles(page.text)
        right = (got & wanted).total()
        recalls.append(right / max(wanted.total(), 1))
        if got:
            precisions.append(right / got.total())
    return Result(mean(precisions or [0]), mean(recalls), cpu_ms)


def pages_by_type(path: Path) -> dict[str, list[Page]]:
    pages = defaultdict(list)
    for row in rows_in(path):
        pages[row.get("type", "all")].append(Page(row["html"], row["text"]))
    return pages


def report(heading: str, pages: list[Page]) -> None:
    results = {name: measure(extract, pages) for name, extract in EXTRACTORS.items()}
    print(f"{heading} ({len(pages)} pages)")
    print(f"{'':12}{'precision':>10}{'recall':>8}{'F1':>8}{'CPU ms':>8}{'ratio':>8}")
    for name, (precision, recall, cpu_ms) in results.items():
        f1, ratio = harmonic_mean([precision, recall]), cpu_ms / results["whole page"].cpu_ms
        print(f"{name:12}{precision:10.3f}{recall:8.3f}{f1:8.3f}{cpu_ms:8.1f}{ratio:8.1f}")
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="labelled pages, as *.jsonl.xz")
    for path in parser.parse_args().files:
        for page_type, pages in pages_by_type(path).items():
            report(f"{path}: {page_type}", pages)


if __name__ == "__main__":
    main()

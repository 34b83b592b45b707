"""The Wikispeedia articles as a web site, read by the crawler's own reader. Nothing served states a category."""

import hashlib
import re
import tempfile
from html import escape
from pathlib import Path
from typing import NamedTuple

from benchmarks.data_sets import rows_in
from silkline.content.document import HtmlDocument
from silkline.content.nearby import nearby_words
from silkline.model.links import Edge, Link, State
from silkline.model.urls import split
from silkline.plugins import PageText
from silkline.rules.crawl_file import CrawlFile
from silkline.spiders.reading.reader_options import page_reader_for

ORIGIN = "https://encyclopedia.example"
NOT_PROSE = re.compile(r"Schools Wikipedia Selection|Related subjects|Retrieved from|GNU Free|^#copyright|^\s*\*")
LONGEST_HEADING = 80


class Reading(NamedTuple):
    page: PageText
    edges: list[Edge]
    nearby: dict[int, str]


def url_of(name: str) -> str:
    """Opaque, so that a URL gives nothing away."""
    return f"{ORIGIN}/w/{hashlib.sha1(name.encode()).hexdigest()[:10]}"


class Encyclopedia:
    def __init__(self, path: Path) -> None:
        rows = sorted(rows_in(path), key=lambda row: row["id"])
        self.articles = {url_of(row["id"]): row for row in rows}
        self._readings: dict[str, Reading] = {}
        with tempfile.TemporaryDirectory() as folder:
            crawl_file = Path(folder, "crawl.yaml")
            crawl_file.write_text(f"seeds: [{ORIGIN}/]")
            self._crawl_file = CrawlFile(crawl_file)

    def in_category(self, category: str) -> list[str]:
        prefix = f"subject.{category}"
        return [url for url, row in self.articles.items() if any(c.startswith(prefix) for c in row["categories"])]

    def read(self, href: str) -> Reading:
        if href not in self._readings:
            url, html = split(href), self._html(self.articles[href])
            headers = {"content-type": ["text/html; charset=utf-8"]}
            outcome = page_reader_for(self._crawl_file, Link(0, url, State.FETCHING, 0)).read(headers, html.encode())
            page = PageText(url=href, title=outcome.page.title, text=outcome.page.text, language=outcome.page.language)
            self._readings[href] = Reading(page, list(outcome.edges), nearby_words(HtmlDocument(url, html)))
        return self._readings[href]

    def _html(self, row: dict) -> str:
        """The data has no anchors. A link goes at the first mention of its target's title, or in a list at the end."""
        unplaced = {self.articles[url]["title"]: url for url in map(url_of, row["links"])}
        blocks = []
        for chunk in re.split(r"\n\s*\n", row["text"] or ""):
            text = " ".join(chunk.split())
            if not text or text == row["title"] or NOT_PROSE.search(text):
                continue
            if len(text) > LONGEST_HEADING:
                blocks.append(f"<p>{_with_links(text, unplaced)}</p>")
            elif not chunk.startswith("   "):
                blocks.append(f"<h2>{escape(text)}</h2>")
        rest = "".join(f'<li><a href="{url}">{escape(title)}</a></li>' for title, url in unplaced.items())
        title = escape(row["title"])
        return (
            f"<!doctype html><title>{title}</title><article><h1>{title}</h1>{''.join(blocks)}</article><ul>{rest}</ul>"
        )


def _with_links(text: str, unplaced: dict[str, str]) -> str:
    lower, parts, done = text.lower(), [], 0
    mentions = [(lower.find(f" {title.lower()}") + 1, title) for title in unplaced] if len(lower) == len(text) else []
    for start, title in sorted(mentions):
        if start > done:
            end = start + len(title)
            parts += escape(text[done:start]), f'<a href="{unplaced.pop(title)}">{escape(text[start:end])}</a>'
            done = end
    return "".join(parts) + escape(text[done:])

"""`silkline explain`: says why a URL was or was not fetched."""

from pathlib import Path
from typing import Any

from silkline.cli.arguments import existing_store
from silkline.cli.output import out, print_json, print_table
from silkline.model.urls import Url
from silkline.reports.explanation import explain
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.seeds import url_argument
from silkline.text import json_line, one_line


def explain_url(path: Path, text: str, *, as_json: bool) -> None:
    explanation = explanation_of(CrawlFile(path, fetching=False), url_argument(text))
    if as_json:
        print_json(explanation)
        return
    shown = {key.replace("_", " "): _as_text(value) for key, value in explanation.items()}
    print_table(out, (row for row in shown.items() if row[1]))


def _as_text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, dict):
        return "".join(f"{one_line(name)}: {json_line(inner)}" for name, inner in value.items()).rstrip()
    return "\n".join(value) if isinstance(value, list) else "" if value is None else str(value)


def explanation_of(crawl_file: CrawlFile, url: Url) -> dict[str, Any]:
    return explain(crawl_file, existing_store(crawl_file), url)

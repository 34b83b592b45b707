"""`silkline explain`."""

import time
from pathlib import Path
from typing import Any

from silkline.cli.output import out, print_json, print_table
from silkline.cli.starter import url_argument
from silkline.cli.status import existing_store, waiting
from silkline.links import Retry, State
from silkline.pages import iso_time
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.expansion import Expansion
from silkline.stores.reports import LinkReport
from silkline.stores.store import Transaction
from silkline.urls import Url

_LATER = {Retry.NEXT_RUN.value: "in the next run", Retry.ON_EDIT.value: "when the crawl file is edited"}


def explain_url(path: Path, text: str, *, as_json: bool) -> None:
    explanation = explanation_of(CrawlFile(path, fetching=False), url_argument(text))
    if as_json:
        print_json(explanation)
        return
    shown = {key: ", ".join(value) if isinstance(value, list) else value for key, value in explanation.items()}
    print_table(out, ([key.replace("_", " "), str(value)] for key, value in shown.items() if value not in (None, "")))


def explanation_of(crawl_file: CrawlFile, url: Url) -> dict[str, Any]:
    expansion = Expansion(crawl_file, [], time.time)
    if store := existing_store(crawl_file):
        with store.read() as transaction:
            if link := transaction.reports.link(url):
                return _known(crawl_file, transaction, url, link)
            expansion.scope.seed_sites = transaction.sites.seeded()
    else:
        for seed in crawl_file.seeds():
            if seed.key == url.key:
                return {"url": url.href, "state": "unknown", "reason": "a seed, which no run has taken up yet"}
            expansion.scope.seed_sites.add(seed.site)
    return {"url": url.href, "state": "unknown", "reason": f"no fetched page links to it; {expansion.prospect(url)}"}


def _known(crawl_file: CrawlFile, transaction: Transaction, url: Url, link: LinkReport) -> dict[str, Any]:
    rules, names = crawl_file.policy(url.site).rules, (link.rules or "").split()
    return {
        "url": link.url,
        "state": link.state,
        "reason": link.reason,
        "depth": link.depth,
        "found_on": link.parent,
        "rules": [f"{name} follows {rules[name].follow}" for name in names if name in rules],
        "kind": link.kind,
        "http_status": link.http_status,
        "first_seen": iso_time(link.first_seen),
        "fetched_at": link.fetched_at and iso_time(link.fetched_at),
        "next_visit": _next_visit(transaction, url, link),
    }


def _next_visit(transaction: Transaction, url: Url, link: LinkReport) -> str | None:
    if link.due_at:
        return iso_time(link.due_at)
    if link.state == State.QUEUED:
        wait = waiting(transaction, transaction.sites.peek(url.site))
        return f"in its turn; the site is waiting: {wait}" if wait else "in its turn"
    return _LATER.get(link.retry or "")

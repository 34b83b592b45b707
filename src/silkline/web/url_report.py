"""Reports what the crawl knows about one URL, and labels its page for the topic."""

from typing import Any

from silkline.errors import NotStored, StoreError, UsageError
from silkline.model.links import Link, State
from silkline.model.pages import iso_time
from silkline.model.urls import Url
from silkline.reports.explanation import explain
from silkline.schedulers.grading import labelling
from silkline.stores.store import Transaction
from silkline.web.watched import CrawlContext

MAX_DUPLICATES, MAX_CHANGES = 100, 20


def url_report(crawl: CrawlContext, url: Url) -> dict[str, Any]:
    """Return the URL's explanation and, if stored, its page, duplicates and changes."""
    report: dict[str, Any] = {
        "explanation": explain(crawl.file, crawl.store, url),
        "has_topic": bool(crawl.file.options.topic),
        **dict.fromkeys(["page", "page_problem", "redirects_to", "labelled_relevant", "standing", "clicks"]),
        "duplicates": [],
        "changes": [],
    }
    if crawl.store:
        with crawl.store.read() as transaction:
            if link := transaction.links.by_url([url]).get(url.key):
                report |= _about_link(transaction, link) | _about_page(transaction, link)
    return report


def label_page(crawl: CrawlContext, url: Url, *, relevant: bool) -> dict[str, Any]:
    """Record the page as a relevant or an irrelevant example for the topic."""
    if not crawl.file.options.topic:
        raise UsageError('The crawl file has no topic to correct. "topic: {}" starts one from the seeds alone.')
    if not crawl.store:
        raise NotStored("There is no page to label yet.")
    return {"url": labelling.label(crawl.store, url, relevant=relevant), "relevant": relevant}


def _about_link(transaction: Transaction, link: Link) -> dict[str, Any]:
    targets = transaction.edges.outgoing([link.id])[link.id] if link.state is State.REDIRECTED else []
    return {
        "redirects_to": targets[0].url.href if targets else None,
        "labelled_relevant": transaction.reports.correction(link.url),
        "standing": transaction.ranks.standings([link.id]).get(link.id),
        "clicks": transaction.clicks.counts([link.id]).get(link.id, 0),
        "duplicates": [
            {"url": copy.id, "kind": copy.kind, "score": copy.score}
            for copy in transaction.reports.copies_of(link.url, MAX_DUPLICATES)
        ],
        "changes": [
            {"change": change.change, "at": iso_time(change.at), "diff": change.diff}
            for change in transaction.changes.of_link(link, MAX_CHANGES)
        ],
    }


def _about_page(transaction: Transaction, link: Link) -> dict[str, Any]:
    try:
        found = transaction.pages.by_id([link.id])
    except StoreError as error:  # show the rest of the report while the search server is down
        return {"page_problem": str(error)}
    return {"page": found[0].record(include_hidden=True) if found else None}

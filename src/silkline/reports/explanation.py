"""Explains why a URL was or was not fetched, for `silkline explain` and the dashboard."""

import time
from typing import Any

from silkline.model.links import Retry, State
from silkline.model.pages import iso_time, with_topic_label
from silkline.model.urls import Url
from silkline.reports.grade_explanation import explain_grade
from silkline.reports.site_status import waiting
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.expansion import Expansion
from silkline.stores.report_queries import LinkReport
from silkline.stores.store import Store, Transaction

_RETRY_DESCRIPTIONS = {Retry.NEXT_RUN.value: "in the next run", Retry.ON_EDIT.value: "when the crawl file is edited"}


def explain(crawl_file: CrawlFile, store: Store | None, url: Url) -> dict[str, Any]:
    """Return a record of the URL's state and the reasons for it. `store` is None if the crawl has never run."""
    expansion = Expansion(crawl_file, [], time.time)
    if store:
        with store.read() as transaction:
            if link := transaction.reports.link(url):
                return _explain_link(crawl_file, transaction, url, link)
            expansion.scope.seed_sites = transaction.sites.seeded()
    else:
        for seed in crawl_file.seeds():
            if seed.key == url.key:
                return {"url": url.href, "state": "unknown", "reason": "a seed, which no run has taken up yet"}
            expansion.scope.seed_sites.add(seed.site)
    return {
        "url": url.href,
        "state": "unknown",
        "reason": f"no fetched page links to it; {expansion.predict_outcome(url)}",
    }


def _explain_link(crawl_file: CrawlFile, transaction: Transaction, url: Url, link: LinkReport) -> dict[str, Any]:
    rules, names = crawl_file.policy(url.site).rules, (link.rules or "").split()
    row = transaction.links.by_url([url])[url.key]
    return {
        "url": link.url,
        "state": link.state,
        "reason": link.reason,
        "depth": link.depth,
        "found_on": link.parent,
        "rules": [f"{name} follows {rules[name].follow}" for name in names if name in rules],
        "kind": link.kind or ("index" if row.is_index else None),
        "http_status": link.http_status,
        "first_seen": iso_time(link.first_seen),
        "fetched_at": link.fetched_at and iso_time(link.fetched_at),
        "next_visit": _next_visit(transaction, url, link),
        **explain_grade(crawl_file, transaction, row),
        **_explain_page(transaction, url, row.id, link),
        **_explain_trap(transaction, link),
    }


def _explain_page(transaction: Transaction, url: Url, link_id: int, link: LinkReport) -> dict[str, Any]:
    if link.labels is None:
        return {"waits_for": "a worker to settle it"} if transaction.unsettled.has_link(link_id) else {}
    labels = with_topic_label(link.labels, link.relevance)
    record = {
        "labels": labels,
        "relevance": link.relevance,
        "in_default_export": not link.hidden,
        "fields": link.fields,
    }
    record |= {key: (link.details or {}).get(key) for key in ("rendered_because", "unrendered_because", "cloaking")}
    entry = transaction.fingerprints.entry(url.key)
    if not (entry and entry.kind):
        return record | dict.fromkeys(["duplicate_of", "duplicate_kind", "duplicate_score", "matched_sections"])
    from silkline.pipelines.dedup.detector import DuplicateDetector

    detector = DuplicateDetector(transaction.fingerprints)
    verdict = detector.verdict(entry)
    assert verdict
    return record | {
        "labels": [*labels, "duplicate"],
        "duplicate_of": verdict.original,
        "duplicate_kind": verdict.kind,
        "duplicate_score": verdict.score,
        "matched_sections": [
            f"{heading or '(before any heading)'}: {found} of {paragraphs:,} paragraph{'s' * (paragraphs != 1)}"
            for heading, found, paragraphs in detector.matched_sections(entry)
        ],
    }


def _explain_trap(transaction: Transaction, link: LinkReport) -> dict[str, Any]:
    trap = transaction.pattern_stats.by_id(link.trap) if link.trap and link.state == State.REJECTED else None
    if trap is None:
        return {}
    what = "changed nothing" if trap.key.parameter else "gave no new content and no link to any"
    record = {
        "trap": trap.key.pattern,
        "evidence": [f"the last {trap.streak:,} fetches {what}"],
        "to_fetch_it": f"add '{trap.key.as_regex}' to traps.exempt in the crawl file",
    }
    retry = f"if the links that are tried from {iso_time(trap.retry_at)} give something new" if trap.retry_at else None
    return record if link.due_at else record | {"next_visit": retry}


def _next_visit(transaction: Transaction, url: Url, link: LinkReport) -> str | None:
    if link.due_at:
        return iso_time(link.due_at)
    if link.state == State.QUEUED:
        wait = waiting(transaction, transaction.sites.peek(url.site))
        return f"in its turn; the site is waiting: {wait}" if wait else "in its turn"
    return _RETRY_DESCRIPTIONS.get(link.retry or "")

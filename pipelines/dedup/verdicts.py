"""Decides which pages of a crawl are duplicates, in the transaction that stores them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from silkline.model.fingerprints import Fingerprint
from silkline.model.links import Link
from silkline.model.pages import Page, is_off_topic
from silkline.model.urls import enclosing_domains, split
from silkline.recording import Batch
from silkline.rules.schema import Dedup
from silkline.stores.page_table import NewPage
from silkline.stores.store import Transaction
from silkline.stores.stored_pages import DuplicateMark, StoredPage

if TYPE_CHECKING:
    from silkline.pipelines.dedup.detector import DetectionResult


class FingerprintedPage(NamedTuple):
    link: Link
    page: Page
    fingerprint: Fingerprint | None  # None for junk, which is never an original


def judge_duplicates(options: Dedup, transaction: Transaction, batch: Batch) -> None:
    """Give each page of the batch its verdict, and note the earlier pages whose verdict that changes.

    One worker at a time settles, so the second of two copies finds the first.
    """
    results = [(each, each.outcome.page) for each in batch.results if each.outcome.page]
    gone = [each.link for each in batch.results if each.is_gone]
    if not (results or gone):
        return
    pages = [FingerprintedPage(each.link, page, each.outcome.fingerprint) for each, page in results]
    cursors = range(batch.last_cursor + 1, batch.last_cursor + 1 + len(pages))
    findings, copies = _judge(transaction, pages, cursors, options, gone)
    for result, page in results:
        fingerprint, repeated = result.outcome.fingerprint, findings.repeats.get(result.link.url.key)
        result.copy = copies.pop(page.url)
        # Without a fingerprint or a label, nothing speaks against the page.
        result.is_novel = result.link.url.key in findings.novel or not (fingerprint or page.labels)
        result.is_distinct = bool(fingerprint and fingerprint.digest and not repeated)
        result.repeats = split(repeated) if repeated else None
    for link in gone:
        copies.pop(link.url.href, None)
    batch.relabelled = copies


def judge_stored_pages(
    transaction: Transaction, pages: Sequence[FingerprintedPage], as_stored: Sequence[StoredPage], options: Dedup
) -> None:
    """Judge and save pages that were read again. Only a page whose text or verdict changes gets a new cursor."""
    _, copies = _judge(transaction, pages, [stored.first_cursor for stored in as_stored], options)
    changed = []
    for (link, page, _), stored in zip(pages, as_stored, strict=True):
        if page != stored.page:
            changed.append(NewPage(link.id, page, copies.pop(page.url)))
        elif copies[page.url] == stored.copy:
            del copies[page.url]
    transaction.pages.save(changed)
    transaction.pages.relabel(copies)


def preference(preferred: Sequence[str], site: str) -> int:
    """Return the position in `preferred` of the first domain that covers the site."""
    domains = enclosing_domains(site)
    return next((place for place, domain in enumerate(preferred) if domain in domains), len(preferred))


def _judge(
    transaction: Transaction,
    pages: Sequence[FingerprintedPage],
    numbers: Sequence[int],
    options: Dedup,
    gone: Sequence[Link] = (),
) -> tuple[DetectionResult, dict[str, DuplicateMark | None]]:
    from silkline.pipelines.dedup.detector import DuplicateDetector, IncomingText

    for _, page, fingerprint in pages:
        if fingerprint:
            fingerprint.is_off_topic = is_off_topic(page.relevance)
    arrivals = [
        IncomingText(link.url.key, page.url, link.url.site, number, fingerprint)
        for (link, page, fingerprint), number in zip(pages, numbers, strict=True)
    ]
    arrivals += [IncomingText(link.url.key, link.url.href, link.url.site, 0, None) for link in gone]
    findings = DuplicateDetector(transaction.fingerprints, lambda site: preference(options.prefer, site)).admit(
        arrivals
    )
    transaction.fingerprints.save()
    return findings, {
        url: DuplicateMark(found.original, found.kind, found.kind in options.hide) if found else None
        for url, found in findings.verdicts.items()
    }

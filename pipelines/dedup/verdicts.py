"""Storing pages, each with the verdict on whether it is a duplicate."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from silkline.middlewares.traps.trap_detector import Yield
from silkline.model.fingerprints import Fingerprint, Kind
from silkline.model.links import Link
from silkline.model.pages import Page, is_off_topic
from silkline.model.urls import enclosing_domains, split
from silkline.rules.schema import Dedup
from silkline.stores.store import Transaction
from silkline.stores.stored_pages import Copy, StoredPage

if TYPE_CHECKING:
    from silkline.pipelines.dedup.detector import Findings


class Judged(NamedTuple):
    link: Link
    page: Page
    fingerprint: Fingerprint | None  # None for junk, which is nobody's original


def store_pages(
    transaction: Transaction, pages: Sequence[Judged], gone: Sequence[Link], last_cursor: int, options: Dedup
) -> list[Yield]:
    """Earlier pages that turn out to be copies of these, or to be copies no longer, are relabelled.

    The crawl's row must be locked. So workers take turns here, and of two twins the second finds the first.
    """
    findings, copies = _judge(transaction, pages, range(last_cursor + 1, last_cursor + 1 + len(pages)), options, gone)
    yields = [_yield_of(each, findings) for each in pages]
    transaction.pages.save([(link.id, page, copies.pop(page.url)) for link, page, _ in pages])
    transaction.pages.mark_gone([link.id for link in gone])
    for link in gone:
        copies.pop(link.url.href, None)
    transaction.pages.relabel(copies)
    return yields


def judge_stored_pages(
    transaction: Transaction, pages: Sequence[Judged], as_stored: Sequence[StoredPage], options: Dedup
) -> None:
    """Only a page whose text or verdict comes out otherwise gets a new cursor."""
    _, copies = _judge(transaction, pages, [stored.first_cursor for stored in as_stored], options)
    changed = []
    for (link, page, _), stored in zip(pages, as_stored, strict=True):
        if page != stored.page:
            changed.append((link.id, page, copies.pop(page.url)))
        elif copies[page.url] == stored.copy:
            del copies[page.url]
    transaction.pages.save(changed)
    transaction.pages.relabel(copies)


def preference(preferred: Sequence[str], site: str) -> int:
    """The place in `preferred` of the first domain that covers the site."""
    domains = enclosing_domains(site)
    return next((place for place, domain in enumerate(preferred) if domain in domains), len(preferred))


def _judge(
    transaction: Transaction, pages: Sequence[Judged], numbers: Sequence[int], options: Dedup, gone: Sequence[Link] = ()
) -> tuple[Findings, dict[str, Copy | None]]:
    from silkline.pipelines.dedup.detector import Arrival, Detector

    for _, page, fingerprint in pages:
        if fingerprint:
            fingerprint.is_off_topic = is_off_topic(page.relevance)
    arrivals = [
        Arrival(link.url.key, page.url, link.url.site, number, fingerprint)
        for (link, page, fingerprint), number in zip(pages, numbers, strict=True)
    ]
    arrivals += [Arrival(link.url.key, link.url.href, link.url.site, 0, None) for link in gone]
    findings = Detector(transaction.fingerprints, lambda site: preference(options.prefer, site)).admit(arrivals)
    transaction.fingerprints.save()
    return findings, {
        url: Copy(found.original, found.kind, found.kind in options.hide) if found else None
        for url, found in findings.verdicts.items()
    }


def _yield_of(judged: Judged, findings: Findings) -> Yield:
    link, page, fingerprint = judged
    repeated = findings.repeats.get(link.url.key)
    verdict = findings.verdicts[page.url]
    return Yield(
        link,
        is_copy=verdict is not None and verdict.kind is not Kind.PARTIAL,
        # Without a fingerprint or a label nothing speaks against the page.
        is_novel=link.url.key in findings.novel or not (fingerprint or page.labels),
        is_junk=bool(page.labels),
        is_distinct=bool(fingerprint and fingerprint.digest and not repeated),
        repeats=split(repeated) if repeated else None,
    )

"""Updates the store to match a crawl file that is new, or was edited since the last run."""

import logging
from collections.abc import Sequence
from contextlib import closing, suppress
from itertools import islice

from silkline.batching import batched
from silkline.errors import SilklineError, UsageError, describe
from silkline.middlewares.rendering.installation import remedy
from silkline.model.checks import digest_of
from silkline.model.page_edits import keep_edits
from silkline.model.pages import GONE
from silkline.pipelines.dedup.verdicts import FingerprintedPage, judge_stored_pages
from silkline.plugins import LinkFilter
from silkline.readers.job_errors import ReaderFailure
from silkline.readers.reader_pool import ReaderPool
from silkline.rules.account_links import is_login_redirect
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.examples import example_urls
from silkline.rules.formats import Formats
from silkline.rules.plugin_loader import Loaded
from silkline.rules.seed_survey import SeedSurvey
from silkline.schedulers.discovery.routes import Discovery
from silkline.schedulers.grading.learning import LinkLearner
from silkline.schedulers.grading.refocusing import refocus
from silkline.spiders.reading.document_pages import DocumentPages
from silkline.spiders.reading.reader_options import page_reader_for
from silkline.stores import transitions
from silkline.stores.crawl_row import ConfigDigests
from silkline.stores.store import Store, Transaction

logger = logging.getLogger(__name__)

_PAGES_PER_BATCH = 100
_LINKS_PER_BATCH = 2000


def config_digests_of(
    crawl_file: CrawlFile, seeds: SeedSurvey, filters: Sequence[Loaded[LinkFilter]], learner: LinkLearner, store: Store
) -> ConfigDigests:
    """Return the digests by which edits to each part of the configuration are detected."""
    formats = Formats(crawl_file).digest
    return ConfigDigests(
        judging_digest=crawl_file.judging_digest([*(loaded.digest for loaded in filters), learner.digest]) + formats,
        access_digest=crawl_file.access_digest() + formats,
        reading_digest=crawl_file.reading_digest() + formats,
        planning_digest=crawl_file.planning_digest(),
        topic_digest=learner.digest,
        seeds_digest=seeds.digest,
        seed_count=seeds.count,
        search_index=store.search.index if store.search else None,
    )


def begin_run(transaction: Transaction, *, watch: bool) -> None:
    """Start a new run, and requeue what earlier runs gave up on."""
    while left := transaction.links.left_for_next_run(_LINKS_PER_BATCH):
        transaction.sites.open(link.url.site for link in left)
        transaction.links.apply(transitions.requeue(link, reset_attempts=True) for link in left)
        transaction.sites.close()
    if transaction.renderings.any_unrendered() and remedy() is None:
        transaction.sites.close()
        transaction.renderings.schedule_unrendered()
    transaction.robots.delete_unread()
    transaction.sites.clear_pauses(transaction.now, watch=watch)
    transaction.crawl.begin_run(transaction.now, watch=watch)


def move_pages(transaction: Transaction, old_index: str | None, new_index: str | None) -> None:
    """Queue all pages for a newly configured search server. Raise UsageError for any other change of index."""
    if old_index is None and new_index is not None:
        transaction.outbox.add_all_pages()
    elif old_index != new_index:
        raise UsageError(
            f'This crawl\'s pages are on a search server, in the index "{old_index}". '
            "Keep store.pages and store.index as they were."
        )


def apply_crawl_file(
    transaction: Transaction,
    crawl_file: CrawlFile,
    seeds: SeedSurvey,
    new: ConfigDigests,
    discovery: Discovery,
    learner: LinkLearner,
    *,
    alone: bool,
) -> None:
    """Apply the crawl file's changes to the store, without fetching anything.

    Links are judged again from the stored edges, and pages are parsed again from their stored bodies.
    """
    old = transaction.crawl.config_digests()
    discovery.reload(transaction)
    if new == old:
        if alone and transaction.crawl.clear_corrected():
            logger.info("The topic was corrected: judging the stored pages again.")
            _refocus(transaction, crawl_file, learner)
        return
    if not alone:
        raise SilklineError(
            f'The crawl "{crawl_file.name}" is running with another version of its crawl file. Stop its workers first.'
        )
    move_pages(transaction, old.search_index, new.search_index)
    is_edit = old.judging_digest is not None
    reading_changed = is_edit and new.reading_digest != old.reading_digest
    if reading_changed:
        transaction.link_scans.drop_media_edges()
    if new.judging_digest == old.judging_digest and seeds.starts_with(old.seed_count, old.seeds_digest):
        discovery.add_seeds(transaction, islice(crawl_file.seeds(), old.seed_count, None))
    else:
        if is_edit:
            logger.info("The crawl file has changed: judging the known links again.")
            transaction.link_scans.reset_routes()
            discovery.reload(transaction)
        discovery.add_seeds(transaction, crawl_file.seeds())
        discovery.judge_again(transaction, transaction.link_scans.own_requests_with_edges() if is_edit else ())
    discovery.add_examples(transaction, example_urls(crawl_file))
    if reading_changed:
        with closing(ReaderPool()) as readers:
            _find_media_in_stored_pages(transaction, crawl_file, discovery, readers)
    if new.access_digest != old.access_digest:  # only then: the site may since have renewed its cookies
        transaction.cookies.update(crawl_file.saved_cookies(), [])
    if is_edit:
        _apply_changes(transaction, crawl_file, old, new, learner)
    transaction.crawl.save_config_digests(new)


def _apply_changes(
    transaction: Transaction, crawl_file: CrawlFile, old: ConfigDigests, new: ConfigDigests, learner: LinkLearner
) -> None:
    """Redo the work that depends on each changed digest."""
    transaction.ranks.republish()
    if new.access_digest != old.access_digest:
        transaction.link_scans.retry_refused_next_run()
        _retry_logins(transaction, crawl_file)
        transaction.checks.clear_validators()
    if new.reading_digest != old.reading_digest:
        logger.info("The fields, the extraction, the formats or dedup have changed: reading the stored pages again.")
        _read_pages_again(transaction, crawl_file)
    if (new.planning_digest, new.judging_digest) != (old.planning_digest, old.judging_digest):
        transaction.sites.close()
        transaction.checks.clamp_intervals(crawl_file.options.recrawl.min, crawl_file.options.recrawl.max)
    is_refocused = transaction.crawl.clear_corrected() or new.topic_digest != old.topic_digest
    if is_refocused or (learner.uses_parents and new.judging_digest != old.judging_digest):
        logger.info("Judging the stored pages by the topic, and grading the waiting links again.")
        _refocus(transaction, crawl_file, learner)


def _retry_logins(transaction: Transaction, crawl_file: CrawlFile) -> None:
    """Resume the sites that have a login, and requeue their links that were redirected to the login form.

    A new or changed login may succeed where the last one failed.
    """
    transaction.sites.close()
    for key in [site.key for site in transaction.sites.in_use()] if crawl_file.logins() else ():
        if login := crawl_file.policy(key).login:
            transaction.sites.open([key])
            transaction.sites[key].resume(transaction.now)
            moved = transaction.link_scans.redirected_on(key)
            edges = transaction.edges.outgoing(link.id for link in moved)
            to_login = (link for link in moved if any(is_login_redirect(login, edge.url) for edge in edges[link.id]))
            transaction.links.apply(map(transitions.requeue, to_login))


def _refocus(transaction: Transaction, crawl_file: CrawlFile, learner: LinkLearner) -> None:
    refocus(transaction, learner)
    counts = transaction.reports.label_counts()
    if any(counts[kind] for kind in crawl_file.options.dedup.hide):  # an original may now be off topic
        _read_pages_again(transaction, crawl_file)


def _read_pages_again(transaction: Transaction, crawl_file: CrawlFile) -> None:
    with closing(ReaderPool()) as readers:
        _read_stored_pages(transaction, crawl_file, readers)


def _read_stored_pages(transaction: Transaction, crawl_file: CrawlFile, readers: ReaderPool) -> None:
    from silkline.pipelines.dedup.stages import build_fingerprint

    documents, dedup = DocumentPages(crawl_file, Formats(crawl_file), readers), crawl_file.options.dedup
    transaction.fingerprints.clear_verdicts()
    stored_pages = transaction.pages.after(0, include_hidden=True, bodies=True)
    for chunk in batched(stored_pages, _PAGES_PER_BATCH):
        pages, digests = [], {}
        for stored in chunk:
            if GONE in stored.page.labels or stored.page.is_media:
                pages.append(FingerprintedPage(stored.link, stored.page, None))
                continue
            try:
                if stored.page.is_document:
                    page, reading = documents.read_again(stored.link, stored.page)
                else:
                    page, reading = readers.call(page_reader_for(crawl_file, stored.link).read_again, stored.page)
            except Exception as error:
                logger.warning("%s stays as it was read before: %s", stored.page.url, describe(error))
                page, reading = stored.page, None
            digests[stored.link.id] = digest_of(page, reading)
            keep_edits(stored.page, page, reading)
            fingerprint = build_fingerprint(reading, dedup.stages) if reading and not page.labels else None
            pages.append(FingerprintedPage(stored.link, page, fingerprint))
        transaction.checks.set_digests(digests)
        judge_stored_pages(transaction, pages, chunk, dedup)


def _find_media_in_stored_pages(
    transaction: Transaction, crawl_file: CrawlFile, discovery: Discovery, readers: ReaderPool
) -> None:
    """Rebuild the edges to media from the stored pages, after an edit has dropped them."""
    stored = transaction.pages.after(0, include_hidden=True, bodies=True) if crawl_file.options.media else ()
    for chunk in batched(stored, _PAGES_PER_BATCH):
        edges, found = transaction.edges.outgoing(each.link.id for each in chunk), {}
        for link, page in ((each.link, each.page) for each in chunk):
            if page.html and link.depth is not None and GONE not in page.labels:
                with suppress(ReaderFailure):  # it was just within the limits when it was fetched
                    if media := readers.call(page_reader_for(crawl_file, link).media_in, page):
                        found[link] = [*edges[link.id], *media]
        discovery.follow(transaction, found)
        transaction.sites.close()

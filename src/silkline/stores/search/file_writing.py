"""Updates the search file from the link store, one batch at a time."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence

from silkline.search.ranking import EXCLUDED_LABELS, is_spam
from silkline.search.words import anchor_texts, indexable, is_descriptive_anchor, url_words
from silkline.stores.search.feed import FeedPage, PageFeed
from silkline.stores.search.index_file import IN_LIST, IndexProgress, IndexTables, join_texts
from silkline.stores.statements import pack
from silkline.text import hash64

_MAX_TRANSACTION_SECONDS = 60.0  # how far a redirect's commit can lag behind its timestamp
_MIN_DEAD_TO_REBUILD = 2000
_STALE_DOCUMENTS = """
    WITH RECURSIVE
        onward (id) AS (SELECT link_id FROM stale UNION SELECT target FROM onward JOIN redirects ON source = id),
        leading (doc, id) AS (
            SELECT doc, link_id FROM onward CROSS JOIN documents ON link_id = id
            UNION SELECT doc, source FROM leading JOIN redirects ON target = id)
    SELECT json_group_array(json_array(doc, json((
        SELECT json_group_array(json_array(site, text))
        FROM (SELECT site, text FROM mentions WHERE target = id LIMIT 5000)))))
    FROM leading
"""


def valid_progress(tables: IndexTables, feed: PageFeed) -> IndexProgress | None:
    """Return the search file's progress, or None if the file must be rebuilt."""
    progress = tables.progress()
    if progress is None or progress.has_words != feed.has_words:
        return None
    return None if progress.position and not feed.has_passed(progress.position) else progress


def new_redirects(tables: IndexTables, feed: PageFeed, progress: IndexProgress) -> dict[int, int]:
    """Return the recent redirects that the search file lacks, as source to target link id."""
    recent = feed.redirects(since=progress.redirects_at - _MAX_TRANSACTION_SECONDS)
    known = dict(tables.rows(f"SELECT source, target FROM redirects WHERE source {IN_LIST}", pack(recent)))
    return {source: target for source, target in recent.items() if known.get(source) != target}


def advance(tables: IndexTables, feed: PageFeed) -> IndexProgress:
    """Index the next batch of pages and all new redirects, and return the new progress."""
    progress = valid_progress(tables, feed)
    if progress is None or _is_mostly_dead(tables, progress):
        tables.reset(progress := IndexProgress(feed.has_words))
    redirects = new_redirects(tables, feed, progress)
    if pages := feed.pages_after(progress.cursor):
        shown = [page for page in pages if not any(label in EXCLUDED_LABELS for label in page.facts.labels)]
        dead = _replace_documents(tables, pages, shown, has_words=feed.has_words)
        progress = progress._replace(position=pages[-1].position, dead=progress.dead + dead)
        _count_mentions(tables, pages)
        _delete_redirects(tables, [page.facts.link_id for page in shown if page.facts.link_id not in redirects])
    _delete_redirects(tables, list(redirects))
    tables.insert("redirects", list(redirects.items()))
    tables.insert("stale", [(target,) for target in redirects.values()])
    _index_anchors(tables)
    tables.save_progress(progress := progress._replace(redirects_at=feed.now))
    return progress


def _is_mostly_dead(tables: IndexTables, progress: IndexProgress) -> bool:
    return progress.dead > _MIN_DEAD_TO_REBUILD and progress.dead > tables.value("SELECT count(*) FROM documents")


def _replace_documents(
    tables: IndexTables, pages: Sequence[FeedPage], shown: Sequence[FeedPage], *, has_words: bool
) -> int:
    """Replace the documents of these pages, and return how many dead documents that leaves in the index.

    A page that was only relabelled keeps its `doc`.
    """
    ids = pack(page.facts.link_id for page in pages)
    old = tables.rows(f"DELETE FROM documents WHERE link_id {IN_LIST} RETURNING link_id, digest, doc", ids)
    docs = {(link_id, digest): doc for link_id, digest, doc in old}
    rows, fresh = [], []
    for page in shown:
        facts = page.facts
        digest = hash64(repr((page.text_hash, facts.title, page.headings, page.emphasis, page.fields)))
        if (doc := docs.pop((facts.link_id, digest), None)) is None:
            doc = page.position.cursor
            fresh.append(page)
        rows.append((doc, page.position.key, digest, page.site, *facts[:5], " ".join(facts.labels), *facts[6:]))
    tables.insert("documents", rows)
    tables.insert("stale", [(page.facts.link_id,) for page in fresh])
    tables.run(f"DELETE FROM anchors WHERE rowid {IN_LIST}", pack(docs.values()))
    if not has_words:
        return 0
    by_field: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for page in fresh:
        for name, words in _words_of(page).items():
            by_field[name] += [(page.position.cursor, words)] if words else []
    for name, texts in by_field.items():
        tables.insert(f"{name} (rowid, words)", texts)
    return len(docs)


def _words_of(page: FeedPage) -> dict[str, str]:
    return {
        "title": indexable(page.facts.title),
        "headings": join_texts(page.headings),
        "emphasis": join_texts(page.emphasis),
        "url": indexable(url_words(page.facts.url)),
        "body": join_texts([page.text, *page.fields]),
    }


def _count_mentions(tables: IndexTables, pages: Sequence[FeedPage]) -> None:
    """Update the counts of anchor texts for the targets of these pages' links.

    The table `leaving` keeps each page's anchors, so that they can be subtracted when the page changes.
    """
    ids = pack(page.facts.link_id for page in pages)
    before = dict(tables.rows(f"DELETE FROM leaving WHERE link_id {IN_LIST} RETURNING link_id, anchors", ids))
    counts: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
    counted_anchors = []
    for page in pages:
        if old_anchors := before.get(page.facts.link_id):
            counts[page.site].subtract(json.loads(old_anchors).items())
        if not is_spam(page.facts.labels):
            counts[page.site].update(json.loads(page.anchors).items())
            counted_anchors.append((page.facts.link_id, page.anchors))
    tables.insert("leaving", counted_anchors)
    changes = sorted(
        (int(target), site, text, change)
        for site, of_site in counts.items()
        for (target, text), change in of_site.items()
        if change and is_descriptive_anchor(text)
    )
    tables.insert("mentions", changes, "ON CONFLICT DO UPDATE SET pages = pages + excluded.pages")
    if decreased := {target for target, _, _, change in changes if change < 0}:
        tables.run(f"DELETE FROM mentions WHERE target {IN_LIST} AND pages <= 0", pack(decreased))


def _delete_redirects(tables: IndexTables, sources: list[int]) -> None:
    tables.run(f"INSERT INTO stale SELECT target FROM redirects WHERE source {IN_LIST}", pack(sources))
    tables.run(f"DELETE FROM redirects WHERE source {IN_LIST}", pack(sources))


def _index_anchors(tables: IndexTables) -> None:
    """Reindex the anchor text of every document that a stale link leads to."""
    mentions: dict[int, list[tuple[str, str]]] = defaultdict(list)
    for doc, of_doc in tables.json(_STALE_DOCUMENTS):
        mentions[doc] += of_doc
    tables.run(f"DELETE FROM anchors WHERE rowid {IN_LIST}", pack(mentions))
    # A gap after the last text too. Otherwise a second link would lengthen the field by more than it adds to it.
    texts = [(doc, join_texts([*anchor_texts(of_doc), ""])) for doc, of_doc in sorted(mentions.items()) if of_doc]
    tables.insert("anchors (rowid, words)", texts)
    tables.run("DELETE FROM stale")

"""Bringing the search file one step nearer to the link store."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence

from silkline.search.ranking import EXCLUDED_LABELS, is_spam
from silkline.search.words import anchor_texts, indexable, is_descriptive_anchor, url_words
from silkline.stores.search.feed import FedPage, Feed
from silkline.stores.search.index_file import LISTED, Progress, Tables, apart
from silkline.stores.statements import pack
from silkline.text import hash64

_LONGEST_TRANSACTION = 60.0  # seconds by which a redirect's commit can trail its time
_FEWEST_DEAD = 2000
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


def valid_progress(tables: Tables, feed: Feed) -> Progress | None:
    """None if the file must be made again."""
    progress = tables.progress()
    if progress is None or progress.has_words != feed.has_words:
        return None
    return None if progress.place and not feed.has_passed(progress.place) else progress


def new_redirects(tables: Tables, feed: Feed, progress: Progress) -> dict[int, int]:
    recent = feed.redirects(since=progress.redirects_at - _LONGEST_TRANSACTION)
    known = dict(tables.rows(f"SELECT source, target FROM redirects WHERE source {LISTED}", pack(recent)))
    return {source: target for source, target in recent.items() if known.get(source) != target}


def advance(tables: Tables, feed: Feed) -> Progress:
    """Takes in the next few pages, and all new redirects."""
    progress = valid_progress(tables, feed)
    if progress is None or _is_mostly_dead(tables, progress):
        tables.start_afresh(progress := Progress(feed.has_words))
    redirects = new_redirects(tables, feed, progress)
    if pages := feed.pages_after(progress.cursor):
        shown = [page for page in pages if not any(label in EXCLUDED_LABELS for label in page.facts.labels)]
        dead = _replace_documents(tables, pages, shown, has_words=feed.has_words)
        progress = progress._replace(place=pages[-1].place, dead=progress.dead + dead)
        _count_mentions(tables, pages)
        _forget_redirects(tables, [page.facts.link_id for page in shown if page.facts.link_id not in redirects])
    _forget_redirects(tables, list(redirects))
    tables.insert("redirects", list(redirects.items()))
    tables.insert("stale", [(target,) for target in redirects.values()])
    _index_anchors(tables)
    tables.save_progress(progress := progress._replace(redirects_at=feed.now))
    return progress


def _is_mostly_dead(tables: Tables, progress: Progress) -> bool:
    return progress.dead > _FEWEST_DEAD and progress.dead > tables.value("SELECT count(*) FROM documents")


def _replace_documents(tables: Tables, pages: Sequence[FedPage], shown: Sequence[FedPage], *, has_words: bool) -> int:
    """A page that was only relabelled keeps its `doc`. Gives the number of documents whose words are left behind."""
    ids = pack(page.facts.link_id for page in pages)
    old = tables.rows(f"DELETE FROM documents WHERE link_id {LISTED} RETURNING link_id, digest, doc", ids)
    docs = {(link_id, digest): doc for link_id, digest, doc in old}
    rows, fresh = [], []
    for page in shown:
        facts = page.facts
        digest = hash64(repr((page.text_hash, facts.title, page.headings, page.emphasis, page.fields)))
        if (doc := docs.pop((facts.link_id, digest), None)) is None:
            doc = page.place.cursor
            fresh.append(page)
        rows.append((doc, page.place.key, digest, page.site, *facts[:5], " ".join(facts.labels), *facts[6:]))
    tables.insert("documents", rows)
    tables.insert("stale", [(page.facts.link_id,) for page in fresh])
    tables.run(f"DELETE FROM anchors WHERE rowid {LISTED}", pack(docs.values()))
    if not has_words:
        return 0
    by_field: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for page in fresh:
        for name, words in _words_of(page).items():
            by_field[name] += [(page.place.cursor, words)] if words else []
    for name, texts in by_field.items():
        tables.insert(f"{name} (rowid, words)", texts)
    return len(docs)


def _words_of(page: FedPage) -> dict[str, str]:
    return {
        "title": indexable(page.facts.title),
        "headings": apart(page.headings),
        "emphasis": apart(page.emphasis),
        "url": indexable(url_words(page.facts.url)),
        "body": apart([page.text, *page.fields]),
    }


def _count_mentions(tables: Tables, pages: Sequence[FedPage]) -> None:
    """`leaving` keeps what each page has said, so that it can be taken back when the page changes."""
    ids = pack(page.facts.link_id for page in pages)
    before = dict(tables.rows(f"DELETE FROM leaving WHERE link_id {LISTED} RETURNING link_id, anchors", ids))
    counts: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
    voters = []
    for page in pages:
        if said := before.get(page.facts.link_id):
            counts[page.site].subtract(json.loads(said).items())
        if not is_spam(page.facts.labels):
            counts[page.site].update(json.loads(page.anchors).items())
            voters.append((page.facts.link_id, page.anchors))
    tables.insert("leaving", voters)
    changes = sorted(
        (int(target), site, text, change)
        for site, of_site in counts.items()
        for (target, text), change in of_site.items()
        if change and is_descriptive_anchor(text)
    )
    tables.insert("mentions", changes, "ON CONFLICT DO UPDATE SET pages = pages + excluded.pages")
    if fewer := {target for target, _, _, change in changes if change < 0}:
        tables.run(f"DELETE FROM mentions WHERE target {LISTED} AND pages <= 0", pack(fewer))


def _forget_redirects(tables: Tables, sources: list[int]) -> None:
    tables.run(f"INSERT INTO stale SELECT target FROM redirects WHERE source {LISTED}", pack(sources))
    tables.run(f"DELETE FROM redirects WHERE source {LISTED}", pack(sources))


def _index_anchors(tables: Tables) -> None:
    mentions: dict[int, list[tuple[str, str]]] = defaultdict(list)
    for doc, some in tables.json(_STALE_DOCUMENTS):
        mentions[doc] += some
    tables.run(f"DELETE FROM anchors WHERE rowid {LISTED}", pack(mentions))
    # A gap after the last text too. Otherwise a second link would lengthen the field by more than it adds to it.
    texts = [(doc, apart([*anchor_texts(some), ""])) for doc, some in sorted(mentions.items()) if some]
    tables.insert("anchors (rowid, words)", texts)
    tables.run("DELETE FROM stale")

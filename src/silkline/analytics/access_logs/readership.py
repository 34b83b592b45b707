"""Reports on a crawl's visitors, from the imported access logs and the search page's query log."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from silkline.analytics.access_logs.behaviour import classify, find_outliers, trait_scores
from silkline.analytics.access_logs.paths import NextClicks, frequent_paths
from silkline.errors import UsageError
from silkline.model.pages import iso_time
from silkline.model.sessions import Session, printed_id
from silkline.stores.store import Store, Transaction
from silkline.text import one_line

Record = dict[str, Any]

MAX_LABEL_LENGTH = 40
_SESSION_ID = re.compile(r"(v[0-9a-f]{16})-([0-9]{1,12})")
_MAX_NEXT_CLICKS = 3


class VisitReport:
    """A snapshot of the sessions and search queries, with their analysis.

    Holds every session in memory. The report is empty if `store` is None.
    """

    def __init__(self, store: Store | None) -> None:
        self._sessions: list[Session] = []
        self._queries: list[Record] = []
        self._labels: dict[int, str] = {}  # by session index
        if store:
            with store.read() as transaction:
                self._sessions = sorted(transaction.usage.full_sessions(), key=lambda each: (-each.began, each.visitor))
                self._queries = _queries(transaction)
                self._labels = _match_labels(transaction.usage.labels(), self._sessions)
        self._session_urls = [[page.url for page in session.pages] for session in self._sessions]
        self._next_clicks = NextClicks(self._session_urls)
        self._traits = trait_scores(self._sessions, self._next_clicks)
        self._outliers = find_outliers(self._traits)

    def summary(self, limit: int) -> Record:
        """Return the totals, and top lists of at most `limit` entries each."""
        sessions, seeds = self._sessions, self.unknown_urls()
        seen = Counter(url for urls in self._session_urls for url in set(urls))
        assigned = Counter(self._labels.values())
        classes = Counter(self._label_of(n)[0] for n in range(len(sessions)))
        return {
            "sessions": len(sessions),
            "visitors": len({session.visitor for session in sessions}),
            "views": sum(session.views for session in sessions),
            "first": iso_time(sessions[-1].began) if sessions else None,
            "last": iso_time(max(session.ended for session in sessions)) if sessions else None,
            "pages": [
                {"url": url, "sessions": times, "next": self._next_after(url)}
                for url, times in _most_common(seen)[:limit]
            ],
            "paths": [
                {"urls": list(path), "sessions": times} for path, times in frequent_paths(self._session_urls, limit)
            ],
            "searches": sum(query["searches"] for query in self._queries),
            "queries": self._queries[:limit],
            "fruitless_queries": [each for each in self._queries if not (each["hits"] and each["clicks"])][:limit],
            "unusual_count": len(self._outliers),
            "unusual": [self._record(n) for n in list(self._outliers)[:limit]],
            "latest": [self._record(n) for n in range(len(sessions))[:limit]],
            "classes": [
                {"label": label, "labelled": times, "sessions": classes[label]}
                for label, times in _most_common(assigned)
            ],
            "seed_count": len(seeds),
            "seeds": seeds[:limit],
        }

    def sessions(self) -> Iterator[Record]:
        """Return a record for each session, latest first."""
        return map(self._record, range(len(self._sessions)))

    def unknown_urls(self) -> list[Record]:
        """Return the visited URLs that the crawl does not know, most visited first."""
        seen = Counter(page.url for session in self._sessions for page in set(session.pages) if not page.is_known)
        return [{"url": url, "sessions": times} for url, times in _most_common(seen)]

    @cached_property
    def _predictions(self) -> list[tuple[str, float]]:
        return classify(self._sessions, self._traits, self._labels)

    def _label_of(self, index: int) -> tuple[str | None, float | None]:
        """Return the user's label and None, or else the predicted label and its probability."""
        if index in self._labels or not self._predictions:
            return self._labels.get(index), None
        return self._predictions[index]

    def _next_after(self, url: str) -> list[Record]:
        likeliest = self._next_clicks.after(url, _MAX_NEXT_CLICKS)
        return [{"url": following, "chance": probability} for following, probability in likeliest]

    def _record(self, index: int) -> Record:
        session, (label, probability) = self._sessions[index], self._label_of(index)
        return {
            "id": f"{printed_id(session.visitor)}-{session.began}",
            "visitor": printed_id(session.visitor),
            "began": iso_time(session.began),
            "seconds": session.ended - session.began,
            "views": session.views,
            "urls": self._session_urls[index],
            "unusual": self._outliers.get(index, []),
            "label": label,
            "chance": probability,
        }


def label_session(store: Store | None, session_id: str, label: str) -> Record:
    """Set a session's label, or remove it if `label` is empty. Raises UsageError for an unknown session."""
    if len(label := one_line(label)) > MAX_LABEL_LENGTH:
        raise UsageError(f"A label has {MAX_LABEL_LENGTH} characters at most.")
    if store and (parts := _SESSION_ID.fullmatch(session_id.strip())):
        with store.write() as transaction:
            visitor, at = transaction.usage.visitor_id(parts[1]), int(parts[2])
            if transaction.usage.has_view(visitor, at):
                transaction.usage.label(visitor, at, label)
                return {"session": parts[0], "label": label or None}
    raise UsageError(f'No session has the id "{one_line(session_id)[:50]}". `silkline visits --sessions` lists them.')


def _match_labels(labels: list[tuple[int, int, str]], sessions: list[Session]) -> dict[int, str]:
    """Match stored labels to sessions, and return them by session index.

    Importing an older log can move a session's start, and so change its id. A label given under the new id wins.
    """
    by_visitor = defaultdict(list)
    for visitor, at, label in labels:
        by_visitor[visitor].append((at, label))
    matched = {}
    for index, session in enumerate(sessions):
        assigned = [label for at, label in by_visitor.get(session.visitor, ()) if session.began <= at <= session.ended]
        if assigned and assigned[0]:
            matched[index] = assigned[0]
    return matched


def _queries(transaction: Transaction) -> list[Record]:
    """Return the search queries, grouped case-insensitively, most frequent first."""
    found: dict[str, Record] = {}
    for text, times, hits in transaction.clicks.searches():
        query = found.setdefault(text.casefold(), {"query": text, "searches": 0, "hits": 0, "clicks": 0})
        query.update(query=text, searches=query["searches"] + times, hits=hits)
    for text, times in transaction.clicks.counts_by_query().items():
        if text.casefold() in found:
            found[text.casefold()]["clicks"] += times
    return sorted(found.values(), key=lambda query: (-query["searches"], query["query"]))


def _most_common(counts: Counter[str]) -> list[tuple[str, int]]:
    return sorted(counts.items(), key=lambda each: (-each[1], each[0]))

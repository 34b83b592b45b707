"""What the imported logs and the search page's log say of a crawl's readers."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from silkline.analytics.access_logs.behaviour import classify, traits_of, unusual
from silkline.analytics.access_logs.markov import NextClicks
from silkline.analytics.access_logs.paths import frequent_paths
from silkline.errors import UsageError
from silkline.model.pages import iso_time
from silkline.model.sessions import Session, printed_id
from silkline.stores.store import Store, Transaction
from silkline.text import one_line

Record = dict[str, Any]

LONGEST_LABEL = 40
_SESSION_ID = re.compile(r"(v[0-9a-f]{16})-([0-9]{1,12})")
_NEXT_CLICKS = 3


class Readership:
    """As of one moment. It holds every session in memory. Without a store it is empty."""

    def __init__(self, store: Store | None) -> None:
        self._sessions: list[Session] = []
        self._queries: list[Record] = []
        self._labels: dict[int, str] = {}  # by the session's number
        if store:
            with store.read() as transaction:
                self._sessions = sorted(
                    transaction.usage.whole_sessions(), key=lambda each: (-each.began, each.visitor)
                )
                self._queries = _queries(transaction)
                self._labels = _placed(transaction.usage.labels(), self._sessions)
        self._trails = [[page.url for page in session.pages] for session in self._sessions]
        self._next_clicks = NextClicks(self._trails)
        self._traits = traits_of(self._sessions, self._next_clicks)
        self._unusual = unusual(self._traits)

    def summary(self, limit: int) -> Record:
        """Each list has `limit` entries at most."""
        sessions, seeds = self._sessions, self.unknown_urls()
        seen = Counter(url for trail in self._trails for url in set(trail))
        given = Counter(self._labels.values())
        classes = Counter(self._label_of(n)[0] for n in range(len(sessions)))
        return {
            "sessions": len(sessions),
            "visitors": len({session.visitor for session in sessions}),
            "views": sum(session.views for session in sessions),
            "first": iso_time(sessions[-1].began) if sessions else None,
            "last": iso_time(max(session.ended for session in sessions)) if sessions else None,
            "pages": [
                {"url": url, "sessions": times, "next": self._next_after(url)}
                for url, times in _commonest(seen)[:limit]
            ],
            "paths": [{"urls": list(path), "sessions": times} for path, times in frequent_paths(self._trails, limit)],
            "searches": sum(query["searches"] for query in self._queries),
            "queries": self._queries[:limit],
            "fruitless_queries": [each for each in self._queries if not (each["hits"] and each["clicks"])][:limit],
            "unusual_count": len(self._unusual),
            "unusual": [self._record(n) for n in list(self._unusual)[:limit]],
            "latest": [self._record(n) for n in range(len(sessions))[:limit]],
            "classes": [
                {"label": label, "labelled": times, "sessions": classes[label]} for label, times in _commonest(given)
            ],
            "seed_count": len(seeds),
            "seeds": seeds[:limit],
        }

    def sessions(self) -> Iterator[Record]:
        """The latest first."""
        return map(self._record, range(len(self._sessions)))

    def unknown_urls(self) -> list[Record]:
        seen = Counter(page.url for session in self._sessions for page in set(session.pages) if not page.is_known)
        return [{"url": url, "sessions": times} for url, times in _commonest(seen)]

    @cached_property
    def _guesses(self) -> list[tuple[str, float]]:
        return classify(self._sessions, self._traits, self._labels)

    def _label_of(self, number: int) -> tuple[str | None, float | None]:
        if number in self._labels or not self._guesses:
            return self._labels.get(number), None
        return self._guesses[number]

    def _next_after(self, url: str) -> list[Record]:
        likeliest = self._next_clicks.after(url, _NEXT_CLICKS)
        return [{"url": following, "chance": chance} for following, chance in likeliest]

    def _record(self, number: int) -> Record:
        session, (label, chance) = self._sessions[number], self._label_of(number)
        return {
            "id": f"{printed_id(session.visitor)}-{session.began}",
            "visitor": printed_id(session.visitor),
            "began": iso_time(session.began),
            "seconds": session.ended - session.began,
            "views": session.views,
            "urls": self._trails[number],
            "unusual": self._unusual.get(number, []),
            "label": label,
            "chance": chance,
        }


def label_session(store: Store | None, session_id: str, label: str) -> Record:
    """An empty label takes the session's own away."""
    if len(label := one_line(label)) > LONGEST_LABEL:
        raise UsageError(f"A label has {LONGEST_LABEL} characters at most.")
    if store and (parts := _SESSION_ID.fullmatch(session_id.strip())):
        with store.write() as transaction:
            visitor, at = transaction.usage.visitor_id(parts[1]), int(parts[2])
            if transaction.usage.has_view(visitor, at):
                transaction.usage.label(visitor, at, label)
                return {"session": parts[0], "label": label or None}
    raise UsageError(f'No session has the id "{one_line(session_id)[:50]}". `silkline visits --sessions` lists them.')


def _placed(labels: list[tuple[int, int, str]], sessions: list[Session]) -> dict[int, str]:
    """Where an older log has moved a session's start, a label that was given under its new id wins."""
    by_visitor = defaultdict(list)
    for visitor, at, label in labels:
        by_visitor[visitor].append((at, label))
    placed = {}
    for number, session in enumerate(sessions):
        given = [label for at, label in by_visitor.get(session.visitor, ()) if session.began <= at <= session.ended]
        if given and given[0]:
            placed[number] = given[0]
    return placed


def _queries(transaction: Transaction) -> list[Record]:
    """The commonest first. Upper and lower case count as one."""
    found: dict[str, Record] = {}
    for text, times, hits in transaction.clicks.searches():
        query = found.setdefault(text.casefold(), {"query": text, "searches": 0, "hits": 0, "clicks": 0})
        query.update(query=text, searches=query["searches"] + times, hits=hits)
    for text, times in transaction.clicks.by_query().items():
        if text.casefold() in found:
            found[text.casefold()]["clicks"] += times
    return sorted(found.values(), key=lambda query: (-query["searches"], query["query"]))


def _commonest(counts: Counter[str]) -> list[tuple[str, int]]:
    return sorted(counts.items(), key=lambda each: (-each[1], each[0]))

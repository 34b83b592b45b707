"""Related pages and recommendations, for the commands and the dashboard."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from silkline.analytics.recommendations.blend import DEFAULT, METHODS, WITHOUT_VISITORS
from silkline.analytics.recommendations.evaluation import hit_rate, holding_out_ratings, holding_out_sessions
from silkline.analytics.recommendations.numbered_pages import Audience, NumberedPages
from silkline.analytics.recommendations.training_data import MOST_TASTE, Method, Taste, best_pages
from silkline.errors import NotStored, UsageError
from silkline.model.link_graph import NOWHERE, Integers, places_in
from silkline.model.urls import Url
from silkline.stores.store import Store

MATRICES = ("visits", "ratings")

_SPARE = 100  # candidates, in place of those that have gone since the fitting

Record = dict[str, Any]


class Recommender:
    """Each method is fitted once, when it is first asked for. One thread at a time may use it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._numbered_pages = NumberedPages(store)
        self._fitted: dict[tuple[str, str], Method] = {}

    def prepared(self) -> "Recommender":
        """With the default method fitted."""
        if len(self._numbered_pages.link_ids):
            self._method(DEFAULT, self._fuller_matrix())
        return self

    def for_liked(self, urls: Sequence[Url], *, method: str, by: str | None, limit: int) -> list[Record]:
        if len(urls) > MOST_TASTE:
            raise UsageError(f"Give {MOST_TASTE} liked pages at most.")
        taste = Taste.liking(map(self._page, urls))
        return self._suggest(taste, taste.pages, method, self._matrix(by), limit)

    def for_visitor(self, name: str, *, method: str, by: str | None, limit: int) -> list[Record]:
        """By the visitor's ratings if there are any. A page that was visited or rated is left out."""
        with self._store.read() as transaction:
            wanted = np.array([transaction.usage.visitor_id(name)])
        rows = {each: int(places_in(self._audience(each).visitors, wanted)[0]) for each in MATRICES}
        rows = {each: row for each, row in rows.items() if row != NOWHERE}
        chosen = by or ("ratings" if "ratings" in rows else "visits")
        if chosen not in rows:
            raise NotStored(f'The visitor "{name[:100]}" has no {by or "visits or ratings"} of stored pages.')
        seen = np.concatenate([self._audience(each).utility.seen_by(row) for each, row in rows.items()])
        return self._suggest(self._audience(chosen).utility.taste_of(rows[chosen]), seen, method, chosen, limit)

    def evaluate(self, methods: Sequence[str], *, by: str | None, limit: int) -> Iterator[Record]:
        """The first method must suit the matrix. Any other that does not is left out."""
        by = self._matrix(by)
        evidence = self._numbered_pages.evidence(self._audience(by).utility)
        test = (
            holding_out_sessions(evidence, self._numbered_pages.trails)
            if by == "visits"
            else holding_out_ratings(evidence)
        )
        if not test.recommend:
            raise UsageError(
                "There is too little to hold out. It takes five sessions, and among the latest fifth one of two pages; "
                "or ratings by a visitor who likes two pages."
            )
        if by == "ratings":
            if methods[0] == "clicks":
                raise UsageError("The method clicks learns nothing from ratings. Evaluate it with --by visits.")
            methods = [name for name in methods if name != "clicks"]
        for name in methods:
            method, record = METHODS[name](test.evidence), dict[str, Any](method=name, by=by)
            for task, trials in (("related", test.related), ("recommend", test.recommend)):
                record |= {task: hit_rate(method, trials, evidence.is_fit, limit), f"{task}_trials": len(trials)}
            yield record

    def _suggest(self, taste: Taste, seen: Integers, method: str, by: str, limit: int) -> list[Record]:
        numbered_pages, utility = self._numbered_pages, self._audience(by).utility
        scores = self._method(method, by).scores(taste)
        best = best_pages(scores * numbered_pages.is_fit, seen, limit + _SPARE)
        scored = dict(zip(numbered_pages.link_ids[best].tolist(), scores[best].tolist(), strict=True))
        with self._store.read() as transaction:
            names = transaction.catalogue.fit_now(scored)
        records: list[Record] = [
            {"url": names[id][0], "title": names[id][1], "score": score} for id, score in scored.items() if id in names
        ]
        if method == "factors" and utility.is_rated:
            records = [record | {"rating": utility.as_rating(record["score"])} for record in records]
        return records[:limit]

    def _page(self, url: Url) -> int:
        if (number := self._numbered_pages.number(url.key)) is None:
            raise NotStored(f"{url.href} is not a stored page. `silkline explain` says why.")
        return number

    def _method(self, name: str, by: str) -> Method:
        if (name, by) not in self._fitted:
            if name not in WITHOUT_VISITORS:
                self._require("visits" if name == "clicks" else by, f"The method {name}")
            self._fitted[name, by] = METHODS[name](self._numbered_pages.evidence(self._audience(by).utility))
        return self._fitted[name, by]

    def _audience(self, by: str) -> Audience:
        return self._numbered_pages.visits if by == "visits" else self._numbered_pages.ratings

    def _require(self, by: str, purpose: str) -> None:
        if not self._audience(by).utility.matrix.nnz:
            command = "import-log" if by == "visits" else "import-ratings"
            raise UsageError(f"{purpose} needs {by} of stored pages. `silkline {command}` reads them.")

    def _matrix(self, wanted: str | None) -> str:
        if wanted:
            self._require(wanted, f"Going by {wanted}")
        return wanted or self._fuller_matrix()

    def _fuller_matrix(self) -> str:
        return max(MATRICES, key=lambda by: self._audience(by).utility.matrix.nnz)


def check_choices(method: str | None, by: str | None) -> None:
    if method is not None and method not in METHODS:
        raise UsageError(f'There is no method "{method[:100]}". Choose one of: {", ".join(METHODS)}.')
    if by is not None and by not in MATRICES:
        raise UsageError(f'Suggestions go by visits or by ratings, not by "{by[:100]}".')

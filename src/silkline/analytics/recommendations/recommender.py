"""Related pages and recommendations, for the commands and the dashboard."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from silkline.analytics.recommendations.blend import DEFAULT, METHODS, WITHOUT_VISITORS
from silkline.analytics.recommendations.evaluation import hit_rate, hold_out_ratings, hold_out_sessions
from silkline.analytics.recommendations.numbered_pages import NumberedPages, VisitorMatrix
from silkline.analytics.recommendations.training_data import MAX_PREFERENCE_PAGES, Method, Preferences, best_pages
from silkline.errors import NotStored, UsageError
from silkline.model.link_graph import NOT_FOUND, Integers, indices_in
from silkline.model.urls import Url
from silkline.stores.store import Store

MATRICES = ("visits", "ratings")

_SPARE_CANDIDATES = 100  # to replace pages that have become ineligible since the fitting

Record = dict[str, Any]


class Recommender:
    """Suggests stored pages. Each method is fitted once, on first use. Not thread-safe.

    In every method, `by` names the utility matrix: "visits", "ratings", or None to choose automatically.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._numbered_pages = NumberedPages(store)
        self._fitted: dict[tuple[str, str], Method] = {}

    def prepared(self) -> "Recommender":
        """Fit the default method, and return self."""
        if len(self._numbered_pages.link_ids):
            self._method(DEFAULT, self._fuller_matrix())
        return self

    def for_liked(self, urls: Sequence[Url], *, method: str, by: str | None, limit: int) -> list[Record]:
        """Suggest pages for someone who likes `urls`."""
        if len(urls) > MAX_PREFERENCE_PAGES:
            raise UsageError(f"Give {MAX_PREFERENCE_PAGES} liked pages at most.")
        preferences = Preferences.liking(map(self._page, urls))
        return self._suggest(preferences, preferences.pages, method, self._choose_matrix(by), limit)

    def for_visitor(self, name: str, *, method: str, by: str | None, limit: int) -> list[Record]:
        """Suggest pages that the visitor has neither visited nor rated. Ratings are preferred to visits."""
        with self._store.read() as transaction:
            wanted = np.array([transaction.usage.visitor_id(name)])
        rows = {each: int(indices_in(self._visitor_matrix(each).visitors, wanted)[0]) for each in MATRICES}
        rows = {each: row for each, row in rows.items() if row != NOT_FOUND}
        chosen = by or ("ratings" if "ratings" in rows else "visits")
        if chosen not in rows:
            raise NotStored(f'The visitor "{name[:100]}" has no {by or "visits or ratings"} of stored pages.')
        seen = np.concatenate([self._visitor_matrix(each).utility.seen_by(row) for each, row in rows.items()])
        return self._suggest(
            self._visitor_matrix(chosen).utility.preferences_of(rows[chosen]), seen, method, chosen, limit
        )

    def evaluate(self, methods: Sequence[str], *, by: str | None, limit: int) -> Iterator[Record]:
        """Yield each method's hit rates on held-out data.

        Raises UsageError if the first method does not suit the matrix. Other unsuitable methods are skipped.
        """
        by = self._choose_matrix(by)
        data = self._numbered_pages.training_data(self._visitor_matrix(by).utility)
        experiment = (
            hold_out_sessions(data, self._numbered_pages.clickstream) if by == "visits" else hold_out_ratings(data)
        )
        if not experiment.recommend:
            raise UsageError(
                "There is too little to hold out. It takes five sessions, and among the latest fifth one of two pages; "
                "or ratings by a visitor who likes two pages."
            )
        if by == "ratings":
            if methods[0] == "clicks":
                raise UsageError("The method clicks learns nothing from ratings. Evaluate it with --by visits.")
            methods = [name for name in methods if name != "clicks"]
        for name in methods:
            method, record = METHODS[name](experiment.data), dict[str, Any](method=name, by=by)
            for task, trials in (("related", experiment.related), ("recommend", experiment.recommend)):
                record |= {task: hit_rate(method, trials, data.is_eligible, limit), f"{task}_trials": len(trials)}
            yield record

    def _suggest(self, preferences: Preferences, seen: Integers, method: str, by: str, limit: int) -> list[Record]:
        numbered_pages, utility = self._numbered_pages, self._visitor_matrix(by).utility
        scores = self._method(method, by).scores(preferences)
        best = best_pages(scores * numbered_pages.is_eligible, seen, limit + _SPARE_CANDIDATES)
        scored = dict(zip(numbered_pages.link_ids[best].tolist(), scores[best].tolist(), strict=True))
        with self._store.read() as transaction:
            names = transaction.catalogue.recommendable(scored)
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
            self._fitted[name, by] = METHODS[name](self._numbered_pages.training_data(self._visitor_matrix(by).utility))
        return self._fitted[name, by]

    def _visitor_matrix(self, by: str) -> VisitorMatrix:
        return self._numbered_pages.visits if by == "visits" else self._numbered_pages.ratings

    def _require(self, by: str, purpose: str) -> None:
        if not self._visitor_matrix(by).utility.matrix.nnz:
            command = "import-log" if by == "visits" else "import-ratings"
            raise UsageError(f"{purpose} needs {by} of stored pages. `silkline {command}` reads them.")

    def _choose_matrix(self, wanted: str | None) -> str:
        if wanted:
            self._require(wanted, f"Going by {wanted}")
        return wanted or self._fuller_matrix()

    def _fuller_matrix(self) -> str:
        return max(MATRICES, key=lambda by: self._visitor_matrix(by).utility.matrix.nnz)


def check_choices(method: str | None, by: str | None) -> None:
    """Raise UsageError for an unknown method or matrix."""
    if method is not None and method not in METHODS:
        raise UsageError(f'There is no method "{method[:100]}". Choose one of: {", ".join(METHODS)}.')
    if by is not None and by not in MATRICES:
        raise UsageError(f'Suggestions go by visits or by ratings, not by "{by[:100]}".')

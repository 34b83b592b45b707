"""How sessions behave: which are unusual, and which resemble those that the user has labelled."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from math import log, log1p

import numpy as np
from numpy.typing import NDArray

from silkline.analytics.access_logs.markov import NextClicks
from silkline.model.sessions import Session

TRAITS = ("many pages", "very long", "very quick", "many repeats", "rare steps")

_FEWEST_TO_COMPARE = 20
_UNUSUAL = 3.5  # spreads above the median
_LEAST_SPREAD = 0.5  # traits are logarithms: where all sessions are alike, an unusual one has about six times as much
_STEPS_TO_TELL = 4
_PAGES_WEIGH = 3.0  # against the traits, of which there are several


def traits_of(sessions: Sequence[Session], next_clicks: NextClicks[str]) -> NDArray[np.float64]:
    """A row for each session: how far each of its TRAITS is from the median, in spreads."""
    rows = np.fromiter((_traits(each, next_clicks) for each in sessions), (np.float64, len(TRAITS)), len(sessions))
    if not sessions:
        return rows
    # Most sessions of most sites are one view. Against those, anyone who reads on would be unusual.
    longer = rows[[session.views > 1 for session in sessions]]
    median, high = np.percentile(longer if len(longer) >= _FEWEST_TO_COMPARE else rows, [50, 84], axis=0)
    return np.asarray((rows - median) / np.maximum(high - median, _LEAST_SPREAD))


def unusual(traits: NDArray[np.float64]) -> dict[int, list[str]]:
    """The numbers of the unusual sessions, the oddest first, each with what sets it apart."""
    if len(traits) < _FEWEST_TO_COMPARE:
        return {}
    oddity = traits.max(axis=1)
    oddest = np.argsort(-oddity, kind="stable")[: np.count_nonzero(oddity >= _UNUSUAL)].tolist()
    return {n: [name for name, far in zip(TRAITS, traits[n], strict=True) if far >= _UNUSUAL] for n in oddest}


def classify(
    sessions: Sequence[Session], traits: NDArray[np.float64], labels: Mapping[int, str]
) -> list[tuple[str, float]]:
    """A label and its chance for each session, or nothing without two different `labels`, which go by number."""
    if len(set(labels.values())) < 2:
        return []
    from scipy import sparse
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression

    pages = TfidfVectorizer(analyzer=_places, sublinear_tf=True).fit_transform(sessions)
    features = sparse.hstack([_PAGES_WEIGH * pages, sparse.csr_array(np.clip(traits, -6, 6) / 2)], format="csr")
    model = LogisticRegression(class_weight="balanced", max_iter=1000).fit(
        features[list(labels)], list(labels.values())
    )
    chances = model.predict_proba(features)
    return list(zip(model.classes_[chances.argmax(axis=1)].tolist(), chances.max(axis=1).tolist(), strict=True))


def _traits(session: Session, next_clicks: NextClicks[str]) -> tuple[float, ...]:
    urls, seconds = [page.url for page in session.pages], session.ended - session.began
    different, steps = len(set(urls)), list(pairwise(urls))
    surprise = -sum(log(next_clicks.chance_by_others(*step)) for step in steps) / max(len(steps), _STEPS_TO_TELL)
    pace = log1p(60 * (session.views - 1) / (seconds + 10))  # views a minute; two in one second prove nothing
    return log(different), log1p(seconds / 60), pace, log(session.views / different), surprise


def _places(session: Session) -> list[str]:
    """Its pages and their folders, so that a label carries over to other pages of the same section."""
    urls = [page.url for page in session.pages]
    return [*urls, *("/".join(url.split("/")[:4]) + "/" for url in urls if url.count("/") > 3)]

"""Anomaly detection for sessions, and their classification from the user's labels."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from math import log, log1p

import numpy as np
from numpy.typing import NDArray

from silkline.analytics.access_logs.paths import NextClicks
from silkline.model.sessions import Session

TRAITS = ("many pages", "very long", "very quick", "many repeats", "rare steps")

_MIN_SESSIONS = 20
_OUTLIER_SCORE = 3.5  # a robust z-score
_MIN_SPREAD = 0.5  # traits are logarithms, so among identical sessions an outlier needs about six times the median
_MIN_STEPS = 4  # the least divisor of the mean surprise, so that one rare step is not enough
_URL_FEATURE_WEIGHT = 3.0  # balances the URL features against the several traits


def trait_scores(sessions: Sequence[Session], next_clicks: NextClicks[str]) -> NDArray[np.float64]:
    """Return a robust z-score for each of the TRAITS, with one row for each session.

    The score is the distance from the median, divided by the distance from the median to the 84th percentile.
    """
    rows = np.fromiter((_raw_traits(each, next_clicks) for each in sessions), (np.float64, len(TRAITS)), len(sessions))
    if not sessions:
        return rows
    # Most sessions have one view. With those in the baseline, every longer session would be an outlier.
    longer = rows[[session.views > 1 for session in sessions]]
    median, high = np.percentile(longer if len(longer) >= _MIN_SESSIONS else rows, [50, 84], axis=0)
    return np.asarray((rows - median) / np.maximum(high - median, _MIN_SPREAD))


def find_outliers(traits: NDArray[np.float64]) -> dict[int, list[str]]:
    """Map the index of each unusual session to its outlying traits, most unusual first."""
    if len(traits) < _MIN_SESSIONS:
        return {}
    max_scores = traits.max(axis=1)
    outliers = np.argsort(-max_scores, kind="stable")[: np.count_nonzero(max_scores >= _OUTLIER_SCORE)].tolist()
    return {
        n: [name for name, score in zip(TRAITS, traits[n], strict=True) if score >= _OUTLIER_SCORE] for n in outliers
    }


def classify(
    sessions: Sequence[Session], traits: NDArray[np.float64], labels: Mapping[int, str]
) -> list[tuple[str, float]]:
    """Predict a label and its probability for each session.

    `labels` holds the training labels by session index. Returns an empty list unless at least two of them differ.
    """
    if len(set(labels.values())) < 2:
        return []
    from scipy import sparse
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression

    pages = TfidfVectorizer(analyzer=_url_features, sublinear_tf=True).fit_transform(sessions)
    features = sparse.hstack([_URL_FEATURE_WEIGHT * pages, sparse.csr_array(np.clip(traits, -6, 6) / 2)], format="csr")
    model = LogisticRegression(class_weight="balanced", max_iter=1000).fit(
        features[list(labels)], list(labels.values())
    )
    probabilities = model.predict_proba(features)
    return list(
        zip(model.classes_[probabilities.argmax(axis=1)].tolist(), probabilities.max(axis=1).tolist(), strict=True)
    )


def _raw_traits(session: Session, next_clicks: NextClicks[str]) -> tuple[float, ...]:
    """Return the session's raw value for each of the TRAITS."""
    urls, seconds = [page.url for page in session.pages], session.ended - session.began
    distinct, steps = len(set(urls)), list(pairwise(urls))
    surprise = -sum(log(next_clicks.leave_one_out_probability(*step)) for step in steps) / max(len(steps), _MIN_STEPS)
    pace = log1p(60 * (session.views - 1) / (seconds + 10))  # views a minute, damped for very short sessions
    return log(distinct), log1p(seconds / 60), pace, log(session.views / distinct), surprise


def _url_features(session: Session) -> list[str]:
    """Return the session's URLs and their top-level folders, so that a label generalises to a whole section."""
    urls = [page.url for page in session.pages]
    return [*urls, *("/".join(url.split("/")[:4]) + "/" for url in urls if url.count("/") > 3)]

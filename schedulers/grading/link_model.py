"""The link scorer of a crawl with a topic: a logistic regression that learns from every fetch."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from silkline.plugins import PageText, PendingLink, Topic
from silkline.schedulers.grading.link_features import PRIOR, Features, LinkFeatures
from silkline.schedulers.grading.vocabulary import Vocabulary

if TYPE_CHECKING:
    from numpy.typing import NDArray

_COLUMNS = 2**15  # the measures, then tokens by their hash
_LEARNING_RATE = 0.12
_LESSONS_AT_ONCE = 4  # a training step costs about the same for one as for several
_FORMAT = b"\x02"  # change it with the measures or the hashing: older weights are then dropped
_LEAST_TOLD = 0.05  # by `explain`
_MEASURE_NAMES = {
    "anchor_keyword": "a keyword in its anchor text",
    "nearby_keyword": "a keyword near it",
    "url_keyword": "a keyword in its URL",
    "place": "the region in its anchor text or URL",
    "anchor_leaning": "how typical its anchor's words are of on-topic pages",
    "anchor_prominence": "its anchor's words are frequent on an on-topic page",
    "anchor_spread": "off-topic pages use its anchor's words",
    "nearby_leaning": "how typical the words near it are of on-topic pages",
    "url_leaning": "how typical its URL's words are of on-topic pages",
    "mean_parent": "the mean relevance of its parents",
    "best_parent": "the relevance of its best parent",
    "good_parents": "the number of on-topic parents",
    "poor_parents": "the number of off-topic parents",
    "detour": "off-topic pages on the way to it",
    "depth": "its depth",
    "pattern_record": "what URLs like it have given",
    "rank": "its standing in the link graph",
}


class LinkModel:
    def __init__(self, topic: Topic) -> None:
        import numpy as np
        from sklearn.linear_model import SGDClassifier

        self._features = LinkFeatures(topic)
        self._lessons: list[tuple[Features, float]] = []
        self._model = SGDClassifier(
            loss="log_loss",
            penalty=None,  # it would pull the weights to zero, away from the prior
            learning_rate="constant",
            eta0=_LEARNING_RATE,
            fit_intercept=False,
            shuffle=False,
            random_state=0,
        )
        self._model.partial_fit(np.zeros((1, _COLUMNS)), [0], classes=[0, 1])  # this makes `coef_`
        self._weights[: len(PRIOR)] = PRIOR
        self._last_shared = self._weights.copy()

    def read_pages(self, pages: Sequence[PageText], relevances: Sequence[float], *, afresh: bool = False) -> None:
        """Learn the topic's words: from each fetched page, and `afresh` from all that a classifier was just fit on."""
        if afresh:
            self._features.vocabulary = Vocabulary()
        for page, relevance in zip(pages, relevances, strict=True):
            self._features.vocabulary.add(page, relevance)

    def leaning(self, nearby: str) -> float:
        """For a link's evidence. Ask before its page is read, or the page's words will only speak for themselves."""
        return self._features.leaning(nearby)

    def score(self, links: Sequence[PendingLink]) -> list[float]:
        from scipy.special import expit

        # The same as `predict_proba`, whose checks cost more than a page's links do.
        return list(expit(_matrix([self._features.of(link) for link in links]) @ self._weights).tolist())

    def learn(self, links: Sequence[PendingLink], values: Sequence[float]) -> None:
        """Call it before the fetched pages are read, or their own words would seem to have foretold them."""
        self._lessons += zip(map(self._features.of, links), values, strict=True)
        if len(self._lessons) >= _LESSONS_AT_ONCE:
            self._train()

    def explain(self, link: PendingLink, most: int = 3) -> list[str]:
        """The evidence that moves the score most, each with what it adds to the logarithm of the odds."""
        measures, tokens = self._features.of(link)
        effects = [
            (_MEASURE_NAMES[name], value * self._weights[column])
            for column, (name, value) in enumerate(measures._asdict().items())
            if name in _MEASURE_NAMES
        ]
        for kind, some, value in tokens:
            columns = zip(some, _columns(kind, some), strict=True)
            effects += [(kind.format(token), value * self._weights[column]) for token, column in columns]
        effects.sort(key=lambda effect: -abs(effect[1]))
        return [f"{name} ({effect:+.1f})" for name, effect in effects[:most] if abs(effect) >= _LEAST_TOLD]

    def share(self, stored: bytes | None, workers: int = 1) -> bytes:
        """Add what was learned since the last call to the `stored` weights, adopt the sum, and give it to be stored.

        Each of several workers adds only its part: they all correct the same errors, and together would overshoot.
        """
        import numpy as np

        self._train()
        shared = self._last_shared
        if stored and stored.startswith(_FORMAT):
            shared = np.frombuffer(zlib.decompress(stored[len(_FORMAT) :]), "<f4")
        total = (shared + (self._weights - self._last_shared) / max(workers, 1)).astype("<f4")
        self._weights[:] = total
        self._last_shared = self._weights.copy()
        return _FORMAT + zlib.compress(total.tobytes(), 1)

    def _train(self) -> None:
        examples, self._lessons = self._lessons, []
        if examples:  # a value between 0 and 1 is a part of a yes and a part of a no
            rows = _matrix([features for features, _ in examples for _ in range(2)])
            parts = [part for _, value in examples for part in (value, 1 - value)]
            self._model.partial_fit(rows, [1, 0] * len(examples), sample_weight=parts)

    @property
    def _weights(self) -> NDArray[Any]:
        weights: NDArray[Any] = self._model.coef_[0]
        return weights


def _matrix(rows: Sequence[Features]) -> Any:
    import numpy as np
    from scipy.sparse import csr_matrix

    values: list[float] = []
    columns: list[int] = []
    ends = [0]
    for measures, tokens in rows:
        values += measures
        columns += range(len(measures))
        for kind, some, value in tokens:
            values += [value] * len(some)
            columns += _columns(kind, some)
        ends.append(len(values))
    parts = (np.array(values, np.float64), np.array(columns, np.int32), np.array(ends, np.int32))
    return csr_matrix(parts, shape=(len(rows), _COLUMNS))


@lru_cache(maxsize=10_000)
def _columns(kind: str, tokens: tuple[str | int, ...]) -> list[int]:
    hashes = (zlib.crc32(f"{kind} {token}".encode(errors="ignore")) for token in tokens)
    return [len(PRIOR) + each % (_COLUMNS - len(PRIOR)) for each in hashes]

"""The link scorer of a crawl with a topic: an online logistic regression, trained on every fetch."""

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

_COLUMNS = 2**15  # the dense features, then hashed tokens
_LEARNING_RATE = 0.12
_MIN_EXAMPLES_PER_BATCH = 4  # a training step costs about the same for one as for several
_FORMAT = b"\x02"  # change it with the features or the hashing, so that older stored weights are dropped
_MIN_EXPLAINED_EFFECT = 0.05  # in log-odds; `explain` omits smaller effects
_FEATURE_DESCRIPTIONS = {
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
    "pattern_yield": "what URLs like it have given",
    "rank": "its standing in the link graph",
}


class LinkModel:
    """Predicts the value of a link's page from the link's features."""

    def __init__(self, topic: Topic) -> None:
        import numpy as np
        from sklearn.linear_model import SGDClassifier

        self._features = LinkFeatures(topic)
        self._untrained: list[tuple[Features, float]] = []
        self._model = SGDClassifier(
            loss="log_loss",
            penalty=None,  # regularisation would pull the weights to zero, away from the prior
            learning_rate="constant",
            eta0=_LEARNING_RATE,
            fit_intercept=False,
            shuffle=False,
            random_state=0,
        )
        self._model.partial_fit(np.zeros((1, _COLUMNS)), [0], classes=[0, 1])  # creates `coef_`
        self._weights[: len(PRIOR)] = PRIOR
        self._last_synced = self._weights.copy()

    def update_vocabulary(self, pages: Sequence[PageText], relevances: Sequence[float], *, reset: bool = False) -> None:
        """Add the pages' terms to the vocabulary. With `reset`, as after a classifier refit, empty it first."""
        if reset:
            self._features.vocabulary = Vocabulary()
        for page, relevance in zip(pages, relevances, strict=True):
            self._features.vocabulary.add(page, relevance)

    def leaning(self, nearby: str) -> float:
        """Return the leaning of the words near a link, for its evidence.

        Call this before adding the link's parent to the vocabulary, or the parent's words would count as evidence for
        themselves.
        """
        return self._features.leaning(nearby)

    def score(self, links: Sequence[PendingLink]) -> list[float]:
        from scipy.special import expit

        # The same as `predict_proba`, whose input checks cost more than scoring a page's links.
        return list(expit(_matrix([self._features.of(link) for link in links]) @ self._weights).tolist())

    def learn(self, links: Sequence[PendingLink], values: Sequence[float]) -> None:
        """Train on fetched links. Call this before adding their pages to the vocabulary, to avoid label leakage."""
        self._untrained += zip(map(self._features.of, links), values, strict=True)
        if len(self._untrained) >= _MIN_EXAMPLES_PER_BATCH:
            self._train()

    def explain(self, link: PendingLink, limit: int = 3) -> list[str]:
        """Describe the features that affect the score most, each with its contribution to the log-odds."""
        dense, tokens = self._features.of(link)
        effects = [
            (_FEATURE_DESCRIPTIONS[name], value * self._weights[column])
            for column, (name, value) in enumerate(dense._asdict().items())
            if name in _FEATURE_DESCRIPTIONS
        ]
        for template, group, value in tokens:
            columns = zip(group, _columns(template, group), strict=True)
            effects += [(template.format(token), value * self._weights[column]) for token, column in columns]
        effects.sort(key=lambda effect: -abs(effect[1]))
        return [f"{name} ({effect:+.1f})" for name, effect in effects[:limit] if abs(effect) >= _MIN_EXPLAINED_EFFECT]

    def sync_weights(self, stored: bytes | None, workers: int = 1) -> bytes:
        """Add the updates since the last call to the `stored` weights, adopt the sum, and return it packed.

        Updates are divided by the number of workers: all of them correct the same errors, and together would overshoot.
        """
        import numpy as np

        self._train()
        shared = self._last_synced
        if stored and stored.startswith(_FORMAT):
            shared = np.frombuffer(zlib.decompress(stored[len(_FORMAT) :]), "<f4")
        total = (shared + (self._weights - self._last_synced) / max(workers, 1)).astype("<f4")
        self._weights[:] = total
        self._last_synced = self._weights.copy()
        return _FORMAT + zlib.compress(total.tobytes(), 1)

    def _train(self) -> None:
        examples, self._untrained = self._untrained, []
        if examples:  # a soft label becomes a positive and a negative row, weighted by value and 1 - value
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
    for dense, tokens in rows:
        values += dense
        columns += range(len(dense))
        for template, group, value in tokens:
            values += [value] * len(group)
            columns += _columns(template, group)
        ends.append(len(values))
    parts = (np.array(values, np.float64), np.array(columns, np.int32), np.array(ends, np.int32))
    return csr_matrix(parts, shape=(len(rows), _COLUMNS))


@lru_cache(maxsize=10_000)
def _columns(template: str, tokens: tuple[str | int, ...]) -> list[int]:
    hashes = (zlib.crc32(f"{template} {token}".encode(errors="ignore")) for token in tokens)
    return [len(PRIOR) + each % (_COLUMNS - len(PRIOR)) for each in hashes]

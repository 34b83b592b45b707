"""Content-based recommendation methods, which compare the pages' text."""

from collections.abc import Iterable
from itertools import islice

import numpy as np
from scipy.sparse import csr_array, vstack

from silkline.analytics.recommendations.training_data import Preferences, TrainingData
from silkline.model.link_graph import Scores
from silkline.search.words import STOP_WORDS, indexable

_MAX_TEXT_LENGTH, _MIN_TEXT_LENGTH, _CHARACTER_BUDGET = 10_000, 300, 50_000_000
_HASH_FEATURES = 2**18
_PAGES_PER_BATCH = 1000
_BACKGROUND_PAGES = 200
_BACKGROUND_WEIGHT = 0.2


def term_weights(texts: Iterable[str], pages: int) -> csr_array:
    """Return a unit-length tf-idf row for each text. The more pages there are, the shorter each text is cut."""
    from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

    length = min(max(_CHARACTER_BUDGET // pages, _MIN_TEXT_LENGTH), _MAX_TEXT_LENGTH)
    vectorizer = HashingVectorizer(
        n_features=_HASH_FEATURES,
        token_pattern=r"[\w\u0300-\u036f\u0900-\u0eff]{2,}",  # \w omits South Asian vowel marks
        stop_words=list(STOP_WORDS),
        alternate_sign=False,
        norm=None,
        dtype=np.float32,
    )
    prefixes, blocks = (indexable(text[:length]) for text in texts), []
    while batch := list(islice(prefixes, _PAGES_PER_BATCH)):
        blocks.append(vectorizer.transform(batch))
    return csr_array(TfidfTransformer(sublinear_tf=True).fit_transform(vstack(blocks, format="csr")))


class NearestTexts:
    """Scores a page by its mean cosine similarity to the liked pages, minus that to the disliked pages."""

    def __init__(self, data: TrainingData) -> None:
        self._terms = data.terms()
        self._by_term = self._terms.T.tocsr()

    def scores(self, preferences: Preferences) -> Scores:
        return self._similarity_to(
            csr_array([preferences.values / len(preferences.values)]) @ self._terms[preferences.pages]
        )

    def _similarity_to(self, profile: csr_array) -> Scores:
        return np.asarray(self._by_term[profile.indices].T @ profile.data, np.float64)


class TrainedProfile(NearestTexts):
    """Ridge regression from terms to one visitor's preferences, with sampled pages as neutral examples."""

    def __init__(self, data: TrainingData) -> None:
        super().__init__(data)
        self._background = self._terms[np.unique(np.linspace(0, data.pages - 1, _BACKGROUND_PAGES, dtype=int))]
        gram = (self._background @ self._background.T).toarray()
        self._background_kernel = gram + np.eye(len(gram)) / _BACKGROUND_WEIGHT

    def scores(self, preferences: Preferences) -> Scores:
        """Solve the regression in its dual form, which has one unknown per example instead of one per term."""
        rated = self._terms[preferences.pages]
        examples = vstack([rated, self._background], format="csr")
        own, across = np.split((examples @ rated.T).toarray(), [len(preferences.pages)])
        kernel = np.block([[own + np.eye(len(own)), across.T], [across, self._background_kernel]])
        weights = np.linalg.solve(kernel, np.concatenate([preferences.values, np.zeros(len(across))]))
        return self._similarity_to(csr_array([weights]) @ examples)

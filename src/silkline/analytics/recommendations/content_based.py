"""Methods that go by the pages' words."""

from collections.abc import Iterable
from itertools import islice

import numpy as np
from scipy.sparse import csr_array, vstack

from silkline.analytics.recommendations.training_data import Evidence, Taste
from silkline.model.link_graph import Scores
from silkline.search.words import STOP_WORDS, indexable

_MOST_CHARACTERS, _LEAST_CHARACTERS, _ALL_CHARACTERS = 10_000, 300, 50_000_000
_TERMS = 2**18
_PAGES_AT_ONCE = 1000
_BACKGROUND = 200  # pages
_BACKGROUND_WEIGHT = 0.2


def term_weights(texts: Iterable[str], pages: int) -> csr_array:
    """Rows of tf-idf, of length 1. The more pages there are, the less of each is read."""
    from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

    length = min(max(_ALL_CHARACTERS // pages, _LEAST_CHARACTERS), _MOST_CHARACTERS)
    counter = HashingVectorizer(
        n_features=_TERMS,
        token_pattern=r"[\w\u0300-\u036f\u0900-\u0eff]{2,}",  # to `re` the vowel marks of South Asia are no letters
        stop_words=list(STOP_WORDS),
        alternate_sign=False,
        norm=None,
        dtype=np.float32,
    )
    starts, blocks = (indexable(text[:length]) for text in texts), []
    while some := list(islice(starts, _PAGES_AT_ONCE)):
        blocks.append(counter.transform(some))
    return csr_array(TfidfTransformer(sublinear_tf=True).fit_transform(vstack(blocks, format="csr")))


class NearestTexts:
    """The mean cosine with the liked pages, less that with the disliked."""

    def __init__(self, evidence: Evidence) -> None:
        self._terms = evidence.terms()
        self._by_term = self._terms.T.tocsr()

    def scores(self, taste: Taste) -> Scores:
        return self._matching(csr_array([taste.values / len(taste.values)]) @ self._terms[taste.pages])

    def _matching(self, profile: csr_array) -> Scores:
        return np.asarray(self._by_term[profile.indices].T @ profile.data, np.float64)


class TrainedProfile(NearestTexts):
    """Ridge regression from words to one visitor's values. A spread of other pages stands for indifference."""

    def __init__(self, evidence: Evidence) -> None:
        super().__init__(evidence)
        self._background = self._terms[np.unique(np.linspace(0, evidence.pages - 1, _BACKGROUND, dtype=int))]
        among = (self._background @ self._background.T).toarray()
        self._among_background = among + np.eye(len(among)) / _BACKGROUND_WEIGHT

    def scores(self, taste: Taste) -> Scores:
        """In the dual form, which has an unknown for each example and not for each term."""
        rated = self._terms[taste.pages]
        examples = vstack([rated, self._background], format="csr")
        own, across = np.split((examples @ rated.T).toarray(), [len(taste.pages)])
        kernel = np.block([[own + np.eye(len(own)), across.T], [across, self._among_background]])
        weights = np.linalg.solve(kernel, np.concatenate([taste.values, np.zeros(len(across))]))
        return self._matching(csr_array([weights]) @ examples)

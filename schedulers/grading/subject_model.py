"""Estimates whether a page is about a subject, from keywords, a few examples and unlabelled pages.

Keywords and similarity to the examples produce a first guess. The guesses serve as pseudo-labels for the sample, and a
logistic regression trained on them finds the subject's other words. Guesses are absolute, never ranks: of the pages
that a crawl has fetched, one in a hundred may be on topic, or all of them.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from math import exp, hypot, log, log1p, sqrt

from silkline.model.pages import ON_TOPIC
from silkline.plugins import PageText, Topic
from silkline.schedulers.grading.odds import logit, sigmoid
from silkline.schedulers.grading.page_sample import excerpt
from silkline.schedulers.grading.phrase_matching import PhraseMatcher, fold, path_words
from silkline.schedulers.grading.vocabulary import page_terms

Vector = Mapping[str, float]

_TITLE_MENTIONS = 4  # a keyword in the title or the URL counts as this many mentions
_UNSPACED_WEIGHT = 4 / 3  # Chinese keywords are mostly compounds: narrower than English words, and rarer
_TYPICAL_TEXT_BYTES = 3000  # in a longer text a mention counts for less
_MIDPOINT_STRENGTH = 2.0  # the keyword strength at which a page is as likely on topic as not
_PRIOR_SIMILARITY = 0.15  # the cosine between pages on one subject, until the examples provide an estimate
_MIDPOINT_SIMILARITY = 0.85  # the share of the examples' mutual similarity that scores 0.5
_CLOSE_SIMILARITY = 0.1  # examples that are more alike than this are narrower than their subject
_STEEPNESS = 4
_KEYWORD_WEIGHT = 0.5  # against similarity to the examples
_HIGH_KEYWORD_SCORE = 0.8  # a page with this keyword score or more is treated as an example
_LOW_KEYWORD_SCORE, _MAX_MISSED_EXAMPLES = 0.1, 20
_EXAMPLE_WEIGHT = 4.0
_REGRESSION_C = 10.0  # the inverse of the regularisation strength
_MIDPOINT_CLASS_WEIGHT = 3.0  # the weight of the smaller class at which the regression counts as much as the guess
_MAX_TRUST = 0.8  # until there are examples on both sides
_SHARPNESS = 2.5  # averaging two cautious estimates is more cautious than either, so scale the log-odds up


class SubjectModel:
    """A semi-supervised classifier for one subject. The constructor fits it."""

    def __init__(self, topic: Topic, sample: Sequence[PageText]) -> None:
        self._keywords = PhraseMatcher(topic.keywords, inflected=True)
        # With no keywords or relevant examples, only what resembles the irrelevant examples is off topic.
        self._only_excludes = not (self._keywords or topic.relevant)
        pages = [*topic.relevant, *topic.irrelevant, *sample]
        document_counts = Counter(term for page in pages for term in page_terms(page))
        self._idf = {term: 1 + log((len(pages) + 1) / (count + 1)) for term, count in document_counts.items()}
        self._unseen_idf = 1 + log((len(pages) + 1) / 2) if pages else 1.0
        relevant, irrelevant, unlabelled = (
            [self._vector(page) for page in group] for group in (topic.relevant, topic.irrelevant, sample)
        )
        by_keywords = [self._keyword_score(excerpt(page)) for page in sample]
        sure = [strength >= _HIGH_KEYWORD_SCORE for strength in by_keywords]
        self._relevant = _GroupSimilarity(
            [*relevant, *(v for v, is_sure in zip(unlabelled, sure, strict=True) if is_sure)]
        )
        self._irrelevant = _GroupSimilarity(irrelevant)
        # Examples that the keywords miss, as most corrections do, show a part of the subject that uses other words.
        missed = [self._keywords and self._keyword_score(page) < _LOW_KEYWORD_SCORE for page in topic.relevant]
        self._missed_examples = [vector for vector, is_missed in zip(relevant, missed, strict=True) if is_missed][
            -_MAX_MISSED_EXAMPLES:
        ]
        guesses = [self._guess(*each) for each in zip(unlabelled, by_keywords, sure, strict=True)]
        self._train(
            [*relevant, *irrelevant, *unlabelled],
            [True] * len(relevant) + [False] * len(irrelevant) + [guess >= ON_TOPIC for guess in guesses],
            [_EXAMPLE_WEIGHT] * (len(relevant) + len(irrelevant)) + [abs(2 * guess - 1) for guess in guesses],
            {term for term, count in document_counts.items() if count > 1},
        )
        labelled = min(len(relevant), len(irrelevant))
        self._trust *= _MAX_TRUST + (1 - _MAX_TRUST) * labelled / (labelled + _MIDPOINT_CLASS_WEIGHT)

    def match(self, page: PageText) -> float:
        """Return how well the page matches the subject, from 0 to 1."""
        vector = self._vector(page)
        guess = self._guess(vector, self._keyword_score(page), False)
        learned = sigmoid(self._bias + _dot(vector, self._weights))
        return sigmoid(_SHARPNESS * logit(self._trust * learned + (1 - self._trust) * guess))

    def _vector(self, page: PageText) -> Vector:
        """Return the page's TF-IDF vector, of unit length."""
        idf, unseen = self._idf.get, self._unseen_idf
        vector = {term: weight * idf(term, unseen) for term, weight in page_terms(page).items()}
        length = hypot(*vector.values())
        return {term: weight / length for term, weight in vector.items()}

    def _keyword_score(self, page: PageText) -> float:
        """Score a page by keywords alone, from 0 to 1. Several keywords count for more than one repeated."""
        if not self._keywords:
            return 0.0
        dilution = sqrt(max(len(page.text.encode(errors="ignore")) / _TYPICAL_TEXT_BYTES, 1))
        in_text = self._keywords.counts(fold(page.text))
        in_title = self._keywords.counts(f"{fold(page.title)} {path_words(page.url)}")
        strength = sum(
            log1p(count / dilution + _TITLE_MENTIONS * bool(titled)) * (_UNSPACED_WEIGHT if is_unspaced else 1)
            for count, titled, is_unspaced in zip(in_text, in_title, self._keywords.is_unspaced, strict=True)
        )
        midpoint = _MIDPOINT_STRENGTH * min(len(self._keywords) / 5, 1) ** 0.25  # fewer keywords have fewer chances
        return 1 - exp(-log(2) * (strength / midpoint) ** 2)

    def _guess(self, vector: Vector, by_keywords: float, is_member: bool) -> float:
        if self._only_excludes:
            return 1 - self._irrelevant.score(self._irrelevant.cosine(vector))
        keyword_weight = _KEYWORD_WEIGHT + (1 - _KEYWORD_WEIGHT) / (1 + self._relevant.size) if self._keywords else 0.0
        to_relevant = self._relevant.cosine(vector, is_member=is_member)
        guess = keyword_weight * by_keywords + (1 - keyword_weight) * self._relevant.score(to_relevant)
        if closest := max((_dot(vector, example) for example in self._missed_examples), default=0.0):
            guess = max(guess, 1 / (1 + (_PRIOR_SIMILARITY / closest) ** _STEEPNESS))
        # Keywords cannot save a page that is nearest the irrelevant examples.
        if to_irrelevant := self._irrelevant.cosine(vector):
            guess *= 1 - self._irrelevant.score(to_irrelevant) * to_irrelevant**_STEEPNESS / (
                to_irrelevant**_STEEPNESS + to_relevant**_STEEPNESS
            )
        return guess

    def _train(self, vectors: list[Vector], labels: list[bool], weights: list[float], shared_terms: set[str]) -> None:
        self._weights: Vector = {}
        self._bias = self._trust = 0.0
        totals = {
            side: sum(w for w, label in zip(weights, labels, strict=True) if label is side) for side in (True, False)
        }
        smaller = min(totals.values())
        if not (smaller and shared_terms):
            return
        from sklearn.feature_extraction import DictVectorizer
        from sklearn.linear_model import LogisticRegression

        columns = DictVectorizer()
        rows = columns.fit_transform({term: v[term] for term in v if term in shared_terms} for v in vectors)
        rows.indices, rows.indptr = rows.indices.astype("int32"), rows.indptr.astype("int32")  # for liblinear
        class_weight = sqrt(totals[True] * totals[False])
        balanced = [weight * class_weight / totals[label] for weight, label in zip(weights, labels, strict=True)]
        model = LogisticRegression(C=_REGRESSION_C, solver="liblinear", random_state=0)
        model.fit(rows, labels, sample_weight=balanced)
        self._weights = dict(zip(columns.feature_names_, model.coef_[0].tolist(), strict=True))
        self._bias = float(model.intercept_[0])
        self._trust = smaller / (smaller + _MIDPOINT_CLASS_WEIGHT)


class _GroupSimilarity:
    """Measures a page's similarity to a group of pages, relative to the similarity within the group."""

    def __init__(self, members: Sequence[Vector]) -> None:
        self.size = len(members)
        self._sum = _sum(members)
        own = sum(self.cosine(member, is_member=True) for member in members) if self.size > 1 else 0.0
        usual = (own + _PRIOR_SIMILARITY) / (self.size + 1 if self.size > 1 else 1)
        self._midpoint = _MIDPOINT_SIMILARITY * min(usual, sqrt(usual * _CLOSE_SIMILARITY))

    def score(self, cosine: float) -> float:
        """Convert a cosine to a score from 0 to 1."""
        odds = (cosine / self._midpoint) ** _STEEPNESS
        return odds / (1 + odds)

    def cosine(self, vector: Vector, *, is_member: bool = False) -> float:
        """Return the mean cosine between `vector` and the group's members."""
        if is_member and self.size > 1:  # exclude its similarity to itself
            return max(_dot(vector, self._sum) - 1, 0) / (self.size - 1)
        return _dot(vector, self._sum) / max(self.size, 1)


def _dot(short: Vector, long: Vector) -> float:
    return sum([weight * long[term] for term, weight in short.items() if term in long])


def _sum(vectors: Iterable[Vector]) -> Vector:
    total: dict[str, float] = {}
    for vector in vectors:
        for term, weight in vector.items():
            total[term] = total.get(term, 0.0) + weight
    return total

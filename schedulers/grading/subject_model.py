"""Whether a page is about a subject, learned from keywords, a few examples and unlabelled pages.

Keywords and likeness to the examples give a first guess. The guesses label the sample, and a logistic regression
trained on that finds the subject's other words. Guesses are absolute, never ranks: of the pages that a crawl has
fetched, one in a hundred may be on topic, or all of them.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from math import exp, hypot, log, log1p, sqrt

from silkline.model.pages import ON_TOPIC
from silkline.plugins import PageText, Topic
from silkline.schedulers.grading.odds import chance, log_odds
from silkline.schedulers.grading.page_sample import excerpt
from silkline.schedulers.grading.page_terms import page_terms
from silkline.schedulers.grading.phrase_matching import Phrases, fold, path_words

Vector = Mapping[str, float]

_TITLE_MENTIONS = 4  # what a keyword in the title or the URL is worth
_UNSPACED_SAY = 4 / 3  # a Chinese keyword is mostly a compound: narrower than an English word, and repeated less
_USUAL_BYTES = 3000  # in a longer text a mention counts for less
_HALF_STRENGTH = 2.0  # of keywords, at which a page is as likely on topic as not
_USUAL_LIKENESS = 0.15  # the cosine between pages on one subject, until the examples show their own
_HALF_LIKENESS = 0.85  # of the examples' likeness to each other
_CLOSE_LIKENESS = 0.1  # examples that are more alike than this are narrower than their subject
_STEEPNESS = 4
_KEYWORD_SAY = 0.5  # beside likeness
_SURE_KEYWORDS = 0.8  # from here up, a page stands in for an example
_FEW_KEYWORDS, _MOST_UNWORDED = 0.1, 20
_EXAMPLE_WEIGHT = 4.0
_FREEDOM = 10.0  # the regression's C
_HALF_TRUST = 3.0  # the weight of the smaller class at which the model has as much say as the guess
_MOST_TRUST = 0.8  # until there are examples on both sides
_SHARPNESS = 2.5  # a mean of two cautious opinions is more cautious than either


class SubjectModel:
    def __init__(self, topic: Topic, sample: Sequence[PageText]) -> None:
        self._keywords = Phrases(topic.keywords, inflected=True)
        self._is_open = not (self._keywords or topic.relevant)  # anything goes but what was marked irrelevant
        pages = [*topic.relevant, *topic.irrelevant, *sample]
        holders = Counter(term for page in pages for term in page_terms(page))
        self._rarity = {term: 1 + log((len(pages) + 1) / (count + 1)) for term, count in holders.items()}
        self._unseen_rarity = 1 + log((len(pages) + 1) / 2) if pages else 1.0
        relevant, irrelevant, unlabelled = (
            [self._vector(page) for page in some] for some in (topic.relevant, topic.irrelevant, sample)
        )
        by_keywords = [self._by_keywords(excerpt(page)) for page in sample]
        sure = [strength >= _SURE_KEYWORDS for strength in by_keywords]
        self._wanted = _Likeness([*relevant, *(v for v, is_sure in zip(unlabelled, sure, strict=True) if is_sure)])
        self._unwanted = _Likeness(irrelevant)
        # Examples that the keywords miss, as corrections mostly are, show a part of the subject that has other words.
        missed = [self._keywords and self._by_keywords(page) < _FEW_KEYWORDS for page in topic.relevant]
        self._unworded = [vector for vector, is_missed in zip(relevant, missed, strict=True) if is_missed][
            -_MOST_UNWORDED:
        ]
        guesses = [self._guess(*each) for each in zip(unlabelled, by_keywords, sure, strict=True)]
        self._train(
            [*relevant, *irrelevant, *unlabelled],
            [True] * len(relevant) + [False] * len(irrelevant) + [guess >= ON_TOPIC for guess in guesses],
            [_EXAMPLE_WEIGHT] * (len(relevant) + len(irrelevant)) + [abs(2 * guess - 1) for guess in guesses],
            {term for term, count in holders.items() if count > 1},
        )
        labelled = min(len(relevant), len(irrelevant))
        self._trust *= _MOST_TRUST + (1 - _MOST_TRUST) * labelled / (labelled + _HALF_TRUST)

    def match(self, page: PageText) -> float:
        """From 0 to 1."""
        vector = self._vector(page)
        guess = self._guess(vector, self._by_keywords(page), False)
        learned = chance(self._bias + _dot(vector, self._weights))
        return chance(_SHARPNESS * log_odds(self._trust * learned + (1 - self._trust) * guess))

    def _vector(self, page: PageText) -> Vector:
        rarity, unseen = self._rarity.get, self._unseen_rarity
        vector = {term: weight * rarity(term, unseen) for term, weight in page_terms(page).items()}
        length = hypot(*vector.values())
        return {term: weight / length for term, weight in vector.items()}

    def _by_keywords(self, page: PageText) -> float:
        """Several keywords say more than one that is repeated."""
        if not self._keywords:
            return 0.0
        dilution = sqrt(max(len(page.text.encode(errors="ignore")) / _USUAL_BYTES, 1))
        in_text = self._keywords.counts(fold(page.text))
        in_title = self._keywords.counts(f"{fold(page.title)} {path_words(page.url)}")
        strength = sum(
            log1p(count / dilution + _TITLE_MENTIONS * bool(titled)) * (_UNSPACED_SAY if is_unspaced else 1)
            for count, titled, is_unspaced in zip(in_text, in_title, self._keywords.is_unspaced, strict=True)
        )
        half = _HALF_STRENGTH * min(len(self._keywords) / 5, 1) ** 0.25  # fewer keywords have fewer chances
        return 1 - exp(-log(2) * (strength / half) ** 2)

    def _guess(self, vector: Vector, by_keywords: float, is_member: bool) -> float:
        if self._is_open:
            return 1 - self._unwanted.of(self._unwanted.cosine(vector))
        say = _KEYWORD_SAY + (1 - _KEYWORD_SAY) / (1 + self._wanted.size) if self._keywords else 0.0
        near = self._wanted.cosine(vector, is_member=is_member)
        guess = say * by_keywords + (1 - say) * self._wanted.of(near)
        if closest := max((_dot(vector, example) for example in self._unworded), default=0.0):
            guess = max(guess, 1 / (1 + (_USUAL_LIKENESS / closest) ** _STEEPNESS))
        if far := self._unwanted.cosine(vector):  # keywords cannot save a page that is most like those turned down
            guess *= 1 - self._unwanted.of(far) * far**_STEEPNESS / (far**_STEEPNESS + near**_STEEPNESS)
        return guess

    def _train(self, vectors: list[Vector], labels: list[bool], weights: list[float], shared: set[str]) -> None:
        self._weights: Vector = {}
        self._bias = self._trust = 0.0
        totals = {
            side: sum(w for w, label in zip(weights, labels, strict=True) if label is side) for side in (True, False)
        }
        smaller = min(totals.values())
        if not (smaller and shared):
            return
        from sklearn.feature_extraction import DictVectorizer
        from sklearn.linear_model import LogisticRegression

        columns = DictVectorizer()
        rows = columns.fit_transform({term: v[term] for term in v if term in shared} for v in vectors)
        rows.indices, rows.indptr = rows.indices.astype("int32"), rows.indptr.astype("int32")  # for liblinear
        even = sqrt(totals[True] * totals[False])
        balanced = [weight * even / totals[label] for weight, label in zip(weights, labels, strict=True)]
        model = LogisticRegression(C=_FREEDOM, solver="liblinear", random_state=0)
        model.fit(rows, labels, sample_weight=balanced)
        self._weights = dict(zip(columns.feature_names_, model.coef_[0].tolist(), strict=True))
        self._bias = float(model.intercept_[0])
        self._trust = smaller / (smaller + _HALF_TRUST)


class _Likeness:
    """How like a group of pages another is, measured against how like each other they are."""

    def __init__(self, members: Sequence[Vector]) -> None:
        self.size = len(members)
        self._sum = _sum(members)
        own = sum(self.cosine(member, is_member=True) for member in members) if self.size > 1 else 0.0
        usual = (own + _USUAL_LIKENESS) / (self.size + 1 if self.size > 1 else 1)
        self._half = _HALF_LIKENESS * min(usual, sqrt(usual * _CLOSE_LIKENESS))

    def of(self, cosine: float) -> float:
        """From 0 to 1."""
        odds = (cosine / self._half) ** _STEEPNESS
        return odds / (1 + odds)

    def cosine(self, vector: Vector, *, is_member: bool = False) -> float:
        """The mean over the group."""
        if is_member and self.size > 1:  # its likeness to itself shows nothing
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

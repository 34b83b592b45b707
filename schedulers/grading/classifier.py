"""The built-in page classifier."""

from collections.abc import Sequence

from silkline.model.pages import ON_TOPIC
from silkline.plugins import PageText, Topic
from silkline.schedulers.grading.page_sample import excerpt
from silkline.schedulers.grading.subject_model import SubjectModel
from silkline.schedulers.grading.topic_region import RegionMatcher, language_of


class TopicClassifier:
    """Scores a page's relevance as the lowest of its matches with the topic's subject, language and region."""

    def __init__(self) -> None:
        self._labels: dict[str, float] = {}
        self._languages: set[str] = set()
        self._region: RegionMatcher | None = None
        self._subject: SubjectModel | None = None

    def fit(self, topic: Topic, sample: Sequence[PageText]) -> None:
        self._labels = {page.url: 1.0 for page in topic.relevant} | {page.url: 0.0 for page in topic.irrelevant}
        self._languages = set(map(language_of, topic.languages))
        self._region = RegionMatcher(topic.places, topic.languages) if topic.places else None
        unlabelled = [page for page in sample if page.url not in self._labels]
        has_subject = topic.keywords or topic.relevant or topic.irrelevant
        self._subject = SubjectModel(topic, unlabelled) if has_subject else None

    def relevance(self, pages: Sequence[PageText]) -> list[float]:
        return [self._labels[page.url] if page.url in self._labels else self._score(excerpt(page)) for page in pages]

    def _score(self, page: PageText) -> float:
        matches = [1.0]
        if self._languages:  # a page too short for language detection gets the benefit of the doubt
            matches.append(float(language_of(page.language) in self._languages) if page.language else ON_TOPIC)
        if self._region:
            matches.append(self._region.match(page))
        if self._subject and min(matches):
            matches.append(self._subject.match(page))
        return min(matches)

"""The built-in page classifier."""

from collections.abc import Sequence

from silkline.model.pages import ON_TOPIC
from silkline.plugins import PageText, Topic
from silkline.schedulers.grading.page_sample import excerpt
from silkline.schedulers.grading.subject_model import SubjectModel
from silkline.schedulers.grading.topic_region import Region, language_of


class TopicClassifier:
    """A page is as relevant as the part of the topic that it meets least: subject, language or region."""

    def __init__(self) -> None:
        self._labels: dict[str, float] = {}
        self._languages: set[str] = set()
        self._region: Region | None = None
        self._subject: SubjectModel | None = None

    def fit(self, topic: Topic, sample: Sequence[PageText]) -> None:
        self._labels = {page.url: 1.0 for page in topic.relevant} | {page.url: 0.0 for page in topic.irrelevant}
        self._languages = set(map(language_of, topic.languages))
        self._region = Region(topic.places, topic.languages) if topic.places else None
        unlabelled = [page for page in sample if page.url not in self._labels]
        has_subject = topic.keywords or topic.relevant or topic.irrelevant
        self._subject = SubjectModel(topic, unlabelled) if has_subject else None

    def relevance(self, pages: Sequence[PageText]) -> list[float]:
        return [self._labels[page.url] if page.url in self._labels else self._judge(excerpt(page)) for page in pages]

    def _judge(self, page: PageText) -> float:
        parts = [1.0]
        if self._languages:  # a page too short to tell gets the benefit of the doubt
            parts.append(float(language_of(page.language) in self._languages) if page.language else ON_TOPIC)
        if self._region:
            parts.append(self._region.match(page))
        if self._subject and min(parts):
            parts.append(self._subject.match(page))
        return min(parts)

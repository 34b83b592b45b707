"""Judges pages against a crawl's topic, and keeps the classifier fitted to the topic's examples."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import replace
from hashlib import sha256

from silkline.model.links import Link
from silkline.model.pages import ON_TOPIC, Page
from silkline.model.readings import Reading
from silkline.plugins import PageText, Topic
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.examples import example_files, example_urls
from silkline.rules.plugin_loader import load_page_classifier
from silkline.rules.schedule_schema import TopicOptions
from silkline.schedulers.grading.page_sample import PageSample, is_article, pack_page, unpack_page
from silkline.schedulers.plugin_guards import GuardedClassifier
from silkline.stores.example_table import Example, ExampleOrigin
from silkline.stores.store import Transaction

_MAX_SEED_EXAMPLES = 200
_REFIT_GROWTH = 1.25  # refit when the examples have grown by this factor since the last fit


def text_of(page: Page, reading: Reading | None = None) -> PageText:
    """Return a page as a classifier takes it, with its full language tag if that fits the detected language."""
    tag = reading.language_tag if reading else ""
    language = tag if page.language and tag.lower().startswith(page.language) else page.language
    return PageText(url=page.url, title=page.title, text=page.text, language=language)


class TopicJudge:
    """Holds a topic's examples, corrections, page sample and classifier.

    Any thread may call `judge` and `relevance`. The other methods are for the thread that settles.
    """

    def __init__(self, crawl_file: CrawlFile, options: TopicOptions) -> None:
        loaded, files = load_page_classifier(crawl_file), example_files(crawl_file)
        self._classifier = GuardedClassifier(loaded)
        self._example_labels = {url.key: is_relevant for url, is_relevant in example_urls(crawl_file).items()}
        self.topic = Topic(
            keywords=options.keywords,
            relevant=[page for page, is_relevant in files if is_relevant],
            irrelevant=[page for page, is_relevant in files if not is_relevant],
            languages=options.language,
            places=options.region,
        )
        # Seeds must not give a subject to a topic that is only a language or a region.
        self._seeds_are_examples = bool(
            options.keywords or options.examples.all() or not (options.language or options.region)
        )
        self.digest = sha256(
            repr([loaded.digest, self.topic, self._example_labels, options.max_detour]).encode()
        ).hexdigest()
        self._lock = threading.Lock()
        self._corrections: dict[int, bool] = {}
        self._sample = PageSample()
        self._version: int | None = None
        self._fitted_count = self._unfitted_count = 0
        self.fitted_on: list[PageText] = []  # a new list after each fit

    def judge(self, link: Link, page: Page, reading: Reading | None) -> float:
        """Return a page's relevance: 0 or 1 for a correction or an example, and otherwise the classifier's score."""
        text = text_of(page, reading)
        label = self._corrections.get(link.url.key, self._example_label(link, page, reading, text))
        return self.relevance([text])[0] if label is None else float(label)

    def relevance(self, pages: Sequence[PageText]) -> list[float]:
        with self._lock:
            return [round(each, 3) for each in self._classifier.relevance(pages)]

    def examples_among(self, pages: Iterable[tuple[Link, Page, Reading | None]]) -> list[Example]:
        """Return the pages that the crawl file makes examples, by naming them or as seeds."""
        found: list[Example] = []
        for link, page, reading in pages:
            if (
                link.depth == 0
                and link.url.key not in self._example_labels
                and self._fitted_count + self._unfitted_count + len(found) >= _MAX_SEED_EXAMPLES
            ):
                continue
            text = text_of(page, reading)
            if (
                link.url.key not in self._corrections
                and (label := self._example_label(link, page, reading, text)) is not None
            ):
                found.append(Example(link.url.key, ExampleOrigin.CRAWL_FILE, label, pack_page(text)))
        return found

    def save_examples(self, transaction: Transaction, examples: Sequence[Example]) -> None:
        transaction.examples.add(examples)
        self._unfitted_count += len(examples)

    def offer_to_sample(self, transaction: Transaction, link: Link, text: PageText, relevance: float) -> None:
        """Offer a page to the sample, and store it if it is admitted."""
        if self._sample.admit(link.url.key, text, on_topic=relevance >= ON_TOPIC):
            transaction.examples.add(
                [Example(link.url.key, ExampleOrigin.SAMPLE, relevance >= ON_TOPIC, pack_page(text))]
            )

    @property
    def needs_refit(self) -> bool:
        has_more_examples = (
            self._unfitted_count and self._fitted_count + self._unfitted_count >= _REFIT_GROWTH * self._fitted_count
        )
        return bool(has_more_examples) or self._sample.needs_refit

    def has_new_corrections(self, transaction: Transaction) -> bool:
        """Return True if a correction was made, or the worker that settles has refitted, since the last fit."""
        return transaction.examples.version() != self._version

    def fit(self, version: int, stored: Sequence[Example]) -> list[int]:
        """Fit the classifier, which can take a second. Return the keys of the pages that the sample does not need."""
        self._version, self._sample, self._unfitted_count = version, PageSample(), 0
        self._corrections = {each.key: each.relevant for each in stored if each.source is ExampleOrigin.CORRECTION}
        labelled = [
            (unpack_page(each.page), each.relevant) for each in stored if each.source is not ExampleOrigin.SAMPLE
        ]
        sampled = (each for each in stored if each.source is ExampleOrigin.SAMPLE)
        surplus = [e.key for e in sampled if not self._sample.admit(e.key, unpack_page(e.page), on_topic=e.relevant)]
        topic = replace(
            self.topic,
            relevant=[*self.topic.relevant, *(page for page, is_relevant in labelled if is_relevant)],
            irrelevant=[*self.topic.irrelevant, *(page for page, is_relevant in labelled if not is_relevant)],
        )
        sample = self._sample.take()
        with self._lock:
            self._classifier.fit(topic, sample)
        self._fitted_count, self.fitted_on = len(labelled), [*topic.relevant, *topic.irrelevant, *sample]
        return surplus

    def fit_from_store(self, transaction: Transaction) -> list[int]:
        """Call `fit` with the examples stored in `transaction`."""
        return self.fit(transaction.examples.version(), transaction.examples.all())

    def _example_label(self, link: Link, page: Page, reading: Reading | None, text: PageText) -> bool | None:
        """Return whether the page is a relevant or an irrelevant example, or None if it is not an example."""
        for key in (link.url.key, *link.via):
            if key in self._example_labels:
                return self._example_labels[key]
        is_index = reading.is_index if reading else link.is_index
        if link.depth == 0 and self._seeds_are_examples and not (is_index or page.labels):
            return is_article(text, page.links.values()) or None
        return None

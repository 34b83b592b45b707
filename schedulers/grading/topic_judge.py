"""A crawl's topic: its examples, and the classifier that is kept fitted to them."""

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
from silkline.schedulers.grading.page_sample import Sample, is_article, pack_page, unpack_page
from silkline.schedulers.plugin_guards import GuardedClassifier
from silkline.stores.example_table import Example, ExampleOrigin
from silkline.stores.store import Transaction

_MOST_SEEDS = 200
_REFITS_FOR_SEEDS = 1.25  # each fit for a seed waits until there are this many times the examples of the last


def text_of(page: Page, reading: Reading | None = None) -> PageText:
    tag = reading.language_tag if reading else ""
    language = tag if page.language and tag.lower().startswith(page.language) else page.language
    return PageText(url=page.url, title=page.title, text=page.text, language=language)


class TopicJudge:
    """Any thread may ask it about a page. The other methods are for the store's thread."""

    def __init__(self, crawl_file: CrawlFile, options: TopicOptions) -> None:
        loaded, files = load_page_classifier(crawl_file), example_files(crawl_file)
        self._classifier = GuardedClassifier(loaded)
        self._named = {url.key: is_relevant for url, is_relevant in example_urls(crawl_file).items()}
        self.topic = Topic(
            keywords=options.keywords,
            relevant=[page for page, is_relevant in files if is_relevant],
            irrelevant=[page for page, is_relevant in files if not is_relevant],
            languages=options.language,
            places=options.region,
        )
        # Seeds must not give a subject to a topic that is only a language or a region.
        self._seeds_teach = bool(options.keywords or options.examples.all() or not (options.language or options.region))
        self.digest = sha256(repr([loaded.digest, self.topic, self._named, options.max_detour]).encode()).hexdigest()
        self._lock = threading.Lock()
        self._corrections: dict[int, bool] = {}
        self._sample = Sample()
        self._version: int | None = None
        self._examples = self._unfitted = 0
        self.fitted_on: list[PageText] = []  # a new list after each fit

    def judge(self, link: Link, page: Page, reading: Reading | None) -> float:
        text = text_of(page, reading)
        said = self._corrections.get(link.url.key, self._as_example(link, page, reading, text))
        return self.relevance([text])[0] if said is None else float(said)

    def relevance(self, pages: Sequence[PageText]) -> list[float]:
        with self._lock:
            return [round(each, 3) for each in self._classifier.relevance(pages)]

    def examples_among(self, pages: Iterable[tuple[Link, Page, Reading | None]]) -> list[Example]:
        """Those that the crawl file makes examples."""
        found: list[Example] = []
        for link, page, reading in pages:
            if (
                link.depth == 0
                and link.url.key not in self._named
                and self._examples + self._unfitted + len(found) >= _MOST_SEEDS
            ):
                continue
            text = text_of(page, reading)
            if (
                link.url.key not in self._corrections
                and (said := self._as_example(link, page, reading, text)) is not None
            ):
                found.append(Example(link.url.key, ExampleOrigin.CRAWL_FILE, said, pack_page(text)))
        return found

    def keep(self, transaction: Transaction, examples: Sequence[Example]) -> None:
        transaction.examples.add(examples)
        self._unfitted += len(examples)

    def offer_to_sample(self, transaction: Transaction, link: Link, text: PageText, relevance: float) -> None:
        if self._sample.admit(link.url.key, text, on_topic=relevance >= ON_TOPIC):
            transaction.examples.add(
                [Example(link.url.key, ExampleOrigin.SAMPLE, relevance >= ON_TOPIC, pack_page(text))]
            )

    @property
    def calls_for_refit(self) -> bool:
        has_more_examples = self._unfitted and self._examples + self._unfitted >= _REFITS_FOR_SEEDS * self._examples
        return bool(has_more_examples) or self._sample.calls_for_refit

    def is_behind(self, transaction: Transaction) -> bool:
        """Whether it has a correction to catch up with. What other workers add comes with the next fit."""
        return transaction.examples.version() != self._version

    def fit(self, version: int, kept: Sequence[Example]) -> list[int]:
        """This can take a second. Gives the keys of the pages that the sample no longer needs."""
        self._version, self._sample, self._unfitted = version, Sample(), 0
        self._corrections = {each.key: each.relevant for each in kept if each.source is ExampleOrigin.CORRECTION}
        labelled = [(unpack_page(each.page), each.relevant) for each in kept if each.source is not ExampleOrigin.SAMPLE]
        sampled = (each for each in kept if each.source is ExampleOrigin.SAMPLE)
        surplus = [e.key for e in sampled if not self._sample.admit(e.key, unpack_page(e.page), on_topic=e.relevant)]
        topic = replace(
            self.topic,
            relevant=[*self.topic.relevant, *(page for page, is_relevant in labelled if is_relevant)],
            irrelevant=[*self.topic.irrelevant, *(page for page, is_relevant in labelled if not is_relevant)],
        )
        sample = self._sample.take()
        with self._lock:
            self._classifier.fit(topic, sample)
        self._examples, self.fitted_on = len(labelled), [*topic.relevant, *topic.irrelevant, *sample]
        return surplus

    def fit_within(self, transaction: Transaction) -> list[int]:
        return self.fit(transaction.examples.version(), transaction.examples.all())

    def _as_example(self, link: Link, page: Page, reading: Reading | None, text: PageText) -> bool | None:
        for key in (link.url.key, *link.via):
            if key in self._named:
                return self._named[key]
        is_index = reading.is_index if reading else link.is_index
        if link.depth == 0 and self._seeds_teach and not (is_index or page.labels):
            return is_article(text, page.links.values()) or None
        return None

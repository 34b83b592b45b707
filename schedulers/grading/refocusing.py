"""Applies an edited topic, or corrections to it, to the stored pages and links, without fetching anything."""

from collections.abc import Iterator
from contextlib import closing, suppress

from silkline.batching import batched
from silkline.content.document import language_of_html
from silkline.model.pages import GONE, ON_TOPIC
from silkline.model.readings import Reading
from silkline.readers.job_errors import ReaderFailure
from silkline.readers.reader_pool import ReaderPool
from silkline.schedulers.grading.learning import LinkLearner, TrainingExample
from silkline.schedulers.grading.topic_judge import TopicJudge, text_of
from silkline.stores import transitions
from silkline.stores.store import Transaction
from silkline.stores.stored_pages import StoredPage

_PAGES_PER_BATCH = 50
_MIN_RELEVANCE_CHANGE = 0.1  # a write gives the page a new export cursor, so smaller changes are skipped


def refocus(transaction: Transaction, learner: LinkLearner) -> None:
    """Refit the classifier, then recompute every stored page's relevance and every link's evidence."""
    judge = learner.judge
    transaction.link_scans.clear_evidence()
    transaction.examples.keep_only_corrections()
    if judge:
        judge.fit_from_store(transaction)
        for chunk in _chunks(transaction, bodies=False):
            judge.save_examples(transaction, judge.examples_among((each.link, each.page, None) for each in chunk))
        judge.fit_from_store(transaction)
        _draw_sample(transaction, judge)
    with closing(ReaderPool()) as readers:
        _judge_again(transaction, learner, readers)
    transaction.sites.count_harvest()


def _judge_again(transaction: Transaction, learner: LinkLearner, readers: ReaderPool) -> None:
    judge = learner.judge
    for chunk in _chunks(transaction, bodies=bool(judge and judge.topic.places)):
        relevances = [judge.judge(each.link, each.page, _reading(each, readers)) if judge else None for each in chunk]
        transaction.pages.set_relevance(
            [pair for pair in zip(chunk, relevances, strict=True) if _relevance_changed(*pair)]
        )
        if learner.uses_parents:
            _propagate_values(transaction, learner, chunk, relevances)
        transaction.sites.close()


def _draw_sample(transaction: Transaction, judge: TopicJudge) -> None:
    for chunk in _chunks(transaction, bodies=False):
        good = [each for each in chunk if not (each.page.labels or each.copy)]
        texts = [text_of(each.page) for each in good]
        for stored, text, relevance in zip(good, texts, judge.relevance(texts), strict=True):
            judge.offer_to_sample(transaction, stored.link, text, relevance)
    transaction.examples.drop_from_sample(judge.fit_from_store(transaction))


def _propagate_values(
    transaction: Transaction, learner: LinkLearner, chunk: list[StoredPage], relevances: list[float | None]
) -> None:
    edges, examples = transaction.edges.outgoing(each.link.id for each in chunk), []
    links = transaction.links.by_id(each.link.id for each in chunk)  # read again: earlier chunks have added evidence
    for stored, relevance in zip(chunk, relevances, strict=True):
        if stored.link.depth is not None:
            value = (stored.link.value or 0.0) if relevance is None else relevance
            examples.append(TrainingExample(links[stored.link.id], value, edges[stored.link.id]))
    transaction.links.apply(
        transitions.update(each.link, value=each.value) for each in examples if not each.link.is_index
    )
    learner.propagate(transaction, examples, include_fetched=True)


def _relevance_changed(stored: StoredPage, relevance: float | None) -> bool:
    old = stored.page.relevance
    if old is None or relevance is None:
        return old != relevance
    return (old >= ON_TOPIC) != (relevance >= ON_TOPIC) or abs(old - relevance) >= _MIN_RELEVANCE_CHANGE


def _reading(stored: StoredPage, readers: ReaderPool) -> Reading | None:
    """Recover a page's full language tag from its body, since the stored language lacks the country."""
    if not stored.page.body:
        return None
    tag = stored.page.headers.get("content-language")
    with suppress(ReaderFailure):
        tag = readers.call(language_of_html, stored.link.url, stored.page.html) or tag
    return Reading(blocks=(), language_tag=tag or "", is_index=stored.link.is_index)


def _chunks(transaction: Transaction, *, bodies: bool) -> Iterator[list[StoredPage]]:
    stored = transaction.pages.after(0, include_hidden=True, bodies=bodies)
    pages = (each for each in stored if not (GONE in each.page.labels or each.page.is_media))
    return batched(pages, _PAGES_PER_BATCH)

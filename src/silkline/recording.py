"""What a feature offers to take part in recording: a step, or a link hook.

A batch of fetches is recorded in one transaction. crawl/assembly.py lists the steps and the hooks in order.
Features do not call each other: a step reads what earlier steps have left in the `Batch`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from silkline.model.checks import ChangeKind, Check
from silkline.model.fetches import Fetch, Lease, Outcome
from silkline.model.fingerprints import Kind
from silkline.model.links import MEDIA, Link, LinkCandidate
from silkline.model.urls import Url
from silkline.plugins import PageText
from silkline.stores.store import Transaction
from silkline.stores.stored_pages import DuplicateMark


@dataclass(slots=True, eq=False)
class FetchResult:
    """A link that was fetched, and what the steps have found out about it so far."""

    link: Link  # as it was just before its new state was written
    lease: Lease
    outcome: Outcome
    # Set by discovery.
    new_links: Sequence[int] = ()  # the ids of the accepted links that the crawl did not know
    # Set by change detection.
    check: Check | None = None  # None on the link's first fetch
    change: ChangeKind | None = None
    # Set by duplicate detection.
    copy: DuplicateMark | None = None
    is_novel: bool = False  # the page says something that its site had not said
    is_distinct: bool = False  # no other page of its site is a copy of it
    repeats: Url | None = None  # the page of its site that it is a copy of
    # Set by grading.
    value: float = 0.0  # from 0 to 1
    topic_text: PageText | None = None  # what the topic's classifier scored

    @property
    def is_first(self) -> bool:
        return self.check is None

    @property
    def is_copy(self) -> bool:
        """Whether the page is an exact or a near duplicate."""
        return self.copy is not None and self.copy.kind is not Kind.PARTIAL

    @property
    def is_gone(self) -> bool:
        """Whether the link had a page, and now has none at all."""
        return self.change is ChangeKind.REMOVED and not self.outcome.page

    @property
    def is_index(self) -> bool:
        reading = self.outcome.reading
        return reading.is_index if reading else self.link.is_index or bool(self.outcome.listing)

    @property
    def is_media(self) -> bool:
        return self.link.kind == MEDIA or bool(self.outcome.page and self.outcome.page.is_media)

    @property
    def will_be_retried(self) -> bool:
        return not self.outcome.page and self.outcome.retry is not None


@dataclass(slots=True)
class Batch:
    """The fetches of one transaction."""

    fetches: Sequence[Fetch]
    inconclusive: Sequence[Fetch] = ()  # those of `fetches` that are checks and showed nothing about their page
    ancestors: Mapping[int, Link] = field(default_factory=dict)  # by id: the pages that led to the fetched links
    results: Sequence[FetchResult] = ()  # without robots.txt, inconclusive checks and links that were put back
    last_cursor: int = 0  # the export cursor before this batch
    relabelled: dict[str, DuplicateMark | None] = field(
        default_factory=dict
    )  # by URL: earlier pages with a new verdict

    def results_with_pages_first(self) -> list[FetchResult]:
        """Return the results that say something about which pages are worth having. A first fetch of media does not."""
        results = [each for each in self.results if not (each.is_first and each.is_media)]
        return sorted(results, key=lambda each: not each.outcome.page)

    def results_to_learn_from(self) -> list[FetchResult]:
        """Return `results_with_pages_first`, without the failures that will be retried."""
        return [each for each in self.results_with_pages_first() if not each.will_be_retried]


Step = Callable[[Transaction, Batch], None]
"""One part of recording a batch. If the transaction is retried, every step runs again on a new `Batch`."""


class HookResult(NamedTuple):
    """What a link hook makes of some candidates."""

    changed: Sequence[LinkCandidate] = ()  # each replaces the candidate for its URL
    added: Sequence[LinkCandidate] = ()  # for other URLs; they pass through all hooks in turn


LinkHook = Callable[[Transaction, Sequence[LinkCandidate], Mapping[int, Link]], HookResult]
"""Reviews the candidates for links that are new or rejected, before they are stored. It gets their parents by id."""

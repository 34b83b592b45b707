"""What a feature offers to take part in recording: a step, or a link hook.

Fetches are recorded in batches, in three phases: their sites are updated, they are committed, and they are settled.
crawl/assembly.py lists the steps of each phase, and the hooks, in order. Features do not call each other: a step
reads what earlier steps have left in the `Batch`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from silkline.model.checks import ChangeKind, Check
from silkline.model.fetches import Fetch, Outcome
from silkline.model.fingerprints import Kind
from silkline.model.links import MEDIA, Link, LinkCandidate, Traffic
from silkline.model.urls import Url
from silkline.plugins import PageText
from silkline.stores.store import Store, Transaction
from silkline.stores.stored_pages import DuplicateMark


@dataclass(slots=True, eq=False)
class FetchResult:
    """A link that was fetched, and what the steps have found out about it so far."""

    link: Link  # as it was just before its new state was written
    outcome: Outcome
    traffic: Traffic
    set_cookies: bool = False  # its response did
    unsettled_id: int | None = None  # its row, if it was committed in an earlier transaction
    # Set by discovery.
    are_edges_followed: bool = False
    new_links: Sequence[int] = ()  # the ids of the accepted links that the crawl did not know
    # Why a commit rejected some of its links. Settling checks that another worker has not just changed that.
    sites_out_of_scope: Sequence[str] = ()
    traps: Sequence[int] = ()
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

    fetches: Sequence[Fetch] = ()  # none when settling has a transaction of its own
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


def update_sites(steps: Sequence[Step], transaction: Transaction, batch: Batch) -> None:
    """Run the site steps on those of the batch's fetches that have not had them. Their sites must be locked."""
    if fetches := [fetch for fetch in batch.fetches if not fetch.is_site_updated]:
        for step in steps:
            step(transaction, Batch(fetches))


class Phase:
    """Steps of recording that share a transaction. `after_rollback` drops what they have cached about the store."""

    def __init__(
        self,
        steps: Sequence[Step],
        after_commit: Callable[[Batch], None],
        after_rollback: Callable[[Transaction], None],
    ) -> None:
        self._steps = steps
        self._after_commit = after_commit
        self._after_rollback = after_rollback
        self._was_rolled_back = False

    def run(self, store: Store, make_batch: Callable[[Transaction], Batch | None]) -> bool:
        """Run the steps on a batch and commit, with retries. Return False if `make_batch` gave none."""
        if batch := store.with_retries(lambda: self._attempt(store, make_batch)):
            self._after_commit(batch)
        return batch is not None

    def _attempt(self, store: Store, make_batch: Callable[[Transaction], Batch | None]) -> Batch | None:
        # The server may have aborted the last attempt as idle, because a plugin was slow.
        with store.write(drafts=True, may_pause=self._was_rolled_back) as transaction:
            if self._was_rolled_back:
                self._after_rollback(transaction)
            self._was_rolled_back = True  # until the commit
            if batch := make_batch(transaction):
                for step in self._steps:
                    step(transaction, batch)
        self._was_rolled_back = False
        return batch


class HookResult(NamedTuple):
    """What a link hook makes of some candidates."""

    changed: Sequence[LinkCandidate] = ()  # each replaces the candidate for its URL
    added: Sequence[LinkCandidate] = ()  # for other URLs; they pass through all hooks in turn


LinkHook = Callable[[Transaction, Sequence[LinkCandidate], Mapping[int, Link]], HookResult]
"""Reviews the candidates for links that are new or rejected, before they are stored. It gets their parents by id."""

"""Learning which URL patterns gain by rendering, and choosing the samples that show it."""

import time
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import astuple, dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from silkline.content.shells import ShellGuess
from silkline.fetching.store_thread import StoreThread
from silkline.model.fetches import Lease
from silkline.model.url_patterns import PatternKey, pattern_keys
from silkline.model.urls import Url
from silkline.stores.store import Transaction

_PATIENCE = {ShellGuess.BLANK: 8, ShellGuess.SPARSE: 2, ShellGuess.FULL: 0}  # renderings in a row that may add nothing
_PATIENCE_FOR_A_GAIN, _MOST_EARNED_PATIENCE = 3, 10
_FIRST_SAMPLE = 3
_LONGEST_GAP_ON_SITE, _LONGEST_GAP = 100, 1000
_STALE_AFTER = 7 * 86400.0
_GAINS_OF_A_WHOLE_SITE = 3
_REREAD_AFTER = 60.0  # other workers learn too
_MOST_SUBJECTS, _MOST_PASSED = 20_000, 20_000


class RenderCause(StrEnum):
    """Why a page is rendered."""

    ALWAYS = "the crawl file says render: always"
    SHELL = "it looks like an empty shell"
    LEARNT = "rendering has added to pages like it"
    SAMPLE = "it was a sample of the pages with scripts"


@dataclass(slots=True)
class RenderStats:
    """Of the pages with one look, in one pattern or on one site."""

    gains: int = 0
    misses: int = 0  # since the last gain
    at: float = 0.0  # of the last rendering

    def note(self, gained: bool, now: float) -> None:
        self.gains, self.misses, self.at = self.gains + gained, 0 if gained else self.misses + 1, now

    def is_hopeful(self, patience: int) -> bool:
        return self.misses < patience + min(_PATIENCE_FOR_A_GAIN * self.gains, _MOST_EARNED_PATIENCE)

    def gap(self, growth: int, longest: int, now: float) -> int:
        """The pages from one sample to the next."""
        misses = min(self.misses, 10) if now - self.at < _STALE_AFTER else 0
        return min(_FIRST_SAMPLE * int(growth**misses), longest)


def is_worth_rendering(guess: ShellGuess, pattern: RenderStats, site: RenderStats) -> bool:
    """A pattern that was never tried goes by its site, except that a blank page is always worth a try."""
    if pattern.at or guess is ShellGuess.BLANK:
        return pattern.is_hopeful(_PATIENCE[guess])
    return site.is_hopeful(2 * _PATIENCE[guess])


@dataclass(slots=True)
class _Known:
    subject: PatternKey
    history: dict[str, Any] = field(default_factory=dict)
    read_at: float = float("-inf")
    passed: Counter[ShellGuess] = field(default_factory=Counter)  # pages since this worker last rendered one

    def record(self, guess: ShellGuess) -> RenderStats:
        return RenderStats(*self.history.get(guess, ()))


class _Passed(NamedTuple):
    """A page that was stored as it was served."""

    link: int
    pattern: PatternKey
    guess: ShellGuess


class RenderHistory:
    def __init__(self, store_thread: StoreThread) -> None:
        self._store_thread = store_thread
        self._known: dict[PatternKey, _Known] = {}
        self._passed: deque[_Passed] = deque(maxlen=_MOST_PASSED)

    async def cause_to_render(self, lease: Lease, guess: ShellGuess, *, may_sample: bool) -> RenderCause | None:
        pattern, site = self._pattern_and_site(lease.url)
        await self._refresh(site)
        if guess is not ShellGuess.FULL or site.record(guess).gains:  # most pages are spared this look-up
            await self._refresh(pattern)
        if is_worth_rendering(guess, pattern.record(guess), site.record(guess)):
            return RenderCause.LEARNT if guess is ShellGuess.FULL else RenderCause.SHELL
        pattern.passed[guess] += 1
        site.passed[guess] += 1
        if may_sample and _is_sample_due(guess, pattern, site):
            await self._refresh(pattern)
            if _is_sample_due(guess, pattern, site):
                pattern.passed[guess] = site.passed[guess] = 0
                return RenderCause.SAMPLE
        if lease.link and not lease.check:
            self._passed.append(_Passed(lease.link.id, pattern.subject, guess))
        return None

    async def learn(self, url: Url, guess: ShellGuess, *, added_text: bool, added_links: Sequence[Url] = ()) -> bool:
        """Gives whether that was a gain. Links that the crawl knows already, as a menu's are, are none."""
        pattern, site = self._pattern_and_site(url)

        def save(transaction: Transaction) -> bool:
            transaction.sites.open([url.site])
            gained = added_text or len(transaction.links.by_url(added_links)) < len(added_links)
            for known in (pattern, site):
                known.history = transaction.renderings.history(known.subject.id)
                (record := known.record(guess)).note(gained, transaction.now)
                known.history = known.history | {guess: astuple(record)}
                transaction.renderings.save(known.subject.id, known.history)
            return gained

        if gained := await self._store_thread.write(save):
            await self._go_back(guess, pattern, site)
        return gained

    async def _go_back(self, guess: ShellGuess, pattern: _Known, site: _Known) -> None:
        """Have the pages checked at once that went by before it was known that they need the browser."""
        key, all_of_site = site.subject.site, site.record(guess).gains >= _GAINS_OF_A_WHOLE_SITE
        alike = [each for each in self._passed if each.guess is guess and each.pattern.site == key]
        subjects = {each.pattern for each in alike if all_of_site and not self._of(each.pattern).record(guess).at}
        if not (ids := [each.link for each in alike if each.pattern == pattern.subject or each.pattern in subjects]):
            return

        def hasten(transaction: Transaction) -> set[int]:
            transaction.sites.open([key])
            checks = [check for check in transaction.checks.by_id(ids).values() if check.due_at is not None]
            for check in checks:
                check.due_at, check.etag, check.last_modified = 0.0, None, None
                transaction.sites[key].expect_check(0.0)
            transaction.checks.save(checks)
            return {check.link_id for check in checks}

        done = await self._store_thread.write(hasten)  # those that are not stored yet wait for the next gain
        self._passed = deque((each for each in self._passed if each.link not in done), _MOST_PASSED)

    def _pattern_and_site(self, url: Url) -> tuple[_Known, _Known]:
        if len(self._known) >= _MOST_SUBJECTS:
            self._known.clear()
        subjects = pattern_keys(url)
        return self._of(subjects[0]), self._of(subjects[-1])

    def _of(self, subject: PatternKey) -> _Known:
        return self._known.get(subject) or self._known.setdefault(subject, _Known(subject))

    async def _refresh(self, known: _Known) -> None:
        if time.monotonic() - known.read_at > _REREAD_AFTER:
            id = known.subject.id
            known.history = await self._store_thread.write(lambda transaction: transaction.renderings.history(id))
            known.read_at = time.monotonic()


def _is_sample_due(guess: ShellGuess, pattern: _Known, site: _Known) -> bool:
    """The site's own gap bounds the samples on a site of many small patterns."""
    now = time.time()
    if site.passed[guess] < site.record(guess).gap(3, _LONGEST_GAP_ON_SITE, now):
        return False
    return (
        pattern.passed[guess] >= pattern.record(guess).gap(10, _LONGEST_GAP, now) or site.passed[guess] >= _LONGEST_GAP
    )

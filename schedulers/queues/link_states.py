"""Ends the leases of a batch of fetches, and gives each link its new state."""

from collections.abc import Callable

from silkline.model.fetches import RETRY_WAITS, Fetch, Lease, Outcome
from silkline.model.links import MAX_REDIRECTS, Link, Retry, State
from silkline.recording import Batch, FetchResult
from silkline.stores import transitions
from silkline.stores.store import Transaction
from silkline.stores.transitions import LinkChange

_FAILURES_BEFORE_DEMOTION = 3  # in a row on a site; then other links go first, in case only these are broken
_LAST_PRIORITY = 2**30


def release_leases(transaction: Transaction, batch: Batch) -> None:
    """End the batch's leases. Drop any fetch whose lease was taken from this worker: another will repeat it."""
    held = transaction.leases.release(fetch.lease.token for fetch in batch.fetches)
    batch.fetches = [fetch for fetch in batch.fetches if fetch.lease.token in held]
    batch.inconclusive = [fetch for fetch in batch.fetches if fetch.is_inconclusive]


class LinkStates:
    """Applies the transition that each fetch's outcome calls for.

    A watching run has no next run to leave failed links to. `retry_wait` returns the seconds until it tries one
    again, by the number of such retries so far, and None in a run that does not watch.
    """

    def __init__(self, retry_wait: Callable[[int], float | None]) -> None:
        self._retry_wait = retry_wait

    def update(self, transaction: Transaction, batch: Batch) -> None:
        """Write the links' states, and fill `batch.results`."""
        changes = [
            transitions.note_failed_check(fetch.lease.link, f"its last check failed: {fetch.outcome.reason}")
            for fetch in batch.inconclusive
            if fetch.lease.link and fetch.outcome.state is not State.QUEUED
        ]
        inconclusive = {fetch.lease.token for fetch in batch.inconclusive}
        fetches = {f.lease.link.id: f for f in batch.fetches if f.lease.link and f.lease.token not in inconclusive}
        links = transaction.links.lock(fetches)  # read again: a shorter route may have been found during the fetch
        results = []
        for id, fetch in fetches.items():
            link, outcome = links[id], fetch.outcome
            if outcome.state is State.REDIRECTED and len(link.via) >= MAX_REDIRECTS:
                outcome = Outcome(State.FAILED, f"more than {MAX_REDIRECTS} redirects in a row")
            changes.append(self._transition(transaction, link, Fetch(fetch.lease, outcome)))
            if outcome.state is not State.QUEUED and not link.request:
                set_cookies = bool(fetch.lease.download and fetch.lease.download.cookies_set)
                results.append(FetchResult(link, outcome, fetch.lease.traffic, set_cookies))
        transaction.links.apply(changes)
        batch.results = results

    def _transition(self, transaction: Transaction, link: Link, fetch: Fetch) -> LinkChange:
        lease, outcome, now = fetch.lease, fetch.outcome, transaction.now
        if outcome.state is State.QUEUED:
            return transitions.put_back(link)
        if outcome.retry is Retry.SOON and link.attempts < len(RETRY_WAITS):
            change = transitions.retry(link, outcome.reason, now + RETRY_WAITS[link.attempts])
            if transaction.sites[lease.site].failures >= _FAILURES_BEFORE_DEMOTION and not link.attempts:
                change |= transitions.update(link, priority=_LAST_PRIORITY)
        else:
            change = self._finish(now, link, lease, outcome)
        if lease.download:
            change |= transitions.update(link, http_status=lease.download.status, fetched_at=now)
        return change

    def _finish(self, now: float, link: Link, lease: Lease, outcome: Outcome) -> LinkChange:
        reason, retry, due_at, attempts = outcome.reason, outcome.retry, None, 0
        if retry is Retry.SOON:
            reason, retry = f"{reason}, on {link.attempts + 1} tries", Retry.NEXT_RUN
        elif retry is Retry.NEW_ROBOTS:
            due_at = lease.robots.expires_at
        elif outcome.state is State.FAILED and link.depth == 0:  # the user expects each run to try the seeds
            retry = Retry.NEXT_RUN
        if retry is Retry.NEXT_RUN and (wait := self._retry_wait(max(link.attempts - len(RETRY_WAITS), 0))) is not None:
            due_at, attempts = now + wait, link.attempts + 1
        return transitions.finish(
            link, outcome.state, reason, outcome.code, retry=retry, due_at=due_at, attempts=attempts
        )

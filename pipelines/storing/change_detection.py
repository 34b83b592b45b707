"""Telling what a check has found, and logging new, changed and removed pages."""

from collections.abc import Mapping

from silkline.content.plain_text import text_diff
from silkline.model import statuses
from silkline.model.checks import ChangeKind, Check
from silkline.model.fetches import Fetch, Lease, Outcome
from silkline.model.links import Link, State
from silkline.model.pages import Page
from silkline.model.readings import Reading
from silkline.stores.store import Transaction
from silkline.text import hash64

_MISSING = 1  # the digest of every soft 404, whatever its words
_TEMPORARY_FOR = 2  # checks; then the redirect is taken at its word


def digest_of(page: Page, reading: Reading | None) -> int:
    """What counts as a change: the main text and fields of a page, and the set of links of an index page."""
    if "soft_404" in page.labels:
        return _MISSING
    if reading and reading.is_index:
        said = repr(sorted(url.key for url in reading.links))
    else:
        said = page.text + repr(sorted(page.fields.items()))
    return hash64(said + "cloaking" * ("cloaking" in page.labels))


def without_unchanged_page(lease: Lease, outcome: Outcome) -> Outcome:
    if lease.check and outcome.page and digest_of(outcome.page, outcome.reading) == lease.check.digest:
        return Outcome(State.STORED, "checked, and unchanged", edges=outcome.edges, headers=outcome.page.validators)
    return outcome


def is_inconclusive(lease: Lease, outcome: Outcome) -> bool:
    """Whether a check has shown nothing about its page, which then stays as it is."""
    if lease.check is None:
        return False
    status = lease.download and lease.download.status
    is_detour = (
        status in statuses.TEMPORARY_REDIRECT and _has_page(lease.check) and lease.check.redirects < _TEMPORARY_FOR
    )
    return outcome.state is State.QUEUED or outcome.retry is not None or is_detour


def differences(outcomes: Mapping[Link, Outcome], checks: Mapping[int, Check]) -> dict[Link, ChangeKind]:
    """For each fetch that has made one."""
    found = {}
    for link, outcome in outcomes.items():
        had_page = link.id in checks and _has_page(checks[link.id])
        if outcome.page and "soft_404" not in outcome.page.labels:
            found[link] = ChangeKind.CHANGED if had_page else ChangeKind.NEW
        elif had_page and (outcome.page or outcome.state is not State.STORED) and not outcome.retry:
            found[link] = ChangeKind.REMOVED
    return found


def _has_page(check: Check) -> bool:
    return check.digest not in (None, _MISSING)


def log_changes(transaction: Transaction, found: Mapping[Link, ChangeKind], outcomes: Mapping[Link, Outcome]) -> None:
    """Call it before the new versions are stored."""
    old = transaction.pages.texts([link.id for link, change in found.items() if change is ChangeKind.CHANGED])
    transaction.changes.add(
        (
            link.id,
            change,
            text_diff(old[link.id], page.text) if link.id in old and (page := outcomes[link].page) else None,
        )
        for link, change in found.items()
    )


class ChangePipeline:
    def process_item(self, item: Fetch) -> Fetch:
        item.outcome = without_unchanged_page(item.lease, item.outcome)
        return item

"""Detects new, changed and removed pages, and logs them."""

from silkline.content.plain_text import text_diff
from silkline.model.checks import ChangeKind
from silkline.model.fetches import Outcome
from silkline.model.links import State
from silkline.recording import Batch, FetchResult
from silkline.stores.store import Transaction


def log_changes(transaction: Transaction, batch: Batch) -> None:
    """Set `check` and `change` on each result, and log the changes. Must run before the new versions are stored."""
    if not batch.results:
        return
    checks = transaction.checks.by_id(each.link.id for each in batch.results)
    for result in batch.results:
        result.check = checks.get(result.link.id)
        result.change = _change_in(result)
    old_texts = transaction.pages.texts([each.link.id for each in batch.results if each.change is ChangeKind.CHANGED])
    transaction.changes.add(
        (each.link.id, each.change, _diff(old_texts.get(each.link.id), each.outcome))
        for each in batch.results
        if each.change
    )


def _change_in(result: FetchResult) -> ChangeKind | None:
    outcome, had_page = result.outcome, result.check is not None and result.check.has_page
    if outcome.page and "soft_404" not in outcome.page.labels:
        return ChangeKind.CHANGED if had_page else ChangeKind.NEW
    if had_page and (outcome.page or outcome.state is not State.STORED) and not outcome.retry:
        return ChangeKind.REMOVED
    return None


def _diff(old_text: str | None, outcome: Outcome) -> str | None:
    return text_diff(old_text, outcome.page.text) if old_text is not None and outcome.page else None

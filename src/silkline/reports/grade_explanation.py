"""Explains a link's priority and revisit schedule, as part of `silkline explain`."""

from random import Random
from typing import Any

from silkline.model.links import JUNK_PRIORITY, Link, State, Traffic
from silkline.model.pages import iso_time
from silkline.rules.crawl_file import CrawlFile
from silkline.schedulers.grading.learning import LinkLearner
from silkline.schedulers.grading.link_evidence import unpack_evidence
from silkline.schedulers.queues.levels import LEVELS, level_of
from silkline.schedulers.revisits.planner import change_rate
from silkline.stores.store import Transaction

_SECONDS_PER_DAY = 86400


def explain_grade(crawl_file: CrawlFile, transaction: Transaction, link: Link) -> dict[str, Any]:
    """Return the link's traffic type, priority, rank and revisit schedule. Empty for a rejected link."""
    if link.state is State.REJECTED:
        return {}
    record: dict[str, Any] = {"traffic": Traffic.FRESHNESS_GET if link.fresh else Traffic.COVERAGE_GET}
    if crawl_file.options.order == "graded":
        record |= {
            "level": level_of(link.priority) + 1,
            "levels": LEVELS,
            "evidence": _evidence(crawl_file, transaction, link),
        }
    elif crawl_file.options.order == "pagerank":
        record["importance"] = 1.0 if link.depth == 0 else link.cash and float(f"{link.cash:.3g}")
    if link.evidence:
        record["parents"] = unpack_evidence(link.evidence).parents
    record |= _explain_rank(transaction, link)
    if check := transaction.checks.by_id([link.id]).get(link.id):
        record |= {
            "traffic": check.traffic,
            "worth": None if link.value is None else round(link.value, 2),
            "changes_a_day": float(f"{_SECONDS_PER_DAY * change_rate(crawl_file, transaction, link.url, check):.3g}"),
        }
        if check.due_at is not None and link.depth is not None:
            record["next_visit"] = iso_time(max(check.due_at, check.visited_at))
    return record


def _explain_rank(transaction: Transaction, link: Link) -> dict[str, Any]:
    """Return the link's scores from the last ranking. A link that was still queued then has only a standing."""
    if not (rank := transaction.ranks.of(link.id)):
        return {}
    scores = {"pagerank": rank.pagerank or None, "topical": rank.topical, "standing": rank.standing}
    return {name: float(f"{score:.4g}") for name, score in scores.items() if score is not None}


def _evidence(crawl_file: CrawlFile, transaction: Transaction, link: Link) -> list[str]:
    if link.priority >= JUNK_PRIORITY:
        return ["its URL pattern gives mostly junk, or its site keeps failing on it"]
    if link.via or not link.parent_id:
        return ["seeds, examples and the targets of redirects go first"]
    return LinkLearner(crawl_file, Random()).explain(transaction, link)

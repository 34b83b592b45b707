"""The part of `silkline explain` that says where a link stands in the schedule."""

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

_DAY = 86400


def about_grade(crawl_file: CrawlFile, transaction: Transaction, link: Link) -> dict[str, Any]:
    if link.state is State.REJECTED:
        return {}
    about: dict[str, Any] = {"traffic": Traffic.FRESHNESS_GET if link.fresh else Traffic.COVERAGE_GET}
    if crawl_file.options.order == "graded":
        about |= {
            "level": level_of(link.priority) + 1,
            "levels": LEVELS,
            "evidence": _evidence(crawl_file, transaction, link),
        }
    elif crawl_file.options.order == "pagerank":
        about["importance"] = 1.0 if link.depth == 0 else link.cash and float(f"{link.cash:.3g}")
    if link.evidence:
        about["parents"] = unpack_evidence(link.evidence).parents
    about |= _about_rank(transaction, link)
    if check := transaction.checks.by_id([link.id]).get(link.id):
        about |= {
            "traffic": check.traffic,
            "worth": None if link.value is None else round(link.value, 2),
            "changes_a_day": float(f"{_DAY * change_rate(crawl_file, transaction, link.url, check):.3g}"),
        }
        if check.due_at is not None and link.depth is not None:
            about["next_visit"] = iso_time(max(check.due_at, check.visited_at))
    return about


def _about_rank(transaction: Transaction, link: Link) -> dict[str, Any]:
    """As of the last ranking. A link that was waiting then has only a standing."""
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

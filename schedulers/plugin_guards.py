"""Wraps the scheduling plugins so that they cannot stop a crawl.

A call that fails returns a fallback value. Each plugin's first failure is logged as a warning.
"""

import logging
from collections.abc import Sequence
from math import isnan
from typing import Any

from silkline.errors import describe
from silkline.model.pages import ON_TOPIC
from silkline.plugins import LinkScorer, PageClassifier, PageText, PendingLink, RevisitPolicy, Topic, VisitedPage
from silkline.rules.plugin_loader import Loaded

logger = logging.getLogger(__name__)


class GuardedPolicy:
    """A revisit policy plugin that falls back to another policy on error."""

    def __init__(self, loaded: Loaded[RevisitPolicy], fallback: RevisitPolicy) -> None:
        self._fallback = fallback
        self._loaded = loaded

    def interval(self, page: VisitedPage) -> float:
        try:
            return _checked_number(self._loaded.plugin.interval(page))
        except (Exception, SystemExit) as error:
            _log_failure(self._loaded, "revisit policy", error, "the built-in one plans that page")
            return self._fallback.interval(page)


class GuardedClassifier:
    """A page classifier plugin that falls back to the relevance `ON_TOPIC` on error."""

    def __init__(self, loaded: Loaded[PageClassifier]) -> None:
        self._loaded = loaded

    def fit(self, topic: Topic, sample: Sequence[PageText]) -> None:
        try:
            self._loaded.plugin.fit(topic, sample)
        except (Exception, SystemExit) as error:
            _log_failure(self._loaded, "page classifier", error, "it goes on as it was")

    def relevance(self, pages: Sequence[PageText]) -> list[float]:
        try:
            return _checked_scores(self._loaded.plugin.relevance(pages), len(pages)) if pages else []
        except (Exception, SystemExit) as error:
            _log_failure(
                self._loaded, "page classifier", error, f"the page gets {ON_TOPIC}, and so stays in the export"
            )
            return [ON_TOPIC] * len(pages)


class GuardedScorer:
    """A link scorer plugin that falls back to another scorer on error."""

    def __init__(self, loaded: Loaded[LinkScorer], fallback: LinkScorer) -> None:
        self._fallback = fallback
        self._loaded = loaded

    def score(self, links: Sequence[PendingLink]) -> list[float]:
        try:
            return _checked_scores(self._loaded.plugin.score(links), len(links))
        except (Exception, SystemExit) as error:
            _log_failure(self._loaded, "link scorer", error, "those links are graded by their URL patterns")
            return list(self._fallback.score(links))

    def learn(self, links: Sequence[PendingLink], values: Sequence[float]) -> None:
        self._call_if_defined("learn", links, values)

    def explain(self, link: PendingLink) -> list[str]:
        return list(map(str, self._call_if_defined("explain", link) or [f"graded by {self._loaded.name}"]))

    def _call_if_defined(self, method: str, *arguments: object) -> Any:
        try:
            return getattr(self._loaded.plugin, method)(*arguments) if hasattr(self._loaded.plugin, method) else None
        except (Exception, SystemExit) as error:
            _log_failure(self._loaded, "link scorer", error, "that call is passed over")
            return None


def _checked_scores(values: Sequence[float], count: int) -> list[float]:
    """Check that there are `count` numbers, and clamp each between 0 and 1."""
    if len(scores := [min(max(_checked_number(value), 0.0), 1.0) for value in values]) != count:
        raise ValueError(f"it gave {len(scores)} numbers, not {count}")
    return scores


def _checked_number(value: float) -> float:
    if isinstance(value, str) or isnan(value):
        raise ValueError(f"{value!r} is not a number")
    return float(value)


def _log_failure(loaded: Loaded[Any], kind: str, error: BaseException, consequence: str) -> None:
    loaded.faults += 1
    if loaded.faults == 1:
        logger.warning(
            "The %s %s failed with %s. Whenever it does, %s.", kind, loaded.name, describe(error), consequence
        )
    logger.debug("The %s %s failed", kind, loaded.name, exc_info=error)

"""Plugins that give numbers, kept from stopping a crawl. A fault costs that one answer, and is logged once."""

import logging
from math import isnan
from typing import Any

from silkline.errors import describe
from silkline.plugins import RevisitPolicy, VisitedPage
from silkline.rules.plugin_loader import Loaded
from silkline.scoring.revisit_policy import ChkPolicy

logger = logging.getLogger(__name__)


class GuardedPolicy:
    def __init__(self, loaded: Loaded[RevisitPolicy]) -> None:
        self._loaded = loaded

    def interval(self, page: VisitedPage) -> float:
        try:
            return _number(self._loaded.plugin.interval(page))
        except (Exception, SystemExit) as error:
            _note_fault(self._loaded, "revisit policy", error, "the built-in one plans that page")
            return ChkPolicy().interval(page)


def _number(value: float) -> float:
    if isinstance(value, str) or isnan(value):
        raise ValueError(f"{value!r} is not a number")
    return float(value)


def _note_fault(loaded: Loaded[Any], kind: str, error: BaseException, instead: str) -> None:
    loaded.faults += 1
    if loaded.faults == 1:
        logger.warning("The %s %s failed with %s. Whenever it does, %s.", kind, loaded.name, describe(error), instead)
    logger.debug("The %s %s failed", kind, loaded.name, exc_info=error)

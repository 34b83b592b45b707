"""Caches each origin's robots.txt, so that it is read from the store and parsed once."""

from typing import NamedTuple

from silkline.model.fetches import RobotsFile
from silkline.model.robots_txt import RobotsRules
from silkline.stores.store import Transaction

_MAX_BYTES = 4_000_000  # of raw files; their parsed rules take about ten times as much
_ENTRY_OVERHEAD_BYTES = 200


class ParsedRobots(NamedTuple):
    """A stored robots.txt and its parsed rules."""

    file: RobotsFile
    rules: RobotsRules | None  # None while the file has never been read

    @property
    def crawl_delay(self) -> float:
        return self.rules.crawl_delay if self.rules else 0.0


_ALLOWS_ALL = ParsedRobots(RobotsFile("", float("inf"), b""), RobotsRules(b"", ""))


class RobotsCache:
    """Holds parsed robots.txt files until they expire. It is cleared when it grows too large."""

    def __init__(self, *, obeyed: bool) -> None:
        self._obeyed = obeyed  # only a Scrapy project with its own spiders can choose not to
        self._entries: dict[str, ParsedRobots] = {}
        self._bytes = 0

    def get(self, transaction: Transaction, origin: str, token: str) -> ParsedRobots:
        known = self._entries.get(origin) if self._obeyed else _ALLOWS_ALL
        if known and known.file.expires_at > transaction.now:
            return known
        file = transaction.robots.get(origin)
        if file.body is None:
            return ParsedRobots(file, None)
        if self._bytes > _MAX_BYTES:
            self._entries.clear()
            self._bytes = 0
        self._bytes += len(file.body) + _ENTRY_OVERHEAD_BYTES
        self._entries[origin] = ParsedRobots(file, RobotsRules(file.body, token))
        return self._entries[origin]

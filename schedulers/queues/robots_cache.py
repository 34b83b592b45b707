"""Each origin's robots.txt, read from the store and parsed once."""

from typing import NamedTuple

from silkline.model.fetches import RobotsFile
from silkline.model.robots_txt import RobotsRules
from silkline.stores.store import Transaction

_MOST_BYTES = 4_000_000  # of files; their parsed rules take some ten times as much
_BYTES_AN_ENTRY = 200


class Robots(NamedTuple):
    file: RobotsFile
    rules: RobotsRules | None  # None while the file has never been read

    @property
    def crawl_delay(self) -> float:
        return self.rules.crawl_delay if self.rules else 0.0


_ALLOWS_ALL = Robots(RobotsFile("", float("inf"), b""), RobotsRules(b"", ""))


class RobotsCache:
    def __init__(self, *, obeyed: bool) -> None:
        self._obeyed = obeyed  # only a Scrapy project with its own spiders can choose not to
        self._entries: dict[str, Robots] = {}
        self._bytes = 0

    def get(self, transaction: Transaction, origin: str, token: str) -> Robots:
        known = self._entries.get(origin) if self._obeyed else _ALLOWS_ALL
        if known and known.file.expires_at > transaction.now:
            return known
        file = transaction.robots.get(origin)
        if file.body is None:
            return Robots(file, None)
        if self._bytes > _MOST_BYTES:
            self._entries.clear()
            self._bytes = 0
        self._bytes += len(file.body) + _BYTES_AN_ENTRY
        self._entries[origin] = Robots(file, RobotsRules(file.body, token))
        return self._entries[origin]

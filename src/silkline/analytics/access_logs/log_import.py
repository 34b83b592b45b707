"""Imports an access log into the store, in batches of page views."""

from collections import Counter
from functools import partial
from pathlib import Path

from silkline.analytics.access_logs.log_files import DamagedLog, read_log
from silkline.analytics.access_logs.log_lines import LogEntry
from silkline.analytics.access_logs.page_views import SkipReason, anonymise_url, is_robots_txt, viewed_url
from silkline.model.sessions import salted_hash
from silkline.model.urls import Url
from silkline.stores.store import Store
from silkline.stores.usage_log import ROBOTS_TXT, LoggedUrl, PageView

_VIEWS_PER_BATCH = 5000
_MAX_RECENT_KEYS = 20_000  # at least _VIEWS_PER_BATCH, or one statement could insert the same line twice
_FIRST_SECOND_OFFSET = 1_000_000  # sorts the views of a file's first second after the previous file's
_MAX_SAMPLED_VIEWS = 10_000
_MIN_SAMPLED_VIEWS = 50
_MAX_CLIENTS_PER_VISITOR = 5  # a phone changes its address, but most visitors keep theirs


class CookieSample:
    """Checks whether the cookie taken from a log behaves like a visitor id.

    Compares the numbers of distinct cookies and distinct clients in the first views. A client is an address and a user
    agent.
    """

    def __init__(self) -> None:
        self._views = 0
        self._cookies: set[int] = set()
        self._clients: set[int] = set()

    def add(self, view: LogEntry) -> None:
        if view.cookie and self._views < _MAX_SAMPLED_VIEWS:
            self._views += 1
            self._cookies.add(hash(view.cookie))
            self._clients.add(hash((view.address, view.agent)))

    def warning(self) -> str | None:
        """Return what is wrong with the cookie, worded to complete a sentence, or None."""
        cookies, clients = len(self._cookies), len(self._clients)
        if self._views < _MIN_SAMPLED_VIEWS:
            return None
        if clients > _MAX_CLIENTS_PER_VISITOR * cookies:
            return "is shared by many addresses, so that different people count as one visitor"
        if cookies > 0.9 * self._views and clients < cookies / 2:
            return "changes with nearly every request, so that each view counts as a new visitor"
        return None


class _RecentCounts:
    """Counts recent keys in bounded memory.

    That is enough here: identical lines, and lines of the same second, are close together in a log.
    """

    def __init__(self) -> None:
        self._older: dict[int, int] = {}
        self._newer: dict[int, int] = {}

    def count(self, key: int) -> int:
        """Count `key` once more, and return its previous count."""
        if len(self._newer) == _MAX_RECENT_KEYS:
            self._older, self._newer = self._newer, {}
        before = self._newer.get(key) or self._older.get(key, 0)
        self._newer[key] = before + 1
        return before


class LogImport:
    """The import of one log file. It is idempotent, so an interrupted import can simply be run again."""

    def __init__(self, store: Store, site: Url, cookie_name: str | None) -> None:
        self.counts = Counter(dict.fromkeys(["lines", "views", "new", "with_cookie", *map(str, SkipReason)], 0))
        self.problem: str | None = None
        self.cookies = CookieSample()
        # Whether the crawl knows any URL in the first batch of views; None if there are no views.
        self.has_known_url: bool | None = None
        self._store, self._site, self._cookie_name = store, site, cookie_name
        self._lines, self._seconds = _RecentCounts(), _RecentCounts()
        self._first_second: int | None = None
        self._views: list[PageView] = []
        self._urls: dict[int, Url] = {}
        with store.read() as transaction:
            self._salt = transaction.usage.salt

    def read(self, path: Path) -> None:
        """Import the file. Damage to the file is reported in `problem`, and the lines before it are kept."""
        try:
            for line, entry in read_log(path, self._cookie_name):
                self.counts["lines"] += 1
                if entry:
                    self._add_entry(line, entry)
                else:
                    self.counts[SkipReason.BAD] += 1
                if len(self._views) == _VIEWS_PER_BATCH:
                    self._flush()
        except DamagedLog as error:
            self.problem = str(error)
        self._flush()

    def _add_entry(self, line: str, entry: LogEntry) -> None:
        self._first_second = self._first_second or entry.at
        url = viewed_url(entry, self._site)
        if isinstance(url, SkipReason):
            self.counts[url] += 1
            return
        if is_robots_txt(url):
            key = ROBOTS_TXT
            self.counts[SkipReason.ROBOTS] += 1
        else:
            key, self._urls[url.key] = url.key, url
            self.counts["views"] += 1
            self.counts["with_cookie"] += bool(entry.cookie)
            self.cookies.add(entry)
        identity = salted_hash(self._salt, line)
        if repeats := self._lines.count(identity):
            identity = salted_hash(self._salt, f"{line}\n{repeats}")
        # A log can be rotated in the middle of a second.
        position = self._seconds.count(entry.at) + _FIRST_SECOND_OFFSET * (entry.at == self._first_second)
        visitor = salted_hash(self._salt, entry.cookie or f"{entry.address}\n{entry.agent}")
        self._views.append(PageView(entry.at, identity, position, visitor, key))

    def _flush(self) -> None:
        anonymised = {key: anonymise_url(url) for key, url in self._urls.items()}
        urls = [LoggedUrl(key, url.site, url.href, url.key) for key, url in anonymised.items()]
        self.counts["new"] += self._store.with_retries(partial(self._save, urls))
        if urls and self.has_known_url is None:
            with self._store.read() as transaction:
                self.has_known_url = transaction.usage.is_any_known(set(anonymised))
        self._views, self._urls = [], {}

    def _save(self, urls: list[LoggedUrl]) -> int:
        with self._store.write() as transaction:
            return transaction.usage.add(self._views, urls)

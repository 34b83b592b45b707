"""Bringing an access log into the store, a few thousand page views at a time."""

from collections import Counter
from functools import partial
from pathlib import Path

from silkline.analytics.access_logs.cookie_sample import CookieSample
from silkline.analytics.access_logs.log_files import DamagedLog, read_log
from silkline.analytics.access_logs.log_lines import Request
from silkline.analytics.access_logs.page_views import LeftOut, impersonal, is_robots_txt, viewed_url
from silkline.model.sessions import salted
from silkline.model.urls import Url
from silkline.stores.store import Store
from silkline.stores.usage_log import ROBOTS_TXT, LoggedUrl, View

_VIEWS_AT_ONCE = 5000
_REMEMBERED = 20_000  # no fewer than are saved at once, or one statement could meet a line twice
_AFTER_THE_FILE_BEFORE = 1_000_000


class _RecentCounts:
    """Counts in bounded memory. Equal lines, and lines of one second, stand near each other in a log."""

    def __init__(self) -> None:
        self._older: dict[int, int] = {}
        self._newer: dict[int, int] = {}

    def count(self, key: int) -> int:
        """Gives how often it was met before."""
        if len(self._newer) == _REMEMBERED:
            self._older, self._newer = self._newer, {}
        before = self._newer.get(key) or self._older.get(key, 0)
        self._newer[key] = before + 1
        return before


class LogImport:
    """Of one file. It can be stopped at any point, and run again."""

    def __init__(self, store: Store, site: Url, cookie_name: str | None) -> None:
        self.counts = Counter(dict.fromkeys(["lines", "views", "new", "with_cookie", *map(str, LeftOut)], 0))
        self.problem: str | None = None
        self.cookies = CookieSample()
        self.meets_the_crawl: bool | None = None  # whether the crawl knows a URL of the first views; None without any
        self._store, self._site, self._cookie_name = store, site, cookie_name
        self._lines, self._seconds = _RecentCounts(), _RecentCounts()
        self._first_second: int | None = None
        self._views: list[View] = []
        self._urls: dict[int, Url] = {}
        with store.read() as transaction:
            self._salt = transaction.usage.salt

    def read(self, path: Path) -> None:
        try:
            for line, request in read_log(path, self._cookie_name):
                self.counts["lines"] += 1
                if request:
                    self._take(line, request)
                else:
                    self.counts[LeftOut.BAD] += 1
                if len(self._views) == _VIEWS_AT_ONCE:
                    self._flush()
        except DamagedLog as error:
            self.problem = str(error)
        self._flush()

    def _take(self, line: str, request: Request) -> None:
        self._first_second = self._first_second or request.at
        url = viewed_url(request, self._site)
        if isinstance(url, LeftOut):
            self.counts[url] += 1
            return
        if is_robots_txt(url):
            key = ROBOTS_TXT
            self.counts[LeftOut.ROBOTS] += 1
        else:
            key, self._urls[url.key] = url.key, url
            self.counts["views"] += 1
            self.counts["with_cookie"] += bool(request.cookie)
            self.cookies.add(request)
        identity = salted(self._salt, line)
        if repeats := self._lines.count(identity):
            identity = salted(self._salt, f"{line}\n{repeats}")
        # A log can be rotated in the middle of a second.
        position = self._seconds.count(request.at) + _AFTER_THE_FILE_BEFORE * (request.at == self._first_second)
        visitor = salted(self._salt, request.cookie or f"{request.address}\n{request.agent}")
        self._views.append(View(request.at, identity, position, visitor, key))

    def _flush(self) -> None:
        kept = {key: impersonal(url) for key, url in self._urls.items()}
        urls = [LoggedUrl(key, url.site, url.href, url.key) for key, url in kept.items()]
        self.counts["new"] += self._store.with_retries(partial(self._save, urls))
        if urls and self.meets_the_crawl is None:
            with self._store.read() as transaction:
                self.meets_the_crawl = transaction.usage.is_any_known(set(kept))
        self._views, self._urls = [], {}

    def _save(self, urls: list[LoggedUrl]) -> int:
        with self._store.write() as transaction:
            return transaction.usage.add(self._views, urls)

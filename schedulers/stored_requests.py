"""Keeps own requests, those that the user's code makes, as rows of the link store."""

import logging
import secrets
from collections import Counter
from hashlib import blake2b

from scrapy import Request
from scrapy.crawler import Crawler

from silkline.errors import describe
from silkline.fetching.request_meta import DUPLICATE_SCOPE, LEASE, PARENT
from silkline.model.fetches import Lease, NoPage, Outcome
from silkline.model.links import LinkCandidate, Retry, State, Verdict
from silkline.model.urls import Url
from silkline.schedulers.request_json import from_json, to_json

logger = logging.getLogger(__name__)

_IN_MEMORY = "null"
_SCHEDULED = Verdict(True, "scheduled by the spider")


class StoredRequests:
    """Converts between requests and links. A link's key is its request's fingerprint, so the store drops duplicates.

    Start requests come again in each run. Unless `repeats_start_requests`, they are duplicates even with `dont_filter`.
    """

    def __init__(self, crawler: Crawler, *, repeats_start_requests: bool) -> None:
        assert crawler.spider
        self._crawler = crawler
        self._spider = crawler.spider
        self._repeats_start_requests = repeats_start_requests
        self._repeat_salt = secrets.token_bytes(16) if repeats_start_requests else b""
        self._start_request_counts: Counter[bytes] = Counter()
        self._in_memory: dict[int, Request] = {}
        self._warned: set[str] = set()

    def candidate_for(
        self, request: Request, url: Url, *, depth: int, priority: int, repeat_id: bytes | None = None
    ) -> LinkCandidate:
        """`repeat_id` identifies a `dont_filter` request that comes again in each run, as a start request does."""
        identity = self._repeat_salt + repeat_id if repeat_id else self._identity(request)
        key = int.from_bytes(blake2b(identity, digest_size=8).digest(), signed=True)
        return LinkCandidate(url._replace(key=key), _SCHEDULED, depth, priority, request=self._serialize(request, key))

    def restore(self, lease: Lease) -> Request:
        """Return the leased link's request. Raise NoPage if it cannot be had."""
        assert lease.link
        if (stored := lease.link.request or _IN_MEMORY) != _IN_MEMORY:
            try:
                return from_json(stored, self._spider)
            except Exception as error:
                raise NoPage(State.FAILED, f"it could not be restored: {describe(error)}", Retry.NEXT_RUN) from None
        if request := self._in_memory.get(lease.url.key):
            return request.copy()
        # As a rejected link, it is queued again if the spider yields it again.
        self._warn_once(lease.url.href, "is lost", "it was only in the memory of another process")
        raise NoPage(State.REJECTED, "it was only in the memory of another process")

    def finish(self, lease: Lease, outcome: Outcome) -> None:
        """Note how a leased request has ended."""
        if outcome.retry is Retry.NEXT_RUN:
            self._warn_once(lease.url.href, "is left for the next run", outcome.reason)
        if outcome.state is not State.QUEUED:
            self._in_memory.pop(lease.url.key, None)

    def _identity(self, request: Request) -> bytes:
        """Return the bytes by which duplicate requests are detected."""
        if request.dont_filter and (self._repeats_start_requests or not is_start_request(request)):
            return secrets.token_bytes(16)
        scope: str = request.meta.get(DUPLICATE_SCOPE, "")
        fingerprint = self._crawler.request_fingerprinter.fingerprint(request) + scope.encode()
        if request.dont_filter:
            self._start_request_counts[fingerprint] += 1
            return b"%d %s" % (self._start_request_counts[fingerprint], fingerprint)
        return fingerprint

    def _serialize(self, request: Request, key: int) -> str:
        """Return the request as JSON. If it has no JSON form, keep it in memory and return a placeholder."""
        try:
            return to_json(request, self._spider)
        except ValueError as error:
            self._warn_once(request.url, "is kept in memory only, and will not outlive this process", str(error))
            self._in_memory[key] = copy = request.copy()
            for name in (LEASE, PARENT):  # each holds a whole page
                copy.meta.pop(name, None)
            return _IN_MEMORY

    def _warn_once(self, url: str, what: str, cause: str) -> None:
        if (kind := what + cause.partition(" at 0x")[0]) not in self._warned:
            self._warned.add(kind)
            logger.warning("The request for %s %s: %s. Others like it are not reported.", url, what, cause)


def is_start_request(request: Request) -> bool:
    """Return True for a request from `start()`, but not for its retry or redirect."""
    return bool(request.meta.get("is_start_request")) and LEASE not in request.meta

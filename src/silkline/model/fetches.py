"""The types that describe one fetch, from its lease to its outcome."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from silkline.errors import describe
from silkline.model import statuses
from silkline.model.checks import Check, digest_of
from silkline.model.fingerprints import Fingerprint
from silkline.model.links import Edge, Link, Listing, ReasonCode, Relation, Retry, State, Traffic
from silkline.model.pages import Page
from silkline.model.readings import Reading
from silkline.model.robots_txt import MAX_ROBOTS_BYTES, RobotsRules
from silkline.model.stored_cookies import Cookie
from silkline.model.urls import Url, split

logger = logging.getLogger(__name__)

RETRY_WAITS = (1.0, 3.0, 9.0)
"""Seconds before each retry of a transient failure."""

SILENT_SECONDS = 20.0
"""A worker whose heartbeat is older than this counts as dead, and loses its leases."""

_TEMPORARY_REDIRECT_CHECKS = 2  # after this many checks, a temporary redirect counts as permanent


@dataclass(frozen=True, slots=True)
class RobotsFile:
    """An origin's cached robots.txt, and the state of any attempt to fetch it."""

    origin: str
    expires_at: float  # when to fetch it next
    body: bytes | None = None  # None until it has been fetched successfully
    problem: str | None = None  # why the last attempt failed
    attempts: int = 0  # consecutive failed attempts in the current fetch
    location: str | None = None  # the redirect target to request next
    hops: int = 0  # redirects followed so far

    @property
    def settled(self) -> bool:
        """Whether the last fetch is complete, with no retry or redirect pending."""
        return not (self.attempts or self.hops)


@dataclass(slots=True)
class Download:
    """What the downloader middlewares recorded about a request's response, or the lack of one."""

    ended: float  # time.monotonic()
    status: int | None = None  # None if there was no response
    latency: float | None = None
    overloaded: bool = False  # the site reported overload, or timed out
    retry_after: float = 0.0  # seconds, from the Retry-After header
    connect_time: float | None = None  # None if a connection was reused
    is_lengthy: bool = False  # the fetch continues with sub-requests, rendering or a long wait for a reader
    cookies_set: list[Cookie] = field(default_factory=list, repr=False)
    cookies_removed: list[Cookie] = field(default_factory=list, repr=False)


@dataclass(slots=True, weakref_slot=True)
class Handling:
    """What Scrapy's components have made of a leased request so far. It is recorded when they have all finished."""

    request_id: int | None = None  # id() of the request, since other requests may copy its `meta`
    outcome: "Outcome | None" = None
    error: str | None = None  # the first error in a component; it fails the fetch, whatever the outcome
    dropped: str | None = None  # the reason to record if the page does not reach the last pipeline
    is_page_yielded: bool = False
    is_requested_again: bool = False  # the user's code has yielded the link's request, to have it retried

    def result(self, default: "Outcome") -> "Outcome":
        """Return the outcome to record. The links of a page that failed or was dropped are still followed."""
        outcome = self.outcome or default
        if self.error and outcome.state is not State.QUEUED:
            return Outcome(State.FAILED, self.error, Retry.NEXT_RUN, outcome.edges)
        if self.is_requested_again:
            return Outcome(State.FAILED, "the spider asked for it again", Retry.SOON, outcome.edges)
        if self.dropped and outcome.page:
            return Outcome(State.SKIPPED, self.dropped, edges=outcome.edges, code=ReasonCode.DROPPED)
        return outcome


@dataclass(kw_only=True, slots=True)
class Lease:
    """A worker's temporary claim on one of a site's connections, for one request."""

    token: int  # identifies the lease
    url: Url
    delay: float  # seconds before the connection may be used again
    slowdown: float  # the site's slowdown when the lease was granted
    robots: RobotsFile = field(repr=False)
    link: Link | None = None  # None for robots.txt, and for a direct download
    traffic: Traffic = Traffic.COVERAGE_GET
    check: Check | None = None  # set if this is a revisit
    rules: RobotsRules | None = None  # None when robots.txt could not be read
    cookies: list[Cookie] = field(default_factory=list, repr=False)
    granted: float = field(default_factory=time.monotonic)
    is_direct: bool = False  # for a download that bypasses the scheduler, such as a media pipeline's
    is_sent: bool = False  # its request has gone to the site
    is_released: bool = False  # it has given up its connection, and now claims only its link
    download: Download | None = None  # set once there is a response, or the download has failed
    handling: Handling = field(default_factory=Handling, repr=False)
    renew_login: "Callable[[Lease], None] | None" = field(default=None, repr=False)  # set if the site has a login form

    @property
    def site(self) -> str:
        return self.url.site

    @property
    def is_own_request(self) -> bool:
        return bool(self.link and self.link.request)

    @property
    def is_for_robots(self) -> bool:
        return self.link is None and not self.is_direct

    @property
    def queue_site(self) -> str:
        """The site whose queue the lease serves. It differs from `site` after a redirect of robots.txt."""
        return split(self.robots.origin).site if self.is_for_robots else self.site

    def logged_out(self) -> "NoPage":
        """Report that the login session has expired, and return the exception that ends the fetch."""
        if self.renew_login is None:
            return NoPage.barred(Barrier.CHALLENGE, "its login has expired, or was refused")
        self.renew_login(self)
        return NoPage(State.FAILED, "the site asks to log in again; the account may not see this page", Retry.SOON)

    def keep_cookies(self, saved: Sequence[Cookie], removed: Sequence[Cookie]) -> None:
        """Apply cookie changes to the lease, for its sub-requests, and to the download, for the store."""
        assert self.download
        identities = {cookie.identity for cookie in (*saved, *removed)}
        self.cookies = [*(each for each in self.cookies if each.identity not in identities), *saved]
        self.download.cookies_set = [
            *(each for each in self.download.cookies_set if each.identity not in identities),
            *saved,
        ]
        self.download.cookies_removed += removed

    def robots_refusal(self, url: Url | None = None) -> "Outcome | None":
        """Return the outcome to record if robots.txt forbids the URL or could not be read, or else None.

        `url` is another URL of the same origin, which is to be requested in place of the lease's.
        """
        if self.rules is None:
            return Outcome(State.FAILED, str(self.robots.problem), Retry.NEXT_RUN)
        if self.rules.allows((url or self.url).href):
            return None
        return Outcome(State.SKIPPED, "robots.txt disallows it", Retry.NEW_ROBOTS)


class Barrier(Enum):
    """A kind of access block that only the operator can resolve."""

    CHALLENGE = auto()  # such as a CAPTCHA; it may apply to only some URLs
    LOGIN = auto()  # a failed login; retrying could lock the account


@dataclass(slots=True)
class Outcome:
    """The result of a fetch: the link's new state, the reason for it, and any content."""

    state: State
    reason: str
    retry: Retry | None = None  # when to retry the link, if ever
    edges: list[Edge] = field(default_factory=list, repr=False)
    page: Page | None = field(default=None, repr=False)
    robots_body: bytes | None = field(default=None, repr=False)
    headers: dict[str, str] = field(default_factory=dict, repr=False)  # of a listing, or of an unchanged page
    reading: Reading | None = field(default=None, repr=False)  # the page's parsed content
    fingerprint: Fingerprint | None = field(default=None, repr=False)
    packed_body: bytes | None = field(default=None, repr=False)  # the page's body, compressed as it is stored
    listing: Listing | None = None  # set if the response was a sitemap or a feed
    barrier: Barrier | None = None
    code: ReasonCode | None = None  # the stable code for `reason`
    ended_early: bool = False  # an exception ended the fetch before the response was fully read
    digest: int | None = field(default=None, init=False, repr=False)  # see `page_digest`
    # These two are set while the outcome is being recorded.
    paused_its_site: bool = False
    dates_made_page_due: bool = False  # this listing's modification dates made a page due for a check

    @property
    def replaces_edges(self) -> bool:
        """Whether `edges` replace the stored edges. True also for a page that has lost all its links."""
        return bool(self.edges or self.page or self.listing)

    @property
    def was_read(self) -> bool:
        """Whether the response was read as a page, a document or a media file, even if it will not be stored."""
        return not (self.ended_early or self.listing)

    def page_digest(self) -> int:
        """Return the digest by which a change of the page is detected.

        It is fixed at the first call, so that what a pipeline then makes of the page is never taken for a change.
        """
        assert self.page
        if self.digest is None:
            self.digest = digest_of(self.page, self.reading)
        return self.digest

    @classmethod
    def of_error(cls, error: BaseException, lease: Lease) -> "Outcome":
        """Return the outcome of a fetch that ended with an exception."""
        if isinstance(error, NoPage):
            return error.outcome
        logger.debug("Could not handle %s", lease.url.href, exc_info=error)
        return cls(State.FAILED, f"could not be handled: {describe(error)}", Retry.NEXT_RUN, ended_early=True)

    @classmethod
    def robots_read(cls, body: bytes) -> "Outcome":
        """Return the outcome of a successful fetch of robots.txt."""
        return cls(State.SKIPPED, "robots.txt was read", robots_body=body[: MAX_ROBOTS_BYTES + 1])


@dataclass(slots=True)
class Fetch:
    """A lease and its outcome. Every lease produces one, however it ended."""

    lease: Lease
    outcome: Outcome
    ends_lease: bool = True  # False if only the lease's connection is given up
    is_site_updated: bool = False  # its site's pace and health are recorded, and its connection is free

    @property
    def keeps_lease(self) -> bool:
        """Whether the lease lasts beyond the update of its site: until its link's commit, or its real end."""
        return self.lease.link is not None or not self.ends_lease

    @property
    def is_inconclusive(self) -> bool:
        """Whether this is a check that revealed nothing about its page. The stored page is then left unchanged."""
        check, download = self.lease.check, self.lease.download
        if check is None:
            return False
        is_temporary = download is not None and download.status in statuses.TEMPORARY_REDIRECT
        may_return = is_temporary and check.has_page and check.redirects < _TEMPORARY_REDIRECT_CHECKS
        return self.outcome.state is State.QUEUED or self.outcome.retry is not None or may_return


class NoPage(Exception):
    """Ends a fetch early. The request's errback records its outcome."""

    def __init__(self, state: State, reason: str, retry: Retry | None = None, edges: list[Edge] | None = None) -> None:
        super().__init__(reason)
        self.outcome = Outcome(state, reason, retry, edges or [], ended_early=True)

    @staticmethod
    def with_outcome(outcome: Outcome) -> "NoPage":
        """Rebuild an exception that was raised in another process."""
        refusal = NoPage(outcome.state, outcome.reason)
        refusal.outcome = outcome
        return refusal

    @classmethod
    def redirect(cls, how: str, target: Url) -> "NoPage":
        """Return the exception for a redirect. `how` names its mechanism in the stored reason."""
        return cls(State.REDIRECTED, f"{how} to {target.href}", edges=[Edge(target, relation=Relation.REDIRECT)])

    @classmethod
    def barred(cls, barrier: Barrier, reason: str) -> "NoPage":
        """Return the exception for a fetch that a barrier blocked."""
        refusal = cls(State.FAILED, reason, Retry.NEXT_RUN)
        refusal.outcome.barrier = barrier
        return refusal

    @classmethod
    def challenged(cls, by: str) -> "NoPage":
        """Return the exception for a bot challenge, which `by` describes."""
        return cls.barred(Barrier.CHALLENGE, f"the site answered with {by}")

    @classmethod
    def put_back(cls) -> "NoPage":
        """Return the exception that requeues the link as if it had never been leased."""
        return cls(State.QUEUED, "put back before it was fetched")


class NotRead(NoPage):
    """Ends a fetch whose content type the crawl does not accept."""

    def __init__(self, of_type: str, *, as_media: bool = False) -> None:
        reason = f"not a type that this crawl takes{' as media' * as_media}: {of_type or 'none is stated'}"
        super().__init__(State.SKIPPED, reason)
        self.outcome.code = ReasonCode.TYPE_NOT_READ

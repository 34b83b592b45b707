"""Links: as a page holds them, and as the link store keeps them."""

from enum import StrEnum
from typing import NamedTuple

from silkline.model.urls import Url

MAX_REDIRECTS = 10

JUNK_PRIORITY = 2**29
"""A priority, for links that are likely to give junk."""

MEDIA = "media"
"""The kind of a link that is fetched as an image, a sound or a video."""


class State(StrEnum):
    REJECTED = "rejected"
    QUEUED = "queued"
    FETCHING = "fetching"
    STORED = "stored"
    REDIRECTED = "redirected"
    SKIPPED = "skipped"
    FAILED = "failed"


class Retry(StrEnum):
    """When a link that gave no page is worth another try."""

    SOON = "soon"
    NEXT_RUN = "run"
    NEW_ROBOTS = "robots"
    ON_EDIT = "edit"  # of the crawl file
    WHEN_MODIFIED = "modified"  # a sitemap or a feed dates it before `limits.max_age`
    AS_GATE = "gate"  # it sets a cookie and sends the visitor back: for whichever link is sent to it next


class ReasonCode(StrEnum):
    """A stable code, stored beside each reason that the program acts on. The sentence itself is only for people."""

    TOO_FAR = "too_far"  # the link is beyond `topic.tunnel`
    TYPE_NOT_READ = "type_not_read"  # a new document reader, or `media`, would give the link another try
    NOT_FOUND = "not_found"  # HTTP 404 or 410
    NO_BROWSER = "no_browser"  # the page was stored unrendered, because no browser is installed
    NEXT_CHECK = "next_check"  # the site has nothing to fetch until a page is due for a check


class Traffic(StrEnum):
    """Why a link is fetched. Priorities compare only within one type."""

    COVERAGE_GET = "Coverage-GET"  # a new link, for the first time
    COVERAGE_CHK = "Coverage-CHK"  # an index page again, at leisure, for links that were missed
    FRESHNESS_GET = "Freshness-GET"  # a new link from a hub, soon
    FRESHNESS_CHK = "Freshness-CHK"  # a hub: a page that often yields new links
    UPDATE_CHK = "Update-CHK"  # a stored page again, to see whether it changed


class Relation(StrEnum):
    """How one URL points at another."""

    ANCHOR = "a"
    NOFOLLOW = "n"
    REDIRECT = "r"
    TEXT = "t"  # written out in the text, and not marked up as a link
    MEDIA = "m"  # an image, a sound or a video in a page; the edge's text is its alt text
    SITEMAP = "s"  # that robots.txt names
    FEED = "f"
    PART = "p"  # of a sitemap index
    ENTRY = "e"  # of a sitemap or a feed


OF_THE_SITE = frozenset({Relation.SITEMAP, Relation.FEED})
"""Edges that a page passes on for its site. They are not among its links."""


class Listing(StrEnum):
    """A file that is read for its links alone."""

    SITEMAP = "sitemap"
    SITEMAP_INDEX = "sitemap index"
    FEED = "feed"


class Edge(NamedTuple):
    """Where a page or a redirect points."""

    url: Url
    text: str = ""
    relation: Relation = Relation.ANCHOR
    modified: float | None = None  # when the target last changed, by a sitemap or a feed


class Link(NamedTuple):
    """A row of the link store, as far as fetching it and judging its edges need it."""

    id: int
    url: Url
    state: State
    depth: int | None  # None when the seeds no longer lead here
    kind: str | None = None
    rules: tuple[str, ...] = ()  # the names of the rules that led here
    via: tuple[int, ...] = ()  # the keys of the URLs that redirected here, in order
    attempts: int = 0  # fetches that failed in a row
    lost: int = 0  # leases that ended with the death of their worker
    retry: Retry | None = None
    handoffs: int = 0  # leases by other workers than its owner
    request: str | None = None  # a Scrapy project's own request, as JSON
    parent_id: int | None = None
    priority: int = 0
    fruitful: bool = False  # its page had new content, or led to some
    trap: int | None = None  # the id of the pattern that holds it back, or did until this try
    fresh: bool = False  # a hub has just given it
    value: float | None = None  # of its page, from 0 to 1; an index page is worth what its links have given
    is_index: bool = False  # as its page turned out
    evidence: bytes | None = None  # what its parents say of it
    cash: float | None = None  # the importance that its parents have passed on to it
    modified: float | None = None  # the latest date that a sitemap or feed gives it; only with `limits.max_age`


class Verdict(NamedTuple):
    """What the crawl file makes of a link."""

    accepted: bool
    reason: str
    kind: str | None = None
    rules: tuple[str, ...] = ()
    trap: int | None = None


class LinkCandidate(NamedTuple):
    """One way to reach a URL, and what the crawl file makes of it."""

    url: Url
    verdict: Verdict
    depth: int
    priority: int
    parent_id: int | None = None
    via: tuple[int, ...] = ()
    request: str | None = None

    @property
    def state(self) -> State:
        return State.QUEUED if self.verdict.accepted else State.REJECTED

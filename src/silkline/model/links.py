"""Links, the edges that point to them, and their states."""

from enum import StrEnum
from typing import NamedTuple

from silkline.model.urls import Url

MAX_REDIRECTS = 10

JUNK_PRIORITY = 2**29
"""The priority of links that are likely to yield junk."""

MEDIA = "media"
"""The `kind` of a link that is fetched as an image, audio or video file."""


class State(StrEnum):
    """The stage that a link has reached."""

    REJECTED = "rejected"
    QUEUED = "queued"
    FETCHING = "fetching"
    STORED = "stored"
    REDIRECTED = "redirected"
    SKIPPED = "skipped"
    FAILED = "failed"


class Retry(StrEnum):
    """When to retry a link that yielded no page."""

    SOON = "soon"
    NEXT_RUN = "run"
    NEW_ROBOTS = "robots"  # when robots.txt changes
    ON_EDIT = "edit"  # when the crawl file is edited
    WHEN_MODIFIED = "modified"  # when a sitemap or a feed dates it within `limits.max_age`
    AS_GATE = "gate"  # a cookie gate (sets a cookie and redirects back): when another link redirects to it


class ReasonCode(StrEnum):
    """A stable code stored with each reason that the program acts on. The reason's text is only for people."""

    TOO_FAR = "too_far"  # the link is beyond `topic.tunnel`
    TYPE_NOT_READ = "type_not_read"  # retried if a document reader or `media` is added
    NOT_FOUND = "not_found"  # HTTP 404 or 410
    NO_BROWSER = "no_browser"  # the page was stored unrendered, because no browser is installed
    DROPPED = "dropped"  # by a Scrapy component of the user's; retried when those components change
    REFUSED = "refused"  # a request of a project's own spider that may succeed after a login
    NEXT_CHECK = "next_check"  # the site has nothing to fetch until a page is due for a check


class Traffic(StrEnum):
    """A traffic type: the purpose of a request. Priorities are comparable only within one type."""

    COVERAGE_GET = "Coverage-GET"  # the first fetch of a new link
    COVERAGE_CHK = "Coverage-CHK"  # an occasional revisit of an index page, to find missed links
    FRESHNESS_GET = "Freshness-GET"  # the prompt first fetch of a new link from a hub
    FRESHNESS_CHK = "Freshness-CHK"  # a revisit of a hub: a page that often yields new links
    UPDATE_CHK = "Update-CHK"  # a revisit of a stored page, to detect changes


class Relation(StrEnum):
    """How one URL points at another."""

    ANCHOR = "a"
    NOFOLLOW = "n"
    REDIRECT = "r"
    TEXT = "t"  # a URL in plain text, not marked up as a link
    MEDIA = "m"  # an embedded image, audio or video; the edge's text is its alt text
    SITEMAP = "s"  # a sitemap named in robots.txt
    FEED = "f"
    PART = "p"  # a sitemap listed in a sitemap index
    ENTRY = "e"  # a URL listed in a sitemap or a feed


SITE_RELATIONS = frozenset({Relation.SITEMAP, Relation.FEED})
"""Relations that belong to the site as a whole. Such edges are stored with a page, but are not among its links."""


class Listing(StrEnum):
    """A kind of file that is read only for its links."""

    SITEMAP = "sitemap"
    SITEMAP_INDEX = "sitemap index"
    FEED = "feed"


class Edge(NamedTuple):
    """A reference to a URL from a page, a listing or a redirect."""

    url: Url
    text: str = ""  # the anchor text
    relation: Relation = Relation.ANCHOR
    modified: float | None = None  # when the target last changed, according to a sitemap or a feed


class Link(NamedTuple):
    """The columns of a link's row that are needed to fetch it and to judge its edges."""

    id: int
    url: Url
    state: State
    depth: int | None  # None if the link is unreachable from the seeds
    kind: str | None = None  # "index", "detail" or MEDIA; None if unspecified
    rules: tuple[str, ...] = ()  # the names of the rules that led here
    via: tuple[int, ...] = ()  # the keys of the URLs that redirected here, in order
    attempts: int = 0  # consecutive failed fetches
    lost: int = 0  # leases lost because their worker died
    retry: Retry | None = None
    handoffs: int = 0  # times it was leased by a worker other than its owner
    request: str | None = None  # set for an own request (one that the user's code made), as JSON
    parent_id: int | None = None  # the link whose page or redirect led here
    priority: int = 0  # lower is fetched sooner
    fruitful: bool = False  # its page had new content, or led to some
    trap: int | None = None  # the id of the trap pattern that holds the link back, or that did until this retry
    fresh: bool = False  # newly found on a hub
    value: float | None = None  # the page's value, from 0 to 1; an index page's comes from the pages that it links to
    is_index: bool = False  # the fetched page is an index page
    evidence: bytes | None = None  # packed anchor texts and parent values, used to grade the link
    cash: float | None = None  # the running PageRank estimate: importance passed on by its parents
    modified: float | None = None  # its latest date in a sitemap or feed; kept only with `limits.max_age`


class Verdict(NamedTuple):
    """The decision to accept or reject a link under the crawl file, with the reason."""

    accepted: bool
    reason: str
    kind: str | None = None
    rules: tuple[str, ...] = ()
    trap: int | None = None  # the id of the trap pattern that holds the link back


class LinkCandidate(NamedTuple):
    """One route to a URL, with the verdict on it, before it is stored as a link."""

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

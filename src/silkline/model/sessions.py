"""Groups page views into sessions, and derives anonymous visitor ids."""

import re
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import NamedTuple

SESSION_TIMEOUT_SECONDS = 30 * 60
"""A longer pause ends a session."""

MAX_SESSION_PAGES = 1000
"""Later pages of a session count as views, but are not kept."""


class Destination(NamedTuple):
    """The page that a logged URL leads to, after any redirects known to the crawl."""

    url: str
    page_id: int | None  # its link id, if it is a stored page
    is_known: bool  # the crawl has a link to it, in whatever state


@dataclass(slots=True)
class Session:
    """One visitor's consecutive page views, with no pause longer than SESSION_TIMEOUT_SECONDS."""

    visitor: int
    began: int
    ended: int
    views: int = 0
    pages: list[Destination] = field(default_factory=list)  # without consecutive repeats
    is_robot: bool = False


def sessions_of(views: Iterable[tuple[int, int, Destination | None]]) -> Iterator[Session]:
    """Group `views` into sessions, dropping those of robots. Only open sessions are held in memory.

    Each view is (time, visitor, page), oldest first. A page of None is a request for robots.txt, which identifies a
    robot whatever its user agent.
    """
    return (session for session in _all_sessions(views) if not session.is_robot)


def _all_sessions(views: Iterable[tuple[int, int, Destination | None]]) -> Iterator[Session]:
    open_sessions: OrderedDict[int, Session] = OrderedDict()  # the longest idle first
    for at, visitor, page in views:
        while open_sessions and at - next(iter(open_sessions.values())).ended > SESSION_TIMEOUT_SECONDS:
            yield open_sessions.popitem(last=False)[1]
        session = open_sessions.get(visitor) or open_sessions.setdefault(visitor, Session(visitor, at, at))
        open_sessions.move_to_end(visitor)
        session.ended, session.views = at, session.views + 1
        if page is None:
            session.is_robot = True
        elif session.pages[-1:] != [page] and len(session.pages) < MAX_SESSION_PAGES:
            session.pages.append(page)
    yield from open_sessions.values()


_PRINTED_ID = re.compile(r"v([0-9a-f]{16})")
_COOKIE_NAME = re.compile(r"^[\w.-]+=(?=[^=])")


def salted_hash(salt: str, text: str) -> int:
    """Return a salted hash of `text`, as a signed 64-bit integer."""
    digest = blake2b(text.encode(errors="surrogatepass"), digest_size=8, key=salt.encode()).digest()
    return int.from_bytes(digest, signed=True)


def printed_id(visitor: int) -> str:
    """Format a visitor id as it is shown to users."""
    return "v" + visitor.to_bytes(8, signed=True).hex()


def visitor_id(salt: str, text: str) -> int:
    """Return the visitor id for a printed id, a cookie with or without its name, or a name in a ratings file."""
    if printed := _PRINTED_ID.fullmatch(text := text.strip()):
        return int.from_bytes(bytes.fromhex(printed[1]), signed=True)
    return salted_hash(salt, _COOKIE_NAME.sub("", text))

"""From page views to sessions."""

import re
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import NamedTuple

GAP = 30 * 60
"""A longer pause, in seconds, ends a session."""

LONGEST_SESSION = 1000
"""Later pages of a session are counted as views, and not kept."""


class Destination(NamedTuple):
    """Where a logged URL leads, after any redirects that the crawl has met."""

    url: str
    page_id: int | None  # its link id, if it is a stored page
    is_known: bool  # the crawl has a link to it, in whatever state


@dataclass(slots=True)
class Session:
    visitor: int
    began: int
    ended: int
    views: int = 0
    pages: list[Destination] = field(default_factory=list)  # with reloads folded
    is_robot: bool = False


def sessions_of(views: Iterable[tuple[int, int, Destination | None]]) -> Iterator[Session]:
    """`views` are (time, visitor, page), oldest first. Only the sessions under way are held in memory.

    The page None is robots.txt, which gives away a robot whatever it calls itself.
    """
    return (session for session in _with_robots(views) if not session.is_robot)


def _with_robots(views: Iterable[tuple[int, int, Destination | None]]) -> Iterator[Session]:
    under_way: OrderedDict[int, Session] = OrderedDict()  # the longest idle first
    for at, visitor, page in views:
        while under_way and at - next(iter(under_way.values())).ended > GAP:
            yield under_way.popitem(last=False)[1]
        session = under_way.get(visitor) or under_way.setdefault(visitor, Session(visitor, at, at))
        under_way.move_to_end(visitor)
        session.ended, session.views = at, session.views + 1
        if page is None:
            session.is_robot = True
        elif session.pages[-1:] != [page] and len(session.pages) < LONGEST_SESSION:
            session.pages.append(page)
    yield from under_way.values()


_PRINTED = re.compile(r"v([0-9a-f]{16})")
_NAME_OF_COOKIE = re.compile(r"^[\w.-]+=(?=[^=])")


def salted(salt: str, text: str) -> int:
    digest = blake2b(text.encode(errors="surrogatepass"), digest_size=8, key=salt.encode()).digest()
    return int.from_bytes(digest, signed=True)


def printed_id(visitor: int) -> str:
    return "v" + visitor.to_bytes(8, signed=True).hex()


def visitor_id(salt: str, text: str) -> int:
    """From a printed id, a cookie with or without its name, or a name in a ratings file."""
    if printed := _PRINTED.fullmatch(text := text.strip()):
        return int.from_bytes(bytes.fromhex(printed[1]), signed=True)
    return salted(salt, _NAME_OF_COOKIE.sub("", text))

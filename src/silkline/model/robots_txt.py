"""Parses robots.txt according to RFC 9309, using Protego."""

import re
from urllib.parse import quote

from protego import Protego

from silkline.decoding import decode_keeping_bytes

MAX_ROBOTS_BYTES = 512 * 1024
"""RFC 9309 asks for at least 500 KiB to be read."""

MAX_CRAWL_DELAY = 600.0
MAX_SITEMAPS = 1000

_LINE_END = re.compile(r"\r\n?|\n")
_DIRECTIVE = re.compile(r"\s*(user[- ]?agent|[a-z-]+)\s*[:\s]\s*(.*)", re.I)
_SITEMAP = re.compile(r"(?:^|(?<=\r))[ \t]*site-?map[ \t]*:[ \t]*([^\s#]+)", re.I | re.M)
_TOKEN = re.compile(r"[A-Za-z0-9_-]*")
_ENDS_AGENT_LIST = re.compile(r"allow|di[sa]+l+[oa]w|crawl", re.I)
_LEADING_JUNK = re.compile(r"\A[\udc80-\udcff]+")  # invalid bytes, such as part of a byte-order mark
_UNICODE_SPACE = re.compile(r"[\xa0\u2000-\u200a]")  # no-break and other wide spaces
_NON_ASCII = re.compile(r"[^\x00-\x7f]+")


def product_token(user_agent: str) -> str:
    """Return the name that robots rules match: `silkline` for `silkline/1.0 (+ops@example.com)`."""
    named = re.search(r"compatible;\s*(.*)", user_agent)
    return _first_token(named[1] if named else user_agent)


class RobotsRules:
    """The rules of one robots.txt that apply to one product token."""

    def __init__(self, body: bytes, token: str) -> None:
        text = _escaped(decode_keeping_bytes(_truncated(body)))
        self._parser = Protego.parse("\n".join(["User-agent: *", *_lines_for(token, text)]))
        self.sitemaps: list[str] = _SITEMAP.findall(text)[:MAX_SITEMAPS]  # as written; they belong to no group
        self.crawl_delay = min(self._parser.crawl_delay("*") or 0.0, MAX_CRAWL_DELAY)

    def allows(self, url: str) -> bool:
        return self._parser.can_fetch(url, "*")


def _truncated(body: bytes) -> bytes:
    """Cut an oversized file at a line end, since a partial rule would forbid or allow too much."""
    return body[:MAX_ROBOTS_BYTES].rpartition(b"\n")[0] if len(body) > MAX_ROBOTS_BYTES else body


def _escaped(text: str) -> str:
    """Percent-encode the file's non-ASCII bytes, since rules match bytes and not characters."""
    text = _UNICODE_SPACE.sub(" ", _LEADING_JUNK.sub("", text))
    return _NON_ASCII.sub(lambda run: quote(run[0], errors="surrogateescape"), text)


def _lines_for(token: str, text: str) -> list[str]:
    """Return the lines of the groups that name `token`, or else of the groups for `*`.

    Protego's own matching would also accept a prefix of the token, such as `silk` for `silkline`.
    """
    groups: dict[str, list[str]] = {}
    agents: set[str] = set()
    listing_agents = False
    for line in _LINE_END.split(text):
        if not (directive := _DIRECTIVE.match(line.partition("#")[0])):
            continue
        name, value = directive.groups()
        if name.lower().startswith("user"):
            if not listing_agents:
                agents, listing_agents = set(), True
            agent = "*" if value.split()[:1] == ["*"] else _first_token(value.lstrip("*"))
            if agent in (token, "*"):
                agents.add(agent)
                groups.setdefault(agent, [])
        elif _ENDS_AGENT_LIST.match(name):
            listing_agents = False
            for agent in agents:
                groups[agent].append(line)
    return groups.get(token, groups.get("*", []))


def _first_token(text: str) -> str:
    token = _TOKEN.match(text.strip())
    return token[0].lower() if token else ""

"""robots.txt by RFC 9309, on Protego."""

import re
from urllib.parse import quote

from protego import Protego

MAX_ROBOTS_BYTES = 512 * 1024
"""RFC 9309 asks for at least 500 KiB to be read."""

MAX_CRAWL_DELAY = 600.0
MAX_SITEMAPS = 1000

_LINE_END = re.compile(r"\r\n?|\n")
_DIRECTIVE = re.compile(r"\s*(user[- ]?agent|[a-z-]+)\s*[:\s]\s*(.*)", re.I)
_SITEMAP = re.compile(r"(?:^|(?<=\r))[ \t]*site-?map[ \t]*:[ \t]*([^\s#]+)", re.I | re.M)
_TOKEN = re.compile(r"[A-Za-z0-9_-]*")
_ENDS_AGENT_LIST = re.compile(r"allow|di[sa]+l+[oa]w|crawl", re.I)
_BYTE_ORDER_MARK = re.compile(rb"\A\xef(\xbb\xbf?)?")  # some editors leave only a part of it
_PASTED_SPACE = re.compile(rb"\xc2\xa0|\xe2\x80[\x80-\x8a]")  # no-break and other wide spaces, in UTF-8


def product_token(user_agent: str) -> str:
    """The name that robots rules know a crawler by: `silkline` in `silkline/1.0 (+ops@example.com)`."""
    named = re.search(r"compatible;\s*(.*)", user_agent)
    return _first_token(named[1] if named else user_agent)


class RobotsRules:
    """What one robots.txt says to one crawler."""

    def __init__(self, body: bytes, token: str) -> None:
        text = _decode(body)
        self._parser = Protego.parse("\n".join(["User-agent: *", *_lines_for(token, text)]))
        self.sitemaps: list[str] = _SITEMAP.findall(text)[:MAX_SITEMAPS]  # as written; they belong to no group
        self.crawl_delay = min(self._parser.crawl_delay("*") or 0.0, MAX_CRAWL_DELAY)

    def allows(self, url: str) -> bool:
        return self._parser.can_fetch(url, "*")


def _decode(body: bytes) -> str:
    if len(body) > MAX_ROBOTS_BYTES:
        body = body[:MAX_ROBOTS_BYTES].rpartition(b"\n")[0]  # half a rule would forbid or allow too much
    if body.startswith((b"\xff\xfe", b"\xfe\xff")):
        return body.decode("utf-16", "replace")
    body = _PASTED_SPACE.sub(b" ", _BYTE_ORDER_MARK.sub(b"", body))
    # Rules match bytes, so those beyond ASCII are escaped as they are, whatever the file's encoding.
    return re.sub(rb"[\x80-\xff]+", lambda run: quote(run[0]).encode(), body).decode()


def _lines_for(token: str, text: str) -> list[str]:
    """The lines of the groups that name `token`, or else of those for `*`.

    Protego would also pick a group that names only the start of the token, as `silk` for `silkline`.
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

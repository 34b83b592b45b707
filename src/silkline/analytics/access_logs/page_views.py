"""Which requests are a person looking at a page, and what may be kept of their URLs."""

import re
from enum import StrEnum
from functools import lru_cache

from silkline.analytics.access_logs.log_lines import Request
from silkline.model.urls import Url, parse, site_key, split

_ROBOT = re.compile(
    r"(?<!cu)bot(?![a-z])|robot|crawl|spider|slurp|scrap|fetch|archiver|monitor|uptime|pingdom|headless|phantomjs"
    r"|lighthouse|preview|externalhit|scanner|checker|validator|healthcheck|probe|feed|rss|https?://|silkline"
    r"|^(?:curl|wget|python|java|go-http|okhttp|libwww|apache|axios|node|ruby|php|guzzle|postman|httpie|whatsapp)"
    r"|zgrab|masscan|nmap|nikto|sqlmap|-google|google-|googleother|^-?$",
    re.I,
)
_ASSET = re.compile(
    r"\.(?:css|[cm]?js|map|json|wasm|webmanifest|png|jpe?g|gif|webp|avif|svg|ico|bmp|woff2?|[to]tf|eot"
    r"|mp[34]|m4[asv]|m3u8|ts|web[am]|og[gv]|wav|vtt|xml|rss|atom)$|^/(?:\.well-known|_next|cdn-cgi)/",
    re.I,
)
_NAMES_A_PAGE = re.compile(
    r"(?:id|p|t|f|page|paged|(?:page|post|article|item|product|topic|cat)_?id|article|topic|cat|category|title|lang)"
    r"=(?:[\w.:/-]|%[89A-F][0-9A-F]){1,60}",
    re.I,
)
_PATH_PARAMETER = re.compile(r";[^/]*=[^/]*")  # as in ;jsessionid=
_LONGEST_TARGET = 2000


class LeftOut(StrEnum):
    BAD = "bad"
    OTHER_SITES = "other_sites"
    ROBOTS = "robots"
    ASSETS = "assets"
    NO_PAGE = "no_page"  # another method, a redirect or an error


def viewed_url(request: Request, site: Url) -> Url | LeftOut:
    """A request for robots.txt passes whatever its answer, since it tells what the rest of its session is."""
    if request.host and _site_of(request.host) not in (site.site, None):
        return LeftOut.OTHER_SITES
    if request.agent is not None and _is_robot(request.agent[:_LONGEST_TARGET]):
        return LeftOut.ROBOTS
    if len(request.target) > _LONGEST_TARGET or not (url := _url(site.origin, request.target)):
        return LeftOut.NO_PAGE
    if url.site != site.site:
        return LeftOut.OTHER_SITES
    if _ASSET.search(_PATH_PARAMETER.sub("", url.path)):
        return LeftOut.ASSETS
    was_shown = request.method == "GET" and request.status in (200, 203, 206, 304)
    return url if was_shown or is_robots_txt(url) else LeftOut.NO_PAGE


def is_robots_txt(url: Url) -> bool:
    return url.path == "/robots.txt"


def impersonal(url: Url) -> Url:
    """With only those parameters that commonly name a page. Any other may hold a name, an address or a token."""
    kept = "&".join(filter(_NAMES_A_PAGE.fullmatch, url.href.partition("?")[2].split("&")))
    href = url.origin + _PATH_PARAMETER.sub("", url.path) + (f"?{kept}" if kept else "")
    return url if href == url.href else split(href)


@lru_cache(maxsize=4096)
def _is_robot(agent: str) -> bool:
    return bool(_ROBOT.search(agent))


@lru_cache(maxsize=256)
def _site_of(host: str) -> str | None:
    """None for what servers log when they have no name."""
    url = parse(f"http://{host}/")
    return site_key(url.host) if url and url.host not in ("_", "-") else None


@lru_cache(maxsize=8192)
def _url(origin: str, target: str) -> Url | None:
    return parse(origin + target if target.startswith("/") else target)

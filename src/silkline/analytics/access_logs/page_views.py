"""Decides which log entries are page views by people, and strips personal data from their URLs."""

import re
from enum import StrEnum
from functools import lru_cache

from silkline.analytics.access_logs.log_lines import LogEntry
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
_PAGE_PARAMETER = re.compile(
    r"(?:id|p|t|f|page|paged|(?:page|post|article|item|product|topic|cat)_?id|article|topic|cat|category|title|lang)"
    r"=(?:[\w.:/-]|%[89A-F][0-9A-F]){1,60}",
    re.I,
)
_PATH_PARAMETER = re.compile(r";[^/]*=[^/]*")  # as in ;jsessionid=
_MAX_TARGET_LENGTH = 2000


class SkipReason(StrEnum):
    """Why a log line does not count as a page view."""

    BAD = "bad"
    OTHER_SITES = "other_sites"
    ROBOTS = "robots"
    ASSETS = "assets"
    NO_PAGE = "no_page"  # another method, a redirect or an error


def viewed_url(entry: LogEntry, site: Url) -> Url | SkipReason:
    """Return the URL of the page viewed, or the reason why the entry is not a page view.

    A request for robots.txt is returned whatever its status, because it marks the whole session as a robot's.
    """
    if entry.host and _site_of(entry.host) not in (site.site, None):
        return SkipReason.OTHER_SITES
    if entry.agent is not None and _is_robot(entry.agent[:_MAX_TARGET_LENGTH]):
        return SkipReason.ROBOTS
    if len(entry.target) > _MAX_TARGET_LENGTH or not (url := _url(site.origin, entry.target)):
        return SkipReason.NO_PAGE
    if url.site != site.site:
        return SkipReason.OTHER_SITES
    if _ASSET.search(_PATH_PARAMETER.sub("", url.path)):
        return SkipReason.ASSETS
    was_shown = entry.method == "GET" and entry.status in (200, 203, 206, 304)
    return url if was_shown or is_robots_txt(url) else SkipReason.NO_PAGE


def is_robots_txt(url: Url) -> bool:
    return url.path == "/robots.txt"


def anonymise_url(url: Url) -> Url:
    """Drop all URL parameters but those that commonly identify a page.

    Any other parameter may hold a name, an address or a token.
    """
    kept = "&".join(filter(_PAGE_PARAMETER.fullmatch, url.href.partition("?")[2].split("&")))
    href = url.origin + _PATH_PARAMETER.sub("", url.path) + (f"?{kept}" if kept else "")
    return url if href == url.href else split(href)


@lru_cache(maxsize=4096)
def _is_robot(agent: str) -> bool:
    return bool(_ROBOT.search(agent))


@lru_cache(maxsize=256)
def _site_of(host: str) -> str | None:
    """Return the site key of a logged host, or None for a placeholder that servers log when they have no name."""
    url = parse(f"http://{host}/")
    return site_key(url.host) if url and url.host not in ("_", "-") else None


@lru_cache(maxsize=8192)
def _url(origin: str, target: str) -> Url | None:
    return parse(origin + target if target.startswith("/") else target)

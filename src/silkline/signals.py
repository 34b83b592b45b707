"""Scrapy signals that a crawl sends."""

from dataclasses import dataclass

__all__ = ["PausedSite", "site_paused"]

site_paused = object()
"""Sent when a site is paused until the operator resumes it. Handlers receive a `PausedSite` as `pause`."""


@dataclass(frozen=True, kw_only=True, slots=True)
class PausedSite:
    """The payload of `site_paused`: which site of which crawl was paused, and why."""

    crawl: str
    site: str
    url: str  # the last URL that was refused
    reason: str

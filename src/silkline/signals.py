"""Scrapy signals that a crawl sends."""

from dataclasses import dataclass

__all__ = ["PausedSite", "site_paused"]

site_paused = object()
"""A site will not be asked again until the operator resumes it. Handlers get the argument `pause`."""


@dataclass(frozen=True, kw_only=True, slots=True)
class PausedSite:
    crawl: str
    site: str
    url: str  # the last one that was refused
    reason: str

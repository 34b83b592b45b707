"""Builds sitemaps and feeds."""

from tests.support.local_web import Answer


def sitemap(entries, root="urlset", entry="url"):
    """`entries` maps each URL to its date, or to None."""
    dates = {url: f"<lastmod>{at}</lastmod>" if at else "" for url, at in entries.items()}
    inside = "".join(f"<{entry}><loc>\n {url} </loc>{date}</{entry}>" for url, date in dates.items())
    return f'<?xml version="1.0"?><{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{inside}</{root}>'


def rss(*items):
    return f"<rss><channel><link>/</link>{''.join(f'<item>{item}</item>' for item in items)}</channel></rss>"


def xml(body, **headers):
    return Answer(body, headers={"Content-Type": "application/xml", **headers})

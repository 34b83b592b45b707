"""Extraction of links that are not anchors: advertised feeds and JavaScript redirects."""

import re
from itertools import islice

from selectolax.lexbor import LexborNode

from silkline.content.directives import Refresh
from silkline.content.document import HtmlDocument
from silkline.model.urls import Url

_MAX_FEEDS = 10
_FEED_TYPES = ("application/rss+xml", "application/atom+xml", "application/rdf+xml")
_COMMENT_FEED = re.compile(r"\bcomments?\b|kommentar|commentaires|comentarios|评论|評論|コメント", re.I)

_MAX_SCRIPTS, _MAX_SCRIPT_LENGTH = 20, 2500
_SCRIPT_TYPES = ("", "module", "text/javascript", "application/javascript")
_JS_COMMENT = re.compile(r"^[ \t]*+(?:<!--|//).*$|/\*.*?\*/|//[ \t]*+-->", re.M)
_SET_LOCATION = (
    r"(?:(?:window|document|self|top|parent)\.)*location"
    r"""(?:(?:\.href)?\s*=|\.(?:replace|assign)\s*\()\s*(?P<quote>["'])(?P<href>[^"'\n]+)(?P=quote)[\s);]*+"""
)
_FUNCTION = r"(?:function\s*\(\s*\)|\(\s*\)\s*=>)\s*+\{?"
_REDIRECTS = [
    re.compile(rf"(?:(?:window\.)?onload\s*=\s*{_FUNCTION}\s*)?{_SET_LOCATION}[\s}};]*+"),
    re.compile(
        rf"""(?:window\.)?setTimeout\s*\(\s*(?:{_FUNCTION}|["'])\s*{_SET_LOCATION}[}}"']?\s*,\s*(?P<wait>\d{{1,9}})[\s);]*"""
    ),
]


def feed_urls(document: HtmlDocument) -> list[Url]:
    """Return the feeds that the page advertises.

    Comment feeds are skipped: every post has one, and they lead to no new pages.
    """
    urls = {}
    for link in document.elements.with_tag("link"):
        attributes = link.attrs
        if "alternate" in attributes.sget("rel").lower() and attributes.sget("type").lower().startswith(_FEED_TYPES):
            url = document.resolver.resolve(attributes.sget("href"))
            if (
                url
                and url.key != document.url.key
                and not _COMMENT_FEED.search(f"{attributes.sget('title')} {url.path}")
            ):
                urls[url.key] = url
    return list(urls.values())[:_MAX_FEEDS]


def script_redirect(document: HtmlDocument) -> Refresh | None:
    """Return the redirect of a script that only navigates to a fixed URL. Conditional redirects need a browser."""
    inline = (node for node in document.elements.with_tag("script") if node.first_child)
    scripts = [node.text() for node in islice(filter(_is_executed, inline), _MAX_SCRIPTS)]
    for script in [*scripts, body.attrs.sget("onload") if (body := document.tree.body) else ""]:
        if "location" in script and len(script) <= _MAX_SCRIPT_LENGTH:
            code = _JS_COMMENT.sub("", script).strip().removeprefix("javascript:")
            if found := next(filter(None, (each.fullmatch(code) for each in _REDIRECTS)), None):
                return Refresh(int(found.groupdict().get("wait", 0)) // 1000, found["href"].replace(r"\/", "/"))
    return None


def _is_executed(script: LexborNode) -> bool:
    """Decide whether `script` is inline code that a modern browser would run."""
    attributes = script.attributes
    is_code = (attributes.get("type") or "").lower() in _SCRIPT_TYPES
    return is_code and attributes.keys().isdisjoint(("src", "nomodule")) and _is_outside_noscript(script)


def _is_outside_noscript(node: LexborNode) -> bool:
    return node.parent is not None and node.parent.tag != "noscript"

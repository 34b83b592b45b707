"""Where a page points other than by its anchors: feeds, and scripts that only redirect."""

import re
from itertools import islice

from selectolax.lexbor import LexborNode

from silkline.content.directives import Refresh
from silkline.content.document import Document
from silkline.model.urls import Url

_MOST_FEEDS = 10
_FEED_TYPES = ("application/rss+xml", "application/atom+xml", "application/rdf+xml")
_COMMENTS = re.compile(r"\bcomments?\b|kommentar|commentaires|comentarios|评论|評論|コメント", re.I)

_MOST_SCRIPTS, _LONGEST_SCRIPT = 20, 2500
_SCRIPT_TYPES = ("", "module", "text/javascript", "application/javascript")
_REMARK = re.compile(r"^[ \t]*+(?:<!--|//).*$|/\*.*?\*/|//[ \t]*+-->", re.M)
_GO = (
    r"(?:(?:window|document|self|top|parent)\.)*location"
    r"""(?:(?:\.href)?\s*=|\.(?:replace|assign)\s*\()\s*(?P<quote>["'])(?P<href>[^"'\n]+)(?P=quote)[\s);]*+"""
)
_FUNCTION = r"(?:function\s*\(\s*\)|\(\s*\)\s*=>)\s*+\{?"
_REDIRECTS = [
    re.compile(rf"(?:(?:window\.)?onload\s*=\s*{_FUNCTION}\s*)?{_GO}[\s}};]*+"),
    re.compile(
        rf"""(?:window\.)?setTimeout\s*\(\s*(?:{_FUNCTION}|["'])\s*{_GO}[}}"']?\s*,\s*(?P<wait>\d{{1,9}})[\s);]*"""
    ),
]


def feed_urls(document: Document) -> list[Url]:
    """Feeds of comments are left out: there is one for every post, and they lead nowhere new."""
    urls = {}
    for link in document.elements.tagged("link"):
        attributes = link.attrs
        if "alternate" in attributes.sget("rel").lower() and attributes.sget("type").lower().startswith(_FEED_TYPES):
            url = document.resolver.resolve(attributes.sget("href"))
            if url and url.key != document.url.key and not _COMMENTS.search(f"{attributes.sget('title')} {url.path}"):
                urls[url.key] = url
    return list(urls.values())[:_MOST_FEEDS]


def script_redirect(document: Document) -> Refresh | None:
    """A script that does nothing but go to a fixed URL. One with a condition is for the browser to run."""
    inline = (node for node in document.elements.tagged("script") if node.first_child)
    scripts = [node.text() for node in islice(filter(_is_run, inline), _MOST_SCRIPTS)]
    for script in [*scripts, body.attrs.sget("onload") if (body := document.tree.body) else ""]:
        if "location" in script and len(script) <= _LONGEST_SCRIPT:
            code = _REMARK.sub("", script).strip().removeprefix("javascript:")
            if found := next(filter(None, (each.fullmatch(code) for each in _REDIRECTS)), None):
                return Refresh(int(found.groupdict().get("wait", 0)) // 1000, found["href"].replace(r"\/", "/"))
    return None


def _is_run(script: LexborNode) -> bool:
    """By a browser of today."""
    attributes = script.attributes
    is_code = (attributes.get("type") or "").lower() in _SCRIPT_TYPES
    return is_code and attributes.keys().isdisjoint(("src", "nomodule")) and _is_live(script)


def _is_live(node: LexborNode) -> bool:
    return node.parent is not None and node.parent.tag != "noscript"

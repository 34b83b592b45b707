"""Finding a page's frames and inlining their content into the page."""

import re
import secrets
from collections.abc import Iterator, Mapping
from html import escape
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from silkline.content.directives import parse_refresh
from silkline.content.document import HtmlDocument
from silkline.content.implicit_links import script_redirect
from silkline.decoding import decode_html
from silkline.model.fetches import NoPage
from silkline.model.links import State
from silkline.model.urls import Url
from silkline.readers.job_errors import CostlyMarkup

MAX_FRAMES = 10
"""Per page, counting all nesting levels."""

MAX_FRAME_DEPTH = 3

_HIDDEN_STYLE = re.compile(r"display:none|visibility:hidden|(?:^|;)(?:width|height):[01](?:px)?(?:;|$|!)")
_CHARSET = 'meta[charset], meta[http-equiv="content-type" i]'


class ServedFrame(NamedTuple):
    """A frame as its site sent it. Its methods are jobs for the reader pool."""

    url: Url
    headers: dict[str, list[str]]
    body: bytes

    def inner_urls(self, token: str) -> list[Url]:
        """Return the URLs of the frame's own frames. Raise NoPage if the frame does not belong in its page."""
        document = self._document()
        if not may_be_stitched(self._directives(document, token)):
            raise NoPage(State.SKIPPED, "it says noindex")
        refreshes = "refresh" in self.headers or any(map(parse_refresh, document.metas.get("refresh", ())))
        if refreshes or script_redirect(document):
            raise NoPage(State.SKIPPED, "it leads on to another URL")
        return frame_urls(document)

    def fragment(self, token: str, frame_html: Mapping[int, str]) -> str:
        document = self._document()
        return frame_fragment(document, frame_html, nofollow="nofollow" in self._directives(document, token))

    def _document(self) -> HtmlDocument:
        return HtmlDocument(self.url, *decode_html(self.body, self.headers.get("content-type", [""])[-1]))

    def _directives(self, document: HtmlDocument, token: str) -> set[str]:
        return document.directives(token, self.headers.get("x-robots-tag", ()))


def may_be_stitched(directives: set[str]) -> bool:
    """Decide whether a frame's robots directives allow its content in the parent page."""
    return "noindex" not in directives or "indexifembedded" in directives


def stitched_html(url: Url, html: str, encoding: str, frame_html: Mapping[int, str]) -> str:
    """Like `stitch_frames`, as a job for the reader pool."""
    return stitch_frames(HtmlDocument(url, html, encoding), frame_html)


def frame_urls(document: HtmlDocument) -> list[Url]:
    """Return the distinct URLs of the visible frames."""
    urls = {url.key: url for node in _visible_frames(document) if (url := _frame_url(document, node))}
    return list(urls.values())


def has_inline_frames(document: HtmlDocument) -> bool:
    """Decide whether any visible frame has a `srcdoc`."""
    return any("srcdoc" in node.attrs for node in _visible_frames(document))


def stitch_frames(document: HtmlDocument, frame_html: Mapping[int, str]) -> str:
    """Return the page as UTF-8 HTML with its frames inlined. Modifies the tree.

    `frame_html` maps each frame's URL key to its `frame_fragment`.
    """
    _make_links_absolute(document, nofollow=False)
    for declaration in document.tree.css(_CHARSET):
        declaration.decompose()
    head = document.tree.head.inner_html if document.tree.head else ""
    language = escape(document.declared_language())
    body = _body_with_frames(document, frame_html)
    return f'<!doctype html><html lang="{language}"><head><meta charset="utf-8">{head}</head>{body}'


def frame_fragment(document: HtmlDocument, frame_html: Mapping[int, str], *, nofollow: bool = False) -> str:
    """Return a frame's content, with its own frames inlined, as HTML to embed in any page. Modifies the tree."""
    _make_links_absolute(document, nofollow=nofollow)
    for unwanted in document.tree.css("script, base, meta, title, plaintext"):
        unwanted.decompose(recursive=False)
    inside = _body_with_frames(document, frame_html).partition(">")[2].removesuffix("</body>")
    return f'<div data-frame="{escape(document.url.href)}">{inside}</div>'


def _visible_frames(document: HtmlDocument) -> Iterator[LexborNode]:
    body = document.tree.body
    for node in document.elements.with_tag("iframe" if body is not None and body.tag == "body" else "frame"):
        if node.parent is None:  # removed after parsing
            continue
        attributes = node.attrs
        is_tiny = any(attributes.sget(side).strip().removesuffix("px") in ("0", "1") for side in ("width", "height"))
        in_noscript = node.parent is not None and node.parent.tag == "noscript"  # an analytics beacon
        style = attributes.sget("style").lower().replace(" ", "")
        if not (is_tiny or in_noscript or "hidden" in attributes or _HIDDEN_STYLE.search(style)):
            yield node


def _frame_url(document: HtmlDocument, frame: LexborNode) -> Url | None:
    href = "" if "srcdoc" in frame.attrs else frame.attrs.sget("src") or frame.attrs.sget("data-src")
    url = document.resolver.resolve(href) if href.strip() else None
    return url if url and url.key != document.url.key else None


def _make_links_absolute(document: HtmlDocument, *, nofollow: bool) -> None:
    """Make URLs absolute, so that they depend on neither the base URL nor the encoding."""
    for node in document.tree.css("a[href], area[href], img[src], iframe[src], frame[src]"):
        name = "href" if node.tag in ("a", "area") else "src"
        raw_url = node.attrs.sget(name)
        if raw_url.strip() and not raw_url.startswith("#") and (url := document.resolver.resolve(raw_url)):
            node.attrs[name] = url.href
        if nofollow and name == "href":
            node.attrs["rel"] = "nofollow"


def _body_with_frames(document: HtmlDocument, frame_html: Mapping[int, str]) -> str:
    unused = dict(frame_html)  # a frame that appears several times is inlined once
    frames = [(node, _frame_content(document, node, unused)) for node in list(_visible_frames(document))]
    body = document.tree.body
    if body is None or body.tag != "body":  # a frameset
        parts = (content or f'<iframe src="{escape(node.attrs.sget("src"))}"></iframe>' for node, content in frames)
        return f"<body>{''.join(parts)}</body>"
    placeholder, contents = secrets.token_hex(8), [content for _, content in frames if content]
    for node in (node for node, content in frames if content):
        node.replace_with(placeholder)
    for name in list(body.attrs):  # so that the first ">" ends the tag
        if ">" in name + body.attrs.sget(name):
            del body.attrs[name]
    return "".join(
        text + content for text, content in zip((body.html or "").split(placeholder), [*contents, ""], strict=False)
    )


def _frame_content(document: HtmlDocument, frame: LexborNode, unused: dict[int, str]) -> str | None:
    if inline := frame.attrs.sget("srcdoc"):
        try:
            inner = HtmlDocument(document.url, inline)
        except CostlyMarkup:
            return None
        for nested in inner.tree.css("iframe[srcdoc]"):  # allow one level only, to bound the work
            nested.decompose(recursive=False)
        return frame_fragment(inner, {})
    url = _frame_url(document, frame)
    return unused.pop(url.key, None) if url else None

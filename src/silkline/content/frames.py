"""Finding a page's frames, and stitching what they show into it."""

import re
import secrets
from collections.abc import Iterator, Mapping
from html import escape

from selectolax.lexbor import LexborNode

from silkline.content.document import Document
from silkline.content.markup import CostlyMarkup
from silkline.model.urls import Url

MAX_FRAMES = 10
"""For one page, over all depths."""

MAX_FRAME_DEPTH = 3

_UNSEEN = re.compile(r"display:none|visibility:hidden|(?:^|;)(?:width|height):[01](?:px)?(?:;|$|!)")
_CHARSET = 'meta[charset], meta[http-equiv="content-type" i]'


def frame_urls(document: Document) -> list[Url]:
    """Of the frames that a visitor would see, each once."""
    urls = {url.key: url for node in _frames(document) if (url := _source(document, node))}
    return list(urls.values())


def has_inline_frames(document: Document) -> bool:
    return any("srcdoc" in node.attrs for node in _frames(document))


def stitched(document: Document, shown: Mapping[int, str]) -> str:
    """The page as UTF-8 HTML. `shown` has what `framed` gave for each frame, by its URL's key. Spoils the tree."""
    _settle_links(document, nofollow=False)
    for declaration in document.tree.css(_CHARSET):
        declaration.decompose()
    head = document.tree.head.inner_html if document.tree.head else ""
    language = escape(document.declared_language())
    return f'<!doctype html><html lang="{language}"><head><meta charset="utf-8">{head}</head>{_body(document, shown)}'


def framed(document: Document, shown: Mapping[int, str], *, nofollow: bool = False) -> str:
    """What a frame shows, with its own frames, as HTML that means the same inside any page. Spoils the tree."""
    _settle_links(document, nofollow=nofollow)
    for unwanted in document.tree.css("script, base, meta, title, plaintext"):
        unwanted.decompose(recursive=False)
    inside = _body(document, shown).partition(">")[2].removesuffix("</body>")
    return f'<div data-frame="{escape(document.url.href)}">{inside}</div>'


def _frames(document: Document) -> Iterator[LexborNode]:
    body = document.tree.body
    for node in document.elements.tagged("iframe" if body is not None and body.tag == "body" else "frame"):
        if node.parent is None:  # taken out since the page was parsed
            continue
        attributes = node.attrs
        is_tiny = any(attributes.sget(side).strip().removesuffix("px") in ("0", "1") for side in ("width", "height"))
        in_noscript = node.parent is not None and node.parent.tag == "noscript"  # there it only counts visitors
        style = attributes.sget("style").lower().replace(" ", "")
        if not (is_tiny or in_noscript or "hidden" in attributes or _UNSEEN.search(style)):
            yield node


def _source(document: Document, frame: LexborNode) -> Url | None:
    href = "" if "srcdoc" in frame.attrs else frame.attrs.sget("src") or frame.attrs.sget("data-src")
    url = document.resolver.resolve(href) if href.strip() else None
    return url if url and url.key != document.url.key else None


def _settle_links(document: Document, *, nofollow: bool) -> None:
    """Absolute URLs depend on neither the base nor the encoding."""
    for node in document.tree.css("a[href], area[href], img[src], iframe[src], frame[src]"):
        name = "href" if node.tag in ("a", "area") else "src"
        written = node.attrs.sget(name)
        if written.strip() and not written.startswith("#") and (url := document.resolver.resolve(written)):
            node.attrs[name] = url.href
        if nofollow and name == "href":
            node.attrs["rel"] = "nofollow"


def _body(document: Document, shown: Mapping[int, str]) -> str:
    unused = dict(shown)  # a frame that is named many times is stitched once
    frames = [(node, _content(document, node, unused)) for node in list(_frames(document))]
    body = document.tree.body
    if body is None or body.tag != "body":  # a frameset
        parts = (content or f'<iframe src="{escape(node.attrs.sget("src"))}"></iframe>' for node, content in frames)
        return f"<body>{''.join(parts)}</body>"
    mark, contents = secrets.token_hex(8), [content for _, content in frames if content]
    for node in (node for node, content in frames if content):
        node.replace_with(mark)
    for name in list(body.attrs):  # so that the first ">" ends the tag
        if ">" in name + body.attrs.sget(name):
            del body.attrs[name]
    return "".join(
        text + content for text, content in zip((body.html or "").split(mark), [*contents, ""], strict=False)
    )


def _content(document: Document, frame: LexborNode, unused: dict[int, str]) -> str | None:
    if inline := frame.attrs.sget("srcdoc"):
        try:
            inner = Document(document.url, inline)
        except CostlyMarkup:
            return None
        for nested in inner.tree.css("iframe[srcdoc]"):  # one level bounds the work
            nested.decompose(recursive=False)
        return framed(inner, {})
    url = _source(document, frame)
    return unused.pop(url.key, None) if url else None

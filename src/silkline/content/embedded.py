"""Extraction of links to a page's embedded images, audio and video."""

import re
from collections.abc import Collection, Iterator

from selectolax.lexbor import LexborNode

from silkline.content.document import HtmlDocument
from silkline.model.links import Edge, Relation
from silkline.text import one_line

MAX_MEDIA = 1000
_MAX_ALT_LENGTH = 1000
# A srcset URL may contain commas, so only white space or a trailing comma ends it.
_SRCSET_CANDIDATE = re.compile(r"[\s,]*+(\S++)(?:(?<=,)|\s*+(\d{1,9}(?:\.\d+)?)?[^,]*+)")
_KIND_BY_TAG = {"img": "images", "audio": "audio", "video": "video"}


def embedded_media(document: HtmlDocument, kinds: Collection[str]) -> list[Edge]:
    """Return one edge for each media element of these kinds, however many sizes and formats it offers.

    The tree must be unmodified.
    """
    edges: dict[int, Edge] = {}
    for element in document.elements.with_tag(*_KIND_BY_TAG):
        attributes = element.attrs
        alt = one_line(attributes.sget("alt") or attributes.sget("aria-label") or attributes.sget("title"))
        for kind, sources in (
            (_KIND_BY_TAG[element.tag or ""], _sources(element)),
            ("images", [attributes.sget("poster")]),
        ):
            urls = map(document.resolver.resolve, filter(None, sources)) if kind in kinds else ()
            if url := next((url for url in urls if url and url.key != document.url.key), None):
                earlier = edges.get(url.key)
                edges[url.key] = Edge(url, (earlier and earlier.text) or alt[:_MAX_ALT_LENGTH], Relation.MEDIA)
        if len(edges) >= MAX_MEDIA:
            break
    return list(edges.values())[:MAX_MEDIA]


def _sources(element: LexborNode) -> Iterator[str]:
    """Yield the element's source URLs, best first. With lazy loading from `data-src`, `src` is a placeholder."""
    attributes, parent = element.attrs, element.parent
    for prefix in ("data-", ""):
        yield _largest(attributes.sget(f"{prefix}srcset"))
        yield attributes.sget(f"{prefix}src")
    for source in (parent if parent and parent.tag == "picture" else element).iter():
        if source.tag == "source":
            yield source.attrs.sget("src") or _largest(source.attrs.sget("srcset"))


def _largest(srcset: str) -> str:
    candidates: list[tuple[str, str]] = _SRCSET_CANDIDATE.findall(srcset)
    return max(candidates, key=lambda each: float(each[1] or 1), default=("", ""))[0].rstrip(",")

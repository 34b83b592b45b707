"""The images, sounds and videos that a page shows."""

import re
from collections.abc import Collection, Iterator

from selectolax.lexbor import LexborNode

from silkline.content.document import Document
from silkline.model.links import Edge, Relation
from silkline.text import one_line

MOST_MEDIA = 1000
_LONGEST_ALT = 1000
# A URL may hold commas, so only white space or a comma at its end closes it.
_CANDIDATE = re.compile(r"[\s,]*+(\S++)(?:(?<=,)|\s*+(\d{1,9}(?:\.\d+)?)?[^,]*+)")
_KINDS = {"img": "images", "audio": "audio", "video": "video"}


def embedded_media(document: Document, kinds: Collection[str]) -> list[Edge]:
    """One edge for each element of these kinds, however many sizes and formats it offers. It needs the tree whole."""
    edges: dict[int, Edge] = {}
    for element in document.elements.tagged(*_KINDS):
        attributes = element.attrs
        alt = one_line(attributes.sget("alt") or attributes.sget("aria-label") or attributes.sget("title"))
        for kind, sources in ((_KINDS[element.tag or ""], _sources(element)), ("images", [attributes.sget("poster")])):
            urls = map(document.resolver.resolve, filter(None, sources)) if kind in kinds else ()
            if url := next((url for url in urls if url and url.key != document.url.key), None):
                earlier = edges.get(url.key)
                edges[url.key] = Edge(url, (earlier and earlier.text) or alt[:_LONGEST_ALT], Relation.MEDIA)
        if len(edges) >= MOST_MEDIA:
            break
    return list(edges.values())[:MOST_MEDIA]


def _sources(element: LexborNode) -> Iterator[str]:
    """The best first. Where a script loads the real file from `data-src`, `src` is a placeholder."""
    attributes, parent = element.attrs, element.parent
    for prefix in ("data-", ""):
        yield _largest(attributes.sget(f"{prefix}srcset"))
        yield attributes.sget(f"{prefix}src")
    for source in (parent if parent and parent.tag == "picture" else element).iter():
        if source.tag == "source":
            yield source.attrs.sget("src") or _largest(source.attrs.sget("srcset"))


def _largest(srcset: str) -> str:
    candidates: list[tuple[str, str]] = _CANDIDATE.findall(srcset)
    return max(candidates, key=lambda each: float(each[1] or 1), default=("", ""))[0].rstrip(",")

"""A page's parsed content, in the form that the pipelines analyse."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from silkline.model.urls import Url


class Block(NamedTuple):
    """A heading, paragraph, list item, table row or piece of code."""

    text: str
    level: int = 0  # 1 to 6 for a heading
    linked: int = 0  # UTF-8 bytes of the text that are inside links
    bold: bool = False  # the whole block is bold


@dataclass(kw_only=True, slots=True)
class Reading:
    """The parsed content of a page: its text blocks, links, fields and quality labels. It is not stored."""

    blocks: Sequence[Block]
    title: str = ""
    headline: str = ""
    url: Url | None = None
    canonical: Url | None = None
    links: Sequence[Url] = ()
    featured: Sequence[Url] = ()  # the URLs that its headings link to
    nearby: dict[int, str] = field(default_factory=dict)  # the words around each link, by URL key
    language_tag: str = ""
    is_index: bool = False  # the page mainly links to others
    frames: Sequence[Url] = ()
    has_inline_frames: bool = False
    fields: dict[str, Any] = field(default_factory=dict)
    flaws: dict[str, str] = field(default_factory=dict)  # quality labels, each with its reason

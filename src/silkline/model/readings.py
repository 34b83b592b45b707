"""What was read from a page, in the shape that the pipelines judge it by."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from silkline.model.urls import Url


class Block(NamedTuple):
    """A heading, paragraph, list item, table row or piece of code."""

    text: str
    level: int = 0  # 1 to 6 for a heading
    linked: int = 0  # UTF-8 bytes of the text that are inside links
    bold: bool = False  # all of it


@dataclass(kw_only=True, slots=True)
class Reading:
    blocks: Sequence[Block]
    title: str = ""
    headline: str = ""
    url: Url | None = None
    canonical: Url | None = None
    links: Sequence[Url] = ()
    featured: Sequence[Url] = ()  # the pages that its headings link to
    nearby: dict[int, str] = field(default_factory=dict)  # the words around each link, by its key
    language_tag: str = ""
    is_index: bool = False  # what it offers is its links
    frames: Sequence[Url] = ()
    has_inline_frames: bool = False
    fields: dict[str, str | None] = field(default_factory=dict)
    flaws: dict[str, str] = field(default_factory=dict)  # quality labels, each with its reason

"""What comes of giving a page to the browser."""

from dataclasses import dataclass, field
from typing import NamedTuple

from silkline.content.document import HtmlDocument
from silkline.content.frames import frame_fragment, frame_urls, has_inline_frames, stitch_frames
from silkline.content.markup import CostlyMarkup
from silkline.model.fetches import Outcome
from silkline.model.urls import Url
from silkline.spiders.reading.frame_fetcher import may_be_stitched
from silkline.spiders.reading.html_pages import AssembledPage


class ServedDocument(NamedTuple):
    """A document, as its site sent it."""

    url: Url
    headers: dict[str, list[str]]
    body: bytes

    @property
    def content_type(self) -> str:
        return self.headers.get("content-type", [""])[-1]


class Snapshot(NamedTuple):
    """What scripts have made of a page or of one of its frames."""

    url: Url
    headers: dict[str, list[str]]
    html: str
    frames: list["Snapshot"]


@dataclass
class RenderResult:
    """It has either a snapshot, or the URL that the page's script went on to."""

    snapshot: Snapshot | None = None
    went_to: Url | None = None
    unanswered: dict[Url, Outcome] = field(default_factory=dict)  # requests that were refused or failed
    was_unauthorised: bool = False  # its own origin answered one of them with HTTP 401


class RenderFailed(Exception):
    """This page could not be rendered. The message says why."""


class BrowserDied(Exception):
    """Any page that was in the browser may be the cause."""


class CannotStart(Exception):
    """No page can be rendered."""


def assemble(snapshot: Snapshot, token: str, cause: str) -> AssembledPage:
    """`token` is the crawl's name in robots directives."""
    html, frames = snapshot.html, list[str]()
    if snapshot.frames or "srcdoc" in html:
        document = HtmlDocument(snapshot.url, html)
        if (shown := _frames_of(document, snapshot, token, frames)) or has_inline_frames(document):
            html = stitch_frames(document, shown)
    return AssembledPage(html, {"rendered": True, "rendered_because": cause, **({"frames": frames} if frames else {})})


def _frames_of(document: HtmlDocument, snapshot: Snapshot, token: str, found: list[str]) -> dict[int, str]:
    seen, shown = {url.key for url in frame_urls(document)}, {}
    for frame in (frame for frame in snapshot.frames if frame.url.key in seen):
        try:
            inner = HtmlDocument(frame.url, frame.html)
        except CostlyMarkup:
            continue
        directives = inner.directives(token, frame.headers.get("x-robots-tag", ()))
        if may_be_stitched(directives):
            found.append(frame.url.href)
            nested = _frames_of(inner, frame, token, found)
            shown[frame.url.key] = frame_fragment(inner, nested, nofollow="nofollow" in directives)
    return shown

"""The input, results and errors of rendering a page, and the reader pool's jobs on snapshots."""

from dataclasses import dataclass, field
from typing import NamedTuple

from silkline.content.challenge_pages import challenge_in_page
from silkline.content.cloaking import all_text
from silkline.content.document import HtmlDocument
from silkline.content.frames import frame_fragment, frame_urls, has_inline_frames, may_be_stitched, stitch_frames
from silkline.model.fetches import Outcome
from silkline.model.urls import Url
from silkline.readers.job_errors import CostlyMarkup
from silkline.spiders.reading.html_pages import AssembledPage


class ServedDocument(NamedTuple):
    """An HTML document as the site sent it, before rendering."""

    url: Url
    headers: dict[str, list[str]]
    body: bytes

    @property
    def content_type(self) -> str:
        return self.headers.get("content-type", [""])[-1]


class Snapshot(NamedTuple):
    """The HTML of a page or a frame after its scripts have run."""

    url: Url
    headers: dict[str, list[str]]
    html: str
    frames: list["Snapshot"]


@dataclass
class RenderResult:
    """The result of a page load: either a snapshot, or the URL that the page navigated to."""

    snapshot: Snapshot | None = None
    navigated_to: Url | None = None
    failed_requests: dict[Url, Outcome] = field(default_factory=dict)  # requests that were refused or failed
    was_unauthorised: bool = False  # a request to the page's own origin got HTTP 401


class RenderFailed(Exception):
    """This page could not be rendered. The message says why."""


class BrowserDied(Exception):
    """The browser crashed. Any page that was open may be the cause."""


class CannotStart(Exception):
    """The browser is missing or does not start, so no page can be rendered."""


def assemble(snapshot: Snapshot, token: str, cause: str) -> AssembledPage:
    """Stitch a snapshot's frames into its HTML. `token` is the crawler's name in robots directives."""
    html, frames = snapshot.html, list[str]()
    if snapshot.frames or "srcdoc" in html:
        document = HtmlDocument(snapshot.url, html)
        if (fragments := _frame_fragments(document, snapshot, token, frames)) or has_inline_frames(document):
            html = stitch_frames(document, fragments)
    return AssembledPage(html, {"rendered": True, "rendered_because": cause, **({"frames": frames} if frames else {})})


def text_of_html(url: Url, html: str) -> str:
    """Return all the text of a page without its scripts, which contain every message that they could display."""
    return all_text(HtmlDocument(url, html))


def text_unless_challenge(snapshot: Snapshot) -> str:
    """Return all the text of a snapshot and its frames, or "" if it is a CAPTCHA and not the page."""
    document = HtmlDocument(snapshot.url, assemble(snapshot, "", "").html)
    links, text = len(document.edges(nofollow=False)), " ".join(all_text(document).split())
    return "" if challenge_in_page(document.html, text, links) else text


def _frame_fragments(document: HtmlDocument, snapshot: Snapshot, token: str, stitched: list[str]) -> dict[int, str]:
    """Return the HTML fragment of each frame that may be stitched, by URL key. Append their URLs to `stitched`."""
    seen, fragments = {url.key for url in frame_urls(document)}, {}
    for frame in (frame for frame in snapshot.frames if frame.url.key in seen):
        try:
            inner = HtmlDocument(frame.url, frame.html)
        except CostlyMarkup:
            continue
        directives = inner.directives(token, frame.headers.get("x-robots-tag", ()))
        if may_be_stitched(directives):
            stitched.append(frame.url.href)
            nested = _frame_fragments(inner, frame, token, stitched)
            fragments[frame.url.key] = frame_fragment(inner, nested, nofollow="nofollow" in directives)
    return fragments

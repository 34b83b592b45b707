"""From the snapshots of a page and its frames to one document."""

from silkline.browser.results import Snapshot
from silkline.content.document import Document
from silkline.content.frames import frame_urls, framed, has_inline_frames, stitched
from silkline.content.markup import CostlyMarkup
from silkline.runtime.fetching.framing import may_be_stitched
from silkline.runtime.reading.html_pages import Assembled


def assemble(snapshot: Snapshot, token: str, cause: str) -> Assembled:
    """`token` is the crawl's name in robots directives."""
    html, frames = snapshot.html, list[str]()
    if snapshot.frames or "srcdoc" in html:
        document = Document(snapshot.url, html)
        if (shown := _frames_of(document, snapshot, token, frames)) or has_inline_frames(document):
            html = stitched(document, shown)
    return Assembled(html, {"rendered": True, "rendered_because": cause, **({"frames": frames} if frames else {})})


def _frames_of(document: Document, snapshot: Snapshot, token: str, found: list[str]) -> dict[int, str]:
    seen, shown = {url.key for url in frame_urls(document)}, {}
    for frame in (frame for frame in snapshot.frames if frame.url.key in seen):
        try:
            inner = Document(frame.url, frame.html)
        except CostlyMarkup:
            continue
        directives = inner.directives(token, frame.headers.get("x-robots-tag", ()))
        if may_be_stitched(directives):
            found.append(frame.url.href)
            nested = _frames_of(inner, frame, token, found)
            shown[frame.url.key] = framed(inner, nested, nofollow="nofollow" in directives)
    return shown

"""A made-up newspaper on loopback, with a few of the real web's habits."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from typing import Any, NamedTuple

import yaml

_BUSY_ONCE = "/2026/03/05/dredging.html"
_MOVED, _MOVED_TO = "/2026/03/01/library-plan.html", "/2026/03/04/net-loft.html"
_EMBARGOED, _WITHDRAWN = "/2026/03/09/embargoed.html", "/2026/02/27/withdrawn.html"
_ADVERT = "/ads/2026/03/01/boats.html"

WORTH_EXPLAINING = ("/science/", "/login", _ADVERT, _MOVED, _EMBARGOED, _WITHDRAWN)


class _Answer(NamedTuple):
    body: bytes = b""
    status: int = 200
    headers: tuple[tuple[str, str], ...] = (("Content-Type", "text/html"),)


@contextmanager
def serving() -> Iterator[str]:
    """Gives the site's origin."""
    answers = _answers()
    once = {_BUSY_ONCE: _Answer(status=503, headers=(("Retry-After", "1"),))}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            answer = once.pop(self.path, None) or answers.get(self.path, _Answer(status=404))
            self.send_response(answer.status)
            for name, value in (*answer.headers, ("Content-Length", str(len(answer.body)))):
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(answer.body)

        def log_message(self, format: str, *args: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def _answers() -> dict[str, _Answer]:
    channels = yaml.safe_load(files("silkline.demo").joinpath("stories.yaml").read_text("utf-8"))
    front_links = {f"/{channel}/": channel.title() for channel in channels}
    odd_links = {_MOVED: "Library plan", _EMBARGOED: "Coming soon", _WITHDRAWN: "Correction", _ADVERT: "Boats for sale"}
    answers = {
        "/robots.txt": _Answer(f"User-agent: *\nDisallow: {_EMBARGOED}\n".encode(), headers=()),
        "/": _page("The Harbour Gazette", _list(front_links)),
        _MOVED: _Answer(status=301, headers=(("Location", _MOVED_TO),)),
    }
    for channel, stories in channels.items():
        answers[f"/{channel}/"] = _page(
            channel.title(), _list({each["path"]: each["title"] for each in stories} | odd_links)
        )
        for story in stories:
            paragraphs = "".join(f"<p>{escape(text.strip())}</p>" for text in story["text"].split("|"))
            body = f'<p class="byline">{channel.title()} desk</p>{paragraphs}'
            answers[story["path"]] = _page(
                story["title"], body, story.get("language", "en"), story.get("encoding", "utf-8")
            )
    return answers


def _page(title: str, body: str, language: str = "en", encoding: str = "utf-8") -> _Answer:
    html = (
        f'<!doctype html><html lang="{language}"><meta charset="{encoding}"><title>{escape(title)}</title>'
        '<nav><a href="/">Home</a> <a href="/login">Log in</a></nav>'
        f"<article><h1>{escape(title)}</h1>{body}</article>"
        "<footer>The Harbour Gazette is made up.</footer></html>"
    )
    return _Answer(html.encode(encoding))


def _list(links: dict[str, str]) -> str:
    return "<ul>" + "".join(f'<li><a href="{href}">{escape(text)}</a></li>' for href, text in links.items()) + "</ul>"

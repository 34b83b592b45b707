"""Real HTTP servers on loopback, one address for each site, that log every request."""

import contextlib
import itertools
import mimetypes
import os
import random
import re
import socketserver
import threading
import time
from dataclasses import dataclass, field
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

ALLOWED_RANGE = "127.64.0.0/10"
_SYLLABLES = [start + vowel for start in "bdfgklmnprstvz" for vowel in "aeiou"]
_numbers = itertools.count(1)


@dataclass
class Answer:
    body: str | bytes = ""
    status: int = 200
    headers: dict = field(default_factory=dict)  # a value may be a list, or None to leave the header out
    delay: float = 0.0
    raw: bytes | None = None  # sent as it is, and then the connection is closed


@dataclass
class Hit:
    method: str
    path: str
    headers: dict
    body: bytes
    began: float
    ended: float | None = None
    status: int | None = None
    client: str | None = None  # its address


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        hit = Hit(self.command, self.path, {k.lower(): v for k, v in self.headers.items()}, body, time.monotonic())
        hit.client = self.client_address[0]
        self.server.site.hits.append(hit)
        answer = self.server.site.answer(hit)
        time.sleep(answer.delay)
        hit.ended, hit.status = time.monotonic(), answer.status
        if answer.raw is not None:
            self.wfile.write(answer.raw)
            self.close_connection = True
            return
        body = answer.body.encode() if isinstance(answer.body, str) else answer.body
        self.send_response_only(answer.status)
        headers = {"Content-Type": "text/html; charset=utf-8", "Content-Length": len(body), **answer.headers}
        for name, values in headers.items():
            for value in values if isinstance(values, list) else [values]:
                if value is not None:
                    self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    do_CONNECT = do_DELETE = do_HEAD = do_POST = do_PUT = do_GET  # noqa: N815


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def server_bind(self):
        socketserver.TCPServer.server_bind(self)  # without HTTPServer's reverse DNS look-up

    def handle_error(self, request, client_address):
        """Crawlers hang up in the middle of answers."""


class Site:
    """`pages` maps a path, with its query, to HTML, an Answer, or a function of the Hit that gives either."""

    def __init__(self, address, pages, tls=None, port=0):
        self.pages = dict(pages or {})
        self.otherwise = lambda hit: Answer("Not here", 404)
        self.hits = []
        self._server = _Server((address, port), _Handler)
        self._server.site = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True, do_handshake_on_connect=False)
        self.host, self.port = self._server.server_address
        self.url = f"{'https' if tls else 'http'}://{self.host}:{self.port}"
        threading.Thread(target=self._serve, daemon=True).start()

    def answer(self, hit):
        found = self.pages.get(hit.path, self.otherwise)
        found = found(hit) if callable(found) else found
        return found if isinstance(found, Answer) else Answer(found)

    def asked(self):
        """The paths of the requests so far, except robots.txt."""
        return [hit.path for hit in self.hits if hit.path != "/robots.txt"]

    def rests(self):
        """The time between each answer and the next request."""
        return [later.began - earlier.ended for earlier, later in itertools.pairwise(self.hits)]

    def serve_folder(self, folder):
        """Links to other hosts are made relative, so that they lead to a 404 here and nowhere else."""

        def read(hit):
            path = folder / unquote(urlsplit(hit.path).path).lstrip("/")
            if not path.is_file():
                return Answer("Not here", 404)
            body = re.sub(rb"""(?<==["'])(https?:)?//""", b"/elsewhere/", path.read_bytes())
            return Answer(body, headers={"Content-Type": mimetypes.guess_type(path)[0]})

        self.otherwise = read

    def close(self):
        with contextlib.suppress(OSError):
            self._server.socket.shutdown(2)  # wakes the thread in accept()
        self._server.server_close()

    def _serve(self):
        with contextlib.suppress(OSError):
            while True:
                self._server.process_request(*self._server.get_request())


class Web:
    def __init__(self):
        self._sites = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for site in self._sites:
            site.close()

    def site(self, pages=None, *, address=None, **options):
        self._sites.append(Site(address or new_address(), pages, **options))
        return self._sites[-1]


def new_address(*, allowed=True):
    """A loopback address that no other test uses, inside ALLOWED_RANGE or outside it."""
    number = next(_numbers)
    return f"127.{(64 if allowed else 128) + os.getpid() % 64}.{number // 250}.{number % 250 + 1}"


def words(key, count):
    """Made-up words that depend on `key` alone."""
    rng = random.Random(key)
    return " ".join("".join(rng.choices(_SYLLABLES, k=rng.randint(3, 4))) for _ in range(count))


def paragraphs(key, count):
    lengths = (9, 21, 14, 17)
    return [" ".join(f"{words(f'{key} {n} {k}', k).capitalize()}." for k in lengths) for n in range(count)]


def article(title, texts=None, after="", head=""):
    body = "".join(text if text[0] == "<" else f"<p>{text}</p>" for text in texts or paragraphs(title, 4))
    return f"<!doctype html><head>{head}<title>{title}</title></head><article><h1>{title}</h1>{body}</article>{after}"


def page(title, body="", head=""):
    """It has words that no other title gives, so it counts as new content."""
    text = f"<p>This is the page called {escape(title)}, and it has a sentence to say about {words(title, 2)}.</p>"
    return f"<!doctype html><head>{head}<title>{escape(title)}</title></head><body><main>{text}{body}</main></body>"


def link_list(*hrefs):
    return "<ul>" + "".join(f'<li><a href="{escape(href)}">{escape(href)}</a></li>' for href in hrefs) + "</ul>"


def linking(*hrefs):
    return page("links", link_list(*hrefs))


def star(count, **answer):
    """A home page, and `count` pages that it links to."""
    paths = [f"/{n}" for n in range(count)]
    return {"/": linking(*paths), **{path: Answer(page(path), **answer) for path in paths}}


def tree(count):
    """Page n links to pages 2n+1 and 2n+2, so a link that is lost takes its branch with it."""
    children = {n: [f"/{child}" for child in (2 * n + 1, 2 * n + 2) if child < count] for n in range(count)}
    return {f"/{n or ''}": page(f"page {n}", link_list(*paths)) for n, paths in children.items()}


def moved(location, status=302, **headers):
    return Answer(status=status, headers={"Location": location, **headers})


def robots(text):
    return Answer(text, headers={"Content-Type": "text/plain"})

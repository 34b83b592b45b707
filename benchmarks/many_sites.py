"""Made-up sites on loopback, served by one other process that keeps no page and no log."""

import asyncio
import multiprocessing
import resource
import socket
from functools import partial

import numpy as np
import uvloop
from aiohttp import web

from benchmarks.prose import STOP_WORDS, VOCABULARY, drawn, paragraph
from tests.support.local_web import new_address

SECTIONS, CHILDREN, RELATED, ON_OTHER_SITES = 8, 4, 5, 2
PARAGRAPHS, SENTENCES = 6, 4
_FORK = multiprocessing.get_context("fork")


class ManySites:
    """A site's pages form a tree. Each also links to sections, related pages, other sites and out of scope."""

    def __init__(self, sites: int, pages_a_site: int) -> None:
        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
        self.pages, self._pages_a_site = sites * pages_a_site, pages_a_site
        self._sockets = [socket.create_server((new_address(), 0)) for _ in range(sites)]
        self.origins = ["http://{}:{}".format(*each.getsockname()) for each in self._sockets]
        self.pages_served, self.bytes_served = _FORK.RawValue("q"), _FORK.RawValue("q")
        self._server = _FORK.Process(target=lambda: uvloop.run(self._serve()), daemon=True)

    def __enter__(self) -> "ManySites":
        self._server.start()
        for each in self._sockets:
            each.close()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.kill()
        self._server.join()

    async def _serve(self) -> None:
        for site, listener in enumerate(self._sockets):
            server = web.Server(partial(self._answer, site), access_log=None)
            await asyncio.get_running_loop().create_server(server, sock=listener)
        await asyncio.Event().wait()

    async def _answer(self, site: int, request: web.BaseRequest) -> web.Response:
        if request.path == "/robots.txt":
            return web.Response(text="User-agent: *\nDisallow: /account/\n")
        ending = request.path.rpartition("-")[2]
        number = int(ending) if ending.isdecimal() else 0
        if number >= self._pages_a_site or request.path != path_of(site, number):
            return web.Response(status=404)
        html = self._page(site, number)
        self.pages_served.value += 1
        self.bytes_served.value += len(html)
        return web.Response(text=html, content_type="text/html")

    def _page(self, site: int, number: int) -> str:
        random, count = np.random.default_rng([site, number]), self._pages_a_site
        children = range(CHILDREN * number + 1, min(CHILDREN * (number + 1) + 1, count))
        menu = "".join(item(site, n) for n in range(min(SECTIONS, count)))
        related = "".join(item(site, n) for n in [*children, *random.integers(count, size=RELATED).tolist()])
        for other in random.integers(len(self.origins), size=ON_OTHER_SITES).tolist():
            related += item(other, int(random.integers(count)), self.origins[other])
        text = "".join(f"<p>{paragraph(random, SENTENCES)}</p>" for _ in range(PARAGRAPHS))
        name, source = drawn(random, 2, STOP_WORDS)
        title = title_of(site, number).capitalize()
        return (
            f'<!doctype html><html><head><title>{title} | Site {site}</title><link rel="stylesheet" href="/site.css">'
            f'</head><body><nav><ul>{menu}<li><a href="/account/">Sign in</a></li></ul></nav>'
            f'<article><h1>{title}</h1>{text}<p>From <a href="http://elsewhere.test/{name}/{source}">{name}</a>.</p>'
            f"</article><aside><ul>{related}</ul></aside>"
            f"<footer>All that site {site} prints is its own, and is not to be copied.</footer></body></html>"
        )


def title_of(site: int, number: int) -> str:
    return " ".join(VOCABULARY[hash((site, number, word)) % len(VOCABULARY)] for word in range(4))


def path_of(site: int, number: int) -> str:
    section = VOCABULARY[STOP_WORDS + number % SECTIONS]
    return f"/{section}/{title_of(site, number).replace(' ', '-')}-{number}" if number else "/"


def item(site: int, number: int, origin: str = "") -> str:
    return f'<li><a href="{origin}{path_of(site, number)}">{title_of(site, number).capitalize()}</a></li>'

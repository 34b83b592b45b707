"""The dashboard, served from a thread of the test's own process, and a client for it."""

import asyncio
import json
import threading
from http.client import HTTPConnection
from typing import NamedTuple
from urllib.parse import urlencode

from aiohttp import web

from silkline.web.application import build_runner
from silkline.web.watched import WatchedCrawl


class Reply(NamedTuple):
    status: int
    headers: dict
    text: str


class Dashboard:
    def __init__(self, path, token=None):
        self._crawl = WatchedCrawl(path)
        self._loop, self._runner = asyncio.new_event_loop(), build_runner(self._crawl, token)
        self._loop.run_until_complete(self._runner.setup())
        self._loop.run_until_complete(web.TCPSite(self._runner, "127.0.0.1", 0).start())
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.port = self._runner.addresses[0][1]
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        self._crawl.close_store()

    def ask(self, path, body=None, headers=(), **query):
        """With a body it posts: a dict as JSON, and anything else as it is. It follows no redirect."""
        headers = dict(headers)
        if isinstance(body, dict):
            body, headers["Content-Type"] = json.dumps(body), "application/json"
        connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request("GET" if body is None else "POST", f"{path}?{urlencode(query)}", body, headers)
            response = connection.getresponse()
            return Reply(response.status, dict(response.headers), response.read().decode())
        finally:
            connection.close()

    def page(self, path, status=200, **query):
        reply = self.ask(path, **query)
        assert reply.status == status, reply.text
        return reply.text

    def api(self, name, status=200, /, **query):
        return json.loads(self.page(f"/api/{name}", status, **query))

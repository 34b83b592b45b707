"""Serves the demo's two sites on loopback."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from silkline.demo.site import Digest, Gazette
from silkline.errors import SilklineError


@contextmanager
def serving(port: int = 0) -> Iterator[int]:
    """Run the server in a thread, and yield its port.

    The Host header selects the site, by the two names that loopback has on every system: 127.0.0.1 and localhost.
    """
    gazette, digest = Gazette(), Digest()

    class Handler(BaseHTTPRequestHandler):
        def handle(self) -> None:
            with suppress(ConnectionError):  # a stopped crawl drops its connections
                super().handle()

        def do_GET(self) -> None:
            site = digest if self.headers.get("Host", "").startswith("localhost") else gazette
            response = site.respond(self.path)
            self.send_response(response.status)
            for name, value in (*response.headers, ("Content-Length", str(len(response.body)))):
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(response.body)

        def log_message(self, format: str, *args: Any) -> None:
            pass

    try:
        server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    except OSError as error:
        raise SilklineError(f"The demo cannot listen on port {port}: {error.strerror}.") from None
    with server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()

"""Serving the demo's two sites on loopback."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from silkline.demo.site import Digest, Gazette
from silkline.errors import SilklineError


@contextmanager
def serving(port: int = 0) -> Iterator[int]:
    """Gives the port. The sites go by the two names that loopback has on every system: 127.0.0.1 and localhost."""
    gazette, digest = Gazette(), Digest()

    class Handler(BaseHTTPRequestHandler):
        def handle(self) -> None:
            with suppress(ConnectionError):  # a crawl that is stopped hangs up
                super().handle()

        def do_GET(self) -> None:
            site = digest if self.headers.get("Host", "").startswith("localhost") else gazette
            answer = site.answer(self.path)
            self.send_response(answer.status)
            for name, value in (*answer.headers, ("Content-Length", str(len(answer.body)))):
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(answer.body)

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

"""Makes OpenSearch pass for Elasticsearch, whose official client refuses any other server, and stages faults."""

import json
import re
import ssl
import tempfile
import threading
from contextlib import closing, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path
from urllib.parse import urlsplit

import trustme

_VENDOR_TYPE = re.compile(r"vnd\.elasticsearch\+([\w-]+).*")


class SearchProxy:
    """Either client can talk to `url`. The attributes under "Faults" can be set at any time."""

    def __init__(self, upstream, *, tls=False, prefix=""):
        """`tls` is True, or the `trustme.CA` that is to sign its certificate."""
        # Faults
        self.down = False  # drops every connection without an answer
        self.status = None  # answers every call with this status
        self.throttle = False  # answers 429 for every other bulk item, inside an HTTP 200
        self.refuse = set()  # ids of the bulk items that get a 400
        self.credentials = None  # the Authorization value without which a call gets a 401
        self.max_bytes = None  # a longer call gets a 413
        self.busy_above = None  # a longer call gets a 429 that does not say why
        self.may_refresh = True

        self.calls = []  # method and path
        self.throttled = 0  # bulk items
        self.ca_file = None
        self._upstream = urlsplit(upstream).netloc
        self._prefix = prefix
        self._turns = count()
        self._folder = tempfile.TemporaryDirectory(prefix="silkline-proxy-")
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.proxy = self
        if tls:
            self._serve_tls(trustme.CA() if tls is True else tls)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}{prefix}"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.down = True  # for connections that are kept alive
        self._server.shutdown()
        self._server.server_close()
        self._folder.cleanup()

    def answer(self, method, path, headers, body):
        if self.status:
            return _failure(self.status, "staged_exception", "staged by the proxy")
        if self.credentials and headers["Authorization"] != self.credentials:
            return _failure(401, "security_exception", "unable to authenticate")
        if self.max_bytes and len(body) > self.max_bytes:
            return 413, b""
        if self.busy_above is not None and len(body) > self.busy_above:
            return _failure(429, "circuit_breaking_exception", "staged by the proxy")
        if path.endswith("/_refresh") and not self.may_refresh:
            return _failure(403, "security_exception", "action [indices:admin/refresh] is unauthorized for API key")
        if not path.startswith(self._prefix):
            return 404, b""
        path = path.removeprefix(self._prefix)
        if urlsplit(path).path.endswith("/_bulk") and (self.throttle or self.refuse):
            return self._bulk(method, path, headers, body)
        return self._forward(method, path, headers, body)

    def _serve_tls(self, authority):
        self.ca_file = Path(self._folder.name) / "ca.pem"
        authority.cert_pem.write_to_path(self.ca_file)
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert("127.0.0.1").configure_cert(context)
        self._server.socket = context.wrap_socket(self._server.socket, server_side=True, do_handshake_on_connect=False)

    def _forward(self, method, path, headers, body):
        plain = {name: _VENDOR_TYPE.sub(r"\1", headers[name]) for name in ("Accept", "Content-Type") if name in headers}
        with closing(HTTPConnection(self._upstream, timeout=60)) as connection:
            connection.request(method, path, body, plain)
            response = connection.getresponse()
            return response.status, response.read()

    def _bulk(self, method, path, headers, body):
        """Forwards only the items that meet no fault, and puts the answers back in order."""
        lines = iter(body.splitlines(keepends=True))
        staged, passed = [], []
        for action_line in lines:
            [(action, target)] = json.loads(action_line).items()
            source_line = b"" if action == "delete" else next(lines)
            if fault := self._item_fault(target.get("_id")):
                staged.append({action: {"_id": target.get("_id"), **fault}})
            else:
                staged.append(None)
                passed += [action_line, source_line]
        answer = {"took": 0, "errors": False, "items": []}
        if passed:
            status, content = self._forward(method, path, headers, b"".join(passed))
            if status != 200:
                return status, content
            answer = json.loads(content)
        real = iter(answer["items"])
        answer |= {"errors": answer["errors"] or any(staged), "items": [item or next(real) for item in staged]}
        return 200, json.dumps(answer).encode()

    def _item_fault(self, document_id):
        if document_id in self.refuse:
            return _error(400, "mapper_parsing_exception", "refused by the proxy")
        if self.throttle and next(self._turns) % 2 == 0:
            self.throttled += 1
            return _error(429, "es_rejected_execution_exception", "throttled by the proxy")
        return None


def _error(status, kind, reason):
    return {"status": status, "error": {"type": kind, "reason": reason}}


def _failure(status, kind, reason):
    return status, json.dumps(_error(status, kind, reason)).encode()


class _Server(ThreadingHTTPServer):
    request_queue_size = 64


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):  # a client that was killed, or that refused the certificate
            super().handle()

    def relay(self):
        proxy = self.server.proxy
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        proxy.calls.append((self.command, self.path))
        if proxy.down:
            self.close_connection = True
            return
        status, content = proxy.answer(self.command, self.path, self.headers, body)
        self.send_response(status)
        self.send_header("X-Elastic-Product", "Elasticsearch")
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = relay  # noqa: N815

    def log_message(self, *_):
        pass

"""A client for Scrapyd's JSON API."""

import json
import os
import re
from base64 import b64encode
from contextlib import suppress
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import unquote, urlencode
from urllib.request import HTTPRedirectHandler, Request, build_opener
from uuid import uuid4

from silkline.deploy.egg import REFUSAL_PREFIX, Egg
from silkline.errors import SilklineError
from silkline.model.urls import parse
from silkline.text import one_line

_GET_TIMEOUT_SECONDS = 15.0
_POST_TIMEOUT_SECONDS = 180.0  # Scrapyd starts a process to inspect an egg before it answers
_NOT_SCRAPYD = "Give the address of Scrapyd itself, such as http://localhost:6800."


class ScrapydError(SilklineError):
    """A request to one Scrapyd server failed. Deployment to the others can continue."""


class _NoRedirects(HTTPRedirectHandler):
    """Refuses redirects, which would drop the upload and could leak the credentials to another host."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


class ScrapydClient:
    """Uploads eggs to one Scrapyd server and schedules jobs on it."""

    def __init__(self, url: str) -> None:
        # Split at the last @ instead of parsing, so that even a malformed URL cannot leak part of a password.
        scheme = match[0] if (match := re.match(r"\w+://", url.strip())) else ""
        login, _, address = url.strip().removeprefix(scheme).rpartition("@")
        self.url = scheme + re.split(r"[?#]", address)[0].rstrip("/")
        user, _, password = map(unquote, login.partition(":"))
        self._user = user or os.environ.get("SCRAPYD_USERNAME", "")
        self._password = password or os.environ.get("SCRAPYD_PASSWORD", "")

    def upload(self, egg: Egg) -> None:
        self._call("daemonstatus.json", "running")  # check the server and the login before sending the egg
        names = {"project": egg.project, "version": egg.version}
        try:
            self._call("addversion.json", "spiders", {**names, "egg": egg.content})
        except ScrapydError:
            with suppress(ScrapydError):  # Scrapyd keeps an egg that failed, and would run it in the next job
                self._call("delversion.json", "status", names)
            raise

    def running_jobs(self, egg: Egg) -> list[str]:
        return [job["id"] for job in self._call(f"listjobs.json?{urlencode({'project': egg.project})}", "running")]

    def schedule(self, egg: Egg, *, watch: bool) -> str:
        """Schedule one job, and return its id."""
        fields = {"project": egg.project, "_version": egg.version, "spider": "focused", "watch": str(watch)}
        return str(self._call("schedule.json", "jobid", fields))

    def _call(self, endpoint: str, key: str, fields: dict[str, Any] | None = None) -> Any:
        """Call an endpoint, by POST if there are `fields`, and return `key` from the JSON response."""
        try:
            response = json.loads(self._send(endpoint, fields))
        except ValueError:
            response = None
        if isinstance(response, dict) and response.get("status") == "error":
            raise ScrapydError(_summarise_error(str(response.get("message"))))
        if not isinstance(response, dict) or key not in response:
            raise ScrapydError(f"its answer is not one of Scrapyd's. {_NOT_SCRAPYD}")
        return response[key]

    def _send(self, endpoint: str, fields: dict[str, Any] | None) -> bytes:
        url = parse(f"{self.url}/{endpoint}") if re.match(r"https?://.", self.url, re.I) else None
        if url is None:
            raise ScrapydError(f"this is not an http or https URL. {_NOT_SCRAPYD}")
        request = Request(url.href)
        if fields:
            request.data, content_type = _multipart_form(fields)
            request.add_header("Content-Type", content_type)
        if self._user:
            request.add_header(
                "Authorization", "Basic " + b64encode(f"{self._user}:{self._password}".encode()).decode()
            )
        try:
            with build_opener(_NoRedirects).open(
                request, timeout=_POST_TIMEOUT_SECONDS if fields else _GET_TIMEOUT_SECONDS
            ) as reply:
                return bytes(reply.read())
        except HTTPError as error:
            raise ScrapydError(self._status_message(error.code)) from None
        except (OSError, HTTPException) as error:
            reason = getattr(error, "reason", error)
            cause = one_line(str(getattr(reason, "strerror", None) or reason))[:200]
            raise ScrapydError(f"no answer: {cause}. Check the address, and that Scrapyd is running.") from None

    def _status_message(self, status: int) -> str:
        if status in (401, 403):
            problem = "it refused the login" if self._user else "it asks for a login"
            return f"{problem}. Give the right one in SCRAPYD_USERNAME and SCRAPYD_PASSWORD, not in the URL."
        if status == 413:
            return "it answered 413: the egg is too large for a proxy in front of Scrapyd."
        return f"it answered {status}. {_NOT_SCRAPYD}"


def _multipart_form(fields: dict[str, Any]) -> tuple[bytes, str]:
    boundary, parts = uuid4().hex, []
    for name, value in fields.items():
        is_file = isinstance(value, bytes)
        disposition = f'form-data; name="{name}"' + (f'; filename="{name}"' if is_file else "")
        head = f"--{boundary}\r\nContent-Disposition: {disposition}\r\n\r\n"
        parts += [head.encode(), value if is_file else value.encode(), b"\r\n"]
    return b"".join([*parts, f"--{boundary}--\r\n".encode()]), f"multipart/form-data; boundary={boundary}"


def _summarise_error(message: str) -> str:
    """Reduce Scrapyd's error message, which may be a whole traceback, to one line."""
    if "No module named 'silkline'" in message:
        return 'silkline is not installed there. Install it, with its extra "scrapyd", where Scrapyd is installed.'
    if "No module named 'silkline.deploy" in message:
        return "the silkline there is too old to run a deployed crawl. Upgrade it."
    if REFUSAL_PREFIX in message:
        return "the crawl cannot run there: " + one_line(message.partition(REFUSAL_PREFIX)[2].partition("\n")[0])
    return "Scrapyd says: " + one_line(message.strip().rpartition("\n")[2])[:300]

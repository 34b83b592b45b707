"""A Scrapyd server, through its JSON API."""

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

from silkline.deploy.egg import REFUSAL, Egg
from silkline.errors import SilklineError
from silkline.model.urls import parse
from silkline.text import one_line

_QUICK_SECONDS = 15.0
_SLOW_SECONDS = 180.0  # Scrapyd starts a process to look at an egg before it answers
_NOT_SCRAPYD = "Give the address of Scrapyd itself, such as http://localhost:6800."


class ServerError(SilklineError):
    """One server did not do as asked. The others may."""


class _NoRedirects(HTTPRedirectHandler):
    """Following one would drop the upload, and could hand the login to another host."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


class Server:
    def __init__(self, url: str) -> None:
        # Cut at the last @ rather than parsed, so that no part of a password shows, however wrong the URL is.
        scheme = match[0] if (match := re.match(r"\w+://", url.strip())) else ""
        login, _, address = url.strip().removeprefix(scheme).rpartition("@")
        self.url = scheme + re.split(r"[?#]", address)[0].rstrip("/")
        user, _, password = map(unquote, login.partition(":"))
        self._user = user or os.environ.get("SCRAPYD_USERNAME", "")
        self._password = password or os.environ.get("SCRAPYD_PASSWORD", "")

    def upload(self, egg: Egg) -> None:
        self._ask("daemonstatus.json", "running")  # so that the egg goes to nothing but a Scrapyd that lets us in
        names = {"project": egg.project, "version": egg.version}
        try:
            self._ask("addversion.json", "spiders", {**names, "egg": egg.content})
        except ServerError:
            with suppress(ServerError):  # Scrapyd keeps an egg that failed, and would run it in the next job
                self._ask("delversion.json", "status", names)
            raise

    def running_jobs(self, egg: Egg) -> list[str]:
        return [job["id"] for job in self._ask(f"listjobs.json?{urlencode({'project': egg.project})}", "running")]

    def schedule(self, egg: Egg, *, watch: bool) -> str:
        fields = {"project": egg.project, "_version": egg.version, "spider": "focused", "watch": str(watch)}
        return str(self._ask("schedule.json", "jobid", fields))

    def _ask(self, endpoint: str, key: str, fields: dict[str, Any] | None = None) -> Any:
        try:
            answer = json.loads(self._send(endpoint, fields))
        except ValueError:
            answer = None
        if isinstance(answer, dict) and answer.get("status") == "error":
            raise ServerError(_explained(str(answer.get("message"))))
        if not isinstance(answer, dict) or key not in answer:
            raise ServerError(f"its answer is not one of Scrapyd's. {_NOT_SCRAPYD}")
        return answer[key]

    def _send(self, endpoint: str, fields: dict[str, Any] | None) -> bytes:
        url = parse(f"{self.url}/{endpoint}") if re.match(r"https?://.", self.url, re.I) else None
        if url is None:
            raise ServerError(f"this is not an http or https URL. {_NOT_SCRAPYD}")
        request = Request(url.href)
        if fields:
            request.data, content_type = _form(fields)
            request.add_header("Content-Type", content_type)
        if self._user:
            request.add_header(
                "Authorization", "Basic " + b64encode(f"{self._user}:{self._password}".encode()).decode()
            )
        try:
            with build_opener(_NoRedirects).open(request, timeout=_SLOW_SECONDS if fields else _QUICK_SECONDS) as reply:
                return bytes(reply.read())
        except HTTPError as error:
            raise ServerError(self._refusal(error.code)) from None
        except (OSError, HTTPException) as error:
            reason = getattr(error, "reason", error)
            cause = one_line(str(getattr(reason, "strerror", None) or reason))[:200]
            raise ServerError(f"no answer: {cause}. Check the address, and that Scrapyd is running.") from None

    def _refusal(self, status: int) -> str:
        if status in (401, 403):
            problem = "it refused the login" if self._user else "it asks for a login"
            return f"{problem}. Give the right one in SCRAPYD_USERNAME and SCRAPYD_PASSWORD, not in the URL."
        if status == 413:
            return "it answered 413: the egg is too large for a proxy in front of Scrapyd."
        return f"it answered {status}. {_NOT_SCRAPYD}"


def _form(fields: dict[str, Any]) -> tuple[bytes, str]:
    boundary, parts = uuid4().hex, []
    for name, value in fields.items():
        is_file = isinstance(value, bytes)
        disposition = f'form-data; name="{name}"' + (f'; filename="{name}"' if is_file else "")
        head = f"--{boundary}\r\nContent-Disposition: {disposition}\r\n\r\n"
        parts += [head.encode(), value if is_file else value.encode(), b"\r\n"]
    return b"".join([*parts, f"--{boundary}--\r\n".encode()]), f"multipart/form-data; boundary={boundary}"


def _explained(message: str) -> str:
    """One line from what may be a whole traceback."""
    if "No module named 'silkline'" in message:
        return 'silkline is not installed there. Install it, with its extra "scrapyd", where Scrapyd is installed.'
    if "No module named 'silkline.deploy" in message:
        return "the silkline there is too old to run a deployed crawl. Upgrade it."
    if REFUSAL in message:
        return "the crawl cannot run there: " + one_line(message.partition(REFUSAL)[2].partition("\n")[0])
    return "Scrapyd says: " + one_line(message.strip().rpartition("\n")[2])[:300]

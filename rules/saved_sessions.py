"""Reads saved browser sessions: cookies.txt, a JSON list of cookies, or Playwright's storage state."""

import json
import re
import time
from pathlib import Path
from typing import Any, NamedTuple

from silkline.errors import UsageError
from silkline.model.stored_cookies import Cookie, cookie_domains
from silkline.model.urls import enclosing_domains, parse, site_key
from silkline.rules.saved_text import open_text

_MAX_FILE_LENGTH = 20_000_000
_FORMAT_HINT = "Expected cookies.txt as curl and browser extensions write it, or cookies as JSON."
# Editors turn tabs into spaces, and strip the last one when the value is empty.
_LINE = re.compile(r"(\S+)\s+(true|false)\s+(/\S*)\s+(true|false)\s+(?:(-?[\d.]+)\s+|\t)(\S+)(?:\s(.*))?", re.I)


class SavedSession(NamedTuple):
    """The cookies and local storage exported from a browser."""

    cookies: list[Cookie]
    local_storage: dict[str, dict[str, str]]  # by origin

    def cookies_for(self, site: str) -> list[Cookie]:
        """Return the cookies that apply to `site` or its subdomains. A browser exports those of every site."""

        def applies(cookie: Cookie) -> bool:
            own = site_key(re.sub(r"^([^.]+)\.local$", r"\1", cookie.domain).lstrip("."))
            return site in enclosing_domains(own) or (cookie.domain[0] == "." and own in enclosing_domains(site))

        return list(filter(applies, self.cookies))


def all_expired(cookies: list[Cookie]) -> bool:
    return bool(cookies) and all(cookie.expires and cookie.expires < time.time() for cookie in cookies)


def read_browser_state(path: Path) -> SavedSession:
    """Read a session file in any supported format. Raises UsageError, which never quotes the file's contents."""
    with open_text(path) as file:
        text = file.read(_MAX_FILE_LENGTH + 1)
    if len(text) > _MAX_FILE_LENGTH:
        raise UsageError(f"{path}: this is too large to be a saved session.")
    if text.lstrip().startswith(("{", "[")):
        return _from_json(path, text)
    return SavedSession(_from_lines(path, text), {})


def _from_lines(path: Path, text: str) -> list[Cookie]:
    cookies = []
    for number, raw_line in enumerate(text.split("\n"), 1):
        line = raw_line.strip().removeprefix("#HttpOnly_")
        if not line or line.startswith("#"):
            continue
        try:
            domain, shared, folder, secure, expires, name, value = _LINE.fullmatch(line).groups("")  # type: ignore[union-attr]
            flags = {"shared": shared.lower() == "true", "secure": secure.lower() == "true"}
            cookie = _cookie(domain, folder, name, value.strip(), expires, **flags)
            cookies.append(cookie._replace(http_only=line != raw_line.strip()))
        except (AttributeError, ValueError):
            raise UsageError(f"{path}:{number}: this line is not a cookie. {_FORMAT_HINT}") from None
    return cookies


def _from_json(path: Path, text: str) -> SavedSession:
    try:
        saved = json.loads(text)
        state = saved if isinstance(saved, dict) else {"cookies": saved}
        local_storage = {
            each["origin"]: {item["name"]: item["value"] for item in each.get("localStorage", ())}
            for each in state.get("origins", ())
        }
        texts = (text for origin, items in local_storage.items() for text in (origin, *items, *items.values()))
        if not all(isinstance(each, str) for each in texts):
            raise TypeError
        return SavedSession(list(map(_json_cookie, state["cookies"])), local_storage)
    except json.JSONDecodeError as error:
        raise UsageError(f"{path}:{error.lineno}: this is not valid JSON: {error.msg}.") from None
    except (AttributeError, KeyError, TypeError, ValueError, OverflowError, RecursionError):
        raise UsageError(f"{path}: expected a list of cookies, each with a domain, a name and a value.") from None


def _json_cookie(saved: dict[str, Any]) -> Cookie:
    expires = saved.get("expires") or saved.get("expirationDate") or saved.get("expiry")
    flags = {"shared": saved.get("hostOnly") is False, "secure": bool(saved.get("secure"))}
    cookie = _cookie(saved["domain"], saved.get("path") or "/", saved["name"], saved["value"], expires, **flags)
    return cookie._replace(http_only=bool(saved.get("httpOnly")))


def _cookie(domain: str, path: str, name: str, value: str, expires: Any, *, shared: bool, secure: bool) -> Cookie:
    url = parse(f"http://{domain.lstrip('.')}")
    if url is None or not (path + name + value).isprintable():
        raise ValueError
    [own, *wider] = cookie_domains(url.host)
    domain = wider[0] if "." in url.host and (shared or domain.startswith(".")) else own
    return Cookie(domain, path, name, value, secure, min(float(expires), 2**40) if float(expires or 0) > 0 else None)

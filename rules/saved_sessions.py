"""Sessions that a person has saved from a browser: cookies.txt, a JSON list of cookies, or Playwright's state."""

import json
import re
import time
from pathlib import Path
from typing import Any, NamedTuple

from silkline.errors import UsageError
from silkline.model.stored_cookies import Cookie, cookie_domains
from silkline.model.urls import enclosing_domains, parse, site_key
from silkline.rules.saved_text import open_text

_LARGEST_FILE = 20_000_000
_FORMATS = "Expected cookies.txt as curl and browser extensions write it, or cookies as JSON."
# Editors turn tabs into spaces, and strip the last one when the value is empty.
_LINE = re.compile(r"(\S+)\s+(true|false)\s+(/\S*)\s+(true|false)\s+(?:(-?[\d.]+)\s+|\t)(\S+)(?:\s(.*))?", re.I)


class SavedSession(NamedTuple):
    cookies: list[Cookie]
    local_storage: dict[str, dict[str, str]]  # by origin

    def cookies_for(self, site: str) -> list[Cookie]:
        """A browser saves those of every site. Only the ones that reach `site` or its subdomains are wanted."""

        def reaches(cookie: Cookie) -> bool:
            own = site_key(re.sub(r"^([^.]+)\.local$", r"\1", cookie.domain).lstrip("."))
            return site in enclosing_domains(own) or (cookie.domain[0] == "." and own in enclosing_domains(site))

        return list(filter(reaches, self.cookies))


def all_expired(cookies: list[Cookie]) -> bool:
    return bool(cookies) and all(cookie.expires and cookie.expires < time.time() for cookie in cookies)


def read_browser_state(path: Path) -> SavedSession:
    """Raises UsageError, which never quotes the file."""
    with open_text(path) as file:
        text = file.read(_LARGEST_FILE + 1)
    if len(text) > _LARGEST_FILE:
        raise UsageError(f"{path}: this is too large to be a saved session.")
    if text.lstrip().startswith(("{", "[")):
        return _from_json(path, text)
    return SavedSession(_from_lines(path, text), {})


def _from_lines(path: Path, text: str) -> list[Cookie]:
    cookies = []
    for number, written in enumerate(text.split("\n"), 1):
        line = written.strip().removeprefix("#HttpOnly_")
        if not line or line.startswith("#"):
            continue
        try:
            domain, shared, folder, secure, expires, name, value = _LINE.fullmatch(line).groups("")  # type: ignore[union-attr]
            flags = {"shared": shared.lower() == "true", "secure": secure.lower() == "true"}
            cookie = _cookie(domain, folder, name, value.strip(), expires, **flags)
            cookies.append(cookie._replace(http_only=line != written.strip()))
        except (AttributeError, ValueError):
            raise UsageError(f"{path}:{number}: this line is not a cookie. {_FORMATS}") from None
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

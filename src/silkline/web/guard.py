"""Access control for the dashboard, and the security headers of its responses."""

import re
from base64 import b64decode
from collections.abc import Mapping
from hmac import compare_digest
from typing import NamedTuple

from silkline.errors import UsageError
from silkline.model.addresses import literal_address

TOKEN_VARIABLE = "SILKLINE_TOKEN"

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",  # crawled sites learn nothing of the dashboard, or of what was searched for
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}

_TOKEN = re.compile(r"[!-~]{16,1000}")
_AUTHORITY = re.compile(r"(\[[\da-f:.]+]|[\w.-]+)(:\d{1,5})?", re.A)


class AccessDenial(NamedTuple):
    """The HTTP status and message for a request that is denied."""

    status: int
    message: str


def token_for(host: str, token: str | None) -> str | None:
    """Return the token that a dashboard on `host` requires, if any.

    Raises UsageError if the token is malformed, or is missing when `host` is not loopback.
    """
    make_one = "Make one with: python3 -c 'import secrets; print(secrets.token_urlsafe())'"
    token = (token or "").strip()
    if not host:
        raise UsageError("--host is empty. Give an address, such as 127.0.0.1.")
    if not token and not is_loopback(host):
        raise UsageError(f'Other machines can reach "{host}", so it needs a token in {TOKEN_VARIABLE}. {make_one}')
    if token and not _TOKEN.fullmatch(token):
        raise UsageError(f"{TOKEN_VARIABLE} must be 16 to 1,000 ASCII characters, without spaces. {make_one}")
    return token or None


def is_loopback(host: str) -> bool:
    """Decide whether `host` is a loopback address or localhost.

    Other names are not resolved, because their owner can repoint them at any time.
    """
    address = literal_address(host)
    return address.is_loopback if address else host.lower() == "localhost"


def check_access(method: str, headers: Mapping[str, str], token: str | None) -> AccessDenial | None:
    """Return why the request must be denied, or None if it is allowed.

    With a token any Host is accepted, as a proxy needs: a DNS rebinding attacker does not have the token.
    """
    host = headers.get("Host", "").lower()
    authority = _AUTHORITY.fullmatch(host)
    if not authority or not (token or is_loopback(authority[1])):
        return AccessDenial(
            403, f"Without {TOKEN_VARIABLE}, the dashboard answers only as localhost or a loopback address."
        )
    if "Origin" in headers and headers["Origin"].lower() not in (f"http://{host}", f"https://{host}"):
        return AccessDenial(403, "The request's Origin is not the dashboard's own.")
    is_navigation = method == "GET" and headers.get("Sec-Fetch-Dest") == "document"
    if is_cross_origin(headers) and not is_navigation:
        return AccessDenial(403, "Other sites may link to the dashboard, and no more.")
    if token and not compare_digest(_offered_token(headers.get("Authorization", "")), token.encode()):
        return AccessDenial(401, f"Give {TOKEN_VARIABLE} as a bearer token, or as the password with any name.")
    return None


def is_cross_origin(headers: Mapping[str, str]) -> bool:
    """Decide whether the browser marks the request as cross-origin. Another port is another origin."""
    return headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none")


def is_from_own_page(headers: Mapping[str, str]) -> bool:
    """Decide whether one of the dashboard's own pages made the request.

    Browsers send Sec-Fetch-Site only to loopback and over TLS, so the Referer is the fallback.
    """
    if "Sec-Fetch-Site" in headers:
        return headers["Sec-Fetch-Site"] == "same-origin"
    return headers.get("Referer", "").startswith((f"http://{headers['Host']}/", f"https://{headers['Host']}/"))


def _offered_token(authorization: str) -> bytes:
    scheme, _, value = authorization.partition(" ")
    try:
        if scheme.lower() == "basic":
            return b64decode(value).partition(b":")[2]
        return value.strip().encode() if scheme.lower() == "bearer" else b""
    except ValueError:
        return b""

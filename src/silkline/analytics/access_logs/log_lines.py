"""Parses a line of an NCSA common or combined log, as Apache and nginx write it."""

import re
from datetime import datetime, timedelta, timezone
from functools import lru_cache
from typing import NamedTuple

_QUOTED = r'[^"\\]*+(?:\\.[^"\\]*+)*+'
_LINE = re.compile(
    r"(.{1,1000}?) \[(\d\d?/\w{3}/\d{4}:\d\d:\d\d):([0-5]\d|60)(?:\.\d+)? ([+-]\d\d):?(\d\d)] "
    rf'"({_QUOTED})" (\d{{3}}) (?:\d+|-)(?: "{_QUOTED}" "({_QUOTED})")?( (?:[^"]++|"{_QUOTED}")*+)?',
    re.A,
)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_ESCAPE = re.compile(r'\\x([0-9A-Fa-f]{2})|\\(["\\])|([\udc80-\udcff])')

_FIELD = re.compile(rf'(?<!\S)"({_QUOTED})"')
_PAIR = re.compile(r'(?<![^\s;"])([\w.-]+)=(?:\\?"|\\x22)?([^\s;"\\]+)')
_VISITOR_COOKIE_NAME = re.compile(
    r"sess|visitor|^_ga$|^_pk_id|^apache$|usertrack|^id$|(^|[_.-])(s|u|v|uu|user_?)id$", re.I
)
_IGNORED_COOKIE_NAME = re.compile(r"csrf|xsrf|consent|req|trace|^_g(?!a$)", re.I)
_TOKEN = re.compile(r"(?=.*\d)[\w%+/=.-]{8,}")
_ADDRESSES = re.compile(r"(\d+(?:\.\d+){3}|[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]+)(?:,.*)?", re.I)
_OTHER_FIELD = re.compile(
    r"[\d.]{0,9}|-|[\w.-]+\.[a-z]{2,}(:\d+)?|.*[\s=/:].*|https?|gzip|unknown"
    r"|[a-z]{2}(-[a-z]{2})?"  # a country or a language
    r"|TLS.*|((EC)?DHE|AES(128|256))-.*"
    r"|HIT|MISS|BYPASS|EXPIRED|STALE|UPDATING|REVALIDATED",
    re.I,
)


class LogEntry(NamedTuple):
    """One request in an access log."""

    at: int
    host: str | None  # the virtual host, where it is logged
    address: str
    method: str
    target: str
    status: int
    agent: str | None  # None in the common format
    cookie: str | None


def parse_line(line: str, cookie_name: str | None = None) -> LogEntry | None:
    """Parse a log line; return None if it is malformed.

    If `cookie_name` is None, the visitor's cookie is guessed. If it is empty, no cookie is used.
    """
    if not (found := _LINE.fullmatch(line)):
        return None
    head, minute, second, zone_hours, zone_minutes, request, status, agent, rest = found.groups()
    if (start := _parse_minute(minute, zone_hours, zone_minutes)) is None or not (words := head.split()):
        return None
    host, address = _host_and_address(words)
    method, _, target = request.partition(" ")
    target, cookie = _ESCAPE.sub(_percent_encode, target.rpartition(" HTTP/")[0] or target), None
    if rest:
        fields = _FIELD.findall(rest)
        address = next((forwarded[1] for each in fields if (forwarded := _ADDRESSES.fullmatch(each))), address)
        cookie = _cookie(rest, fields, cookie_name)
    return LogEntry(start + int(second), host, address, method, target, int(status), agent, cookie)


@lru_cache(maxsize=1024)
def _parse_minute(minute: str, zone_hours: str, zone_minutes: str) -> int | None:
    """Return the Unix time of a logged minute, or None if it is invalid.

    Avoids strptime, which is slow and reads month names in the machine's locale.
    """
    day, month, year, hours, minutes = re.split("[/:]", minute)
    try:
        zone = timezone(timedelta(hours=int(zone_hours), minutes=int(zone_hours[0] + zone_minutes)))
        start = datetime(int(year), _MONTHS.index(month.lower()) + 1, int(day), int(hours), int(minutes), tzinfo=zone)
    except ValueError:
        return None
    return int(start.timestamp()) if 1970 < start.year < 9999 else None


def _host_and_address(words: list[str]) -> tuple[str | None, str]:
    """Return the virtual host, if logged, and the client's address.

    Both precede the identity field, which is nearly always a dash. The user name after it may contain spaces.
    """
    before = words[: words.index("-", 1)] if "-" in words[1:-1] else words[:-2] or words
    while len(before) > 1 and before[-2].endswith(","):  # a chain of proxies: the first is the client
        before.pop()
    return before[0] if len(before) == 2 else None, before[-1].rstrip(",")


def _percent_encode(escape: re.Match[str]) -> str:
    return f"%{escape[1] or format(ord(escape[2] or escape[3]) & 0xFF, '02X')}"


def _cookie(rest: str, fields: list[str], name: str | None) -> str | None:
    """Return the value of the cookie `name`, or else of the cookie most likely to identify the visitor.

    The whole Cookie header cannot serve: some of its values keep changing, and many visitors share others.
    """
    pairs = {name: value for name, value in _PAIR.findall(rest) if value != "-"}
    if name is not None:
        return pairs.get(name)
    pairs = {name: value for name, value in sorted(pairs.items()) if not _IGNORED_COOKIE_NAME.search(name)}
    named = [value for name, value in pairs.items() if _VISITOR_COOKIE_NAME.search(name)]
    alone = [value for name, value in pairs.items() if f"{name}={value}" in fields and _TOKEN.fullmatch(value)]
    bare = [each for each in fields if not _OTHER_FIELD.fullmatch(each) and not _ADDRESSES.fullmatch(each)]
    return next(iter(named or alone or bare), None)

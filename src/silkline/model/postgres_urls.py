"""Checks the form of a PostgreSQL URL, and spells it as libpq expects."""

import re
from urllib.parse import parse_qsl, quote, unquote, urlencode

PASSWORD_HINT = "In a password, write @ as %40, / as %2F and # as %23."

_HOST = r"(?:\[[^]/@]*]|[^/?#@:,]*)(?::\d{1,5})?"
# Stricter than libpq, which would take the rest of a password with a bare @ or / for a host or a database.
_URL = re.compile(
    rf"postgres(?:ql)?(?:\+\w+)?://(?:(?P<user>[^/?#@:]*)(?::(?P<password>[^/?#@]*))?@)?"
    rf"(?P<hosts>{_HOST}(?:,{_HOST})*)(?:/(?P<dbname>[^@?#]*))?(?:\?(?P<query>[^@=]*(?:=.*)?))?"
)


def libpq_url(text: str) -> str | None:
    """Return the URL for libpq to parse, or None if it is malformed.

    SQLAlchemy's looser spellings are accepted too: a driver's name, a bare space, % or =, and `?host=a:1&host=b:2`.
    """
    if not (parts := _URL.fullmatch(text)):
        return None
    user, password, dbname = (quote(unquote(parts[name] or ""), safe="") for name in ("user", "password", "dbname"))
    hosts, query = parts["hosts"], parse_qsl(parts["query"] or "")
    listed = [value for name, value in query if name == "host"]
    if len(listed) > 1 or any(re.fullmatch(r"[\w.-]+:\d+", each) for each in listed):
        hosts = ",".join(quote(each, safe=":[]") for each in listed)
        query = [(name, value) for name, value in query if name != "host"]
    return f"postgresql://{user}:{password}@{hosts}/{dbname}?{urlencode(query, quote_via=quote)}"

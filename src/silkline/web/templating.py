"""Renders the HTML templates. Every value is escaped, and no template marks one as safe."""

import json
import shlex
import time
from datetime import datetime
from typing import Any
from urllib.parse import unquote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined

from silkline import __version__
from silkline.model.pages import iso_time
from silkline.model.urls import parse
from silkline.rules.units import format_duration
from silkline.search.results import Snippet
from silkline.text import printable
from silkline.web.charts import brief, charts_of
from silkline.web.overview import SITES_PER_PAGE
from silkline.web.search_views import HITS_PER_PAGE


def render(template: str, **values: Any) -> str:
    return printable(_TEMPLATES.get_template(template).render(values))


def address(path: str, **query: object) -> str:
    """Build the URL of a dashboard page, omitting empty parameters."""
    present = {name: value for name, value in query.items() if value}
    return f"{path}?{urlencode(present)}" if present else path


def _from_now(iso: str) -> str:
    seconds = datetime.fromisoformat(iso).timestamp() - time.time()
    if abs(seconds) < 2:
        return "now"
    return f"in {format_duration(round(seconds))}" if seconds > 0 else f"{format_duration(round(-seconds))} ago"


def _is_timestamp(value: object) -> bool:
    try:
        return value == iso_time(datetime.fromisoformat(str(value)).timestamp())
    except (ValueError, OverflowError):
        return False


def _is_url(value: object) -> bool:
    return isinstance(value, str) and " " not in value and parse(value) is not None


def _readable(url: str) -> str:
    """Percent-decode a URL for display, unless the result would have invisible characters or invalid UTF-8."""
    plain = unquote(url)
    return url if "\ufffd" in plain or not plain.isprintable() else plain


def _seconds(seconds: float) -> str:
    return f"{seconds * 1000:.0f}ms" if 0 < seconds < 1 else format_duration(seconds)


def _plain(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list | None) else str(value)


_TEMPLATES = Environment(
    loader=PackageLoader("silkline.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
    extensions=["jinja2.ext.do"],
)
_TEMPLATES.globals.update(
    address=address,
    charts_of=charts_of,
    sites_per_page=SITES_PER_PAGE,
    hits_per_page=HITS_PER_PAGE,
    pieces=lambda hit: Snippet(hit["snippet"], hit["highlights"]).pieces(),
    version=__version__,
)
_TEMPLATES.filters.update(
    brief=brief,
    count="{:,}".format,
    counted=lambda count, noun: f"{count:,} {noun}{'s' * (count != 1)}",
    from_now=_from_now,
    percent="{:.0%}".format,
    plain=_plain,
    quoted=shlex.quote,
    readable=_readable,
    seconds=_seconds,
)
_TEMPLATES.tests.update(url=_is_url, moment=_is_timestamp, past=lambda iso: iso <= iso_time(time.time()))

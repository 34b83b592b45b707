"""The demo's content: a fictional newspaper and a digest that reprints it, with redirects, duplicates and a trap."""

import calendar
import re
from collections.abc import Mapping
from html import escape
from importlib.resources import files
from typing import Any, NamedTuple

import yaml

FEATURE = "/2026/03/08/meadow.html"
_MOVED, _MOVED_TO = "/2026/03/01/library-plan.html", "/2026/03/04/net-loft.html"
_EMBARGOED, _WITHDRAWN = "/2026/03/09/embargoed.html", "/2026/02/27/withdrawn.html"
_ADVERT = "/ads/2026/03/01/boats.html"
_COPIED = "/2026/03/05/seals.html"
_MONTH = re.compile(r"/events/(?:\?month=(\d{4})-(0[1-9]|1[0-2]))?")
_LINK = re.compile(r"\[(.+?)\]\((.+?)\)")

EXPLAINED_PATHS = ("/nature/", "/login", _ADVERT, _MOVED, _EMBARGOED, _WITHDRAWN)


class DemoResponse(NamedTuple):
    """An HTTP response from a demo site."""

    body: bytes = b""
    status: int = 200
    headers: tuple[tuple[str, str], ...] = (("Content-Type", "text/html"),)


class Story(NamedTuple):
    """An article in stories.yaml."""

    channel: str
    title: str
    text: str
    language: str = "en"
    encoding: str = "utf-8"


class Gazette:
    """The newspaper: channels, articles, a redirect, a dead link, a disallowed page and an endless calendar."""

    _NAME = "The Harbour Gazette"

    def __init__(self) -> None:
        stories = _stories()
        channels = dict.fromkeys([story.channel for story in stories.values()])
        front = {f"/{channel}/": channel.title() for channel in [*channels, "events"]}
        special = {
            _MOVED: "Library plan",
            _EMBARGOED: "Coming soon",
            _WITHDRAWN: "Correction",
            _ADVERT: "Boats for sale",
        }
        self._responses = {
            "/robots.txt": DemoResponse(f"User-agent: *\nDisallow: {_EMBARGOED}\n".encode(), headers=()),
            "/": _page(self._NAME, self._NAME, _list(front)),
            _MOVED: DemoResponse(status=301, headers=(("Location", _MOVED_TO),)),
        }
        for channel in channels:
            listed = {path: story.title for path, story in stories.items() if story.channel == channel}
            links = listed | special if channel == "town" else listed
            self._responses[f"/{channel}/"] = _page(self._NAME, channel.title(), _list(links))
        paths = {path.rpartition("/")[2].removesuffix(".html"): path for path in stories}
        for path, story in stories.items():
            body = f'<p class="byline">{story.channel.title()} desk</p>{_render_text(story.text, paths)}'
            self._responses[path] = _page(self._NAME, story.title, body, story.language, story.encoding)

    def respond(self, path: str) -> DemoResponse:
        if month := _MONTH.fullmatch(path):
            return self._calendar(int(month[1] or 2026), int(month[2] or 3))
        return self._responses.get(path, DemoResponse(status=404))

    def _calendar(self, year: int, month: int) -> DemoResponse:
        """Return a page of the crawler trap, which always links to a next month."""
        following = f"/events/?month={year + month // 12}-{month % 12 + 1:02}"
        body = f"<p>Nothing is planned yet.</p>{_list({following: 'Next month'})}"
        return _page(self._NAME, f"Events in {calendar.month_name[month]} {year}", body)


class Digest:
    """A site that copies one Gazette story whole, and splits the feature over several pages under a new headline."""

    _NAME = "Coast Digest"

    def __init__(self) -> None:
        stories = _stories()
        copy, serial, headline = "/2026/03/09/pups.html", "/2026/03/10/comeback.html", "Life returns to a seabed"
        self._responses = {
            "/": _page(self._NAME, self._NAME, _list({"/picks/": "Picks of the week"})),
            "/picks/": _page(self._NAME, "Picks of the week", _list({serial: headline, copy: "Seal pups galore"})),
            copy: _page(self._NAME, "Seal pups galore", _render_text(stories[_COPIED].text, {})),
        }
        sections = stories[FEATURE].text.split("## ")[1:]
        parts = {serial + f"?page={n}" * (n > 1): f"Page {n}" for n in range(1, len(sections) + 1)}
        for (path, label), section in zip(parts.items(), sections, strict=True):
            body = _render_text(f"## {section}", {}) + f"<nav>{_list(parts)}</nav>"
            self._responses[path] = _page(self._NAME, f"{headline} ({label.lower()})", body)

    def respond(self, path: str) -> DemoResponse:
        return self._responses.get(path, DemoResponse(status=404))


def _stories() -> dict[str, Story]:
    """Load the stories, keyed by URL path."""
    channels: dict[str, Any] = yaml.safe_load(files("silkline.demo").joinpath("stories.yaml").read_text("utf-8"))
    return {
        f"/{name}.html": Story(channel, **story)
        for channel, stories in channels.items()
        for name, story in stories.items()
    }


def _render_text(text: str, paths: Mapping[str, str]) -> str:
    """Render a story's text as HTML. A link to an article that is not in `paths` becomes plain text."""

    def link(found: re.Match[str]) -> str:
        return f'<a href="{paths[found[2]]}">{found[1]}</a>' if found[2] in paths else found[1]

    lines = (_LINK.sub(link, escape(line)) for line in text.splitlines())
    return "".join(f"<h2>{line[3:]}</h2>" if line.startswith("## ") else f"<p>{line}</p>" for line in lines)


def _page(site: str, title: str, body: str, language: str = "en", encoding: str = "utf-8") -> DemoResponse:
    html = (
        f'<!doctype html><html lang="{language}"><meta charset="{encoding}"><title>{escape(title)}</title>'
        '<nav><a href="/">Home</a> <a href="/login">Log in</a></nav>'
        f"<article><h1>{escape(title)}</h1>{body}</article>"
        f"<footer>{site} is made up.</footer></html>"
    )
    return DemoResponse(html.encode(encoding))


def _list(links: Mapping[str, str]) -> str:
    return "<ul>" + "".join(f'<li><a href="{href}">{escape(text)}</a></li>' for href, text in links.items()) + "</ul>"

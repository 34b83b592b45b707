"""What comes of giving a page to the browser."""

from dataclasses import dataclass, field
from typing import NamedTuple

from silkline.fetches import Outcome
from silkline.urls import Url


class Served(NamedTuple):
    """A document, as its site sent it."""

    url: Url
    headers: dict[str, list[str]]
    body: bytes

    @property
    def content_type(self) -> str:
        return self.headers.get("content-type", [""])[-1]


class Snapshot(NamedTuple):
    """What scripts have made of a page or of one of its frames."""

    url: Url
    headers: dict[str, list[str]]
    html: str
    frames: list["Snapshot"]


@dataclass
class Shown:
    """It has either a snapshot, or the URL that the page's script went on to."""

    snapshot: Snapshot | None = None
    went_to: Url | None = None
    unanswered: dict[Url, Outcome] = field(default_factory=dict)  # requests that were refused or failed
    was_unauthorised: bool = False  # its own origin answered one of them with HTTP 401


class NotShown(Exception):
    """This page could not be rendered. The message says why."""


class BrowserDied(Exception):
    """Any page that was in the browser may be the cause."""


class CannotStart(Exception):
    """No page can be rendered."""

"""A request's query string, form or JSON body, checked."""

from collections.abc import Mapping

from silkline.errors import UsageError
from silkline.model.urls import MAX_URL_LENGTH, Url
from silkline.rules.seeds import parse_seed
from silkline.search.query import LONGEST_QUERY
from silkline.text import one_line

LONGEST_TEXT = 1000


class Parameters:
    """Each method raises UsageError, which names the parameter."""

    def __init__(self, given: Mapping[str, object], *, from_elsewhere: bool = False) -> None:
        self.from_elsewhere = from_elsewhere  # another site's page chose them, and not the user
        self._given = given

    def text(self, name: str, longest: int = LONGEST_TEXT) -> str:
        value = self._given.get(name, "")
        if not isinstance(value, str):
            raise UsageError(f"{name} must be text.")
        if len(value) > longest:
            raise UsageError(f"{name} is longer than {longest:,} characters.")
        return one_line(value)

    def query(self) -> str:
        """Whatever a person types is a query, so a long one is cut short as the search itself would cut it."""
        return self.text("q", MAX_URL_LENGTH)[:LONGEST_QUERY]

    def url(self, name: str) -> Url:
        if not (text := self.text(name, MAX_URL_LENGTH)):
            raise UsageError(f"{name} is missing.")
        try:
            return parse_seed(text)
        except ValueError as error:
            raise UsageError(f"{name}: {error}") from None

    def url_if_given(self, name: str) -> Url | None:
        return self.url(name) if self.text(name, MAX_URL_LENGTH) else None

    def urls(self, name: str) -> list[Url]:
        """Of a parameter that may be repeated."""
        return [Parameters({name: value}).url(name) for each, value in self._given.items() if each == name]

    def number(self, name: str, allowed: range, default: int | None = None) -> int:
        text = str(self._given.get(name, default))
        if not (text.isdecimal() and len(text) < 12 and int(text) in allowed):
            raise UsageError(f"{name} must be a whole number from {allowed[0]:,} to {allowed[-1]:,}.")
        return int(text)

    def flag(self, name: str, default: bool | None = None) -> bool:
        text = str(self._given.get(name, default)).lower()
        if text not in ("true", "false"):
            raise UsageError(f"{name} must be true or false.")
        return text == "true"

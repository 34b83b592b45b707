"""Validates the parameters in a request's query string, form or JSON body."""

from collections.abc import Mapping

from silkline.errors import UsageError
from silkline.model.urls import MAX_URL_LENGTH, Url
from silkline.rules.seeds import parse_seed
from silkline.search.query import MAX_QUERY_LENGTH
from silkline.text import one_line

MAX_TEXT_LENGTH = 1000


class Parameters:
    """Typed access to a request's parameters. A bad value raises a UsageError that names the parameter."""

    def __init__(self, values: Mapping[str, object], *, cross_origin: bool = False) -> None:
        self.cross_origin = cross_origin  # another site chose the values, not the user
        self._values = values

    def text(self, name: str, max_length: int = MAX_TEXT_LENGTH) -> str:
        value = self._values.get(name, "")
        if not isinstance(value, str):
            raise UsageError(f"{name} must be text.")
        if len(value) > max_length:
            raise UsageError(f"{name} is longer than {max_length:,} characters.")
        return one_line(value)

    def query(self) -> str:
        """Return the search query `q`. A long query is truncated, as search itself does, instead of rejected."""
        return self.text("q", MAX_URL_LENGTH)[:MAX_QUERY_LENGTH]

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
        """Return every value of a repeatable URL parameter."""
        return [Parameters({name: value}).url(name) for each, value in self._values.items() if each == name]

    def number(self, name: str, allowed: range, default: int | None = None) -> int:
        text = str(self._values.get(name, default))
        if not (text.isdecimal() and len(text) < 12 and int(text) in allowed):
            raise UsageError(f"{name} must be a whole number from {allowed[0]:,} to {allowed[-1]:,}.")
        return int(text)

    def flag(self, name: str, default: bool | None = None) -> bool:
        text = str(self._values.get(name, default)).lower()
        if text not in ("true", "false"):
            raise UsageError(f"{name} must be true or false.")
        return text == "true"

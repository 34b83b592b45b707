"""Users' regular expressions, matched so that no URL can make one run for long."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated
from urllib.parse import unquote

import re2
import regex
from pydantic import PlainSerializer, PlainValidator

_BACKTRACKING_SECONDS = 0.02
_SECONDS_ONCE_SLOW = 0.001
_MOST_REPEATS = 100_000  # `regex` writes each one out when it compiles
_LEAST_REPEATS = re.compile(r"(?<!\\)\{([0-9]+)[,}]")
_CURLY_QUOTES = "‘’“”"


class SlowPattern(Exception):
    """A pattern was stopped before it had decided."""


class UrlPattern:
    """Searched with RE2, whose time is linear in the URL's length.

    RE2 has no look-around and no back-references. Patterns with those run on `regex`, under a time limit.
    """

    def __init__(self, source: str) -> None:
        self._backtracking = compile_regex(source)
        self._seconds = _BACKTRACKING_SECONDS
        self.source = source
        self._wants_decoded = not source.isascii() or " " in source
        self._search = _linear_search(source) or self._timed_search

    def __str__(self) -> str:
        return f"'{self.source}'"

    def matches(self, url: str) -> bool:
        # URLs are percent-encoded, but a pattern may spell /新闻/ as the address bar does.
        return bool(self._search(url) or (self._wants_decoded and self._search(unquote(url))))

    def _timed_search(self, url: str) -> object:
        for _ in range(3):  # the clock counts other threads' time too, so one overrun proves nothing
            with suppress(TimeoutError):
                return self._backtracking.search(url, timeout=self._seconds, concurrent=False)
        self._seconds = _SECONDS_ONCE_SLOW  # a page may hold thousands of such links
        raise SlowPattern(f"the pattern {self} took too long on this URL")


def found_in(pattern: UrlPattern, url: str) -> bool:
    """A search that takes too long finds nothing."""
    try:
        return pattern.matches(url)
    except SlowPattern:
        return False


def compile_regex(source: str) -> regex.Pattern[str]:
    """Raises ValueError, with the likely fix, if `source` is no regular expression."""
    if not source:
        raise ValueError("the pattern is empty. To match every URL write '.'.")
    if source[0] in _CURLY_QUOTES and source[-1] in _CURLY_QUOTES:
        raise ValueError(f"{source} is in curly quotes. Use straight ones: '{source[1:-1]}'.")
    if "\b" in source:
        raise ValueError(r"inside double quotes \b is a backspace. Put the pattern in single quotes.")
    if any(len(count) > 9 or int(count) > _MOST_REPEATS for count in _LEAST_REPEATS.findall(source)):
        raise ValueError(f"'{source}' repeats something more than {_MOST_REPEATS:,} times. Use + instead.")
    try:
        return regex.compile(source)
    except RecursionError:
        raise ValueError("the pattern's brackets nest too deeply.") from None
    except regex.error as error:
        raise ValueError(f"'{source}' is not a regular expression: {error}. {_likely_fix(source, error)}") from None


def _likely_fix(source: str, error: regex.error) -> str:
    if source.startswith("*"):
        return f"It is not a file pattern: did you mean '{'.*'.join(map(regex.escape, source.split('*')))}'?"
    if str(error).startswith(("missing )", "unterminated")):
        return r"Close the bracket, or write \( or \[ to match it as it is."
    return "To match one of . ? * + ( ) [ ] \\ as it is, put a backslash before it."


def _linear_search(source: str) -> Callable[[str], object] | None:
    if "{," in source or not source.isascii():  # RE2 reads x{,3} as plain text, and \w as ASCII alone
        return None
    options = re2.Options()
    options.log_errors = False
    options.never_capture = True
    try:
        search = re2.compile(source.encode(), options).search
    except re2.error:
        return None
    return lambda url: search(url.encode())  # bytes spare the wrapper from counting characters


def _validate(value: object) -> UrlPattern:
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise ValueError("expected one regular expression, in single quotes.")
    if re.fullmatch(r"\^/[^|]*", source := str(value)):
        raise ValueError(
            f"'{source}' can match no URL, as a URL starts with http. Did you mean '^https?://[^/]+{source[1:]}'?"
        )
    return UrlPattern(source)


Pattern = Annotated[UrlPattern, PlainValidator(_validate), PlainSerializer(lambda pattern: pattern.source)]

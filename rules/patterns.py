"""User-supplied regular expressions, matched in bounded time whatever the URL."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated
from urllib.parse import unquote

import re2
import regex
from pydantic import PlainSerializer, PlainValidator

_TIMEOUT_SECONDS = 0.02
_REDUCED_TIMEOUT_SECONDS = 0.001
_MAX_REPEATS = 100_000  # `regex` unrolls repeats when it compiles
_REPEAT_COUNT = re.compile(r"(?<!\\)\{([0-9]+)[,}]")
_CURLY_QUOTES = "‘’“”"


class SlowPattern(Exception):
    """A pattern match timed out."""


class UrlPattern:
    """A regular expression for URLs, searched with RE2 in time linear in the URL's length.

    RE2 has no look-around or back-references. Patterns that use them run on `regex`, with a timeout.
    """

    def __init__(self, source: str) -> None:
        self._backtracking = compile_regex(source)
        self._timeout = _TIMEOUT_SECONDS
        self.source = source
        self._wants_decoded = not source.isascii() or " " in source
        self._search = _linear_search(source) or self._timed_search

    def __str__(self) -> str:
        return f"'{self.source}'"

    def matches(self, url: str) -> bool:
        """Search `url` for the pattern. Raises SlowPattern on a timeout."""
        # URLs are percent-encoded, but a pattern may contain /新闻/ as the address bar shows it.
        return bool(self._search(url) or (self._wants_decoded and self._search(unquote(url))))

    def _timed_search(self, url: str) -> object:
        for _ in range(3):  # the timeout includes other threads' time, so retry before giving up
            with suppress(TimeoutError):
                return self._backtracking.search(url, timeout=self._timeout, concurrent=False)
        self._timeout = _REDUCED_TIMEOUT_SECONDS  # a page may hold thousands of such links
        raise SlowPattern(f"the pattern {self} took too long on this URL")


def found_in(pattern: UrlPattern, url: str) -> bool:
    """Search `url` for `pattern`, treating a timeout as no match."""
    try:
        return pattern.matches(url)
    except SlowPattern:
        return False


def compile_regex(source: str) -> regex.Pattern[str]:
    """Compile `source`. Raises ValueError, with the likely fix, if it is not a usable regular expression."""
    if not source:
        raise ValueError("the pattern is empty. To match every URL write '.'.")
    if source[0] in _CURLY_QUOTES and source[-1] in _CURLY_QUOTES:
        raise ValueError(f"{source} is in curly quotes. Use straight ones: '{source[1:-1]}'.")
    if "\b" in source:
        raise ValueError(r"inside double quotes \b is a backspace. Put the pattern in single quotes.")
    if any(len(count) > 9 or int(count) > _MAX_REPEATS for count in _REPEAT_COUNT.findall(source)):
        raise ValueError(f"'{source}' repeats something more than {_MAX_REPEATS:,} times. Use + instead.")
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
    return lambda url: search(url.encode())  # with bytes, the wrapper need not convert offsets


def _validate(value: object) -> UrlPattern:
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise ValueError("expected one regular expression, in single quotes.")
    if re.fullmatch(r"\^/[^|]*", source := str(value)):
        raise ValueError(
            f"'{source}' can match no URL, as a URL starts with http. Did you mean '^https?://[^/]+{source[1:]}'?"
        )
    return UrlPattern(source)


Pattern = Annotated[UrlPattern, PlainValidator(_validate), PlainSerializer(lambda pattern: pattern.source)]

"""Finds the secrets in a crawl file, and redacts them from messages and logs."""

import logging
import os
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from silkline.rules.values import VARIABLE
from silkline.rules.yaml_source import Location, YamlSource, scalars

_URL_PASSWORD = re.compile(r"://[^/\s:]*:([^/\s]+)@")
_QUERY_PASSWORD = re.compile(r"[?&](?:ssl)?password=([^&\s]+)")
_SECRET_KEY = re.compile(r"(.*[-_])?(authorization|cookie|pass(word|wd)?|pwd|secret|token|(api|access)[-_]?key)", re.I)
_MIN_SECRET_LENGTH = 4  # redacting a value such as "1" would only garble the log


def literal_secrets(source: YamlSource) -> Iterator[tuple[Location, str]]:
    """Yield the passwords, tokens and keys that are written literally instead of as `${NAME}`."""
    for location, text in _texts(source):
        key = str(location[-1]) if location else ""
        if _SECRET_KEY.fullmatch(key) and ("fields" not in location or "login" in location):
            found = [text]
        else:
            found = _url_passwords(f"http://{text}" if key == "proxy" and "://" not in text else text)
        yield from ((location, secret) for secret in found if secret and not VARIABLE.search(secret))


class Secrets:
    """Redacts a crawl file's literal secrets and the values of the environment variables that it names."""

    def __init__(self, source: YamlSource) -> None:
        values = {os.environ.get(name, "") for _, text in _texts(source) for name in VARIABLE.findall(text)}
        values |= {password for value in values for password in _url_passwords(value)}
        values |= {secret for _, secret in literal_secrets(source)}
        values |= {unquote(value) for value in values}
        values |= {repr(value)[1:-1] for value in values}  # as Scrapy logs its settings
        self._values = sorted((value for value in values if len(value) >= _MIN_SECRET_LENGTH), key=len, reverse=True)

    def redact(self, text: str) -> str:
        for value in self._values:
            text = text.replace(value, "***")
        return text

    def hide_in_logs(self) -> None:
        """Redact the secrets from all later log records, because a plugin's error may quote its options.

        This wraps the record factory rather than a handler, because Scrapy replaces its handler.
        """
        make_record = logging.getLogRecordFactory()

        def make_safe_record(*arguments: Any, **keywords: Any) -> logging.LogRecord:
            record = make_record(*arguments, **keywords)
            try:
                message = record.getMessage()
            except (TypeError, ValueError, KeyError):  # a mistake in a log call must not raise in its caller
                message = f"{record.msg} {record.args}"
            record.msg, record.args = self.redact(message), ()
            if record.exc_info:
                record.exc_text = self.redact(logging.Formatter().formatException(record.exc_info))
            return record

        if self._values:
            logging.setLogRecordFactory(make_safe_record)


def _texts(source: YamlSource) -> Iterator[tuple[Location, str]]:
    """Yield every scalar, and the URIs of the feeds, which are keys."""
    yield from scalars(source.data)
    section = source.data.get("scrapy") if isinstance(source.data, dict) else None
    if isinstance(section, dict) and isinstance(feeds := section.get("FEEDS"), dict):
        yield from ((("scrapy", "FEEDS"), uri) for uri in feeds)


def _url_passwords(text: str) -> list[str]:
    return [*_URL_PASSWORD.findall(text), *_QUERY_PASSWORD.findall(text.partition("://")[2])]

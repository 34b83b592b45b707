"""Finding the secrets of a crawl file, and keeping them out of messages and logs."""

import logging
import os
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from silkline.deploy.contents import texts
from silkline.rules.values import VARIABLE
from silkline.rules.yaml_source import Location, YamlSource

_URL_PASSWORD = re.compile(r"://[^/\s:]*:([^/\s]+)@|://\S*[?&]password=([^&\s]+)")
_SECRET_KEY = re.compile(r"(.*[-_])?(authorization|cookie|pass(word|wd)?|pwd|secret|token|api[-_]?key)", re.I)
_SHORTEST_HIDDEN = 4  # hiding a value such as "1" would only garble the log


def literal_secrets(source: YamlSource) -> Iterator[tuple[Location, str]]:
    """Passwords and the like that are written out, where `${NAME}` could stand."""
    for location, text in texts(source.data):
        key = str(location[-1]) if location else ""
        if _SECRET_KEY.fullmatch(key) and ("fields" not in location or "login" in location):
            found = [text]
        else:
            found = _url_passwords(f"http://{text}" if key == "proxy" and "://" not in text else text)
        yield from ((location, secret) for secret in found if secret and not VARIABLE.search(secret))


class Secrets:
    """The literal secrets of a crawl file, and what its variables hold on this machine."""

    def __init__(self, source: YamlSource) -> None:
        values = {os.environ.get(name, "") for _, text in texts(source.data) for name in VARIABLE.findall(text)}
        values |= {password for value in values for password in _url_passwords(value)}
        values |= {secret for _, secret in literal_secrets(source)}
        values |= {unquote(value) for value in values}
        self._values = sorted((value for value in values if len(value) >= _SHORTEST_HIDDEN), key=len, reverse=True)

    def hidden_in(self, text: str) -> str:
        for value in self._values:
            text = text.replace(value, "***")
        return text

    def hide_in_logs(self) -> None:
        """A plugin's error may quote its options. Records are changed when made, as Scrapy replaces its handler."""
        make_record = logging.getLogRecordFactory()

        def make_safe_record(*arguments: Any, **keywords: Any) -> logging.LogRecord:
            record = make_record(*arguments, **keywords)
            try:
                message = record.getMessage()
            except (TypeError, ValueError, KeyError):  # a mistake in a log call must not raise in its caller
                message = f"{record.msg} {record.args}"
            record.msg, record.args = self.hidden_in(message), ()
            if record.exc_info:
                record.exc_text = self.hidden_in(logging.Formatter().formatException(record.exc_info))
            return record

        if self._values:
            logging.setLogRecordFactory(make_safe_record)


def _url_passwords(text: str) -> list[str]:
    return [match[1] or match[2] for match in _URL_PASSWORD.finditer(text)]

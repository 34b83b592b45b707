"""The schema of a crawl file's `login` section."""

from base64 import b64encode
from typing import Self

from pydantic import Field, model_validator

from silkline.rules import values
from silkline.rules.patterns import Pattern
from silkline.rules.section import ConfigSection, Many


class BasicLogin(ConfigSection):
    """`login.basic`: credentials for HTTP Basic authentication."""

    user: values.Secret
    password: values.Secret = Field(repr=False)


class FormLogin(ConfigSection):
    """`login.form`: the login page and the values to submit."""

    url: values.WebUrl
    fields: dict[str, values.Secret] = Field(min_length=1, repr=False)


class Login(ConfigSection):
    """`login`: how to authenticate to a site, and how to detect an expired session."""

    basic: BasicLogin | None = None
    headers: dict[values.HeaderName, values.HeaderValue] = Field(default={}, repr=False)
    cookies: values.LocalPath | None = None
    browser_state: values.LocalPath | None = None
    form: FormLogin | None = None
    expired: values.Phrase | None = None
    logout: Many[Pattern] = []

    @model_validator(mode="after")
    def _check_methods(self) -> Self:
        if not (self.basic or self.headers or self.cookies or self.browser_state or self.form):
            raise ValueError("a login needs basic, headers, cookies, browser_state or form.")
        if self.basic and "Authorization" in self.headers:
            raise ValueError("basic sets the Authorization header, and so does headers. Keep one.")
        return self

    def all_headers(self) -> dict[str, str]:
        """Return `headers`, plus the Authorization header for `basic`."""
        if not self.basic:
            return self.headers
        token = b64encode(f"{self.basic.user}:{self.basic.password}".encode(errors="surrogateescape")).decode()
        return self.headers | {"Authorization": f"Basic {token}"}

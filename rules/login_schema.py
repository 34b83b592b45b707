"""The keys under `login`."""

from base64 import b64encode
from typing import Self

from pydantic import Field, model_validator

from silkline.rules import values
from silkline.rules.patterns import Pattern
from silkline.rules.section import Many, Section


class BasicLogin(Section):
    user: values.Secret
    password: values.Secret = Field(repr=False)


class FormLogin(Section):
    url: values.WebUrl
    fields: dict[str, values.Secret] = Field(min_length=1, repr=False)


class Login(Section):
    basic: BasicLogin | None = None
    headers: dict[values.HeaderName, values.HeaderValue] = Field(default={}, repr=False)
    cookies: values.LocalPath | None = None
    browser_state: values.LocalPath | None = None
    form: FormLogin | None = None
    expired: values.Phrase | None = None
    logout: Many[Pattern] = []

    @model_validator(mode="after")
    def _has_a_way_in(self) -> Self:
        if not (self.basic or self.headers or self.cookies or self.browser_state or self.form):
            raise ValueError("a login needs basic, headers, cookies, browser_state or form.")
        if self.basic and "Authorization" in self.headers:
            raise ValueError("basic sets the Authorization header, and so does headers. Keep one.")
        return self

    def all_headers(self) -> dict[str, str]:
        if not self.basic:
            return self.headers
        token = b64encode(f"{self.basic.user}:{self.basic.password}".encode(errors="surrogateescape")).decode()
        return self.headers | {"Authorization": f"Basic {token}"}

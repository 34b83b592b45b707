"""Filling in and encoding of login forms, as a browser does it."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple
from urllib.parse import urlencode

from selectolax.lexbor import LexborNode

from silkline.content.document import HtmlDocument
from silkline.model.urls import Url

_CONTROLS = "input[name], button[name], select[name], textarea[name]"


class FormSubmission(NamedTuple):
    """The target URL and URL-encoded body of a filled-in form."""

    url: Url | None  # None if the form's action is not an http or https URL
    body: bytes


class LoginPage(NamedTuple):
    """What a login page offers."""

    submission: FormSubmission | None  # None if no form has the login's fields
    asks_for_password: bool
    field_names: list[str]


def read_login_page(url: Url, html: str, encoding: str, values: Mapping[str, str]) -> LoginPage:
    """Find the form for `values`, and fill it in. This and the next two are jobs for the reader pool."""
    document = HtmlDocument(url, html, encoding)
    form, root = find_form(document, values), document.tree.root
    return LoginPage(
        None if form is None else fill_form(document, form, values, encoding),
        document.tree.css_first('input[type="password" i]') is not None,
        list(dict.fromkeys(field_names(root))) if root else [],
    )


def has_form(url: Url, html: str, names: Collection[str]) -> bool:
    return find_form(HtmlDocument(url, html), names) is not None


def text_unless_form(url: Url, html: str, names: Collection[str]) -> str | None:
    """Return a page's main text, or None if the page has a form with all these fields."""
    document = HtmlDocument(url, html)
    return " ".join(block.text for block in document.blocks()) if find_form(document, names) is None else None


def find_form(document: HtmlDocument, names: Collection[str]) -> LexborNode | None:
    """Return the form that has all these fields, if any.

    Of several, return the one with the fewest visible inputs, since a longer one is likely a sign-up form.
    """
    forms = [form for form in document.elements.with_tag("form") if set(names) <= set(field_names(form))]
    return min(forms, key=lambda form: len(form.css('input:not([type="hidden" i])')), default=None)


def field_names(root: LexborNode) -> list[str]:
    return [control.attrs.sget("name") for control in root.css(_CONTROLS)]


def fill_form(document: HtmlDocument, form: LexborNode, values: Mapping[str, str], encoding: str) -> FormSubmission:
    """Fill in the form with `values`. Other fields, such as a hidden CSRF token, keep their defaults."""
    pairs = [*((name, value) for name, value in _defaults(form) if name not in values), *values.items()]
    encoding = "utf-8" if "utf" in (form.attrs.sget("accept-charset") + encoding).lower() else encoding
    action = form.attrs.sget("action").strip()
    url = document.resolver.resolve(action) if action else document.url
    return FormSubmission(url, urlencode(pairs, encoding=encoding, errors="xmlcharrefreplace").encode())


def _defaults(form: LexborNode) -> Iterator[tuple[str, str]]:
    has_submit_button = False
    for control in form.css(_CONTROLS):
        attributes = control.attrs
        name, kind = attributes.sget("name"), attributes.sget("type").lower()
        if "disabled" in attributes or kind in ("button", "file", "image", "reset"):
            continue
        if control.tag == "button" or kind == "submit":
            if not has_submit_button:
                yield name, attributes.sget("value")
            has_submit_button = True
        elif kind in ("checkbox", "radio"):
            if "checked" in attributes:
                yield name, attributes.sget("value") or "on"
        elif control.tag == "select":
            if option := control.css_first("option[selected]") or control.css_first("option"):
                yield name, option.attrs.sget("value") if "value" in option.attrs else option.text().strip()
        else:
            yield name, control.text() if control.tag == "textarea" else attributes.sget("value")

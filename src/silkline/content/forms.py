"""Filling in a login form as a browser would send it."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple
from urllib.parse import urlencode

from selectolax.lexbor import LexborNode

from silkline.content.document import Document
from silkline.model.urls import Url

_CONTROLS = "input[name], button[name], select[name], textarea[name]"


class Submission(NamedTuple):
    url: Url | None  # None if the form's action is not an http or https URL
    body: bytes


def form_with(document: Document, names: Collection[str]) -> LexborNode | None:
    """The form that has all of these fields. Of several, one that asks for least: the other is for signing up."""
    forms = [form for form in document.elements.tagged("form") if set(names) <= set(field_names(form))]
    return min(forms, key=lambda form: len(form.css('input:not([type="hidden" i])')), default=None)


def field_names(root: LexborNode) -> list[str]:
    return [control.attrs.sget("name") for control in root.css(_CONTROLS)]


def filled_in(document: Document, form: LexborNode, given: Mapping[str, str], encoding: str) -> Submission:
    """Hidden fields, such as a token against forgery, go back as they came."""
    pairs = [*((name, value) for name, value in _defaults(form) if name not in given), *given.items()]
    encoding = "utf-8" if "utf" in (form.attrs.sget("accept-charset") + encoding).lower() else encoding
    action = form.attrs.sget("action").strip()
    url = document.resolver.resolve(action) if action else document.url
    return Submission(url, urlencode(pairs, encoding=encoding, errors="xmlcharrefreplace").encode())


def _defaults(form: LexborNode) -> Iterator[tuple[str, str]]:
    has_pressed = False
    for control in form.css(_CONTROLS):
        attributes = control.attrs
        name, kind = attributes.sget("name"), attributes.sget("type").lower()
        if "disabled" in attributes or kind in ("button", "file", "image", "reset"):
            continue
        if control.tag == "button" or kind == "submit":
            if not has_pressed:
                yield name, attributes.sget("value")
            has_pressed = True
        elif kind in ("checkbox", "radio"):
            if "checked" in attributes:
                yield name, attributes.sget("value") or "on"
        elif control.tag == "select":
            if option := control.css_first("option[selected]") or control.css_first("option"):
                yield name, option.attrs.sget("value") if "value" in option.attrs else option.text().strip()
        else:
            yield name, control.text() if control.tag == "textarea" else attributes.sget("value")

"""Extraction of named fields from a page by CSS, XPath or regular expression."""

from __future__ import annotations

from collections.abc import Mapping
from html import unescape
from typing import TYPE_CHECKING, NamedTuple

from silkline.content.document import HtmlDocument
from silkline.model.urls import Url
from silkline.text import one_line

if TYPE_CHECKING:
    from regex import Match

_REGEX_TIMEOUT_SECONDS = 1.0


class Selector(NamedTuple):
    """The selector of one field. Exactly one of `css`, `xpath` and `regex` is set."""

    css: str | None = None
    xpath: str | None = None
    regex: str | None = None
    attr: str | None = None


def read_fields(document: HtmlDocument, selectors: Mapping[str, Selector]) -> dict[str, str | None]:
    """Return the text of each selector's first match, or None where nothing matches."""
    fields = {}
    xml_tree = _xml_tree(document) if any(selector.xpath for selector in selectors.values()) else None
    for name, selector in selectors.items():
        if selector.css:
            found = _by_css(document, selector.css, selector.attr)
        elif selector.xpath:
            found = _by_xpath(xml_tree, selector.xpath)
        else:
            found = _by_regex(document, name, selector.regex or "")
        fields[name] = None if found is None else one_line(found)
    return fields


def fields_in_html(url: Url, html: str, selectors: Mapping[str, Selector]) -> dict[str, str | None]:
    """Like `read_fields`, as a job for the reader pool."""
    return read_fields(HtmlDocument(url, html), selectors)


def _by_css(document: HtmlDocument, css: str, attr: str | None) -> str | None:
    node = document.tree.css_first(css)
    if node is None:
        return None
    attr = attr or ("content" if node.tag == "meta" else None)
    return node.attrs.get(attr.lower()) if attr else node.text()


def _xml_tree(document: HtmlDocument) -> object:
    """Parse the page again with lxml, because lexbor has no XPath. Only XPath fields need this."""
    from lxml import etree

    source = (document.tree.html or "").encode()  # as repaired by lexbor, so paths copied from a browser match
    return etree.fromstring(source, etree.HTMLParser(encoding="utf-8", huge_tree=True))


def _by_xpath(tree: object, xpath: str) -> str | None:
    from lxml import etree

    if not isinstance(tree, etree._Element):
        return None
    found = tree.xpath(xpath)
    if isinstance(found, list) and not found:
        return None
    return str(tree.xpath(f"string({xpath})"))


def _by_regex(document: HtmlDocument, name: str, pattern: str) -> str | None:
    """Search the HTML source, then the plain text, where no tags separate the words."""
    import regex

    try:
        if found := regex.search(pattern, document.html, timeout=_REGEX_TIMEOUT_SECONDS):
            return unescape(_captured(found))
        found = regex.search(pattern, document.tree.text(), timeout=_REGEX_TIMEOUT_SECONDS)
    except TimeoutError:
        raise TimeoutError(f'the regex of the field "{name}" ran for more than {_REGEX_TIMEOUT_SECONDS:g}s') from None
    return _captured(found) if found else None


def _captured(match: Match[str]) -> str:
    return next((group for group in match.groups() if group is not None), match[0])

"""URLs that are written out in running text."""

import re
from collections.abc import Iterator
from html import unescape

from silkline.model.urls import Url, parse

_UNSPACED = r"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # scripts that put no space after a URL
_ENDS = r"""\s<>"`{}|\\^«»\u2010-\u2027\u3000-\u303f\uff00-\uffef"""
_URL = re.compile(
    rf"https?://(?:[^{_ENDS}{_UNSPACED}]|(?<=[/=_%:-])[{_UNSPACED}]++){{1,2048}}+(?P<next>[<{{…]?)",
)
_UNQUOTED = re.compile(r"""://(?:(?<=https://)(?<!["'=]https://)|(?<=http://)(?<!["'=]http://))""")
_UNSEEN = re.compile(r"<(?:!--.*?(?:-->|\Z)|(script|style|template|textarea)\b.*?(?:</\1|\Z))", re.S | re.I)
_WORD_BREAK = re.compile(r"<wbr ?/?>")
_REST_OF_TAG, _REST_OF_TEXT = re.compile(r"[^>]*+"), re.compile(rf"(?:[^<]++|{_WORD_BREAK.pattern})*+")
_ENDS_A_LINK = re.compile(r"(?:</?(?!a[\s>])\w[^<>]{0,200}+>[^<]{0,200}+){0,5}+</a>", re.I)  # before any other begins
_CLOSERS = {")": "(", "]": "["}


def urls_in_text(text: str) -> Iterator[Url]:
    """Templates such as `/users/{id}`, and URLs that were cut short with an ellipsis, are left out."""
    for found in _URL.finditer(text):
        if not (found["next"] or found[0].endswith("...")) and (url := parse(_without_punctuation(found[0]))):
            yield url


def urls_written_in(html: str) -> Iterator[Url]:
    """Those in a page's text, outside its links. Searching the source spares most pages any further work."""
    text_end, unseen, unseen_end, unseen_start = 0, _UNSEEN.finditer(html), 0, 0
    for found in _UNQUOTED.finditer(html):
        if (place := found.start()) < text_end:
            continue
        while unseen_end <= place:
            unseen_start, unseen_end = span.span() if (span := next(unseen, None)) else (len(html), len(html))
        if unseen_start <= place:
            continue
        opening, closing = html.rfind("<", text_end, place), html.rfind(">", text_end, place)
        in_tag = opening > closing
        rest = (_REST_OF_TAG if in_tag else _REST_OF_TEXT).match(html, place)
        text_end = rest.end() if rest else len(html)
        if not (in_tag or _ENDS_A_LINK.match(html, text_end)):
            yield from urls_in_text(unescape(_WORD_BREAK.sub("", html[closing + 1 : text_end])))


def _without_punctuation(written: str) -> str:
    """A bracket belongs to the URL only if it was opened there, as in `/wiki/Mercury_(planet)`."""
    unclosed = dict.fromkeys(_CLOSERS.values(), 0)
    for bracket in re.finditer(r"[][()]", written):
        opener = _CLOSERS.get(bracket[0])
        if opener and not unclosed[opener]:
            written = written[: bracket.start()]
            break
        unclosed[opener or bracket[0]] += -1 if opener else 1
    return written.rstrip(".,;:!?'*([")

"""Extraction of URLs that appear as plain text."""

import re
from collections.abc import Iterator
from html import unescape

from silkline.model.urls import Url, parse

_UNSPACED = r"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # writing systems with no space after a URL
_URL_TERMINATORS = r"""\s<>"`{}|\\^«»\u2010-\u2027\u3000-\u303f\uff00-\uffef"""
_URL = re.compile(
    rf"https?://(?:[^{_URL_TERMINATORS}{_UNSPACED}]|(?<=[/=_%:-])[{_UNSPACED}]++){{1,2048}}+(?P<next>[<{{…]?)",
)
_UNQUOTED = re.compile(r"""://(?:(?<=https://)(?<!["'=]https://)|(?<=http://)(?<!["'=]http://))""")
_INVISIBLE = re.compile(r"<(?:!--.*?(?:-->|\Z)|(script|style|template|textarea)\b.*?(?:</\1|\Z))", re.S | re.I)
_WORD_BREAK = re.compile(r"<wbr ?/?>")
_REST_OF_TAG, _REST_OF_TEXT = re.compile(r"[^>]*+"), re.compile(rf"(?:[^<]++|{_WORD_BREAK.pattern})*+")
_ENDS_A_LINK = re.compile(r"(?:</?(?!a[\s>])\w[^<>]{0,200}+>[^<]{0,200}+){0,5}+</a>", re.I)  # with no <a> before it
_OPENER_BY_CLOSER = {")": "(", "]": "["}


def urls_in_text(text: str) -> Iterator[Url]:
    """Yield the URLs in `text`, except templates such as `/users/{id}` and URLs truncated with an ellipsis."""
    for found in _URL.finditer(text):
        if not (found["next"] or found[0].endswith("...")) and (url := parse(_without_punctuation(found[0]))):
            yield url


def urls_in_html_text(html: str) -> Iterator[Url]:
    """Yield the URLs in a page's visible text, outside its links.

    The source is searched directly, so most pages need no further work.
    """
    text_end, invisible, invisible_end, invisible_start = 0, _INVISIBLE.finditer(html), 0, 0
    for found in _UNQUOTED.finditer(html):
        if (position := found.start()) < text_end:
            continue
        while invisible_end <= position:
            invisible_start, invisible_end = span.span() if (span := next(invisible, None)) else (len(html), len(html))
        if invisible_start <= position:
            continue
        opening, closing = html.rfind("<", text_end, position), html.rfind(">", text_end, position)
        in_tag = opening > closing
        rest = (_REST_OF_TAG if in_tag else _REST_OF_TEXT).match(html, position)
        text_end = rest.end() if rest else len(html)
        if not (in_tag or _ENDS_A_LINK.match(html, text_end)):
            yield from urls_in_text(unescape(_WORD_BREAK.sub("", html[closing + 1 : text_end])))


def _without_punctuation(url: str) -> str:
    """Strip trailing punctuation. Keep a closing bracket opened in the URL, as in `/wiki/Mercury_(planet)`."""
    unclosed = dict.fromkeys(_OPENER_BY_CLOSER.values(), 0)
    for bracket in re.finditer(r"[][()]", url):
        opener = _OPENER_BY_CLOSER.get(bracket[0])
        if opener and not unclosed[opener]:
            url = url[: bracket.start()]
            break
        unclosed[opener or bracket[0]] += -1 if opener else 1
    return url.rstrip(".,;:!?'*([")

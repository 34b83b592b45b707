"""Builds the part of a fingerprint that all stages share, and serialises fingerprints."""

import json
import re
from collections.abc import Sequence
from zlib import crc32

import numpy as np

from silkline.model.field_values import field_texts
from silkline.model.fingerprints import Fingerprint
from silkline.model.readings import Block, Reading
from silkline.model.urls import Url
from silkline.pipelines.dedup.tokenizing import hash_words, normalize_text, words_of

FEW_WORDS = 40
"""Shorter texts match only exactly, together with their title and fields.

A caption or a form's label can be the whole text of many different pages.
"""

_SHORT_PAGE_WORDS = 120  # a shorter page may exist mainly for its links
_MAX_LINKS = 1000
_MAX_FIELD_TEXT_LENGTH = 200
_TITLE_SEPARATOR = re.compile(r"\s+[-|–—·»:]+\s+|[|｜]|(?<=[^\x00-\x7f])[-_]")
_PARAMETER = re.compile(r"[?&;]([^=&;?/]+)=[^&;?/]*")
_JSON_FIELDS = (
    "headline_words",
    "links",
    "featured",
    "fields",
    "is_index",
    "is_off_topic",
    "canonical",
    "digest",
    "bands",
    "headings",
)
_JSON = json.JSONEncoder(separators=(",", ":"), check_circular=False)
_ARRAYS = {"words": "<u2", "sentence_ends": "<i4", "paragraph_ends": "<i4", "layers": "u1"}


def fingerprint_of(reading: Reading) -> Fingerprint:
    """Return a text's base fingerprint, to which each stage adds its own part."""
    normalized = normalize_text([block.text for block in body_of(reading)])
    headline, values = words_of(headline_of(reading)), " ".join(field_texts(reading.fields))
    headline_words, (words, sentence_ends, paragraph_ends) = hash_words(headline, normalized)
    return Fingerprint(
        words=words,
        sentence_ends=sentence_ends,
        paragraph_ends=paragraph_ends,
        headline_words=sorted(set(headline_words)),
        links=_link_hashes(reading) if reading.is_index or len(words) < _SHORT_PAGE_WORDS else [],
        fields=crc32(values.encode()) if values else None,
        featured=[url.key for url in reading.featured[:_MAX_LINKS]],
        is_index=reading.is_index,
        canonical=reading.canonical.key if reading.canonical else None,
        normalized=normalized,
        names=[*headline, *words_of(values[:_MAX_FIELD_TEXT_LENGTH])] if values else headline,
    )


def headline_of(reading: Reading) -> str:
    """Return a page's headline without the site's name.

    An <h1> may be a logo, so it is used only if it opens the text or the page has no title.
    """
    parts = _TITLE_SEPARATOR.split(reading.title)
    opens_text = bool(reading.blocks) and reading.blocks[0].text == reading.headline
    return reading.headline if opens_text or not reading.title else parts[0]


def body_of(reading: Reading) -> Sequence[Block]:
    """Return a text's blocks without the headline, because reprints get new headlines."""
    blocks = reading.blocks
    return blocks[1:] if blocks and (blocks[0].level == 1 or blocks[0].text == reading.title) else blocks


def encode(fingerprint: Fingerprint) -> bytes:
    """Serialise a fingerprint as a line of JSON followed by the raw arrays."""
    arrays = {name: array for name in _ARRAYS if (array := getattr(fingerprint, name)) is not None}
    head = [[getattr(fingerprint, name) for name in _JSON_FIELDS], [len(array) for array in arrays.values()]]
    packed = (array.astype(_ARRAYS[name], copy=False).tobytes() for name, array in arrays.items())
    return b"".join([_JSON.encode(head).encode(), b"\n", *packed])


def decode(data: bytes) -> Fingerprint:
    offset = data.index(b"\n") + 1
    json_values, lengths = json.loads(data[:offset])
    values = dict(zip(_JSON_FIELDS, json_values, strict=True))
    for (name, dtype), length in zip(_ARRAYS.items(), lengths, strict=False):
        values[name] = np.frombuffer(data, dtype, length, offset)
        offset += values[name].nbytes
    return Fingerprint(**values)


def _link_hashes(reading: Reading) -> list[int]:
    """Hash a page's links. Those within its site are hashed without their origin, so that mirrors match."""
    page, links = reading.url, reading.links
    if page is None:
        return []
    session_parameters = _session_parameters(page, links)
    hrefs = (link.href[len(link.origin) :] if link.site == page.site else link.href for link in links)
    if session_parameters:
        hrefs = (
            _PARAMETER.sub(lambda found: "" if found[1] in session_parameters else found[0], href) for href in hrefs
        )
    return sorted({crc32(href.encode()) for href in hrefs})[:_MAX_LINKS]


def _session_parameters(page: Url, links: Sequence[Url]) -> set[str]:
    """Return the query parameters that have one value in most of a page's links, as a session id does."""
    first = next((link for link in links[len(links) // 2 :] if "=" in link.href and link.site == page.site), None)
    pairs = _PARAMETER.finditer(first.href) if first and len(links) > 2 else ()
    return {pair[1] for pair in pairs if 2 * sum(pair[0][1:] in link.href for link in links) > len(links)}

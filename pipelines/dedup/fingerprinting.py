"""Making a text's fingerprint, and storing it as bytes."""

import json
import re
from collections.abc import Sequence
from zlib import crc32

import numpy as np

from silkline.model.fingerprints import Fingerprint
from silkline.model.readings import Block, Reading
from silkline.model.urls import Url
from silkline.pipelines.dedup.tokenizing import hashed, plain_form, words_of

_BRIEF = 120  # words; a page with fewer may be there for its links
_MOST_LINKS = 1000
_MOST_NAMED = 200  # characters
_NAME_OF_SITE = re.compile(r"\s+[-|–—·»:]+\s+|[|｜]|(?<=[^\x00-\x7f])[-_]")
_PARAMETER = re.compile(r"[?&;]([^=&;?/]+)=[^&;?/]*")
_PLAIN_VALUES = (
    "subject",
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
    """What all stages share. Each then adds its own part."""
    plain = plain_form([block.text for block in body_of(reading)])
    headline, values = words_of(headline_of(reading)), " ".join(filter(None, reading.fields.values()))
    subject, (words, sentence_ends, paragraph_ends) = hashed(headline, plain)
    return Fingerprint(
        words=words,
        sentence_ends=sentence_ends,
        paragraph_ends=paragraph_ends,
        subject=sorted(set(subject)),
        links=_link_hashes(reading) if reading.is_index or len(words) < _BRIEF else [],
        fields=crc32(values.encode()) if values else None,
        featured=[url.key for url in reading.featured[:_MOST_LINKS]],
        is_index=reading.is_index,
        canonical=reading.canonical.key if reading.canonical else None,
        plain=plain,
        names=[*headline, *words_of(values[:_MOST_NAMED])] if values else headline,
    )


def headline_of(reading: Reading) -> str:
    """Without the name of the site. An <h1> counts if the title bears it out, as it may be a logo."""
    parts = _NAME_OF_SITE.split(reading.title)
    opens_text = bool(reading.blocks) and reading.blocks[0].text == reading.headline
    return reading.headline if opens_text or not reading.title else parts[0]


def body_of(reading: Reading) -> Sequence[Block]:
    """Reprints get new headlines, so the headline is left out."""
    blocks = reading.blocks
    return blocks[1:] if blocks and (blocks[0].level == 1 or blocks[0].text == reading.title) else blocks


def encode(fingerprint: Fingerprint) -> bytes:
    """A line of JSON, and then the arrays."""
    arrays = {name: array for name in _ARRAYS if (array := getattr(fingerprint, name)) is not None}
    head = [[getattr(fingerprint, name) for name in _PLAIN_VALUES], [len(array) for array in arrays.values()]]
    packed = (array.astype(_ARRAYS[name], copy=False).tobytes() for name, array in arrays.items())
    return b"".join([_JSON.encode(head).encode(), b"\n", *packed])


def decode(data: bytes) -> Fingerprint:
    offset = data.index(b"\n") + 1
    plain, lengths = json.loads(data[:offset])
    values = dict(zip(_PLAIN_VALUES, plain, strict=True))
    for (name, kind), length in zip(_ARRAYS.items(), lengths, strict=False):
        values[name] = np.frombuffer(data, kind, length, offset)
        offset += values[name].nbytes
    return Fingerprint(**values)


def _link_hashes(reading: Reading) -> list[int]:
    page, links = reading.url, reading.links
    if page is None:
        return []
    handed_on = _handed_on(page, links)
    hrefs = (link.href[len(link.origin) :] if link.site == page.site else link.href for link in links)  # as mirrors do
    if handed_on:
        hrefs = (_PARAMETER.sub(lambda found: "" if found[1] in handed_on else found[0], href) for href in hrefs)
    return sorted({crc32(href.encode()) for href in hrefs})[:_MOST_LINKS]


def _handed_on(page: Url, links: Sequence[Url]) -> set[str]:
    """The parameters that, like a session id, most of a page's links have with one value."""
    first = next((link for link in links[len(links) // 2 :] if "=" in link.href and link.site == page.site), None)
    pairs = _PARAMETER.finditer(first.href) if first and len(links) > 2 else ()
    return {pair[1] for pair in pairs if 2 * sum(pair[0][1:] in link.href for link in links) > len(links)}

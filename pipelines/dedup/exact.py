"""The first stage: a hash of the normalised text."""

import json
import unicodedata

from silkline.model.fingerprints import Fingerprint
from silkline.model.readings import Reading
from silkline.pipelines.dedup.fingerprinting import body_of
from silkline.pipelines.dedup.hashing import key_of

FEW_WORDS = 40
"""A caption or a form's label can be the whole text of many pages. With so few words, the title and fields count."""

_LOWER_CASE = bytes(range(256)).lower()


def add_digest(fingerprint: Fingerprint, reading: Reading) -> None:
    """Case, width and white space make no difference. Punctuation does."""
    parts = [block.text for block in body_of(reading)]
    if len(fingerprint.words) < FEW_WORDS:
        parts += reading.title, reading.headline, json.dumps(reading.fields, sort_keys=True)
    plain = "".join([unicodedata.normalize("NFKC", part) for part in parts]).encode()
    fingerprint.digest = key_of(b"exact", plain.translate(_LOWER_CASE, b" \t\n"), fingerprint.words.tobytes())

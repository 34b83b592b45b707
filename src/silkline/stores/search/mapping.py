"""The name, analyzers and mapping of a crawl's index on a search server."""

import json
import re
from hashlib import sha256
from typing import Any
from unicodedata import normalize

from silkline.model.field_values import field_terms, field_texts
from silkline.search.words import UNSPACED, url_words

MAPPING_VERSION = 1

_VERSION_KEY = "silkline_mapping"
_FIELD_SEARCH = "field_search"
_URL_WORDS = "url_words"
_MAX_DEPTH, _MAX_INTEGER, _MAX_KEY_LENGTH = 100, 10**900, 10_000

FIELDS = {"title": "title", "headings": "headings.text", "emphasis": "emphasis", "url": _URL_WORDS, "body": "text"}
"""The server's name for each field that a search scores."""

TERMS_ANALYZER = "silkline_terms"
"""The analyzer for query terms, which are already split into bigrams."""

# Queries are normalised to NFKC, which a server can do only with a plugin. `asciifolding` covers Latin letters, and
# these characters are mapped explicitly.
_VARIANTS = [
    *(chr(code) + mark for code in range(0xFF66, 0xFF9E) for mark in ("", "\uff9e", "\uff9f")),  # half-width kana
    *map(chr, range(0x2F00, 0x2FD6)),  # radicals, which PDFs have in place of the characters that look the same
    *map(chr, range(0x2160, 0x2180)),  # Roman numerals
    *filter(str.isalnum, map(chr, range(0x1D400, 0x1D6A4))),  # mathematical letters, used as bold and italics
    *"\xb5\u0e33\u0eb3",  # micro, and a vowel each of Thai and Lao
]
_WORDS = {"tokenizer": "silkline_words", "filter": ["lowercase", "asciifolding", "silkline_short", "porter_stem"]}

# The same tokens as in the search file. The standard tokenizer would keep `pg_dump` and `os.path` whole.
SETTINGS = {
    "analysis": {
        "char_filter": {
            "silkline_variants": {
                "type": "mapping",
                "mappings": [f"{each}=>{normalize('NFKC', each)}" for each in _VARIANTS] + ["ς=>σ"],
            },
            "silkline_accents": {
                "type": "pattern_replace",
                "pattern": "[\xad\u0300-\u036f\ufe00-\ufe0f]",
                "replacement": "",
            },
            "silkline_bigrams": {
                "type": "pattern_replace",
                "pattern": f"({UNSPACED})(?=({UNSPACED})?)",
                "replacement": " $1$2 ",
            },
        },
        "tokenizer": {"silkline_words": {"type": "pattern", "pattern": r"[^\p{L}\p{N}\p{M}]+"}},
        "filter": {"silkline_short": {"type": "truncate", "length": 255}},
        "analyzer": {
            "silkline": {"char_filter": ["silkline_variants", "silkline_accents", "silkline_bigrams"], **_WORDS},
            TERMS_ANALYZER: {"char_filter": ["silkline_accents"], **_WORDS},
        },
    }
}

# A term of over 32,766 bytes would get its page refused. This many characters never take that much.
_KEYWORD = {"type": "keyword", "ignore_above": 8191}
_TEXT = {"type": "text", "analyzer": "silkline"}
_DATE = {"type": "date", "ignore_malformed": True}
# Kept in the source and never parsed, for objects whose keys come from sites and users.
_OPAQUE = {"type": "object", "enabled": False}

MAPPING: dict[str, Any] = {
    "_meta": {_VERSION_KEY: MAPPING_VERSION},
    "dynamic": False,
    "properties": {
        "id": _KEYWORD,
        "url": _KEYWORD,
        "site": _KEYWORD,
        "kind": _KEYWORD,
        _URL_WORDS: _TEXT,
        "title": _TEXT,
        "text": _TEXT,
        "text_hash": _KEYWORD,
        "headings": {"properties": {"level": {"type": "byte"}, "text": _TEXT}},
        "emphasis": _TEXT,
        "language": _KEYWORD,
        "published_at": _DATE | {"fields": {"as_written": _KEYWORD}},  # filters use the page's own time zone
        "fields": _OPAQUE,
        _FIELD_SEARCH: {"properties": {"text": _TEXT | {"copy_to": "text"}, "exact": _KEYWORD}},
        "links": _KEYWORD | {"doc_values": False},
        "anchors": _OPAQUE,
        "labels": _KEYWORD,
        "relevance": {"type": "float"},
        "hidden": {"type": "boolean"},
        "duplicate_of": _KEYWORD,
        "duplicate_kind": _KEYWORD,
        "content_type": _KEYWORD,
        "headers": _OPAQUE,
        "details": _OPAQUE,
        "depth": {"type": "integer"},
        "fetched_at": _DATE,
        "first_seen": _DATE,
        "changed_at": _DATE,
        "cursor": _KEYWORD,
        "body": {"type": "binary"},
    },
}


def index_name(crawl_name: str) -> str:
    """Return a valid index name that is unique to this crawl name."""
    plain = "-".join(re.findall(r"[a-z0-9_]+", crawl_name.lower()))[:100]
    if plain == crawl_name:
        return f"silkline-{plain}"
    # A plain name never holds two hyphens in a row, so it cannot collide with a hashed name.
    return f"silkline-{plain}--{sha256(crawl_name.encode(errors='surrogatepass')).hexdigest()[:16]}"


def mapping_version(mapping: dict[str, Any]) -> int | None:
    """Return the version of a mapping, or None if silkline did not create it."""
    version = mapping.get("_meta", {}).get(_VERSION_KEY)
    return version if isinstance(version, int) else None


def with_search_keys(source: dict[str, Any]) -> dict[str, Any]:
    """Return a document's source with the keys that only search uses.

    These are the URL's words, and `fields` under fixed keys, as the two servers share no type for open-ended objects.
    """
    source = source | {_URL_WORDS: url_words(source["url"])}
    if not (fields := source.get("fields")):
        return source
    searchable = {"text": field_texts(fields), "exact": field_terms(fields)}
    return source | {"fields": _parseable(fields), _FIELD_SEARCH: searchable}


def _parseable(value: Any, depth: int = 0) -> Any:
    """Bring a JSON value within the limits of the servers' parser, which would otherwise refuse the whole page.

    Nothing is lost: `fields` is always read back from the link store.
    """
    if depth > _MAX_DEPTH or (isinstance(value, int) and abs(value) >= _MAX_INTEGER):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, dict):
        return {key[:_MAX_KEY_LENGTH]: _parseable(inner, depth + 1) for key, inner in value.items()}
    return [_parseable(inner, depth + 1) for inner in value] if isinstance(value, list) else value


def without_search_keys(source: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in source.items() if key not in (_FIELD_SEARCH, _URL_WORDS)}

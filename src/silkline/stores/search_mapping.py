"""The index that holds a crawl's pages on a search server: its name and its mapping."""

import re
from hashlib import sha256
from typing import Any

MAPPING_VERSION = 1

_VERSION_KEY = "silkline_mapping"
_FIELD_SEARCH = "field_search"

# A term of over 32,766 bytes would get its page refused. This many characters never take that much.
_KEYWORD = {"type": "keyword", "ignore_above": 8191}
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
        "title": {"type": "text"},
        "text": {"type": "text", "index_options": "offsets"},  # without them, highlighting a long page fails
        "text_hash": _KEYWORD,
        "headings": {"properties": {"level": {"type": "byte"}, "text": {"type": "text"}}},
        "language": _KEYWORD,
        "published_at": _DATE,
        "fields": _OPAQUE,
        _FIELD_SEARCH: {"properties": {"text": {"type": "text"}, "exact": _KEYWORD}},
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
    """A valid index name that no other crawl name gives."""
    plain = "-".join(re.findall(r"[a-z0-9_]+", crawl_name.lower()))[:100]
    if plain == crawl_name:
        return f"silkline-{plain}"
    # A plain name never holds two hyphens in a row, so it cannot pass for one of these.
    return f"silkline-{plain}--{sha256(crawl_name.encode(errors='surrogatepass')).hexdigest()[:16]}"


def mapping_version(mapping: dict[str, Any]) -> int | None:
    """None for a mapping that silkline did not make."""
    version = mapping.get("_meta", {}).get(_VERSION_KEY)
    return version if isinstance(version, int) else None


def with_field_search(source: dict[str, Any]) -> dict[str, Any]:
    """Adds a searchable copy of `fields` under fixed keys, as the two servers share no type for open-ended objects."""
    fields = {name: value for name, value in (source.get("fields") or {}).items() if value is not None}
    if not fields:
        return source
    exact = [f"{name}={value}" for name, value in fields.items()]
    return source | {_FIELD_SEARCH: {"text": [str(value) for value in fields.values()], "exact": exact}}


def without_field_search(source: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in source.items() if key != _FIELD_SEARCH}

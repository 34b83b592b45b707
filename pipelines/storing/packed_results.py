"""Serialises what settling needs of a committed fetch. Nothing is pickled, and a page's body stays in the store."""

import json
from dataclasses import fields
from datetime import UTC, datetime
from typing import Any

from silkline.model.fetches import Outcome
from silkline.model.links import Edge, Link, Listing, ReasonCode, Relation, Retry, State, Traffic
from silkline.model.pages import Page
from silkline.model.readings import Reading
from silkline.model.urls import split
from silkline.recording import FetchResult
from silkline.stores.stored_pages import compress, decompress

_RESULT_FIELDS = ("set_cookies", "are_edges_followed", "new_links", "sites_out_of_scope", "traps")
_PAGE_FIELDS = [each.name for each in fields(Page) if each.name not in ("body", "fetched_at", "links")]
_BYTES_AS_TEXT = "latin-1"


def pack_result(result: FetchResult) -> bytes:
    outcome, reading = result.outcome, result.outcome.reading
    # Of edges that are already stored, settling asks only whether there are any.
    edges = outcome.edges[:1] if result.are_edges_followed else outcome.edges
    packed: dict[str, Any] = {
        "link": [result.link.state, result.link.retry],
        "traffic": result.traffic,
        "result": [getattr(result, name) for name in _RESULT_FIELDS],
        "outcome": [outcome.state, outcome.reason, outcome.retry, outcome.code, outcome.listing, outcome.headers],
        "edges": [(url.href, text, relation, modified) for url, text, relation, modified in edges],
        "reading": reading and [reading.is_index, reading.language_tag, list(reading.nearby.items())],
    }
    if page := outcome.page:
        packed["page"] = {name: getattr(page, name) for name in _PAGE_FIELDS}
        packed["page"]["links"] = {} if result.are_edges_followed else page.links
        packed["fetched_at"], packed["digest"] = page.fetched_at.timestamp(), outcome.page_digest()
    encoded_fingerprint = b""
    if fingerprint := outcome.fingerprint:
        from silkline.pipelines.dedup.fingerprinting import encode

        encoded_fingerprint = encode(fingerprint)
        packed["words"] = [each.decode(_BYTES_AS_TEXT) for each in (fingerprint.normalized, *fingerprint.names)]
    return compress(json.dumps(packed).encode() + b"\n" + encoded_fingerprint)


def unpack_result(data: bytes, link: Link, unsettled_id: int) -> FetchResult:
    """Restore a result. `link` is its link as it is now, so that what was learnt about it since is kept."""
    text, _, encoded_fingerprint = decompress(data).partition(b"\n")
    packed = json.loads(text)
    state, reason, retry, code, listing, headers = packed["outcome"]
    outcome = Outcome(State(state), reason, retry and Retry(retry), headers=headers)
    outcome.code, outcome.listing = code and ReasonCode(code), listing and Listing(listing)
    outcome.edges = [Edge(split(href), text, Relation(kind), at) for href, text, kind, at in packed["edges"]]
    if packed["reading"]:
        is_index, language_tag, nearby = packed["reading"]
        outcome.reading = Reading(blocks=(), is_index=is_index, language_tag=language_tag, nearby=dict(nearby))
    if page := packed.get("page"):
        outcome.page = Page(**page, body=b"", fetched_at=datetime.fromtimestamp(packed["fetched_at"], UTC))
        outcome.digest = packed["digest"]
    if encoded_fingerprint:
        from silkline.pipelines.dedup.fingerprinting import decode

        outcome.fingerprint = fingerprint = decode(encoded_fingerprint)
        fingerprint.normalized, *fingerprint.names = (each.encode(_BYTES_AS_TEXT) for each in packed["words"])
    old_state, old_retry = packed["link"]
    link = link._replace(state=State(old_state), retry=old_retry and Retry(old_retry))
    details = dict(zip(_RESULT_FIELDS, packed["result"], strict=True))
    return FetchResult(link, outcome, Traffic(packed["traffic"]), unsettled_id=unsettled_id, **details)

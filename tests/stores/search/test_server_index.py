"""SearchServer against a real server, through both clients."""

import logging
import re
import socket
import sys
import threading
import traceback
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from uuid import uuid4

import pytest

from silkline.errors import StoreError, UsageError
from silkline.model.pages import Page
from silkline.stores.search.client import SearchUnavailable, exceeds_memory_limit
from silkline.stores.search.mapping import MAPPING, MAPPING_VERSION, index_name
from silkline.stores.search.server_index import IndexDocument, IndexResult, SearchServer
from tests.servers import SearchProxy

slow = pytest.mark.slow
ACCEPTED = IndexResult(accepted=True, retry=False, reason="")


def document(name, version=1, **changes):
    page = Page(
        id=name,
        url=f"https://example.com/{name}",
        title="Silk roads",
        text="Caravans crossed the desert. 丝绸之路",
        headings=[(1, "Oases")],
        language="en",
        published_at="2024-05-17",
        fields={"author": "Ann Lee", "price": None},
        links={"https://example.com/a.html": "next"},
        labels=[],
        content_type="text/html",
        headers={},
        body=b"<p>\xff",
        encoding="utf-8",
        depth=1,
        fetched_at=datetime(2025, 1, 2, tzinfo=UTC),
    )
    times = dict.fromkeys(["first_seen", "changed_at"], "2025-01-02T00:00:00Z")
    stored = {"site": "example.com", "kind": "page", "cursor": "17", "body": b64encode(page.body).decode()}
    return IndexDocument(name, version, page.record() | times | stored | changes)


def failure(call, kind=StoreError):
    """The message of an error of exactly this kind, which is one line and shows no secret even in a traceback."""
    with pytest.raises(kind) as caught:
        call()
    assert isinstance(caught.value, SearchUnavailable) == (kind is SearchUnavailable)
    assert "\n" not in str(caught.value)
    assert "hunter" not in "".join(traceback.format_exception(caught.value, limit=0))
    return str(caught.value)


@pytest.fixture(params=["", "opensearch+"], ids=["elasticsearch", "opensearch"])
def flavour(request):
    return request.param


@pytest.fixture
def index():
    return f"silkline-test-{uuid4().hex}"


@pytest.fixture
def connect(flavour, index):
    with ExitStack() as stack:
        yield lambda url, **options: stack.enter_context(closing(SearchServer(flavour + url, index, **options)))


@pytest.fixture
def url(request, flavour):
    return request.getfixturevalue("opensearch").url if flavour else request.getfixturevalue("elasticsearch_url")


@pytest.fixture
def client(connect, url, index):
    """The official client, to inspect the index directly."""
    client = connect(url)._client._api
    yield client
    client.indices.delete(index=index, ignore_unavailable=True)


@pytest.fixture
def server(connect, url, client):
    server = connect(url)
    server.prepare()
    return server


@pytest.fixture
def proxy(opensearch, index):
    with SearchProxy(opensearch.url) as proxy:
        yield proxy
    opensearch.request("DELETE", f"/{index}")


@pytest.fixture
def proxied(connect, proxy):
    server = connect(proxy.url)
    server.prepare()
    return server


def test_index_names_are_valid_and_never_collide():
    names = ["news", "News", "a b", "a-b", "a--b", "a.b", "新闻", "新聞", "-", "*", "x" * 300, "x" * 301]
    names.append(index_name("News").removeprefix("silkline-"))
    indexes = {index_name(name) for name in names}
    assert len(indexes) == len(names)
    assert all(re.fullmatch(r"silkline-[a-z0-9_-]{1,200}", index) for index in indexes)
    assert index_name("news_2-en") == "silkline-news_2-en"


def test_every_key_of_a_page_is_mapped():
    assert document("a").source.keys() <= MAPPING["properties"].keys()


def test_the_label_lacks_the_password(connect, flavour):
    assert connect("https://ann:hunter@2@[::1]:9200/es/").label == f"{flavour}https://ann@[::1]:9200/es"


@pytest.mark.parametrize(
    "url", ["ftp://a:hunter@h", "http://a:hunter", "http://a:1/hunter@h", "http://a:1#hunter@h", "http://", "h:9200"]
)
def test_a_malformed_url_is_refused_unquoted(connect, url):
    failure(lambda: connect(url), UsageError)


@pytest.mark.parametrize(
    "reason",
    [
        "[all_bytes=900, coordinating_operation_bytes={}, max_coordinating_bytes=500]",
        "[shard_operation_bytes={0}, shard_max_bytes=9] OR [node_operation_bytes={0}, node_max_primary_bytes=500]",
        "Request contains an operation of size [{}] bytes, which exceeds the maximum allowed limit of [500] bytes",
    ],
)
def test_a_429_is_final_only_if_the_request_alone_is_over_the_limit(reason):
    assert [exceeds_memory_limit({"error": {"reason": reason.format(size)}}) for size in (500, 501)] == [False, True]


def test_a_missing_client_names_its_extra(connect, flavour, monkeypatch):
    monkeypatch.setitem(sys.modules, "opensearchpy" if flavour else "elasticsearch", None)
    extra = "opensearch" if flavour else "elasticsearch"
    assert f'its extra "{extra}"' in failure(connect("http://127.0.0.1:9200").prepare, UsageError)


def test_a_closed_port_and_a_silent_server_are_unavailable(connect, monkeypatch):
    monkeypatch.setattr("silkline.stores.search.client._TIMEOUT", 0.2)
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        server = connect(f"http://ann:hunter@127.0.0.1:{listener.getsockname()[1]}")
        assert "Connection refused" in failure(server.prepare, SearchUnavailable)
        listener.listen()
        assert "did not answer" in failure(server.prepare, SearchUnavailable)


@pytest.mark.parametrize("status", [200, 301, 404])
@pytest.mark.parametrize(
    ("media_type", "body"), [("text/html", b"<p>Hi"), ("application/json", b'{"a": 1}'), ("application/json", b"{")]
)
def test_another_kind_of_server_is_named_as_such(connect, status, media_type, body):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.send_header("Content-Type", media_type)
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as other:
        threading.Thread(target=other.handle_request, daemon=True).start()
        assert "does not answer like" in failure(connect(f"http://127.0.0.1:{other.server_port}").prepare)


@slow
def test_sources_come_back_as_sent_without_a_refresh(server):
    sent = document("a")
    assert server.send([sent]) == [ACCEPTED]
    assert server.get(["a", "missing"], bodies=True) == {"a": sent.source}
    del sent.source["body"]
    assert server.get(["a"], bodies=False) == {"a": sent.source}
    assert (server.send([]), server.get([], bodies=True)) == ([], {})


@slow
def test_an_older_version_is_accepted_but_replaces_nothing(server):
    versions = [document("a", 2, title="first"), document("a", 2, title="again"), document("a", 1, title="stale")]
    assert server.send(versions) == [ACCEPTED] * 3
    assert server.get(["a"], bodies=False)["a"]["title"] == "again"


@slow
def test_odd_pages_are_accepted_and_leave_the_mapping_alone(server, client, index):
    keys = dict.fromkeys(["", ".", "a", "a.b", "a..b", "body", "_id", *map(str, range(12_000))], "x")
    days = [None, "2024", "2024-05-17T10:00:00", "2024-05-17T10:00:00+23:59:59", "soon", ""]
    odd = [
        document("keys", anchors=keys, headers=keys, fields=keys, unknown={"a": 1}),
        document("long", url="語" * 20_000, links=["😀" * 8191, "語" * 8191], fields={"a": "語" * 40_000}),
        document("codes", text="\x00\u2028\n😀", fields={}),
        *(document(f"day{number}", published_at=day) for number, day in enumerate(days)),
    ]
    before = client.indices.get_mapping(index=index)[index]
    assert server.send(odd) == [ACCEPTED] * len(odd)
    assert client.indices.get_mapping(index=index)[index] == before
    sources = {each.id: each.source for each in odd}
    assert server.get(list(sources), bodies=True) == sources
    for source in sources.values():
        del source["body"]
    assert server.get(list(sources), bodies=False) == sources


@slow
def test_pages_can_be_searched(server, client, index):
    server.send([document("a")])
    server.refresh()
    for query in [
        {"match": {"title": "silk"}},
        {"match_phrase": {"text": "the desert"}},
        {"match": {"headings.text": "oases"}},
        {"match": {"field_search.text": "lee"}},
        {"match": {"text": "caravan"}},
        {"match": {"text": "丝绸"}},
        {"term": {"field_search.exact": "author=Ann Lee"}},
        {"term": {"site": "example.com"}},
        {"range": {"published_at": {"gte": "2024-05-01"}}},
    ]:
        assert client.count(index=index, body={"query": query})["count"] == 1, query


@slow
def test_a_bad_document_fails_alone(server):
    results = server.send([document("a"), document("b", depth="deep"), document("c" * 513), document("d")])
    assert [result[:2] for result in results] == [(True, False), (False, False), (False, False), (True, False)]
    assert "depth" in results[1].reason


@slow
def test_workers_can_race_to_prepare(connect, url, client):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(SearchServer.prepare, [connect(url) for _ in range(6)]))


@slow
@pytest.mark.parametrize(("meta", "words"), [({}, "did not make"), ({"silkline_mapping": 99}, "newer silkline")])
def test_an_index_from_another_program_or_a_newer_version_is_refused(connect, url, client, index, meta, words):
    client.indices.create(index=index, body={"mappings": {"_meta": meta}})
    assert words in failure(connect(url).prepare)
    assert words in failure(lambda: connect(url).send([document("a")]))


@slow
def test_a_deleted_index_comes_back_with_its_mapping(server, client, index):
    client.indices.delete(index=index)
    assert server.get(["a"], bodies=True) == {}
    server.refresh()
    assert server.send([document("a")]) == [ACCEPTED]
    assert client.indices.get_mapping(index=index)[index]["mappings"]["_meta"] == {"silkline_mapping": MAPPING_VERSION}


@slow
def test_a_lost_alias_comes_back(server, client, index):
    client.indices.delete_alias(index=index, name="*")
    assert server.send([document("a")]) == [ACCEPTED]


@slow
@pytest.mark.parametrize("block", ["write", "read_only_allow_delete"])
def test_a_blocked_index_is_worth_a_retry(server, client, index, block):
    client.indices.put_settings(index=index, body={f"index.blocks.{block}": True})
    assert server.send([document("a")])[0][:2] == (False, True)


@slow
def test_a_closed_index_is_unavailable_and_not_empty(server, client, index):
    client.indices.close(index=index)
    assert server.send([document("a")])[0][:2] == (False, True)
    failure(lambda: server.get(["a"], bodies=False), SearchUnavailable)


@slow
def test_each_document_has_its_own_result(proxied, proxy):
    proxy.throttle, proxy.refuse = True, {"c"}
    results = proxied.send([document(name) for name in "abc"])
    assert [result[:2] for result in results] == [(False, True), (True, False), (False, False)]
    assert list(proxied.get(["a", "b", "c"], bodies=False)) == ["b"]


@slow
def test_a_call_that_is_too_large_is_split(proxied, proxy):
    proxy.max_bytes = 2000
    results = proxied.send([document("huge", text="x" * 2000), *map(document, "abcde")])
    assert results[0][:2] == (False, False)
    assert "too large" in results[0].reason
    assert results[1:] == [ACCEPTED] * 5


@slow
@pytest.mark.parametrize(("fault", "value"), [("down", True), ("status", 429), ("status", 503)])
def test_an_outage_raises_after_one_call_and_logs_nothing(proxied, proxy, caplog, fault, value):
    caplog.set_level(logging.INFO)
    proxy.calls.clear()
    setattr(proxy, fault, value)
    failure(lambda: proxied.send([document("a")]), SearchUnavailable)
    assert len(proxy.calls) == 1
    setattr(proxy, fault, None)
    assert proxied.send([document("a")]) == [ACCEPTED]
    assert not caplog.records


@slow
def test_passwords_and_keys(connect, proxy):
    proxy.credentials = "Basic " + b64encode("ann:p/ß@".encode()).decode()
    connect(proxy.url.replace("//", "//ann:p%2Fß%40@")).prepare()
    assert "refused the password" in failure(connect(proxy.url.replace("//", "//ann:hunter@")).prepare)
    assert "needs a password" in failure(connect(proxy.url).prepare)
    proxy.credentials = "ApiKey aWQ6a2V5"
    connect(proxy.url, api_key="aWQ6a2V5\n").prepare()
    connect(proxy.url, api_key="id:key").prepare()
    assert "API key" in failure(connect(proxy.url, api_key="hunter").prepare)
    failure(lambda: connect(proxy.url, api_key="hunter\n2"), UsageError)


@slow
def test_tls_and_a_path_prefix(connect, opensearch, proxy, tmp_path):
    with SearchProxy(opensearch.url, tls=True, prefix="/search") as secure:
        server = connect(secure.url, ca_file=secure.ca_file)
        server.prepare()
        assert server.send([document("a")]) == [ACCEPTED]
        assert "certificate was refused" in failure(connect(secure.url).prepare)
        other_name = secure.url.replace("127.0.0.1", "localhost")
        assert "certificate was refused" in failure(connect(other_name, ca_file=secure.ca_file).prepare)
        assert "CA file" in failure(connect(secure.url, ca_file=tmp_path / "none.pem").prepare, UsageError)
        secure.down = True
        failure(server.refresh, SearchUnavailable)
    assert "speak https" in failure(connect(proxy.url.replace("http", "https")).prepare)


@slow
def test_opensearch_behind_an_elasticsearch_url_gets_a_hint(opensearch, index):
    with closing(SearchServer(opensearch.url, index)) as server:
        assert f"opensearch+{opensearch.url}" in failure(server.prepare)
        assert f"opensearch+{opensearch.url}" in failure(lambda: server.send([document("a")]))

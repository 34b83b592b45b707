"""Any JSON value in a page's `fields` is stored, exported, shown and found."""

import csv
import io
import json
from contextlib import closing
from html import unescape

import pytest
from warcio.archiveiterator import ArchiveIterator

from silkline import Crawl
from silkline.builtin.jsonl import JsonLinesSink
from silkline.export import records
from silkline.model.field_values import field_terms
from silkline.model.urls import parse
from silkline.pipelines.storing.relay import Relay
from silkline.stores.database import Database
from silkline.stores.search.mapping import MAPPING
from silkline.stores.store import Store
from silkline.stores.transfer import copy_crawl
from tests.simulation import Simulation, page_at
from tests.support.dashboard_client import Dashboard
from tests.support.product import Project
from tests.support.searching import ENGINES, HOME, found_paths, simulated, stored


def nested(depth):
    return {"in": [nested(depth - 1)]} if depth else "burrow"


FIELDS = {
    "/number": {"price": 1250.5, "stock": 0, "debt": -73, "tiny": 2.5e-07, "whole": 6.0, "isbn": 2**100},
    "/text": {"price": "=ask()", "stock": True, "note": None},
    "/list": {"price": [31, "quince jam", None, False, ["medlar"], {"size": "<b>x</b>"}], "stock": []},
    "/object": {"price": {"Net weight": {"": 47, "a.b": "鸟类", ".": {}}}, "price.net": 48, "stock": {}},
    "/names": {"": "nameless", " ": 1, "a..b.": 2, "items": 3, "=x\x1b": 4, "_id": 5, "url": {"body": 8}},
    "/huge": {"digits": 10**2000, "long": {"k" * 60_000: "longkey"}, "deep": nested(150), "many": [*range(9000, 9300)]},
}


def store_pages(sim, **options):
    sim.web = {path: stored(path, fields=fields) for path, fields in FIELDS.items()}
    sim.restart(seeds=[HOME + path for path in FIELDS], **options).run()
    return sim


def assert_same_fields(by_url):
    """Compare as JSON text, since in Python 0 equals False and 6 equals 6.0."""
    found = {url.removeprefix(HOME): fields for url, fields in by_url}
    assert {path: json.dumps(each) for path, each in found.items()} == {p: json.dumps(f) for p, f in FIELDS.items()}


@pytest.fixture(scope="module", params=ENGINES)
def indexed(request, tmp_path_factory):
    with simulated(request, tmp_path_factory.mktemp("indexed")) as sim:
        store_pages(sim)
        while sim.search and not (relay := Relay(sim.store, sim.search)).finish():
            relay.send_batch()
        yield sim


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("embedded")
    with closing(Database.in_file(folder / "crawl.db")) as database:
        rules = [{"follow": "/unseen", "fields": {"writer": {"css": "b"}}}]
        yield store_pages(Simulation(database, folder), rules=rules, store={"links": "sqlite:///crawl.db"})


def test_values_come_back_from_every_store_with_their_types(indexed):
    with indexed.store.read() as transaction:
        assert transaction.outbox.refusals() == []
    assert_same_fields((each.page.url, each.page.fields) for each in indexed.stored())


@pytest.mark.parametrize(
    ("paths", "queries"),
    [
        (["/number"], ["1250.5", "0", "73", "2.5e-07", "0.00000025", "6", str(2**100)]),
        (["/list"], ["31", '"quince jam"', "medlar", "size"]),
        (["/object"], ['"net weight"', "47", "48", "鸟类"]),
        (["/names"], ["nameless"]),
        (["/huge"], ["burrow", "longkey", "9299"]),
        ([], ["price", "true", "false", "null", "none", '"jam medlar"']),
    ],
)
def test_a_word_or_number_anywhere_in_a_value_finds_the_page(indexed, paths, queries):
    assert {query: found_paths(indexed, query) for query in queries} == dict.fromkeys(queries, paths)


@pytest.mark.parametrize("indexed", ENGINES[1:], indirect=True)
def test_a_server_keeps_the_values_and_its_mapping(indexed):
    server = indexed.search
    sources = server.get([parse(HOME + path).id for path in FIELDS if path != "/huge"], bodies=True).values()
    assert [json.dumps(each["fields"]) for each in sources] == [*map(json.dumps, FIELDS.values())][:-1]
    mapping = server._client.call(lambda api: api.indices.get_mapping(index=server.index))[server.index]["mappings"]
    assert mapping["properties"].keys() == MAPPING["properties"].keys()
    assert mapping["properties"]["fields"] == {"type": "object", "enabled": False}


def test_exact_terms_name_the_path_to_each_value():
    fields = {"author": "Ann Lee", "tags": ["a", 1], "offer": {"price": 7.5, "used": False, "note": None}}
    assert field_terms(fields) == ["author=Ann Lee", "tags=a", "tags=1", "offer.price=7.5", "offer.used=false"]


def test_a_migration_keeps_the_values(embedded, database):
    target = Store.open(database, "crawl")
    copy_crawl(embedded.store, target, lambda *_: None)
    with target.read() as transaction:
        assert_same_fields((each["url"], each["fields"]) for each in records.exported_records(transaction))


def test_json_lines_explain_and_the_library_keep_the_values(embedded):
    project, crawl = Project(embedded.folder), Crawl(embedded.crawl_file.path)
    for lines in (project.look("export"), crawl.pages(), [crawl.explain(HOME + path) for path in FIELDS]):
        assert_same_fields((each["url"], each["fields"]) for each in lines)
    assert 'price: [31, "quince jam", null, false,' in project.run("explain", HOME + "/list").stdout


def test_warc_metadata_keeps_the_values(embedded):
    Project(embedded.folder).run("export", "-o", "pages.warc")
    with (embedded.folder / "pages.warc").open("rb") as file:
        about = (each for each in ArchiveIterator(file) if each.rec_type == "metadata")
        assert_same_fields((a.rec_headers["WARC-Target-URI"], json.load(a.content_stream())["fields"]) for a in about)


def test_the_jsonl_sink_keeps_the_values(tmp_path):
    with closing(JsonLinesSink(tmp_path / "sink")) as sink:
        sink.open()
        for path, fields in FIELDS.items():
            sink.write(page_at(parse(HOME + path), fields=fields))
    lines = map(json.loads, (tmp_path / "sink").read_text().splitlines())
    assert_same_fields((each["url"], each["fields"]) for each in lines)


def test_csv_has_a_safe_column_for_every_field(embedded):
    reader = csv.DictReader(io.StringIO(Project(embedded.folder).run("export", "--format", "csv").stdout))
    rows = {row["url"].removeprefix(HOME): row for row in reader}
    columns = [name.removeprefix("fields.") for name in reader.fieldnames if name.startswith("fields.")]
    assert columns == ["writer", *sorted({name.strip("\x1b") for each in FIELDS.values() for name in each})]
    assert [rows[path]["fields.stock"] for path in FIELDS] == ["0", "true", "[]", "{}", "", ""]
    assert (rows["/text"]["fields.price"], rows["/number"]["fields.debt"]) == ("'=ask()", "-73")
    assert json.loads(rows["/list"]["fields.price"]) == FIELDS["/list"]["price"]
    assert_same_fields((path, json.loads(row["fields"])) for path, row in rows.items())


def test_csv_gives_columns_to_the_commonest_fields_only(embedded, monkeypatch):
    monkeypatch.setattr(records, "_MAX_UNNAMED_FIELD_COLUMNS", 2)
    with embedded.store.read() as transaction:
        columns = records.csv_columns(embedded.crawl_file, transaction.pages.field_names(0, include_hidden=False), [])
    assert columns[-4:] == ["details", "fields.writer", "fields.price", "fields.stock"]


def test_the_dashboard_shows_the_values_as_text(embedded):
    with Dashboard(embedded.crawl_file.path) as dashboard:
        pages = [dashboard.api("url", url=HOME + path)["page"] for path in FIELDS]
        shown = {path: dashboard.page("/url", url=HOME + path) for path in FIELDS}
    assert_same_fields((each["url"], each["fields"]) for each in pages)
    assert "<bdi>0</bdi>" in shown["/number"]
    assert "<bdi>null</bdi>" in shown["/list"]
    assert "<b>x</b>" not in shown["/list"]
    assert unescape(shown["/list"]).count('{"size": "<b>x</b>"}') == 1
    assert "and 100 more" in shown["/huge"]

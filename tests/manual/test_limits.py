"""Files, URLs and queries past the limits of docs/limits.md are refused or cut, in a process with little memory."""

import gzip
import sys

import pytest

from silkline.analytics.access_logs.log_files import read_log
from silkline.content.listings import ListingTooLarge, read_listing
from silkline.documents.docx import DocxReader
from silkline.errors import UsageError
from silkline.model.robots_txt import RobotsRules
from silkline.model.urls import parse
from silkline.plugins import DocumentFile, UnreadableDocument
from silkline.rules import yaml_source
from silkline.rules.saved_sessions import read_browser_state
from silkline.rules.seeds import read_seed_file
from silkline.search.query import parse_query
from tests.support import sample_files
from tests.support.oversized_input import capped_process, gigabyte_of

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_DATA")

URL = parse("http://a.test/")


@pytest.fixture(scope="module")
def capped():
    with capped_process() as call:
        yield call


def entries_in(body):
    listed = read_listing(URL, "text/xml", body, 20_000_000)
    return len(listed.edges), listed.is_truncated


def test_a_sitemaps_entries_are_bounded(capped):
    assert capped(entries_in, "".join(f"http://a.test/{n}\n" for n in range(60_000)).encode()) == (50_000, True)


def test_a_sitemaps_unpacked_size_is_bounded(capped):
    with pytest.raises(ListingTooLarge):
        capped(entries_in, gigabyte_of(b" ", b"<urlset>"))


def test_a_sitemaps_entities_are_not_expanded(capped):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    bomb = f'<!DOCTYPE urlset [<!ENTITY e0 "ha">{entities}]><urlset><url><loc>/&e10;</loc></url></urlset>'
    assert capped(read_listing, URL, "text/xml", bomb.encode(), 10_000).edges[0].url.path == "/&e10;"


def test_a_deeply_nested_sitemap_keeps_its_entries(capped):
    assert capped(entries_in, b"<urlset><url><loc>/a</loc></url>" + b"<url>" * 200_000) == (1, False)


def robots_verdicts(body):
    rules = RobotsRules(body, "silkline")
    return (
        rules.allows("http://a.test/early"),
        rules.allows("http://a.test/late"),
        rules.crawl_delay,
        len(rules.sitemaps),
    )


def test_only_the_start_of_robots_txt_is_read(capped):
    start = b"User-agent: *\nDisallow: /early\nCrawl-delay: 99999\n" + b"Sitemap: /s.xml\n" * 2000
    assert capped(robots_verdicts, start + b"#\n" * 5_000_000 + b"Disallow: /late\n") == (False, True, 600, 1000)


def test_a_urls_length_is_bounded(capped):
    assert capped(parse, URL.href.ljust(32_768, "a"))
    assert capped(parse, URL.href.ljust(32_769, "a")) is None


def test_a_search_query_is_bounded(capped):
    assert len(capped(parse_query, " ".join(f"w{n}" for n in range(100_000))).terms) == 32
    assert capped(parse_query, "a" * 1_000_000).words == ["a" * 1000]


def test_a_word_files_unpacked_size_is_bounded(capped):
    file = DocumentFile(url=URL.href, content_type=sample_files.DOCX, body=sample_files.docx(" " * 50_000_001))
    with pytest.raises(UnreadableDocument, match="more than 50MB"):
        capped(DocxReader().read, file)


def listed(read, path):
    return list(read(path))


def test_a_log_line_without_end_is_one_bad_line(capped, tmp_path):
    line = b'127.0.0.1 - - [17/May/2024:08:30:00 +0000] "GET / HTTP/1.1" 200 5\n'
    (path := tmp_path / "log.gz").write_bytes(gzip.compress(b"x" * 1_000_000) * 100 + gzip.compress(b"\n" + line))
    assert [(len(text), bool(request)) for text, request in capped(listed, read_log, path)] == [
        (65_536, False),
        (65, True),
    ]


def test_a_saved_sessions_size_is_bounded(capped, tmp_path):
    path = tmp_path / "input"
    path.write_text("#" * 20_000_001)
    with pytest.raises(UsageError, match="too large"):
        capped(read_browser_state, path)


def test_a_seed_files_lines_and_cells_are_bounded(capped, tmp_path):
    path = tmp_path / "input"
    path.write_text("https://a.test/?" + "b" * 1_000_000)
    with pytest.raises(UsageError, match="over 100,000 characters"):
        capped(listed, read_seed_file, path)
    path.write_text('url,name\nhttps://a.test/,"' + "a\n" * 100_000)
    with pytest.raises(UsageError, match=":2: a quote is opened here"):
        capped(listed, read_seed_file, path)


@pytest.mark.parametrize("level", ["[*a{0}, *a{0}]", "{{<<: [*a{0}, *a{0}]}}"])
def test_yaml_alias_expansion_is_bounded(tmp_path, monkeypatch, level):
    monkeypatch.setattr(yaml_source, "_MAX_VALUES", 10_000)
    (path := tmp_path / "crawl.yaml").write_text(
        "a0: &a0 {}\n" + "".join(f"a{n + 1}: &a{n + 1} {level.format(n)}\n" for n in range(60))
    )
    with pytest.raises(UsageError, match="too many values"):
        yaml_source.YamlSource(path)

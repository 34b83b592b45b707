"""Input past each limit of docs/limits.md is refused or cut, in a process that has little memory."""

import gzip
import multiprocessing
import resource
import sys
import zlib
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager

import pytest

from silkline.analytics.access_logs.log_files import read_log
from silkline.content.challenge_pages import challenge_by_status
from silkline.content.document import HtmlDocument
from silkline.content.embedded import embedded_media
from silkline.content.frames import stitch_frames
from silkline.content.listings import ListingTooLarge, read_listing
from silkline.content.markup import CostlyMarkup, parse_html
from silkline.content.markup_costs import is_surely_cheap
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
from tests.support.local_web import Answer, article, linking, page

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_DATA")

URL = parse("http://a.test/")
TOO_COSTLY = "its HTML would take too much time or memory to parse"
LEFT_OPEN = "<p>" + "".join(f"<b id={n}>" for n in range(1500)) + "<p>x" * 3000  # 27 KB, and 2 GB as a tree


def cap_memory(most=500_000_000):
    resource.setrlimit(resource.RLIMIT_DATA, (most, most))


def gigabyte_of(byte, start=b""):
    """As gzip that breaks off. Its blocks are alike, which spares compressing them all."""
    packer = zlib.compressobj(wbits=31)
    head, block = (packer.compress(part) + packer.flush(zlib.Z_FULL_FLUSH) for part in (start, byte * 1_000_000))
    return head + block * 1000


@contextmanager
def capped_process():
    """Yield a function that calls its first argument in a process with 500 MB of memory."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENBLAS_NUM_THREADS", "1")  # each of numpy's threads reserves memory
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), cap_memory) as pool:
            yield lambda function, *arguments: pool.submit(function, *arguments).result()


@pytest.fixture(scope="module")
def capped():
    with capped_process() as call:
        yield call


def refusal_of(html):
    try:
        parse_html(html)
    except CostlyMarkup as refusal:
        return str(refusal)
    return None


COSTLY = {
    "formatting left open": LEFT_OPEN,
    "end tags in comments": LEFT_OPEN.replace("><b", "><!--</b>--><b"),
    "end tags in attributes": LEFT_OPEN.replace("<b ", "<B title='></b>' "),
    "end tags that close others": LEFT_OPEN.replace("><b", "><b></b><b"),
    "many attributes": "<p><a " + " ".join(f"a{n}" for n in range(3000)) + ">" + "<p>x" * 3000,
    "a long attribute": f'<p><a href="{"x" * 300_000}">' + "<p>x" * 3000,
    "a text that keeps growing": "x" * 300_000 + "and more</x a=bbbbbbbbbbbbbbbbbbbb>" * 5000,
    "a text that grows from CDATA": f"<svg><![CDATA[<a {'x' * 300_000}]]>" + "and more</x a=bbbbbbbbbbbbbbbb>" * 5000,
    "nothing but elements": "<br>" * 2_000_000,
    "nesting that takes minutes": "<div>" * 300_000,
}


@pytest.mark.parametrize("name", COSTLY)
def test_html_that_costs_out_of_all_proportion_is_refused(capped, name):
    assert capped(refusal_of, COSTLY[name]) == TOO_COSTLY


def test_a_large_page_leaves_no_memory_for_the_next(capped):
    assert capped(refusal_of, "<table>" + "<tr><td class=number>1</td><td><a href=/a>2</a></td></tr>" * 80_000) is None
    left_open = "<p>" + "".join(f"<b id={n}>" for n in range(300)) + "<p>x" * 700
    assert capped(refusal_of, left_open) == TOO_COSTLY


def test_a_costly_frame_is_left_out_of_its_page():
    document = HtmlDocument(URL, f'<p>Kept</p><iframe srcdoc="{LEFT_OPEN}"></iframe>')
    assert [block.text for block in HtmlDocument(URL, stitch_frames(document, {})).blocks()] == ["Kept"]


def test_a_costly_example_is_refused_by_name(project):
    (project.folder / "example.html").write_text(LEFT_OPEN)
    project.write(seeds=["http://127.0.0.1/"], topic={"examples": {"relevant": ["example.html"]}})
    assert f"example.html: {TOO_COSTLY}" in project.run("check", status=2).stderr


def test_nesting_is_bounded(capped):
    assert capped(refusal_of, "<span>" * 10_001) == "its HTML nests more than 10,000 elements deep"
    assert capped(refusal_of, "<span>" * 9_000 + "<br>" * 2000) is None


def test_a_tag_with_countless_attributes_is_tried_first():
    assert not is_surely_cheap(("<div " + " ".join(f"a{n}" for n in range(40_000)) + ">").encode())


def test_large_and_untidy_pages_are_read_whole(capped):
    rows = "<table>" + "<tr><td>1</td><td><a href=/a>2</a></td></tr>" * 20_000
    untidy = "".join(f"<font size={n % 7}><p>Line {n}" for n in range(500))
    assert [capped(refusal_of, html) for html in (rows, untidy)] == [None, None]


def test_an_ordinary_page_needs_no_trial():
    inline = '<code class="a"><span title="b > c">d</span></code> <i class=e></i> <em id="f"><a href="/">g</a></em>'
    assert is_surely_cheap(article("Tidy", after=f"<p><b>Bold</b> {inline}" * 200).encode())


def test_an_error_page_of_costly_html_is_judged_by_its_status(capped):
    assert capped(challenge_by_status, 503, {}, LEFT_OPEN.encode()) is None


def counts_in(html):
    document = HtmlDocument(URL, html)
    edges = document.edges(nofollow=False)
    return len(edges), len(edges[0].text), len(document.title), len(embedded_media(document, ["images"]))


def test_a_page_gives_so_many_links_and_no_more(capped):
    links = "".join(f"<a href=/{n}></a>" for n in range(51_000)) + "".join(f"<img src=/{n}>" for n in range(1100))
    assert capped(counts_in, f"<title>{'t' * 9000}</title><a href=/a>{'a' * 9000}</a>{links}") == (
        50_000,
        200,
        1000,
        1000,
    )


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


def test_a_word_file_may_unpack_to_so_much(capped):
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
def test_aliases_cannot_blow_a_crawl_file_up(tmp_path, monkeypatch, level):
    monkeypatch.setattr(yaml_source, "_MAX_VALUES", 10_000)
    (path := tmp_path / "crawl.yaml").write_text(
        "a0: &a0 {}\n" + "".join(f"a{n + 1}: &a{n + 1} {level.format(n)}\n" for n in range(60))
    )
    with pytest.raises(UsageError, match="too many values"):
        yaml_source.YamlSource(path)


def test_a_crawl_goes_on_past_what_is_too_large(web, project):
    too_large, packed = ("skipped", "its body is larger than limits.body (20MB)"), {"Content-Encoding": "gzip"}
    cases = {
        "/stated": (Answer(headers={"Content-Length": 10**12}), too_large),
        "/unstated": (Answer(raw=b"HTTP/1.0 200 OK\r\n\r\n" + b" " * 21_000_000), too_large),
        "/packed": (Answer(gigabyte_of(b" "), headers=packed), too_large),
        "/packed-twice": (
            Answer(gzip.compress(gigabyte_of(b" ")), headers={"Content-Encoding": "gzip, gzip"}),
            too_large,
        ),
        "/sitemap.xml.gz": (sample_files.served(gigabyte_of(b" ", b"<urlset>"), "application/gzip"), too_large),
        "/missing": (Answer(gigabyte_of(b" "), 404, packed), ("failed", "HTTP 404 Not Found")),
        "/markup": (LEFT_OPEN, ("skipped", TOO_COSTLY)),
        "/" + "a" * 2048: (page("long"), ("rejected", "longer than limits.url_length (2048)")),
        "/last": (page("last"), ("stored", "fetched and stored")),
    }
    site = web.site({"/": linking(*cases), **{path: answer for path, (answer, _) in cases.items()}})
    project.write(seeds=[site.url + "/"], politeness={"connections": 1})
    capping = 'ulimit -d 700000 && exec "$@"'  # kilobytes
    project.execute("/bin/sh", "-c", capping, "sh", *project.command("crawl"))
    assert {path: project.fate(site.url + path) for path in cases} == {path: fate for path, (_, fate) in cases.items()}

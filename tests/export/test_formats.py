"""WARC and Markdown."""

import csv
import gzip
import io
import json
from datetime import UTC, datetime

import pytest
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser
from warcio.archiveiterator import ArchiveIterator

from silkline import Page
from silkline.cli.output_file import is_crawl_owned
from silkline.content.document import HtmlDocument
from silkline.documents.as_markdown import page_as_markdown
from silkline.model.urls import split
from silkline.rules.crawl_file import CrawlFile
from tests.support.local_web import Answer, Web, article, link_list, page, paragraphs
from tests.support.product import BIN, Project
from tests.support.sample_files import pdf, png, served

LEAD = paragraphs("lead", 1)[0]


def stored(lines, headings=(), *, body=b"", content_type="text/html", details=None):
    return Page(
        id="",
        url="",
        title="",
        language=None,
        published_at=None,
        encoding="utf-8",
        depth=0,
        fields={},
        links={},
        labels=[],
        headers={},
        fetched_at=datetime.now(UTC),
        text="\n".join(lines),
        headings=list(headings),
        body=body,
        content_type=content_type,
        details=details or {},
    )


def markdown_of(html):
    html = f"<nav><ul><li>One</li></ul></nav><main><p>{LEAD}</p>{html}</main>"
    blocks = HtmlDocument(split("http://example.com/"), html).blocks()
    headings = [(block.level, block.text) for block in blocks if block.level]
    markdown = page_as_markdown(stored([block.text for block in blocks], headings, body=html.encode()))
    return markdown.removeprefix(f"{LEAD}\n\n").removesuffix("\n")


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ("<h2>Knots<a href=#k>¶</a></h2><p>One</p>", "## Knots\n\nOne"),
        (
            "<ul><li>One<ol><li>Two<li>Three</ol><li><p>Four<p>Five</ul>",
            "- One\n  1. Two\n  2. Three\n- Four\n\n  Five",
        ),
        ("<ol start=3><li>One<li>Run<pre>a\n\n b</pre></ol>", "3. One\n4. Run\n\n   ```\n   a\n\n    b\n   ```"),
        ("<pre><code class=language-sh>echo '```' *\n# end</code></pre>", "````sh\necho '```' *\n# end\n````"),
        (
            "<table><tr><th>Pier<th>Berth<th>Fee<tr><td rowspan=2>North<td>1<td>12<tr><td>2<td>14</table><p>End",
            "| Pier | Berth | Fee |\n| --- | --- | --- |\n| North | 1 | 12 |\n|  | 2 | 14 |\n\nEnd",
        ),
        (
            "<table><tr><th>Berth<th>Fee<tr><td>a|b<td>12</table><p>End",
            "| Berth | Fee |\n| --- | --- |\n| a\\|b | 12 |\n\nEnd",
        ),
        ("<blockquote><p>One<p>Two</blockquote>", "> One\n>\n> Two"),
    ],
)
def test_markdown_keeps_the_shape_of_a_page(html, markdown):
    assert markdown_of(html) == markdown


def test_a_sites_text_stays_text_in_markdown():
    lines = ["<script>a</script>", "![x](http://e.com/x) [y]: z", "# no", "1. no", "- no", "> no", "---", "===", "+"]
    lines += ["*a* _b_ `c` ~~d~~ snake_case &amp; \\", "a | b", "--- | ---", "    indented", "```", "C# #"]
    page = stored([*lines, "<b>Head</b> #"], [(2, "<b>Head</b> #")])
    html = MarkdownIt().enable(["table", "strikethrough"]).render(page_as_markdown(page))
    elements = [(node.tag, node.text()) for node in LexborHTMLParser(html).css("body *")]
    assert elements == [*(("p", line.strip()) for line in lines), ("h2", "<b>Head</b> #")]


def test_markdown_keeps_the_shape_of_a_document():
    word = stored(["Fees", "• Rope", "• Oars", "2. Pay", "a\tb", "c\t"], [(1, "Fees")], details={"reader": "docx"})
    assert page_as_markdown(word) == "# Fees\n\n- Rope\n- Oars\n\n2. Pay\n\n| a | b |\n| --- | --- |\n| c |  |\n"
    source = b"* *One*\n\n~~~py\nx = 1\n~~~"
    notes = stored(["One", "x = 1"], body=source, content_type="text/markdown", details={"reader": "text"})
    assert page_as_markdown(notes) == "- One\n\n```py\nx = 1\n```\n"


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    secrets = {"Set-Cookie": "id=hush", "X-Auth-Token": "hush", "X-Note": "café"}
    with Web() as web:
        site = web.site(
            {
                "/": page("home", link_list("/packed", "/a.pdf", "/framed", "/empty") + '<img src="/a.png">'),
                "/packed": Answer(
                    gzip.compress(article("Packed").encode()), headers={"Content-Encoding": "gzip", **secrets}
                ),
                "/a.pdf": served(pdf([("Tides", 20), "They come and go."]), "application/pdf"),
                "/a.png": served(png(2, 2), "image/png"),
                "/framed": page("outer", '<iframe srcdoc="<p>Inner words.</p>"></iframe>'),
                "/empty": "<html></html>",
            }
        )
        project = Project(tmp_path_factory.mktemp("formats"))
        project.write(seeds=[site.url + "/"], media="images", network={"headers": {"Authorization": "hush"}}).crawl()
    return site.url, project


def records(url, data):
    """By type and path: each record, with its payload."""
    return {
        (each.rec_type, each.rec_headers.get("WARC-Target-URI", "").removeprefix(url)): (
            each,
            each.content_stream().read(),
        )
        for each in ArchiveIterator(io.BytesIO(data), check_digests="raise")
    }


@pytest.fixture(scope="module")
def data(crawled):
    """The bytes of the crawl's WARC export."""
    _, project = crawled
    project.run("export", "--all", "-o", "pages.warc.gz")
    return (project.folder / "pages.warc.gz").read_bytes()


@pytest.fixture(scope="module")
def found(crawled, data):
    return records(crawled[0], data)


@pytest.mark.usefixtures("data")
def test_a_warc_file_passes_warcios_check(crawled):
    _, project = crawled
    assert "digest pass" in project.execute(BIN / "warcio", "check", "-v", "pages.warc.gz").stdout


def test_a_warc_file_holds_no_credentials(data):
    assert b"hush" not in gzip.decompress(data)


def test_a_warc_file_has_a_response_for_each_page_without_frames(found):
    assert {path for kind, path in found if kind == "response"} == {"/", "/packed", "/a.pdf", "/a.png", "/empty"}


def test_a_compressed_response_is_written_decoded_with_its_original_length(found):
    packed, body = found["response", "/packed"]
    assert (body, int(packed.http_headers["content-length"])) == (article("Packed").encode(), len(body))
    assert packed.http_headers.get("content-encoding") is None
    assert int(packed.http_headers["x-archive-orig-content-length"]) < len(body)


def test_a_media_record_holds_the_file(found):
    assert found["response", "/a.png"][1] == png(2, 2)


def test_a_page_with_frames_is_a_conversion_record(found):
    assert b"Inner words" in found["conversion", "/framed"][1]


def test_a_metadata_record_describes_its_response(found):
    about, description = found["metadata", "/empty"]
    assert json.loads(description)["labels"] == ["empty"]
    assert about.rec_headers["WARC-Concurrent-To"] == found["response", "/empty"][0].rec_headers["WARC-Record-ID"]


def test_a_warc_file_goes_on_from_a_cursor(crawled):
    url, project = crawled
    lines = project.lines("export")
    project.run("export", "--format", "warc", "--after", lines[-2]["cursor"], "-o", "more")
    found = records(url, (project.folder / "more").read_bytes())
    assert [json.loads(body)["cursor"] for (kind, _), (_, body) in found.items() if kind == "metadata"] == [
        lines[-1]["cursor"]
    ]
    assert "--markdown goes with" in project.run("export", "--markdown", "-o", "a.warc", status=2).stderr


def test_csv_has_details_and_markdown(crawled):
    url, project = crawled
    rows = {
        row["url"]: row
        for row in csv.DictReader(io.StringIO(project.run("export", "--format", "csv", "--markdown").stdout))
    }
    assert rows[url + "/a.pdf"]["markdown"] == "# Tides\n\nThey come and go.\n"
    assert json.loads(rows[url + "/a.png"]["details"])["width"] == 2


def test_no_output_may_replace_a_store_that_the_crawl_file_names(project):
    project.write(seeds=["https://example.com/"], store={"links": "sqlite:///news.db"})
    names = ["news.db", "news.db-wal", "silkline-data/crawl/crawl.db", "news.db.jsonl"]
    refused = [name for name in names if is_crawl_owned(project.folder / name, CrawlFile(project.file))]
    assert refused == names[:3]

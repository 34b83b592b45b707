"""The WARC and CSV exports of one crawl."""

import csv
import gzip
import io
import json

import pytest
from warcio.archiveiterator import ArchiveIterator

from tests.support.local_web import Answer, Web, article, link_list, page
from tests.support.product import BIN, Project
from tests.support.sample_files import pdf, png, served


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

"""PDF, Word and text files in a crawl."""

import re

import pytest

from silkline.deploy.contents import needed_files
from silkline.rules.crawl_file import CrawlFile
from tests.support.local_web import Web, article, link_list, page, paragraphs
from tests.support.product import ROOT, Project
from tests.support.sample_files import BYTES, DOCX, docx, locked_pdf, paragraph, pdf, printed, served


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    report = paragraphs("report", 5)
    with Web() as web:
        site = web.site()
        site.pages = {
            "/report": article("Report", report),
            "/report.pdf": served(pdf([("Report", 18), *printed(report)], info="/Title(report.tex)"), "text/html"),
            "/get?id=1": served(pdf(["Berths are free.", f"See {site.url}/written."], link="linked"), BYTES),
            "/fees.docx": served(docx(paragraph("Fees rose by 12 crowns.")), "application/msword"),
            "/notes.txt": served("港口的潮汐表每天早上更新。".encode("gbk"), "text/plain; charset=gbk"),
            "/page.pdf": served(page("really a page"), "application/pdf"),
            "/unlisted.pdf": served(pdf(["Unlisted"], link="/onward"), "application/pdf", X_Robots_Tag="noindex"),
            "/closed.pdf": served(pdf(["Closed"], link="/never"), "application/pdf", X_Robots_Tag="nofollow"),
            "/scan.pdf": served(pdf([]), "application/pdf"),
            "/locked.pdf": served(locked_pdf(), "application/pdf"),
            "/broken.pdf": served(b"%PDF-1.4\n1 0 obj", "application/pdf"),
            "/large.pdf": served(b"%PDF-1.4" + bytes(200_000), "application/pdf"),
            "/sheet": served("a,b", "text/csv"),
        }
        site.pages["/"] = page("library", link_list(*site.pages, "/a.png") + '<img src="/b.png">')
        site.pages |= {path: page(path) for path in ("/written", "/linked", "/onward")}
        project = Project(tmp_path_factory.mktemp("library"))
        project.options = {
            "seeds": [site.url + "/"],
            "limits": {"body": "100KB"},
            "plugins": {"page_sinks": [{"use": "jsonl", "options": {"path": "sunk.jsonl"}}]},
        }
        project.write(**project.options).crawl()
        yield site, project, {url.removeprefix(site.url): each for url, each in project.pages("--html").items()}


def test_a_documents_links_are_followed_unless_it_is_nofollow(library):
    site, _, pages = library
    assert pages["/get?id=1"]["links"] == [site.url + "/linked", site.url + "/written"]
    assert {"/linked", "/written", "/onward", "/closed.pdf"} <= pages.keys()
    assert {"/never", "/a.png", "/b.png"}.isdisjoint(site.asked())


def test_a_word_file_is_stored_as_a_page(library):
    _, _, pages = library
    assert (pages["/fees.docx"]["title"], pages["/fees.docx"]["content_type"]) == ("fees.docx", DOCX)
    assert "<p>Fees rose by 12 crowns.</p>" in pages["/fees.docx"]["html"]


def test_a_text_file_is_decoded_and_its_language_detected(library):
    _, _, pages = library
    assert (pages["/notes.txt"]["text"], pages["/notes.txt"]["language"]) == ("港口的潮汐表每天早上更新。", "zh")


def test_html_served_as_a_pdf_is_read_as_html(library):
    _, _, pages = library
    assert (pages["/page.pdf"]["title"], pages["/page.pdf"]["content_type"]) == ("really a page", "text/html")


def test_a_pdf_served_as_html_is_read_and_duplicates_its_html_version(library):
    _, _, pages = library
    report = pages["/report.pdf"]
    assert (report["title"], report["content_type"], report["details"]["pages"]) == ("Report", "application/pdf", 1)
    assert {report["duplicate_kind"], pages["/report"]["duplicate_kind"]} == {"exact", None}


def test_a_pdf_without_text_is_labelled_empty(library):
    _, _, pages = library
    assert pages["/scan.pdf"]["labels"] == ["empty"]


def test_documents_reach_the_page_sinks(library):
    _, project, _ = library
    assert "Fees rose" in (project.folder / "sunk.jsonl").read_text()


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("/unlisted.pdf", "noindex"),
        ("/locked.pdf", "it is encrypted"),
        ("/broken.pdf", "it is damaged"),
        ("/large.pdf", "limits.body"),
        ("/sheet", "text/csv"),
    ],
)
def test_a_document_that_is_not_stored_has_its_reason(library, path, reason):
    site, project, _ = library
    state, said = project.fate(site.url + path)
    assert state == "skipped"
    assert reason in said


def test_an_edit_adds_the_manuals_reader_and_reads_stored_documents_again(library):
    site, project, before = library
    manual = (ROOT / "docs/plugins.md").read_text()
    (project.folder / "sheets.py").write_text(re.search(r"(?s)# sheets\.py.*?(?=```)", manual)[0])
    readers = ["pdf", "docx", {"use": "sheets.CsvReader", "options": {"delimiter": ","}}]
    rules = [{"follow": "docx", "fields": {"rise": {"regex": r"\d+ crowns"}}}, {"follow": "."}]
    project.write(**project.options | {"plugins": {"document_readers": readers}, "rules": rules, "deny": ["png"]})
    site.hits.clear()
    project.crawl()
    pages = {url.removeprefix(site.url): each for url, each in project.pages().items()}
    assert "/sheet" in site.asked()
    assert before.keys().isdisjoint(site.asked())
    assert (pages["/sheet"]["text"], pages["/sheet"]["details"]["rows"]) == ("a\tb", 1)
    assert pages["/fees.docx"]["fields"] == {"rise": "12 crowns"}
    assert all(pages[path]["cursor"] == before[path]["cursor"] for path in ("/notes.txt", "/get?id=1"))
    assert "sheets.py" in map(str, needed_files(CrawlFile(project.file), []))

"""PDF, Word and text files, readers as plugins, and media."""

import os
import re
import signal
import textwrap
import time
from functools import partial
from hashlib import sha256
from types import SimpleNamespace

import pytest

from silkline import DocumentFile, DocumentText, TextBlock, UnreadableDocument
from silkline.content.document import HtmlDocument
from silkline.content.embedded import embedded_media
from silkline.content.media_types import file_name, sniffed_type
from silkline.deploy.contents import needed_files
from silkline.documents.docx import DocxReader
from silkline.documents.media_reader import MediaReader
from silkline.documents.pdf import PdfReader
from silkline.documents.pdf_layout import PdfLine, group_into_blocks
from silkline.documents.processes import ReaderAborted, ReaderPool, ReaderRaised
from silkline.documents.text_reader import TextReader
from silkline.errors import UsageError
from silkline.model.urls import split
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.formats import Formats
from tests.support.local_web import Web, article, link_list, linking, moved, page, paragraphs
from tests.support.product import ROOT, Project, wait_until
from tests.support.sample_files import DOCX, docx, locked_pdf, mp4, paragraph, pdf, png, served, wav

BYTES = "application/octet-stream"


def read(reader, body, content_type=""):
    return reader().read(DocumentFile(url="http://example.com/file", content_type=content_type, body=body))


def printed(texts):
    return [line for text in texts for line in (*textwrap.wrap(text, 90), "")]


@pytest.mark.parametrize(
    ("declared", "body", "name", "expected"),
    [
        ("text/html", pdf(["a"]), "", "application/pdf"),
        (BYTES, b"<br />Warning\n" + pdf(["a"]), "", "application/pdf"),
        ("text/html", b"Every file starts with %PDF-1.4", "", "text/html"),
        ("text/plain", b"Every file starts with %PDF-1.4", "", "text/plain"),
        ("application/pdf", b"<!DOCTYPE html><p>Log in", "a.pdf", "text/html"),
        ("application/zip", docx(""), "", DOCX),
        ("application/zip", b"PK\3\4\0", "", "application/zip"),
        ("image/jpeg", png(1, 1), "a.gif", "image/png"),
        ("text/html", png(1, 1), "", "image/png"),
        (BYTES, b"<?xml version='1.0'?>\n<!-- drawn -->\n<svg >", "", "image/svg+xml"),
        (BYTES, b"BMW and ID3 are words", "", "text/plain"),
        (BYTES, b"a,b", "table.csv", "text/csv"),
        ("text/plain", b"# Read me", "README.md", "text/markdown"),
        ("text/plain", b"\0\1\2", "a.txt", BYTES),
        ("text/plain", "Notes".encode("utf-16"), "", "text/plain"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_content_decides_the_type(declared, body, name, expected):
    assert sniffed_type(declared, body, name) == expected


def test_a_file_is_named_as_a_browser_would_name_it():
    assert file_name("/a/b%20c.pdf") == "b c.pdf"
    assert file_name("/get", 'attachment; filename="../a b.docx"') == "a b.docx"
    assert file_name("/get", "attachment; filename=x.pdf; filename*=UTF-8''%E4%B8%AD.pdf") == "中.pdf"


def test_a_pdf_gives_headings_and_whole_paragraphs_without_its_margins():
    first, second, third = paragraphs("tides", 3)
    broken = textwrap.wrap(second, 90)
    pages = [
        [("Tide tables", 20), *printed([first]), ("Springs", 14), *broken[:2]],
        [*broken[2:], "", "1. High water", "2. Low water"],
        [("Neaps", 14), *printed([third])],
    ]
    pages = [["Harbour office", "", *lines, "", str(number)] for number, lines in enumerate(pages, 1)]
    info = "/Title(Tides)/Author(Port)/CreationDate(D:20240517093000+02'00')"
    text = read(PdfReader, pdf(*pages, info=info, catalog="/Lang(en-GB)", link="/more"))
    assert text.blocks == [
        *(("Tide tables", 1), (first, 0), ("Springs", 2), (second, 0)),
        *(("1. High water", 0), ("2. Low water", 0), ("Neaps", 2), (third, 0)),
    ]
    assert (text.title, text.published_at, text.language) == ("Tides", "2024-05-17T09:30:00+02:00", "en-GB")
    assert (list(text.links), text.details) == (["/more"], {"pages": 3, "author": "Port"})


def test_the_pieces_of_a_printed_line_are_joined_and_a_table_of_contents_has_no_headings():
    lines = [
        PdfLine("Tides . . . . . . . . 3", 14, 700, 700),
        PdfLine("The harbour covers an area (in km2", 10, 680, 684),
    ]
    blocks = group_into_blocks([[*lines, PdfLine(") of twelve.", 10, 680, 680)]], {})
    assert blocks == [("Tides … 3", 0), ("The harbour covers an area (in km2) of twelve.", 0)]


def test_a_word_file_gives_what_its_reader_would_see():
    def item(text, list_id):
        return paragraph(text, f'<w:numPr><w:ilvl w:val="0"/><w:numId w:val="{list_id}"/></w:numPr>')

    box = f"<w:txbxContent>{paragraph('Boxed')}</w:txbxContent>"
    body = [
        paragraph("Moorings", '<w:pStyle w:val="Kopf"/>'),
        "<w:p><w:r><w:t>Fees </w:t></w:r><w:del><w:r><w:t>fell</w:t></w:r></w:del><w:ins><w:r><w:t>rose</w:t></w:r>",
        "</w:ins><w:r><w:rPr><w:vanish/></w:rPr><w:t>hidden</w:t></w:r><w:r><w:tab/></w:r>",
        '<w:hyperlink r:id="link"><w:r><w:t>here</w:t></w:r></w:hyperlink>',
        '<w:r><w:instrText>HYPER</w:instrText><w:instrText>LINK "/field"</w:instrText></w:r>',
        f"<w:r><w:Choice>{box}</w:Choice><w:Fallback>{box}</w:Fallback></w:r></w:p>",
        *(item("Rope", 9), item("Pay", 1), item("Moor", 1)),
        f"<w:tbl><w:tr><w:tc>{paragraph('Berth')}</w:tc><w:tc>{paragraph('12')}</w:tc></w:tr></w:tbl>",
    ]
    file = docx(
        "".join(body),
        "<title>Fees</title><created>2023-01-02T03:04:05Z</created>",
        "https://example.com/fees",
        styles='<w:style w:styleId="Kopf"><w:basedOn w:val="U2"/></w:style>'
        '<w:style w:styleId="U2"><w:name w:val="heading 2"/></w:style>',
        numbering='<w:abstractNum w:abstractNumId="5"><w:lvl w:ilvl="0"><w:numFmt w:val="decimal"/></w:lvl>'
        '</w:abstractNum><w:num w:numId="1"><w:abstractNumId w:val="5"/></w:num>',
        footnotes=f"<w:footnote>{paragraph('A note')}</w:footnote>",
    )
    text = read(DocxReader, file)
    lines = ["Fees rose here", "Boxed", "• Rope", "1. Pay", "2. Moor", "Berth\t12", "A note"]
    assert text.blocks == [("Moorings", 2), *((line, 0) for line in lines)]
    assert text.links == {"https://example.com/fees": "here", "/field": ""}
    assert (text.title, text.published_at) == ("Fees", "2023-01-02T03:04:05Z")


def test_markdown_and_plain_text_give_headings():
    source = b"---\ntitle: 'Knots'\ndate: 2022-03-04\n---\n# The *bowline*\nSee [the\nloop](loop.md).\n```\n# code\n```"
    text = read(TextReader, source, "text/markdown")
    assert text.blocks == [("The bowline", 1), ("See the loop.", 0), ("# code\n", 0)]
    assert (text.title, text.published_at, text.links) == ("Knots", "2022-03-04", {"loop.md": "the loop"})
    text = read(TextReader, b"Knots\r\n=====\r\n\r\nUse a[0](x).\r\n", "text/plain")
    assert (text.title, text.blocks) == ("Knots", [("Knots", 1), ("Use a[0](x).", 0)])


@pytest.mark.parametrize(
    ("reader", "make", "reason"),
    [
        (PdfReader, locked_pdf, "it is encrypted"),
        (PdfReader, lambda: pdf(["a"])[:60], "it is damaged"),
        (DocxReader, lambda: docx(paragraph("a"))[:300], "it is damaged"),
        (DocxReader, lambda: docx("<w:p>"), "it is damaged"),
        (DocxReader, lambda: b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "it is encrypted"),
        (DocxReader, lambda: docx(" " * 51_000_000), "it unpacks to more than 50MB"),
    ],
)
def test_a_file_that_cannot_be_read_gives_the_reason(reader, make, reason):
    with pytest.raises(UnreadableDocument, match=reason):
        read(reader, make())


class Unruly:
    """Does what the file says."""

    content_types = ("text/x-unruly",)

    def __init__(self, word="calm"):
        self.word = word

    def read(self, file):
        print("chatter")
        match file.body:
            case b"hang":
                time.sleep(600)
            case b"crash":
                os.kill(os.getpid(), signal.SIGSEGV)
            case b"swell":
                bytearray(2_000_000_000)
            case b"raise":
                raise KeyError("oops")
            case b"ramble":
                return DocumentText(blocks=[TextBlock("a" * 3_000_000)] * 3)
        return DocumentText(blocks=[TextBlock(f"{self.word}\0\x1b", 9), TextBlock(" ")], details={"pid": os.getpid()})


def test_a_reader_that_hangs_crashes_or_swells_costs_one_file():
    def ask(body, processes):
        return processes.read(partial(Unruly, "quiet"), DocumentFile(url="", content_type="", body=body))

    with pytest.raises(ReaderAborted, match=r"took more than 0\.5s"):
        ask(b"hang", ReaderPool(seconds=0.5))
    processes = ReaderPool()
    for body, error, reason in [
        (b"crash", ReaderAborted, r"crashed .*signal 11"),
        (b"swell", ReaderAborted, "more than 1000MB"),
        (b"raise", ReaderRaised, "KeyError: 'oops'"),
    ]:
        with pytest.raises(error, match=reason):
            ask(body, processes)
    long, first, second = (ask(body, processes) for body in (b"ramble", b"", b""))
    assert (sum(len(block.text) for block in long.blocks), long.details) == (5_000_000, {"truncated": True})
    assert (first.blocks, first.details) == ([("quiet", 6)], second.details)
    processes.close()
    with pytest.raises(ProcessLookupError):
        os.kill(first.details["pid"], 0)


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


def test_a_reader_must_say_what_it_reads(project):
    (project.folder / "vague.py").write_text("class Reader:\n    def read(self, file): ...")
    project.write(seeds=["http://127.0.0.1/"], plugins={"document_readers": ["vague.Reader"]})
    with pytest.raises(UsageError, match=r"crawl.yaml:\d+: plugins.document_readers\[0\].*content_types"):
        Formats(CrawlFile(project.file)).reader_for("text/csv")


def test_only_bodies_that_something_takes_are_worth_downloading(project):
    formats = Formats(CrawlFile(project.write(seeds=["http://127.0.0.1/"], media="audio").file))
    taken = [("application/x-pdf", ""), ("application/zip", "a.docx"), ("audio/mpeg", "")]
    left = [("application/zip", "a.zip"), ("video/mp4", "a.pdf"), ("image/png", "a.png")]
    assert [each for each in taken + left if formats.may_accept(*each)] == taken


@pytest.mark.slow
def test_a_stuck_or_crashed_reader_holds_up_neither_other_pages_nor_a_stop(web, project):
    files = {f"/{word}": served(word, "text/x-unruly") for word in ("hang", "crash", "raise", "fine")}
    site = web.site({"/": linking(*files, "/1"), **files, "/1": linking("/2"), "/2": page("last")})
    project.env["PYTHONPATH"] = str(ROOT)
    plugins = {"document_readers": [f"{__name__}.Unruly"]}
    crawl = project.write(seeds=[site.url + "/"], plugins=plugins).start()
    wait_until(lambda: "/2" in site.asked())
    wait_until(lambda: all(project.fate(site.url + path)[0] in ("stored", "failed") for path in list(files)[1:]))
    crawl.send_signal(signal.SIGINT)
    crawl.wait(20)
    assert [project.fate(site.url + path)[0] for path in (*files, "/2")] == [
        "queued",
        "failed",
        "failed",
        "stored",
        "stored",
    ]
    assert "crashed" in project.fate(site.url + "/crash")[1]
    assert "raised KeyError" in project.fate(site.url + "/raise")[1]


def test_each_media_element_gives_its_best_file():
    html = """<img src=small.png srcset="w_1,h_1.png 400w, w_9,h_9.png 1200w,mid.png 800w" alt=" A  boat ">
        <img src="data:," data-src=lazy.png><img src=""><img src=a.png srcset="a.png, a2.png 2x">
        <picture><source srcset=only.webp><img alt=Buoy></picture>
        <video poster=still.png title=Launch><source src=a.webm><source src=a.mp4></video><audio src=horn.wav>"""

    def found(*kinds):
        edges = embedded_media(HtmlDocument(split("http://example.com/"), html), kinds)
        return {edge.url.path[1:]: edge.text for edge in edges}

    assert found("images") == {
        "w_9,h_9.png": "A boat",
        "lazy.png": "",
        "a2.png": "",
        "only.webp": "Buoy",
        "still.png": "Launch",
    }
    assert found("audio", "video") == {"a.webm": "Launch", "horn.wav": ""}


@pytest.mark.parametrize(
    ("svg", "size"), [('width="1in" height="20"', [96, 20]), ('width="100%" viewBox="0 0 30,40"', [30, 40]), ("", [])]
)
def test_an_svg_is_measured(svg, size):
    assert list(read(MediaReader, f"<svg {svg}>".encode(), "image/svg+xml").details.values()) == size


@pytest.fixture(scope="module")
def media(module_web, module_project):
    """A site crawled with `media: video`, and then with every kind of media."""
    web, project = module_web, module_project
    lost = "".join(f'<img src="/lost/{n}.png">' for n in range(40))
    shown = '<img src="/moved" alt="A boat"><img src="/login"><audio src="/horn"></audio><video src="/film"></video>'
    site = web.site(
        {
            "/": article("Harbour", after=f'{lost}{shown}<a href="/copy.png">Full size</a><a href="/next">On</a>'),
            "/next": article("Quay", after='<img src="/shy.png">', head='<meta name="robots" content="noimageindex">'),
            "/moved": moved("/boat"),
            "/boat": served(png(30, 20), BYTES),
            "/copy.png": served(png(30, 20), "image/png"),
            "/login": page("log in"),
            "/horn": served(wav(2), "audio/wav"),
            "/film": served(mp4(640, 360, 3), "video/mp4"),
        }
    )
    options = {"seeds": [site.url + "/"], "topic": {"keywords": ["harbour"]}}
    project.write(**options, media=["video"]).crawl()
    first_requests = site.asked()
    [before] = project.status()
    project.write(**options, media=["images", "audio", "video"]).crawl()
    [after] = project.status()
    pages = {url.removeprefix(site.url): each for url, each in project.pages("--html").items()}
    return SimpleNamespace(
        site=site, project=project, pages=pages, first_requests=first_requests, status_before=before, status_after=after
    )


def test_only_the_kinds_of_media_that_are_switched_on_are_fetched(media):
    assert sorted(media.first_requests) == ["/", "/film", "/next"]


def test_switching_on_a_kind_fetches_its_files_and_no_page_again(media):
    site, pages = media.site, media.pages
    assert (site.asked().count("/"), sum("lost" in path for path in site.asked())) == (1, 40)
    assert pages.keys() == {"/", "/next", "/boat", "/copy.png", "/horn", "/film"}


def test_media_change_neither_the_harvest_rate_nor_the_traps(media):
    before, after = media.status_before, media.status_after
    assert (after["harvest_rate"], after["traps"]) == (before["harvest_rate"], []) == (0.5, [])


def test_embedded_media_are_not_among_a_pages_links(media):
    site, pages = media.site, media.pages
    assert pages["/"]["links"] == [site.url + "/copy.png", site.url + "/next"]


def test_an_image_is_stored_once_under_the_hash_of_its_content(media):
    site, project, pages = media.site, media.project, media.pages
    boat, digest = pages["/boat"], sha256(png(30, 20)).hexdigest()
    file = f"silkline-data/crawl/media/{digest[:2]}/{digest}.png"
    same = {"sha256": digest, "file": file, "size": len(png(30, 20)), "width": 30, "height": 20, "page": site.url + "/"}
    assert (boat["details"], pages["/copy.png"]["details"]) == (same | {"alt": "A boat"}, same | {"alt": "Full size"})
    assert (boat["content_type"], boat["labels"], boat["relevance"], boat["html"]) == ("image/png", [], None, None)
    assert (project.folder / file).read_bytes() == png(30, 20)
    assert project.fate(site.url + "/boat")[0] == "stored"


def test_audio_and_video_are_measured(media):
    pages = media.pages
    assert pages["/horn"]["details"]["duration"] == 2
    assert [pages["/film"]["details"][key] for key in ("width", "height", "duration")] == [640, 360, 3]

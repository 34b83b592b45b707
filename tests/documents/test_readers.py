"""The built-in readers of PDF, Word, text and media files."""

import textwrap

import pytest

from silkline import DocumentFile, UnreadableDocument
from silkline.documents.docx import DocxReader
from silkline.documents.media_reader import MediaReader
from silkline.documents.pdf import PdfReader
from silkline.documents.pdf_layout import PdfLine, group_into_blocks
from silkline.documents.text_reader import TextReader
from tests.support.local_web import paragraphs
from tests.support.sample_files import docx, locked_pdf, paragraph, pdf, printed


def read(reader, body, content_type=""):
    return reader().read(DocumentFile(url="http://example.com/file", content_type=content_type, body=body))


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


def test_a_word_file_gives_its_visible_text_links_and_properties():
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


@pytest.mark.parametrize(
    ("svg", "size"), [('width="1in" height="20"', [96, 20]), ('width="100%" viewBox="0 0 30,40"', [30, 40]), ("", [])]
)
def test_an_svg_is_measured(svg, size):
    assert list(read(MediaReader, f"<svg {svg}>".encode(), "image/svg+xml").details.values()) == size

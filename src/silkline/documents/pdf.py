"""The built-in PDF reader, based on PDFium."""

from __future__ import annotations

import ctypes
import math
import re
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

from silkline.content.media_types import PDF
from silkline.documents.pdf_layout import PdfLine, group_into_blocks
from silkline.plugins import DocumentFile, DocumentText, UnreadableDocument

if TYPE_CHECKING:
    from pypdfium2 import PdfDocument, PdfPage, PdfTextPage

_LINE = re.compile(r"\S[^\r\n]*")
_HYPHEN_BREAK = "\ufffe"  # where PDFium has joined two lines at a hyphen
_LIGATURES = dict(zip(map(ord, "ﬀﬁﬂﬃﬄ"), ("ff", "fi", "fl", "ffi", "ffl"), strict=True))
_DATE = re.compile(r"(?:D:)?(\d{4})(\d\d)(\d\d)(?:(\d\d)(\d\d)(\d\d)(?:(Z)|([+-]\d\d)'?(\d\d))?)?")
_MAX_BOOKMARKS = 10_000
_MAX_STRING_LENGTH = 16_384


class PdfReader:
    """Extracts the text, links and metadata of a PDF. Only the reader subprocess imports PDFium."""

    content_types = (PDF,)

    def read(self, file: DocumentFile) -> DocumentText:
        import pypdfium2

        try:
            with pypdfium2.PdfDocument(file.body) as document:
                return _read(document)
        except pypdfium2.PdfiumError as error:
            is_encrypted = error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY)
            raise UnreadableDocument("it is encrypted" if is_encrypted else "it is damaged") from None


def _read(document: PdfDocument) -> DocumentText:
    from pypdfium2 import raw

    pages: list[list[PdfLine]] = []
    links: dict[str, str] = {}
    for page in document:
        text = page.get_textpage()
        pages.append(list(_lines(text)))
        for href, anchor in _links(document, page, text):
            links[href] = links.get(href) or anchor
        page.close()
    bookmarks = {each.get_title(): each.level + 1 for each in islice(document.get_toc(), _MAX_BOOKMARKS)}
    title, author, created = (
        _string(raw.FPDF_GetMetaText, document, key) for key in (b"Title", b"Author", b"CreationDate")
    )
    return DocumentText(
        blocks=group_into_blocks(pages, bookmarks),
        title=title,
        published_at=_iso_date(created),
        language=_string(raw.FPDFCatalog_GetLanguage, document),
        links=links,
        details={"pages": len(pages), "author": author or None},
    )


def _lines(text: PdfTextPage) -> Iterator[PdfLine]:
    from pypdfium2 import raw

    matrix, x, y = raw.FS_MATRIX(), ctypes.c_double(), ctypes.c_double()

    def size_and_height(position: int) -> tuple[float, float]:
        index = raw.FPDFText_GetCharIndexFromTextIndex(text, position)
        raw.FPDFText_GetMatrix(text, index, matrix)
        raw.FPDFText_GetCharOrigin(text, index, x, y)
        scale = math.hypot(matrix.c, matrix.d) or 1.0
        # Measure height along the text's own vertical axis, so that rotated pages need no special case.
        return abs(raw.FPDFText_GetFontSize(text, index)) * scale, (x.value * matrix.c + y.value * matrix.d) / scale

    position = end = 0
    for found in _LINE.finditer(text.get_text_range()):
        position += found.start() - end
        line, end = found[0].rstrip(), found.end()
        samples = [size_and_height(position + offset) for offset in (0, len(line) // 2, len(line) - 1)]
        size = sorted(size for size, _ in samples)[1]  # the median ignores drop caps and footnote marks
        cleaned = line.replace(_HYPHEN_BREAK, "").translate(_LIGATURES)
        yield PdfLine(cleaned, round(size, 1), top=samples[0][1], bottom=samples[-1][1])
        position += len(found[0].encode("utf-16-le", "surrogatepass")) // 2


def _links(document: PdfDocument, page: PdfPage, text: PdfTextPage) -> Iterator[tuple[str, str]]:
    from pypdfium2 import raw

    position, link, box = ctypes.c_int(0), raw.FPDF_LINK(), raw.FS_RECTF()
    while raw.FPDFLink_Enumerate(page, position, link):
        action = raw.FPDFLink_GetAction(link)
        if action and raw.FPDFAction_GetType(action) == raw.PDFACTION_URI:
            href = ctypes.create_string_buffer(_MAX_STRING_LENGTH)
            raw.FPDFAction_GetURIPath(document, action, href, _MAX_STRING_LENGTH)
            raw.FPDFLink_GetAnnotRect(link, box)
            yield href.value.decode(errors="replace"), text.get_text_bounded(box.left, box.bottom, box.right, box.top)


def _string(function: Any, *arguments: object) -> str:
    """Call a PDFium function that writes a string to a buffer. Return "" if the string does not fit."""
    buffer = (ctypes.c_ushort * _MAX_STRING_LENGTH)()
    function(*arguments, buffer, ctypes.sizeof(buffer))
    return bytes(buffer).decode("utf-16-le", "replace").partition("\0")[0].strip()


def _iso_date(pdf_date: str) -> str | None:
    if not (found := _DATE.match(pdf_date)):
        return None
    year, month, day, hour, minute, second, utc, zone_hours, zone_minutes = found.groups()
    zone = f"{zone_hours}:{zone_minutes}" if zone_hours else utc or ""
    return f"{year}-{month}-{day}" + (f"T{hour}:{minute}:{second}{zone}" if hour else "")

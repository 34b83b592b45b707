"""The built-in reader of PDF, on PDFium."""

from __future__ import annotations

import ctypes
import math
import re
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

from silkline.content.media_types import PDF
from silkline.documents.pdf_layout import Line, blocks_of
from silkline.plugins import DocumentFile, DocumentText, UnreadableDocument

if TYPE_CHECKING:
    from pypdfium2 import PdfDocument, PdfPage, PdfTextPage

_LINE = re.compile(r"\S[^\r\n]*")
_BROKEN_WORD = "\ufffe"  # where PDFium has joined two lines at a hyphen
_LIGATURES = dict(zip(map(ord, "ﬀﬁﬂﬃﬄ"), ("ff", "fi", "fl", "ffi", "ffl"), strict=True))
_DATE = re.compile(r"(?:D:)?(\d{4})(\d\d)(\d\d)(?:(\d\d)(\d\d)(\d\d)(?:(Z)|([+-]\d\d)'?(\d\d))?)?")
_MOST_BOOKMARKS = 10_000
_LONGEST_STRING = 16_384


class PdfReader:
    """The library is imported only by the process that reads."""

    content_types = (PDF,)

    def read(self, file: DocumentFile) -> DocumentText:
        import pypdfium2

        try:
            with pypdfium2.PdfDocument(file.body) as document:
                return _read(document)
        except pypdfium2.PdfiumError as error:
            is_locked = error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY)
            raise UnreadableDocument("it is encrypted" if is_locked else "it is damaged") from None


def _read(document: PdfDocument) -> DocumentText:
    from pypdfium2 import raw

    pages: list[list[Line]] = []
    links: dict[str, str] = {}
    for page in document:
        text = page.get_textpage()
        pages.append(list(_lines(text)))
        for href, anchor in _links(document, page, text):
            links[href] = links.get(href) or anchor
        page.close()
    bookmarks = {each.get_title(): each.level + 1 for each in islice(document.get_toc(), _MOST_BOOKMARKS)}
    title, author, created = (
        _string(raw.FPDF_GetMetaText, document, key) for key in (b"Title", b"Author", b"CreationDate")
    )
    return DocumentText(
        blocks=blocks_of(pages, bookmarks),
        title=title,
        published_at=_iso_date(created),
        language=_string(raw.FPDFCatalog_GetLanguage, document),
        links=links,
        details={"pages": len(pages), "author": author or None},
    )


def _lines(text: PdfTextPage) -> Iterator[Line]:
    from pypdfium2 import raw

    matrix, x, y = raw.FS_MATRIX(), ctypes.c_double(), ctypes.c_double()

    def size_and_height(position: int) -> tuple[float, float]:
        index = raw.FPDFText_GetCharIndexFromTextIndex(text, position)
        raw.FPDFText_GetMatrix(text, index, matrix)
        raw.FPDFText_GetCharOrigin(text, index, x, y)
        scale = math.hypot(matrix.c, matrix.d) or 1.0
        # The height is taken along the text's own upright, so that a turned page reads like any other.
        return abs(raw.FPDFText_GetFontSize(text, index)) * scale, (x.value * matrix.c + y.value * matrix.d) / scale

    position = end = 0
    for found in _LINE.finditer(text.get_text_range()):
        position += found.start() - end
        line, end = found[0].rstrip(), found.end()
        samples = [size_and_height(position + offset) for offset in (0, len(line) // 2, len(line) - 1)]
        size = sorted(size for size, _ in samples)[1]  # so that neither an initial nor a footnote's mark decides
        said = line.replace(_BROKEN_WORD, "").translate(_LIGATURES)
        yield Line(said, round(size, 1), top=samples[0][1], bottom=samples[-1][1])
        position += len(found[0].encode("utf-16-le", "surrogatepass")) // 2


def _links(document: PdfDocument, page: PdfPage, text: PdfTextPage) -> Iterator[tuple[str, str]]:
    from pypdfium2 import raw

    position, link, box = ctypes.c_int(0), raw.FPDF_LINK(), raw.FS_RECTF()
    while raw.FPDFLink_Enumerate(page, position, link):
        action = raw.FPDFLink_GetAction(link)
        if action and raw.FPDFAction_GetType(action) == raw.PDFACTION_URI:
            href = ctypes.create_string_buffer(_LONGEST_STRING)
            raw.FPDFAction_GetURIPath(document, action, href, _LONGEST_STRING)
            raw.FPDFLink_GetAnnotRect(link, box)
            yield href.value.decode(errors="replace"), text.get_text_bounded(box.left, box.bottom, box.right, box.top)


def _string(function: Any, *arguments: object) -> str:
    """What a function of PDFium writes into a buffer, which is nothing if it does not fit."""
    buffer = (ctypes.c_ushort * _LONGEST_STRING)()
    function(*arguments, buffer, ctypes.sizeof(buffer))
    return bytes(buffer).decode("utf-16-le", "replace").partition("\0")[0].strip()


def _iso_date(written: str) -> str | None:
    if not (found := _DATE.match(written)):
        return None
    year, month, day, hour, minute, second, utc, zone_hours, zone_minutes = found.groups()
    zone = f"{zone_hours}:{zone_minutes}" if zone_hours else utc or ""
    return f"{year}-{month}-{day}" + (f"T{hour}:{minute}:{second}{zone}" if hour else "")

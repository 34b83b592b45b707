"""The built-in DOCX reader. Names are matched without namespaces, so both Strict and Transitional OOXML work."""

import io
import posixpath
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator

from lxml import etree

from silkline.content.media_types import DOCX
from silkline.plugins import DocumentFile, DocumentText, TextBlock, UnreadableDocument

Element = etree._Element

MAX_PART_BYTES = 50_000_000  # decompressed
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")
_CHARACTERS = {"tab": " ", "br": " ", "cr": " ", "noBreakHyphen": "-"}
# Fallback duplicates a drawing for older programs. Text boxes are read as separate paragraphs.
_SKIPPED_TAGS = ("{*}Fallback", "{*}del", "{*}moveFrom", "{*}rt")
_NOT_INLINE = frozenset({"pPr", "rPr", "txbxContent"})
_HEADING_STYLE = re.compile(r"heading ?([1-9])|title", re.I)
_LINK_FIELD = re.compile(r'HYPERLINK\s+"([^"]+)"')
_BODY_LEVEL = 9
_MAX_STYLE_DEPTH = 10


class DocxReader:
    """Extracts the text, links and metadata of a Word file."""

    content_types = (DOCX,)

    def read(self, file: DocumentFile) -> DocumentText:
        if not file.body.startswith(b"PK") and _ENCRYPTED in file.body:
            raise UnreadableDocument("it is encrypted")
        try:
            return _TextExtractor(_Package(file.body)).read()
        except (zipfile.BadZipFile, zlib.error, etree.XMLSyntaxError, EOFError, NotImplementedError, ValueError):
            raise UnreadableDocument("it is damaged") from None


class _Package:
    """The ZIP archive of a DOCX file, with its XML parts."""

    def __init__(self, body: bytes) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(body))
        self._parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)

    def part(self, name: str) -> Element:
        """Parse the part `name`; return an empty element if it is missing."""
        try:
            entry = self._archive.getinfo(name)
        except KeyError:
            return etree.Element("missing")
        if entry.flag_bits & 1:
            raise UnreadableDocument("it is encrypted")
        if entry.file_size > MAX_PART_BYTES:
            raise UnreadableDocument(f"it unpacks to more than {MAX_PART_BYTES // 10**6}MB")
        with self._archive.open(entry) as stream:
            root = etree.fromstring(stream.read(entry.file_size), self._parser)  # never more than the declared size
        etree.strip_elements(root, etree.Entity, *_SKIPPED_TAGS)
        return root

    def relations(self, name: str) -> Element:
        folder, file = posixpath.split(name)
        return self.part(posixpath.join(folder, "_rels", f"{file}.rels"))

    def related(self, name: str, kind: str) -> str:
        """Return the name of the part that `name` refers to by a relationship of this kind."""
        targets = (each.get("Target", "") for each in self.relations(name) if each.get("Type", "").endswith(kind))
        return posixpath.normpath(posixpath.join("/", posixpath.dirname(name), next(targets, "missing"))).lstrip("/")


class _TextExtractor:
    def __init__(self, package: _Package) -> None:
        self._package = package
        self._main = package.related("", "/officeDocument")
        self._style_sheet = package.part(package.related(self._main, "/styles"))
        self._styles = {_attribute(each, "styleId"): each for each in self._style_sheet.iterfind("{*}style")}
        self._bulleted = _bulleted_levels(package.part(package.related(self._main, "/numbering")))
        self._numbers: dict[str, Counter[int]] = {}

    def read(self) -> DocumentText:
        package, blocks = self._package, list[TextBlock]()
        links: dict[str, str] = {}
        for name in (self._main, *(package.related(self._main, kind) for kind in ("/footnotes", "/endnotes"))):
            part = package.part(name)
            if name == self._main and part.find("{*}body") is None:
                raise UnreadableDocument("it is damaged")
            blocks += self._blocks(part)
            links |= _links(part, package.relations(name))
        properties = package.part(package.related("", "/core-properties"))
        return DocumentText(
            blocks=blocks,
            title=properties.findtext("{*}title") or "",
            published_at=properties.findtext("{*}created"),
            language=properties.findtext("{*}language"),  # the styles' language is the keyboard's, not the text's
            links=links,
            details={"author": properties.findtext("{*}creator") or None},
        )

    def _blocks(self, container: Element) -> Iterator[TextBlock]:
        for child in container:
            if _name(child) == "p":
                if text := " ".join(_text(child).split()):
                    level = self._level(child)
                    yield TextBlock(text if level else self._marker(child) + text, level)
                yield from self._blocks(child)
            elif _name(child) == "tr":
                yield from self._row(child)
            else:
                yield from self._blocks(child)

    def _row(self, row: Element) -> list[TextBlock]:
        """Return the row as one block, unless its cells contain headings or tables and so are page layout."""
        cells = [list(self._blocks(cell)) for cell in row if _name(cell) in ("tc", "sdt")]
        blocks = [block for cell in cells for block in cell]
        if len(cells) < 2 or any(block.level or "\t" in block.text for block in blocks):
            return blocks
        return [TextBlock("\t".join(" ".join(block.text for block in cell) for cell in cells))] if blocks else []

    def _style_chain(self, paragraph: Element) -> Iterator[Element]:
        """Yield the paragraph, its style, and that style's base styles."""
        yield paragraph
        name = _value(paragraph, "{*}pPr/{*}pStyle")
        for _ in range(_MAX_STYLE_DEPTH):
            if not name or (style := self._styles.get(name)) is None:
                return
            yield style
            name = _value(style, "{*}basedOn")

    def _level(self, paragraph: Element) -> int:
        for each in self._style_chain(paragraph):
            if (outline := _value(each, "{*}pPr/{*}outlineLvl")).isdecimal():
                return 0 if int(outline) >= _BODY_LEVEL else min(int(outline) + 1, 6)
            if named := _HEADING_STYLE.fullmatch(_value(each, "{*}name") or _value(each, "{*}pPr/{*}pStyle")):
                return min(int(named[1] or 1), 6)
        return 0

    def _marker(self, paragraph: Element) -> str:
        """Return a list item's bullet or number, or "" for any other paragraph."""
        found = (each.find("{*}pPr/{*}numPr") for each in self._style_chain(paragraph))
        numbering = next((each for each in found if each is not None), None)
        if numbering is None or (list_id := _value(numbering, "{*}numId")) in ("", "0"):
            return ""
        level = _value(numbering, "{*}ilvl") or "0"
        if self._bulleted.get((list_id, level), True):
            return "• "
        counts = self._numbers.setdefault(list_id, Counter())
        counts[int(level)] += 1
        for deeper in [each for each in counts if each > int(level)]:
            del counts[deeper]
        return f"{counts[int(level)]}. "


def _bulleted_levels(numbering: Element) -> dict[tuple[str, str], bool]:
    """Map each (list id, level) to True if it is bulleted, or False if it is numbered."""
    definitions = {_attribute(each, "abstractNumId"): each for each in numbering.iterfind("{*}abstractNum")}
    return {
        (_attribute(each, "numId"), _attribute(level, "ilvl")): _value(level, "{*}numFmt") in ("bullet", "none")
        for each in numbering.iterfind("{*}num")
        if (definition := definitions.get(_value(each, "{*}abstractNumId"))) is not None
        for level in definition.iterfind("{*}lvl")
    }


def _links(part: Element, relations: Element) -> dict[str, str]:
    targets = {each.get("Id"): each.get("Target") for each in relations if each.get("TargetMode") == "External"}
    links = {href: _text(each) for each in part.iter("{*}hyperlink") if (href := targets.get(_attribute(each, "id")))}
    fields = "".join(each.text or _attribute(each, "instr") for each in part.iter("{*}instrText", "{*}fldSimple"))
    return links | {href: "" for href in _LINK_FIELD.findall(fields) if href not in links}


def _text(element: Element) -> str:
    parts = []
    for child in element:
        if (name := _name(child)) == "t":
            parts.append(child.text or "")
        elif name not in _NOT_INLINE and not (name == "r" and _is_hidden(child)):
            parts.append(_CHARACTERS.get(name) or _text(child))
    return "".join(parts)


def _is_hidden(run: Element) -> bool:
    vanish = run.find("{*}rPr/{*}vanish")
    return vanish is not None and _attribute(vanish, "val") not in ("0", "false", "off")


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _attribute(element: Element, name: str) -> str:
    return next((str(value) for key, value in element.items() if str(key).rpartition("}")[2] == name), "")


def _value(element: Element, path: str) -> str:
    found = element.find(path)
    return "" if found is None else _attribute(found, "val")

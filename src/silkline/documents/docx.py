"""The built-in reader of Word files. Names are matched without their namespaces, so both dialects of OOXML read."""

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

LARGEST_PART = 50_000_000  # unpacked
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")
_CHARACTERS = {"tab": " ", "br": " ", "cr": " ", "noBreakHyphen": "-"}
# Fallback repeats a drawing for older programs. Text boxes are read as paragraphs of their own.
_UNSEEN = ("{*}Fallback", "{*}del", "{*}moveFrom", "{*}rt")
_NOT_INLINE = frozenset({"pPr", "rPr", "txbxContent"})
_HEADING_STYLE = re.compile(r"heading ?([1-9])|title", re.I)
_LINK_FIELD = re.compile(r'HYPERLINK\s+"([^"]+)"')
_BODY_LEVEL = 9
_LONGEST_INHERITANCE = 10


class DocxReader:
    content_types = (DOCX,)

    def read(self, file: DocumentFile) -> DocumentText:
        if not file.body.startswith(b"PK") and _ENCRYPTED in file.body:
            raise UnreadableDocument("it is encrypted")
        try:
            return _Text(_Package(file.body)).read()
        except (zipfile.BadZipFile, zlib.error, etree.XMLSyntaxError, EOFError, NotImplementedError, ValueError):
            raise UnreadableDocument("it is damaged") from None


class _Package:
    def __init__(self, body: bytes) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(body))
        self._parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)

    def part(self, name: str) -> Element:
        """An empty element stands for a part that is missing."""
        try:
            entry = self._archive.getinfo(name)
        except KeyError:
            return etree.Element("missing")
        if entry.flag_bits & 1:
            raise UnreadableDocument("it is encrypted")
        if entry.file_size > LARGEST_PART:
            raise UnreadableDocument(f"it unpacks to more than {LARGEST_PART // 10**6}MB")
        with self._archive.open(entry) as packed:
            root = etree.fromstring(packed.read(entry.file_size), self._parser)  # whatever more the entry holds
        etree.strip_elements(root, etree.Entity, *_UNSEEN)
        return root

    def relations(self, name: str) -> Element:
        folder, file = posixpath.split(name)
        return self.part(posixpath.join(folder, "_rels", f"{file}.rels"))

    def related(self, name: str, kind: str) -> str:
        """The name of the part of this kind that the part `name` points to."""
        targets = (each.get("Target", "") for each in self.relations(name) if each.get("Type", "").endswith(kind))
        return posixpath.normpath(posixpath.join("/", posixpath.dirname(name), next(targets, "missing"))).lstrip("/")


class _Text:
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
            language=properties.findtext("{*}language"),  # that of the styles is the keyboard's, not the text's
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
        """One line, unless its cells hold headings or tables, and so only lay out the page."""
        cells = [list(self._blocks(cell)) for cell in row if _name(cell) in ("tc", "sdt")]
        blocks = [block for cell in cells for block in cell]
        if len(cells) < 2 or any(block.level or "\t" in block.text for block in blocks):
            return blocks
        return [TextBlock("\t".join(" ".join(block.text for block in cell) for cell in cells))] if blocks else []

    def _formats(self, paragraph: Element) -> Iterator[Element]:
        """The paragraph, its style, and the styles that that is based on."""
        yield paragraph
        name = _value(paragraph, "{*}pPr/{*}pStyle")
        for _ in range(_LONGEST_INHERITANCE):
            if not name or (style := self._styles.get(name)) is None:
                return
            yield style
            name = _value(style, "{*}basedOn")

    def _level(self, paragraph: Element) -> int:
        for each in self._formats(paragraph):
            if (outline := _value(each, "{*}pPr/{*}outlineLvl")).isdecimal():
                return 0 if int(outline) >= _BODY_LEVEL else min(int(outline) + 1, 6)
            if named := _HEADING_STYLE.fullmatch(_value(each, "{*}name") or _value(each, "{*}pPr/{*}pStyle")):
                return min(int(named[1] or 1), 6)
        return 0

    def _marker(self, paragraph: Element) -> str:
        """The bullet or number of a list item."""
        found = (each.find("{*}pPr/{*}numPr") for each in self._formats(paragraph))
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
    """By list and level: whether it has bullets and not numbers."""
    designs = {_attribute(each, "abstractNumId"): each for each in numbering.iterfind("{*}abstractNum")}
    return {
        (_attribute(each, "numId"), _attribute(level, "ilvl")): _value(level, "{*}numFmt") in ("bullet", "none")
        for each in numbering.iterfind("{*}num")
        if (design := designs.get(_value(each, "{*}abstractNumId"))) is not None
        for level in design.iterfind("{*}lvl")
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

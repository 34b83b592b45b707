"""Small files of each type, made on the spot."""

import io
import struct
import textwrap
import wave
import zipfile
import zlib

from tests.support.local_web import Answer

DOCX = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
_RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_NAMESPACES = f'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" xmlns:r="{_RELATIONS}"'


def served(body, content_type, **headers):
    return Answer(body, headers={"Content-Type": content_type, **{k.replace("_", "-"): v for k, v in headers.items()}})


def pdf(*pages, info="", catalog="", link=None, trailer=""):
    """A page is a list of lines. A line is its text, or its text and size; an empty one leaves a gap."""
    objects = [
        f"<</Type/Catalog/Pages 2 0 R{catalog}>>",
        "",
        f"<<{info}>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    annotation = f"/Annots[<</Subtype/Link/Rect[0 745 600 800]/A<</S/URI/URI({link})>>>>]" if link else ""
    kids = []
    for lines in pages:
        height, drawing = 780, ""
        for text, size in ((line, 10) if isinstance(line, str) else line for line in lines):
            height -= 1.2 * size
            drawing += f"BT /F {size} Tf 50 {height} Td ({text}) Tj ET\n"
        objects.append(f"<</Length {len(drawing)}>>stream\n{drawing}endstream")
        resources = f"/Resources<</Font<</F 4 0 R>>>>/Contents {len(objects)} 0 R{annotation}"
        objects.append(f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 900 800]{resources}>>")
        kids.append(f"{len(objects)} 0 R")
    objects[1] = f"<</Type/Pages/Count {len(kids)}/Kids[{' '.join(kids)}]>>"
    body, table = "%PDF-1.4\n", ""
    for number, each in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{each}\nendobj\n"
    finish_reason = f"trailer<</Size {len(objects) + 1}/Root 1 0 R/Info 3 0 R{trailer}>>\nstartxref\n{len(body)}\n%%EOF"
    return f"{body}xref\n0 {len(objects) + 1}\n0000000000 65535 f \n{table}{finish_reason}".encode("latin-1")


def locked_pdf():
    lock = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'ab' * 32}>/U<{'cd' * 32}>>>/ID[<01><01>]"
    return pdf(["Secret"], trailer=lock)


def paragraph(text, formats=""):
    return f"<w:p><w:pPr>{formats}</w:pPr><w:r><w:t>{text}</w:t></w:r></w:p>"


def docx(body, properties="", link="", **parts):
    """`parts` are such as styles, numbering and footnotes. The link has the id "link"."""

    def relations(*pairs, more=""):
        listed = "".join(f'<Relationship Id="{kind}" Type="{_RELATIONS}/{kind}" Target="{to}"/>' for kind, to in pairs)
        return f"<Relationships>{listed}{more}</Relationships>"

    external = f'<Relationship Id="link" Target="{link}" TargetMode="External"/>'
    files = {
        "[Content_Types].xml": "<Types/>",
        "_rels/.rels": relations(("officeDocument", "word/document.xml"), ("core-properties", "/docProps/core.xml")),
        "docProps/core.xml": f"<coreProperties>{properties}</coreProperties>",
        "word/document.xml": f"<w:document {_NAMESPACES}><w:body>{body}</w:body></w:document>",
        "word/_rels/document.xml.rels": relations(*((name, f"{name}.xml") for name in parts), more=external),
        **{f"word/{name}.xml": f"<w:{name} {_NAMESPACES}>{xml}</w:{name}>" for name, xml in parts.items()},
    }
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, xml in files.items():
            archive.writestr(name, xml)
    return packed.getvalue()


def png(width, height):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header, pixels = struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0), zlib.compress(bytes((width + 1) * height))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")


def wav(seconds):
    with wave.open(packed := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 1, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(8000 * seconds))
    return packed.getvalue()


def mp4(width, height, seconds):
    """The headers of a film, without its pictures."""

    def box(kind, *parts):
        return struct.pack(">I", 8 + sum(map(len, parts))) + kind + b"".join(parts)

    clock = struct.pack(">12xII", 1000, 1000 * seconds)
    codec = box(b"mp4v", struct.pack(">6xH16xHH50x", 1, width, height))
    samples = box(b"minf", box(b"vmhd", bytes(12)), box(b"stbl", box(b"stsd", struct.pack(">II", 0, 1), codec)))
    media = box(b"mdia", box(b"mdhd", clock, bytes(4)), box(b"hdlr", bytes(8), b"vide", bytes(13)), samples)
    track = box(b"tkhd", struct.pack(">I8xI4xI52xII", 1, 1, 1000 * seconds, width << 16, height << 16))
    return box(b"ftyp", b"isom", bytes(4), b"mp42") + box(
        b"moov", box(b"mvhd", clock, bytes(80)), box(b"trak", track, media)
    )


BYTES = "application/octet-stream"


def printed(texts):
    return [line for text in texts for line in (*textwrap.wrap(text, 90), "")]

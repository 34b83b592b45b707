"""Decoding HTML as browsers do: byte-order mark, then header, then `<meta>`, then a guess."""

import codecs
import re

import webencodings

_PRESCAN_BYTES = 65_536  # browsers look at 1,024 first, but start again for a later declaration
_GUESS_BYTES = 262_144
_MARKS = ((codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16le"), (codecs.BOM_UTF16_BE, "utf-16be"))
_ATTRIBUTE = r"""[\s/]*+([^\s/>][^\s/>=]*+)(?:\s*+=\s*+(?:"([^"]*+)(?:"|\Z)|'([^']*+)(?:'|\Z)|([^\s>]*+)))?+"""
_ATTRIBUTES = re.compile(_ATTRIBUTE, re.A)
_MARKUP = re.compile(
    rf"<!(?=--).*?(?:-->|\Z)|<(?P<tag>meta(?=[\s/])|/?[a-z][^\s>]*+)(?P<attributes>(?:{_ATTRIBUTE})*+)[\s/]*+(?P<end>>?)"
    r"|<[!/?][^>]*+",
    re.A | re.I | re.S,
)
_CHARSET = re.compile(r"""charset\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s;"'][^\s;]*))""", re.A | re.I)
_XML_DECLARATION = re.compile(r"""<\?xml[^>]*encoding\s*=\s*["']([\w-]+)""")


def decode_html(body: bytes, content_type: str) -> tuple[str, str]:
    """The text of `body`, and the name of the Python codec that read it."""
    for mark, name in _MARKS:
        if body.startswith(mark):
            return _decode(body[len(mark) :], name)
    return _decode(body, html_encoding(body, content_type))


def html_encoding(body: bytes, content_type: str) -> str:
    """The WHATWG name of the encoding of `body`, unless it has a byte-order mark."""
    return _charset_parameter(content_type) or declared_encoding(body) or guess_encoding(body)


def declared_encoding(body: bytes) -> str | None:
    """The WHATWG name of the encoding that the page itself declares."""
    start = body[:_PRESCAN_BYTES].decode("latin-1")
    metas = (found for found in _MARKUP.finditer(start) if found["end"] and found["tag"].lower() == "meta")
    name = next(filter(None, (_meta_encoding(meta["attributes"]) for meta in metas)), None)
    if name is None and (declaration := _XML_DECLARATION.match(start)):
        name = _standard_name(declaration[1])
    # A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    return {"utf-16le": "utf-8", "utf-16be": "utf-8", "x-user-defined": "windows-1252"}.get(name or "", name)


def guess_encoding(data: bytes) -> str:
    """UTF-8 if `data` nearly all reads as that; otherwise what Firefox's detector says."""
    if data.isascii():
        return "utf-8"
    text = data.decode("utf-8", "replace")
    beyond_ascii = len(text) - len(text.encode("ascii", "ignore"))
    if text.count("\ufffd") * 20 <= beyond_ascii:
        return "utf-8"
    from chardetng_py import detect

    return _standard_name(detect(data[:_GUESS_BYTES].rpartition(b"<")[0] or data)) or "windows-1252"


def python_codec(name: str) -> codecs.CodecInfo:
    """The codec for a WHATWG name. By that standard, GBK is read as its superset."""
    return codecs.lookup("gb18030") if name == "gbk" else webencodings.lookup(name).codec_info


def _decode(body: bytes, name: str) -> tuple[str, str]:
    codec = python_codec(name)
    links_codec = "utf-8" if name in ("replacement", "x-user-defined") else codec.name
    return codec.decode(body, "replace")[0], links_codec


def _meta_encoding(source: str) -> str | None:
    attributes: dict[str, str] = {}
    for name, *values in _ATTRIBUTES.findall(source):
        attributes.setdefault(name.lower(), "".join(values))
    if "charset" in attributes:
        return _standard_name(attributes["charset"])
    if attributes.get("http-equiv", "").lower() == "content-type":
        return _charset_parameter(attributes.get("content", ""))
    return None


def _charset_parameter(content_type: str) -> str | None:
    found = _CHARSET.search(content_type)
    return _standard_name("".join(found.groups(""))) if found else None


def _standard_name(label: str) -> str | None:
    encoding = webencodings.lookup(label)
    return encoding.name if encoding else None

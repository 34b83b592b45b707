"""Extraction of dimensions and duration from the headers of image, audio and video files."""

import io
import re

from silkline.plugins import DocumentFile, DocumentText

_SVG_TAG = re.compile(rb"<svg\s[^>]{0,10000}")
_SVG_ATTRIBUTE = re.compile(r"""\s(width|height|viewBox)\s*=\s*["']([^"']*)""")
_SVG_LENGTH = re.compile(r"(\d{1,9}(?:\.\d*)?)(px|pt|mm|cm|in|)")
_PIXELS_PER_UNIT = {"": 1, "px": 1, "pt": 96 / 72, "mm": 96 / 25.4, "cm": 96 / 2.54, "in": 96}


class MediaReader:
    """Reads a media file's dimensions and duration.

    This implements the document reader protocol, so that it runs under the same time and memory limits.
    """

    content_types = ()

    def read(self, file: DocumentFile) -> DocumentText:
        details = _measure_svg(file.body) if file.content_type == "image/svg+xml" else _measure(file.body)
        return DocumentText(blocks=(), details=details)


def _measure(body: bytes) -> dict[str, float]:
    from pymediainfo import MediaInfo

    info = MediaInfo.parse(io.BytesIO(body))
    details: dict[str, float] = {}
    pictures = info.video_tracks or ([] if info.audio_tracks else info.image_tracks)  # ignore cover art
    if sized := [(each.width, each.height) for each in pictures if isinstance(each.width and each.height, int)]:
        details["width"], details["height"] = max(sized)
    if (info.video_tracks or info.audio_tracks) and (milliseconds := info.general_tracks[0].duration):
        details["duration"] = float(milliseconds) / 1000
    return details


def _measure_svg(body: bytes) -> dict[str, float]:
    tag = _SVG_TAG.search(body)
    attributes = dict(_SVG_ATTRIBUTE.findall(tag[0].decode("latin-1"))) if tag else {}
    declared = [attributes.get("width", ""), attributes.get("height", "")]
    for lengths in (declared, attributes.get("viewBox", "").replace(",", " ").split()[2:]):
        found = [length for each in lengths if (length := _SVG_LENGTH.fullmatch(each.strip()))]
        if len(found) == 2:
            width, height = (round(float(each[1]) * _PIXELS_PER_UNIT[each[2]]) for each in found)
            return {"width": width, "height": height}
    return {}

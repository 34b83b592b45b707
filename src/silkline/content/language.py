"""Detection of a page's language."""

import re

try:
    import pycld2
except ImportError:
    pycld2 = None

_TAG = re.compile(r"\s*(?!und)([a-z]{2,3})(?![a-z])", re.I)
_SAMPLE_LENGTH = 800
_MIN_THE_COUNT = 4
_ENGLISH_WORDS = (" of ", " and ", " that ", " with ")
_TEMPLATE_DEFAULT = "en"
_RETIRED_CODES = {"iw": "he", "jw": "jv"}


def page_language(declared: str, text: str) -> str | None:
    """Return the ISO 639 code of the declared language, or else of the detected one.

    Templates often declare "en" whatever the content, so detection can override that value.
    """
    declared_code = _code(declared)
    if declared_code not in (None, _TEMPLATE_DEFAULT) or pycld2 is None:
        return declared_code
    sample = text[:_SAMPLE_LENGTH]
    if (declared_code or sample.isascii()) and _is_clearly_english(sample):
        return "en"
    try:
        reliable, _, languages = pycld2.detect(sample, isPlainText=True)
    except pycld2.error:  # pycld2 rejects some rare code points
        return declared_code
    detected = languages[0][1]
    if (declared_code and not reliable) or detected == "un" or detected.startswith(("xx", "zz")):
        return declared_code
    return _RETIRED_CODES.get(detected) or _code(detected)


def _is_clearly_english(sample: str) -> bool:
    return sample.count(" the ") >= _MIN_THE_COUNT and any(word in sample for word in _ENGLISH_WORDS)


def _code(tag: str) -> str | None:
    match = _TAG.match(tag)
    return match[1].lower() if match else None

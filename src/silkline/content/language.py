"""A page's language."""

import re

try:
    import pycld2
except ImportError:
    pycld2 = None

_TAG = re.compile(r"\s*(?!und)([a-z]{2,3})(?![a-z])", re.I)
_SAMPLE = 800
_PLAINLY_ENGLISH = 4
_ENGLISH_WORDS = (" of ", " and ", " that ", " with ")
_TEMPLATE_DEFAULT = "en"
_RETIRED_CODES = {"iw": "he", "jw": "jv"}


def page_language(declared: str, text: str) -> str | None:
    """An ISO 639 code: the declared one, or what the text shows.

    Templates say "en" whatever they hold, so the text can overrule that claim.
    """
    claim = _code(declared)
    if claim not in (None, _TEMPLATE_DEFAULT) or pycld2 is None:
        return claim
    sample = text[:_SAMPLE]
    if (claim or sample.isascii()) and _is_plainly_english(sample):
        return "en"
    try:
        reliable, _, languages = pycld2.detect(sample, isPlainText=True)
    except pycld2.error:  # it refuses some rare code points
        return claim
    found = languages[0][1]
    if (claim and not reliable) or found == "un" or found.startswith(("xx", "zz")):
        return claim
    return _RETIRED_CODES.get(found) or _code(found)


def _is_plainly_english(sample: str) -> bool:
    return sample.count(" the ") >= _PLAINLY_ENGLISH and any(word in sample for word in _ENGLISH_WORDS)


def _code(tag: str) -> str | None:
    found = _TAG.match(tag)
    return found[1].lower() if found else None

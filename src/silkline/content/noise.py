"""Classification of boxes as boilerplate (noise) by their tag, ARIA role, class and id."""

import re
from enum import Enum, auto
from functools import lru_cache

from silkline.content.flatten import Box


class Noise(Enum):
    """The kinds of boilerplate."""

    STRUCTURAL = auto()  # declared by a tag or a role, so nearly certain
    NOTICE = auto()  # named as a footer or an overlay, whose small print can look like prose
    SUSPECT = auto()  # guessed from a name or a style
    COMMENTS = auto()  # noise under an article, but the main text of a discussion


_STRUCTURAL_TAGS = frozenset({"nav", "aside", "footer", "dialog", "menu"})
_STRUCTURAL_ROLES = frozenset({"navigation", "banner", "complementary", "contentinfo", "search", "dialog", "menu"})
_SUSPECT_TAGS = frozenset({"form", "figcaption"})
NOISY_TAGS = _STRUCTURAL_TAGS | _SUSPECT_TAGS
_NOTE_ROLES = frozenset({"note", "doc-footnote"})
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)

# Stems are distinctive enough to count inside a longer word, as in "leftsidebar". Words must stand alone.
_NOISY_STEMS = (
    "sidebar|breadcrumb|navbar|navigation|pagination|masthead|toolbar|related|recommend|newsletter|subscri[bp]|"
    "signup|advert|sponsor|promo|social|sharing|share|byline|caption|disclaimer|trending|popular"
)
_NOISY_WORDS = (
    r"nav\w*|\w*nav|\w*menu|side|aside|crumbs?|pager|ads?|banner|login|tags|meta|author|bio|date|timestamp|"
    "credits?|gallery|slideshow|carousel|hidden|prev|previous|next|print|tools|tooltip|rating|cta"
)
_NOTICE_NAME = re.compile(r"footer|copyright|consent|popup|\b(?:foot|cookies?|modal)\b")
_NOISY_NAME = re.compile(rf"{_NOISY_STEMS}|\b(?:{_NOISY_WORDS})\b")
_COMMENTS_NAME = re.compile("comment(?!ar)")
_REPLY_CLASS = re.compile(r"(?:^|\s)(?:reply|answer)(?:[-_]item)?(?:\s|$)")
_DISCUSSION_NAME = re.compile(r"forum|discussion|thread\b|\b(?:question|qapage|bbs)\b")
# "has-sidebar" and "tag-social-media" describe a box without saying what it is. Embedded posts are quotations.
_MODIFIER_CLASS = re.compile(
    r"(?<!\S)(?:tag|category|topic)-\S+|(?<![a-z])(?:has|with|no|and|is)[-_]\S+|social\S*embed"
)
# The id of a document section comes from its subject, which may well be cookies or comments.
_DOCUMENT_PART = re.compile(r"sect|chapter|entry|table|example|figure")
_TAGS_NAMED_BY_ID = frozenset({"div", "ul", "table", "td"})
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])")
_NOT_LETTERS = re.compile(r"[^a-z]+")
_MAX_NAME_LENGTH = 300


def noise_of(box: Box) -> Noise | None:
    """Return the kind of noise that `box` appears to be, if any. The box may still prove to contain the main text."""
    attributes = box.attributes
    if box.tag in _STRUCTURAL_TAGS and attributes.get("role") not in _NOTE_ROLES:
        return Noise.STRUCTURAL
    if box.tag in _SUSPECT_TAGS:
        return Noise.SUSPECT
    if attributes.get("role") in _STRUCTURAL_ROLES:
        return Noise.STRUCTURAL
    if "hidden" in attributes or ("style" in attributes and _HIDING_STYLE.search(attributes["style"] or "")):
        return Noise.SUSPECT
    names = attributes.get("class") or ""
    if "id" in attributes and box.tag in _TAGS_NAMED_BY_ID and not _DOCUMENT_PART.search(names):
        names = f"{attributes['id'] or ''} {names}"
    return _noise_by_names(names[:_MAX_NAME_LENGTH])


def is_discussion(box: Box) -> bool:
    """Decide whether the id, itemtype or class of `box` names a forum, a thread or a question."""
    return bool(_DISCUSSION_NAME.search(_all_names(box)))


def is_reply(box: Box) -> bool:
    """Decide whether the class of `box` names a reply or an answer."""
    classes = box.attributes.get("class") or ""
    return ("reply" in classes or "answer" in classes) and bool(_REPLY_CLASS.search(classes))


def is_product(box: Box) -> bool:
    """Decide whether the id, itemtype or class of `box` names a product."""
    return "product" in _all_names(box).split()


def _all_names(box: Box) -> str:
    names = " ".join(box.attributes.get(key) or "" for key in ("id", "itemtype", "class"))
    return _words(names[:_MAX_NAME_LENGTH])


@lru_cache(maxsize=4096)  # the pages of a site repeat the same few names
def _noise_by_names(names: str) -> Noise | None:
    words = _words(names)
    if _NOTICE_NAME.search(words):
        return Noise.NOTICE
    if _NOISY_NAME.search(words):
        return Noise.SUSPECT
    return Noise.COMMENTS if _COMMENTS_NAME.search(words) else None


def _words(names: str) -> str:
    return _NOT_LETTERS.sub(" ", _MODIFIER_CLASS.sub("", _CAMEL_CASE_BOUNDARY.sub("-", names).lower()))

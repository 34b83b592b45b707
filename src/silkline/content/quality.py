"""Quality labels, which mark a page as junk.

Labelled pages are left out of exports, so a page gets no label when the evidence is ambiguous.
"""

import re

from silkline.content.hidden_text import HiddenContent, hidden_text_reason
from silkline.content.soft_404 import soft_404_reason
from silkline.content.stuffing import stuffing_reason
from silkline.model.readings import Block

_PLACEHOLDER = re.compile(
    r"(?:\W*(?:(?:page |app )?(?:is )?loading|please wait|one moment(?: please)?|just a moment|"
    r"(?:you need to|please) enable javascript(?: to (?:run|use|view) this \w+| to continue)?|"
    r"(?:页面|数据)?(?:正在|努力)?(?:加载|载入|載入|加載)中?|[请請]稍[候等后後]|読み込み中|로딩 ?중|"
    r"wird geladen|bitte warten|chargement(?: en cours)?|cargando|carregando|caricamento|laden|загрузка))+\W*"
)
_MAX_PLACEHOLDER_LENGTH = 80
_MAX_PLACEHOLDER_BLOCKS = 3


def quality_labels(
    *,
    title: str,
    headline: str,
    blocks: list[Block],
    concealed: HiddenContent,
    is_index: bool,
    has_links: bool,
    has_fields: bool,
) -> dict[str, str]:
    """Return the labels that apply to the page, each with its reason."""
    reasons = {
        "soft_404": soft_404_reason(title, headline, blocks, is_index=is_index),
        "empty": None if has_links or has_fields else _emptiness_reason(blocks),
        "keyword_stuffing": stuffing_reason(title, blocks),
        "hidden_text": hidden_text_reason(concealed, title, blocks),
    }
    return {label: reason for label, reason in reasons.items() if reason}


def is_placeholder(text: str) -> bool:
    """Decide whether `text` is only a message such as "Loading..." or "Please enable JavaScript"."""
    return len(text) <= _MAX_PLACEHOLDER_LENGTH and bool(_PLACEHOLDER.fullmatch(text.lower()))


def _emptiness_reason(blocks: list[Block]) -> str | None:
    if len(blocks) > _MAX_PLACEHOLDER_BLOCKS:
        return None
    text = " ".join([block.text for block in blocks])
    if not text:
        return "it has no text, links or field values"
    if is_placeholder(text):
        return f'it has no links, and its only text is "{text}"'
    return None

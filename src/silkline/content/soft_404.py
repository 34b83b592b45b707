"""Telling a page that says it is missing from one that is about missing pages."""

import re
from collections.abc import Iterator

from silkline.content.missing_phrases import is_error_caption, is_notice
from silkline.model.readings import Block

# Sizes are in UTF-8 bytes of prose. The more places that say the page is missing, the more else it may say.
_MAX_PROSE_FOR_ONE_SIGN = 600
_MAX_PROSE_FOR_TWO_SIGNS = 3000  # suggested articles come with summaries
_MAX_SIZE_FOR_BARE_404 = 40
_MIN_SENTENCE_SIZE = 60
_MAX_LABEL_SIZE = 200
_MOST_BLOCKS = 150
_OPENING_BLOCKS = 4
_OPENING_SENTENCES = 3
_OPENING_LENGTH = 400
_MOST_TITLE_PARTS = 6
_MOST_WORDS_IN_NAME = 3

_TITLE_SEPARATOR = re.compile(r" [-–—/•~]+ |[|｜·»«_]|::|--|——|(?<=[^\x00-\x7f])[-–—]|[-–—](?=[^\x00-\x7f])")
_SENTENCE_BREAK = re.compile(r"(?<=[.!?…])\s+|(?<=[。！？])")
_SENTENCE_ENDS = (".", "!", "?", "…", ":", "。", "！", "？", "：")
# What explanations, and questions about an error, say and error pages do not.
_EXPLANATION = re.compile(
    r"status code|response code|\b(?:indicates|solved|troubleshooting|rfc ?\d|how (?:to|do|can) (?:i )?(?:fix|solve)|"
    r"i (?:get|got|keep|am getting)|"
    r"i'm getting|(?:is|are) (?:returned|raised|thrown|sent)|"
    r"(?:404|error|message|code)\W{1,2}(?:means|occurs|appears))\b|"
    r"状态码|狀態碼|是指|是一种|怎么解决|如何解决|解决方法|ステータスコード|상태 코드|statuscode|code d'état|"
    r"código de (?:estado|status)|"
    r"codice di stato|код (?:ответа|состояния)"
)


def soft_404_reason(title: str, headline: str, blocks: list[Block], *, is_index: bool) -> str | None:
    """Why the page seems to stand in for one that is missing, if it does."""
    prose = _prose_size(blocks)
    if prose > _MAX_PROSE_FOR_TWO_SIGNS:
        return None
    title_parts = [part.strip() for part in _TITLE_SEPARATOR.split(title, _MOST_TITLE_PARTS)]
    captions = [*(("title", part) for part in title_parts), ("headline", headline)]
    caption = next((f'its {place} says "{text}"' for place, text in captions if _says_missing(text)), None)
    is_numbered = headline == "404" or title_parts[0] == "404"
    if prose > _MAX_PROSE_FOR_ONE_SIGN and not (caption or is_numbered):
        return None
    said = (text for text in _opening_sentences(blocks, is_index=is_index) if is_notice(text))
    notice = next(
        (text for text in said if prose <= _MAX_PROSE_FOR_ONE_SIGN or text not in (headline, *title_parts)), None
    )
    if notice:
        reason = caption or f'its text says "{notice}"'
    elif caption and prose <= _MAX_PROSE_FOR_ONE_SIGN:
        reason = caption
    elif is_numbered and sum(len(block.text.encode()) for block in blocks) <= _MAX_SIZE_FOR_BARE_404:
        reason = 'it says "404" and little else'
    else:
        return None
    return None if _explains_errors(title, blocks) else reason


def _prose_size(blocks: list[Block]) -> int:
    """The size of the text less its menus and lists of links, counted no further than matters."""
    if len(blocks) > _MOST_BLOCKS:
        return _MAX_PROSE_FOR_TWO_SIGNS + 1
    prose = 0
    for block in blocks:
        size = len(block.text.encode())
        if size > _MAX_LABEL_SIZE or (size >= _MIN_SENTENCE_SIZE and block.text.endswith(_SENTENCE_ENDS)):
            prose += size
            if prose > _MAX_PROSE_FOR_TWO_SIGNS:
                break
    return prose


def _says_missing(caption: str) -> bool:
    """A caption may follow the site's name and a colon, but "Page not found: what to do" is an article."""
    name, _, rest = caption.partition(": ")
    return is_error_caption(caption) or (bool(rest) and len(name.split()) <= _MOST_WORDS_IN_NAME and is_notice(rest))


def _opening_sentences(blocks: list[Block], *, is_index: bool) -> Iterator[str]:
    """The first things that the page says. Menus may come before them."""
    said = 0
    for position, block in enumerate(blocks):
        is_sentence = block.text.endswith(_SENTENCE_ENDS)
        # In a list, a bare phrase is the name of some other page, and so is a heading after the first.
        if is_sentence or (not position if is_index else block.level or position < _OPENING_BLOCKS):
            yield from _SENTENCE_BREAK.split(block.text[:_OPENING_LENGTH])[:_OPENING_SENTENCES]
            said += 1
            if said == _OPENING_BLOCKS or (is_sentence and len(block.text.encode()) > 2 * _MIN_SENTENCE_SIZE):
                return


def _explains_errors(title: str, blocks: list[Block]) -> bool:
    has_code = any("\n" in block.text for block in blocks)
    return has_code or bool(_EXPLANATION.search(" ".join([title, *(block.text for block in blocks)]).lower()))

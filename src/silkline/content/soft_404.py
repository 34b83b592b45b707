"""Detection of soft 404s: pages that say they are missing, as opposed to pages about missing pages."""

import re
from collections.abc import Iterator

from silkline.content.not_found_phrases import is_not_found_message, is_not_found_title
from silkline.model.readings import Block

# Sizes are in UTF-8 bytes of prose. The more signs of an error a page has, the more other text is allowed.
_MAX_PROSE_FOR_ONE_SIGN = 600
_MAX_PROSE_FOR_TWO_SIGNS = 3000  # suggested articles come with summaries
_MAX_SIZE_FOR_BARE_404 = 40
_MIN_SENTENCE_SIZE = 60
_MAX_LABEL_SIZE = 200
_MAX_BLOCKS = 150
_OPENING_BLOCKS = 4
_OPENING_SENTENCES = 3
_OPENING_LENGTH = 400
_MAX_TITLE_PARTS = 6
_MAX_SITE_NAME_WORDS = 3

_TITLE_SEPARATOR = re.compile(r" [-–—/•~]+ |[|｜·»«_]|::|--|——|(?<=[^\x00-\x7f])[-–—]|[-–—](?=[^\x00-\x7f])")
_SENTENCE_BREAK = re.compile(r"(?<=[.!?…])\s+|(?<=[。！？])")
_SENTENCE_ENDS = (".", "!", "?", "…", ":", "。", "！", "？", "：")
# Phrases found in articles and questions about errors, but not on error pages.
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
    """Return the reason why the page looks like a soft 404, or None."""
    prose = _prose_size(blocks)
    if prose > _MAX_PROSE_FOR_TWO_SIGNS:
        return None
    title_parts = [part.strip() for part in _TITLE_SEPARATOR.split(title, _MAX_TITLE_PARTS)]
    captions = [*(("title", part) for part in title_parts), ("headline", headline)]
    caption = next((f'its {place} says "{text}"' for place, text in captions if _says_missing(text)), None)
    is_titled_404 = headline == "404" or title_parts[0] == "404"
    if prose > _MAX_PROSE_FOR_ONE_SIGN and not (caption or is_titled_404):
        return None
    messages = (text for text in _opening_sentences(blocks, is_index=is_index) if is_not_found_message(text))
    notice = next(
        (text for text in messages if prose <= _MAX_PROSE_FOR_ONE_SIGN or text not in (headline, *title_parts)), None
    )
    if notice:
        reason = caption or f'its text says "{notice}"'
    elif caption and prose <= _MAX_PROSE_FOR_ONE_SIGN:
        reason = caption
    elif is_titled_404 and sum(len(block.text.encode()) for block in blocks) <= _MAX_SIZE_FOR_BARE_404:
        reason = 'it says "404" and little else'
    else:
        return None
    return None if _explains_errors(title, blocks) else reason


def _prose_size(blocks: list[Block]) -> int:
    """Return the size of the text without menus and link lists. Counting stops above the highest threshold."""
    if len(blocks) > _MAX_BLOCKS:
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
    """Decide whether a title or headline says that the page is missing.

    The message may follow a site name and a colon, but "Page not found: what to do" is an article.
    """
    name, _, rest = caption.partition(": ")
    return is_not_found_title(caption) or (
        bool(rest) and len(name.split()) <= _MAX_SITE_NAME_WORDS and is_not_found_message(rest)
    )


def _opening_sentences(blocks: list[Block], *, is_index: bool) -> Iterator[str]:
    """Yield the page's first sentences, which may come after menus."""
    blocks_read = 0
    for position, block in enumerate(blocks):
        is_sentence = block.text.endswith(_SENTENCE_ENDS)
        # On an index page, a bare phrase names another page, and so does any heading after the first.
        if is_sentence or (not position if is_index else block.level or position < _OPENING_BLOCKS):
            yield from _SENTENCE_BREAK.split(block.text[:_OPENING_LENGTH])[:_OPENING_SENTENCES]
            blocks_read += 1
            if blocks_read == _OPENING_BLOCKS or (is_sentence and len(block.text.encode()) > 2 * _MIN_SENTENCE_SIZE):
                return


def _explains_errors(title: str, blocks: list[Block]) -> bool:
    has_code = any("\n" in block.text for block in blocks)
    return has_code or bool(_EXPLANATION.search(" ".join([title, *(block.text for block in blocks)]).lower()))

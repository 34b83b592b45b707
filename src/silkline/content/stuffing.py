"""Detection of keyword stuffing: keywords repeated far more often than in normal prose.

The text is checked in windows, so that normal text around the stuffing does not dilute it. A word is a run of letters
or a single ideograph.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from silkline.model.readings import Block

_WINDOW_LENGTH = 500  # characters; a third as many where there are no spaces
_MIN_LENGTH = 180  # characters, scaled in the same way
_MAX_TEXTS = 100
_MAX_WINDOWS = 16
_MAX_FULL_CHECKS = 6
_MAX_VARIETY = 0.58  # distinct words as a share of all words; prose has more, and skips the full check
_MIN_SUBSTRING_REPEATS = 6
_MIN_KEYWORD_REPEATS = 4
_MIN_LIST_REPEATS = 10
_MIN_LIST_SHARE = 0.5
_MAX_LIST_FUNCTION_WORD_SHARE = 0.15
_MAX_LOOP_VARIETY = 0.25
_MIN_PROSE_REPEATS = 8
_MIN_PROSE_SHARE = 0.25
_MIN_CONTEXT_VARIETY = 0.75
_MAX_DATA_SHARE = 0.04
_MAX_PHRASE_WORDS = 8
_MAX_STRAY_IDEOGRAPHS = 3

_IDEOGRAPHS = "\u3040-\u30ff\u4e00-\u9fff"
_IDEOGRAPH = re.compile(f"[{_IDEOGRAPHS}]")
_WORD = re.compile(rf"[{_IDEOGRAPHS}]|[^\W\d_{_IDEOGRAPHS}]+")
_DATA_CHARACTERS = re.compile(r"[\d_=<>{}\[\]()/\\*$%@#+\"]|\w\.\w")
_SENTENCE_ENDS = (".", "!", "?", "。", "！", "？")
_SONG = re.compile(r"lyric|\b(?:songs?|poem|chant|letra|paroles|songtext)\b|歌[词詞]|가사|текст песни", re.IGNORECASE)
_TAG_LIST = re.compile(r"(?:tags?|tagged|labels|categories|filed under|标签|標籤|分类)\b", re.IGNORECASE)
# Function words and fillers: common in prose and songs, rare in keyword lists.
_FUNCTION_WORDS = frozenset(
    """the a an and or but if of as at by on with from is are was were be been am do don does it its this that these
    i me my you your we us our he she his her they them not no yes so all can will has have had what when s t m ll re
    la na da oh ah ooh hey yeah ha true false none null der die das und ist ich du nicht le les et je tu est que el
    los y yo mi te se eu não il che и не я ты что""".split()  # noqa: SIM905
) | frozenset("的了是我你您他她们这那就也都和与啊啦呀哈のはがをにでとてたい")
_PREPOSITIONS = frozenset({"in", "for", "to", "near", "de", "en", "em", "di", "в"})  # common in keyword lists too
# UI words, which a normal list repeats in the links or cells of each entry.
_UI_WORDS = frozenset(
    """more read view see details continue reading download link click here edit reply next page pdf html add cart now
    supported mehr plus más mais далее""".split()  # noqa: SIM905
) | frozenset("更多详情查看阅读")
_NEVER_KEYWORDS = _FUNCTION_WORDS | _PREPOSITIONS | _UI_WORDS
_SPAM_WORDS = re.compile(
    r"\b(?:cheap\w*|buy|(?-i:best)|discounts?|deals?|affordable|for sale|near me|casinos?|viagra|cialis|payday|porn|"
    r"betting|replica|escorts?)\b|便宜|哪家好|最好|价格|多少钱|厂家|批发|优惠|低价|博彩|赌场|娱乐城|百家乐|六合彩|"
    r"代开|代孕",
    re.IGNORECASE,  # but "Best" is mostly the name of an award
)
_MIN_SPAM_WORDS = 3


class _Phrase(NamedTuple):
    words: tuple[str, ...]
    repeats: int

    def __str__(self) -> str:
        return ("" if _IDEOGRAPH.match(self.words[0]) else " ").join(self.words)

    def is_compound(self) -> bool:
        """Decide whether the phrase has several terms. A single term recurs in any text on its subject."""
        return len(self.words) >= (4 if _IDEOGRAPH.match(self.words[0]) else 2)


def stuffing_reason(title: str, blocks: list[Block]) -> str | None:
    """Return the reason why the page's text looks keyword-stuffed, or None."""
    # Only code has line feeds.
    texts = [text for block in blocks if len(text := block.text) >= _MIN_LENGTH // 3 and "\n" not in text]
    sentences = " ".join([text[:_WINDOW_LENGTH] for text in texts[:6] if text.endswith(_SENTENCE_ENDS)])
    long = [text for text in texts if len(text) >= _MIN_LENGTH or not text.isascii()]
    # Stuffing usually comes last. Earlier texts are checked only if they pass a cheap prefilter.
    found = describe_repetition(
        chain(long[-2:], [sentences[:_WINDOW_LENGTH]], filter(_has_repeated_substring, long[:-2][:_MAX_TEXTS]))
    )
    return f"it {found}" if found and not _SONG.search(title) else None


def describe_repetition(texts: Iterable[str]) -> str | None:
    """Describe an overused phrase in `texts` as 'repeats ...', or return None.

    Only a limited amount is checked, so pass the most likely texts first.
    """
    windows = (window for text in texts for window in _windows(text))
    suspects = filter(_has_low_variety, islice(windows, _MAX_WINDOWS))
    for window in islice(suspects, _MAX_FULL_CHECKS):
        words = _WORD.findall(window.lower())
        if phrase := _overused_phrase(window, words):
            unit = "characters" if _IDEOGRAPH.match(phrase.words[0]) else "words"
            return f'repeats "{phrase}" {phrase.repeats} times within {len(words)} {unit}'
    return None


def has_spam_words(text: str) -> bool:
    """Decide whether `text` has several words typical of commercial spam."""
    return len(_SPAM_WORDS.findall(text)) >= _MIN_SPAM_WORDS


def _has_repeated_substring(text: str) -> bool:
    """Decide whether any of a few substrings near the end of `text` recurs often. This is the cheapest test."""
    end = text[-_WINDOW_LENGTH:]
    count = end.count
    if not end.isascii() and _is_unspaced(end):
        return (
            max(count(end[-4:-2]), count(end[-9:-7]), count(end[-15:-13]), count(end[-22:-20])) > _MIN_SUBSTRING_REPEATS
        )
    return (
        max(count(end[-9:-4]), count(end[-19:-14]), count(end[-33:-28]), count(end[-46:-41])) > _MIN_SUBSTRING_REPEATS
    )


def _is_unspaced(text: str) -> bool:
    return not text.isascii() and len(_IDEOGRAPH.findall(text[-12:])) > _MAX_STRAY_IDEOGRAPHS


def _windows(text: str) -> Iterator[str]:
    """Yield windows at the end, start and middle of `text`, as far as its length allows."""
    scale = 3 if _is_unspaced(text) else 1
    size = _WINDOW_LENGTH // scale
    if len(text) >= _MIN_LENGTH // scale and not _TAG_LIST.match(text):
        yield text[-size:]
        if len(text) > 1.3 * size:
            yield text[:size]
        if len(text) > 2.5 * size:
            yield text[(len(text) - size) // 2 :][:size]


def _has_low_variety(window: str) -> bool:
    words = window if _is_unspaced(window) else window.replace(",", " ").split()
    return len(set(words)) < _MAX_VARIETY * len(words)


def _overused_phrase(window: str, words: list[str]) -> _Phrase | None:
    counts = Counter(words)
    keywords = {word for word, count in counts.items() if count >= _MIN_KEYWORD_REPEATS} - _NEVER_KEYWORDS
    keywords = {word for word in keywords if len(word) > 2 or not word.isascii()}
    repeats = max([counts[word] for word in keywords], default=0)
    if repeats < _MIN_PROSE_REPEATS or len(_DATA_CHARACTERS.findall(window)) > _MAX_DATA_SHARE * len(window):
        return None
    phrase = _commonest_phrase(words, keywords)
    if sum(counts[word] for word in _FUNCTION_WORDS.intersection(counts)) > _MAX_LIST_FUNCTION_WORD_SHARE * len(words):
        return phrase if _is_stuffed_in_prose(phrase, words) else None
    share = sum(counts[word] for word in keywords) / (len(words) - sum(counts[word] for word in _PREPOSITIONS))
    if repeats >= _MIN_LIST_REPEATS and share >= _MIN_LIST_SHARE:
        is_loop = len(counts) <= _MAX_LOOP_VARIETY * len(words) and not _DATA_CHARACTERS.search(window)
        # A legitimate list of parks or schools also repeats part of their names, but capitalised.
        is_not_proper_name = str(phrase).islower() and window.count(str(phrase)) >= _MIN_LIST_REPEATS
        is_term = phrase.is_compound() and is_not_proper_name and not _DATA_CHARACTERS.search(window)
        if is_loop or is_term or has_spam_words(window):
            return phrase
    return phrase if has_spam_words(window) and _is_stuffed_in_prose(phrase, words) else None


def _commonest_phrase(words: list[str], keywords: set[str]) -> _Phrase:
    """Return the sequence of distinct keywords that covers the most text."""
    phrases: Counter[tuple[str, ...]] = Counter()
    for start in range(len(words)):
        phrase: tuple[str, ...] = ()
        for word in words[start : start + _MAX_PHRASE_WORDS]:
            if word not in keywords or word in phrase:
                break
            phrase += (word,)
            phrases[phrase] += 1
    return _Phrase(*max(phrases.items(), key=lambda item: (item[1] >= _MIN_PROSE_REPEATS, len(item[0]) * item[1])))


def _is_stuffed_in_prose(phrase: _Phrase, words: list[str]) -> bool:
    """Decide whether the phrase recurs in varied contexts, unlike a refrain or a boilerplate sentence."""
    length = len(phrase.words)
    if not phrase.is_compound() or phrase.repeats < max(_MIN_PROSE_REPEATS, _MIN_PROSE_SHARE * len(words) / length):
        return False
    starts = [start for start in range(len(words)) if tuple(words[start : start + length]) == phrase.words]
    before = {tuple(words[max(start - 2, 0) : start]) for start in starts}
    after = {tuple(words[start + length : start + length + 2]) for start in starts}
    return min(len(before), len(after)) >= _MIN_CONTEXT_VARIETY * len(starts)

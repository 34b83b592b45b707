"""Selection and highlighting of the passage that best shows why a page matches."""

import unicodedata
from collections.abc import Callable, Mapping, Sequence
from itertools import islice

import regex

from silkline.search.query import Term
from silkline.search.results import Snippet
from silkline.search.words import FOLDED, UNSPACED, UNSPACED_RUN, is_in_word
from silkline.text import one_line

Stemmer = Callable[[set[str]], Mapping[str, str]]

SNIPPET_LENGTH = 220  # characters
_LEAD_LENGTH = 60
_MAX_TEXT_LENGTH = 1_000_000
_MAX_MATCHES = 500  # per term
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--{UNSPACED}]"
_SENTENCE_START = regex.compile(r"\n|[.!?] |[。！？]")


def snippets(texts: Sequence[str], terms: Sequence[Term], stem: Stemmer) -> list[Snippet]:
    """Return a snippet for each text. `stem` must be the index's own stemmer, so highlights agree with matches."""
    phrases = [[_fold(token) for token in term.tokens] for term in terms]
    stems = stem({token for phrase in phrases for token in phrase})
    patterns = [_pattern(phrase, stems) for phrase in phrases]
    texts = [_single_spaced(text[:_MAX_TEXT_LENGTH]) for text in texts]
    found = [
        [list(islice(pattern.finditer(folded, overlapped=True), _MAX_MATCHES)) for pattern in patterns]
        for folded in map(_fold, texts)
    ]
    stems = {**stems, **stem({word for page in found for term in page for each in term for word in each.groups()})}
    wanted = [[stems.get(token) for token in phrase if not UNSPACED_RUN.match(token)] for phrase in phrases]
    return [
        _snippet(
            text,
            sorted(
                (*each.span(), term)
                for term, occurrences in enumerate(page)
                for each in occurrences
                if list(map(stems.get, each.groups())) == wanted[term]
            ),
        )
        for text, page in zip(texts, found, strict=True)
    ]


def _pattern(tokens: list[str], stems: Mapping[str, str]) -> regex.Pattern[str]:
    """Compile a pattern for every inflection of the tokens, with a group for each word. It may match other words."""
    pieces = []
    for token, following in zip(tokens, [*tokens[1:], ""], strict=True):
        if UNSPACED_RUN.match(token):
            pieces.append(token[0] if following else token)  # bigrams overlap
            continue
        stem = stems.get(token, token)
        shared = stem[:-1] if len(stem) > 2 and stem.endswith(("e", "i", "bl")) else stem  # hoping, city, capability
        start = regex.escape(shared if token.startswith(shared) else token[:1])
        ending = f"{_LETTER}{{0,{len(token) + 12}}}" if len(token) > 2 else ""
        # The look behind comes second, since a pattern that starts with plain text is searched for much faster.
        pieces.append(f"({start}(?<!{_LETTER}{start}){ending})(?!{_LETTER})")
    return regex.compile(r"[\W_]{0,20}".join(pieces), regex.VERSION1)


def _snippet(text: str, matches: list[tuple[int, int, int]]) -> Snippet:
    """Build a snippet from matches, each a (start, end, term index)."""
    first = _best_window_start(matches)
    start = _passage_start(text, first)
    end = min(start + SNIPPET_LENGTH, len(text))
    if end < len(text) and (space := text.rfind(" ", end - 20, end + 1)) > first:  # not in mid-word
        end = space
    lead = "… " if start and text[start - 1] != "\n" else ""
    shift = len(lead) - start
    spans: list[tuple[int, int]] = []
    for left, right in ((left + shift, min(right, end) + shift) for left, right, _ in matches if start <= left < end):
        if spans and left <= spans[-1][1]:
            left, right = spans[-1][0], max(right, spans.pop()[1])
        spans.append((left, right))
    return Snippet(lead + text[start:end].replace("\n", " ") + (" …" if end < len(text) else ""), spans)


def _best_window_start(matches: list[tuple[int, int, int]]) -> int:
    """Return the start of the first window with the most distinct terms."""
    best, best_count, stop = 0, 0, 0
    for index, (start, _, _) in enumerate(matches):
        while stop < len(matches) and matches[stop][0] < start + SNIPPET_LENGTH - _LEAD_LENGTH - 20:
            stop += 1
        if (count := len({term for _, _, term in matches[index:stop]})) > best_count:
            best, best_count = start, count
    return best


def _passage_start(text: str, first: int) -> int:
    """Return where the snippet starts: at a sentence shortly before the first match, or else at a word."""
    if first <= _LEAD_LENGTH:
        return 0
    if sentence := _SENTENCE_START.search(text, first - _LEAD_LENGTH, first):
        return sentence.end()
    return text.find(" ", first - _LEAD_LENGTH, first) + 1 or first - _LEAD_LENGTH // 2


def _single_spaced(text: str) -> str:
    return "\n".join(filter(None, map(one_line, text.split("\n"))))


def _fold(text: str) -> str:
    """Fold case and accents, keeping every character at its offset."""
    return (text if text.isascii() else text.translate(_FOLD_TABLE)).lower()


class _FoldTable(dict[int, str]):
    def __missing__(self, code: int) -> str:
        character = chr(code)
        base = FOLDED.get(character) or unicodedata.normalize("NFKD", character)[0]
        folded = base if base.isascii() or character in FOLDED else character
        return self.setdefault(code, folded if character.isascii() or is_in_word(character) else " ")


_FOLD_TABLE = _FoldTable()

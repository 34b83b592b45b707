"""The search query parser. There are no syntax errors: anything that is not an operator is treated as words."""

import re
from dataclasses import dataclass, field
from datetime import date
from itertools import pairwise
from typing import NamedTuple

from silkline.model.urls import parse
from silkline.search.words import STOP_WORDS, UNSPACED_RUN, bigrams, split_words
from silkline.text import one_line

MAX_QUERY_LENGTH = 1000  # characters
MAX_TERMS = 32

_MAX_PAIRS = 8
_QUOTES = str.maketrans(dict.fromkeys("“”„«»「」＂", '"'))
_PIECE = re.compile(r'(?P<minus>(?<!\S)-(?=[^\s-]))?(?:"(?P<quoted>[^"]*)"?|(?P<bare>[^\s"]+))')
_DATE = re.compile(r"(\d{4})(?:[-/](\d\d?)(?:[-/](\d\d?))?)?")
_LANGUAGE = re.compile(r"([a-z]{2,3})(?:[-_][a-z\d]+)*")
_QUESTION_WORD = re.compile(
    "有?哪些|为什么|為什麼|是?什[么麼]|怎[么麼][样樣]?|如何|[吗嗎呢]$|は?(?:いつ|どこ|なぜ)$|ですか$"
)
_PARTICLE = re.compile("[的了和与與及是在のはがをにでともへや]")


class Term(NamedTuple):
    """A sequence of tokens that must be adjacent."""

    tokens: tuple[str, ...]

    @property
    def is_prefix(self) -> bool:
        """Whether the term is a single character of an unspaced script, which matches as a bigram prefix."""
        return len(self.tokens) == 1 and _is_lone_character(self.tokens[0])


@dataclass(slots=True)
class Filter:
    """Site and language conditions. A page passes if it matches any of the sites and any of the languages."""

    sites: list[str] = field(default_factory=list)  # site keys; subdomains match too
    languages: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Query:
    """A parsed search query."""

    required: list[list[Term]] = field(default_factory=list)  # a page must have a term from each list
    excluded: list[list[Term]] = field(default_factory=list)  # a page with all terms of a list is excluded
    words: list[str] = field(default_factory=list)  # the non-negated words in order, including stop words
    only: Filter = field(default_factory=Filter)
    without: Filter = field(default_factory=Filter)
    after: str | None = None  # the first day, in ISO 8601
    before: str | None = None  # the day after the last

    @property
    def is_empty(self) -> bool:
        return self == Query()

    @property
    def terms(self) -> list[Term]:
        """The distinct terms that contribute to the score."""
        return list(dict.fromkeys(term for choice in self.required for term in choice))

    @property
    def pairs(self) -> list[tuple[Term, Term]]:
        """Pairs of consecutive terms, which earn a proximity bonus."""
        return list(pairwise(term for term in self.terms if not term.is_prefix))[:_MAX_PAIRS]

    @property
    def as_phrase(self) -> Term | None:
        """All the words as one phrase in the order typed, or None if there is only one token."""
        phrase = _phrase(self.words)[:1]
        return phrase[0] if phrase and len(phrase[0].tokens) > 1 else None


def parse_query(text: str) -> Query:
    query, stop_words = Query(), []
    pieces = list(_PIECE.finditer(one_line(text[:MAX_QUERY_LENGTH]).translate(_QUOTES)))
    allows_operator = after_or = False
    for piece, following in zip(pieces, [*(each["bare"] for each in pieces[1:]), None], strict=False):
        negated, bare = bool(piece["minus"]), piece["bare"]
        if bare in ("OR", "AND") and allows_operator and not negated and piece is not pieces[-1]:
            after_or = bare == "OR"
            continue
        is_filter = bool(bare and _read_filter(query, bare, negated=negated))
        words = [] if is_filter else split_words(bare or piece["quoted"])
        if words and negated:
            query.excluded.append(_phrase(words))
        elif words and after_or:
            first, *rest = _phrase(words)
            query.required[-1].append(first)
            query.required += [[term] for term in rest]
        elif bare and len(words) == 1 and words[0] in STOP_WORDS and not (_is_acronym(bare) or following == "OR"):
            stop_words.append([Term((words[0],))])
        elif words:
            query.required += _unquoted_terms(words) if bare else [[term] for term in _phrase(words)]
        query.words += [] if negated else words
        allows_operator, after_or = bool(words and query.required) and not negated, False
    query.required = _limit_terms(query.required or stop_words)
    query.excluded = _limit_terms(query.excluded)
    return query


def _read_filter(query: Query, piece: str, *, negated: bool) -> bool:
    """Add `piece` to the query if it is a filter such as `site:`; return whether it is one."""
    name, _, value = piece.lower().partition(":")
    side = query.without if negated else query.only
    if name == "site" and value and (url := parse(value if "://" in value else f"http://{value.lstrip('*.')}")):
        side.sites.append(url.site)
    elif name in ("lang", "language") and (language := _LANGUAGE.fullmatch(value)):
        side.languages.append(language[1])
    elif name in ("after", "before") and (day := _first_day(value)):
        if (name == "after") != negated:
            query.after = max(day, query.after or day)
        else:
            query.before = min(day, query.before or day)
    else:
        return False
    return True


def _first_day(text: str) -> str | None:
    found = _DATE.fullmatch(text)
    try:
        return date(*map(int, found.groups("1"))).isoformat() if found else None
    except ValueError:
        return None


def _phrase(words: list[str]) -> list[Term]:
    """Return the words as one phrase term.

    A final single character of an unspaced script becomes a second term, because the index may have it only as the
    start of a bigram.
    """
    tokens: list[str] = []
    for word in words:
        tokens += [*bigrams(word), word[-1]] if UNSPACED_RUN.match(word) else [word]
    last = []
    if tokens and _is_lone_character(tokens[-1]):
        character = tokens.pop()
        last = [Term((character,))] if words[-1] == character else []
    return [Term(tuple(tokens[:MAX_TERMS])), *last] if tokens else last


def _unquoted_terms(words: list[str]) -> list[list[Term]]:
    """Return the required terms for words typed without spaces. `pg_dump` is a phrase, but Chinese is many words."""
    if not any(map(UNSPACED_RUN.match, words)):
        return [_phrase(words)]
    keywords = [part for word in words for part in _QUESTION_WORD.split(word) if part] or words
    return [choice for word in keywords for choice in _bigram_choices(word)]


def _bigram_choices(word: str) -> list[list[Term]]:
    """Require each character to match in a bigram with either neighbour, since word boundaries are unknown."""
    pairs = [Term((pair,)) for pair in bigrams(word)] if UNSPACED_RUN.match(word) else []
    if not pairs:
        return [[Term((word,))]]
    return [pairs[max(index - 1, 0) : index + 1] for index, each in enumerate(word) if not _PARTICLE.match(each)] or [
        pairs
    ]


def _limit_terms(lists: list[list[Term]]) -> list[list[Term]]:
    kept: list[list[Term]] = []
    for terms in lists:
        if terms not in kept and (remaining := MAX_TERMS - sum(map(len, kept))):
            kept.append(terms[:remaining])
    return kept


def _is_acronym(piece: str) -> bool:
    return len(piece) > 1 and piece.isupper() and piece not in ("OR", "AND")


def _is_lone_character(token: str) -> bool:
    return len(token) == 1 and UNSPACED_RUN.match(token) is not None

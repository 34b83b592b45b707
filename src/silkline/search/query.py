"""What a person has typed, as a query. Nothing is a syntax error: what has no other meaning is words."""

import re
from dataclasses import dataclass, field
from datetime import date
from itertools import pairwise
from typing import NamedTuple

from silkline.model.urls import parse
from silkline.search.words import STOP_WORDS, UNSPACED_RUN, bigrams, split_words
from silkline.text import one_line

LONGEST_QUERY = 1000  # characters
MOST_TERMS = 32

_MOST_PAIRS = 8
_QUOTES = str.maketrans(dict.fromkeys("“”„«»「」＂", '"'))
_PIECE = re.compile(r'(?P<minus>(?<!\S)-(?=[^\s-]))?(?:"(?P<quoted>[^"]*)"?|(?P<bare>[^\s"]+))')
_DATE = re.compile(r"(\d{4})(?:[-/](\d\d?)(?:[-/](\d\d?))?)?")
_LANGUAGE = re.compile(r"([a-z]{2,3})(?:[-_][a-z\d]+)*")
_QUESTION_WORD = re.compile(
    "有?哪些|为什么|為什麼|是?什[么麼]|怎[么麼][样樣]?|如何|[吗嗎呢]$|は?(?:いつ|どこ|なぜ)$|ですか$"
)
_PARTICLE = re.compile("[的了和与與及是在のはがをにでともへや]")


class Term(NamedTuple):
    """Tokens that must follow each other."""

    tokens: tuple[str, ...]

    @property
    def is_prefix(self) -> bool:
        """A lone character is the start of a bigram."""
        return len(self.tokens) == 1 and _is_lone_character(self.tokens[0])


@dataclass(slots=True)
class Filter:
    """A page passes if it has any one of the sites, and any one of the languages."""

    sites: list[str] = field(default_factory=list)  # their keys; subdomains count
    languages: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Query:
    required: list[list[Term]] = field(default_factory=list)  # a page has a term of each list
    excluded: list[list[Term]] = field(default_factory=list)  # and of none of these does it have all
    words: list[str] = field(default_factory=list)  # those that are wanted, in order, with the stop words
    only: Filter = field(default_factory=Filter)
    without: Filter = field(default_factory=Filter)
    after: str | None = None  # the first day, in ISO 8601
    before: str | None = None  # the day after the last

    @property
    def is_empty(self) -> bool:
        return self == Query()

    @property
    def terms(self) -> list[Term]:
        """Those that score."""
        return list(dict.fromkeys(term for choice in self.required for term in choice))

    @property
    def pairs(self) -> list[tuple[Term, Term]]:
        """Neighbours, which earn a bonus where they are near each other."""
        return list(pairwise(term for term in self.terms if not term.is_prefix))[:_MOST_PAIRS]

    @property
    def as_phrase(self) -> Term | None:
        """All the words as they were typed, if there are several."""
        phrase = _phrase(self.words)[:1]
        return phrase[0] if phrase and len(phrase[0].tokens) > 1 else None


def parse_query(text: str) -> Query:
    query, stop_words = Query(), []
    pieces = list(_PIECE.finditer(one_line(text[:LONGEST_QUERY]).translate(_QUOTES)))
    may_join = joins = False
    for piece, following in zip(pieces, [*(each["bare"] for each in pieces[1:]), None], strict=False):
        negated, bare = bool(piece["minus"]), piece["bare"]
        if bare in ("OR", "AND") and may_join and not negated and piece is not pieces[-1]:
            joins = bare == "OR"
            continue
        is_filter = bool(bare and _read_filter(query, bare, negated=negated))
        words = [] if is_filter else split_words(bare or piece["quoted"])
        if words and negated:
            query.excluded.append(_phrase(words))
        elif words and joins:
            first, *rest = _phrase(words)
            query.required[-1].append(first)
            query.required += [[term] for term in rest]
        elif bare and len(words) == 1 and words[0] in STOP_WORDS and not (_is_acronym(bare) or following == "OR"):
            stop_words.append([Term((words[0],))])
        elif words:
            query.required += _loose(words) if bare else [[term] for term in _phrase(words)]
        query.words += [] if negated else words
        may_join, joins = bool(words and query.required) and not negated, False
    query.required = _bounded(query.required or stop_words)
    query.excluded = _bounded(query.excluded)
    return query


def _read_filter(query: Query, piece: str, *, negated: bool) -> bool:
    """Whether the piece is a filter. If so, the query now has it."""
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
    """One term. A lone character at the end is a second, as no token in the index need equal it."""
    tokens: list[str] = []
    for word in words:
        tokens += [*bigrams(word), word[-1]] if UNSPACED_RUN.match(word) else [word]
    last = []
    if tokens and _is_lone_character(tokens[-1]):
        character = tokens.pop()
        last = [Term((character,))] if words[-1] == character else []
    return [Term(tuple(tokens[:MOST_TERMS])), *last] if tokens else last


def _loose(words: list[str]) -> list[list[Term]]:
    """Words that were typed without a space between them. `pg_dump` is a phrase, but Chinese is many words."""
    if not any(map(UNSPACED_RUN.match, words)):
        return [_phrase(words)]
    asked = [part for word in words for part in _QUESTION_WORD.split(word) if part] or words
    return [choice for word in asked for choice in _cover(word)]


def _cover(word: str) -> list[list[Term]]:
    """Nothing shows where a word ends, so each character must be found with one of its neighbours."""
    pairs = [Term((pair,)) for pair in bigrams(word)] if UNSPACED_RUN.match(word) else []
    if not pairs:
        return [[Term((word,))]]
    return [pairs[max(at - 1, 0) : at + 1] for at, each in enumerate(word) if not _PARTICLE.match(each)] or [pairs]


def _bounded(lists: list[list[Term]]) -> list[list[Term]]:
    kept: list[list[Term]] = []
    for terms in lists:
        if terms not in kept and (room := MOST_TERMS - sum(map(len, kept))):
            kept.append(terms[:room])
    return kept


def _is_acronym(piece: str) -> bool:
    return len(piece) > 1 and piece.isupper() and piece not in ("OR", "AND")


def _is_lone_character(token: str) -> bool:
    return len(token) == 1 and UNSPACED_RUN.match(token) is not None

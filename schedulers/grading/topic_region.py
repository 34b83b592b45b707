"""Whether a page belongs to a region, by its domain, its language tag and the places that it names."""

import re
from collections.abc import Sequence
from functools import cache
from urllib.parse import urlsplit

from silkline.plugins import PageText
from silkline.schedulers.grading.phrase_matching import Phrases, fold

# Each sign is the chance that it alone is right.
_DOMAIN, _TAG, _OWN_LANGUAGE, _IN_TITLE, _MENTION = 0.9, 0.8, 0.6, 0.8, 0.3
_TEMPLATE_TAG, _TEMPLATE_TAG_SIGN = "en-us", 0.3  # templates say so wherever they are used
_MOST_COUNTRIES = 8  # a language that is official in more says little about where a page is from
_NAMING_LANGUAGES = ("en", "zh", "zh_Hant")
_DOMAINS = {"uk": "GB", "gov": "US", "mil": "US", "edu": "US"}
_SOLD_WORLDWIDE = frozenset({"ai", "cc", "co", "fm", "io", "ly", "me", "tv"})
_OTHER_NAMES = {"US": ("USA", "U.S.", "United States of America"), "GB": ("UK", "Britain", "Great Britain")}
_TAG_COUNTRY = re.compile(r"[a-z]{2,3}(?:[-_][a-z]{4})?[-_]([a-z]{2})(?![a-z-])", re.I)


def language_of(tag: str) -> str:
    return re.split("[-_]", tag.strip().lower())[0]


class Region:
    """A name that is not a country's is a place, which only a page's words can show."""

    def __init__(self, places: Sequence[str], languages: Sequence[str] = ()) -> None:
        naming = (*_NAMING_LANGUAGES, *map(language_of, languages))
        codes = {place: _country_code(place.strip(), naming) for place in places}
        self.countries = frozenset(filter(None, codes.values()))
        names = [place for place, code in codes.items() if not code]
        for country in sorted(self.countries):
            spoken = (*naming, *_official_languages(country))
            names += [_country_names(language).get(country, "") for language in spoken]
            names += _OTHER_NAMES.get(country, ())
        self.names = Phrases(names, inflected=False)
        self._own_languages = {language for country in self.countries for language in _own_languages(country)}

    def has_domain_of(self, url: str) -> bool:
        return _domain_country(url) in self.countries

    def match(self, page: PageText) -> float:
        """From 0 to 1."""
        tag = (page.language or "").lower()
        by_domain, by_tag = _domain_country(page.url), _tag_country(tag)
        doubt = (1 - _MENTION) ** sum(self.names.counts(fold(page.text)))
        if self.names.occur_in(fold(page.title)):
            doubt *= 1 - _IN_TITLE
        if by_domain in self.countries:
            doubt *= 1 - _DOMAIN
        if _tag_country(urlsplit(page.url).path[1:]) in self.countries:
            doubt *= 1 - _TAG
        elif by_tag in self.countries:
            doubt *= 1 - (_TEMPLATE_TAG_SIGN if tag == _TEMPLATE_TAG else _TAG)
        elif not (by_domain or by_tag) and language_of(tag) in self._own_languages:
            doubt *= 1 - _OWN_LANGUAGE
        return 1 - doubt


def _domain_country(url: str) -> str | None:
    finish_reason = (urlsplit(url).hostname or "").rstrip(".").rpartition(".")[2]
    is_country = len(finish_reason) == 2 and finish_reason.isalpha() and finish_reason not in _SOLD_WORLDWIDE
    return _DOMAINS.get(finish_reason) or (finish_reason.upper() if is_country else None)


def _tag_country(text: str) -> str | None:
    found = _TAG_COUNTRY.match(text)
    return found[1].upper() if found else None


def _country_code(place: str, languages: Sequence[str]) -> str | None:
    if place.upper() in _country_names("en"):
        return place.upper()
    names = [(code, name) for code, others in _OTHER_NAMES.items() for name in others]
    names += [pair for language in languages for pair in _country_names(language).items()]
    return next((code for code, name in names if fold(name) == fold(place)), None)


@cache
def _country_names(language: str) -> dict[str, str]:
    from babel import Locale, UnknownLocaleError

    try:
        territories = Locale.parse(language).territories
    except (UnknownLocaleError, ValueError):
        return {}
    return {code: name for code, name in territories.items() if code.isalpha()}  # continents have numbers


def _official_languages(country: str) -> tuple[str, ...]:
    from babel.languages import get_official_languages

    return get_official_languages(country, de_facto=True)


def _own_languages(country: str) -> list[str]:
    """Those whose pages are most likely from this country, as Japanese ones are from Japan."""
    from babel.core import get_global

    return [
        language
        for language in _official_languages(country)
        if get_global("likely_subtags").get(language, "").endswith(f"_{country}")
        and sum(language in _official_languages(other) for other in _country_names("en")) <= _MOST_COUNTRIES
    ]

"""Estimates whether a page belongs to a region, from its domain, its language tag and the places that it names."""

import re
from collections.abc import Sequence
from functools import cache
from urllib.parse import urlsplit

from silkline.plugins import PageText
from silkline.schedulers.grading.phrase_matching import PhraseMatcher, fold

# The probability that each signal is right on its own. They are combined as a noisy OR.
_P_DOMAIN, _P_TAG, _P_OWN_LANGUAGE, _P_IN_TITLE, _P_MENTION = 0.9, 0.8, 0.6, 0.8, 0.3
_TEMPLATE_TAG, _P_TEMPLATE_TAG = "en-us", 0.3  # site templates declare it wherever they are used
_MAX_COUNTRIES = 8  # a language that is official in more says little about where a page is from
_NAMING_LANGUAGES = ("en", "zh", "zh_Hant")
_TLD_COUNTRIES = {"uk": "GB", "gov": "US", "mil": "US", "edu": "US"}
_GENERIC_COUNTRY_TLDS = frozenset({"ai", "cc", "co", "fm", "io", "ly", "me", "tv"})
_OTHER_NAMES = {"US": ("USA", "U.S.", "United States of America"), "GB": ("UK", "Britain", "Great Britain")}
_TAG_COUNTRY = re.compile(r"[a-z]{2,3}(?:[-_][a-z]{4})?[-_]([a-z]{2})(?![a-z-])", re.I)


def language_of(tag: str) -> str:
    """Return the primary language of a tag: "en" for "en-GB"."""
    return re.split("[-_]", tag.strip().lower())[0]


class RegionMatcher:
    """Matches pages against countries and other places. A place that is not a country is matched only by name."""

    def __init__(self, places: Sequence[str], languages: Sequence[str] = ()) -> None:
        naming = (*_NAMING_LANGUAGES, *map(language_of, languages))
        codes = {place: _country_code(place.strip(), naming) for place in places}
        self.countries = frozenset(filter(None, codes.values()))
        names = [place for place, code in codes.items() if not code]
        for country in sorted(self.countries):
            spoken = (*naming, *_official_languages(country))
            names += [_country_names(language).get(country, "") for language in spoken]
            names += _OTHER_NAMES.get(country, ())
        self.names = PhraseMatcher(names, inflected=False)
        self._own_languages = {language for country in self.countries for language in _own_languages(country)}

    def has_domain_of(self, url: str) -> bool:
        return _domain_country(url) in self.countries

    def match(self, page: PageText) -> float:
        """Return how well the page matches the region, from 0 to 1."""
        tag = (page.language or "").lower()
        by_domain, by_tag = _domain_country(page.url), _tag_country(tag)
        p_elsewhere = (1 - _P_MENTION) ** sum(self.names.counts(fold(page.text)))
        if self.names.matches_any(fold(page.title)):
            p_elsewhere *= 1 - _P_IN_TITLE
        if by_domain in self.countries:
            p_elsewhere *= 1 - _P_DOMAIN
        if _tag_country(urlsplit(page.url).path[1:]) in self.countries:
            p_elsewhere *= 1 - _P_TAG
        elif by_tag in self.countries:
            p_elsewhere *= 1 - (_P_TEMPLATE_TAG if tag == _TEMPLATE_TAG else _P_TAG)
        elif not (by_domain or by_tag) and language_of(tag) in self._own_languages:
            p_elsewhere *= 1 - _P_OWN_LANGUAGE
        return 1 - p_elsewhere


def _domain_country(url: str) -> str | None:
    tld = (urlsplit(url).hostname or "").rstrip(".").rpartition(".")[2]
    is_country = len(tld) == 2 and tld.isalpha() and tld not in _GENERIC_COUNTRY_TLDS
    return _TLD_COUNTRIES.get(tld) or (tld.upper() if is_country else None)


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
    """Return the languages whose pages most likely come from this country, as Japanese ones come from Japan."""
    from babel.core import get_global

    return [
        language
        for language in _official_languages(country)
        if get_global("likely_subtags").get(language, "").endswith(f"_{country}")
        and sum(language in _official_languages(other) for other in _country_names("en")) <= _MAX_COUNTRIES
    ]

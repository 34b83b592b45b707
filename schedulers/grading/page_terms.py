"""A page as a bag of weighted terms."""

from functools import lru_cache
from heapq import nlargest
from math import log
from operator import itemgetter

from silkline.plugins import PageText
from silkline.schedulers.grading.page_sample import SAMPLE_SIDE, excerpt
from silkline.schedulers.grading.phrase_matching import fold, path_words, terms

_TITLE_REPEATS = 3
_MOST_TERMS = 400


@lru_cache(maxsize=3 * SAMPLE_SIDE)  # each refit reads the whole sample again
def page_terms(page: PageText) -> dict[str, float]:
    """Do not change the result: it is shared."""
    text = " ".join([*[page.title] * _TITLE_REPEATS, path_words(page.url), excerpt(page).text])
    commonest = nlargest(_MOST_TERMS, terms(fold(text)).items(), key=itemgetter(1))
    return {term: 1 + log(count) if count > 1 else 1.0 for term, count in commonest}

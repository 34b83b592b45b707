"""Made-up words that are as unevenly common as real ones."""

import numpy as np

from tests.support.local_web import words

VOCABULARY = np.array(list(dict.fromkeys(words("vocabulary", 80_000).split())), dtype=object)
STOP_WORDS = 40  # the commonest words, which a title or a query would do without
_ZIPF = np.cumsum(1 / np.arange(1, len(VOCABULARY) + 1))


def drawn(random: np.random.Generator, count: int, skip: int = 0) -> list[str]:
    """Words by Zipf's law, leaving out the `skip` commonest."""
    return list(VOCABULARY[np.searchsorted(_ZIPF, random.uniform(_ZIPF[skip - 1] if skip else 0, _ZIPF[-1], count))])


def paragraph(random: np.random.Generator, sentences: int) -> str:
    ends = np.cumsum(random.integers(8, 28, sentences)).tolist()
    text = drawn(random, ends[-1])
    return " ".join(" ".join(text[start:end]).capitalize() + "." for start, end in zip([0, *ends], ends, strict=False))

"""The link scorer of a crawl with no topic. It runs in every default crawl, so it is plain arithmetic."""

from collections.abc import Sequence

from silkline.plugins import PendingLink
from silkline.schedulers.grading.odds import weighted_by_standing

_HOPE, _HOPE_FETCHES = 0.9, 3  # high, so that a pattern that was never tried soon is
_PER_STEP = 0.93  # near pages first, and an endless chain of good-looking pages cannot keep the lead


def yield_weight(fetches: int, value: float, depth: int) -> float:
    """`value` is how many of the pattern's `fetches` gave a new, good page."""
    return (value + _HOPE * _HOPE_FETCHES) / (fetches + _HOPE_FETCHES) * _PER_STEP**depth


class PatternYield:
    """A link is worth what others of its URL pattern have given. The counts are all that it learns."""

    def score(self, links: Sequence[PendingLink]) -> list[float]:
        return [
            weighted_by_standing(yield_weight(link.pattern_fetches, link.pattern_value, link.depth), link.standing)
            for link in links
        ]

    def explain(self, link: PendingLink) -> list[str]:
        record = f"{link.pattern_value:.0f} of {link.pattern_fetches} URLs like it gave a new, good page"
        ranked = [] if round(link.standing, 1) == 1 else [f"its standing in the link graph is {link.standing:.1f}"]
        return [
            record if link.pattern_fetches else "no URL like it has been fetched yet",
            f"depth {link.depth}",
            *ranked,
        ]

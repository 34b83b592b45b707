"""The link scorer of a crawl with no topic. It runs in every default crawl, so it uses only plain arithmetic."""

from collections.abc import Sequence

from silkline.plugins import PendingLink
from silkline.schedulers.grading.odds import weighted_by_standing

_PRIOR_YIELD, _PRIOR_FETCHES = 0.9, 3  # optimistic, so that a new pattern is soon tried
_DEPTH_DISCOUNT = 0.93  # shallow pages go first, and an endless chain of promising pages cannot keep the lead


def yield_weight(fetches: int, value: float, depth: int) -> float:
    """Return a pattern's smoothed yield, discounted by depth. `value` counts the fetches of new, good pages."""
    return (value + _PRIOR_YIELD * _PRIOR_FETCHES) / (fetches + _PRIOR_FETCHES) * _DEPTH_DISCOUNT**depth


class PatternYield:
    """Scores a link by the yield of its URL pattern. It has no state besides the pattern's stored counts."""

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

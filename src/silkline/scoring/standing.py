"""How far a ranking moves a link's grade and a page's next visit."""

from math import log

from silkline.scoring.odds import chance, log_odds

_MOST_SWAY = 8.0  # standings run into the thousands, and links are easily made; what pages give must count for more


def sway(standing: float) -> float:
    """A factor: 1 for an ordinary page or link."""
    return min(max(standing, 1 / _MOST_SWAY), _MOST_SWAY)


def swayed(weight: float, standing: float) -> float:
    """A weight from 0 to 1, with its odds multiplied. Twice the standing is about one level."""
    return weight if standing == 1 else chance(log_odds(weight) + log(sway(standing)))

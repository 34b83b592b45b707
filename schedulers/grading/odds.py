"""Chances and their logarithmic odds."""

from math import log, tanh

_NEAREST = 1e-6  # to 0 or 1


def chance(log_odds: float) -> float:
    return (1 + tanh(log_odds / 2)) / 2  # the logistic function, in a form that cannot overflow


def log_odds(chance: float) -> float:
    chance = min(max(chance, _NEAREST), 1 - _NEAREST)
    return log(chance / (1 - chance))


_MOST_SWAY = 8.0  # standings run into the thousands, and links are easily made; what pages give must count for more


def sway(standing: float) -> float:
    """A factor: 1 for an ordinary page or link."""
    return min(max(standing, 1 / _MOST_SWAY), _MOST_SWAY)


def swayed(weight: float, standing: float) -> float:
    """A weight from 0 to 1, with its odds multiplied. Twice the standing is about one level."""
    return weight if standing == 1 else chance(log_odds(weight) + log(sway(standing)))

"""Chances and their logarithmic odds."""

from math import log, tanh

from silkline.schedulers.standings import standing_factor

_NEAREST = 1e-6  # to 0 or 1


def chance(log_odds: float) -> float:
    return (1 + tanh(log_odds / 2)) / 2  # the logistic function, in a form that cannot overflow


def log_odds(chance: float) -> float:
    chance = min(max(chance, _NEAREST), 1 - _NEAREST)
    return log(chance / (1 - chance))


def weighted_by_standing(weight: float, standing: float) -> float:
    """A weight from 0 to 1, with its odds multiplied. Twice the standing is about one level."""
    return weight if standing == 1 else chance(log_odds(weight) + log(standing_factor(standing)))

"""Converts between probabilities and log-odds."""

from math import log, tanh

from silkline.schedulers.standings import standing_factor

_EPSILON = 1e-6  # keeps a probability away from 0 and 1


def sigmoid(log_odds: float) -> float:
    return (1 + tanh(log_odds / 2)) / 2  # the logistic function, in a form that cannot overflow


def logit(probability: float) -> float:
    probability = min(max(probability, _EPSILON), 1 - _EPSILON)
    return log(probability / (1 - probability))


def weighted_by_standing(weight: float, standing: float) -> float:
    """Scale the odds of a weight from 0 to 1 by the link's standing. Twice the standing is about one level."""
    return weight if standing == 1 else sigmoid(logit(weight) + log(standing_factor(standing)))

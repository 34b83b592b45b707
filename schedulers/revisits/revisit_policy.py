"""The default revisit policy: a page is due when its CHK score has reached the price of a request."""

from math import inf, log, sqrt

from silkline.plugins import VisitedPage

_HUB_WEIGHT = 2.0  # a page that is missing is worse than one that is stale


class ChkPolicy:
    """CHK = probability of change x importance x how long the fresh copy is likely to last.

    With a visit every t seconds, the probability is about rate x t, at most 1. The copy lasts until the next visit or
    the next change, so for t or 1 / rate, whichever is less. CHK only rises with t, so the moment at which it reaches
    the price is worked out once, and no page has to be scored again while it waits. The price is an ordinary page's
    CHK after the usual interval.

    A hub's new links add up and do not go stale, so for a hub neither factor has a ceiling.
    """

    def interval(self, page: VisitedPage) -> float:
        if page.usual_interval is None:
            return log(2) / page.change_rate  # by then the page has more likely changed than not
        if page.importance <= 0:
            return inf
        price = page.usual_rate * page.usual_interval**2
        interval = sqrt(price / (page.importance * page.change_rate))
        if page.is_hub:
            return interval / sqrt(_HUB_WEIGHT)
        # CHK stops rising at importance / rate. A page that falls short of the price there changes too fast to be kept
        # fresh. It is delayed by that shortfall, not dropped, since the estimate may be wrong or the rate may fall.
        shortfall = price * page.change_rate / page.importance
        return interval * max(1.0, shortfall)

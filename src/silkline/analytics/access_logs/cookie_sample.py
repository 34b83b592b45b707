"""Whether the cookie that was taken from a log behaves like a visitor's id."""

from silkline.analytics.access_logs.log_lines import Request

_SAMPLED = 10_000  # views
_FEWEST_TO_TELL = 50
_CLIENTS_OF_ONE_VISITOR = 5  # a phone changes its address, but most visitors keep theirs


class CookieSample:
    """Holds cookies against clients, which are addresses with user agents."""

    def __init__(self) -> None:
        self._views = 0
        self._cookies: set[int] = set()
        self._clients: set[int] = set()

    def add(self, view: Request) -> None:
        if view.cookie and self._views < _SAMPLED:
            self._views += 1
            self._cookies.add(hash(view.cookie))
            self._clients.add(hash((view.address, view.agent)))

    def doubt(self) -> str | None:
        """What is wrong with the cookie, as the end of a sentence."""
        cookies, clients = len(self._cookies), len(self._clients)
        if self._views < _FEWEST_TO_TELL:
            return None
        if clients > _CLIENTS_OF_ONE_VISITOR * cookies:
            return "is shared by many addresses, so that different people count as one visitor"
        if cookies > 0.9 * self._views and clients < cookies / 2:
            return "changes with nearly every request, so that each view counts as a new visitor"
        return None

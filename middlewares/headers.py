"""The user agent, and the crawl file's own headers."""

from scrapy import Request
from scrapy.crawler import Crawler

from silkline.rules.scope import Scope
from silkline.runtime.component import Component, lease_of

_ACCEPT = "text/html,application/xhtml+xml,*/*;q=0.8"
_HOLD_NO_SECRET = frozenset({"Accept", "Accept-Language", "Cache-Control", "Dnt", "From", "Referer"})


class HeaderMiddleware(Component):
    """Any other header may be a credential, so it goes only to sites that the crawl file names."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._scope = Scope(self.worker.crawl_file.options.scope)

    def process_request(self, request: Request) -> None:
        policy, site = self.policy(request), lease_of(request).url.site
        named = site in self.worker.seeds.sites or self._scope.lists(site)
        given = {name: value for name, value in policy.crawl_headers.items() if named or name in _HOLD_NO_SECRET}
        request.headers.update({"Accept": _ACCEPT, **given, **policy.network.headers, "User-Agent": policy.user_agent})

"""Request headers: the user agent, and those set in the crawl file."""

from scrapy import Request

from silkline.fetching.component import Component
from silkline.fetching.request_meta import ANONYMOUS, BROWSER, lease_of
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.expansion import Scope
from silkline.rules.seed_survey import SeedSurvey

_ACCEPT = "text/html,application/xhtml+xml,*/*;q=0.8"
_NON_SECRET_HEADERS = frozenset({"Accept", "Accept-Language", "Cache-Control", "Dnt", "From", "Referer"})


class HeaderMiddleware(Component):
    """Adds User-Agent, Accept and the crawl file's headers to a request.

    Credentials are sent only to sites that the crawl file names, and over plain HTTP only where the seeds use it.
    """

    def __init__(self, crawl_file: CrawlFile, seeds: SeedSurvey) -> None:
        self._crawl_file = crawl_file
        self._seeds = seeds
        self._scope = Scope(crawl_file.options.scope)

    def process_request(self, request: Request) -> None:
        policy, url, seeds = self._crawl_file.policy(lease_of(request).site), lease_of(request).url, self._seeds
        https_seed, http_seed = seeds.on_site(url, tls=True), seeds.on_site(url, tls=False)
        is_named = https_seed or http_seed or self._scope.names_explicitly(url.site)
        headers = (
            policy.crawl_headers if is_named else _without_secrets(policy.crawl_headers)
        ) | policy.network.headers
        headers |= policy.login.all_headers() if policy.login else {}
        if request.meta.get(ANONYMOUS) or not (url.has_tls or http_seed or (seeds.any_without_tls and not https_seed)):
            headers = _without_secrets(headers)
        for name, value in {"Accept": _ACCEPT, **headers}.items():
            request.headers.setdefault(name, value)  # headers set by a page's script take precedence
        request.headers["User-Agent"] = f"{request.meta.get(BROWSER, '')} {policy.user_agent}".lstrip()


def _without_secrets(headers: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in headers.items() if name in _NON_SECRET_HEADERS}

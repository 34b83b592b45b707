"""Request headers: the user agent, and those set in the crawl file."""

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from silkline.fetching.component import Component
from silkline.fetching.request_meta import ANONYMOUS, BROWSER, attempt_of, url_of
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.expansion import Scope
from silkline.rules.policy import SitePolicy
from silkline.rules.seed_survey import SeedSurvey

_ACCEPT = "text/html,application/xhtml+xml,*/*;q=0.8"
_NON_SECRET_HEADERS = frozenset({"Accept", "Accept-Language", "Cache-Control", "Dnt", "From", "Referer"})
_SCRAPY_USER_AGENT = "scrapy.downloadermiddlewares.useragent.UserAgentMiddleware"


class HeaderMiddleware(Component):
    """Adds User-Agent and the crawl file's other headers that are no secret, unless the request has them.

    It stands in for Scrapy's UserAgentMiddleware. A project that disables that one wants to choose the user agent, so
    the headers that it leaves unset are then added last, by CredentialMiddleware.
    """

    def __init__(self, crawler: Crawler, crawl_file: CrawlFile) -> None:
        if (_SCRAPY_USER_AGENT, None) in crawler.settings["DOWNLOADER_MIDDLEWARES"].items():
            raise NotConfigured
        self._crawl_file = crawl_file

    def process_request(self, request: Request) -> None:
        if url := url_of(request):
            _add_public_headers(request, self._crawl_file.policy(url.site))


class CredentialMiddleware(Component):
    """Adds the crawl file's secret headers to an attempt.

    They are sent only to sites that the crawl file names, and over plain HTTP only where the seeds use it.
    """

    def __init__(self, crawl_file: CrawlFile, seeds: SeedSurvey) -> None:
        self._crawl_file = crawl_file
        self._seeds = seeds
        self._scope = Scope(crawl_file.options.scope)

    def process_request(self, request: Request) -> None:
        attempt, seeds = attempt_of(request), self._seeds
        url, policy = attempt.url, self._crawl_file.policy(attempt.url.site)
        if "User-Agent" not in request.headers or "Accept" not in request.headers:
            _add_public_headers(request, policy)
        if request.meta.get(ANONYMOUS) or not (policy.crawl_headers or policy.network.headers or policy.login):
            return
        https_seed, http_seed = seeds.on_site(url, tls=True), seeds.on_site(url, tls=False)
        if url.has_tls or http_seed or (seeds.any_without_tls and not https_seed):
            is_named = https_seed or http_seed or self._scope.names_explicitly(url.site)
            headers = (policy.crawl_headers if is_named else {}) | _site_headers(policy)
            attempt.headers |= {name: value for name, value in headers.items() if name not in request.headers}


def _site_headers(policy: SitePolicy) -> dict[str, str]:
    return policy.network.headers | (policy.login.all_headers() if policy.login else {})


def _add_public_headers(request: Request, policy: SitePolicy) -> None:
    """Headers that a page's script, a callback or a middleware has set take precedence."""
    for name, value in ({"Accept": _ACCEPT} | policy.crawl_headers | _site_headers(policy)).items():
        if name in _NON_SECRET_HEADERS:
            request.headers.setdefault(name, value)
    request.headers.setdefault("User-Agent", f"{request.meta.get(BROWSER, '')} {policy.user_agent}".lstrip())

"""Proxy selection."""

from contextlib import suppress
from ipaddress import ip_network
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

from scrapy import Request

from silkline.fetching.component import Component
from silkline.fetching.request_meta import attempt_of
from silkline.model.addresses import literal_address
from silkline.model.fetches import NoPage
from silkline.model.links import Retry, State
from silkline.model.urls import Url, proxy_url
from silkline.rules.crawl_file import CrawlFile


class ProxyMiddleware(Component):
    """Chooses a proxy: `meta["proxy"]`, `network.proxy`, or that of http_proxy, https_proxy, all_proxy and no_proxy."""

    def __init__(self, crawl_file: CrawlFile) -> None:
        self._crawl_file = crawl_file
        self._variables: dict[str, str] = getproxies_environment()

    def process_request(self, request: Request) -> None:
        attempt = attempt_of(request)
        if "proxy" not in request.meta:
            configured = self._crawl_file.policy(attempt.url.site).network.proxy
            attempt.proxy = configured or self._from_environment(attempt.url)
        elif chosen := request.meta["proxy"]:
            attempt.proxy = proxy_url(chosen)
            if attempt.proxy is None:
                raise NoPage(State.FAILED, 'its meta["proxy"] is not an http or https URL', Retry.NEXT_RUN)

    def _from_environment(self, url: Url) -> str | None:
        scheme, _, authority = url.origin.partition("://")
        proxy = self._variables.get(scheme) or self._variables.get("all")
        if not proxy or proxy_bypass_environment(authority, self._variables) or self._in_exempt_range(url.host):
            return None
        if usable := proxy_url(proxy):
            return usable
        # A direct connection could reveal an address that the user meant to hide.
        raise NoPage(State.FAILED, "the proxy in the environment is not an http or https URL", Retry.NEXT_RUN)

    def _in_exempt_range(self, host: str) -> bool:
        """Check the host against no_proxy's ranges, such as 10.0.0.0/8, which the standard library ignores."""
        if address := literal_address(host):
            for entry in self._variables.get("no", "").split(","):
                if literal_address(entry.strip().partition("/")[0]):
                    with suppress(ValueError):
                        if address in ip_network(entry.strip(), strict=False):
                            return True
        return False

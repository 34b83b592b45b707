"""Blocks requests to private, loopback and link-local addresses."""

import asyncio
import socket
import time
from ipaddress import ip_address, ip_network

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CannotResolveHostError

from silkline.fetching.component import Component
from silkline.fetching.request_meta import attempt_of
from silkline.fetching.shutdown import Shutdown
from silkline.model.addresses import Address, Network, literal_address, may_reach
from silkline.model.fetches import NoPage
from silkline.model.links import Retry, State
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.seed_survey import SeedSurvey
from silkline.threads import ThreadPool

_DNS_THREADS = 32
_DNS_TTL_SECONDS = 300.0
_MAX_CACHED_HOSTS = 10_000


class AddressGuardMiddleware(Component):
    """Resolves a request's host, and refuses private addresses other than a seed's or those in `network.allow`.

    The download handler connects only to the addresses checked here, which prevents DNS rebinding.
    """

    def __init__(self, crawler: Crawler, crawl_file: CrawlFile, seeds: SeedSurvey, shutdown: Shutdown) -> None:
        self._crawl_file = crawl_file
        self._seeds = seeds
        self._shutdown = shutdown
        self._threads = ThreadPool("dns", _DNS_THREADS)
        self._dns_cache: dict[str, tuple[float, list[Address]]] = {}
        self._seed_ranges: list[Network] | None = None
        crawler.signals.connect(self._threads.close, signals.spider_closed)

    async def process_request(self, request: Request) -> None:
        attempt = attempt_of(request)
        url, through_proxy = attempt.url, bool(attempt.proxy)
        try:
            addresses = await self._resolve(url.host)
        except CannotResolveHostError:
            if through_proxy:  # behind a proxy, often only the proxy can resolve names
                return
            raise
        if not self._seeds.on_host(url.host):
            allowed = self._crawl_file.policy(url.site).network.allow
            refused = [address for address in addresses if not may_reach(address, allowed)]
            if refused:
                seed_ranges = await self._addresses_of_seeds()
                refused = [address for address in refused if not may_reach(address, seed_ranges)]
            addresses = [address for address in addresses if address not in refused]
            if refused and (through_proxy or not addresses):  # a proxy could pick any of them
                reason = f"{refused[0]} is a private address; list it under network.allow to reach it"
                raise NoPage(State.SKIPPED, reason, Retry.ON_EDIT)
        attempt.addresses = addresses

    async def _resolve(self, host: str) -> list[Address]:
        expires, addresses = self._dns_cache.get(host, (0.0, []))
        if expires < time.monotonic():
            if literal := literal_address(host):
                addresses = [literal]
            else:
                async with self._shutdown.interruptible():
                    addresses = await self._threads.run(_look_up, host)
            if len(self._dns_cache) >= _MAX_CACHED_HOSTS:
                self._dns_cache.clear()
            self._dns_cache[host] = time.monotonic() + _DNS_TTL_SECONDS, addresses
        return addresses

    async def _addresses_of_seeds(self) -> list[Network]:
        """Return the seeds' addresses, which may be reached under other host names too."""
        if self._seed_ranges is None:
            hosts = self._seeds.first_hosts
            results = await asyncio.gather(*map(self._resolve, hosts), return_exceptions=True)
            self._seed_ranges = [ip_network(each) for result in results if isinstance(result, list) for each in result]
        return self._seed_ranges


def _look_up(host: str) -> list[Address]:
    try:
        results = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise CannotResolveHostError(f"the name {host} was not found") from None
    return list(dict.fromkeys(ip_address(result[4][0]) for result in results))

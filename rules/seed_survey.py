"""A compact summary of a crawl's seeds, at eight bytes per host."""

from array import array
from bisect import bisect_left
from hashlib import sha256
from itertools import islice

from silkline.model.urls import Url
from silkline.rules.crawl_file import CrawlFile

_MAX_FIRST_HOSTS = 100


class SeedSurvey:
    """The count, digest and hosts of the seeds, gathered in one pass that also validates the seed files."""

    def __init__(self, crawl_file: CrawlFile) -> None:
        self._crawl_file = crawl_file
        self.count = 0
        self.first_hosts: set[str] = set()
        self.any_without_tls = False
        self._trusted_hosts: set[str] = set()
        digest, host_hashes = sha256(), array("q")
        for url in crawl_file.seeds():
            digest.update(url.key.to_bytes(8, signed=True))
            self.count += 1
            host_hash = hash((url.host, url.has_tls))
            if not host_hashes or host_hashes[-1] != host_hash:
                host_hashes.append(host_hash)
            if len(self.first_hosts) < _MAX_FIRST_HOSTS:
                self.first_hosts.add(url.host)
            self.any_without_tls |= not url.has_tls
        self._host_hashes = array("q", sorted(host_hashes))
        self.digest = digest.hexdigest()

    def trust(self, host: str) -> None:
        """Let `host` be reached as a seed's may be, since the user named it in `start()` or on the command line."""
        self._trusted_hosts.add(host)

    def on_host(self, host: str) -> bool:
        """Decide whether any seed is on `host`, or the user has otherwise named it."""
        return host in self._trusted_hosts or self._has(host, tls=True) or self._has(host, tls=False)

    def on_site(self, url: Url, *, tls: bool) -> bool:
        """Decide whether the site of `url` has an https seed (`tls=True`) or an http seed (`tls=False`)."""
        bare = url.host.removeprefix("www.")
        return self._has(bare, tls=tls) or self._has(f"www.{bare}", tls=tls)

    def starts_with(self, count: int, digest: str | None) -> bool:
        """Decide whether an earlier seed list, given by its count and digest, is a prefix of this one."""
        if count >= self.count:
            return digest == self.digest
        prefix = sha256()
        for url in islice(self._crawl_file.seeds(), count):
            prefix.update(url.key.to_bytes(8, signed=True))
        return digest == prefix.hexdigest()

    def _has(self, host: str, *, tls: bool) -> bool:
        host_hash = hash((host, tls))
        position = bisect_left(self._host_hashes, host_hash)
        return position < len(self._host_hashes) and self._host_hashes[position] == host_hash

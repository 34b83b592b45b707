"""What a crawl needs to know of its seeds, in eight bytes a host."""

from array import array
from bisect import bisect_left
from hashlib import sha256
from itertools import islice

from silkline.model.urls import Url
from silkline.rules.crawl_file import CrawlFile

_FIRST_HOSTS = 100


class SeedSurvey:
    """One pass over the seeds, which also finds any mistake in their files."""

    def __init__(self, crawl_file: CrawlFile) -> None:
        self._crawl_file = crawl_file
        self.count = 0
        self.first_hosts: set[str] = set()
        self.any_without_tls = False
        digest, marks = sha256(), array("q")
        for url in crawl_file.seeds():
            digest.update(url.key.to_bytes(8, signed=True))
            self.count += 1
            mark = hash((url.host, url.has_tls))
            if not marks or marks[-1] != mark:
                marks.append(mark)
            if len(self.first_hosts) < _FIRST_HOSTS:
                self.first_hosts.add(url.host)
            self.any_without_tls |= not url.has_tls
        self._marks = array("q", sorted(marks))
        self.digest = digest.hexdigest()

    def on_host(self, host: str) -> bool:
        return self._has(host, tls=True) or self._has(host, tls=False)

    def on_site(self, url: Url, *, tls: bool) -> bool:
        """Whether some seed on the site of `url` is https, or else whether one is http."""
        bare = url.host.removeprefix("www.")
        return self._has(bare, tls=tls) or self._has(f"www.{bare}", tls=tls)

    def begin_with(self, count: int, digest: str | None) -> bool:
        """Whether an earlier list of seeds is still there, at the start of this one."""
        if count >= self.count:
            return digest == self.digest
        start = sha256()
        for url in islice(self._crawl_file.seeds(), count):
            start.update(url.key.to_bytes(8, signed=True))
        return digest == start.hexdigest()

    def _has(self, host: str, *, tls: bool) -> bool:
        mark = hash((host, tls))
        position = bisect_left(self._marks, mark)
        return position < len(self._marks) and self._marks[position] == mark

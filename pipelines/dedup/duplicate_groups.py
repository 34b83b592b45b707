"""Groups duplicates into clusters around each original, and finds sites that mirror each other."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import combinations
from typing import NamedTuple

from silkline.model.fingerprints import Duplicate, Kind
from silkline.model.urls import split

_MIN_SHARED_PAGES, _MIN_MIRRORED_SHARE = 3, 0.5
_MAX_SITES_PAIRED = 30


class Mirror(NamedTuple):
    """Two sites that have many pages in common."""

    sites: tuple[str, str]
    pages: int  # the number of pages in common
    share: float  # of the smaller site's pages


def clusters_of(duplicates: Iterable[Duplicate]) -> dict[str, list[Duplicate]]:
    """Group duplicates by the page at the end of their chain of originals, largest cluster first."""
    by_id = {duplicate.id: duplicate for duplicate in duplicates}
    clusters = defaultdict(list)
    for duplicate in by_id.values():
        root = duplicate.original
        while root in by_id:
            root = by_id[root].original
        clusters[root].append(duplicate)
    return dict(sorted(clusters.items(), key=lambda cluster: -len(cluster[1])))


def mirrors_of(duplicates: Iterable[Duplicate], pages: Mapping[str, int]) -> list[Mirror]:
    """Return the pairs of sites that mirror each other. `pages` holds each site's page count."""
    shared: Counter[tuple[str, str]] = Counter()
    for root, copies in clusters_of(each for each in duplicates if each.kind is not Kind.PARTIAL).items():
        sites = list(dict.fromkeys(split(url).site for url in (root, *(copy.id for copy in copies))))
        pairs = combinations(sites, 2) if len(sites) <= _MAX_SITES_PAIRED else ((sites[0], each) for each in sites[1:])
        shared.update((min(pair), max(pair)) for pair in pairs)
    mirrors = (Mirror(pair, count, count / min(pages[site] for site in pair)) for pair, count in shared.most_common())
    return [mirror for mirror in mirrors if mirror.pages >= _MIN_SHARED_PAGES and mirror.share >= _MIN_MIRRORED_SHARE]

"""Which sites a crawl may enter."""

from silkline.model.urls import enclosing_domains


class Scope:
    """`entries` are those of the crawl file: "seeds", "web" and site keys."""

    def __init__(self, entries: list[str]) -> None:
        self.follows_seeds = "seeds" in entries
        self.is_web = "web" in entries
        self._domains = frozenset(entries) - {"seeds", "web"}
        self.seed_sites: set[str] = set()  # the seeds' own, and those that they redirect to

    def holds(self, site: str) -> bool:
        return self.is_web or (self.follows_seeds and site in self.seed_sites) or self.lists(site)

    def lists(self, site: str) -> bool:
        return bool(self._domains) and not self._domains.isdisjoint(enclosing_domains(site))

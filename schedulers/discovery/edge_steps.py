"""The steps of recording that follow the edges of fetched links."""

from collections.abc import Sequence

from silkline.model.fetches import Fetch, Outcome
from silkline.model.links import State
from silkline.recording import Batch, FetchResult
from silkline.rules.expansion import Scope
from silkline.schedulers.discovery.routes import Discovery, Findings
from silkline.stores.store import Transaction


class EdgeSteps:
    """Follows an ordinary page's edges when it is committed, and all others when they are settled.

    Commits run side by side. Some edges need settling's one order: a redirect can widen the scope, a listing has dates,
    and a link that is graded by its parents must not be leased before it has its grade.
    """

    def __init__(self, discovery: Discovery, scope: Scope) -> None:
        self._discovery = discovery
        self._scope = scope

    def filter_fetches(self, fetches: Sequence[Fetch], *, only_ordinary: bool) -> None:
        """Run the link filters on the edges that the coming commit will follow."""
        due = (each for each in fetches if not each.is_inconclusive)
        due = (each for each in due if not only_ordinary or self._is_ordinary(each.outcome))
        self._discovery.run_filters((each.lease.link, each.outcome.edges) for each in due if each.lease.link)

    def filter_results(self, results: Sequence[FetchResult]) -> None:
        """Run the link filters on the edges that settling will follow."""
        self._discovery.run_filters((each.link, each.outcome.edges) for each in results if not each.are_edges_followed)

    def open_sites(self, transaction: Transaction, batch: Batch) -> None:
        """Open, in one statement, the sites that recording the batch may change."""
        keys = {key for fetch in batch.fetches for key in (fetch.lease.site, fetch.lease.queue_site)}
        keys |= {result.link.url.site for result in batch.results}
        outcomes = [each.outcome for each in batch.fetches]
        outcomes += [each.outcome for each in batch.results if not each.are_edges_followed]
        keys |= {edge.url.site for each in outcomes for edge in each.edges if self._discovery.may_change(edge)}
        transaction.sites.open(keys)
        if self._scope.follows_seeds:  # another worker may have followed a seed there
            self._scope.seed_sites.update(key for key in keys if transaction.sites[key].seeded)

    def follow_ordinary(self, transaction: Transaction, batch: Batch) -> None:
        """Follow the edges of ordinary pages, and note the rejections that another worker may just have outdated."""
        results = [each for each in batch.results if self._is_ordinary(each.outcome)]
        for result in results if self._scope.follows_seeds else ():
            sites = {edge.url.site for edge in result.outcome.edges}
            result.sites_out_of_scope = [site for site in sites if not self._scope.contains(site)]
        traps = self._follow(transaction, results).traps
        for result in results:
            result.traps = list(traps.get(result.link.id, ()))

    def follow_own_requests(self, transaction: Transaction, batch: Batch) -> None:
        """Follow the links that the callbacks of own requests have added."""
        fetched = ((each.lease.link, each.outcome.edges) for each in batch.fetches)
        if found := {link: edges for link, edges in fetched if link and link.request and edges}:
            self._discovery.follow(transaction, found)

    def follow_the_rest(self, transaction: Transaction, batch: Batch) -> None:
        self._follow(transaction, [each for each in batch.results if not each.are_edges_followed])

    def recheck_scope(self, transaction: Transaction, batch: Batch) -> None:
        """Judge a page's edges again if a site came into scope while its commit was rejecting the links to it."""
        rejected = {site for result in batch.results for site in result.sites_out_of_scope}
        if rejected and (seeded := transaction.sites.seeded_among(rejected)):
            self._scope.seed_sites |= seeded
            late = (each.link.id for each in batch.results if not seeded.isdisjoint(each.sites_out_of_scope))
            self._discovery.judge_again(transaction, late)

    def _is_ordinary(self, outcome: Outcome) -> bool:
        return not (self._discovery.updates_known_links or outcome.listing or outcome.state is State.REDIRECTED)

    def _follow(self, transaction: Transaction, results: Sequence[FetchResult]) -> Findings:
        found = {each.link: each.outcome.edges for each in results if each.outcome.replaces_edges}
        findings = self._discovery.follow(transaction, found) if found else Findings({}, {})
        for result in results:
            result.are_edges_followed, result.new_links = True, findings.new_links.get(result.link.id, ())
        return findings

"""Handles redirects that lead back to an earlier URL: cookie gates, and sites that respell a URL.

A cookie gate is a URL that sets a cookie and then redirects back to the page that was requested.
"""

from silkline.model.links import Edge, Link, Retry, State
from silkline.recording import Batch
from silkline.rules.expansion import Expansion
from silkline.stores import transitions
from silkline.stores.store import Transaction


def follow_redirects_back(expansion: Expansion, transaction: Transaction, batch: Batch) -> None:
    """Queue again the links that the batch's redirects lead back to."""
    for result in batch.results:
        link, edges = result.link, result.outcome.edges
        if result.outcome.state is State.REDIRECTED and expansion.judge(link, edges[0]).accepted:
            _follow_back(transaction, link, edges[0], set_cookies=result.set_cookies)


def reopen_cookie_gates(transaction: Transaction, batch: Batch) -> None:
    """Queue again each cookie gate that a check was redirected to, since its cookie has expired."""
    for fetch in batch.inconclusive:
        if fetch.lease.link and fetch.outcome.state is State.REDIRECTED:
            target = fetch.outcome.edges[0].url
            gate = transaction.links.by_url([target]).get(target.key)
            if gate and gate.state is State.REDIRECTED and gate.retry is Retry.AS_GATE:
                _requeue(transaction, gate, (fetch.lease.link.url.key,), target.href, gate.retry)


def _follow_back(transaction: Transaction, link: Link, edge: Edge, *, set_cookies: bool) -> None:
    """Requeue the links that may succeed on another fetch, given that `link` has just redirected along `edge`."""
    via = (*link.via, link.url.key)
    target = transaction.links.by_url([edge.url])[edge.url.key]
    comes_back = edge.url.key in via
    if target.state is State.REDIRECTED and (comes_back or target.retry is Retry.AS_GATE):
        _requeue(transaction, target, via, edge.url.href, target.retry)
    if link.retry is Retry.AS_GATE or (set_cookies and comes_back and target.id != link.id):
        _open_gate(transaction, link, target.url.site)


def _open_gate(transaction: Transaction, gate: Link, site: str) -> None:
    """Mark a gate, and requeue every link that redirected to it: it leads back to one, but its cookie serves all."""
    transaction.links.apply([transitions.update(gate, retry=Retry.AS_GATE)])
    for link in transaction.link_scans.redirected_on(site, to=gate):
        _requeue(transaction, link, (*link.via, link.url.key, gate.url.key), link.url.href, None)


def _requeue(transaction: Transaction, link: Link, via: tuple[int, ...], url: str, retry: Retry | None) -> None:
    transaction.sites.open([link.url.site])
    transaction.links.apply([transitions.requeue_redirected(link, via, url) | transitions.update(link, retry=retry)])

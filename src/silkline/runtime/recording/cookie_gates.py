"""Redirects that come back: cookie gates, and sites that respell a URL."""

from silkline.links import Edge, Link, Retry, State
from silkline.stores.links import via_column
from silkline.stores.store import Transaction


def follow_redirect_back(transaction: Transaction, link: Link, edge: Edge, *, set_cookies: bool) -> None:
    """`link` has just redirected along `edge`. Queue again whatever that makes worth another fetch."""
    via = (*link.via, link.url.key)
    target = transaction.links.by_url([edge.url])[edge.url.key]
    comes_back = edge.url.key in via
    if target.state is State.REDIRECTED and (comes_back or target.retry is Retry.AS_GATE):
        _queue(transaction, target, via, url=edge.url.href, retry=target.retry)
    if link.retry is Retry.AS_GATE or (set_cookies and comes_back and target.id != link.id):
        _open_gate(transaction, link, target.url.site)


def reopen_gate(transaction: Transaction, link: Link, edge: Edge) -> None:
    """A check of `link` was sent along `edge`. If that leads to a gate, its cookie has run out."""
    gate = transaction.links.by_url([edge.url]).get(edge.url.key)
    if gate and gate.state is State.REDIRECTED and gate.retry is Retry.AS_GATE:
        _queue(transaction, gate, (link.url.key,), url=edge.url.href, retry=gate.retry)


def _open_gate(transaction: Transaction, gate: Link, site: str) -> None:
    """A gate leads back to one page, but its cookie serves all that were sent to it."""
    transaction.links.change([(gate, {"retry": Retry.AS_GATE})])
    for link in transaction.links.redirected_on(site, to=gate):
        _queue(transaction, link, (*link.via, link.url.key, gate.url.key))


def _queue(transaction: Transaction, link: Link, via: tuple[int, ...], **columns: object) -> None:
    transaction.sites.open([link.url.site])
    transaction.links.queue_again([link], via=via_column(via), **columns)

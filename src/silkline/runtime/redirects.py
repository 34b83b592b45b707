"""Following the redirects that the store has recorded."""

from silkline.links import MOST_REDIRECTS, Link, State
from silkline.stores.store import Transaction
from silkline.urls import Url


def link_behind(transaction: Transaction, url: Url) -> Link | None:
    """The link at the end of any redirects from `url`. None if the crawl does not know it, or they never end."""
    for _ in range(MOST_REDIRECTS + 1):
        link = transaction.links.by_url([url]).get(url.key)
        if not (link and link.state is State.REDIRECTED and (edges := transaction.edges.leaving([link.id])[link.id])):
            return link
        url = edges[0].url
    return None

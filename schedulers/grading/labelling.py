"""Stores a user's correction of whether a page is on topic, from `silkline label` or the dashboard."""

from silkline.errors import NotStored
from silkline.model.pages import GONE, ON_TOPIC
from silkline.model.urls import Url
from silkline.schedulers.grading.page_sample import pack_page
from silkline.schedulers.grading.topic_judge import text_of
from silkline.stores import transitions
from silkline.stores.example_table import Example, ExampleOrigin
from silkline.stores.store import Store


def label(store: Store, url: Url, *, relevant: bool) -> str:
    """Mark a stored page as on or off topic. Return the page's URL, which differs from `url` if that redirects."""
    return store.with_retries(lambda: _save_correction(store, url, relevant=relevant))


def _save_correction(store: Store, url: Url, *, relevant: bool) -> str:
    with store.read() as transaction:
        link = transaction.link_behind_redirects(url)
        found = transaction.pages.by_id([link.id]) if link else []
    if not found:
        raise NotStored(f"{url.href} is not a stored page. To teach the topic with it, add it to topic.examples.")
    if found[0].page.is_media or GONE in found[0].page.labels:
        raise NotStored(f"{url.href} is a media file or is gone, so it cannot teach the topic.")
    with store.write() as transaction:
        link = found[0].link
        transaction.sites.open([link.url.site])
        transaction.examples.add(
            [Example(link.url.key, ExampleOrigin.CORRECTION, relevant, pack_page(text_of(found[0].page)))]
        )
        transaction.pages.set_relevance([(found[0], float(relevant))])
        transaction.links.apply([transitions.update(link, value=float(relevant))])
        transaction.sites[link.url.site].harvested += relevant - ((found[0].page.relevance or 0) >= ON_TOPIC)
        transaction.crawl.mark_corrected()
    return link.url.href

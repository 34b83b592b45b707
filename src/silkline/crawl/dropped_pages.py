"""Offers the pages that the user's Scrapy components have dropped to those components again, once they change."""

import inspect
import logging
from hashlib import sha256

from scrapy.settings import BaseSettings
from scrapy.utils.conf import build_component_list
from scrapy.utils.misc import load_object
from scrapy.utils.python import global_object_name

from silkline.stores import transitions
from silkline.stores.store import Store

logger = logging.getLogger(__name__)

_COMPONENT_SETTINGS = ("ITEM_PIPELINES", "SPIDER_MIDDLEWARES", "DOWNLOADER_MIDDLEWARES")


def components_digest(settings: BaseSettings) -> str:
    """Hash the user's pipelines and middlewares: their names, their order, and the source of their modules."""
    digest = sha256()
    for name in _COMPONENT_SETTINGS:
        for component in map(load_object, build_component_list(settings[name])):
            digest.update(f"{name} {global_object_name(component)} {_module_source(component)}".encode())
    return digest.hexdigest()


def offer_dropped_pages_again(store: Store, digest: str) -> None:
    """Requeue the dropped links if `digest` is not that of the last worker's components."""

    def requeue() -> int:
        with store.write() as transaction:
            if transaction.crawl.components_digest() == digest:
                return 0
            dropped = transaction.link_scans.dropped()
            transaction.sites.open(link.url.site for link in dropped)
            # Another worker may have requeued them while this one waited for their sites.
            dropped = list(set(dropped).intersection(transaction.link_scans.dropped())) if dropped else []
            transaction.links.apply(map(transitions.requeue, dropped))
            transaction.crawl.save_components_digest(digest)
            return len(dropped)

    if count := store.with_retries(requeue):
        logger.info("The pipelines or middlewares have changed: fetching the %d URLs that they dropped again.", count)


def _module_source(component: object) -> str:
    module = inspect.getmodule(component)
    try:
        return inspect.getsource(module) if module else ""
    except (OSError, TypeError):  # it was defined in a notebook, or compiled
        return ""

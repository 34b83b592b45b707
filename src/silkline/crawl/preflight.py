"""Checks that a crawl could start on this machine, without opening a store or sending a request."""

from random import Random

from silkline.middlewares.rendering.installation import require_browser
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.plugin_loader import (
    load_document_readers,
    load_link_filters,
    load_listeners,
    load_page_sinks,
    load_revisit_policy,
)
from silkline.schedulers.grading.learning import LinkLearner


def require_all_parts(crawl_file: CrawlFile) -> None:
    """Raise UsageError if the browser, a plugin or a topic example is missing or invalid."""
    require_browser(crawl_file)
    for load in (load_link_filters, load_page_sinks, load_listeners, load_document_readers, load_revisit_policy):
        load(crawl_file)
    LinkLearner(crawl_file, Random())  # builds the link scorer and the classifier, and reads the topic's examples

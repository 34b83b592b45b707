"""Finding out, without a store or a request, whether a crawl could start on this machine."""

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
    """Raises UsageError for a browser, a plugin or an example that a worker would find missing or wrong."""
    require_browser(crawl_file)
    for load in (load_link_filters, load_page_sinks, load_listeners, load_document_readers, load_revisit_policy):
        load(crawl_file)
    LinkLearner(crawl_file, Random())  # which builds the link scorer and the classifier, and reads the topic's examples

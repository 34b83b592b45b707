"""Picks from the crawl file what is needed to read one link, in a form that is cheap to send to a reader process."""

from silkline.content.fields import Selector
from silkline.model.links import Link
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.expansion import fields_for
from silkline.spiders.reading.html_pages import PageReader


def page_reader_for(crawl_file: CrawlFile, link: Link) -> PageReader:
    options, policy = crawl_file.options, crawl_file.policy(link.url.site)
    return PageReader(
        link=Link(link.id, link.url, link.state, link.depth, link.kind),
        token=policy.token,
        max_bytes=policy.limits.body,
        selectors=selectors_for(crawl_file, link),
        media=tuple(options.media),
        is_precise=options.extraction == "precise",
        needs_nearby=options.order == "graded" and bool(options.topic or options.plugins.link_scorer),
    )


def selectors_for(crawl_file: CrawlFile, link: Link) -> dict[str, Selector]:
    fields = fields_for(crawl_file.policy(link.url.site), link)
    return {name: Selector(each.css, each.xpath, each.regex, each.attr) for name, each in fields.items()}

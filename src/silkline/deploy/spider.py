"""The spider that a Scrapyd job runs."""

import logging

from scrapy.crawler import Crawler

from silkline.crawl.assembly import CrawlParts
from silkline.deploy.secrets import Secrets
from silkline.deploy.unpacking import unpacked
from silkline.rules.yaml_source import YamlSource
from silkline.spiders.focused import FocusedSpider

logger = logging.getLogger(__name__)


class DeployedSpider(FocusedSpider):
    """Runs `focused` on the crawl file in the egg. It takes no arguments, since Scrapyd would log them."""

    @classmethod
    def build_parts(cls, crawler: Crawler, config: str | None, *, watch: bool) -> CrawlParts:
        with unpacked() as path:
            logger.info("The crawl file, for `silkline status` and `silkline export`, is %s", path)
            Secrets(YamlSource(path)).hide_in_logs()
            return super().build_parts(crawler, str(path), watch=watch)
